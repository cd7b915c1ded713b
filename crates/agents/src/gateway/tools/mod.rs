//! The gateway's own tools: the brief, those that act in a node, and those that reach agents and people.

mod escalate;
mod exec;
mod files;
mod finding;
mod output;
mod peers;
mod pipeline;
mod task;

use std::sync::Arc;

use reeve_sdl::project::{Builtin as Alias, Project};

pub use self::pipeline::ChildRuns;
use super::{Builtin, Tool, builtin, tool::named};

/// In the order in which they are listed.
pub(super) fn all() -> Vec<Arc<dyn Tool>> {
    vec![
        builtin::<task::Task>(),
        builtin::<exec::Exec>(),
        builtin::<files::ReadFile>(),
        builtin::<files::WriteFile>(),
        builtin::<files::EditFile>(),
        builtin::<finding::ListFiles>(),
        builtin::<finding::Search>(),
        builtin::<output::ReadOutput>(),
        builtin::<peers::Agents>(),
        builtin::<peers::Delegate>(),
        builtin::<pipeline::RunPipeline>(),
        builtin::<escalate::Escalate>(),
        builtin::<task::Submit>(),
        named::<exec::Exec>(Alias::RunCommand.as_str()),
        named::<files::ReadFile>(Alias::ReadFile.as_str()),
        named::<files::WriteFile>(Alias::WriteFile.as_str()),
        named::<finding::ListFiles>(Alias::ListFiles.as_str()),
        builtin::<files::ApplyPatch>(),
        named::<finding::Search>(Alias::SearchCodebase.as_str()),
        named::<pipeline::RunPipeline>(Alias::RunPipeline.as_str()),
    ]
}

/// Whether `entry` names a tool or the tool that it stands for, so that no alias walks round a hook or an approval.
pub(super) fn selects(project: &Project, entry: &str, tool: &str) -> bool {
    project.selects(entry, tool) || project.selects(entry, original_tool(tool))
}

/// The tool that an alias stands for. Any other name stands for itself.
pub fn original_tool(tool: &str) -> &str {
    match Alias::named(tool) {
        Some(Alias::RunCommand) => exec::Exec::NAME,
        Some(Alias::ReadFile) => files::ReadFile::NAME,
        Some(Alias::WriteFile) => files::WriteFile::NAME,
        Some(Alias::ListFiles) => finding::ListFiles::NAME,
        Some(Alias::ApplyPatch) => files::EditFile::NAME,
        Some(Alias::SearchCodebase) => finding::Search::NAME,
        Some(Alias::RunPipeline) => pipeline::RunPipeline::NAME,
        _ => tool,
    }
}
