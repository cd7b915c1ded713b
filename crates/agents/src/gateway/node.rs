//! Commands in a node, with a bounded record of their output.

use std::{borrow::Cow, time::Duration};

use reeve_contracts::{Timestamp, episode::TerminalReason};
use reeve_engine::{Command, Error, Exit, Presence, Process, Scene, now};
use reeve_wire::{agents::Ending, gateway::RefusalCode};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};

use super::{Agent, Call, Failure, Shell};

/// How long after a command's timeout a backend may take to say so.
const GRACE: Duration = Duration::from_secs(10);
/// A backend learns that a node has stopped a moment after its commands die.
const LOOKS: u32 = 10;
const LOOK_PAUSE: Duration = Duration::from_millis(200);
/// A shell's exit code for a missing program. Those above it stand for signals.
const NOT_FOUND: i32 = 127;
/// Linux takes no longer argument or variable.
const MAX_WORD_BYTES: usize = (128 << 10) - 1;
const MAX_COMMAND_BYTES: usize = 1 << 20;
/// Enters the working directory, and then `$2` from there. A user without a home starts in `/`.
const ENTER: &str = r#"if [ -n "$1" ]; then cd -- "$1" || exit 126; else cd 2>/dev/null; fi
[ -z "$2" ] || CDPATH= cd -- "$2" || exit 126; shift 2; exec "$@""#;

/// A command, apart from where and as whom it runs.
pub struct Job {
    pub argv: Vec<String>,
    pub env: Vec<(String, String)>,
    pub stdin: Vec<u8>,
    /// From the shell's working directory.
    pub cwd: Option<String>,
    pub timeout: Duration,
}

#[derive(Debug)]
pub struct Ran {
    pub exit: Exit,
    pub stdout: Capture,
    pub stderr: Capture,
    pub started_at: Timestamp,
    pub ended_at: Timestamp,
}

/// The start of a stream and its end, however long it is.
#[derive(Default)]
pub struct Capture {
    /// At most `kept_bytes` of it.
    pub kept: Vec<u8>,
    /// Its true size.
    pub bytes: u64,
    /// The last of what came after `kept`.
    pub(super) tail: Vec<u8>,
}

impl Job {
    pub fn new(argv: Vec<String>, timeout: Duration) -> Self {
        Self { argv, env: Vec::new(), stdin: Vec::new(), cwd: None, timeout }
    }

    /// `script` gets `words` as `$1` and on.
    pub fn script(script: &str, words: &[&str], timeout: Duration) -> Self {
        Self::new(["/bin/sh", "-c", script, "sh"].iter().chain(words).map(|word| (*word).to_owned()).collect(), timeout)
    }

    /// Runs it to its end, and keeps `keep` bytes of the start of each stream and `tail` of its end.
    ///
    /// Dropping the future kills the command and its children.
    pub async fn run(self, scene: &Scene, shell: &Shell, keep: usize, tail: usize) -> Result<Ran, Failure> {
        self.check()?;
        let (patience, started_at) = (self.timeout.saturating_add(GRACE), now());
        let (command, input) = self.command(shell);
        let to_the_end = async {
            let Process { mut stdin, stdout, stderr, exit, .. } = scene.exec(&shell.node, command).await?;
            // A command need not read its input, nor does its end wait for that.
            let feed = async move {
                let _ = stdin.write_all(&input).await;
                let _ = stdin.flush().await;
                drop(stdin);
                std::future::pending().await
            };
            let ended = async { tokio::join!(Capture::of(stdout, keep, tail), Capture::of(stderr, keep, tail), exit) };
            let (stdout, stderr, exit) = tokio::select! { ended = ended => ended, never = feed => never };
            let lost = |error| Error::Conflict(format!("its output was lost: {error}"));
            Ok::<_, Error>((exit?, stdout.map_err(lost)?, stderr.map_err(lost)?))
        };
        let ended = tokio::time::timeout(patience, to_the_end)
            .await
            .unwrap_or_else(|_| Ok((Exit::TimedOut, Capture::default(), Capture::default())));
        let (exit, stdout, stderr) = ended.map_err(|error| {
            RefusalCode::NodeUnavailable
                .because(scene.mask(&format!("cannot run a command in `{}`: {error}", shell.node)))
        })?;
        Ok(Ran { exit, stdout, stderr, started_at, ended_at: now() })
    }

    pub(crate) fn command(self, shell: &Shell) -> (Command, Vec<u8>) {
        let places = [shell.directory.as_deref().unwrap_or_default(), self.cwd.as_deref().unwrap_or_default()];
        let mut command = Command::new(Self::script(ENTER, &places, self.timeout).argv);
        command.argv.extend(self.argv);
        command.user = Some(shell.user.clone()).filter(|user| user != "root");
        (command.environment, command.timeout) = (self.env, Some(self.timeout));
        (command, self.stdin)
    }

