//! What a scenario's steps, injects and conditions do, as commands for a backend.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use reeve_backend::Command;
use reeve_contracts::{Address, Resource, ResourceType, Waiver};
use reeve_sdl::Scenario;
use reeve_workflow::{Action, Probe, Terms};

use crate::generation::{Generation, name_of};

/// What stands behind an action. Another way of doing a step is another variant.
#[derive(Debug)]
pub(super) enum Deed {
    /// Each in its node, all at once.
    Commands(Vec<(String, Command)>, Terms),
    /// The step is this participant's.
    Episode(Address),
    /// The engine's [`Contractor`](super::Contractor) does it.
    Errand { workflow: String, step: String, pause: Duration },
}

impl Deed {
    pub(super) fn terms(&self) -> Terms {
        match self {
            Self::Commands(_, terms) => *terms,
            // After a crash, it is only waited for again.
            Self::Episode(_) => Terms { repeatable: true, ..Terms::default() },
            Self::Errand { pause, .. } => Terms { repeatable: true, pause: *pause, ..Terms::default() },
        }
    }
}

pub(super) fn deeds(scenario: &Scenario, resources: &[Resource]) -> BTreeMap<Action, Deed> {
    let mut bound = BTreeMap::<&str, Vec<(&str, &str)>>::new();
    for (node, declared) in &scenario.nodes {
        declared.injects.iter().for_each(|(inject, role)| bound.entry(inject).or_default().push((node, role)));
    }
    let mut deeds = BTreeMap::new();
    for resource in resources {
        let address = &resource.address;
        match resource.resource_type {
            ResourceType::Workflow => {
                let workflow = name_of(resource).unwrap_or_default();
                for step in scenario.workflows.get(workflow.as_str()).into_iter().flat_map(|it| it.steps.keys()) {
                    let action = Action::Step { workflow: address.clone(), step: step.clone() };
                    deeds.extend(step_deed(scenario, &workflow, step).map(|deed| (action, deed)));
                }
            }
            ResourceType::Inject => {
                let inject = name_of(resource).unwrap_or_default();
                let deed = inject_deed(scenario, &inject, &bound.remove(inject.as_str()).unwrap_or_default());
                deeds.extend(deed.map(|deed| (Action::Inject(address.clone()), deed)));
            }
            _ => {}
        }
    }
    deeds
}

fn step_deed(scenario: &Scenario, workflow: &str, step: &str) -> Option<Deed> {
    let Some(task) = scenario.side_file().step.get(workflow).and_then(|steps| steps.get(step)) else {
        let objective = scenario.objectives.get(&scenario.workflows.get(workflow)?.steps.get(step)?.objective)?;
        return format!("participant.behavior.{}", objective.agent_name()?).parse().ok().map(Deed::Episode);
    };
    let pause = task.time_between_attempts();
    let Some((run, node)) = task.run.as_ref().zip(task.node.as_ref()) else {
        return Some(Deed::Errand { workflow: workflow.into(), step: step.into(), pause });
    };
    let user = Some(task.user.clone()).filter(|user| user != "root");
    let command = command(run.argv(), user, &[], task.time_limit());
    let terms = Terms { repeatable: task.repeatable, pause, ..Terms::default() };
    Some(Deed::Commands(vec![(node.clone(), command)], terms))
}

/// `bindings` are nodes, each with a role.
fn inject_deed(scenario: &Scenario, inject: &str, bindings: &[(&str, &str)]) -> Option<Deed> {
    let (task, environment) = (scenario.side_file().inject.get(inject)?, &scenario.injects.get(inject)?.environment);
    let mut commands = Vec::new();
    for &(node, role) in bindings {
        let command = command(task.run.argv(), user(scenario, node, role), environment, task.time_limit());
        match scenario.infrastructure.get(node).and_then(|it| it.count.value()).unwrap_or(1) {
            1 => commands.push((node.to_owned(), command)),
            count => commands.extend((1..=count).map(|index| (format!("{node}-{index}"), command.clone()))),
        }
    }
    Some(Deed::Commands(commands, Terms { repeatable: task.repeatable, ..Terms::default() }))
}

