//! The messages between an engine and a backend in another process, as `docs/remote.md` describes them.
//!
//! Both sides use these types. What is promised is the protocol, and not this module.

pub mod calls;
mod greeting;

use base64::{Engine as _, prelude::BASE64_STANDARD};
pub use greeting::{Description, Greeting};
use reeve_contracts::Json;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::Error;

/// It rises only with a change that an older side could not ignore.
pub const VERSION: u32 = 1;

/// The most bytes that one `read` or `write` carries.
pub const CHUNK: usize = 64 << 10;

/// The parameters of one call.
pub trait Call: Serialize + de::DeserializeOwned + Send + Sync + 'static {
    const NAME: &'static str;
    /// Whether it can change anything.
    const HAS_EFFECT: bool;
    type Answer: Serialize + de::DeserializeOwned + Send;
}

/// A line from the engine.
#[derive(Debug, Serialize, Deserialize)]
pub struct Request {
    pub id: u64,
    /// The name of a [`Call`], or [`CANCEL`](Self::CANCEL).
    pub call: String,
    #[serde(default)]
    pub params: Json,
}

impl Request {
    /// Not a call, and so never answered: it gives up the call that has its `id`, and closes what that call opened.
    pub const CANCEL: &str = "cancel";
}

/// A line from the program. With neither `error` nor `progress`, it is the result.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Reply {
    pub id: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Error>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub progress: Option<String>,
}

/// A message with its newline.
pub fn line(message: &impl Serialize) -> Vec<u8> {
    let mut line = Json::new(message).as_str().as_bytes().to_vec();
    // A payload is kept as its author's text, in which a line break can only be white space.
    line.retain(|byte| !b"\r\n".contains(byte));
    line.push(b'\n');
    line
}

/// The result of a call that has nothing to say. Any value will do.
#[derive(Debug, Serialize)]
pub struct Done;

impl<'de> Deserialize<'de> for Done {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        de::IgnoredAny::deserialize(deserializer).map(|_| Self)
    }
}

/// Bytes, as Base64. None at all mean that the stream has ended.
#[derive(Debug)]
pub struct Chunk(pub Vec<u8>);

impl Serialize for Chunk {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64_STANDARD.encode(&self.0))
    }
}

impl<'de> Deserialize<'de> for Chunk {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        BASE64_STANDARD.decode(String::deserialize(deserializer)?).map(Self).map_err(de::Error::custom)
    }
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Output {
    Stdout,
    Stderr,
}

/// A [`LogLine`](crate::LogLine), as text.
#[derive(Debug, Serialize, Deserialize)]
pub struct Logged {
    pub instance: String,
    pub process: String,
    pub text: String,
}

/// How one resource of a whole plan ended.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Result(crate::Realized),
    Error(Error),
}
