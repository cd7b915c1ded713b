use reeve_contracts::transformation::{Request, Status};
use reeve_sdl::{Bundle, Section};

use crate::support::*;

const LAB: &str = "\
name: lab  # web stays in comments
nodes:
  lan: {type: switch}
  web:  # the shop
    type: compute
    description: web
    services: [{name: http, port: 80}]
infrastructure:
  lan: 1
  web: {links: [lan]}
content:
  # Greets.
  motd:
    type: file  # goes with it
    target: 'web'
    path: /etc/web
relationships:
  uses: {type: connects_to, source: nodes.web.services.http, target: lan}
";

const KIT: &str = "\
name: kit
module: {id: a/kit, version: '1', exports: {nodes: [db, spare]}}
nodes: {db: {type: compute}, spare: {type: compute}}
accounts: {dba: {node: db, username: dba}}
";

fn rename<'a>(address: &'a str, new_name: &'a str) -> Request<'a> {
    Request::Rename { address, new_name }
}

fn remove(address: &str) -> Request<'_> {
    Request::Remove { address, allows_loss: true }
}

#[track_caller]
fn done(bundle: &Bundle, request: Request<'_>) -> Bundle {
    let transformed = reeve_sdl::transform(bundle, request).unwrap_or_else(|report| panic!("{report}"));
    transformed.bundle.unwrap_or_else(|| panic!("{request:?}: {:?}", transformed.report.diagnostics))
}

#[track_caller]
fn refusal(bundle: &Bundle, request: Request<'_>) -> String {
    let transformed = reeve_sdl::transform(bundle, request).unwrap_or_else(|report| panic!("{report}"));
    assert_eq!((transformed.report.status, transformed.report.target_digest), (Status::Refused, None));
    assert!(transformed.bundle.is_none());
    transformed.report.diagnostics[0].code.replace("artifact-transformation.", "")
}

fn importing(namespaces: &[&str]) -> Bundle {
    let imports: Vec<_> = namespaces.iter().map(|it| format!("{{path: kit.yaml, namespace: {it}}}")).collect();
    let content = "content: {c: {type: file, target: k.db, path: /c}}";
    Bundle::from_text(format!("name: lab\nimports: [{}]\n{content}\n", imports.join(", "))).with_file("kit.yaml", KIT)
}

#[test]
fn a_rename_changes_references_and_no_other_text() {
    let lab = Bundle::from_text(LAB);
    let transformed = reeve_sdl::transform(&lab, rename("nodes.web", "shop")).unwrap();
    let renamed = transformed.bundle.unwrap();
    assert_eq!(renamed.root_text(), LAB.replace("web:", "shop:").replace("'web'", "'shop'").replace(".web.", ".shop."));
    let report = transformed.report;
    assert_eq!(report.affected_identities, ["infrastructure.web", "nodes.web"]);
    assert_eq!(report.identity_map[1].after, "nodes.shop");
    assert_eq!(Some(report.source_digest), reeve_sdl::digest(&lab).ok());
    assert_eq!(report.target_digest, reeve_sdl::digest(&renamed).ok());
}

#[test]
fn every_declaration_can_be_renamed_and_back() {
    let range = Bundle::from_text(RANGE);
    let scenario = load(RANGE);
    let is_entry = |it: &&reeve_sdl::Declaration| it.part().is_none() && !it.name().contains('.');
    let entries = scenario.declarations().iter().filter(is_entry).filter(|it| it.section() != Section::Infrastructure);
    for (section, name) in entries.map(|it| (it.section(), it.name())).chain([(Section::Variables, "size")]) {
        let renamed = done(&range, rename(&format!("{section}.{name}"), "other"));
        assert_ne!(renamed, range);
        assert_eq!(done(&renamed, rename(&format!("{section}.other"), name)).root_text(), RANGE, "{section}.{name}");
    }
}

#[test]
fn a_name_that_looks_like_a_number_is_quoted() {
    let renamed = done(&Bundle::from_text(LAB), rename("nodes.lan", "10"));
    assert!(renamed.root_text().contains("links: [\"10\"]"));
}

#[test]
fn a_variable_is_followed_into_blocks_of_text() {
    let text = "name: a\nvariables: {v: {type: string}}\ndescription: |\n  v is ${v},\n  ${v} # v\n";
    let renamed = done(&Bundle::from_text(text), rename("variables.v", "w"));
    assert_eq!(renamed.root_text(), text.replace("{v", "{w"));
}

