//! Running a command in a pod.

use std::{future::pending, time::Duration};

use reeve_backend::{Command, Error, Exit, Process, Window};
use reeve_blueprint::{
    Launch,
    interior::{Memory, new_mark},
};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, DuplexStream, duplex},
    sync::{oneshot, watch},
    time::sleep,
};
use tokio_util::task::TaskTracker;

use super::{
    ENTERED, Guest,
    channel::{self, Event, FRAME_BYTES, Input, Output},
    shell::{Replies, Shell},
};
use crate::{Result, lab::Lab, pods::CONTAINER};

const PIPE_BYTES: usize = 64 << 10;
const NUDGE_PAUSE: Duration = Duration::from_secs(30);

/// Where a command's output comes from.
enum Source {
    Shell(Replies),
    Terminal(Output),
}

impl Source {
    /// Passes the output on until the command ends. Nobody need be reading.
    async fn follow(&mut self, mut stdout: DuplexStream, mut stderr: DuplexStream) -> Result<Exit> {
        loop {
            let event = match self {
                Self::Shell(replies) => replies.next().await?,
                Self::Terminal(output) => output.next().await?,
            };
            let _ = match event {
                Event::Stdout(bytes) => stdout.write_all(&bytes).await,
                Event::Stderr(bytes) => stderr.write_all(&bytes).await,
                Event::End(code) => return Ok(Exit::Code(code)),
            };
        }
    }
}

/// Passes on what is typed, and each size of the window. It returns only when the connection is lost.
async fn feed(mut input: Input, mut typed: DuplexStream, mut window: Option<watch::Receiver<Window>>) -> Result<()> {
    let (mut chunk, mut is_open) = (vec![0; FRAME_BYTES], true);
    window.iter_mut().for_each(watch::Receiver::mark_changed);
    loop {
        let resized = async {
            let window = window.as_mut()?;
            window.changed().await.ok().map(|()| *window.borrow_and_update())
        };
        tokio::select! {
            Some(size) = resized => input.resize(size).await?,
            count = typed.read(&mut chunk), if is_open => match count {
                Ok(count @ 1..) => input.write(&chunk[..count]).await?,
                _ => {
                    is_open = false;
                    input.close().await?;
                }
            },
            () = sleep(NUDGE_PAUSE) => input.nudge().await?,
        }
    }
}

impl Guest {
    async fn begin(&self, launcher: &str) -> Result<(Input, Source)> {
        let mut shell = self.shell_from(&mut *self.shell.lock().await).await?;
        // What the command leaves unread must never be taken for the shell's next script.
        shell.begin(launcher, "exit").await.map_err(|why| self.cannot("run a command", &why))?;
        let Shell { input, replies, .. } = shell;
        Ok((input, Source::Shell(replies)))
    }

    /// A terminal would echo a script, so there it comes by a file.
    async fn begin_on_terminal(&self, launcher: &str, Window { rows, columns, .. }: Window) -> Result<(Input, Source)> {
        let script = format!("rm -f \"$0\"; stty rows {rows} cols {columns} 2>/dev/null\n{launcher}\n");
        let keep = r#"file=$(mktemp /dev/shm/.reeve.XXXXXX) && cat >"$file" && printf %s "$file""#;
        let file = self.run_script("run a command", keep, &[], script.as_bytes()).await?;
        let argv = ["/bin/sh", &String::from_utf8_lossy(&file)];
        let (input, output) = channel::open(&self.lab, self.pod.name(), CONTAINER, &argv, true).await?;
        self.shell.lock().await.take();
        Ok((input, Source::Terminal(output)))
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
    let (guest, launch) = (Guest::named(lab, node).await?, Launch { argv, user, environment, ..Launch::default() });
    let memory = if guest.is(ENTERED) { guest.interior().memory().await?.clone() } else { Memory::default() };
    let (who, mark) = (guest.interior().credentials(&launch).await?, new_mark());
    let launcher = guest.launcher(&memory, &launch, &who, Some(mark))?;
    let size = window.as_ref().map(|window| *window.borrow());

    let [(stdin, typed), (stdout, printed), (stderr, complaints)] = [(); 3].map(|()| duplex(PIPE_BYTES));
    let ((mut ended, exit), (begun, beginning)) = (oneshot::channel(), oneshot::channel());
    // The task begins the command too, so that it is killed even if this call is dropped.
    tasks.spawn(async move {
        let started = match size {
            Some(size) => guest.begin_on_terminal(&launcher, size).await,
            None => guest.begin(&launcher).await,
        };
        let _ = begun.send(started.as_ref().map(drop).map_err(Error::clone));
        let Ok((input, mut source)) = started else { return };
        let feed = async {
            let _ = feed(input, typed, window).await;
            pending().await
        };
        let exit = tokio::select! {
            exit = source.follow(printed, complaints) => exit,
            () = sleep(timeout.unwrap_or(Duration::MAX)) => Ok(Exit::TimedOut),
            () = ended.closed() => Err(lost()),
            () = feed => Err(lost()),
        };
        if !matches!(exit, Ok(Exit::Code(_))) {
            guest.end(mark).await;
        }
        let _ = ended.send(exit);
    });
    beginning.await.map_err(|_| lost())??;
    Ok(Process::new(stdin, stdout, stderr, async { exit.await.map_err(|_| lost())? }))
}

fn lost() -> Error {
    Error::failed("the command was lost")
}
