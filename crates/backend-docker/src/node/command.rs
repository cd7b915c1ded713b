//! Running a command in a container.

use std::{future::pending, time::Duration};

use bollard::{container::LogOutput, exec::StartExecResults, models::ExecConfig, query_parameters::ResizeExecOptions};
use futures_util::{Stream, TryStreamExt};
use reeve_backend::{Command, Error, Exit, Process, Window};
use reeve_blueprint::{
    Credentials, Launch, PATH,
    interior::{ENTER, FAMILY, Memory, new_mark},
};
use tokio::{
    io::{AsyncWrite, AsyncWriteExt, duplex},
    sync::{oneshot, watch},
};
use tokio_util::task::TaskTracker;

use super::Guest;
use crate::{Result, engine::Answer, lab::Lab};

pub(super) const PIPE_BYTES: usize = 64 << 10;
/// The most that is kept of what a script of Reeve's prints. The node's root can make it print anything.
const MAX_PRINTED_BYTES: usize = 16 << 20;
const SCRIPT_PATIENCE: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_millis(10);

pub(super) fn shell(script: &str, name: &str, arguments: &[&str]) -> Vec<String> {
    ["/bin/sh", "-c", script, name].iter().chain(arguments).map(|word| (*word).to_owned()).collect()
}

/// A command that the Engine knows of.
pub(super) struct Execution {
    pub lab: Lab,
    pub container: String,
    pub id: String,
    pub mark: u32,
}

type Output = std::pin::Pin<Box<dyn Stream<Item = Result<LogOutput, bollard::errors::Error>> + Send>>;
type Input = std::pin::Pin<Box<dyn AsyncWrite + Send>>;

impl Execution {
    pub(super) async fn new(lab: &Lab, container: &str, mark: u32, config: ExecConfig) -> Result<Self> {
        let id = lab.docker().create_exec(container, config).await.doing("run a command")?.id;
        Ok(Self { lab: lab.clone(), container: container.to_owned(), id, mark })
    }

    pub(super) async fn attach(&self) -> Result<(Input, Output)> {
        match self.lab.docker().start_exec(&self.id, None).await.doing("run a command")? {
            StartExecResults::Attached { input, output } => Ok((input, output)),
            StartExecResults::Detached => Err(Error::failed("the Engine did not attach to a command")),
        }
    }

    pub(super) async fn detach(&self) -> Result<()> {
        let options = bollard::exec::StartExecOptions { detach: true, ..Default::default() };
        self.lab.docker().start_exec(&self.id, Some(options)).await.doing("start a process").map(drop)
    }

    /// Waits for its end. `None` if the Engine has forgotten it, which it does five minutes later, or never ran it.
    pub(super) async fn exit(&self) -> Result<Option<Exit>> {
        loop {
            let seen = self.lab.docker().inspect_exec(&self.id).await.if_there("wait for a command")?;
            match seen.map(|seen| (seen.running, seen.exit_code)) {
                Some((Some(true), _)) => tokio::time::sleep(POLL).await,
                Some((_, Some(code))) => return Ok(Some(Exit::Code(code as i32))),
                _ => return Ok(None),
            }
        }
    }

    /// Kills it with its descendants. One that has only just started may not carry its mark yet, so this looks twice.
    pub(super) async fn kill(&self) {
        let (script, mark) = (format!("{FAMILY}end $1"), self.mark.to_string());
        for _ in 0..2 {
            let killed = run_script(&self.lab, &self.container, "kill a command", &script, &[&mark], b"").await;
            if killed.is_err() || tokio::time::timeout(Duration::from_secs(3), self.exit()).await.is_ok() {
                break;
            }
        }
    }

    /// Keeps its terminal, if it has one, the size of `window`. It never returns.
    async fn follow_window(&self, window: Option<watch::Receiver<Window>>) {
        let Some(mut window) = window else { return pending().await };
        window.mark_changed();
        while window.changed().await.is_ok() {
            let Window { rows, columns, .. } = *window.borrow_and_update();
            let _ =
                self.lab.docker().resize_exec(&self.id, ResizeExecOptions { h: rows.into(), w: columns.into() }).await;
        }
        pending().await
    }

    /// Passes its output on until it ends. Nobody need be reading.
    pub(super) async fn follow(
        &self,
        mut output: Output,
        mut stdout: impl AsyncWrite + Unpin,
        mut stderr: impl AsyncWrite + Unpin,
    ) -> Result<Exit> {
        while let Some(chunk) = output.try_next().await.doing("read what a command writes")? {
            let _ = match chunk {
                LogOutput::StdErr { message } => stderr.write_all(&message).await,
                other => stdout.write_all(other.as_ref()).await,
            };
        }
        self.exit().await?.ok_or_else(|| Error::failed("the node ended while the command ran"))
    }
}

pub(super) fn attached() -> ExecConfig {
    // With no keys set, the Engine would take a Ctrl-P Ctrl-Q in the input for a request to detach.
    let (yes, detach_keys) = (Some(true), Some(["ctrl-^", "ctrl-_"].repeat(16).join(",")));
    ExecConfig { attach_stdin: yes, attach_stdout: yes, attach_stderr: yes, detach_keys, ..Default::default() }
}

