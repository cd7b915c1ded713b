//! A backend that `serve` has made a program behaves as it does in this process.

use std::collections::BTreeMap;

use reeve_backend::{
    futures_util::{StreamExt, future::try_join_all},
    serde_json::{from_value, json},
    *,
};
use reeve_backend_remote::Remote;
use tempfile::TempDir;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    sync::mpsc,
};

use crate::{
    support::{create, intent, is_running, scope, until},
    workshop::{PARTY, Workshop, program},
};

async fn workshop() -> (Remote, Scope, TempDir) {
    let directory = TempDir::new().unwrap();
    (Remote::start(program(&[("lines", "1000")])).await.unwrap(), scope(directory.path()), directory)
}

fn sh(script: &str) -> Command {
    Command::new(["sh", "-c", script].map(String::from).into())
}

#[tokio::test]
async fn answers_and_errors_cross_whole() {
    let ((remote, scope, _directory), near) = (workshop().await, Workshop::new(0));
    assert_eq!(remote.target(), near.target());
    for node in ["web", "refused"] {
        let (theirs, ours) = (remote.apply(&scope, &create(node)).await, near.apply(&scope, &create(node)).await);
        assert_eq!(format!("{theirs:?}"), format!("{ours:?}"));
    }
    assert_eq!(remote.list(&scope).await.unwrap_err().kind(), ErrorKind::Unsupported);

    let (web, db) = (intent("web"), intent("db"));
    let wanted = [&web, &db].map(|intent| Wanted::new(intent.resource.clone(), Inputs::default()));
    let held = BTreeMap::from([(web.resource.address.clone(), Holding::attempted(web))]);
    let observed = BTreeMap::new();
    let proposal = Proposal::new(&wanted, &held, &observed);
    let (theirs, ours) = (remote.prepare(&scope, &proposal).await, near.prepare(&scope, &proposal).await);
    assert_eq!(Json::new(&theirs.unwrap()), Json::new(&ours.unwrap()));
}

#[tokio::test]
async fn it_says_of_itself_what_the_backend_says() {
    let (remote, _scope, _directory) = workshop().await;
    assert_eq!(remote.operator_options(), ["zone"]);
    assert!(remote.builds_outages() && remote.hints_at_all_drift());
}

#[tokio::test]
async fn it_has_the_components_that_the_backend_has() {
    let (remote, scope, _directory) = workshop().await;
    assert!(remote.evaluator().is_none() && remote.participant_runtime().is_none());
    assert!(remote.plan_provisioner().is_none());
    let drill = "orchestration.workflow.drill";
    let operation = json!({ "action": "create", "address": drill, "resource_type": "workflow", "payload": {} });
    let plan = from_value(json!({ "operations": [operation], "startup_order": [drill] })).unwrap();
    let reports = remote.orchestrator().unwrap().start(&scope, &plan).await.unwrap();
    assert_eq!(reports, Orchestrator::start(&Workshop::new(0), &scope, &plan).await.unwrap());
    assert_eq!(reports.len(), 1);
}

#[tokio::test]
async fn calls_run_at_once_and_each_gets_its_own_answer() {
    let (remote, scope, _directory) = workshop().await;
    let changes: Vec<_> = (0..PARTY).map(|guest| create(&format!("meet-{guest}"))).collect();
    let answers = try_join_all(changes.iter().map(|change| remote.apply(&scope, change))).await.unwrap();
    for (change, answer) in changes.iter().zip(answers) {
        assert_eq!(answer.payload.as_ref(), Some(&change.intent.resource.payload));
    }
}

#[tokio::test]
async fn neither_a_panic_nor_a_stray_line_harms_the_next_call() {
    let (remote, scope, _directory) = workshop().await;
    let error = remote.apply(&scope, &create("panic")).await.unwrap_err();
    assert!(error.to_string() == "the backend panicked" && error.may_have_effect());
    remote.apply(&scope, &create("chatty")).await.unwrap();
}

#[tokio::test]
async fn a_panic_on_starting_gives_its_message() {
    let error = Remote::start(program(&[("lines", "13")])).await.unwrap_err();
    assert_eq!(error.to_string(), "on starting, the backend panicked: 13 is unlucky");
}

#[tokio::test]
async fn a_call_that_was_given_up_has_stopped_before_the_next_looks() {
    let (remote, scope, _directory) = workshop().await;
    let ((notify, mut notes), mut change) = (mpsc::unbounded_channel(), create("slow"));
    change.progress = Progress::new(move |note| notify.send(note).unwrap());
    tokio::select! {
        answer = remote.apply(&scope, &change) => panic!("{answer:?}"),
        note = notes.recv() => assert_eq!(note.unwrap(), "for ever"),
    }
    assert_eq!(remote.observe(&scope, &change.intent).await.presence, Presence::Different("slow".into()));
}

#[tokio::test]
async fn options_are_parsed_and_a_mistyped_one_is_refused() {
    let refusal = async |key, value| Remote::start(program(&[(key, value)])).await.unwrap_err().to_string();
    assert_eq!(refusal("line", "1").await, "there is no option `line`; this backend takes `lines`");
    assert_eq!(refusal("lines", "x").await, "the option `lines` is not valid: invalid digit found in string");
}

#[tokio::test]
async fn a_command_gets_its_input_and_gives_both_outputs_and_its_status() {
    let (remote, scope, _directory) = workshop().await;
    assert_eq!(remote.exec(&scope, "db", sh("true")).await.unwrap_err().kind(), ErrorKind::NotFound);
    let mut command = sh("cat; echo $WORD >&2; exit 3");
    command.environment.push(("WORD".into(), "done".into()));
    let Process { mut stdin, mut stdout, mut stderr, exit, .. } = remote.exec(&scope, "web", command).await.unwrap();

    let input: Vec<u8> = (0..=255).cycle().take(1 << 20).collect();
    let (mut output, mut complaint, sent) = (Vec::new(), String::new(), input.clone());
    let feed = async move { stdin.write_all(&sent).await };
    let (exit, ..) = tokio::join!(exit, feed, stdout.read_to_end(&mut output), stderr.read_to_string(&mut complaint));
    assert!(output == input);
    assert_eq!((exit.unwrap(), complaint.as_str()), (Exit::Code(3), "done\n"));
}

#[tokio::test]
async fn a_command_that_nobody_reads_holds_up_no_call_and_is_killed_with_its_exit() {
    let (remote, scope, _directory) = workshop().await;
    let Process { stdout, exit, .. } = remote.exec(&scope, "web", sh("echo $$; exec yes")).await.unwrap();
    let mut lines = BufReader::new(stdout).lines();
    let pid = lines.next_line().await.unwrap().unwrap();
    remote.apply(&scope, &create("web")).await.unwrap();
    assert!(is_running(&pid));
    drop(exit);
    until(|| !is_running(&pid)).await;
}

#[tokio::test]
async fn logs_and_hints_arrive_in_order_up_to_their_end() {
    let (remote, scope, _directory) = workshop().await;
    let mut lines: Vec<_> = remote.logs(&scope, None).await.unwrap().collect().await;
    assert_eq!(lines.pop().unwrap().unwrap_err().to_string(), "the log is cut short");
    let texts = lines.into_iter().map(|line| line.unwrap().text);
    assert!(texts.eq((0..1000).map(|number| number.to_string().into_bytes())));

    let hints: Vec<_> = remote.watch(&scope).await.unwrap().collect().await;
    assert_eq!(hints, [Hint::Resource(intent("web").resource.address), Hint::Anything]);
}