    fn check(&self) -> Result<(), Failure> {
        let variables = self.env.iter().map(|(name, value)| (name.len() + 1, value));
        let words: Vec<_> = self.argv.iter().chain(&self.cwd).map(|word| (0, word)).chain(variables).collect();
        let sizes = || words.iter().map(|(name, word)| name + word.len());
        let why = if words.iter().any(|(_, word)| word.contains('\0')) {
            "a command, a path or a variable cannot hold a NUL"
        } else if sizes().any(|size| size > MAX_WORD_BYTES)
            || sizes().map(|size| size + 9).sum::<usize>() > MAX_COMMAND_BYTES
        {
            "a command may take 128 KiB in one word and 1 MiB in all; pass long text on `stdin`"
        } else {
            return Ok(());
        };
        Err(RefusalCode::BadArguments.because(why).into())
    }
}

impl Ran {
    /// Unless it succeeded: how it ended, and what it printed. That completes the sentence "it …".
    pub fn complaint(&self) -> Option<String> {
        (self.exit != Exit::SUCCESS).then(|| {
            match [self.stdout.text().trim(), self.stderr.text().trim()].join("\n").trim() {
                "" => self.exit.to_string(),
                said => format!("{}: {said}", self.exit),
            }
        })
    }
}

impl Capture {
    /// What was kept. Bytes that are not UTF-8 are replaced.
    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.kept)
    }

    pub(super) async fn of(mut stream: impl AsyncRead + Unpin, keep: usize, tail: usize) -> std::io::Result<Self> {
        let mut capture = Self::default();
        capture.bytes = (&mut stream).take(keep as u64).read_to_end(&mut capture.kept).await? as u64;
        while capture.kept.len() == keep {
            capture.tail.reserve(32 << 10);
            match stream.read_buf(&mut capture.tail).await? {
                0 => break,
                count => capture.bytes += count as u64,
            }
            capture.tail.drain(..capture.tail.len().saturating_sub(tail));
            // A stream that is always ready would keep this task from ever being cancelled.
            tokio::task::consume_budget().await;
        }
        Ok(capture)
    }
}

impl Agent {
    /// [Runs a job](Job::run) within its limits.
    pub(crate) async fn run_in(&self, shell: &Shell, job: Job) -> Result<Ran, Failure> {
        let limits = &self.settings().limits;
        job.run(self.scene(), shell, limits.kept_bytes.max(limits.shown_bytes) as usize, limits.shown_bytes as usize)
            .await
    }

    /// The ending for an agent that can run nothing in a node any more, unless that is the backend's or an operator's doing.
    pub(super) async fn loss_of(&self, shell: &Shell) -> Option<Ending> {
        let (anywhere, node) = (Shell { directory: Some("/".into()), ..shell.clone() }, &shell.node);
        let ending = |what| Some(Ending::new(TerminalReason::Interrupted, format!("its node `{node}` {what}"), now()));
        for _ in 0..LOOKS {
            match self.run_in(&anywhere, Job::script(":", &[], GRACE)).await.map(|ran| ran.exit) {
                Ok(Exit::Code(NOT_FOUND)) => return ending("has lost its shell"),
                Ok(Exit::Code(..NOT_FOUND)) => return None,
                _ => {}
            }
            match self.scene().observe(node).await.ok()??.presence {
                Presence::Absent | Presence::Different(_) => return ending("has stopped"),
                Presence::Present(_) => tokio::time::sleep(LOOK_PAUSE).await,
                _ => return None,
            }
        }
        None
    }
}

impl Call {
    /// Runs a job where the call was routed. A timeout is a refusal, and if the node is gone the episode ends.
    pub(crate) async fn run(&mut self, job: Job) -> Result<Ran, Failure> {
        let shell = self.shell.clone().map_or_else(|| self.agent.shell(None), Ok)?;
        let limit = job.timeout.as_secs_f64();
        let ran = self.agent.run_in(&shell, job).await;
        let is_suspect = match &ran {
            Ok(ran) => matches!(ran.exit, Exit::Signal(_) | Exit::Code(NOT_FOUND..)),
            Err(failure) => {
                matches!(failure, Failure::Refused(refusal) if refusal.code == RefusalCode::NodeUnavailable)
            }
        };
        if is_suspect && let Some(ending) = self.agent.loss_of(&shell).await {
            let refusal = RefusalCode::NodeUnavailable.because(format!("the episode is over: {}", ending.detail));
            self.end(ending);
            return Err(refusal.into());
        }
        match ran? {
            ran if ran.exit == Exit::TimedOut => {
                let [stdout, stderr] =
                    [("stdout", &ran.stdout), ("stderr", &ran.stderr)].map(|(name, output)| self.show(name, output));
                let said = [stdout?, stderr?].join("\n");
                let said =
                    Some(said.trim()).filter(|said| !said.is_empty()).map(|said| format!("; it had written:\n{said}"));
                Err(RefusalCode::Timeout
                    .because(format!("the command was killed after {limit} s{}", said.unwrap_or_default()))
                    .into())
            }
            ran => Ok(ran),
        }
    }
}

impl std::fmt::Debug for Job {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Job(..)")
    }
}

impl std::fmt::Debug for Capture {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Capture({} bytes)", self.bytes)
    }
}
