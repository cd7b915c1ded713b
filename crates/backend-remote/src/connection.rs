//! One run of a program: many calls at once over its stdin and stdout, until it is lost.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use reeve_backend::{
    Error, Progress, Scope,
    protocol::{self, Call, Reply, Request},
};
use reeve_contracts::Json;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    process::{ChildStdin, ChildStdout},
    sync::{mpsc, oneshot, watch},
    time::{sleep, timeout},
};

use crate::{
    Program,
    process::{LONGEST_QUOTE, Process, printable},
};

const LONGEST_LINE: u64 = 64 << 20;
/// How long after a program has ended its last answers may still be on their way.
const DRAIN: Duration = Duration::from_millis(500);

/// Dropping it ends the program.
pub(crate) struct Connection {
    label: String,
    outbox: mpsc::UnboundedSender<Vec<u8>>,
    /// Takes the reason for which the program is to be killed.
    kill: mpsc::UnboundedSender<String>,
    state: watch::Sender<State>,
    last_id: AtomicU64,
}

#[derive(Default)]
struct State {
    pending: HashMap<u64, Pending>,
    /// Completes "the program …". It is set only once the program is dead.
    lost: Option<String>,
}

struct Pending {
    answer: oneshot::Sender<Result<Json, Error>>,
    progress: Progress,
    /// The environment that the call may be changing.
    changes: Option<String>,
}

/// A call that was sent. Dropping it cancels the call, or closes what the call opened.
pub(crate) struct Ticket {
    pub(crate) connection: Arc<Connection>,
    pub(crate) id: u64,
    is_spent: bool,
}

impl Ticket {
    pub(crate) fn cancel(&self) {
        self.connection.send(self.id, Request::CANCEL, Json::default());
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        if !self.is_spent {
            self.cancel();
        }
    }
}

impl Connection {
    pub(crate) fn start(program: &Program) -> Result<Arc<Self>, Error> {
        let (process, stdin, stdout) = Process::start(program).map_err(|error| {
            let message = format!("the backend program {} cannot be started: {error}", program.path);
            Error::host(message, "put it back, or see that its interpreter is there").without_effect()
        })?;
        let ((outbox, outgoing), (kill, killed)) = (mpsc::unbounded_channel(), mpsc::unbounded_channel());
        let state = watch::Sender::default();
        tokio::spawn(attend(process, write_requests(stdin, outgoing), stdout, killed, state.clone()));
        Ok(Arc::new(Self { label: program.label().to_owned(), outbox, kill, state, last_id: AtomicU64::new(0) }))
    }

    pub(crate) fn is_lost(&self) -> bool {
        self.state.borrow().lost.is_some()
    }

    /// `scope` is the environment that the call concerns, if it concerns one.
    pub(crate) async fn call<C: Call>(
        self: &Arc<Self>,
        scope: Option<&Scope>,
        call: &C,
        progress: Progress,
    ) -> Result<C::Answer, Error> {
        let (mut ticket, answer) = self.open(scope, call, progress).await?;
        ticket.is_spent = true;
        Ok(answer)
    }

    /// Makes a call whose ticket names what it opened.
    pub(crate) async fn open<C: Call>(
        self: &Arc<Self>,
        scope: Option<&Scope>,
        call: &C,
        progress: Progress,
    ) -> Result<(Ticket, C::Answer), Error> {
        let unsent = |why: &str| self.fault::<C>(why, false);
        let params = serde_json::to_string(call).and_then(Json::from_text);
        let params = params.map_err(|error| unsent(&format!("cannot be told of this: {error}")))?;
        let (id, (answer, answered)) = (self.last_id.fetch_add(1, Ordering::Relaxed) + 1, oneshot::channel());
        let changes = scope.filter(|_| C::HAS_EFFECT).map(|scope| scope.environment_id.clone());
        let mut lost = None;
        self.state.send_modify(|state| match &state.lost {
            Some(why) => lost = Some(why.clone()),
            None => _ = state.pending.insert(id, Pending { answer, progress, changes }),
        });
        lost.map_or(Ok(()), |why| Err(unsent(&why).transient()))?;
        self.send(id, C::NAME, params);

        let mut ticket = Ticket { connection: self.clone(), id, is_spent: false };
        let answer = answered.await;
        ticket.is_spent = !matches!(answer, Ok(Ok(_)));
        let answer = answer.map_err(|_| {
            let why = self.state.borrow().lost.clone();
            let error = self.fault::<C>(why.as_deref().unwrap_or("was stopped"), C::HAS_EFFECT);
            // A program that is started again may do better, unless starting is what it failed at.
            if scope.is_some() { error.transient() } else { error }
        })??;
        Ok((ticket, self.decode::<C, _>(&answer)?))
    }

