//! What people usually get wrong, and what they are told.

use reeve_sdl::{Bundle, Severity, Style};

use crate::support::*;

const LAB: &str = "\
name: lab
nodes:
  lan: {type: switch}
  web:
    type: compute
    resources: {ram: 1 GiB, cpu: 1}
  db: {type: compute}
infrastructure:
  lan:
    properties:
      cidr: 10.0.0.0/24
      gateway: 10.0.0.1
  web:
    links: [lan]
    properties: [{lan: 10.0.0.10}]
  db: {links: [lan]}
";

#[track_caller]
fn lab_with(old: &str, new: &str) -> String {
    assert!(LAB.contains(old));
    LAB.replacen(old, new, 1)
}

#[test]
fn every_independent_error_is_shown_in_one_run() {
    let text = lab_with("resources", "resorces")
        .replace("infrastructure", "infrastucture")
        .replace("{links: [lan]", "{links: [lam]");
    let bundle = Bundle::new("lab.sdl.yaml", text);
    let expected = "\
error[sdl.model.invalid]: node `web` has no field `resorces`
 --> lab.sdl.yaml:6:5
  |
6 |     resorces: {ram: 1 GiB, cpu: 1}
  |     ^^^^^^^^ did you mean `resources`?

error[sdl.model.invalid]: the file has no field `infrastucture`
 --> lab.sdl.yaml:8:1
  |
8 | infrastucture:
  | ^^^^^^^^^^^^^ did you mean `infrastructure`?

error[sdl.validation]: `lam` is not declared in `infrastructure`
  --> lab.sdl.yaml:16:16
   |
16 |   db: {links: [lam]}
   |                ^^^ did you mean `lan`?
   |
  ::: lab.sdl.yaml:9:3
   |
 9 |   lan:
   |   --- declared here

3 errors.
";
    assert_eq!(reeve_sdl::validate(&bundle).render(&bundle, Style::default()), expected);
}

#[test]
fn one_slip_draws_one_error_at_its_place() {
    let cases = [
        ("ram:", "memory:", "memory", "did you mean `ram`?"),
        ("db: {type: compute", "db: {image: postgres, type: compute", "image", "did you mean `source`?"),
        ("links: [lan]", "links: [lam]", "lam", "did you mean `lan`?"),
        ("links: [lan]", "links: lan", "lan", "write `[lan]`"),
        ("  db: {type", "  Client: {type: compute}\n  db: {type", "Client", "did you mean `client`?"),
        ("  db: {type", "\tdb: {type", "\t", "use spaces"),
        ("1 GiB", "4G", "4G", "`4 GiB` or `4 GB`"),
        ("1 GiB", "512Mi", "512Mi", "`512 MiB` or `512 MB`"),
        ("cpu: 1", "cpu: 0.5", "0.5", "whole number"),
        ("[{lan: 10.0.0.10}]", "{lan: 10.0.0.10}", "properties", "write `[{lan: 10.0.0.10}]`"),
        ("db: {type: compute}", "db: {}", "db", "`compute` or `switch`"),
    ];
    for (old, new, place, words) in cases {
        let text = lab_with(old, new);
        assert_eq!(marked(&text, &refused(&text, words)), place);
    }
}

#[test]
fn a_file_of_another_kind_is_named_as_such() {
    refused("services:\n  web: {image: nginx}\nvolumes: {}\n", "reeve import compose");
    refused("", "the file is empty");
    refused("# to do\n", "the file is empty");
}

#[test]
fn line_endings_and_a_byte_order_mark_change_nothing() {
    let clean = range_with("description: A shop on ${size} hosts", "description: |\n  A shop\n  on two hosts");
    let saved = load(&format!("\u{feff}{}", clean.replace('\n', "\r\n")));
    assert_eq!(dump(&saved), dump(&load(&clean)));
    assert!(saved.warnings().is_empty());
    assert_eq!(saved.locate("/nodes/web"), load(&clean).locate("/nodes/web"));
}

#[test]
fn a_duplicate_key_shows_both_places() {
    let problem = refused(&lab_with("  db: {type", "  lan: {type: switch}\n  db: {type"), "`lan` is given twice");
    assert_eq!((problem.related[0].place.line, problem.place.line), (3, 7));
}

#[test]
fn the_type_of_a_field_decides_what_a_word_means() {
    assert_eq!(dump(&load(&lab_with("1 GiB", "4GB")))["nodes"]["web"]["resources"]["ram"], 4_000_000_000u64);
    for (word, internal) in [("yes", true), ("on", true), ("no", false)] {
        let scenario =
            load(&lab_with("      cidr", &format!("      internal: {word}\n      cidr")).replace("db:", "on:"));
        assert_eq!(scenario.infrastructure["lan"].subnet().unwrap().internal, internal);
        assert!(scenario.nodes.contains_key("on"));
    }
}

