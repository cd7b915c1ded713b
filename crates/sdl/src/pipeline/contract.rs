//! `contracts/NAME.contract.yaml`: what a stage's output must be, and what verdict it gives.

use crate::model::prelude::*;

words! {
    pub enum FieldType { String = "string", Number = "number", Integer = "integer", Boolean = "boolean", Array = "array", Object = "object" }
}

record! {
    pub struct Contract {
        name?: String,
        description?: String,
        version?: Json,
        schema: Schema = defaults::<Schema>(),
        validators?: Vec<Validator>,
        expected_outputs: ExpectedOutputs = defaults::<ExpectedOutputs>(),
        tool_calls: ToolCalls = defaults::<ToolCalls>(),
        /// Prose for the prompt. Nothing checks it.
        custom_rules?: Vec<Json>,
        post_validation: PostValidation = defaults::<PostValidation>(),
    }

    pub struct Schema {
        required_fields?: Vec<String>,
        fields?: Map<OutputField>,
    }

    /// What a field must be, if it is there.
    pub struct OutputField {
        r#type?: Option<FieldType> [omit_blank()],
        description?: String [omit_blank()],
        r#enum?: Vec<Json> [omit_blank()],
        items?: Option<Box<OutputField>> [omit_blank()],
        required_fields?: Vec<String> [omit_blank()],
        fields?: Map<OutputField> [omit_blank()],
    }

    /// A command that reads the output as JSON, and prints `{valid, errors}`.
    pub struct Validator {
        name?: String,
        description?: String,
        command: String [non_blank()],
        timeout_ms: i64 [min(1), max(3_600_000)] = 30_000,
    }

    pub struct ExpectedOutputs {
        /// Patterns that each must match a file in the workspace.
        files?: Vec<String> [non_blank()],
    }

    /// Only calls that succeeded count.
    pub struct ToolCalls {
        minimum?: i64 [min(0)],
        maximum?: Option<i64> [min(0)],
        required_tools?: Vec<String>,
        /// One tool of each is required.
        required_tool_groups?: Vec<Vec<String>>,
        /// What counts toward `minimum`. By default, every tool.
        counted_tools?: Vec<String>,
    }
    check = |it: &ToolCalls, check: &mut Check<'_>| {
        check.require(it.maximum.is_none_or(|most| most >= it.minimum), "maximum", "`maximum` is less than `minimum`");
        check.require(it.required_tool_groups.iter().all(|group| !group.is_empty()), "required_tool_groups", "a group of tools is empty");
    };

    pub struct PostValidation {
        rejection_detection?: Option<RejectionDetection>,
    }

    pub struct RejectionDetection {
        field?: Option<String> [non_blank()],
        approved_values?: Vec<Json>,
        rejected_values?: Vec<Json>,
        /// A list whose having items is a rejection.
        reject_if_non_empty?: Option<String> [non_blank()],
        summary_field?: Option<String>,
        details_field?: Option<String>,
    }
    check = |it: &RejectionDetection, check: &mut Check<'_>| {
        let has_values = !(it.approved_values.is_empty() && it.rejected_values.is_empty());
        check.require(!has_values || it.field.is_some(), "", "values to approve or reject need a `field`");
        let why = "this can reject nothing: give it `approved_values`, `rejected_values` or `reject_if_non_empty`";
        check.require(has_values || it.reject_if_non_empty.is_some(), "", why);
    };
}

impl Contract {
    pub fn verdict(&self) -> Option<&RejectionDetection> {
        self.post_validation.rejection_detection.as_ref()
    }
}
