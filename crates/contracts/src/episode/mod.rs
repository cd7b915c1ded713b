//! A participant's episodes: the current one, their history, and the moves between them.

mod lifecycle;
mod request;
mod state;

pub use self::{
    lifecycle::{Rejected, Transition, advance},
    request::{Initialize, Request, Reset, Restart, Terminate},
    state::{ControlAction, Episode, EpisodeEvent, EpisodeEventType, EpisodeStatus, TerminalReason},
};
