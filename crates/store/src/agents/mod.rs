//! The gateway's tables. Their documents are sealed in place, and opaque here.

mod blobs;
mod calls;
mod checkpoints;
mod inbox;
mod mail;
mod memories;
mod registry;
mod shared_state;
mod turns;

pub use self::{
    calls::{CallFilter, CallRecord},
    checkpoints::CheckpointRecord,
    inbox::InboxRecord,
    mail::MailExtent,
    memories::Mind,
    registry::{AgentRecord, Spending},
    shared_state::{SharedChange, SharedLock},
};
