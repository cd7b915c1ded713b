//! What a scenario and its side file allow one agent, worked out once for its episode.

use std::{collections::BTreeSet, sync::Arc};

use reeve_contracts::{
    Address,
    workflow::{StepLifecycle, WorkflowResult},
};
use reeve_engine::{Error, Scene};
use reeve_sdl::{
    Scenario,
    model::{self, WorkflowStep},
    side_file::{Budget, Hook, Participant},
};
use reeve_store::{AgentRecord, RecordField};
use reeve_wire::gateway::{Refusal, RefusalCode};

use super::{Agent, Assignment, Enrolment, Tool, decode, quoted, tools};

const PARTICIPANTS: &str = "participant.behavior.";
const DEFAULT_CALLS: i64 = 1000;
const NODE_TOOLS: [&str; 6] = ["exec", "read_file", "write_file", "edit_file", "list_files", "search"];
/// No list and no step takes these away.
const ALWAYS: [&str; 2] = ["task", "submit"];
/// It comes with any tool that has output.
const PAGER: &str = "read_output";

/// Where, and as whom, commands run.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Shell {
    pub node: String,
    pub user: String,
    /// The user's home, if `None`.
    pub directory: Option<String>,
}

pub(crate) struct Grants {
    pub(crate) address: Address,
    pub(crate) settings: Participant,
    pub(crate) budget: Budget,
    pub(crate) shells: Vec<Shell>,
    pub(crate) tools: Vec<Arc<dyn Tool>>,
    /// Those of its stage, which run after the side file's, and in its working directory.
    pub(crate) hooks: Vec<Hook>,
    /// Those of its steps that narrow its tools.
    cuts: Vec<Cut>,
}

struct Cut {
    workflow: String,
    step: String,
    tools: BTreeSet<String>,
}

/// A participant's name in its scenario, given that or its address.
pub(crate) fn name_of(participant: &str) -> &str {
    participant.strip_prefix(PARTICIPANTS).unwrap_or(participant)
}

/// Its table in the side file, or the defaults.
pub(crate) fn settings_of(scenario: &Scenario, participant: &str) -> Participant {
    scenario.side_file().participant.get(participant).cloned().unwrap_or_default()
}

impl Grants {
    pub(crate) fn of(scene: &Scene, name: &str, assignment: Option<&Assignment>) -> Result<Self, Error> {
        assignment.map_or_else(|| Self::declared(scene, name), |assignment| Self::assigned(scene, name, assignment))
    }

    pub(crate) fn on_record(scene: &Scene, record: &AgentRecord) -> Result<Self, Error> {
        Self::of(scene, &record.participant, decode::<Enrolment>(&record.enrolment)?.assignment.as_ref())
    }

    /// What its stage and its agent file say, within what its principal may do.
    fn assigned(
        scene: &Scene,
        name: &str,
        Assignment { pipeline, stage, footing, .. }: &Assignment,
    ) -> Result<Self, Error> {
        let (scenario, unfit) = (scene.scenario(), || Error::Internal(format!("`{name}` is no stage's agent")));
        let stage = scenario.project().pipelines.get(pipeline).and_then(|it| it.stage(stage)).ok_or_else(unfit)?;
        let address = format!("{PARTICIPANTS}{name}").parse().map_err(|_| unfit())?;
        let principal = footing.principal.as_deref().map(|name| Self::declared(scene, name)).transpose()?;
        let mut settings = Participant::default();
        (settings.agent, settings.packs) = (stage.agent.clone(), stage.context.packs.clone());
        let mut tools = offer(scenario, &settings, true);
        if let Some(Self { settings: own, budget, tools: allowed, .. }) = &principal {
            (settings.approve, settings.limits, settings.state) =
                (own.approve.clone(), own.limits.clone(), own.state.clone());
            (settings.anonymize, settings.anonymize_terms) = (own.anonymize, own.anonymize_terms.clone());
            (settings.budget, settings.model) = (budget.clone(), own.model.clone());
            let original = |tool: &Arc<dyn Tool>| tools::original_tool(&tool.info().name).to_owned();
            let allowed: BTreeSet<_> = allowed.iter().map(original).collect();
            tools.retain(|tool| own.tools.is_none() || allowed.contains(&original(tool)));
        }
        if tools.iter().all(|tool| ALWAYS.contains(&tool.info().name.as_str()) || tool.info().name == PAGER) {
            tools.retain(|tool| tool.info().name != PAGER);
        }
        let mut budget = settings.budget.clone();
        // The last reply makes no call.
        budget.model_calls = budget.model_calls.into_iter().chain([stage.ralph.max_tool_calls + 1]).min();
        budget.calls.get_or_insert(DEFAULT_CALLS.max(stage.ralph.max_tool_calls));
        let (shells, hooks) = (vec![footing.shell.clone()], stage.tool_hooks(&footing.shell.user));
        Ok(Self { address, settings, budget, shells, tools, hooks, cuts: Vec::new() })
    }

