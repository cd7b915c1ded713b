//! Agents at work in an environment.
//!
//! The [`Gateway`] is the one way in. Joining it begins an episode and gives an [`Agent`], and each use of a
//! [`Tool`] is a [`Call`] that is routed, paid for, hooked, approved, run in a node and recorded. The runner is a
//! client of the gateway like any other.

mod gateway;
mod outbox;
mod records;
pub mod runner;
mod tools;

pub use gateway::{
    Agent, Assignment, Builtin, Call, Capture, ChildRuns, Failure, Footing, Gateway, Hooked, Job, Left, Progress, Ran,
    Reservation, Shell, Tool, builtin, mask_within, original_tool,
};
pub use outbox::{Courier, Parcel, WEBHOOK_SOURCE};
