//! Reads a side file, and holds its names to the scenario and its project.

use std::collections::HashSet;

use toml::{
    Spanned,
    de::{DeTable, DeValue},
};

use super::{SideFile, actions, agent_names, webhooks};
use crate::{
    decode::{ROOT_LABEL, decode},
    limits,
    model::{Document, ExecutionMode, Map, StepType},
    project::Project,
    report::{Code, Findings},
    sources::SIDE_FILE,
    tree::{Span, Tree, Value},
};

/// A side file whose names are still to be checked against its scenario.
pub(crate) struct Unchecked {
    tree: Tree,
    side_file: SideFile,
}

impl Unchecked {
    /// An empty text gives the defaults.
    pub(crate) fn read(text: &str, findings: &mut Findings) -> Option<Self> {
        if text.len() > limits::FILE_BYTES {
            findings.error(Code::Limit, Span::new(SIDE_FILE, 0..0), "the side file is too large");
            return None;
        }
        let table = DeTable::parse(text).map_err(|error| {
            let span = Span::new(SIDE_FILE, error.span().unwrap_or_default());
            findings.error(Code::SideFile, span, format!("this is not TOML: {}", error.message()));
        });
        let mut tree = to_tree(&Spanned::new(0..0, DeValue::Table(table.ok()?.into_inner())));
        if refuse_steps_without_workflow(&tree, findings) {
            return None;
        }
        let side_file = decode(&mut tree, ROOT_LABEL, findings)?;
        Some(Self { tree, side_file })
    }

    /// The folder that `project` names, and where it does.
    pub(crate) fn project(&self) -> Option<(&str, Span)> {
        Some((self.side_file.project.as_deref()?, self.tree.nearest("project").span))
    }

    /// For a side file that has no scenario, and so may have only these keys.
    pub(crate) fn alone(self, keys: &[&str], findings: &mut Findings) -> SideFile {
        for (key, entry) in self.tree.entries().into_iter().flatten().filter(|(key, _)| !keys.contains(&key.as_str())) {
            let hint = format!("it may have {}", crate::decode::listed(keys.iter().copied(), "and"));
            findings.error(Code::SideFile, entry.key_span, format!("this file has no use for `{key}`")).hint(hint);
        }
        self.side_file
    }

