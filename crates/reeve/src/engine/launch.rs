//! Reaching a state directory's engine, and starting one if none answers.
//!
//! A command that gets no answer starts a *candidate*, and the two are joined by pipes of their own. The candidate
//! waits for the directory's lock, and prints one line: an empty one once it serves, or else why it cannot. Until its
//! stdin closes, it does not leave. Meanwhile the command keeps trying the socket, since another
//! command's candidate may win the lock; its own then sees stdin close, and leaves.

use std::{io, path::Path, process::Stdio, time::Duration};

use reeve_client::{Client, Connection};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
};

use super::{Backoff, ON_DEMAND_COMMAND, SocketPlace};
use crate::{
    database::Database,
    exit::{Exit, Failure},
};

/// How long to wait for an engine to leave. One that has other clients will not, and is none of our business.
const FAREWELL: Duration = Duration::from_millis(500);

/// What keeps an engine from leaving: a connection that it has answered on.
#[derive(Debug)]
pub(super) struct Hold {
    connection: Connection,
    pub(super) socket: SocketPlace,
    candidate: Option<Child>,
}

impl Hold {
    /// Lets go and, if this command started the engine, waits a moment for it to be gone.
    pub(super) async fn release(self) {
        drop(self.connection);
        if let Some(mut candidate) = self.candidate {
            let _ = tokio::time::timeout(FAREWELL, candidate.wait()).await;
        }
    }

    pub(super) fn has_launched(&self) -> bool {
        self.candidate.is_some()
    }

    fn dismissing(self, mut candidate: Child) -> Self {
        candidate.stdin = None;
        Self { candidate: Some(candidate), ..self }
    }
}

pub(super) async fn reach(state: &Path, database: &Database) -> Result<Hold, Failure> {
    if let Some(reached) = knock(state).await {
        return Ok(reached);
    }
    let mut candidate = start_candidate(state, database)
        .map_err(|error| Failure::because(Exit::Unable, "cannot start an engine", &error))?;
    let stopped = || {
        Failure::new(Exit::Failed, "the engine stopped as it was starting")
            .with_hint(format!("{} may say why", state.join(super::host::LOG_NAME).display()))
    };
    let mut said = BufReader::new(candidate.stdout.take().ok_or_else(stopped)?).lines();
    let mut backoff = Backoff::new();
    let line = loop {
        tokio::select! {
            line = said.next_line() => break line,
            () = backoff.pause() => if let Some(reached) = knock(state).await {
                return Ok(reached.dismissing(candidate));
            },
        }
    };
    match line {
        Ok(Some(line)) if line.is_empty() => Ok(knock(state).await.ok_or_else(stopped)?.dismissing(candidate)),
        Ok(Some(why)) => Err(Failure::new(Exit::Unable, why)),
        Ok(None) | Err(_) => Err(stopped()),
    }
}

async fn knock(state: &Path) -> Option<Hold> {
    let socket = SocketPlace::in_directory(state).ok()?;
    Some(Hold { connection: Client::socket(socket.path()).hold().await.ok()?, socket, candidate: None })
}

fn start_candidate(state: &Path, database: &Database) -> io::Result<Child> {
    // A pipe or a lock that our own caller left open must not outlive this command in the engine.
    close_fds::set_fds_cloexec_threadsafe(3, &[]);
    Command::new(std::env::current_exe()?)
        .args([ON_DEMAND_COMMAND, "--state"])
        .arg(state)
        .envs(database.variables())
        .current_dir("/")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
}
