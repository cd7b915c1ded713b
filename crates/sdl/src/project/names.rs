//! The names of tools.

use crate::decode::words;

/// The tools that the gateway itself has. No declared tool may take one of these names.
pub(super) const GATEWAY_TOOLS: &[&str] = &[
    "agents",
    "critique",
    "delegate",
    "edit_file",
    "escalate",
    "exec",
    "list_files",
    "lock",
    "progress",
    "read_file",
    "read_output",
    "recall",
    "receive",
    "remember",
    "run_pipeline",
    "search",
    "send",
    "state_get",
    "state_set",
    "state_watch",
    "submit",
    "task",
    "unlock",
    "wait",
    "write_file",
];

words! {
    /// Studio's own tools, which the gateway has under these names too.
    pub enum Builtin {
        RunCommand = "shell-run_command",
        ReadFile = "repo_manager-read_file",
        WriteFile = "repo_manager-write_file",
        ListFiles = "repo_manager-list_files",
        ApplyPatch = "repo_manager-apply_patch",
        SearchCodebase = "search-search_codebase",
        RunPipeline = "studio_run-run_pipeline",
    }
}

impl Builtin {
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|builtin| builtin.as_str() == name)
    }

    pub(super) fn plugin(self) -> &'static str {
        self.as_str().split_once('-').map_or("", |(plugin, _)| plugin)
    }
}

/// In a tool's name, a dot equals a dash.
pub fn canonical(name: &str) -> String {
    name.replace('.', "-")
}

/// Whether models' providers take it as the name of a tool.
pub(super) fn is_tool_name(name: &str) -> bool {
    (1..=64).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c))
}
