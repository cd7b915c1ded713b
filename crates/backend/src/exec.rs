//! Commands in a node, connections to it, and what its processes write.

use std::{fmt, pin::Pin, time::Duration};

use futures_util::{future::BoxFuture, stream::BoxStream};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncWrite};

use crate::Error;

/// A command to run in a node: in `/`, with umask 022, and with only `PATH`, `HOME`, `USER`, the node's own
/// environment and then `environment`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Command {
    /// The program and its arguments. No shell reads them.
    pub argv: Vec<String>,
    /// Whom it runs as: root if `None`.
    pub user: Option<String>,
    /// Names and values, which may be secrets.
    pub environment: Vec<(String, String)>,
    /// After this long the command and its children are killed.
    pub timeout: Option<Duration>,
}

impl Command {
    /// A command that runs as root, with no variables of its own and no time limit.
    pub fn new(argv: Vec<String>) -> Self {
        Self { argv, user: None, environment: Vec::new(), timeout: None }
    }
}

/// How a command or a process ended. As in a shell, one that cannot be run has code 126, and one not found 127.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Exit {
    /// It ended by itself, with this status.
    Code(i32),
    /// The signal of this number ended it.
    Signal(i32),
    /// It was killed when its [`timeout`](Command::timeout) had passed.
    TimedOut,
}

impl Exit {
    /// Code 0.
    pub const SUCCESS: Self = Self::Code(0);
}

/// Completes "the command …".
impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Code(code) => write!(f, "exited {code}"),
            Self::Signal(signal) => write!(f, "was killed by signal {signal}"),
            Self::TimedOut => f.write_str("timed out"),
        }
    }
}

/// A running command. Dropping `stdin` closes it; dropping `exit` early kills the command and its children.
///
/// Both outputs end soon after the command does, even if it left a child running in the background.
#[non_exhaustive]
pub struct Process {
    pub stdin: Pin<Box<dyn AsyncWrite + Send>>,
    pub stdout: Pin<Box<dyn AsyncRead + Send>>,
    pub stderr: Pin<Box<dyn AsyncRead + Send>>,
    /// How it ended. An `Err` says that this cannot be known, as when the node was lost.
    pub exit: BoxFuture<'static, Result<Exit, Error>>,
}

impl Process {
    /// Boxes the parts. Dropping `exit` must kill the command, so have that future own whatever does.
    pub fn new(
        stdin: impl AsyncWrite + Send + 'static,
        stdout: impl AsyncRead + Send + 'static,
        stderr: impl AsyncRead + Send + 'static,
        exit: impl Future<Output = Result<Exit, Error>> + Send + 'static,
    ) -> Self {
        Self { stdin: Box::pin(stdin), stdout: Box::pin(stdout), stderr: Box::pin(stderr), exit: Box::pin(exit) }
    }
}

impl fmt::Debug for Process {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Process").finish_non_exhaustive()
    }
}

/// The size of a terminal, in characters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Window {
    pub rows: u16,
    pub columns: u16,
}

impl Window {
    /// The height comes first, as in `stty size`.
    pub const fn new(rows: u16, columns: u16) -> Self {
        Self { rows, columns }
    }
}

/// A TCP connection. Shutting `writer` down ends only that direction; dropping both halves closes it.
#[non_exhaustive]
pub struct Connection {
    /// What the node sends.
    pub reader: Pin<Box<dyn AsyncRead + Send>>,
    /// What is sent to the node.
    pub writer: Pin<Box<dyn AsyncWrite + Send>>,
}

impl Connection {
    /// Boxes the two halves, such as those of [`tokio::io::split`].
    pub fn new(reader: impl AsyncRead + Send + 'static, writer: impl AsyncWrite + Send + 'static) -> Self {
        Self { reader: Box::pin(reader), writer: Box::pin(writer) }
    }
}

impl fmt::Debug for Connection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Connection").finish_non_exhaustive()
    }
}

/// One line that a node's process wrote, without its newline.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct LogLine {
    /// The name of the instance that it was written in.
    pub instance: String,
    /// What the scenario calls the process or the feature that wrote it.
    pub process: String,
    /// It need not be UTF-8.
    pub text: Vec<u8>,
}

impl LogLine {
    pub fn new(instance: impl Into<String>, process: impl Into<String>, text: Vec<u8>) -> Self {
        Self { instance: instance.into(), process: process.into(), text }
    }
}

/// Log lines, in their order for each process. An `Err` says why the rest cannot be read.
pub type LogStream = BoxStream<'static, Result<LogLine, Error>>;
