//! When a node is restarted, and how much it and its processes may use.

use serde::{Serialize, Serializer};

use super::{Process, ProcessScope, prelude::*};
use crate::decode::{Cx, Decode, Shape};

words! {
    pub enum RestartPolicy {
        No = "no", Always = "always", OnFailure = "on_failure", UnlessStopped = "unless_stopped", Unknown = "unknown",
        Other = "other",
    }
    pub enum LimitedResource {
        OpenFileDescriptors = "open_file_descriptors", LockedMemoryBytes = "locked_memory_bytes",
    }
}

record! {
    /// When a node is restarted, and how much it may use.
    pub struct OperationalPolicy {
        restart: Var<RestartPolicy> [before(false_as_no)] = RestartPolicy::Unknown,
        resource_limits?: Option<ResourceLimits>,
        description?: String,
    }

    /// Ceilings for a whole node, and for single processes in it.
    pub struct ResourceLimits {
        /// Bytes.
        memory?: Count [byte_size()],
        /// Bytes.
        memory_swap?: Count [byte_size()],
        cpu?: Option<Var<f64>> [min(0)],
        pids?: Count [min(1)],
        process_limits?: Vec<ProcessLimit>,
        description?: String,
    }
    check = Self::check;

    /// A limit of the kind that `ulimit` sets.
    pub struct ProcessLimit {
        resource: LimitedResource,
        soft: Var<Limit> [min(0)],
        hard: Var<Limit> [min(0)],
        subject: Process [NO_VARIABLE],
        scope: ProcessScope = ProcessScope::Process,
        description?: String [NO_VARIABLE],
    }
    check = Self::check;
}

const NO_VARIABLE: Rule =
    text(|text| !has_variable(text), "not use a variable: in a limit, only `soft` and `hard` may");

/// YAML 1.1 tools write `no` as `false`.
fn false_as_no(tree: &mut Tree) -> Result<(), String> {
    if matches!(tree.value, Value::Bool(false)) {
        tree.value = Value::Text("no".to_owned());
    }
    Ok(())
}

/// A number, or `unlimited`, which is more than any.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Limit {
    At(i64),
    Unlimited,
}

impl Decode for Limit {
    fn shape() -> Shape {
        Shape::OneOf(&[i64::shape, || Shape::Words(&["unlimited"])])
    }

    fn decode(tree: &mut Tree, cx: &mut Cx<'_>) -> Option<Self> {
        match tree.text() {
            Some("unlimited") => Some(Self::Unlimited),
            _ => i64::decode_beside_variable(tree, cx).map(Self::At),
        }
    }
}

impl Serialize for Limit {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::At(number) => serializer.serialize_i64(*number),
            Self::Unlimited => serializer.serialize_str("unlimited"),
        }
    }
}

impl ResourceLimits {
    fn check(&self, check: &mut Check<'_>) {
        let limits = self.process_limits.iter();
        let keys = limits
            .map(|each| Some((each.resource, each.scope, each.subject.selector(), &each.subject.command_redacted)));
        check.distinct("process_limits", "limit", keys);
    }
}

impl ProcessLimit {
    fn check(&self, check: &mut Check<'_>) {
        let subject = &self.subject;
        check.require(!subject.selector().is_empty(), "subject", "`subject` must say which process it means");
        let keeps_secret = subject.command_redacted != true || subject.command.is_empty();
        check.require(keeps_secret, "subject/command", "a redacted command must be left out");
        let in_order = match (self.soft.value(), self.hard.value()) {
            (Some(soft), Some(hard)) => soft <= hard,
            (soft, _) => soft != Some(Limit::Unlimited),
        };
        check.require(in_order, "soft", "`soft` must not be more than `hard`");
    }
}
