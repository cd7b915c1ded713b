//! What callers read of an environment. Nothing here writes, or waits for a turn in a queue.

mod history;
mod page;
mod status;
mod summary;
mod wording;

pub(crate) use page::Page;
pub use status::{EnvironmentStatus, ResourceStatus};
