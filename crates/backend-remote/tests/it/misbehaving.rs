//! Whatever a program does, the call gets an error that says what may have happened, and the next call a new program.

use std::{fs, time::Duration};

use reeve_backend::{Backend, Error, Holding, Presence, Progress};
use reeve_backend_remote::{Patience, Program, Remote};
use tempfile::TempDir;

use crate::support::{create, intent, is_running, program, scope, until};

const GREETING: &str = r#"{"protocol":1,"calls":["apply","delete","observe"],
    "builds":{"offer":{"name":"script","version":"1","substrate":"x-test:none","content_types":["file"]}}}"#;

fn sh(script: &str) -> Program {
    program(&["sh", "-c", script], &[])
}

fn greeting(result: &str) -> String {
    format!("read -r _; echo '{{\"id\":1,\"result\":{}}}'", result.replace('\n', ""))
}

/// A program that does `misdeed` on its first call, and answers that call with `{}` once it is started again.
async fn offender(directory: &TempDir, misdeed: &str, patience: Patience) -> Remote {
    let (place, hello) = (directory.path().display(), greeting(GREETING));
    let script = format!(
        r#"cd {place}; {hello}; read -r _
        if [ -e pid ]; then echo '{{"id":2,"result":{{}}}}'; else echo $$ >pid; {misdeed}; fi; exec cat >/dev/null"#
    );
    Remote::start_with(sh(&script), patience).await.unwrap()
}

fn pid(directory: &TempDir, name: &str) -> String {
    fs::read_to_string(directory.path().join(name)).unwrap()
}

