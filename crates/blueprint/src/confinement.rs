//! How much of its host a node may use.

use reeve_backend::{PlannedNode, model::runtime::Count};
use serde::{Deserialize, Serialize};

/// The most that each instance of a node may use.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits {
    pub memory_bytes: Option<i64>,
    /// Memory and swap together.
    pub memory_and_swap_bytes: Option<i64>,
    pub nano_cpus: Option<i64>,
    pub pids: Option<i64>,
}

impl Limits {
    /// A limit in `runtime` wins over the node's `resources`. One of 0 is none.
    pub fn of(planned: &PlannedNode) -> Self {
        let (resources, limits) =
            (planned.node.resources.as_ref(), planned.runtime().and_then(|it| it.resource_limits()));
        let count = |count: &Count| count.as_ref()?.value();
        let cpus = limits.and_then(|it| it.cpu.as_ref()?.value()).or_else(|| Some(resources?.cpu.value()? as f64));
        let positive = |limit: Option<i64>| limit.filter(|limit| *limit > 0);
        Self {
            memory_bytes: positive(limits.and_then(|it| count(&it.memory)).or_else(|| resources?.ram.value())),
            memory_and_swap_bytes: positive(limits.and_then(|it| count(&it.memory_swap))),
            nano_cpus: positive(cpus.map(|cpus| (cpus * 1e9).round() as i64)),
            pids: positive(limits.and_then(|it| count(&it.pids))),
        }
    }
}