/// `None` for a condition that has only a `source`.
pub(super) fn probe_command(scenario: &Scenario, probe: &Probe) -> Option<Command> {
    let argv = vec!["/bin/sh".into(), "-c".into(), probe.command.clone()?];
    Some(command(argv, user(scenario, &probe.node, &probe.role), &probe.environment, probe.timeout))
}

/// A role that is gone must not turn into root, so its own name stands in, and the command fails.
fn user(scenario: &Scenario, node: &str, role: &str) -> Option<String> {
    let declared = scenario.nodes.get(node).and_then(|node| node.roles.get(role));
    (!role.is_empty()).then(|| declared.map_or(role, |role| &role.username).to_owned())
}

fn command(argv: Vec<String>, user: Option<String>, settings: &[String], timeout: Duration) -> Command {
    let mut command = Command::new(argv);
    let settings = settings.iter().filter_map(|setting| as_variable(setting));
    command.environment = settings.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
    (command.user, command.timeout) = (user, Some(timeout));
    command
}

fn as_variable(setting: &str) -> Option<(&str, &str)> {
    setting.split_once('=').filter(|(name, _)| !name.is_empty())
}

/// The nodes where an agent is root, and so could forge what a probe sees.
pub(super) fn exposed_nodes(scenario: &Scenario) -> BTreeSet<String> {
    let is_root = |account: &str| {
        let account = scenario.accounts.get(account.strip_prefix("accounts.").unwrap_or(account));
        account.is_none_or(|account| account.username == "root")
    };
    let granted = |agent: &str| scenario.side_file().participant.get(agent)?.shell.as_ref();
    let by_default = scenario.agents.iter().filter(|(name, _)| granted(name).is_none());
    let entrances = by_default.flat_map(|(_, agent)| agent.interactive_access.values());
    let as_root = entrances.filter(|access| access.account_ref.as_deref().is_none_or(is_root));
    let entered = as_root.map(|access| access.target_ref.strip_prefix("nodes.").unwrap_or(&access.target_ref));
    let shells = scenario.agents.keys().filter_map(|name| granted(name)).flatten();
    let steps = scenario.side_file().step.values().flat_map(|steps| steps.values());
    let errands =
        steps.filter(|task| task.run.is_none() && task.user == "root").filter_map(|task| task.node.as_deref());
    entered
        .chain(errands)
        .chain(shells.filter(|shell| shell.user == "root").map(|shell| shell.node.as_str()))
        .map(str::to_owned)
        .collect()
}

/// What conditions and injects ask for and do not get.
pub(crate) fn disclosures(generation: &Generation) -> Vec<Waiver> {
    let (scenario, mut waivers) = (generation.scenario(), Vec::new());
    for resource in generation.compiled.resources() {
        let (unrun, environment) = match resource.resource_type {
            ResourceType::ConditionBinding => {
                let Some(condition) = scenario.conditions.get(&name_of(resource).unwrap_or_default()) else { continue };
                let why = "it names a package and has no command, so it is not probed and has no verdict";
                (condition.source.is_some().then_some(why), &condition.environment)
            }
            ResourceType::Inject => {
                let name = name_of(resource).unwrap_or_default();
                let Some(inject) = scenario.injects.get(&name) else { continue };
                let is_unrun = inject.source.is_some() && !scenario.side_file().inject.contains_key(&name);
                (is_unrun.then_some("it names a package, and the side file gives it no `run`"), &inject.environment)
            }
            _ => continue,
        };
        waivers.extend(unrun.map(|why| Waiver::new(&resource.address, "source", why)));
        if environment.iter().any(|setting| as_variable(setting).is_none()) {
            waivers.push(Waiver::new(
                &resource.address,
                "environment",
                "a setting that is not `NAME=VALUE` is left out",
            ));
        }
    }
    waivers
}