#[tokio::test]
async fn a_program_that_fails_in_a_call_is_ended_and_started_again() {
    let cases = [
        ("echo out of luck >&2; exit 3", "ended (exit status: 3); its log ends: out of luck"),
        ("kill -9 $$", "ended (signal: 9 (SIGKILL))"),
        ("sleep 600 & exit 0", "ended (exit status: 0)"),
        ("exec >&-; sleep 600", "closed its stdin or stdout"),
        ("echo making web", "printed a line that is not a reply (making web); a backend logs to stderr"),
        (r"printf '\377\033[2J\n'", "printed a line that is not a reply (\u{fffd} [2J); a backend logs to stderr"),
        ("echo '[2]'", "printed a line that is not a reply ([2]); a backend logs to stderr"),
        ("echo '{}'", "printed a line that is not a reply (missing field `id`); a backend logs to stderr"),
        (
            r#"echo '{"id":2,"error":"disk"}'"#,
            "gave a reply that is not valid at `error`: expected an object with a `message`",
        ),
        (r#"echo '{"id":9}'"#, "answered 9, which is not the id of an open call"),
        ("cat /dev/zero", "printed a line of more than 64 MiB"),
    ];
    for (misdeed, why) in cases {
        let directory = TempDir::new().unwrap();
        let (remote, scope) = (offender(&directory, misdeed, Patience::default()).await, scope(directory.path()));
        let error = remote.apply(&scope, &create("web")).await.unwrap_err();
        let expected = format!("`apply` may have done a part of its work: the backend program `sh` {why}");
        assert_eq!(error.to_string(), expected);
        assert!(error.may_have_effect() && error.is_transient() && !is_running(&pid(&directory, "pid")), "{misdeed}");
        remote.apply(&scope, &create("web")).await.unwrap();
    }
}

#[tokio::test]
async fn a_program_that_stops_reading_does_not_hang_its_caller() {
    let directory = TempDir::new().unwrap();
    let remote = offender(&directory, r#"exec <&-; echo '{"id":2}'; sleep 600"#, Patience::default()).await;
    let (scope, holding) = (scope(directory.path()), Holding::settled(intent("web")));
    remote.delete(&scope, &holding).await.unwrap();
    assert!(remote.delete(&scope, &holding).await.unwrap_err().to_string().ends_with("closed its stdin or stdout"));
}

#[tokio::test]
async fn an_answer_of_the_wrong_shape_names_its_place_and_not_its_value() {
    let directory = TempDir::new().unwrap();
    let misdeed = r#"echo '{"id":2,"result":{"observations":[{"concern":"os","scope":"hunter2"}]}}'"#;
    let remote = offender(&directory, misdeed, Patience::default()).await;
    let error = remote.apply(&scope(directory.path()), &create("web")).await.unwrap_err().to_string();
    assert!(error.contains("not valid at `result.observations[0].scope`") && !error.contains("hunter2"), "{error}");
}

#[tokio::test]
async fn what_was_expected_is_said_in_the_terms_of_json() {
    let cases = [
        ("null", "`result`: expected a list"),
        ("[null]", "`result[0]`: expected an object"),
        (
            r#"[{"presence":"present"}]"#,
            r#"`result[0].presence.present`: expected this word as the key of an object: {"WORD": …}"#,
        ),
        (r#"[{"presence":true}]"#, "`result[0].presence`: expected a word, or an object with one key"),
    ];
    for (result, why) in cases {
        let (directory, misdeed) = (TempDir::new().unwrap(), format!(r#"echo '{{"id":2,"result":{result}}}'"#));
        let remote = offender(&directory, &misdeed, Patience::default()).await;
        let seen = remote.observe(&scope(directory.path()), &intent("web")).await.presence;
        assert!(matches!(&seen, Presence::Unknown(said) if said.ends_with(why)), "{seen:?}");
    }
}

#[tokio::test]
async fn what_a_program_did_not_get_to_look_at_is_unknown() {
    let cases = [("exit 1", "`observe` changed nothing"), (r#"echo '{"id":2,"result":[]}'"#, "0 answers for 1")];
    for (misdeed, why) in cases {
        let directory = TempDir::new().unwrap();
        let remote = offender(&directory, misdeed, Patience::default()).await;
        let seen = remote.observe(&scope(directory.path()), &intent("web")).await.presence;
        assert!(matches!(&seen, Presence::Unknown(said) if said.contains(why)), "{seen:?}");
    }
}

#[tokio::test]
async fn a_program_that_cannot_start_has_changed_nothing() {
    let failure =
        async |script: &str, patience| -> Error { Remote::start_with(sh(script), patience).await.unwrap_err() };
    let cases = [
        ("echo no licence >&2; exit 1".into(), "ended (exit status: 1); its log ends: no licence"),
        ("echo Usage: sh; cat".into(), "printed a line that is not a reply (Usage: sh)"),
        (greeting(r#"{"protocol":2}"#), "speaks version 2 of the protocol, and this Reeve speaks 1"),
        (greeting(&GREETING.replace(r#""delete","#, "")), "must list `observe` in its `calls`, and either"),
        (greeting(&GREETING.replace("file", "folder")), "offers what is not valid"),
        (greeting(&GREETING.replace("x-test:none", "tiny")), "physical-device, x-OWNER:TERM"),
        (greeting(&GREETING.replace("content_types", "contents")), "not valid at `result.builds.offer.contents`"),
    ];
    for (script, why) in cases {
        let error = failure(&script, Patience::default()).await;
        assert!(error.to_string().contains(why) && !error.may_have_effect(), "{error}");
    }
    let mut hasty = Patience::default();
    hasty.to_start = Duration::from_millis(50);
    let error = failure("exec sleep 600", hasty).await;
    assert_eq!(error.to_string(), "on starting, the backend program `sh` did not answer within 50ms, and was killed");
    assert!(error.hint().unwrap().contains("flush"));
}

#[tokio::test]
async fn a_program_that_ignores_a_cancel_is_killed_before_the_next_call() {
    let (directory, mut hasty) = (TempDir::new().unwrap(), Patience::default());
    hasty.to_cancel = Duration::from_millis(50);
    let remote = offender(&directory, r#"echo '{"id":2,"progress":"for nothing"}'; sleep 600"#, hasty).await;
    let (scope, mut change) = (scope(directory.path()), create("web"));
    let (notify, mut notes) = tokio::sync::mpsc::unbounded_channel();
    change.progress = Progress::new(move |note| notify.send(note).unwrap());
    tokio::select! {
        answer = remote.apply(&scope, &change) => panic!("{answer:?}"),
        _ = notes.recv() => {}
    }
    remote.apply(&scope, &create("web")).await.unwrap();
    assert!(!is_running(&pid(&directory, "pid")));
}

#[tokio::test]
async fn a_program_and_its_children_end_with_the_backend() {
    let directory = TempDir::new().unwrap();
    let misdeed = r#"trap '' HUP TERM; sleep 600 & echo $! >child; echo '{"id":2,"result":{}}'; wait"#;
    let remote = offender(&directory, misdeed, Patience::default()).await;
    remote.apply(&scope(directory.path()), &create("web")).await.unwrap();
    let pids = [pid(&directory, "pid"), pid(&directory, "child")];
    assert!(pids.iter().all(|pid| is_running(pid)));
    drop(remote);
    until(|| !pids.iter().any(|pid| is_running(pid))).await;
}
