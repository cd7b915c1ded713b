//! The backend's side of the protocol.

mod exec;
mod lifecycle;
mod logs;
mod ports;

use std::{
    fs::File,
    io,
    os::fd::{AsRawFd, OwnedFd},
    path::PathBuf,
    time::Duration,
};

use futures_util::StreamExt;
use reeve_backend::{Hint, Hints, Scope};
use serde::{Serialize, de::DeserializeOwned};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, Interest},
    net::UnixStream,
};
use tokio_util::io::ReaderStream;

use crate::{
    fault::{Context, Fault, Result},
    protocol::{Call, Envelope, NodeCall, SOCKET, VERSION, wire},
};

/// A supervisor does nothing slow before it greets a caller, so one that takes this long is stuck.
const GREETING: Duration = Duration::from_secs(30);

/// The way to one environment's supervisor, whether or not it runs.
#[derive(Debug, Clone)]
pub(crate) struct Client {
    directory: PathBuf,
    owner: String,
    fence: u64,
}

impl Client {
    pub(crate) fn new(scope: &Scope) -> Self {
        let owner = format!("{}/{}", scope.store_id, scope.environment_id);
        Self { directory: scope.directory.clone(), owner, fence: scope.fence }
    }

    /// `T` is what [`Call`] says that the call answers.
    pub(crate) async fn call<T: DeserializeOwned>(&self, call: Call) -> Result<T> {
        self.open(call).await?.receive().await
    }

    /// `T` is what [`NodeCall`] says that the call answers.
    pub(crate) async fn ask<T: DeserializeOwned>(&self, instance: &str, call: &NodeCall) -> Result<T> {
        self.enter(instance, call).await?.receive().await
    }

    /// A hint for each batch of the supervisor's. They end with the supervisor.
    pub(crate) async fn watch(&self) -> Result<Hints> {
        let mut connection = self.open(Call::Watch).await?;
        connection.receive::<()>().await?;
        Ok(ReaderStream::new(connection.stream).map(|_| Hint::Anything).boxed())
    }

    async fn enter(&self, instance: &str, call: &NodeCall) -> Result<Connection> {
        let mut connection = self.open(Call::Enter(instance.to_owned())).await?;
        connection.receive::<()>().await?;
        connection.peer = format!("the node `{instance}`");
        connection.send(call).await?;
        Ok(connection)
    }

    async fn open(&self, call: Call) -> Result<Connection> {
        let mut connection =
            Connection { stream: self.connect().await?, peer: "the supervisor".into(), passed: Vec::new() };
        let greeting = tokio::time::timeout(GREETING, connection.stream.read_u32_le()).await;
        match greeting.map_err(|_| connection.stuck())?.map_err(|error| connection.broken(&error))? {
            VERSION => connection.send(&Envelope { owner: self.owner.clone(), fence: self.fence, call }).await?,
            other => return Err(Fault::Incompatible(other)),
        }
        Ok(connection)
    }

    /// Goes by way of a descriptor, since the directory's path may be too long for a socket's address.
    async fn connect(&self) -> Result<UnixStream> {
        let connected = async {
            let directory = File::open(&self.directory)?;
            UnixStream::connect(format!("/proc/self/fd/{}/{SOCKET}", directory.as_raw_fd())).await
        };
        match connected.await {
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::ConnectionRefused) => {
                Err(Fault::Absent("the environment is not running".into()))
            }
            connected => connected.doing("reach the environment's supervisor"),
        }
    }
}

struct Connection {
    stream: UnixStream,
    peer: String,
    /// The descriptors that have come with answers.
    passed: Vec<OwnedFd>,
}

impl Connection {
    async fn send(&mut self, message: &impl Serialize) -> Result<()> {
        let frame = wire::encode(message).doing(format_args!("call {}", self.peer))?;
        self.stream.write_all(&frame).await.map_err(|error| self.broken(&error))
    }

    async fn receive<T: DeserializeOwned>(&mut self) -> Result<T> {
        let answer = async {
            let mut prefix = [0; 4];
            self.fill(&mut prefix).await?;
            let mut body = vec![0; wire::body_length(prefix)?];
            self.fill(&mut body).await?;
            wire::decode(&body)
        };
        answer.await.unwrap_or_else(|error| Err(self.broken(&error)))
    }

    async fn fill(&mut self, mut bytes: &mut [u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            let read = || wire::receive_descriptors(&self.stream, bytes, &mut self.passed);
            match self.stream.async_io(Interest::READABLE, read).await? {
                0 => return Err(io::ErrorKind::UnexpectedEof.into()),
                length => bytes = &mut bytes[length..],
            }
        }
        Ok(())
    }

    fn stuck(&self) -> Fault {
        let pid = self.stream.peer_cred().ok().and_then(|peer| peer.pid()).filter(|pid| *pid > 0);
        let fault = Fault::Failed("the environment's supervisor does not answer".into());
        match pid {
            Some(pid) => fault.with_remedy(format!("end it, and every node with it: `kill -9 {pid}`")),
            None => fault,
        }
    }

    fn broken(&self, error: &io::Error) -> Fault {
        use io::ErrorKind::{BrokenPipe, ConnectionReset, UnexpectedEof};
        Fault::Failed(match error.kind() {
            BrokenPipe | ConnectionReset | UnexpectedEof => format!("{} ended before it answered", self.peer),
            _ => format!("cannot talk to {}: {error}", self.peer),
        })
    }
}
