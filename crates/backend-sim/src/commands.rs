//! Commands in simulated nodes. None really runs.

use std::{fmt, io::Cursor, sync::Arc};

use reeve_backend::{Command, Exit, Process};

/// As a shell says that it cannot run a command. A probe then gives no verdict, so a simulation never scores.
const CANNOT_RUN: Exit = Exit::Code(126);
const NOTICE: &str = "this node is simulated, so nothing ran\n";

type Answer = dyn Fn(&str, &Command) -> Process + Send + Sync;

/// What answers a command, given its node.
#[derive(Clone)]
pub(crate) struct Shell(pub(crate) Arc<Answer>);

impl Default for Shell {
    fn default() -> Self {
        Self(Arc::new(|_, _| {
            Process::new(tokio::io::sink(), tokio::io::empty(), NOTICE.as_bytes(), async { Ok(CANNOT_RUN) })
        }))
    }
}

impl fmt::Debug for Shell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Shell").finish_non_exhaustive()
    }
}

/// A command that prints `stdout` and ends as `exit` does, for [`answer_commands`](crate::SimBackend::answer_commands).
pub fn process(stdout: impl Into<Vec<u8>>, exit: impl Future<Output = Exit> + Send + 'static) -> Process {
    Process::new(tokio::io::sink(), Cursor::new(stdout.into()), tokio::io::empty(), async { Ok(exit.await) })
}