/// Runs a script of Reeve's as root, and returns what it prints. `what` completes "cannot …".
pub(crate) async fn run_script(
    lab: &Lab,
    container: &str,
    what: &str,
    script: &str,
    arguments: &[&str],
    input: &[u8],
) -> Result<String> {
    let (cmd, env) = (Some(shell(script, "reeve", arguments)), Some(vec![format!("PATH={PATH}")]));
    let config = ExecConfig { cmd, env, user: Some("0".into()), working_dir: Some("/".into()), ..attached() };
    let run = async {
        let execution = Execution::new(lab, container, 0, config).await?;
        let (mut stdin, mut output) = execution.attach().await?;
        let _ = stdin.write_all(input).await.and(stdin.shutdown().await);
        let (mut printed, mut complaints) = (Vec::new(), Vec::new());
        while let Some(chunk) = output.try_next().await.doing(what)? {
            let kept = if matches!(chunk, LogOutput::StdErr { .. }) { &mut complaints } else { &mut printed };
            kept.extend(chunk.as_ref().iter().take(MAX_PRINTED_BYTES - kept.len()));
        }
        if execution.exit().await? == Some(Exit::SUCCESS) {
            return Ok(String::from_utf8_lossy(&printed).into_owned());
        }
        // The Engine reports a missing `/bin/sh` on the command's stdout.
        let said = String::from_utf8_lossy(if complaints.is_empty() { &printed } else { &complaints }).into_owned();
        Err(Error::failed(format!("cannot {what}: {:.400}", said.trim().replace(char::is_control, " "))))
    };
    let patient = tokio::time::timeout(SCRIPT_PATIENCE, run).await;
    patient.unwrap_or_else(|_| Err(Error::failed(format!("cannot {what}: there is no answer"))))
}

impl Guest<'_> {
    /// How to run `cmd` with the user, the directory and the environment of `launch`.
    pub(super) fn config(&self, memory: &Memory, launch: &Launch, who: &Credentials, cmd: Vec<String>) -> ExecConfig {
        let of_image = self.container.0.config.iter().flat_map(|config| config.env.iter().flatten());
        // A name with no value is one that the Engine leaves out. An image's own programs need its variables.
        let unset = of_image.filter_map(|setting| setting.split('=').next()).filter(|_| !self.has_main());
        let set: std::collections::BTreeMap<_, _> = memory.variables(launch, who, self.has_main()).collect();
        let unset = unset.chain(["HOSTNAME"]).filter(|name| !set.contains_key(name)).map(str::to_owned);
        // Given a group, the Engine leaves out the user's other groups.
        let has_group = launch.group.is_some() || launch.user.as_ref().is_some_and(|user| user.contains(':'));
        ExecConfig {
            cmd: Some(cmd),
            env: Some(unset.chain(set.iter().map(|(name, value)| format!("{name}={value}"))).collect()),
            user: Some(if has_group { format!("{}:{}", who.uid, who.gid) } else { who.uid.to_string() }),
            working_dir: Some(launch.directory.clone().unwrap_or_else(|| "/".into())),
            ..Default::default()
        }
    }

    /// Readies a command as a family of its own, on a terminal of that size if there is a `window`.
    pub(super) async fn command(&self, memory: &Memory, launch: &Launch, window: Option<Window>) -> Result<Execution> {
        self.must_run()?;
        let (who, mark) = (self.interior().credentials(launch).await?, new_mark());
        let argv: Vec<_> = launch.argv.iter().map(String::as_str).collect();
        // The Engine sizes only a terminal whose command has started, and may have asked by then.
        let sizing =
            window.map(|Window { rows, columns, .. }| format!("stty rows {rows} cols {columns} 2>/dev/null; "));
        let cmd = shell(&(sizing.unwrap_or_default() + ENTER), &mark.to_string(), &argv);
        let ExecConfig { cmd, env, user, working_dir, .. } = self.config(memory, launch, &who, cmd);
        let config = ExecConfig { cmd, env, user, working_dir, tty: Some(window.is_some()), ..attached() };
        Execution::new(self.lab, self.container.id(), mark, config).await
    }
}

pub(crate) async fn exec(
    lab: &Lab,
    node: &str,
    command: Command,
    window: Option<watch::Receiver<Window>>,
    tasks: &TaskTracker,
) -> Result<Process> {
    let Command { argv, user, environment, timeout, .. } = command;
    let guest = Guest::named(lab, node).await?;
    let (memory, launch) =
        (guest.interior().memory().await?.clone(), Launch { argv, user, environment, ..Launch::default() });
    let execution = guest.command(&memory, &launch, window.as_ref().map(|window| *window.borrow())).await?;
    let (mut input, output) = execution.attach().await?;

    let [(stdin, mut typed), (stdout, printed), (stderr, complaints)] = [(); 3].map(|()| duplex(PIPE_BYTES));
    let (mut ended, exit) = oneshot::channel();
    tasks.spawn(async move {
        let feed = async {
            let _ = tokio::io::copy(&mut typed, &mut input).await;
            let _ = input.shutdown().await;
            pending().await
        };
        let expiry = async { tokio::time::sleep(timeout.unwrap_or(Duration::MAX)).await };
        let exit = tokio::select! {
            exit = execution.follow(output, printed, complaints) => Some(exit),
            () = expiry => None,
            () = ended.closed() => None,
            () = feed => None,
            () = execution.follow_window(window) => None,
        };
        if exit.is_none() {
            execution.kill().await;
        }
        let _ = ended.send(exit.unwrap_or(Ok(Exit::TimedOut)));
    });
    let exit = async { exit.await.unwrap_or_else(|_| Err(Error::failed("the command was lost"))) };
    Ok(Process::new(stdin, stdout, stderr, exit))
}