    /// Reads what the program answered to a `C`. The error names the place and not the value, which may be a secret.
    pub(crate) fn decode<C: Call, T: serde::de::DeserializeOwned>(&self, answer: &Json) -> Result<T, Error> {
        serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(answer.as_str())).map_err(|error| {
            let place = format!("result.{}", error.path()).replace(".[", "[");
            let why = format!("gave an answer that is not valid at `{}`", place.trim_end_matches('.'));
            self.fault::<C>(&format!("{why}: {}", expectation(error.inner())), C::HAS_EFFECT)
        })
    }

    /// Returns once no call that was given up can still be changing the environment, since until then "absent" means
    /// nothing. A program that takes longer than `patience` to stop such a call is killed.
    pub(crate) async fn quiesce(&self, scope: &Scope, patience: Duration) {
        let lingers = |call: &Pending| call.answer.is_closed() && call.changes.as_ref() == Some(&scope.environment_id);
        let quiet = async || _ = self.state.subscribe().wait_for(|state| !state.pending.values().any(lingers)).await;
        if timeout(patience, quiet()).await.is_err() {
            self.kill(format!("did not stop a cancelled call within {patience:?}, and was killed")).await;
        }
    }

    /// `why` completes "the program …".
    pub(crate) async fn kill(&self, why: String) {
        let _ = self.kill.send(why);
        let _ = self.state.subscribe().wait_for(|state| state.lost.is_some()).await;
    }

    pub(crate) fn fault<C: Call>(&self, why: &str, may_have_effect: bool) -> Error {
        let left = if may_have_effect { "may have done a part of its work" } else { "changed nothing" };
        let when = if C::NAME == protocol::calls::Hello::NAME {
            "on starting,".into()
        } else {
            format!("`{}` {left}:", C::NAME)
        };
        let error = Error::failed(format!("{when} the backend program `{}` {why}", self.label));
        if may_have_effect { error } else { error.without_effect() }
    }

    fn send(&self, id: u64, call: &str, params: Json) {
        let _ = self.outbox.send(protocol::line(&Request { id, call: call.to_owned(), params }));
    }
}

async fn write_requests(mut stdin: ChildStdin, mut outgoing: mpsc::UnboundedReceiver<Vec<u8>>) {
    while let Some(line) = outgoing.recv().await
        && stdin.write_all(&line).await.is_ok()
    {}
}

/// Hands out the program's replies for as long as it behaves. Then it ends the program, and fails what is pending.
async fn attend(
    mut process: Process,
    writing: impl Future<Output = ()>,
    stdout: ChildStdout,
    mut killed: mpsc::UnboundedReceiver<String>,
    state: watch::Sender<State>,
) {
    let breach = tokio::select! {
        breach = read_replies(stdout, &state) => breach,
        why = killed.recv() => Some(why.unwrap_or_default()),
        () = async { writing.await; sleep(DRAIN).await } => None,
        // A child of the program may be holding its stdout open.
        () = async { process.exited().await; sleep(DRAIN).await } => None,
    };
    let mut why = match breach {
        Some(breach) => breach,
        None => process.fate().await,
    };
    let last_lines = process.end().await;
    if !last_lines.is_empty() {
        why = format!("{why}; its log ends: {}", last_lines.join(" | "));
    }
    state.send_replace(State { pending: HashMap::new(), lost: Some(why) });
}

/// Returns how the program broke the protocol, or `None` if its stdout ended.
async fn read_replies(stdout: ChildStdout, state: &watch::Sender<State>) -> Option<String> {
    let mut stdout = BufReader::new(stdout);
    loop {
        let mut line = Vec::new();
        (&mut stdout).take(LONGEST_LINE + 1).read_until(b'\n', &mut line).await.ok()?;
        if !line.ends_with(b"\n") {
            let is_huge = line.len() as u64 > LONGEST_LINE;
            return is_huge.then(|| format!("printed a line of more than {} MiB", LONGEST_LINE >> 20));
        }
        if line.trim_ascii().is_empty() {
            continue;
        }
        let reply = match serde_json::from_slice::<Reply>(&line) {
            Ok(reply) if line.trim_ascii_start().starts_with(b"{") => reply,
            other => return Some(rubbish(&line, other.err())),
        };
        let id = reply.id;
        if !state.send_if_modified(|state| deliver(state, reply)) {
            return Some(format!("answered {id}, which is not the id of an open call"));
        }
    }
}

/// Returns whether the reply is welcome. A note that comes after its call's answer is merely late.
fn deliver(state: &mut State, Reply { id, result, error, progress }: Reply) -> bool {
    if let Some(note) = progress {
        state.pending.get(&id).inspect(|call| call.progress.waiting(note));
        return true;
    }
    let answer = error.map_or(Ok(result.unwrap_or_default()), Err);
    state.pending.remove(&id).map(|call| _ = call.answer.send(answer)).is_some()
}

fn rubbish(line: &[u8], error: Option<serde_json::Error>) -> String {
    if let Err(error) = serde_path_to_error::deserialize::<_, Reply>(&mut serde_json::Deserializer::from_slice(line))
        && error.inner().is_data()
        && line.starts_with(b"{")
        && error.path().iter().next().is_some()
    {
        return format!("gave a reply that is not valid at `{}`: {}", error.path(), expectation(error.inner()));
    }
    let what = match error {
        Some(error) if error.is_data() && line.starts_with(b"{") => expectation(&error),
        _ if line.len() <= LONGEST_QUOTE => printable(line),
        _ => format!("{} bytes", line.len()),
    };
    format!("printed a line that is not a reply ({what}); a backend logs to stderr")
}

/// serde quotes what it found before it says what it expected.
fn expectation(error: &serde_json::Error) -> String {
    let message = error.to_string();
    let message = message.rsplit_once(" at line ").map_or(message.as_str(), |(message, _)| message);
    let expected = message.rsplit_once(", expected ").map(|(_, it)| it).or(message.strip_prefix("expected "));
    expected.map_or(message.to_owned(), |expected| format!("expected {}", in_json_terms(expected)))
}

fn in_json_terms(expected: &str) -> &str {
    match expected {
        "newtype variant" | "struct variant" => r#"this word as the key of an object: {"WORD": …}"#,
        "unit" => "this word by itself, as a string",
        // All that serde_json says of an enum.
        "value" => "a word, or an object with one key",
        "a sequence" => "a list",
        "a map" => "an object",
        "u16" | "u32" | "u64" | "i32" => "a whole number in range",
        _ if expected.starts_with("struct ") => "an object",
        _ => expected,
    }
}
