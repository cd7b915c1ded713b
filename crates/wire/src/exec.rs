//! Commands in a node, and what its processes write.

use std::fmt;

use bytes::Bytes;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Problem;

/// A command to run in a node.
///
/// It is the body of `POST /nodes/{node}/exec`, and the first message, as text, on the WebSocket at that path.
/// There the client's binary messages are standard input, which an empty one ends; the server's are output, marked
/// with their [`Channel`]; and the server's one text message, an [`ExecEnd`], is the last. A later text message of
/// the client's is a [`Window`], the new size of the command's terminal.
#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ExecRequest {
    pub argv: Vec<String>,
    /// Root if absent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    /// After this long the command and its children are killed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timeout_seconds: Option<f64>,
    /// The command's standard input; on a WebSocket, the start of it.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub stdin: String,
    /// Only on a WebSocket. All output is then on stdout, and the end of the input is typed as Ctrl-D.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub terminal: Option<Terminal>,
}

/// The terminal that a command is given.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Terminal {
    /// The command's `TERM`, such as `xterm`.
    pub term: String,
    pub window: Window,
}

impl Terminal {
    pub fn new(term: impl Into<String>, window: Window) -> Self {
        Self { term: term.into(), window }
    }
}

/// The size of a terminal, in characters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Window {
    pub rows: u16,
    pub columns: u16,
}

impl Window {
    pub const fn new(rows: u16, columns: u16) -> Self {
        Self { rows, columns }
    }
}

impl ExecRequest {
    /// A command that runs as root, with no input and no terminal. No shell reads `argv`.
    pub fn new(argv: Vec<String>) -> Self {
        Self { argv, user: None, timeout_seconds: None, stdin: String::new(), terminal: None }
    }
}

/// Arguments and input may hold secrets, so they are left out.
impl fmt::Debug for ExecRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ExecRequest").field("program", &self.argv.first()).finish_non_exhaustive()
    }
}

/// How a command or a process ended: `{"code": 0}`, `{"signal": 9}` or `"timed_out"`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub enum Exit {
    Code(i32),
    Signal(i32),
    TimedOut,
}

/// The answer to `POST /nodes/{node}/exec`. Bytes that are not UTF-8 are replaced.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct ExecResult {
    pub exit: Exit,
    pub stdout: String,
    pub stderr: String,
    /// Whether the end of either output was cut.
    pub truncated: bool,
}

/// The last message on an exec WebSocket.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ExecEnd {
    Exit(Exit),
    /// The command could not be run or followed. `status` is what the plain route would have answered.
    #[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
    Error {
        status: u16,
        problem: Problem,
    },
}

/// Which output a binary message carries. Its first byte is the file descriptor.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum Channel {
    Stdout = 1,
    Stderr = 2,
}

impl Channel {
    /// The message that carries `output`.
    #[doc(hidden)]
    pub fn frame(self, output: &[u8]) -> Bytes {
        [&[self as u8], output].concat().into()
    }

    /// The channel and the output of a message.
    #[doc(hidden)]
    pub fn split(frame: &Bytes) -> Option<(Self, Bytes)> {
        let channel = [Self::Stdout, Self::Stderr].into_iter().find(|channel| frame.starts_with(&[*channel as u8]))?;
        Some((channel, frame.slice(1..)))
    }
}

/// One line of `GET /logs`, which answers with one JSON document a line. `text` is the node's own: treat it as hostile.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct LogLine {
    pub node: String,
    pub process: String,
    pub text: String,
}
