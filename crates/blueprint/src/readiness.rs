//! Waiting for a node that has been started, and saying why it did not become ready.

use std::{collections::BTreeSet, net::SocketAddr, time::Duration};

use reeve_backend::{Error, Exit, Progress};
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep};

use crate::{Listener, Socket};

const LISTENER_PATIENCE: Duration = Duration::from_secs(60);
/// With no listener to wait for, a new process is watched for this long before it counts as running.
const PROBATION: Duration = Duration::from_millis(100);
const FIRST_PAUSE: Duration = Duration::from_millis(5);
const LONGEST_PAUSE: Duration = Duration::from_millis(100);
/// A wait that is over sooner is not worth a progress note.
const NOTEWORTHY: Duration = Duration::from_secs(1);
const STDERR_LINES: usize = 10;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Activity {
    pub programs: Vec<ProgramState>,
    pub sockets: Vec<Socket>,
    /// Whether the node has no process but its init.
    pub idle: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ProgramState {
    pub name: String,
    /// `None` while it runs.
    pub exit: Option<Exit>,
    pub restarts: u32,
    /// Whether the last `Start` started it.
    pub fresh: bool,
    /// Its latest bad end since the last `Start`.
    pub failure: Option<Failure>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Failure {
    pub exit: Exit,
    /// The end of what it wrote to stderr.
    pub stderr: Vec<u8>,
}

/// Looks at an instance until its listeners are open, or it is clear that they will not be.
pub async fn await_ready<Look: Future<Output = Result<Activity, Error>>>(
    instance: &str,
    listeners: &[Listener],
    started: Instant,
    progress: &Progress,
    look: impl Fn() -> Look,
) -> Result<(), Error> {
    let fail = |message| Error::failed(message).with_hint(format!("see what it wrote with `reeve logs {instance}`"));
    let (mut pause, mut announced) = (FIRST_PAUSE, None);
    loop {
        let Activity { programs, sockets, idle } = look().await?;
        if let Some((name, failure)) = programs.iter().find_map(|it| Some((&it.name, it.failure.as_ref()?))) {
            return Err(fail(describe(&format!("the process `{name}`"), instance, failure)));
        }
        let on_probation = listeners.is_empty() && started.elapsed() < PROBATION;
        match listeners.iter().find(|listener| !listener.is_among(&sockets)) {
            None if on_probation && programs.iter().any(|it| it.fresh && it.exit.is_none()) => {}
            None => return Ok(()),
            Some(listener) if idle => {
                return Err(fail(format!(
                    "every process of `{instance}` ended before anything listened on {listener}"
                )));
            }
            Some(listener) if started.elapsed() >= LISTENER_PATIENCE => {
                let open = open_ports(&sockets);
                return Err(fail(format!(
                    "after {LISTENER_PATIENCE:?} nothing in `{instance}` listens on {listener}{open}"
                )));
            }
            Some(listener) if started.elapsed() >= NOTEWORTHY && announced.replace(listener) != Some(listener) => {
                progress.waiting(format!("for {} to listen on {listener}", listener.name));
            }
            Some(_) => {}
        }
        sleep(pause).await;
        pause = LONGEST_PAUSE.min(pause * 5 / 4);
    }
}

/// What is listened on instead, which is often the whole explanation.
fn open_ports(sockets: &[Socket]) -> String {
    let open = sockets.iter().filter_map(|socket| match *socket {
        Socket::Tcp(address, port) | Socket::Udp(address, port) => Some(SocketAddr::new(address, port).to_string()),
        Socket::Unix(_) => None,
    });
    let open: Vec<_> = open.collect::<BTreeSet<_>>().into_iter().take(8).collect();
    if open.is_empty() { String::new() } else { format!(", but on {}", open.join(", ")) }
}

/// Says how a process ended, with its last words, which must not be able to drive a terminal.
pub fn describe(process: &str, instance: &str, Failure { exit, stderr }: &Failure) -> String {
    let stderr = String::from_utf8_lossy(stderr).replace(|letter: char| letter.is_control() && letter != '\n', " ");
    let lines: Vec<_> = stderr.trim_end().lines().collect();
    let last: String =
        lines[lines.len().saturating_sub(STDERR_LINES)..].iter().map(|line| format!("\n  {line}")).collect();
    format!("{process} {} in `{instance}`{}{last}", exit, if last.is_empty() { "" } else { ":" })
}
