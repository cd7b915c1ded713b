//! What a node can bind: features, and the conditions that probe it.

use super::{Source, prelude::*};

words! {
    pub enum FeatureType { Service = "service", Configuration = "configuration", Artifact = "artifact" }
}

record! {
    /// Software or configuration, which is installed once on each node that binds it.
    pub struct Feature {
        name?: String,
        r#type: FeatureType [fold_case()],
        source?: Option<Source>,
        dependencies?: Vec<String> [refers(Section::Features)],
        destination?: String,
        description?: String,
        /// `NAME=VALUE` settings.
        environment?: Vec<String>,
    }

    /// A probe: a `command` with an `interval`, or a `source`.
    pub struct Condition {
        name?: String,
        proposition?: String [refers(Section::Propositions)],
        command?: Option<String>,
        /// Seconds between runs.
        interval?: Option<Var<i64>> [min(1)],
        timeout?: Option<Var<i64>> [min(1)],
        retries?: Option<Var<i64>> [min(0)],
        start_period?: Option<Var<i64>> [min(0)],
        source?: Option<Source>,
        description?: String,
        environment?: Vec<String>,
    }
    check = Self::check;
}

impl Condition {
    fn check(&self, check: &mut Check<'_>) {
        let (path, message) = match (self.command.is_some(), self.interval.is_some(), self.source.is_some()) {
            (true, true, false) | (false, false, true) => return,
            (true, _, true) => ("source", "a condition has a `command` or a `source`, not both"),
            (true, false, false) => ("", "a condition with a `command` needs an `interval`"),
            (false, true, _) => ("interval", "a condition with an `interval` needs a `command`"),
            (false, false, false) => ("", "a condition needs a `command` and an `interval`, or a `source`"),
        };
        check.refuse(path, message);
    }
}
