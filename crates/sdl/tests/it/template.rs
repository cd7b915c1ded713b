//! Each script is run by the real shells.

use std::process::Command;

use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};
use reeve_sdl::template::Template;
use serde_json::{Value, json};

/// Prints each of its arguments in brackets.
const SHOW: &str = "show() { for word; do printf '[%s]' \"$word\"; done; }\n";

#[track_caller]
fn output(template: &str, values: &Value) -> String {
    let script = Template::compile(template).unwrap().bind(values).unwrap();
    let shells = ["/bin/sh", "/bin/bash"].into_iter().filter(|shell| std::path::Path::new(shell).exists());
    let mut outputs = shells.map(|shell| {
        let ran = Command::new(shell).arg("-c").arg(format!("{SHOW}{}", script.text)).envs(script.env.clone()).output();
        let ran = ran.unwrap();
        assert_eq!(String::from_utf8_lossy(&ran.stderr), "", "{shell}: {}", script.text);
        String::from_utf8(ran.stdout).unwrap()
    });
    let first = outputs.next().unwrap();
    assert!(outputs.all(|other| other == first), "the shells differ on {}", script.text);
    first
}

/// A template, and what it prints, with `X` for the value.
const PLACES: &[(&str, &str)] = &[
    ("show -- {{x}}", "[--][X]"),
    ("show a{{x}}b", "[aXb]"),
    ("show \"{{x}}\" \"a {{x}} b\"", "[X][a X b]"),
    ("show '{{x}}' 'a \"{{x}}\" $b'", "[X][a \"X\" $b]"),
    ("show \"${{x}}\" a\\{{x}} '\\{{x}}'", "[$X][a\\X][\\X]"),
    ("v={{x}}; show \"$v\"", "[X]"),
    ("show \"$(show '{{x}}' \"{{x}}\" -- {{x}})\"", "[[X][X][--][X]]"),
    ("cat <<END\n<{{x}}> '{{x}}' \"$(echo a)\"\nEND", "<X> 'X' \"a\"\n"),
    ("cat <<'END'\n{{x}}\n$a `b` \\\n\\{{x}}\nEND", "X\n$a `b` \\\n\\X\n"),
    ("cat <<-\"A\"; cat <<B\n\t{{x}}\n\tA\nit's {{x}}\nB", "X\nit's X\n"),
    ("# it's {{x}}\nshow \"{{x}}\"", "[X]"),
    ("show \"$(case a in a) show \"{{x}}\";; esac)\"", "[[X]]"),
    ("sh -c 'printf %s \"$1\"' sh \"{{x}}\"", "X"),
    ("show {{#if no}}'{{x}}'{{else}}\"{{x}}\"{{/if}}", "[X]"),
];

fn hostile_text() -> impl Strategy<Value = String> {
    let known =
        ["$(echo run)", "`echo run`", "'", "\"", "\\", "\nEND\n", "\nA\n", "{{x}}", "*", "~", "-n", "$HOME", ";"];
    let piece = prop_oneof![
        proptest::sample::select(known.to_vec()).prop_map(String::from),
        any::<char>().prop_filter("NUL", |c| *c != '\0').prop_map(String::from),
        (1..=255_u8).prop_map(|byte| char::from(byte).to_string()),
    ];
    proptest::collection::vec(piece, 0..12).prop_map(|pieces| pieces.concat())
}

fn config() -> Config {
    let cases = std::env::var("REEVE_TEMPLATE_CASES").map_or(48, |cases| cases.parse().unwrap());
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn any_text_arrives_byte_for_byte_in_every_place(text in hostile_text()) {
        let (templates, expected): (Vec<_>, String) = PLACES.iter().copied().unzip();
        prop_assert_eq!(output(&templates.join("\n"), &json!({"x": text})), expected.replace('X', &text));
    }

    #[test]
    fn no_template_panics(pieces in proptest::collection::vec(proptest::sample::select(vec![
        "{{x}}", "{{#if x}}", "{{else}}", "{{/if}}", "{", "}", "$", "(", ")", "'", "\"", "\\", "<<", "E", "\n", " ", "é", "#",
        "case", "|", ";", "`", "a ",
    ]), 0..24)) {
        if let Ok(template) = Template::compile(&pieces.concat()) {
            prop_assert!(!template.bind(&json!({"x": "MARK"})).unwrap().text.contains("MARK"), "a value is in the text");
        }
    }
}

