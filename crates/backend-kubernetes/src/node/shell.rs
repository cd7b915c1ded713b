//! A shell in a pod, which runs one script after another.
//!
//! Everything reaches it on its input, and nothing in the request: the API server may log that. After each script it
//! prints a random *trailer* with the exit code on both outputs, so a child in the background cannot hold them open.

use std::time::Duration;

use reeve_backend::Error;

use super::channel::{self, Event, Input, Output};
use crate::{Result, lab::Lab};

const PATIENCE: Duration = Duration::from_secs(120);
/// The most that is kept of what a script prints. The node's root can make it print anything.
const MAX_PRINTED_BYTES: usize = 96 << 20;
/// No text has this byte, so it is rare that output is held back as the possible start of a trailer.
const LEAD: u8 = 0xff;
const CODE_DIGITS: usize = 3;

pub(super) struct Shell {
    pub input: Input,
    pub replies: Replies,
    word: String,
}

pub(super) struct Replies {
    output: Output,
    trailer: Vec<u8>,
    /// For stdout and stderr: what has come and was not given out, and the code, once the trailer has come.
    streams: [(Vec<u8>, Option<i32>); 2],
}

/// A text as one word of `sh`.
pub(super) fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

pub(super) fn words<'a>(all: impl IntoIterator<Item = &'a str>) -> Result<String> {
    let line = all.into_iter().map(quoted).collect::<Vec<_>>().join(" ");
    if line.contains('\0') { Err(Error::failed("a command holds a NUL").without_effect()) } else { Ok(line) }
}

impl Shell {
    pub(super) async fn open(lab: &Lab, pod: &str, container: &str) -> Result<Self> {
        let (input, output) = channel::open(lab, pod, container, &["/bin/sh"], false).await?;
        let word = format!("{:032x}", fastrand::u128(..));
        let trailer = [&[LEAD], word.as_bytes()].concat();
        Ok(Self { input, replies: Replies { output, trailer, streams: Default::default() }, word })
    }

    /// Starts `script`, which reads what is written to the input from now on. The shell then runs `afterwards`.
    pub(super) async fn begin(&mut self, script: &str, afterwards: &str) -> Result<()> {
        let trailer = format!(r"printf '\{LEAD:o}{}%0{CODE_DIGITS}d'", self.word);
        // A shell reads ahead, so it says when it has read all that is meant for it. It would also say "Killed".
        let request = format!(
            "{{ {trailer} 0; {trailer} 0 >&2; {{ (exec 2>&4 4>&-\n{script}\n); }} 4>&2 2>/dev/null\n\
             set -- $?; {trailer} $1; {trailer} $1 >&2; {afterwards}\n}}\n"
        );
        // If there is no shell, the reply says so.
        let (_, begun) = tokio::join!(self.input.write(request.as_bytes()), self.replies.gather());
        begun.map(drop)
    }

    /// Runs a script that reads all of `input`, and returns what it prints. Its complaints are the error.
    pub(super) async fn run(&mut self, script: &str, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        let body = format!(
            "PATH=$PATH:{}; umask 022; set -- {}\n{script}",
            reeve_blueprint::PATH,
            words(arguments.iter().copied())?
        );
        let script = match input.len() {
            0 => format!("exec </dev/null\n{body}"),
            length => format!("head -c {length} | {{ ({body}\n); code=$?; cat >/dev/null; exit $code; }}"),
        };
        let run = async {
            self.begin(&script, ":").await?;
            tokio::try_join!(self.input.write(input), self.replies.gather())
        };
        match tokio::time::timeout(PATIENCE, run).await.map_err(|_| Error::failed("there is no answer"))?? {
            ((), (0, [printed, _])) => Ok(printed),
            ((), (_, [_, said])) => Err(Error::failed(format!(
                "{:.400}",
                String::from_utf8_lossy(&said).trim().replace(char::is_control, " ")
            ))),
        }
    }
}

impl Replies {
    /// The next piece of the script's output, and at last its end.
    pub(super) async fn next(&mut self) -> Result<Event> {
        loop {
            for (index, (pending, code)) in self.streams.iter_mut().enumerate().filter(|(_, it)| it.1.is_none()) {
                let may_begin = |at: &usize| self.trailer.iter().zip(&pending[*at..]).all(|(one, other)| one == other);
                let length = self.trailer.len();
                match (0..pending.len()).find(may_begin).unwrap_or(pending.len()) {
                    0 if pending.len() >= length + CODE_DIGITS => {
                        let digits: Vec<_> = pending.drain(..length + CODE_DIGITS).skip(length).collect();
                        *code = Some(String::from_utf8_lossy(&digits).parse().unwrap_or(255));
                    }
                    0 => {}
                    plain => return Ok([Event::Stdout, Event::Stderr][index](pending.drain(..plain).collect())),
                }
            }
            if let [(_, Some(code)), (_, Some(_))] = self.streams {
                self.streams.iter_mut().for_each(|(_, code)| *code = None);
                return Ok(Event::End(code));
            }
            let (index, bytes) = match self.output.next().await? {
                Event::Stdout(bytes) => (0, bytes),
                Event::Stderr(bytes) => (1, bytes),
                Event::End(_) => return Err(Error::failed("the node's shell ended while the command ran")),
            };
            let (pending, _) = &mut self.streams[index];
            pending.extend(bytes.iter().take(MAX_PRINTED_BYTES.saturating_sub(pending.len())));
        }
    }

    async fn gather(&mut self) -> Result<(i32, [Vec<u8>; 2])> {
        let mut both = [Vec::new(), Vec::new()];
        loop {
            let (kept, bytes) = match self.next().await? {
                Event::Stdout(bytes) => (&mut both[0], bytes),
                Event::Stderr(bytes) => (&mut both[1], bytes),
                Event::End(code) => return Ok((code, both)),
            };
            kept.extend(bytes.iter().take(MAX_PRINTED_BYTES - kept.len()));
        }
    }
}
