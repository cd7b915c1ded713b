//! Running one command in a node, and keeping a bounded record of it.

use std::time::Duration;

use reeve_backend::{Command, Error, Exit, Process};
use reeve_contracts::run::{CommandEvidence, Evidence, Excerpt};
use reeve_store::NewEvidence;
use reeve_workflow::{MAX_VALUE_BYTES, Reading};
use tokio::io::{AsyncRead, AsyncReadExt};

use crate::{now, secrets::Secrets, substrate::Substrate};

const TAIL_BYTES: usize = 8 * 1024;
/// Dropped on each side of a cut, where a part of a secret would not be recognized.
const MARGIN_BYTES: usize = 1024;
/// How long after a command's timeout a backend may take to say so.
const GRACE: Duration = Duration::from_secs(10);

/// A command that has ended, or could not begin.
#[derive(Debug)]
pub(super) struct Ran {
    pub(super) reading: Reading,
    pub(super) evidence: NewEvidence,
}

/// Dropping the future kills the command and its children.
pub(super) async fn run(substrate: &Substrate, secrets: &Secrets, node: &str, command: Command) -> Ran {
    let (started_at, mut stdout, mut stderr) = (now(), Capture::default(), Capture::default());
    let to_the_end = async {
        let Process { stdin, stdout: out, stderr: err, exit, .. } = substrate.exec(node, command.clone()).await?;
        drop(stdin);
        tokio::try_join!(stdout.drain(out), stderr.drain(err), exit).map(|((), (), exit)| exit)
    };
    let patience = command.timeout.unwrap_or(Duration::MAX).saturating_add(GRACE);
    let exit = match tokio::time::timeout(patience, to_the_end).await {
        Ok(Ok(Exit::Code(code))) => Ok(code),
        Ok(Ok(other)) => Err(other.to_string()),
        Ok(Err(error)) => Err(secrets.mask(&format!("could not run: {error}"))),
        Err(_) => Err(Exit::TimedOut.to_string()),
    };
    let evidence = NewEvidence::from(&Evidence::Command(CommandEvidence {
        node: node.to_owned(),
        user: command.user.unwrap_or_else(|| "root".into()),
        command: command.argv.iter().map(|word| secrets.mask(word)).collect(),
        started_at,
        ended_at: now(),
        exit_code: exit.as_ref().ok().copied(),
        ending: exit.clone().map_or_else(|words| words, |code| Exit::Code(code).to_string()),
        stdout: stdout.excerpt(secrets),
        stderr: stderr.excerpt(secrets),
    }));
    let stdout = stdout.tail.is_empty().then_some(stdout.head);
    Ran { reading: Reading { exit, stdout, evidence: evidence.digest }, evidence }
}

/// The beginning and the end of a stream, however long it is.
#[derive(Default)]
struct Capture {
    head: Vec<u8>,
    tail: Vec<u8>,
    bytes: u64,
}

impl Capture {
    async fn drain(&mut self, mut stream: impl AsyncRead + Unpin) -> Result<(), Error> {
        let mut chunk = vec![0; 32 * 1024];
        loop {
            let lost = |error| Error::failed(format!("its output was lost: {error}"));
            let count = stream.read(&mut chunk).await.map_err(lost)?;
            if count == 0 {
                return Ok(());
            }
            let (head, tail) = chunk[..count].split_at(count.min(MAX_VALUE_BYTES - self.head.len()));
            self.head.extend_from_slice(head);
            self.tail.extend_from_slice(tail);
            self.tail.drain(..self.tail.len().saturating_sub(TAIL_BYTES));
            self.bytes += count as u64;
            // A stream that is always ready would keep this task from ever being cancelled.
            tokio::task::consume_budget().await;
        }
    }

    fn excerpt(&self, secrets: &Secrets) -> Excerpt {
        let masked = |bytes: &[u8]| secrets.mask(&String::from_utf8_lossy(bytes));
        let cut = self.bytes > (self.head.len() + self.tail.len()) as u64;
        let text = if cut {
            let (head, tail) = (masked(&self.head), masked(&self.tail));
            let head = &head[..head.floor_char_boundary(head.len().saturating_sub(MARGIN_BYTES))];
            format!("{head}\n[cut]\n{}", &tail[tail.ceil_char_boundary(MARGIN_BYTES)..])
        } else {
            masked(&[&self.head[..], &self.tail].concat())
        };
        Excerpt { text, bytes: self.bytes, cut }
    }
}
