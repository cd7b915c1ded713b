//! The user's own program, as an agent. It runs on this host, with this user's rights.

use std::{
    io,
    os::unix::process::ExitStatusExt,
    process::{ExitStatus, Stdio},
    time::Duration,
};

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, BufReader},
    net::unix::pipe,
    process::{Child, Command},
    time::timeout,
};
use tokio_util::task::AbortOnDropHandle;

use crate::terminal::words;

/// How long it has to leave once its episode is over, and again after SIGTERM.
const GRACE: Duration = Duration::from_secs(2);
/// These would let it do more than its part.
const AN_OPERATORS: [&str; 4] = ["REEVE_TOKEN", "REEVE_DATABASE_URL", "REEVE_KEY_FILE", "PGPASSWORD"];
const LONGEST_LINE: u64 = 4096;
const LONGEST_QUOTE: usize = 200;

/// Dropping it kills it, with all that it started.
#[derive(Debug)]
pub(super) struct Program {
    child: Child,
    group: Option<Pid>,
    /// Gives the last line that it wrote.
    reader: AbortOnDropHandle<String>,
}

/// How a program ended by itself.
#[derive(Debug)]
pub(super) struct Departure {
    pub(super) words: String,
    /// Whether the shell says that it could not run it.
    pub(super) never_ran: bool,
}

impl Program {
    /// `on_line` gets each line of both its streams.
    pub(super) fn start(
        line: &str,
        variables: [(&str, &str); 3],
        on_line: impl Fn(&str) + Send + 'static,
    ) -> io::Result<Self> {
        let (output, input) = io::pipe()?;
        let mut command = Command::new("/bin/sh");
        for name in AN_OPERATORS {
            command.env_remove(name);
        }
        command.arg("-c").arg(line).envs(variables).process_group(0);
        let child = command.stdin(Stdio::null()).stdout(input.try_clone()?).stderr(input).spawn()?;
        let group = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
        let mut output = BufReader::new(pipe::Receiver::from_owned_fd(output.into())?);
        let reader = tokio::spawn(async move {
            let (mut bytes, mut last) = (Vec::new(), String::new());
            while let Ok(1..) = (&mut output).take(LONGEST_LINE).read_until(b'\n', &mut bytes).await {
                let line = words::harmless(String::from_utf8_lossy(&bytes).trim_end());
                bytes.clear();
                on_line(&line);
                last = if line.is_empty() { last } else { line };
            }
            last
        });
        Ok(Self { child, group, reader: AbortOnDropHandle::new(reader) })
    }

    /// It is safe to cancel.
    pub(super) async fn exit(&mut self) -> io::Result<ExitStatus> {
        self.child.wait().await
    }

    pub(super) async fn departure(mut self, status: io::Result<ExitStatus>) -> Departure {
        let never_ran = matches!(status.as_ref().map(ExitStatus::code), Ok(Some(126 | 127)));
        let how = match status.map(|status| (status.code(), status.signal())) {
            _ if never_ran => "could not be started".to_owned(),
            Ok((Some(code), _)) => format!("exited with status {code} without submitting"),
            Ok((_, signal)) => format!("was killed by signal {} before it submitted", signal.unwrap_or_default()),
            Err(error) => format!("was lost ({error})"),
        };
        let last: String = self.last_words().await.chars().take(LONGEST_QUOTE).collect();
        let quote = if last.is_empty() { last } else { format!(": {last}") };
        Departure { words: format!("its program {how}{quote}"), never_ran }
    }

    pub(super) async fn dismiss(mut self) {
        if timeout(GRACE, self.exit()).await.is_err() {
            self.signal(Signal::TERM);
            let _ = timeout(GRACE, self.exit()).await;
        }
        self.last_words().await;
    }

    async fn last_words(&mut self) -> String {
        self.signal(Signal::KILL);
        self.group = None;
        // A process that has left the group may hold the pipe open.
        timeout(GRACE, &mut self.reader).await.ok().and_then(Result::ok).unwrap_or_default()
    }

    fn signal(&self, signal: Signal) {
        // It fails only if they have all gone.
        let _ = self.group.map(|group| kill_process_group(group, signal));
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        self.signal(Signal::KILL);
    }
}