    fn declared(scene: &Scene, name: &str) -> Result<Self, Error> {
        let scenario = scene.scenario();
        let unknown = || {
            let names = quoted(scenario.agents.keys().take(20));
            let others = if names.is_empty() { "none".into() } else { names };
            Error::NotFound(format!("the scenario has no agent `{name:.128}`; it has {others}"))
        };
        let declared = scenario.agents.get(name).ok_or_else(unknown)?;
        let address = format!("{PARTICIPANTS}{name}").parse().map_err(|_| unknown())?;
        let mut settings = settings_of(scenario, name);
        settings.limits.calls_at_once = crate::records::calls_at_once(scene, name, settings.limits.calls_at_once);
        let shells = match &settings.shell {
            None => entrances(scenario, declared),
            Some(shells) => shells
                .iter()
                .map(|it| Shell { node: it.node.clone(), user: it.user.clone(), directory: it.directory.clone() })
                .collect(),
        };
        let mut budget = crate::records::budget(scene, name, settings.budget.clone());
        budget.calls.get_or_insert(DEFAULT_CALLS);
        let tools = offer(scenario, &settings, !shells.is_empty());
        let cuts = cuts(scenario, name, &settings, &tools);
        Ok(Self { address, settings, budget, shells, tools, hooks: Vec::new(), cuts })
    }
}

/// An entrance with no account is root's.
fn entrances(scenario: &Scenario, agent: &model::Agent) -> Vec<Shell> {
    let mut shells = Vec::<Shell>::new();
    for access in agent.interactive_access.values() {
        let node = match access.target_ref.as_str() {
            node if scenario.nodes.contains_key(node) => node,
            qualified => qualified.strip_prefix("nodes.").unwrap_or(qualified),
        };
        let user = access.account_ref.as_deref().map_or("root", |name| {
            let qualified = || scenario.accounts.get(name.strip_prefix("accounts.")?);
            // An account that is gone must not turn into root.
            scenario.accounts.get(name).or_else(qualified).map_or(name, |account| &account.username)
        });
        if shells.iter().all(|shell| shell.node != node) {
            shells.push(Shell { node: node.to_owned(), user: user.to_owned(), directory: None });
        }
    }
    shells
}

fn offer(scenario: &Scenario, settings: &Participant, has_shell: bool) -> Vec<Arc<dyn Tool>> {
    let project = scenario.project();
    let file = settings.agent.as_ref().and_then(|name| project.agents.get(name));
    let listed = settings.tools.as_ref().or(file.and_then(|file| file.tools.as_ref()));
    let is_declared = |name: &str| project.commands().any(|(_, command)| command.name == name);
    let is_offered = |name: &str| match listed {
        _ if ALWAYS.contains(&name) => true,
        _ if name == PAGER => has_shell,
        Some(entries) => entries.iter().any(|entry| project.selects(entry, name)),
        None if !settings.action.is_empty() => settings.binding(project, name).is_some(),
        None => has_shell && (NODE_TOOLS.contains(&name) || (file.is_some() && is_declared(name))),
    };
    tools::all().into_iter().chain(crate::tools::all(scenario)).filter(|tool| is_offered(&tool.info().name)).collect()
}

