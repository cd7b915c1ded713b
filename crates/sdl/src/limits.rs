//! The bounds on a scenario. Below them, time and memory grow linearly.

/// The size of one file.
pub const FILE_BYTES: usize = 32 << 20;

/// The size of one key or value.
pub const SCALAR_BYTES: usize = 1 << 20;

/// How deep lists and mappings nest.
pub const DEPTH: usize = 128;

/// The keys and values of a scenario, with its imports and what its aliases stand for.
pub const VALUES: usize = 4_000_000;

/// The text of a scenario, with its imports and what its aliases and variables stand for.
pub(crate) const EXPANDED_BYTES: usize = 128 << 20;

/// The uses of aliases in one file.
pub const ALIASES: usize = 256;

/// The keys and values that the aliases of one file stand for.
pub(crate) const ALIASED_VALUES: usize = 250_000;

/// The imports of a scenario, at all depths.
pub(crate) const IMPORTS: usize = 256;

/// How deep imports nest.
pub(crate) const IMPORT_DEPTH: usize = 32;

/// The `count` of a node that can be built. A larger one can still be planned.
pub const COUNT: i64 = 10_000;

/// The steps of one workflow.
pub(crate) const WORKFLOW_STEPS: usize = 10_000;

/// What one scenario has used of [`VALUES`] and [`EXPANDED_BYTES`].
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Usage {
    pub(crate) values: usize,
    pub(crate) bytes: usize,
}

impl Usage {
    /// Adds `more`. The error is the message for the limit that this passes.
    pub(crate) fn add(&mut self, more: Self) -> Result<(), String> {
        self.values += more.values;
        self.bytes += more.bytes;
        if self.values > VALUES {
            Err(format!("the scenario has more than {VALUES} keys and values"))
        } else if self.bytes > EXPANDED_BYTES {
            Err(format!("the scenario expands to more than {} MiB", EXPANDED_BYTES >> 20))
        } else {
            Ok(())
        }
    }
}