#[test]
fn the_side_file_follows() {
    let side = "# web\n[feature.site]\nrun = 'site'\n[step.drill.first]\nnode = 'web'\nrun = 'a'\n[step.drill.last]\nnode = 'web'\nrun = 'b'\n";
    let range = Bundle::from_text(RANGE).with_side_file(side);
    for (address, old, new) in
        [("features.site", ".site", ".x"), ("workflows.drill", "drill", "x"), ("nodes.web", "'web'", "\"x\"")]
    {
        assert_eq!(done(&range, rename(address, "x")).side_file(), Some(&*side.replace(old, new)));
    }
}

#[test]
fn a_webhook_follows_its_node_and_its_participant() {
    let lab = "{name: lab, nodes: {desk: {type: compute}}, entities: {staff: {}}, agents: {clerk: {entity: staff}}}";
    let side = "[webhook.mail]\nsecret_env = 'S'\nparticipant = 'clerk'\n\
        [webhook.work]\nsecret_env = 'S'\npipeline = 'triage'\nnode = 'desk'\n";
    let triage = "stages: [{name: a, executor: script, script: a.sh}]";
    let lab = Bundle::from_text(lab).with_side_file(side).with_file(".studio/pipelines/triage.pipeline.yaml", triage);
    for (address, old) in [("nodes.desk", "'desk'"), ("agents.clerk", "'clerk'")] {
        assert_eq!(done(&lab, rename(address, "x")).side_file(), Some(&*side.replace(old, "\"x\"")));
    }
}

#[test]
fn an_imported_declaration_is_changed_in_its_module() {
    let lab = importing(&["k"]);
    let renamed = done(&lab, rename("nodes.k.db", "sql"));
    assert!(renamed.root_text().contains("target: k.sql,"));
    assert_eq!(renamed.file("kit.yaml"), Some(&*KIT.replace("db,", "sql,").replace("db:", "sql:")));
    let removed = done(&lab, remove("nodes.k.spare"));
    assert_eq!(removed.file("kit.yaml"), Some(&*KIT.replace(", spare]", "]").replace(", spare: {type: compute}", "")));
}

#[test]
fn a_module_that_is_imported_twice_is_not_changed_for_one_import() {
    assert_eq!(refusal(&importing(&["k", "j"]), rename("nodes.k.db", "sql")), "preservation-failed");
    assert_eq!(refusal(&importing(&["k", "j"]), remove("nodes.k.spare")), "target-invalid");
}

#[test]
fn a_removal_takes_only_the_declaration() {
    let removed = done(&Bundle::from_text(LAB), remove("relationships.uses"));
    assert!(removed.root_text().ends_with("    path: /etc/web\nrelationships: {}\n"));
    let removed = done(&removed, remove("content.motd"));
    assert!(
        removed.root_text().ends_with("content:\n  # Greets.\n    {}\nrelationships: {}\n"),
        "{}",
        removed.root_text()
    );
}

#[test]
fn old_spellings_stay_unless_their_anchor_goes() {
    let text = "name: a\nNodes:\n  a: &host {type: vm}\n  b:\n    <<: *host\n    os: linux\n";
    assert_eq!(done(&Bundle::from_text(text), rename("nodes.b", "c")).root_text(), text.replace("b:", "c:"));
    let removed = done(&Bundle::from_text(text), remove("nodes.a"));
    assert_eq!(removed.root_text(), "name: a\nNodes:\n  b:\n    type: vm\n    os: linux\n");
}

#[test]
fn each_refusal_has_its_code() {
    let refusals = [
        (rename("web", "shop"), "target-not-exact"),
        (rename("nodes.web.services.http", "www"), "target-not-exact"),
        (rename("nodes.web", "Shop"), "target-unsupported"),
        (rename("nodes.web", "a-name-of-thirty-six-characters-long"), "target-unsupported"),
        (rename("nodes.web", "lan"), "identity-collision"),
        (rename("nodes.web", "web"), "preservation-failed"),
        (rename("infrastructure.web", "shop"), "target-invalid"),
        (remove("nodes.gone"), "target-not-exact"),
        (remove("nodes.web"), "target-invalid"),
        (Request::Remove { address: "content.motd", allows_loss: false }, "loss-not-authorized"),
    ];
    for (request, code) in refusals {
        assert_eq!(refusal(&Bundle::from_text(LAB), request), code, "{request:?}");
    }
}
