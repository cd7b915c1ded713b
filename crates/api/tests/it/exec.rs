use std::sync::Arc;

use futures_util::{StreamExt, stream};
use reeve_backend::{
    Backend, Change, Command, Error, Exit, Holding, Intent, LogLine, LogStream, Observed, Process, Realized, Scope,
    async_trait,
};
use reeve_backend_sim::SimBackend;
use reeve_client::{
    ExecEvent,
    wire::{self, Channel, ExecRequest},
};
use reeve_contracts::Target;
use serde_json::json;
use tokio::{io, sync::Notify};

use crate::support::{Api, LAB};

/// The simulation, with a node `web` in which `cat` copies its input and exits 3, and any other program hangs.
struct Scripted {
    sim: SimBackend,
    ended: Arc<Notify>,
}

struct NotifyOnDrop(Arc<Notify>);

impl Drop for NotifyOnDrop {
    fn drop(&mut self) {
        self.0.notify_one();
    }
}

#[async_trait]
impl Backend for Scripted {
    fn target(&self) -> Target {
        self.sim.target()
    }

    async fn apply(&self, scope: &Scope, change: &Change) -> Result<Realized, Error> {
        self.sim.apply(scope, change).await
    }

    async fn delete(&self, scope: &Scope, holding: &Holding) -> Result<(), Error> {
        self.sim.delete(scope, holding).await
    }

    async fn observe(&self, scope: &Scope, intent: &Intent) -> Observed {
        self.sim.observe(scope, intent).await
    }

    async fn exec(&self, _: &Scope, node: &str, command: Command) -> Result<Process, Error> {
        if node != "web" {
            return Err(Error::not_found("there is no such node").with_hint("try `web`"));
        }
        let ((stdin, mut input), (mut output, stdout)) = (io::duplex(64), io::duplex(64));
        let ended = NotifyOnDrop(self.ended.clone());
        Ok(Process::new(stdin, stdout, &b"started"[..], async move {
            let _ended = ended;
            if command.argv != ["cat"] {
                std::future::pending::<()>().await;
            }
            io::copy(&mut input, &mut output).await.unwrap();
            Ok(Exit::Code(3))
        }))
    }

    async fn logs(&self, _: &Scope, _: Option<&str>) -> Result<LogStream, Error> {
        Ok(stream::iter([b"one".to_vec(), b"tw\xff".to_vec()].map(|text| Ok(LogLine::new("web", "site", text))))
            .boxed())
    }
}

/// The API with the lab up, and what is notified when a command ends or is killed.
async fn lab() -> (Api, Arc<Notify>) {
    let ended = Arc::new(Notify::new());
    let backend = Scripted { sim: SimBackend::new(), ended: ended.clone() };
    let api = Api::with(|config| config.with_backend("sim", backend)).await;
    api.send("PUT /scenario", &[], LAB).await.ok();
    (api, ended)
}

#[tokio::test]
async fn plain_json_gives_both_outputs_and_the_exit() {
    let (api, _) = lab().await;
    let result = api.json("POST /nodes/web/exec", &json!({"argv": ["cat"], "stdin": "hello"})).await.ok();
    assert_eq!(result, json!({"exit": {"code": 3}, "stdout": "hello", "stderr": "started", "truncated": false}));
}

#[tokio::test]
async fn a_command_that_cannot_be_run_is_refused_on_both_routes() {
    let (api, _) = lab().await;
    api.json("POST /nodes/db/exec", &json!({"argv": ["cat"]})).await.refused(404);
    api.json("POST /nodes/web/exec", &json!({"argv": []})).await.refused(422);
    api.json("POST /nodes/web/exec", &json!({"argv": ["cat"], "timeout_seconds": -1})).await.refused(422);

    let (_input, mut output) = api.client().await.exec("d b/?", &ExecRequest::new(vec!["cat".into()])).await.unwrap();
    let Err(reeve_client::Error::Refused { status, problem, .. }) = output.next().await else { panic!("it was run") };
    assert_eq!((status.as_u16(), problem.hint.as_deref()), (404, Some("try `web`")));
}

#[tokio::test]
async fn a_stream_carries_every_byte_both_ways() {
    let (api, _) = lab().await;
    let (mut input, mut output) = api.client().await.exec("web", &ExecRequest::new(vec!["cat".into()])).await.unwrap();
    let sent: Vec<u8> = (0..=u8::MAX).cycle().take(20_000).collect();
    input.write(sent.clone().into()).await.unwrap();
    input.close().await.unwrap();

    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    let exit = loop {
        match output.next().await.unwrap() {
            ExecEvent::Output(Channel::Stdout, bytes) => stdout.extend(bytes),
            ExecEvent::Output(Channel::Stderr, bytes) => stderr.extend(bytes),
            ExecEvent::Exited(exit) => break exit,
            other => panic!("{other:?}"),
        }
    };
    assert_eq!((stdout, stderr, exit), (sent, b"started".to_vec(), wire::Exit::Code(3)));
}

#[tokio::test]
async fn hanging_up_kills_the_command() {
    let (api, ended) = lab().await;
    let (input, mut output) = api.client().await.exec("web", &ExecRequest::new(vec!["hang".into()])).await.unwrap();
    assert_eq!(output.next().await.unwrap(), ExecEvent::Output(Channel::Stderr, "started".into()));
    drop((input, output));
    ended.notified().await;
}

#[tokio::test]
async fn logs_come_a_line_at_a_time_whatever_their_bytes() {
    let (api, _) = lab().await;
    let mut logs = api.client().await.logs(Some("web")).await.unwrap();
    let mut texts = Vec::new();
    while let Some(line) = logs.next().await.unwrap() {
        texts.push(line.text);
    }
    assert_eq!(texts, ["one", "tw\u{fffd}"]);
}
