use reeve_sdl::{
    Bundle, Report, Severity,
    build::{Design, MAX_CONTRACTS, ROOT_NAME, load},
};
use serde_json::{Value, json};

use crate::support::{marked, only};

const FLAT: &str = r#"[
  {"node_id": "shop.price", "exports": ["price(item: str) -> int"]},
  {"node_id": "shop.tax", "guarantees": ["Never negative"]},
  {"node_id": "shop.bill", "type": "glue", "description": "Adds up", "deps": ["shop.tax", "shop.price"],
   "exports": ["bill(items: dict[str, int]) -> int"], "guarantees": ["Empty is 0"], "raises": ["KeyError"]}
]"#;

fn with_side_file(text: &str, side_file: &str) -> Result<Design, Report> {
    load(&Bundle::new(ROOT_NAME, "").with_side_file(side_file).with_file("c.json", text), ["c.json"])
}

fn read(text: &str) -> Result<Design, Report> {
    with_side_file(text, "")
}

fn digests(text: &str) -> Vec<String> {
    let design = read(text).unwrap_or_else(|report| panic!("{report}"));
    assert_eq!(design.warnings, Report::default());
    design.contracts.iter().map(|it| it.digest().to_string()).collect()
}

#[test]
fn every_way_of_writing_a_contract_has_one_digest() {
    let nested: Value = read(FLAT).unwrap().contracts.iter().map(|it| it.nested()).collect();
    assert_eq!(nested[2]["interface"]["raises"], json!(["KeyError"]));
    let by_edges = FLAT.replace(r#""deps": ["shop.tax", "shop.price"],"#, r#""deps": null,"#).replace(
        "\n]",
        r#", {"from": "shop.bill", "to": "shop.price"}, {"from": "shop.bill", "to": "shop.tax", "type": "structural"}]"#,
    );
    let variants = [
        nested.to_string(),
        by_edges,
        FLAT.replace("node_id", "id"),
        FLAT.replace(r#""type""#, r#""stage": 2, "structural_deps": ["shop.price", "shop.tax"], "type""#),
        format!("\u{feff}{}", FLAT.replace("\n  ", "\r\n\t")),
    ];
    variants.iter().for_each(|variant| assert_eq!(digests(variant), digests(FLAT), "{variant}"));
    assert_ne!(digests(&FLAT.replace("is 0", "is 1"))[2], digests(FLAT)[2]);
    let escaped = read(r#"{"id": "a", "guarantees": ["\ud83d\ude00 ${x}"]}"#).unwrap();
    assert_eq!(escaped.contracts[0].guarantees, ["😀 ${x}"]);
}

#[test]
fn a_mistake_is_reported_at_its_place() {
    let cycle = "build.cycle]: contracts depend on one another in a cycle: `shop.tax` → `shop.bill` → `shop.tax`";
    for (old, new, words, place) in [
        (r#"["shop.tax","#, r#"["shop.tx","#, "did you mean `shop.tax`?", r#""shop.tx""#),
        (r#""shop.tax", "g"#, r#""shop.tax", "deps": ["shop.bill"], "g"#, cycle, r#""shop.tax""#),
        ("\n]", r#", {"id": "shop.tax", "exports": ["x: int"]}]"#, "build.duplicate-id", r#""shop.tax""#),
        ("\n]", r#", {"id": "shop__tax", "exports": ["x: int"]}]"#, "both have the file", r#""shop__tax""#),
        ("\n]", r#", {"from": "shop.tax", "to": "nothing"}]"#, "build.unknown-dependency", r#""nothing""#),
        (r#""shop.bill""#, r#""../bill""#, "build.bad-id", r#""../bill""#),
        (r#""shop.bill""#, r#""a;b""#, "build.bad-id", r#""a;b""#),
        ("\n]", r#", {"id": "t", "type": "test", "guarantees": ["x"]}]"#, "build.test-without-target", r#""t""#),
        (r#""raises""#, r#""interface": {"raises": []}, "raises""#, "given in two ways", r#""raises""#),
        (r#""glue""#, r#""gule""#, "did you mean `glue`?", r#""gule""#),
        (r#"["KeyError"]"#, r#""KeyError""#, "must be a list", r#""KeyError""#),
        (r#""type""#, r#""raises": [], "type""#, "`raises` is given twice", r#""raises""#),
        ("\n]", ", 7]", "a contract is an object", "7"),
        (r#""Adds up""#, r#""\ud83d""#, "this is not JSON", ""),
    ] {
        let text = FLAT.replacen(old, new, 1);
        let problem = only(&read(&text).expect_err(new), Severity::Error, words);
        assert_eq!(marked(&text, &problem), place, "{problem}");
    }
    let broken = only(&read(&FLAT.replace(r#""Adds up","#, r#""é" "#)).unwrap_err(), Severity::Error, "not JSON");
    assert_eq!((broken.place.line, broken.place.column), (4, 64));
}

#[test]
fn what_is_doubtful_draws_a_warning() {
    let warned = |contract: Value| {
        let problems = read(&contract.to_string()).unwrap().warnings.problems;
        problems.into_iter().map(|it| it.code).collect::<Vec<_>>().join(" ")
    };
    for (export, codes) in [
        ("async def get(url: str, *, pairs: dict[str, int] = {}) -> bytes", ""),
        ("Entry(account: str, cents: int)", ""),
        ("class Entry(Base)", ""),
        ("LIMIT: int", ""),
        ("apply(f: Callable[[int], int]) -> int", ""),
        ("_hidden() -> int", "build.private-export"),
        ("total(entries) -> int", "build.untyped-export"),
        ("total(entries: list)", "build.untyped-export"),
        ("total", "build.untyped-export"),
    ] {
        assert_eq!(warned(json!({"id": "a", "exports": [export]})), codes, "{export}");
    }
    assert_eq!(warned(json!({"id": "a", "type": "glue", "exports": ["a: int", "b: int"]})), "build.wide-glue");
    assert_eq!(warned(json!({"id": "tax.class", "exports": ["a: int"]})), "build.bad-id");
    assert_eq!(warned(json!({"id": "a", "guarantes": ["x"]})), "build.promises-nothing build.unknown-key");
}

#[test]
fn ids_become_paths_that_stay_in_the_output_and_hide_nothing() {
    let family = r#"[{"id": "http"}, {"id": "http.server"}, {"id": "t", "type": "test", "deps": ["http"]}]"#;
    let paths: Vec<_> = read(family).unwrap().paths.iter().flat_map(|it| it.iter().cloned()).collect();
    assert_eq!(
        paths.join(" "),
        "app/http/__init__.py tests/test_http.py app/http/server.py tests/test_http__server.py tests/test_t.py"
    );
    for (side_file, words) in [
        ("build.source = '../{{path}}.py'", "relative path"),
        ("build.source = '/{{path}}.py'", "relative path"),
        ("build.tests = 'all.py'", "relative path"),
        ("build.source = '{{path}}.sh'", "other than Python"),
        ("build.test = 'sh -c {{tests}}'", "tests"),
        ("build.test = 'run {{description}}'", "no value `description`"),
        ("[budget]\ncalls = 1", "no use for `budget`"),
    ] {
        only(&with_side_file(FLAT, side_file).expect_err(side_file), Severity::Error, words);
    }
}

#[test]
fn no_input_is_too_odd_to_be_refused() {
    let too_many: Value = (0..=MAX_CONTRACTS).map(|number| json!({"id": format!("c{number}")})).collect();
    only(&read(&too_many.to_string()).unwrap_err(), Severity::Error, "build.too-large");
    only(&read(&format!("{}{}", "[".repeat(9999), "]".repeat(9999))).unwrap_err(), Severity::Error, "nested");
    for end in (0..FLAT.len()).step_by(3) {
        only(&read(&FLAT[..end]).unwrap_err(), Severity::Error, "this is not JSON");
    }
}