fn cuts(scenario: &Scenario, name: &str, settings: &Participant, tools: &[Arc<dyn Tool>]) -> Vec<Cut> {
    let is_own =
        |step: &WorkflowStep| scenario.objectives.get(&step.objective).and_then(|it| it.agent_name()) == Some(name);
    let narrows =
        |step: &WorkflowStep| !(step.tool_affordance_refs.is_empty() && step.allowed_action_families.is_empty());
    let cut = |workflow: &str, name: &str, step: &WorkflowStep| {
        let bindings = settings.action.iter().filter(|(action, _)| allows(scenario, step, action));
        let entries: Vec<_> = bindings.flat_map(|(_, binding)| &binding.tools).collect();
        let is_kept = |tool: &String| {
            ALWAYS.contains(&tool.as_str())
                || tool == PAGER
                || entries.iter().any(|it| scenario.project().selects(it, tool))
        };
        let tools = tools.iter().map(|tool| tool.info().name.clone()).filter(is_kept).collect();
        Cut { workflow: format!("orchestration.workflow.{workflow}"), step: name.to_owned(), tools }
    };
    let steps = scenario.workflows.iter().flat_map(|(workflow, it)| it.steps.iter().map(move |step| (workflow, step)));
    let narrowing = steps.filter(|(_, (_, step))| is_own(step) && narrows(step));
    narrowing.map(|(workflow, (name, step))| cut(workflow, name, step)).collect()
}

fn allows(scenario: &Scenario, step: &WorkflowStep, action: &String) -> bool {
    let affords = |reference: &String| {
        let (specification, affordance) = reference.rsplit_once(".tool_affordances.")?;
        let specification = specification.strip_prefix("behavior_specifications.").unwrap_or(specification);
        let affordance = scenario.behavior_specifications.get(specification)?.tool_affordances.get(affordance)?;
        Some(affordance.action_contract_refs.contains(action))
    };
    (step.allowed_action_families.is_empty() || step.allowed_action_families.contains(action))
        && (step.tool_affordance_refs.is_empty()
            || step.tool_affordance_refs.iter().any(|it| affords(it) == Some(true)))
}

impl Agent {
    /// The tools that it has now. Only an agent with a step that narrows them costs a read.
    pub(super) async fn offered(&self) -> Result<Vec<&Arc<dyn Tool>>, Error> {
        let mut running = Vec::new();
        for cut in &self.0.grants.cuts {
            let result = self.store().result(self.venue().name(), RecordField::Workflow, &cut.workflow).await?;
            let result = result.as_ref().map(decode::<WorkflowResult>).transpose()?;
            if result.is_some_and(|it| it.steps.get(&cut.step).is_some_and(|it| it.lifecycle == StepLifecycle::Running))
            {
                running.push(&cut.tools);
            }
        }
        let is_kept = |name: &str| running.is_empty() || running.iter().any(|tools| tools.contains(name));
        Ok(self.0.grants.tools.iter().filter(|tool| is_kept(&tool.info().name)).collect())
    }

    /// One that it has in any step.
    pub(crate) fn tool(&self, name: &str) -> Option<&Arc<dyn Tool>> {
        self.0.grants.tools.iter().find(|tool| tool.info().name == name)
    }

    /// Its shell in `node`, or its first. A node that it may not enter answers as one that does not exist.
    pub(crate) fn shell(&self, node: Option<&str>) -> Result<Shell, Refusal> {
        let shells = self.shells();
        shells.iter().find(|shell| node.is_none_or(|node| shell.node == node)).cloned().ok_or_else(|| {
            let nodes = quoted(shells.iter().map(|shell| &shell.node));
            RefusalCode::NotGranted.because(match nodes.as_str() {
                "" => "you have no shell in any node".to_owned(),
                _ => format!("you have no shell in that node, only in {nodes}"),
            })
        })
    }
}
