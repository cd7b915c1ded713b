//! A project's pipelines and their output contracts, in Studio's file formats.

mod checks;
mod completion;
mod condition;
mod contract;
mod input;
mod stages;

pub(crate) use checks::{Claims, check};
pub use condition::Condition;
pub use contract::{
    Contract, ExpectedOutputs, FieldType, OutputField, PostValidation, RejectionDetection, Schema, ToolCalls, Validator,
};
pub use input::{InputTemplate, find, read_input, yaml_text};
pub use stages::{
    Call, CallFailure, Context, Entry, Executor, FanFailure, Group, Hook, Hooks, Include, InputField, InputSchema,
    InputType, MapStage, Mode, Pipeline, Ralph, Repo, RetryStrategy, Runtime, Stage, StageTools, Startup, Step,
};

/// The name of the scenario that a folder's pipelines run in when no other is up. Its side file is named after it.
pub const SCENARIO_FILE: &str = "pipelines.sdl.yaml";

/// Stands for that scenario where the folder has none.
pub const ONE_NODE: &str =
    "name: pipelines\nnodes:\n  workspace: {type: compute}\ninfrastructure:\n  workspace: {count: 1}\n";

/// The workflow steps that one pipeline may compile to, with its groups unrolled.
pub const MAX_STEPS: usize = 1000;

/// The size of a script of the project's own, which is given to its node as one argument.
pub(crate) const MAX_SCRIPT_BYTES: usize = 120 << 10;
