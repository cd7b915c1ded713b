//! A program's process: starting it, keeping what it logs, and making sure that it ends.

use std::{
    collections::VecDeque,
    io,
    path::Path,
    process::{ExitStatus, Stdio},
    time::Duration,
};

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, BufReader},
    process::{Child, ChildStderr, ChildStdin, ChildStdout, Command},
    task::JoinHandle,
    time::timeout,
};

use crate::Program;

/// How long a program that has closed a pipe gets to end by itself, so that we can say how it did.
const LAST_BREATH: Duration = Duration::from_secs(2);
/// A longer line of its log is split.
const LONGEST_LOG_LINE: u64 = 16 << 10;
/// How many of the last lines of its log an error quotes.
const LAST_LINES: usize = 3;
/// A longer line is not quoted at all, since a secret that was cut short would not be masked.
pub(crate) const LONGEST_QUOTE: usize = 300;

pub(crate) struct Process {
    child: Child,
    /// Leads the program's process group, and kills it when its stdin closes. The kernel closes that if the engine is
    /// killed, so not even a program that hangs outlives it.
    guardian: Child,
    last_lines: JoinHandle<VecDeque<String>>,
}

impl Process {
    pub(crate) fn start(program: &Program) -> io::Result<(Self, ChildStdin, ChildStdout)> {
        let guardian = Command::new("/bin/sh")
            .args(["-c", "read -r _; kill -s KILL 0"])
            .current_dir("/")
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        let lost = || io::Error::other("its process was lost");
        // That the user has since removed the directory must not keep them from taking the environment down.
        let directory = Some(Path::new(&program.directory)).filter(|path| path.is_dir()).unwrap_or(Path::new("/"));
        let mut child = Command::new(&program.path)
            .args(&program.arguments)
            .current_dir(directory)
            .env_remove("REEVE_TOKEN")
            .env_remove("REEVE_DATABASE_URL")
            .envs(&program.variables)
            .process_group(pid(&guardian).ok_or_else(lost)?.as_raw_pid())
            .kill_on_drop(true)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        let ((stdin, stdout), stderr) =
            child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take()).ok_or_else(lost)?;
        let last_lines = tokio::spawn(keep_log(program.label().to_owned(), stderr));
        Ok((Self { child, guardian, last_lines }, stdin, stdout))
    }

    pub(crate) async fn exited(&mut self) -> Option<ExitStatus> {
        self.child.wait().await.ok()
    }

    /// Completes "the program …" for one that no longer reads or writes.
    pub(crate) async fn fate(&mut self) -> String {
        match timeout(LAST_BREATH, self.exited()).await {
            Ok(Some(status)) => format!("ended ({status})"),
            _ => "closed its stdin or stdout".to_owned(),
        }
    }

    /// Kills the whole group, and returns the last lines of the log once the program is dead.
    pub(crate) async fn end(mut self) -> Vec<String> {
        // The guardian has not been waited for, so its id cannot be another process's yet.
        let _ = pid(&self.guardian).map(|group| kill_process_group(group, Signal::KILL));
        let _ = tokio::join!(self.child.kill(), self.guardian.wait());
        timeout(LAST_BREATH, self.last_lines).await.ok().and_then(Result::ok).unwrap_or_default().into()
    }
}

fn pid(child: &Child) -> Option<Pid> {
    Pid::from_raw(child.id()?.try_into().ok()?)
}

async fn keep_log(program: String, stderr: ChildStderr) -> VecDeque<String> {
    let (mut stderr, mut line, mut last) = (BufReader::new(stderr), Vec::new(), VecDeque::new());
    let mut is_whole = true;
    while let Ok(1..) = (&mut stderr).take(LONGEST_LOG_LINE).read_until(b'\n', &mut line).await {
        let text = printable(&line);
        if !text.is_empty() {
            // An engine that was started on demand logs nothing milder.
            tracing::warn!("{program}: {text}");
            last.extend(Some(text).filter(|text| is_whole && text.len() <= LONGEST_QUOTE));
            last.drain(..last.len().saturating_sub(LAST_LINES));
        }
        is_whole = line.ends_with(b"\n");
        line.clear();
    }
    last
}

pub(crate) fn printable(line: &[u8]) -> String {
    String::from_utf8_lossy(line.trim_ascii()).replace(char::is_control, " ")
}
