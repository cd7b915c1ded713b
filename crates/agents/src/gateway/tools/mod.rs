//! The gateway's own tools: the brief, and those that act in a node.

mod exec;
mod output;
mod task;

use std::sync::Arc;

use super::{Tool, builtin};

/// In the order in which they are listed.
pub(super) fn all() -> Vec<Arc<dyn Tool>> {
    vec![builtin::<task::Task>(), builtin::<exec::Exec>(), builtin::<output::ReadOutput>(), builtin::<task::Submit>()]
}
