use serde_json::{Value, json};

use super::bare_lab;
use crate::{
    harness::streaming,
    provisioning::{Backend, on_both},
};

on_both!(a_follower_gets_each_line_once_through_a_stop_and_a_rebuild_until_down);

/// It says what is put in `/say`.
const SPEAKER: &str = "runtime: {
    environment: [{name: KEY, value: hunter2-hunter2, value_classification: secret_fixture}],
    processes: [{name: speaker, command: [sh, -c,
        'echo born; while sleep 0.02; do if [ -e /say ]; then cat /say; rm /say; fi; done']}]}";

fn a_follower_gets_each_line_once_through_a_stop_and_a_rebuild_until_down(backend: Backend) {
    let Some(site) = bare_lab(backend, SPEAKER) else { return };
    let say = |words: &str| site.sh("web", &format!("echo {words} >/draft; mv /draft /say"));
    let (mut follower, mut lines) = streaming(site.command("logs -f"));
    // A shell says so if its child gets the signal first.
    let mut next = || lines.find(|line| !line.ends_with("Terminated")).unwrap();
    assert_eq!(next(), "web/speaker | born");
    say("the key is $KEY");
    assert_eq!(next(), "web/speaker | the key is [secret]");

    for change in [&["stop web", "start web"][..], &["reset web"]] {
        change.iter().for_each(|line| drop(site.ok(line)));
        assert_eq!(next(), "web/speaker | born");
        say("again");
        assert_eq!(next(), "web/speaker | again");
    }

    let (_json, mut documents) = streaming(site.command("logs --follow web --format json"));
    let first: Value = serde_json::from_str(&documents.next().unwrap()).unwrap();
    assert_eq!(first, json!({"node": "web", "process": "speaker", "text": "born"}));
    assert_eq!(site.run("logs -f wbe").code, Some(1));

    site.ok("down");
    follower.wait_for("The lab was taken down.");
    assert_eq!(lines.next(), None);
}
