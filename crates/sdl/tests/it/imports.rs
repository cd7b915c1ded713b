use reeve_contracts::Digest;
use reeve_sdl::{Bundle, Severity};
use serde_json::json;

use crate::support::*;

const KIT: &str = "\
name: kit
module:
  id: acme/kit
  version: 1.2.0
  parameters: [user]
  exports: {nodes: [db], infrastructure: [db]}
variables:
  user: {type: string, default: postgres}
  port: {type: integer, default: 5432}
nodes:
  lan: {type: switch}
  db: {type: compute, features: [engine], services: [{name: sql, port: '${port}'}]}
infrastructure:
  lan: {properties: {cidr: 10.0.0.0/24, gateway: 10.0.0.1}}
  db: {links: [lan], properties: [{lan: 10.0.0.5}]}
features:
  engine: {type: service}
accounts:
  dba: {username: '${user}', node: db}
relationships:
  runs: {type: manages, source: dba, target: nodes.db.services.sql}
realization: {scopes: [{field_pointer: /nodes/db, posture: open}]}
";

fn importing(import: &str) -> Bundle {
    let root = format!("name: lab\nvariables: {{who: {{type: string, default: ada}}}}\nimports: [{import}]");
    Bundle::from_text(root).with_file("kits/kit.yaml", KIT)
}

fn lock(content_digest: &str) -> String {
    let record = json!({
        "source": "local:kits/kit.yaml", "namespace": "k", "resolved_source": "kits/kit.yaml", "module_id": "acme/kit",
        "module_version": "1.2.0", "manifest_digest": "", "content_digest": content_digest, "export_hash": "",
    });
    format!("{{\n\t\"imports\": [{record}]\n}}")
}

const PLAIN: &str = "{source: 'local:kits/kit.yaml', namespace: k}";

#[test]
fn names_and_references_move_into_the_namespace() {
    let scenario = load_bundle(&importing(PLAIN));
    let dump = dump(&scenario);
    assert_eq!(scenario.nodes.keys().collect::<Vec<_>>(), ["k.__private.lan", "k.db"]);
    assert_eq!(dump["nodes"]["k.db"]["features"], json!({"k.__private.engine": ""}));
    assert_eq!(dump["infrastructure"]["k.db"]["properties"], json!([{"k.__private.lan": "10.0.0.5"}]));
    assert_eq!(dump["relationships"]["k.__private.runs"]["target"], "nodes.k.db.services.sql");
    assert_eq!(scenario.locate("/nodes/k.db").unwrap().to_string(), "kits/kit.yaml:12:3");
    let scope = scenario.designations().scopes().last().unwrap();
    assert_eq!((&*scope.namespace.join("."), &*scope.field_pointer), ("k", "/nodes/k.db"));
}

#[test]
fn a_parameter_may_pass_on_the_importers_variable() {
    let scenario = load_bundle(&importing("{path: kits/kit.yaml, namespace: k, parameters: {user: '${who}'}}"));
    assert_eq!(scenario.accounts["k.__private.dba"].username, "ada");
    assert!(scenario.written().at("/nodes/k.db/services/0/port").unwrap().has_variable());
}

#[test]
fn a_module_imports_from_its_own_folder() {
    let outer = "name: o\nmodule: {id: acme/o, version: '1', exports: {}}\nimports: [{path: kit.yaml, namespace: k}]";
    let scenario = load_bundle(&importing("{path: kits/outer.yaml, namespace: o}").with_file("kits/outer.yaml", outer));
    assert_eq!(scenario.accounts["o.__private.k.__private.dba"].node, "o.__private.k.db");
}

#[test]
fn versions_are_pep_440_specifiers() {
    for (version, is_met) in
        [("1.2", true), ("~=1.0", true), (">=1,<2", true), ("1.*", true), ("1.3", false), ("^1.0", false)]
    {
        let bundle = importing(&format!("{{path: kits/kit.yaml, namespace: k, version: '{version}'}}"));
        assert_eq!(reeve_sdl::validate(&bundle).is_empty(), is_met, "{version}");
    }
}

