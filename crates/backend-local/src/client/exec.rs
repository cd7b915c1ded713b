//! A command in a node, seen from outside.

use std::{
    io,
    os::fd::{AsFd, OwnedFd},
};

use reeve_backend::{Command, Error, Process};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWriteExt},
    net::unix::pipe,
    sync::watch,
};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use super::{Client, Connection};
use crate::{
    fault::{Context, Fault, Result},
    protocol::{Exit, Launch, NodeCall, Window},
    terminal,
};

const BUFFER_BYTES: usize = 64 << 10;
/// More than a terminal holds. Unlike a pipe, it does not say how much that is now.
const TERMINAL_BYTES: u64 = 256 << 10;

impl Client {
    pub(crate) async fn exec(&self, instance: &str, command: Command) -> Result<Process> {
        let (connection, [stdin, stdout, stderr]) = self.begin_command(instance, command, None).await?;
        let ended = CancellationToken::new();
        let stdin = pipe::Sender::from_owned_fd(stdin).doing("take the command's stdin")?;
        let output = |pipe| {
            let pipe = pipe::Receiver::from_owned_fd(pipe).doing("take the command's output")?;
            Result::<_>::Ok(output(pipe, ended.clone(), |pipe| Ok(rustix::io::ioctl_fionread(pipe)?)))
        };
        Ok(Process::new(stdin, output(stdout)?, output(stderr)?, exit(connection, ended)))
    }

    pub(crate) async fn exec_on_terminal(
        &self,
        instance: &str,
        command: Command,
        mut window: watch::Receiver<Window>,
    ) -> Result<Process> {
        let first = *window.borrow_and_update();
        let (connection, [keys, screen, master]) = self.begin_command(instance, command, Some(first)).await?;
        rustix::io::ioctl_fionbio(&master, true).doing("take the terminal")?;
        let keys = pipe::Sender::from_owned_fd_unchecked(keys).doing("take the terminal")?;
        let screen = pipe::Receiver::from_owned_fd_unchecked(screen).doing("take the terminal")?;
        let ended = CancellationToken::new();
        tokio::spawn(ended.clone().run_until_cancelled_owned(async move {
            while window.changed().await.is_ok() {
                let _ = terminal::resize(&master, *window.borrow_and_update());
            }
        }));
        let screen = output(screen, ended.clone(), |_| Ok(TERMINAL_BYTES));
        Ok(Process::new(keys, screen, tokio::io::empty(), exit(connection, ended)))
    }

    async fn begin_command(
        &self,
        instance: &str,
        Command { argv, user, environment, timeout, .. }: Command,
        terminal: Option<Window>,
    ) -> Result<(Connection, [OwnedFd; 3])> {
        let launch = Launch { name: "exec".into(), argv, user, environment, ..Launch::default() };
        let mut connection = self.enter(instance, &NodeCall::Exec { launch, timeout, terminal }).await?;
        connection.receive::<()>().await?;
        let streams = <[OwnedFd; 3]>::try_from(std::mem::take(&mut connection.passed))
            .map_err(|_| Fault::Failed("cannot take the command's pipes: too many open files".into()))?;
        Ok((connection, streams))
    }
}

/// It has a task of its own, so that the outputs end whether or not anyone is awaiting the exit.
fn exit(mut connection: Connection, ended: CancellationToken) -> impl Future<Output = Result<Exit, Error>> {
    let ending = ended.drop_guard();
    let exit = AbortOnDropHandle::new(tokio::spawn(async move {
        let _ending = ending;
        connection.receive::<Exit>().await
    }));
    async { exit.await.doing("wait for the command").flatten().map_err(Error::from) }
}

/// Reads a pipe up to the last byte that was `left` in it when the command ended. A child may hold it open for ever.
fn output(
    mut pipe: pipe::Receiver,
    ended: CancellationToken,
    left: fn(&pipe::Receiver) -> io::Result<u64>,
) -> impl AsyncRead + use<> {
    let (reader, mut writer) = tokio::io::duplex(BUFFER_BYTES);
    tokio::spawn(async move {
        let mut buffer = Vec::with_capacity(BUFFER_BYTES);
        while !ended.is_cancelled()
            && let Some(read) = ended.run_until_cancelled(pipe.read_buf(&mut buffer)).await
        {
            if read? == 0 {
                return Ok(());
            }
            writer.write_all(&buffer).await?;
            buffer.clear();
        }
        // This does not wait, so it ends with an error if there is less.
        let rest = std::fs::File::from(pipe.as_fd().try_clone_to_owned()?);
        let _ = io::Read::read_to_end(&mut io::Read::take(rest, left(&pipe)?), &mut buffer);
        writer.write_all(&buffer).await
    });
    reader
}
