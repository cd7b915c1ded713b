use reeve_sdl::{Bundle, Parameters, Style};

use crate::support::*;

const SECRET: &str = "8675309";

#[test]
fn no_report_shows_a_secret_however_its_line_is_broken() {
    let material = "material: {classification: secret_fixture, value: hunter2}";
    let block = |lines: &str| format!("material:\n          classification: secret_fixture\n          {lines}");
    let changes = [
        (material, "material: {classification: secret_fixture, value: 8675309}".to_owned()),
        (material, "material: {value: x8675309, classification: secret_fixtur}".to_owned()),
        (material, "material: {classification: secret_fixture, value: 'x8675309}".to_owned()),
        (material, block("valeu: x8675309")),
        (material, block("value: x8675309\n          value: x8675309")),
        (material, block("value: |\n            x8675309 ${nope}")),
        (material, block("value:\n          - x8675309")),
        ("password_strength: weak", "password: x8675309".to_owned()),
        ("path: /etc/motd, text: hello", "text: x8675309, sensitive: true".to_owned()),
        ("default: 2 GiB", "default: 8675309".to_owned()),
        ("environment: [PORT=80]", "environment: DB_PASSWORD=x8675309".to_owned()),
    ];
    for (old, new) in changes {
        let bundle = Bundle::from_text(range_with(old, &new));
        let report = reeve_sdl::validate(&bundle);
        let shown = format!("{}{report:?}", report.render(&bundle, Style::default()));
        assert!(report.has_errors() && !shown.contains(SECRET), "{new}\n{shown}");
    }
}

#[test]
fn debug_output_shows_no_value() {
    let bundle = Bundle::from_text(range_with("hunter2", "x8675309"));
    let scenario = load_bundle(&bundle);
    let parameters = Parameters::new().with("memory", SECRET);
    let shown = format!("{bundle:?} {scenario:?} {:?} {:?} {parameters:?}", scenario.accounts, scenario.written());
    assert!(!shown.contains(SECRET), "{shown}");
}
