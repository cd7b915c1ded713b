//! Holds the names in the tables about agents to the scenario and its project.

use super::{Participant, SideFile, fits, hook_values, unchecked::find};
use crate::{
    model::Document,
    project::Project,
    report::{Code, Findings},
    tree::Tree,
};

pub(super) fn check(
    tree: &Tree,
    side_file: &SideFile,
    document: &Document,
    project: &Project,
    findings: &mut Findings,
) {
    for (name, table) in tree.get("participant").and_then(Tree::entries).into_iter().flatten() {
        let agent = find(&document.agents, "agent", name, table.key_span, findings);
        for (action, binding) in table.get("action").and_then(Tree::entries).into_iter().flatten() {
            let contract = find(&document.action_contracts, "action contract", action, binding.key_span, findings);
            if contract.is_some() && agent.is_some_and(|agent| !agent.actions.contains(action)) {
                findings.error(Code::SideFile, binding.key_span, format!("`{action}` is not an action of `{name}`"));
            }
        }
        for (edge, others) in [("talks_to", &Participant::MAILBOXES[..]), ("delegates_to", &[])] {
            for (_, peer) in table.select(edge) {
                match peer.text().unwrap_or_default() {
                    other if others.contains(&other) => {}
                    other if other == name => _ = findings.error(Code::SideFile, peer.span, "this names itself"),
                    other => _ = find(&document.agents, "agent", other, peer.span, findings),
                }
            }
        }
        // A side file with no models of its own refers to the server's, which are not known here.
        if let Some(model) = table.get("model").filter(|_| !side_file.model.is_empty())
            && let Some(name) = model.text().filter(|name| !side_file.model.contains_key(*name))
        {
            let meant = findings.nearest(name, side_file.model.keys().map(String::as_str));
            findings.error(Code::SideFile, model.span, format!("there is no `[model.{name}]`")).suggest(meant);
        }
    }
    if !project.is_partial {
        check_project(tree, side_file, project, findings);
        hook_values::check(tree, side_file, project, findings);
    }
    let hooks = tree.select("hook/node").into_iter().map(|(_, node)| node);
    for node in of_participants(tree, "shell/node").into_iter().chain(hooks) {
        let name = node.text().unwrap_or_default();
        if find(&document.nodes, "node", name, node.span, findings).is_some_and(|node| node.is_switch()) {
            findings.error(Code::SideFile, node.span, "a switch cannot run a command");
        }
    }
}

/// What each participant's table has at `path`, with a list as its items.
fn of_participants<'a>(tree: &'a Tree, path: &str) -> Vec<&'a Tree> {
    let tables = tree.get("participant").into_iter().flat_map(Tree::children);
    tables.flat_map(|table| table.select(path)).map(|(_, found)| found).collect()
}

fn check_project(tree: &Tree, side_file: &SideFile, project: &Project, findings: &mut Findings) {
    for named in [of_participants(tree, "agent"), of_participants(tree, "reviewer/agent")].concat() {
        let Some(name) = named.text() else { continue };
        let Some(agent) = project.agents.get(name) else {
            let meant = findings.nearest(name, project.agents.keys().map(String::as_str));
            let message = format!("the project has no `agents/{name}.agent.yaml`");
            findings.error(Code::SideFile, named.span, message).suggest(meant);
            continue;
        };
        if let Some(provider) = agent.provider.as_ref().filter(|provider| !side_file.model.contains_key(*provider)) {
            let message = format!("this agent's provider is `{provider}`, and there is no `[model.{provider}]`");
            findings.warning(Code::SideFile, named.span, message);
        }
    }
    let hooks = side_file.hook.iter().zip(tree.get("hook").into_iter().flat_map(Tree::children));
    let of_tools = hooks.filter(|(hook, _)| hook.on.is_about_tools()).filter_map(|(_, table)| table.get("match"));
    let bindings = of_participants(tree, "action").into_iter().flat_map(Tree::children);
    let bound = bindings.flat_map(|binding| binding.select("tools")).map(|(_, tool)| tool);
    let lists = [of_participants(tree, "tools"), of_participants(tree, "approve")].concat();
    for named in lists.into_iter().chain(bound).chain(of_tools) {
        let name = named.text().unwrap_or_default();
        if !project.tool_names().any(|tool| project.selects(name, tool)) {
            let meant = findings.nearest(name, project.tool_names());
            findings.error(Code::SideFile, named.span, format!("there is no tool `{name}`")).suggest(meant);
        }
    }
}

impl Project {
    /// Whether an entry in a list of tools covers `tool`. It may be a name, a pattern or a plugin.
    pub fn selects(&self, entry: &str, tool: &str) -> bool {
        self.expand(entry).iter().any(|pattern| fits(pattern, tool))
    }
}
