//! The binding of tools to an agent's action contracts.

use super::{ActionBinding, Participant, SideFile};
use crate::{
    model::Document,
    project::{Builtin, Project},
    report::{Code, Findings},
    tree::Tree,
};

const NODE_TOOLS: [&str; 6] = ["exec", "read_file", "write_file", "edit_file", "list_files", "search"];

impl Document {
    /// Whether an agent's `actions` name contracts. In a scenario that has none, they are free text.
    #[doc(hidden)]
    pub fn has_action_contracts(&self, agent: &str) -> bool {
        self.agents.get(agent).is_some_and(|it| it.actions.iter().any(|name| self.action_contracts.contains_key(name)))
    }
}

impl Project {
    pub fn acts_in_node(&self, tool: &str) -> bool {
        NODE_TOOLS.contains(&tool)
            || Builtin::named(tool).is_some_and(|alias| alias != Builtin::RunPipeline)
            || self.commands().any(|(_, it)| it.name == tool)
    }
}

impl Participant {
    /// The action contract that a tool carries out, by name, and how.
    pub fn binding(&self, project: &Project, tool: &str) -> Option<(&str, &ActionBinding)> {
        self.bindings(project, tool).next()
    }

    fn bindings(&self, project: &Project, tool: &str) -> impl Iterator<Item = (&str, &ActionBinding)> {
        let bindings = self.action.iter().map(|(name, binding)| (name.as_str(), binding));
        bindings.filter(move |(_, binding)| binding.tools.iter().any(|entry| project.selects(entry, tool)))
    }
}

pub(super) fn check(
    tree: &Tree,
    side_file: &SideFile,
    document: &Document,
    project: &Project,
    findings: &mut Findings,
) {
    for (name, settings) in &side_file.participant {
        let Some(table) = tree.get("participant").and_then(|all| all.get(name)) else { continue };
        let written = |action: &str| table.get("action").and_then(|all| all.get(action)).unwrap_or(table);
        for (action, binding) in &settings.action {
            let Some(contract) = document.action_contracts.get(action) else { continue };
            let ids: Vec<_> = contract.preconditions.iter().map(|it| it.precondition_id.as_str()).collect();
            check_preconditions(action, binding, &ids, written(action), findings);
        }
        for tool in project.tool_names() {
            let bound: Vec<_> = settings.bindings(project, tool).collect();
            if let [(first, _), (second, _), ..] = bound[..] {
                findings.error(
                    Code::SideFile,
                    written(second).key_span,
                    format!("`{tool}` already carries out `{first}`"),
                );
            }
            let mut listed = table.select("tools").into_iter().map(|(_, entry)| entry);
            if bound.is_empty()
                && document.has_action_contracts(name)
                && project.acts_in_node(tool)
                && let Some(entry) = listed.find(|entry| project.selects(entry.text().unwrap_or_default(), tool))
            {
                findings
                    .error(
                        Code::SideFile,
                        entry.span,
                        format!("`{name}` acts only by its action contracts, and none has `{tool}`"),
                    )
                    .hint(format!("add `action.ACTION.tools = [\"{tool}\"]`"));
            }
        }
    }
}

fn check_preconditions(action: &str, binding: &ActionBinding, ids: &[&str], table: &Tree, findings: &mut Findings) {
    let assumed = table.select("assume").into_iter().filter_map(|(_, id)| Some((id.text()?, id.span)));
    let checked =
        table.get("check").and_then(Tree::entries).into_iter().flatten().map(|(id, it)| (id.as_str(), it.key_span));
    for (id, span) in assumed.chain(checked).filter(|(id, _)| !ids.contains(id)) {
        let meant = findings.nearest(id, ids.iter().copied());
        findings.error(Code::SideFile, span, format!("`{action}` has no precondition `{id}`")).suggest(meant);
    }
    for id in ids {
        match (binding.assume.iter().any(|it| it == id), binding.check.contains_key(*id)) {
            (true, true) => {
                _ = findings.error(Code::SideFile, table.key_span, format!("`{id}` is both assumed and checked"))
            }
            (false, false) => {
                let message = format!("`{id}` is neither assumed nor checked, so every call of `{action}` is refused");
                findings.warning(Code::SideFile, table.key_span, message).hint("add it to `assume` or `check`");
            }
            _ => {}
        }
    }
}
