use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// The environment that a call concerns. Label what you make with its ids and fence.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Scope {
    /// Unique to the store; lower-case hexadecimal digits.
    pub store_id: String,
    /// Unique within the store, and stable for as long as the environment holds anything.
    pub environment_id: String,
    /// Rises whenever the environment gets a new owner. Refuse a call that has a lower one than you have seen.
    pub fence: u64,
    /// An absolute path for the backend's own files, inside the state directory. The backend makes and removes it.
    pub directory: PathBuf,
}

impl Scope {
    pub fn new(store_id: impl Into<String>, environment_id: impl Into<String>, fence: u64, directory: PathBuf) -> Self {
        Self { store_id: store_id.into(), environment_id: environment_id.into(), fence, directory }
    }
}
