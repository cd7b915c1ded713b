use std::time::Duration;

use reeve_sdl::{Bundle, Severity};

use crate::support::*;

fn bundle(side_file: &str) -> Bundle {
    Bundle::new("range.sdl.yaml", RANGE).with_side_file(side_file)
}

#[test]
fn tables_are_typed_and_have_defaults() {
    let scenario = load_bundle(&bundle(
        "\u{feff}[feature.site]\r\nrun = 'make'\r\n[inject.outage]\nrun = ['kill', '1']\nrepeatable = true\n\
         [step.drill.left]\nnode = 'web'\nrun = 'true'\npause = 0.25\n[run]\nrepair = true",
    ));
    let side_file = scenario.side_file();
    let (site, outage, left) =
        (&side_file.feature["site"], &side_file.inject["outage"], &side_file.step["drill"]["left"]);
    assert_eq!(site.run.argv(), ["/bin/sh", "-c", "make"]);
    assert_eq!((site.time_limit(), site.repeatable), (Duration::from_secs(60), false));
    assert_eq!((outage.run.argv().join(" "), outage.repeatable), ("kill 1".into(), true));
    assert_eq!((&*left.user, left.time_between_attempts()), ("root", Duration::from_millis(250)));
    assert!(side_file.run.repair && !load(RANGE).side_file().run.repair);
}

#[test]
fn an_unknown_key_or_name_is_an_error_at_its_place() {
    let cases = [
        ("[features.site]\nrun = 'x'", "features", "did you mean `feature`?"),
        ("[feature.sit]\nrun = 'x'", "sit", "did you mean `site`?"),
        ("[inject.outage]\nrun = 'x'\ntimout = 1", "timout", "did you mean `timeout`?"),
        ("[inject.outage]\nrun = []", "run", "must be a shell command"),
        ("[inject.outage]\nrun = 'x'\ntimeout = 0", "0", "more than 0"),
        ("[inject.outage]\nrun = 'x'\ntimeout = nan", "nan", "must be a number"),
        ("[step.drill.left]\nrun = 'x'", "left", "needs `node`"),
        ("[step.drill.fork]\nrun = 'x'\nnode = 'web'", "fork", "only an `objective` or `retry` step"),
        ("[step.drill.left]\nrun = 'x'\nnode = 'lan'", "'lan'", "a switch cannot"),
        ("[step.left]\nrun = 'x'\nnode = 'web'", "left", "write `[step.WORKFLOW.left]`"),
        ("[run]\n[run]", "run", "this is not TOML"),
    ];
    for (text, place, words) in cases {
        let problem = only(&reeve_sdl::validate(&bundle(text)), Severity::Error, words);
        assert_eq!((&*problem.place.file, &*marked(text, &problem)), ("range.reeve.toml", place));
    }
}

#[test]
fn a_command_of_several_lines_is_the_same_when_saved_with_crlf() {
    let scenario = load_bundle(&bundle("[feature.site]\r\nrun = \"\"\"\r\none\r\ntwo\\r\\n\"\"\"\r\n"));
    assert_eq!(scenario.side_file().feature["site"].run.argv()[2], "one\ntwo\r\n", "an escape is kept");
}

#[test]
fn only_a_scripted_step_has_a_command() {
    let scenario = RANGE.replacen("left: {", "left: {execution_mode: objective, ", 1);
    let bundle = Bundle::new("range.sdl.yaml", scenario).with_side_file("[step.drill.left]\nrun = 'x'\nnode = 'web'");
    only(&reeve_sdl::validate(&bundle), Severity::Error, "prescribes no command");
}

#[test]
fn what_can_never_run_is_warned_of() {
    for (binding, table) in
        [("    injects: [outage]\n", "inject.outage"), ("    features: {site: admin}\n", "feature.site")]
    {
        let bundle =
            Bundle::new("range.sdl.yaml", range_with(binding, "")).with_side_file(format!("[{table}]\nrun = 'x'"));
        only(&reeve_sdl::validate(&bundle), Severity::Warning, "so this runs nowhere");
    }
    let spare = "\nscripts:\n  spare: {start_time: 0, end_time: 9, speed: 1, events: {strike: 1}}\n";
    only(&validate(&range_with("\nscripts:\n", spare)), Severity::Warning, "no story lists `spare`");
}

#[test]
fn tools_are_bound_to_one_action_each_and_preconditions_are_accounted_for() {
    const SCENARIO: &str = "
name: desk
entities: {staff: {role: blue}}
agents: {ann: {entity: staff, actions: [look, mend]}}
action_contracts:
  look: &action
    {semantic_version: '1', behavioral_granularity: atomic, procedure_basis: x, realization_profile: x, fidelity_claim: x,
     preconditions: [{precondition_id: allowed, precondition_class: authority, description: x}],
     effects: [{effect_id: none, effect_class: no_effect, description: x}], failure_classes: [unknown]}
  mend: *action
";
    for (more, severity, place, words) in [
        ("tools = ['send', 'exec']", Severity::Error, "'exec'", "none has `exec`"),
        (
            "action.mend = {tools = ['search'], assume = ['allowed']}",
            Severity::Error,
            "mend",
            "already carries out `look`",
        ),
        (
            "action.mend = {tools = ['exec'], assume = ['allowed', 'alowed']}",
            Severity::Error,
            "'alowed'",
            "did you mean",
        ),
        (
            "action.mend = {tools = ['exec'], assume = ['allowed'], check.allowed = ':'}",
            Severity::Error,
            "mend",
            "both",
        ),
        ("action.mend = {tools = ['exec']}", Severity::Warning, "mend", "every call of `mend` is refused"),
    ] {
        let text = format!("[participant.ann]\naction.look = {{tools = ['search'], assume = ['allowed']}}\n{more}");
        let problem = only(&reeve_sdl::validate(&Bundle::from_text(SCENARIO).with_side_file(&*text)), severity, words);
        assert_eq!(marked(&text, &problem), place);
    }
}
