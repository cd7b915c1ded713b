//! A [`Backend`] as a program of its own.

mod dispatch;
mod opened;

use std::{
    any::Any,
    collections::HashMap,
    fs::File,
    io::{self, IsTerminal, Write},
    os::fd::AsFd,
    panic::AssertUnwindSafe,
    process::ExitCode,
    sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc},
};

use futures_util::FutureExt;
use reeve_contracts::Json;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio_util::sync::CancellationToken;

use self::opened::Opened;
use crate::{
    Backend, Error, Options, Progress,
    protocol::{self, Call, Done, Reply, Request, calls::Hello},
};

/// Makes this program a backend for `reeve up --backend remote:PROGRAM`. Call it from `main`, outside any runtime.
///
/// `make` is called once, inside a Tokio runtime, with the user's `--backend-option`s; its error is shown to the user.
/// From here on whatever the program or its children print goes to stderr, which the engine keeps in its log.
///
/// The program serves all environments, and is killed with its process group when the engine ends, which may be as soon
/// as `reeve up` returns. So keep nothing only in memory, and give a process that is to stay a group of its own.
///
/// [The crate's front page](crate) has a whole program.
pub fn serve<B: Backend>(make: impl FnOnce(&mut Options) -> Result<B, Error>) -> ExitCode {
    let Err(error) = run(make) else { return ExitCode::SUCCESS };
    let _ = writeln!(io::stderr(), "error: {error}");
    ExitCode::FAILURE
}

fn run<B: Backend>(make: impl FnOnce(&mut Options) -> Result<B, Error>) -> io::Result<()> {
    if io::stdin().is_terminal() {
        return Err(io::Error::other("this program is a backend; run it with `reeve up --backend remote:PROGRAM`"));
    }
    let (requests, mut replies) = take_stdio()?;
    let (outbox, outgoing) = mpsc::channel::<Reply>();
    std::thread::spawn(move || outgoing.iter().try_for_each(|reply| replies.write_all(&protocol::line(&reply))));
    let runtime = tokio::runtime::Runtime::new()?;
    let ended = runtime.block_on(converse(requests, outbox, make));
    runtime.shutdown_background();
    ended
}

/// Keeps stdin and stdout for the protocol, so that neither a stray `println!` nor a child can garble it.
fn take_stdio() -> io::Result<(File, File)> {
    let (stdin, stdout) = (io::stdin().as_fd().try_clone_to_owned()?, io::stdout().as_fd().try_clone_to_owned()?);
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    rustix::stdio::dup2_stdout(io::stderr())?;
    Ok((stdin.into(), stdout.into()))
}

async fn converse<B: Backend>(
    requests: File,
    outbox: mpsc::Sender<Reply>,
    make: impl FnOnce(&mut Options) -> Result<B, Error>,
) -> io::Result<()> {
    let mut lines = BufReader::new(tokio::fs::File::from(requests)).lines();
    let mut next = async || -> io::Result<Option<Request>> {
        Ok(lines.next_line().await?.map(|line| serde_json::from_str(&line)).transpose()?)
    };
    let Some(hello) = next().await? else { return Ok(()) };
    let server = match open(&hello, make) {
        Ok(backend) => Arc::new(Server { backend: Box::new(backend), outbox, live: Mutex::default() }),
        Err(error) => {
            let _ = outbox.send(Reply { id: hello.id, error: Some(error), ..Reply::default() });
            // The engine reads the reason, and then hangs up.
            return next().await.map(drop);
        }
    };
    server.take(hello);
    while let Some(request) = next().await? {
        server.take(request);
    }
    Ok(())
}

fn open<B>(hello: &Request, make: impl FnOnce(&mut Options) -> Result<B, Error>) -> Result<B, Error> {
    let Hello { options, .. } = dispatch::parameters(&hello.params)?;
    let mut options = Options::new(options);
    let backend = make(&mut options)?;
    options.refuse_the_rest().map(|()| backend)
}

/// The message of a panic may quote a payload, so it is passed on only from `hello`, which comes before any.
fn panicked(call: &str, panic: &(dyn Any + Send)) -> Error {
    let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
    match message.filter(|_| call == Hello::NAME) {
        Some(message) => Error::failed(format!("on starting, the backend panicked: {message}")),
        None => Error::failed("the backend panicked").with_hint("the panic's message is in the engine's log"),
    }
}

struct Server {
    backend: Box<dyn Backend>,
    outbox: mpsc::Sender<Reply>,
    /// By id, the calls that are not yet answered, and those that opened something that is not yet closed.
    live: Mutex<HashMap<u64, Live>>,
}

struct Live {
    cancelled: CancellationToken,
    opened: Option<Arc<Opened>>,
}

impl Server {
    fn live(&self) -> MutexGuard<'_, HashMap<u64, Live>> {
        self.live.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn take(self: &Arc<Self>, Request { id, call, params }: Request) {
        if call == Request::CANCEL {
            self.live().remove(&id).inspect(|live| live.cancelled.cancel());
            return;
        }
        let (server, cancelled) = (self.clone(), CancellationToken::new());
        self.live().insert(id, Live { cancelled: cancelled.clone(), opened: None });
        tokio::spawn(async move {
            let work = AssertUnwindSafe(server.dispatch(id, &call, &params)).catch_unwind();
            // The work is dropped before the reply is sent, so the engine knows that it has stopped.
            let answer = match cancelled.run_until_cancelled(work).await {
                Some(Ok(answer)) => answer,
                Some(Err(panic)) => Err(panicked(&call, &*panic)),
                None => Err(Error::failed("the call was cancelled")),
            };
            server.answer(id, answer);
        });
    }

    fn answer(&self, id: u64, answer: Result<Json, Error>) {
        let mut live = self.live();
        if live.get(&id).is_some_and(|call| call.opened.is_none()) {
            live.remove(&id);
        }
        let _ = self.outbox.send(match answer {
            Ok(result) => Reply { id, result: Some(result), ..Reply::default() },
            Err(error) => Reply { id, error: Some(error), ..Reply::default() },
        });
    }

    fn progress(&self, id: u64) -> Progress {
        let outbox = self.outbox.clone();
        Progress::new(move |note| _ = outbox.send(Reply { id, progress: Some(note), ..Reply::default() }))
    }

    /// Keeps what the call `id` opened, unless that call has been cancelled meanwhile.
    fn keep(&self, id: u64, opened: Opened) -> Done {
        if let Some(call) = self.live().get_mut(&id) {
            call.opened = Some(Arc::new(opened));
        }
        Done
    }

    /// Does `work` with what the call `of` opened, for as long as that is not closed.
    async fn with_opened<T, F: Future<Output = Result<T, Error>>>(
        &self,
        of: u64,
        work: impl FnOnce(Arc<Opened>) -> F,
    ) -> Result<T, Error> {
        let closed = || Error::failed("what the call names has been closed");
        let found = self.live().get(&of).and_then(|call| Some((call.opened.clone()?, call.cancelled.clone())));
        let (opened, cancelled) = found.ok_or_else(closed)?;
        cancelled.run_until_cancelled(work(opened)).await.ok_or_else(closed)?
    }
}
