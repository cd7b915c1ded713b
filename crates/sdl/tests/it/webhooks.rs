use reeve_sdl::{Bundle, Severity, side_file::WebhookEvent};

use crate::support::*;

const TABLE: &str = "[webhook.tracker]\nwhen = 'payload.action == opened'\npipeline = 'triage'\ninput = '{{payload.title}}'\n\
    url = 'https://tracker.example/events'\nconfig_env = ['KEY']\n";
const INTEGRATION: &str = "config: {required: [KEY], optional: {TEAM: core}}\n\
    webhook: {hmac: {header: X-Tracker, secret_env: SECRET}}\nevents: {emits: [pipeline_failed]}\n";

fn bundle(side_file: &str, integration: &str) -> Bundle {
    Bundle::from_text("{name: lab, nodes: {desk: {type: compute}}, infrastructure: {desk: {count: 1}}}")
        .with_side_file(side_file)
        .with_file(".studio/integrations/tracker.integration.yaml", integration)
        .with_file(
            ".studio/pipelines/triage.pipeline.yaml",
            "{name: triage, stages: [{name: a, executor: script, script: a.sh}]}",
        )
}

#[test]
fn a_table_takes_from_its_integration_what_it_does_not_say() {
    let scenario = load_bundle(&bundle(TABLE, INTEGRATION));
    let webhook = &scenario.side_file().webhook["tracker"];
    assert_eq!((&*webhook.header, &*webhook.secret_env), ("X-Tracker", "SECRET"));
    assert!(webhook.events == [WebhookEvent::PipelineFailed] && webhook.config["TEAM"] == "core");
    assert!(scenario.side_file().reaches_beyond_nodes());

    let own = load_bundle(&bundle(
        &format!("{TABLE}secret_env = 'MINE'\nconfig.TEAM = 'ops'\nevents = ['mail']"),
        INTEGRATION,
    ));
    let webhook = &own.side_file().webhook["tracker"];
    assert!(webhook.secret_env == "MINE" && webhook.events == [WebhookEvent::Mail] && webhook.config["TEAM"] == "ops");
    assert!(!load_bundle(&bundle("", INTEGRATION)).side_file().reaches_beyond_nodes());
}

#[test]
fn a_mistake_is_reported_at_its_place() {
    for (old, new, words, place) in [
        ("payload.action", "action", "write `payload.action`", "'action == opened'"),
        ("== opened", "is opened", "must be a path", "'payload.action is opened'"),
        ("payload.title", "input.title", "not in the request", "'{{input.title}}'"),
        ("'triage'", "'triag'", "did you mean `triage`?", "'triag'"),
        ("https://", "https://me:pw@", "no password", "'https://me:pw@tracker.example/events'"),
        ("['KEY']", "[]", "requires `KEY`", "tracker"),
        ("webhook.tracker", "webhook.other", "needs `secret_env`", "other"),
        ("url", "integration = 'tracer'\nurl", "did you mean `tracker`?", "'tracer'"),
        ("url", "node = 'dsk'\nurl", "did you mean `desk`?", "'dsk'"),
        ("url", "message = 'Hi'\nurl", "`message` needs `participant`", "'Hi'"),
        ("url", "events = ['mial']\nurl", "did you mean `mail`?", "'mial'"),
        ("url", "header = 'A: b'\nurl", "HTTP header", "'A: b'"),
    ] {
        let text = TABLE.replacen(old, new, 1);
        let problem = only(&reeve_sdl::validate(&bundle(&text, INTEGRATION)), Severity::Error, words);
        assert_eq!(marked(&text, &problem), place, "{problem}");
    }
    let unknown = INTEGRATION.replace("pipeline_failed", "weather");
    only(&reeve_sdl::validate(&bundle(TABLE, &unknown)), Severity::Warning, "never sends this event");
}