#[test]
fn values_become_words_by_their_type() {
    let values = json!({"list": ["a b", "", 3], "none": [], "n": 1.5, "yes": true, "map": {"k": "v"}, "empty": ""});
    for (template, expected) in [
        ("show {{list}} {{none}} {{absent}} {{empty}}", "[a b][][3][]"),
        ("show \"{{list}}\" \"{{absent}}\" {{absent}}#x", "[a b  3][][#x]"),
        ("show {{list | join \",\"}} {{list|join}} {{list | json}}", "[a b,,3][a b  3][[\"a b\",\"\",3]]"),
        ("show {{n}} {{yes}} {{map}} {{map.k}} {{list.0}}", "[1.5][true][{\"k\":\"v\"}][v][a b]"),
        ("v={{list}} sh -c 'printf %s \"$v\"'", "a b  3"),
        ("show {{#if yes}}-a {{#if empty}}b{{else}}{{n}}{{/if}}{{/if}}{{#if none}} c{{/if}}", "[-a][1.5]"),
        ("show '{{.State}}' '{\"a\":{{n}}}' '{{{n}}}'", "[{{.State}}][{\"a\":1.5}][{1.5}]"),
    ] {
        assert_eq!(output(template, &values), expected, "{template}");
    }
}

#[test]
fn a_value_that_a_shell_would_read_again_is_refused_at_load() {
    let refused = [
        ("{{x}} a", "choose the program"),
        ("true && \"./bin/{{x}}\"", "choose the program"),
        ("if {{x}}; then :; fi", "choose the program"),
        ("A=1 2>/dev/null {{x}}", "choose the program"),
        ("sudo -u root timeout 5 {{x}}", "choose the program"),
        ("case a in a) {{x}};; esac", "choose the program"),
        ("$(echo {{x}})", "choose the program"),
        ("echo \"$({{x}})\"", "choose the program"),
        ("{{#if a}}echo{{/if}} {{x}}", "choose the program"),
        ("find . -exec {{x}} \\;", "choose the program"),
        (". {{x}}", "choose the program"),
        ("eval \"echo {{x}}\"", "as shell code"),
        ("eval \"$(echo {{x}})\"", "as shell code"),
        ("trap 'rm {{x}}' EXIT", "as shell code"),
        ("sh -c \"echo {{x}}\"", "another shell"),
        ("/bin/bash -euo pipefail -lc 'echo {{x}}'", "another shell"),
        ("docker exec box sh -c 'echo {{x}}'", "another shell"),
        ("su - ann -c 'echo {{x}}'", "another shell"),
        ("ssh -p 22 host ls {{x}}", "another shell"),
        ("sh <<E\necho {{x}}\nE", "another shell"),
        ("cat <<'E' | sudo sh -s\necho {{x}}\nE", "another shell"),
        ("echo {{x}} |\n cat | sh", "piped into a shell"),
        ("echo `echo {{x}}`", "backticks"),
        ("echo \"$((1 + ({{x}})))\"", "arithmetic"),
        ("(( {{x}} > 1 ))", "arithmetic"),
        ("cat <<E\n$(({{x}}))\nE", "arithmetic"),
        ("echo ${a:-{{x}}}", "inside `${"),
        ("cat <<{{x}}", "delimiter"),
        ("echo '{{x}}", "not closed"),
        ("cat <<E\n{{x}}", "no closing line"),
        ("echo {{#if x}}", "has no `{{/if}}`"),
        ("echo {{else}}", "has no `{{#if}}`"),
        ("echo {{#each x}}", "the only block"),
        ("echo {{x | upper}}", "the filters are"),
    ];
    for (template, words) in refused {
        let error = Template::compile(template).expect_err(template).to_string();
        assert!(error.contains(words), "{template}: {error}");
    }
    for template in [
        "sh script.sh {{x}}",
        "sudo -u {{x}} timeout {{x}} ls {{x}} >{{x}}",
        "ssh {{x}} uptime",
        "command -v {{x}}",
        "for f in {{x}}; do wc \"$f\"; done",
        "echo eval {{x}} | grep sh",
        "echo $((1 + 2)) `date` ${HOME} {{x}}",
    ] {
        Template::compile(template).expect(template);
    }
}

#[test]
fn a_value_that_cannot_be_passed_is_refused_at_the_call() {
    let bind = |template, value| Template::compile(template).unwrap().bind(&json!({"x": value, "empty": ""}));
    for (template, value, words) in [
        ("rm {{x}}", json!("-rf"), "for an option"),
        ("rm {{empty}}''{{x}}", json!("-rf"), "for an option"),
        ("rm a{{x}}", json!(["b", "-rf"]), "for an option"),
        ("echo --; rm {{#if no}}--{{/if}} {{x}}", json!("-rf"), "for an option"),
        ("echo '{{x}}'", json!("a\0b"), "NUL"),
        ("echo '{{x}}'", json!("a".repeat(65_537)), "64 KiB"),
        ("echo {{x}}", json!(vec![1; 2049]), "2,048 words"),
    ] {
        let error = bind(template, value).expect_err(template).to_string();
        assert!(error.starts_with("`x` ") && error.contains(words), "{template}: {error}");
    }
    for template in ["rm -- {{x}}", "rm --name={{x}}", "rm ./{{x}}", "cat >{{x}}"] {
        bind(template, json!("-rf")).expect(template);
    }
}
