//! What participants do, see and are allowed: the records that a snapshot keeps of them, and the views that it serves.
//!
//! Their episodes are in [`episode`](crate::episode).

pub mod action;
pub mod attribution;
pub mod behavior;
pub mod budget;
pub mod concurrency;
pub mod context;
pub mod control;
pub mod crossing;
pub mod event;
pub mod execution;
pub mod implementation;
pub mod information;
pub mod shared_state;
pub mod view;
