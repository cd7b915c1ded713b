//! The environment of a node's processes.

use super::prelude::*;
use crate::model::GeneratedValue;

words! {
    pub enum EnvironmentProvenance {
        Compose = "compose", Image = "image", Operator = "operator", Container = "container", Runtime = "runtime",
        Other = "other", Unknown = "unknown",
    }
}

record! {
    /// A setting of a node's processes, with a literal value or a generated one.
    pub struct EnvironmentVariable {
        name: String [variable_name()],
        value?: String,
        value_from?: Option<GeneratedValue> [omit_blank()],
        value_classification: Var<Sensitivity> = Sensitivity::Unknown,
        provenance: Governed<EnvironmentProvenance> = EnvironmentProvenance::Unknown,
        source?: String,
        description?: String,
    }
    check = Self::check;

    /// A generated file of variables.
    pub struct EnvironmentFile {
        name: String [identifier()],
        value_from: GeneratedValue,
        description?: String,
    }
}

impl EnvironmentVariable {
    fn check(&self, check: &mut Check<'_>) {
        if self.value_from.is_none() {
            return withhold(check, "value", self.value.is_empty(), self.value_classification.as_str());
        }
        check.require(self.value.is_empty(), "value", "a variable has either `value` or `value_from`");
        let is_generated = self.value_classification != Sensitivity::OperatorSecret;
        check.require(is_generated, "value_classification", "a generated value is no `operator_secret`");
    }
}