#[test]
fn an_address_outside_its_network_shows_the_network() {
    for (old, new) in [("10.0.0.10", "10.0.1.10"), ("gateway: 10.0.0.1", "gateway: 10.0.1.1")] {
        let problem = refused(&lab_with(old, new), "from 10.0.0.1 to 10.0.0.254");
        assert_eq!(problem.related[0].place.line, 11);
    }
}

#[test]
fn what_cannot_be_built_is_valid_but_stops_a_build() {
    let cases = [
        ("db: {links: [lan]", "db: {links: [lan], properties: [{lan: 10.0.0.10}]", "already that of `web`", Some(15)),
        ("10.0.0.10", "10.0.0.1", "already the gateway's", Some(12)),
        ("10.0.0.10", "10.0.0.255", "already the broadcast address", Some(11)),
        ("db: {links", "db: {count: 300, links", "room for 253 hosts", Some(11)),
        ("  db: {links: [lan]", "    dependencies: [db]\n  db: {dependencies: [web]", "web -> db -> web", None),
        ("db: {links: [lan]", "db: {count: 10001", "at most 10000", None),
    ];
    for (old, new, words, other_line) in cases {
        let scenario = load(&lab_with(old, new));
        let problem = only(scenario.warnings(), Severity::Stop, words);
        assert_eq!(problem.related.first().map(|it| it.place.line), other_line);
        assert!(scenario.warnings().stops_build());
    }
    assert!(load(&lab_with("db: {links", "db: {count: 252, links")).warnings().is_empty());
}

#[test]
fn what_is_doubtful_draws_a_warning() {
    let second_network = lab_with("  web:", "  wan: {type: switch}\n  web:")
        + "  wan: {properties: {cidr: 10.0.0.0/16, gateway: 10.0.9.1}}\n";
    let cases = [
        (lab_with("1 GiB", "4096"), "did you mean `4096 MiB`?"),
        (lab_with("10.0.0.0/24", "10.0.0.5/24"), "10.0.0.0/24 is built"),
        (lab_with("  db: {links: [lan]}\n", ""), "on no network"),
        (second_network, "overlaps `wan`"),
    ];
    for (text, words) in cases {
        only(&validate(&text), Severity::Warning, words);
        assert!(!load(&text).warnings().stops_build());
    }
}

#[test]
fn a_mode_that_only_looks_octal_draws_a_warning_and_keeps_its_value() {
    let with_mode = |mode: &str| {
        let runtime = format!("runtime: {{filesystem_inventory: [{{path: /a, mode: {mode}}}]}}");
        lab_with("db: {type: compute", &format!("db: {{type: compute, {runtime}"))
    };
    for mode in ["0750", "750"] {
        let text = with_mode(mode);
        let problem = only(&validate(&text), Severity::Warning, "did you mean `\"0750\"`?");
        assert_eq!(marked(&text, &problem), mode);
        let scenario = load(&text);
        only(scenario.warnings(), Severity::Warning, "gives the mode 1356");
        assert_eq!(dump(&scenario)["nodes"]["db"]["runtime"]["filesystem_inventory"][0]["mode"], "1356");
    }
    for mode in ["\"0750\"", "'750'", "0o750", "488", "0"] {
        assert!(validate(&with_mode(mode)).is_empty(), "{mode}");
    }
    let through_variable = with_mode("'${bits}'") + "variables: {bits: {type: integer, default: 0750}}\n";
    only(&validate(&through_variable), Severity::Warning, "did you mean `0o750`?");
}

#[test]
fn a_field_that_takes_no_variable_says_so_and_a_missing_one_says_what_it_takes() {
    let text = format!(
        "{LAB}variables: {{n: {{type: integer, default: 1}}}}
propositions:
  full:
    description: It is full.
    subjects: [nodes.db]
    basis: declared_state
    quantifier: at_least
    threshold: 1
    predicate: {{kind: number, property: rows, semantic_ref: 'urn:a:rows', unit: row, unit_semantic_ref: 'urn:a:row', expected: 7}}
"
    );
    assert!(validate(&text).is_empty());
    for (old, new, words) in [
        ("expected: 7", "expected: '${n}'", "`expected` must be a number; a variable cannot stand here"),
        ("expected: 7", "expected: '7'", "`expected` must be a number, without quotes"),
        ("threshold: 1", "threshold: ${n}", "a variable cannot stand here"),
        ("declared_state", "${n}", "a variable cannot stand here"),
        ("urn:a:rows", "${n}", "a variable cannot stand here"),
        ("semantic_ref: 'urn:a:rows', ", "", "`semantic_ref` is an `https://` address or a `urn:`"),
    ] {
        refused(&text.replacen(old, new, 1), words);
    }
}
