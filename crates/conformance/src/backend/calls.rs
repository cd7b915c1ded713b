//! A backend's calls, each guarded against a hang and a panic, and searched for secrets.

use std::{
    fmt::Display,
    sync::{Arc, mpsc},
};

use reeve_backend::{Backend, Change, Command, Effect, Error, ErrorKind, Exit, Holding, Progress, Realized, Scope};
use serde::Serialize;
use serde_json::{Value, json};
use tokio::io::AsyncReadExt;

use crate::{
    documents::keeps_secret,
    halt::{Fault, Halt, Judged, Patience},
    script::{Probe, Ran},
};

#[derive(Clone)]
pub(super) struct Calls {
    pub(super) backend: Arc<dyn Backend>,
    pub(super) scope: Scope,
    pub(super) patience: Patience,
}

/// What a backend said to a call that ended.
pub(super) struct Answer<T> {
    call: String,
    pub(super) result: Result<T, Error>,
}

impl<T> Answer<T> {
    pub(super) fn success(self) -> Judged<T> {
        self.result.map_err(|error| failure(&self.call, error))
    }

    /// For a call that a backend need not offer.
    pub(super) fn or_skip(self) -> Judged<T> {
        match &self.result {
            Err(error) if error.kind() == ErrorKind::Unsupported => Err(Halt::Skipped(error.to_string())),
            _ => self.success(),
        }
    }
}

pub(super) fn failure(call: impl Display, error: Error) -> Halt {
    match error.kind() {
        ErrorKind::Host => Halt::Unable(crate::Error::Host(error)),
        _ => Fault::CallFailed.because(format!("{call} failed: {error}")),
    }
}

impl Calls {
    pub(super) async fn ask<T, F>(
        &self,
        call: impl Display,
        make: impl FnOnce(Arc<dyn Backend>, Scope) -> F,
    ) -> Judged<Answer<T>>
    where
        T: Serialize + Send + 'static,
        F: Future<Output = Result<T, Error>> + Send + 'static,
    {
        self.patience.go_on()?;
        let mut task = tokio::spawn(make(self.backend.clone(), self.scope.clone()));
        let ended = self.patience.wait(&call, &mut task).await.inspect_err(|_| task.abort())?;
        let result = ended.map_err(|_| Fault::Panicked.because(format!("{call} panicked")))?;
        let mut said = json!(result);
        drop_payloads(&mut said);
        keeps_secret(format!("the answer to {call}"), &said.to_string())?;
        Ok(Answer { call: call.to_string(), result })
    }

    pub(super) async fn apply(&self, change: &Change) -> Judged<Realized> {
        if let Some(previous) = change.previous.as_ref().filter(|_| change.effect == Effect::Replace) {
            self.delete(previous).await?;
        }
        self.build("apply", change, async |backend, scope, change| backend.apply(&scope, &change).await).await
    }

    pub(super) async fn start(&self, change: &Change) -> Judged<Realized> {
        self.build("start", change, async |backend, scope, change| backend.start(&scope, &change).await).await
    }

    async fn build<F: Future<Output = Result<Realized, Error>> + Send + 'static>(
        &self,
        verb: &str,
        change: &Change,
        make: impl FnOnce(Arc<dyn Backend>, Scope, Change) -> F,
    ) -> Judged<Realized> {
        let call = format!("`{verb}` of {}", change.intent.resource.address);
        let ((tell, notes), mut change) = (mpsc::channel(), change.clone());
        change.progress = Progress::new(move |note| _ = tell.send(note));
        let answer = self.ask(&call, |backend, scope| make(backend, scope, change)).await?;
        keeps_secret(format!("a progress note from {call}"), &notes.try_iter().collect::<String>())?;
        answer.success()
    }

    pub(super) async fn delete(&self, holding: &Holding) -> Judged {
        let (call, holding) = (format!("`delete` of {}", holding.latest().resource.address), holding.clone());
        self.ask(call, async move |backend, scope| backend.delete(&scope, &holding).await).await?.success()
    }

    pub(super) async fn release(&self) -> Judged {
        self.ask("`release`", async |backend, scope| backend.release(&scope).await).await?.success()
    }

    pub(super) async fn run(&self, probe: &Probe) -> Judged<Ran> {
        let (node, mut command) = (probe.on.clone(), Command::new(probe.argv()));
        command.user.clone_from(&probe.user);
        let run = async move |backend: Arc<dyn Backend>, scope| {
            let (process, mut ran) = (backend.exec(&scope, &node, command).await?, Ran::default());
            drop(process.stdin);
            let [mut stdout, mut stderr] = [process.stdout, process.stderr].map(|it| it.take(Ran::MOST_BYTES as u64));
            let (exit, out, err) =
                tokio::join!(process.exit, stdout.read_to_end(&mut ran.stdout), stderr.read_to_end(&mut ran.stderr));
            out.and(err).map_err(|error| Error::failed(format!("its output cannot be read: {error}")))?;
            if let Exit::Code(code) = exit? {
                ran.code = Some(code);
            }
            Ok(ran)
        };
        self.ask(format!("`exec` in `{}`", probe.on), run).await?.or_skip()
    }
}

/// A result, or a choice, may repeat the planned payload with its secrets: the gate takes them out.
fn drop_payloads(part: &mut Value) {
    match part {
        Value::Array(items) => items.iter_mut().for_each(drop_payloads),
        Value::Object(members) if members.contains_key("observations") => _ = members.remove("payload"),
        Value::Object(members) if members.contains_key("binding") => _ = members.remove("choice"),
        Value::Object(members) => members.values_mut().for_each(drop_payloads),
        _ => {}
    }
}