    pub(crate) fn check(mut self, document: &Document, project: &Project, findings: &mut Findings) -> SideFile {
        let table = |name| self.tree.get(name).and_then(Tree::entries).into_iter().flatten();
        let nodes = || document.nodes.values();
        let features = nodes().flat_map(|node| node.features.keys()).map(String::as_str).collect();
        check_bound(&self.tree, "feature", &document.features, &features, findings);
        let injects = nodes().flat_map(|node| node.injects.keys()).map(String::as_str).collect();
        check_bound(&self.tree, "inject", &document.injects, &injects, findings);
        for (name, steps) in table("step") {
            let Some(workflow) = find(&document.workflows, "workflow", name, steps.key_span, findings) else {
                continue;
            };
            for (name, task) in steps.entries().into_iter().flatten() {
                let step = find(&workflow.steps, "step", name, task.key_span, findings);
                if step.is_some_and(|step| !matches!(step.r#type, StepType::Objective | StepType::Retry)) {
                    findings.error(Code::SideFile, task.key_span, "only an `objective` or `retry` step runs a command");
                } else if let Some(pipeline) = task.get("pipeline") {
                    let objective = step.and_then(|step| document.objectives.get(&step.objective));
                    let agent = objective.filter(|_| task.get("node").is_none()).map(|it| it.agent_name());
                    check_pipeline(pipeline, agent, document, project, findings);
                } else if let Some(step) = step.filter(|step| step.execution_mode != ExecutionMode::Scripted) {
                    let message = format!("a step in `{}` mode prescribes no command", step.execution_mode);
                    findings.error(Code::SideFile, task.key_span, message);
                }
                let Some(node) = task.get("node") else { continue };
                let found = find(&document.nodes, "node", node.text().unwrap_or_default(), node.span, findings);
                if found.is_some_and(|node| node.is_switch()) {
                    findings.error(Code::SideFile, node.span, "a switch cannot run a command");
                }
            }
        }
        agent_names::check(&self.tree, &self.side_file, document, project, findings);
        actions::check(&self.tree, &self.side_file, document, project, findings);
        webhooks::settle(&self.tree, &mut self.side_file, document, project, findings);
        self.side_file
    }
}

/// `agent` is that of the step's objective, if the pipeline is to run as that.
pub(super) fn check_pipeline(
    named: &Tree,
    agent: Option<Option<&str>>,
    document: &Document,
    project: &Project,
    findings: &mut Findings,
) {
    let name = named.text().unwrap_or_default();
    if !project.pipelines.contains_key(name) && !project.is_partial {
        let meant = findings.nearest(name, project.pipelines.keys().map(String::as_str));
        let message = format!("the project has no `pipelines/{name}.pipeline.yaml`");
        findings.error(Code::SideFile, named.span, message).suggest(meant);
    }
    let why = match agent {
        Some(None) => "the step's objective has no agent for the pipeline to run as".to_owned(),
        Some(Some(agent)) if document.has_action_contracts(agent) => {
            format!("`{agent}` acts only by its action contracts, so no pipeline can run as it")
        }
        _ => return,
    };
    findings.error(Code::SideFile, named.span, why).hint("give the step a `node`");
}

/// `[step.NAME]` would otherwise be read as a workflow whose steps are called `node` and `run`.
fn refuse_steps_without_workflow(tree: &Tree, findings: &mut Findings) -> bool {
    let tables = tree.get("step").and_then(Tree::entries).into_iter().flatten();
    let mut any = false;
    for (name, table) in tables.filter(|(_, table)| {
        ["run", "pipeline"].iter().any(|key| table.get(key).is_some_and(|it| it.entries().is_none()))
    }) {
        findings
            .error(Code::SideFile, table.key_span, "a step's table names its workflow too")
            .hint(format!("write `[step.WORKFLOW.{name}]`"));
        any = true;
    }
    any
}

/// A command that no node binds would seem to succeed, having run nowhere.
fn check_bound<T>(tree: &Tree, noun: &str, declared: &Map<T>, bound: &HashSet<&str>, findings: &mut Findings) {
    for (name, task) in tree.get(noun).and_then(Tree::entries).into_iter().flatten() {
        if find(declared, noun, name, task.key_span, findings).is_some() && !bound.contains(name.as_str()) {
            findings
                .warning(Code::NeverRuns, task.key_span, format!("no node binds `{name}`, so this runs nowhere"))
                .hint(format!("add it to a node's `{noun}s`"));
        }
    }
}

pub(super) fn find<'a, T>(
    declared: &'a Map<T>,
    noun: &str,
    name: &str,
    span: Span,
    findings: &mut Findings,
) -> Option<&'a T> {
    if !declared.contains_key(name) {
        let meant = findings.nearest(name, declared.keys().map(String::as_str));
        findings.error(Code::SideFile, span, format!("the scenario has no {noun} `{name}`")).suggest(meant);
    }
    declared.get(name)
}

/// A date, or a number that is out of range, becomes `null`, which no field takes.
fn to_tree(toml: &Spanned<DeValue<'_>>) -> Tree {
    let value = match toml.get_ref() {
        DeValue::String(text) => Value::Text(text.to_string()),
        DeValue::Integer(it) => i64::from_str_radix(it.as_str(), it.radix()).map(Value::Int).unwrap_or_default(),
        DeValue::Float(number) => number.as_str().parse().map(Value::Float).unwrap_or_default(),
        DeValue::Boolean(flag) => Value::Bool(*flag),
        DeValue::Datetime(_) => Value::Null,
        DeValue::Array(items) => Value::List(items.iter().map(to_tree).collect()),
        DeValue::Table(table) => {
            let entries = table.iter().map(|(key, entry)| {
                (key.get_ref().to_string(), Tree { key_span: Span::new(SIDE_FILE, key.span()), ..to_tree(entry) })
            });
            Value::Map(Box::new(entries.collect()))
        }
    };
    Tree::new(value, Span::new(SIDE_FILE, toml.span()))
}
