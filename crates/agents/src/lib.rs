//! Agents at work in an environment. It is a part of Reeve's server, and no interface for others.
//!
//! The [`Gateway`] is the one way in. Joining it begins an episode and gives an [`Agent`], and each use of a
//! tool is a [`Call`] that is routed, paid for, hooked, approved, run in a node and recorded. The runner is a
//! client of the gateway like any other.
#![doc(hidden)]

mod gateway;
mod outbox;
mod records;
pub mod runner;
mod tools;

pub use gateway::{
    Agent, Assignment, Call, Capture, ChildRuns, Failure, Footing, Gateway, Job, Progress, Ran, Shell, mask_within,
    original_tool,
};
use gateway::{Builtin, Reservation, Tool, builtin};
pub use outbox::{Courier, Parcel, WEBHOOK_SOURCE};