#[test]
fn a_bad_import_is_refused_where_it_is_written() {
    let cases = [
        ("{path: kits/kit.yaml}", "needs `namespace`"),
        ("{path: nope.yaml, namespace: k}", "there is no file `nope.yaml`"),
        ("{path: kits/../../kit.yaml, namespace: k}", "cannot leave the folder"),
        ("{path: /etc/kit.yaml, namespace: k}", "cannot leave the folder"),
        ("{path: scenario.sdl.yaml, namespace: k}", "form a cycle"),
        ("{source: 'git:kit', namespace: k}", "a source starts with"),
        ("{source: 'locked:kits/kit.yaml', namespace: k}", "not in a lock file"),
        ("{path: kits/kit.yaml, namespace: k, parameters: {port: 1}}", "has no parameter `port`"),
        ("{path: kits/kit.yaml, namespace: k, parameters: {user: 1}}", "is no string"),
        ("{path: kits/kit.yaml, namespace: k, digest: 'sha256:00'}", "not the file that the import pins"),
    ];
    for (import, words) in cases {
        let problem = only(&reeve_sdl::validate(&importing(import)), Severity::Error, words);
        assert_eq!((&*problem.place.file, problem.place.line), ("scenario.sdl.yaml", 3));
    }
    assert!(reeve_sdl::validate(&importing(&format!("{PLAIN}, {PLAIN}"))).to_string().contains("imported twice"));
}

#[test]
fn an_error_in_a_module_is_shown_in_the_module() {
    for (old, new, words) in
        [("nodes: [db]", "nodes: [db, dc]", "`dc` is not declared"), ("type: service", "type: x", "must be")]
    {
        let report = reeve_sdl::validate(&importing(PLAIN).with_file("kits/kit.yaml", KIT.replace(old, new)));
        assert_eq!(only(&report, Severity::Error, words).place.file, "kits/kit.yaml");
    }
}

#[test]
fn a_lock_file_pins_every_byte() {
    let lock = lock(&Digest::of(KIT.as_bytes()).to_string());
    for import in [PLAIN, "{source: 'locked:kits/kit.yaml', namespace: other}"] {
        let locked = importing(import).with_file("raes.lock.json", &*lock);
        assert_eq!(load_bundle(&locked).nodes.len(), 2);
        let edited = locked.with_file("kits/kit.yaml", format!("{KIT}\n"));
        only(&reeve_sdl::validate(&edited), Severity::Error, "the lock file pins");
    }
}

#[test]
fn a_trust_policy_can_forbid_local_imports() {
    load_bundle(&importing(PLAIN).with_file("raes-trust.yaml", ""));
    let bundle = importing(PLAIN).with_file("raes-trust.yaml", "allow_unsigned_local_sources: false");
    only(&reeve_sdl::validate(&bundle), Severity::Error, "forbids local imports");
}

#[test]
fn a_problem_in_a_module_shows_the_imports_that_lead_to_it() {
    let importing = |file: &str| format!("imports: [{{source: 'local:{file}', namespace: m}}]\n");
    let module =
        |exports: &str, rest: &str| format!("name: m\nmodule: {{id: a/b, version: 1.0.0, exports: {exports}}}\n{rest}");
    let problem = |inner: String| {
        let bundle = reeve_sdl::Bundle::new("lab.sdl.yaml", format!("name: lab\n{}", importing("outer.yaml")))
            .with_file("outer.yaml", module("{}", &importing("inner.yaml")))
            .with_file("inner.yaml", inner);
        reeve_sdl::validate(&bundle).problems.remove(0)
    };
    let typo = problem(module("{}", "nodes: {c: {type: compute, resorces: 1}}"));
    let chain: Vec<_> = typo.related.iter().map(|it| (it.place.file.as_str(), it.place.line)).collect();
    assert_eq!((typo.place.file.as_str(), chain), ("inner.yaml", vec![("outer.yaml", 3), ("lab.sdl.yaml", 2)]));

    let half_exported = problem(module("{nodes: [c]}", "nodes: {c: {type: compute}}\ninfrastructure: {c: 1}"));
    assert!(half_exported.hint.unwrap().contains("exports `c` under `nodes`"));
}
