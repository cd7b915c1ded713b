//! A participant's episodes: the current one, their history, and the moves between them.

mod history;
mod lifecycle;
mod request;
mod state;

pub(crate) use self::state::Version;
pub use self::{
    history::{ClosureRecord, ClosureSignal, check},
    lifecycle::{Rejected, Transition, advance},
    request::{Initialize, Request, Reset, Restart, Terminate},
    state::{ControlAction, Episode, EpisodeEvent, EpisodeEventType, EpisodeStatus, TerminalReason},
};
