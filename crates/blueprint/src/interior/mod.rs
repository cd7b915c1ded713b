//! What is done inside one container: accounts, content, features and processes.
//!
//! It takes only archives and `sh`. A backend gives the [`Access`], and an [`Interior`] does the rest. Nothing of
//! Reeve's runs in a node but a few lines of `sh`.

mod accounts;
mod content;
mod credentials;
mod deliveries;
mod features;
mod files;
mod logs;
mod memory;
mod placement;
mod programs;

pub use credentials::Credential;
pub use files::{Archive, Files, Found};
pub use logs::LogReader;
pub use memory::{Held, Memories, Memory};
pub use placement::presence;
use reeve_backend::{Error, Exit, async_trait};
use serde::{Deserialize, Serialize};
use tokio::io::DuplexStream;

use crate::{Credentials, Launch};

/// Where Reeve keeps its few files in a node. No scenario may use the path.
pub const OWN_DIRECTORY: &str = "/.reeve";

/// As pid 1 it reaps orphans, and no signal from inside the node but `TERM` ends it.
pub const IDLE: [&str; 3] = ["/bin/sh", "-c", "trap exit TERM; while :; do sleep 86400 & wait; done"];

/// The functions that find and signal a command with all its descendants.
pub const FAMILY: &str = include_str!("scripts/family.sh");

/// Runs its arguments in the family `$0`: `join` of the script above, in few enough words for a process list.
pub const ENTER: &str = r#"ulimit -w $0 2>/dev/null || ulimit -x $0; umask 022; unset PWD OLDPWD SHLVL; exec "$@""#;

/// How something differs from what was asked for, if it does.
pub type Difference = Option<String>;

type Result<T, E = Error> = std::result::Result<T, E>;

/// What a command and all its descendants carry.
pub fn new_mark() -> u32 {
    fastrand::u32(1 << 20..1 << 31)
}

/// By what a feature's command is found again, also by a later engine.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Ticket {
    pub id: String,
    pub mark: u32,
}

/// The way into one instance's container.
#[async_trait]
pub trait Access: Files {
    fn name(&self) -> &str;

    /// It changes whenever the container loses its files.
    fn id(&self) -> &str;

    fn memories(&self) -> &Memories;

    fn is_running(&self) -> bool;

    /// If so, [`OWN_DIRECTORY`] is a volume.
    fn has_read_only_root(&self) -> bool;

    /// Runs a script of Reeve's as root, and returns what it prints. `what` completes "cannot …".
    async fn script(&self, what: &str, script: &str, arguments: &[&str]) -> Result<String>;

    /// Starts `argv` in the directory and the environment of `launch`, and leaves it running.
    async fn spawn(&self, memory: &Memory, launch: &Launch, who: &Credentials, argv: Vec<String>) -> Result<()>;

    /// Unpacks an archive whose files lie in the read-only mount on `target`.
    async fn put_behind(&self, target: &str, archive: Archive) -> Result<()>;

    /// Readies a command, which does not start yet.
    async fn ready(&self, memory: &Memory, launch: &Launch) -> Result<Ticket>;

    /// Starts it with no input, and waits for its end. It runs on if this is dropped.
    async fn run(&self, ticket: &Ticket, stderr: DuplexStream) -> Result<Exit>;

    /// Waits for its end. `None` if it never ran, or how it ended is not known.
    async fn outcome(&self, ticket: &Ticket) -> Result<Option<Exit>>;

    /// Kills it with its descendants.
    async fn kill(&self, ticket: &Ticket);
}

/// The inside of one instance.
#[derive(Clone, Copy)]
#[allow(missing_debug_implementations, reason = "it is only a way to call")]
pub struct Interior<'a>(&'a dyn Access);

impl<'a> Interior<'a> {
    pub fn of(access: &'a dyn Access) -> Self {
        Self(access)
    }

    /// Whom a command runs as.
    pub async fn credentials(&self, launch: &Launch) -> Result<Credentials> {
        if launch.user.is_none() && launch.group.is_none() {
            return Ok(Credentials { name: "root".into(), home: "/root".into(), uid: 0, gid: 0, groups: Vec::new() });
        }
        let (users, groups) = self.0.owners().await?;
        let who = Credentials::resolve(&users, &groups, launch.user.as_deref(), launch.group.as_deref());
        who.map_err(|unlisted| Error::not_found(unlisted.to_string()))
    }
}
