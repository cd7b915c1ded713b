//! In each text, `|` is the cursor.

use reeve_sdl::{
    Bundle,
    assist::{self, Meaning},
};

use crate::support::RANGE;

const LAB: &str = "\
name: lab
variables:
  size: {type: integer, default: 1, description: How many}
features:
  tools: {type: configuration}
nodes:
  lan: {type: switch}
  web:
    type: compute
    description: The shop
    roles: {admin: root}
";
const KIT: &str = "\
name: kit
module: {id: acme/kit, version: '1', exports: {nodes: [db]}}
nodes:
  db: {type: compute}
  inner: {type: compute}
";
const IMPORT: &str = "imports: [{source: 'local:kit.yaml', namespace: k}]\n";

fn at_cursor(text: &str) -> (Bundle, usize) {
    (Bundle::from_text(text.replacen('|', "", 1)).with_file("kit.yaml", KIT), text.find('|').unwrap())
}

/// What would be typed, for each suggestion after the lab and `more`.
fn offered(more: &str) -> Vec<String> {
    let (bundle, offset) = at_cursor(&format!("{LAB}{more}"));
    assist::complete(&bundle, offset).suggestions.into_iter().map(|it| it.text).collect()
}

fn meaning(more: &str) -> Option<Meaning> {
    let (bundle, offset) = at_cursor(&format!("{LAB}{more}"));
    assist::explain(&bundle, offset)
}

#[test]
fn fields_are_offered_wherever_a_key_is_being_typed_but_not_those_that_are_there() {
    for (more, wanted, unwanted) in [
        ("|", "accounts: ", "nodes: "),
        ("    ser|\n", "services: ", "type: "),
        ("    |\n    os: linux\n", "services: ", "os: "),
        ("    o|s: linux\n", "os", "type"),
        ("  db:\n    |\n", "type: ", "compute"),
        ("  db: {type: compute, |}\n", "os: ", "type: "),
        ("  db: {type: compute, |\n", "os: ", "type: "),
        ("    services:\n      - |\n", "port: ", "type: "),
        ("    services: [{port: 80, |\n", "protocol: ", "port: "),
        ("    ser|\naccounts: [this is\n  : not yaml\n", "services: ", "type: "),
        ("propositions:\n  p:\n    predicate:\n      kind: number\n      |\n", "unit: ", "kind: "),
    ] {
        let offered = offered(more);
        assert!(offered.contains(&wanted.into()) && !offered.contains(&unwanted.into()), "{more}: {offered:?}");
    }
    assert!(
        !offered("propositions:\n  p:\n    predicate:\n      kind: presence\n      |\n").contains(&"unit: ".into())
    );
    let first = assist::complete(&Bundle::from_text(""), 0).suggestions;
    assert_eq!(first[0].text, "name: ");
}

#[test]
fn values_are_the_words_and_names_that_fit() {
    let workflow = "workflows:\n  w:\n    steps:\n      one: {type: end}\n      two:\n";
    for (more, wanted) in [
        ("  db: {type: |}", &["compute", "switch"][..]),
        ("  db:\n    type: \"sw|", &["compute", "switch"]),
        ("infrastructure:\n  lan: {properties: {internal: |}}", &["true", "false"]),
        ("infrastructure:\n  lan: 1\n  web: {links: [|]}", &["lan"]),
        ("infrastructure:\n  lan: 1\n  |", &["web: "]),
        ("infrastructure:\n  web: {count: \"${|\"}", &["size}"]),
        ("infrastructure:\n  web:\n    count: ${si|}", &["size"]),
        ("propositions: {p: {predicate: {kind: |}}}", &["presence", "boolean", "string", "number"]),
        ("    features: [|]", &["tools"]),
        ("    features:\n      |", &["tools: "]),
        ("    features: {tools: |}", &["admin"]),
        ("accounts:\n  ann:\n    node: |", &["lan", "web"]),
        (&*format!("{IMPORT}accounts:\n  ann:\n    node: |"), &["lan", "web", "k.db"]),
        (&*format!("{workflow}        next: |"), &["one", "two"]),
        (&*format!("{workflow}        branches: [one, |]"), &["one", "two"]),
        ("    # a comment |", &[]),
        ("description: some words and |", &[]),
    ] {
        assert_eq!(offered(more), wanted, "{more}");
    }
}

#[test]
fn a_name_leads_to_its_declaration() {
    for (more, file, line) in [
        ("accounts: {ann: {node: w|eb}}", "scenario.sdl.yaml", 8),
        ("accounts: {ann: {node: w|eb}}\n}{ broken", "scenario.sdl.yaml", 8),
        ("infrastructure: {la|n: 1}", "scenario.sdl.yaml", 7),
        ("description: it has ${s|ize} nodes", "scenario.sdl.yaml", 3),
        ("propositions: {p: {subjects: [nodes.w|eb]}}", "scenario.sdl.yaml", 8),
        ("propositions: {p: {subjects: [w|eb]}}", "scenario.sdl.yaml", 8),
        (&*format!("{IMPORT}accounts: {{ann: {{node: k.d|b}}}}"), "kit.yaml", 4),
    ] {
        let place = meaning(more).and_then(|it| it.declared).unwrap_or_else(|| panic!("{more}"));
        assert_eq!((&*place.file, place.line), (file, line), "{more}");
    }
    assert_eq!(meaning("accounts: {ann: {node: w|eb}}").unwrap().description, "The shop");
    assert_eq!(meaning("accounts: {ann: {node: no|ne}}"), None);
    assert_eq!(meaning("accounts: {ann: {username: w|eb}}"), None);
}

#[test]
fn a_field_is_explained_by_its_type_and_its_description() {
    let source = meaning("    sou|rce: debian").unwrap();
    assert_eq!((&*source.description, source.declared), ("The image that the host starts from.", None));
    assert_eq!(meaning("  db: {ty|pe: compute}").unwrap().summary, "`type`: `compute` or `switch` (required)");
}

#[test]
fn a_byte_order_mark_and_carriage_returns_only_move_the_offsets() {
    let text = format!("\u{feff}{LAB}# é\naccounts:\n  ann:\n    node: we|b\n").replace('\n', "\r\n");
    let (bundle, offset) = at_cursor(&text);
    let (completions, meaning) = (assist::complete(&bundle, offset), assist::explain(&bundle, offset).unwrap());
    assert_eq!((&bundle.root_text()[completions.replaced], completions.suggestions.len()), ("web", 2));
    assert_eq!(&bundle.root_text()[meaning.written], "web");
}

#[test]
fn any_offset_of_any_beginning_of_a_file_has_an_answer_within_that_file() {
    let text = format!("\u{feff}# é😀\n{RANGE}");
    for end in (0..16).chain((16..text.len()).step_by(211)).map(|end| text.floor_char_boundary(end)) {
        let bundle = Bundle::from_text(&text[..end]);
        for offset in [end / 2, end, usize::MAX] {
            assert!(text[..end].get(assist::complete(&bundle, offset).replaced).is_some());
            assert!(assist::explain(&bundle, offset).is_none_or(|it| text[..end].get(it.written).is_some()));
        }
    }
}
