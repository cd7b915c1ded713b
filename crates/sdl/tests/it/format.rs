use proptest::{prelude::*, test_runner::RngSeed};
use reeve_sdl::{Bundle, Formatted, Migration};

use crate::support::*;

const CONSTRAINT: &str = "\
- field_pointer: /nodes/web
      concern: compute-substrate
      posture: exact
      domain:
        kind: exact
        value: virtual-machine
";

#[track_caller]
fn formatted(text: &str) -> Formatted {
    reeve_sdl::format(&Bundle::from_text(text)).unwrap_or_else(|report| panic!("{report}\n{text}"))
}

/// Formats a text, and checks that it then means the same, has no old spelling and is left alone.
#[track_caller]
fn format(old: &str) -> String {
    let new = formatted(old).text;
    let digest = |text: &str| reeve_sdl::digest(&Bundle::from_text(text)).map_err(|report| report.to_string());
    assert!(digest(old).is_ok(), "{:?}\n{old}", digest(old));
    assert_eq!(digest(old), digest(&new), "{new}");
    let again = formatted(&new);
    assert_eq!((again.text.as_str(), again.migrations), (new.as_str(), Vec::new()));
    new
}

#[test]
fn a_file_in_todays_spelling_is_left_as_it_is() {
    assert_eq!(format(RANGE), RANGE);
    let newer = "name: a\nexecution_policy: {}\nentities: {e: {}}\nagents: {x: {affiliations: [e]}}";
    assert_eq!(format(newer), newer);
}

#[test]
fn a_vm_becomes_a_host_with_a_constraint() {
    let old = "name: a # ours\nnodes:\n  web:\n    type: VM  # why\n    resources: {ram: 4 GiB, cpu: 1}\n    # end\n";
    assert_eq!(
        format(old),
        format!("{}\nrealization:\n  constraints:\n    {CONSTRAINT}", old.replace("VM", "compute"))
    );
    assert_eq!(formatted(old).migrations, [Migration::VmNode]);
}

#[test]
fn a_constraint_joins_those_that_are_there_in_their_notation() {
    let nodes = "nodes: {web: {type: 'vm'}, db: {type: compute}}\n";
    let own = "{field_pointer: /nodes/db, concern: compute-substrate, posture: open}";
    let block = format(&format!("name: a\nrealization:\n  constraints:\n    - {own}\n{nodes}"));
    assert!(block.ends_with(&format!("{own}\n    {CONSTRAINT}{}", nodes.replace("vm", "compute"))), "{block}");
    let flow = format(&format!("name: a\nrealization: {{constraints: [{own}]}}\n{nodes}"));
    assert!(flow.contains(&format!("[{own}, {{field_pointer: /nodes/web, concern")), "{flow}");
    for realization in ["{}", "{default: open,}", "{constraints: []}", &format!("\n  constraints:\n  - {own}")] {
        format(&format!("name: a\nrealization: {realization}\n{nodes}"));
    }
}

#[test]
fn fields_are_respelt_and_names_are_not() {
    let old = "Name: a\nentities:\n  blue-team:\n    \"Facts\": {Home-Town: é}  # é\n";
    assert_eq!(format(old), "name: a\nentities:\n  blue-team:\n    \"facts\": {Home-Town: é}  # é\n");
}

#[test]
fn a_merge_key_is_written_out() {
    let base = "name: a\nnodes:\n  a: &base\n    type: compute\n    resources: {ram: 4 GiB, cpu: 0x2}\n";
    let new = format(&format!("{base}  b:\n    <<: *base  # like a\n    os: linux\n  c: {{<<: *base, os: linux}}\n"));
    let b = "  b:\n    # like a\n    type: compute\n    resources:\n      ram: 4 GiB\n      cpu: 0x2\n    os: linux\n";
    assert_eq!(new, format!("{base}{b}  c: {{type: compute, resources: {{ram: 4 GiB, cpu: 0x2}}, os: linux}}\n"));
}

#[test]
fn classifications_go_and_their_comments_stay() {
    let old = "name: a\n\nvulnerabilities:\n  sqli: {name: '# no comment'}  # CWE-89\n\nentities:\n  red:\n    \
               categories: [x]\nnodes:\n  web: {vulnerabilities: &v [sqli], type: compute, os_version: '9'}\n";
    assert_eq!(format(old), "name: a\n\n# CWE-89\n\nentities:\n  red: {}\nnodes:\n  web: {type: compute}\n");
}

#[test]
fn an_alias_of_what_is_dropped_or_changed_keeps_its_value() {
    let new = format(
        "name: a\nnodes:\n  web: {type: &t vm, vulnerabilities: [&v x]}\n  db: {type: *t, description: *t}\ndescription: *v\n",
    );
    assert!(new.contains("db: {type: *t, description: vm}\ndescription: x\n"), "{new}");
}

#[test]
fn a_last_block_of_text_keeps_its_ending() {
    for ending in ["|\n  text", "|\n  text\n", "|+\n  text\n\n", ">-\n  text\n...\n", "text"] {
        format(&format!("name: a\nnodes: {{web: {{type: vm}}}}\ndescription: {ending}"));
    }
}

#[test]
fn a_malformed_file_is_refused_with_its_place() {
    let report = reeve_sdl::format(&Bundle::from_text("name: a\nnodes: {web: {type: vm, resorces: {}}}")).unwrap_err();
    assert!(report.to_string().contains("2:25: error"), "{report}");
}

/// Each is a field of a node, in an old spelling or in today's.
const FIELDS: &[&[&str]] = &[
    &["type: vm", "Type: VM", "type: \"vm\"", "type: compute", "TYPE: 'Vm'", "<<: {type: vm}", "<<: [*host]"],
    &["", "description: 'it''s # é'", "Description: \"a \\\" # b\""],
    &["", "resources: {RAM: 4 GiB, cpu: 1}", "Resources: *size"],
    &["", "vulnerabilities: [a, b]", "Vulnerabilities:", "vulnerabilities: []"],
    &["", "Asset-Value: {Integrity: high}", "services: [{Port: 80}]"],
];

/// A node's fields in any order, each with whether a comment follows, and whether it is in braces.
fn node() -> impl Strategy<Value = (Vec<(&'static str, bool)>, bool)> {
    let fields: Vec<_> = FIELDS.iter().map(|choices| (proptest::sample::select(*choices), any::<bool>())).collect();
    (fields.prop_shuffle(), any::<bool>())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn formatting_keeps_meaning_comments_units_and_line_ends(nodes in proptest::collection::vec(node(), 1..4), windows: bool) {
        let mut old = "name: a\nnodes:\n  host: &host {type: vm}\n  big: {type: compute, resources: &size {ram: 4 GiB, cpu: 2}}\n".to_owned();
        for (number, (fields, braces)) in nodes.iter().enumerate() {
            let (open, comma, close) = if *braces { (" {", ",", "   }\n") } else { ("", "", "") };
            old += &format!("  n{number}:{open}\n");
            for (field, comment) in fields.iter().filter(|(field, _)| !field.is_empty()) {
                old += &format!("    {field} {comma}{}\n", if *comment { " # note" } else { "" });
            }
            old += close;
        }
        let old = if windows { format!("\u{feff}{}", old.replace('\n', "\r\n")) } else { old };
        let new = format(&old);
        for kept in ["# note", "4 GiB", "\u{feff}"] {
            prop_assert_eq!(old.matches(kept).count(), new.matches(kept).count(), "{}", new);
        }
        prop_assert_eq!(new.matches("\r\n").count(), if windows { new.matches('\n').count() } else { 0 });
    }
}
