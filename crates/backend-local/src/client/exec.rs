//! A command in a node, seen from outside.

use std::{os::fd::OwnedFd, time::Duration};

use reeve_backend::{Error, Process};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWriteExt},
    net::unix::pipe,
};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use super::Client;
use crate::{
    fault::{Context, Fault, Result},
    protocol::{Exit, Launch, NodeCall},
};

const BUFFER_BYTES: usize = 64 << 10;

impl Client {
    pub(crate) async fn exec(&self, instance: &str, launch: Launch, timeout: Option<Duration>) -> Result<Process> {
        let mut connection = self.enter(instance, &NodeCall::Exec { launch, timeout }).await?;
        connection.receive::<()>().await?;
        let [stdin, stdout, stderr] = <[OwnedFd; 3]>::try_from(std::mem::take(&mut connection.passed))
            .map_err(|_| Fault::Failed("cannot take the command's pipes: too many open files".into()))?;
        let ended = CancellationToken::new();
        let stdin = pipe::Sender::from_owned_fd(stdin).doing("take the command's stdin")?;
        let (stdout, stderr) = (output(stdout, ended.clone())?, output(stderr, ended.clone())?);
        // A task of its own, so that the outputs end whether or not anyone is awaiting the exit.
        let ending = ended.drop_guard();
        let exit = AbortOnDropHandle::new(tokio::spawn(async move {
            let _ending = ending;
            connection.receive::<Exit>().await
        }));
        let exit = async { exit.await.doing("wait for the command").flatten().map_err(Error::from) };
        Ok(Process::new(stdin, stdout, stderr, exit))
    }
}

/// Reads a pipe up to the last byte that was in it when the command ended. A child may hold it open for ever.
fn output(pipe: OwnedFd, ended: CancellationToken) -> Result<impl AsyncRead + use<>> {
    let mut pipe = pipe::Receiver::from_owned_fd(pipe).doing("take the command's output")?;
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
        let left = rustix::io::ioctl_fionread(&pipe)?;
        tokio::io::copy(&mut pipe.take(left), &mut writer).await.map(drop)
    });
    Ok(reader)
}
