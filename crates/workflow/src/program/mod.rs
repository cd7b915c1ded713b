//! What a run carries out: the structure of a scenario's workflows, timeline and objectives.
//!
//! It holds no command and no secret, so a journal can keep it as it is.

mod contract;
mod payloads;

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

pub use payloads::Unreadable;
pub(crate) use payloads::read;
use reeve_contracts::{
    Address,
    workflow::{ExecutionMode, StepOutcome, WorkflowStatus},
};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Program {
    pub(crate) workflows: BTreeMap<Address, Workflow>,
    pub(crate) stories: BTreeMap<Address, Story>,
    pub(crate) scripts: BTreeMap<Address, Script>,
    pub(crate) events: BTreeMap<Address, Event>,
    pub(crate) injects: BTreeMap<Address, Inject>,
    pub(crate) objectives: BTreeMap<Address, Objective>,
}

/// All that the machines know of an action. What it does is the business of whoever carries it out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Terms {
    /// Whether it may run again when a crash has left its outcome unknown.
    pub repeatable: bool,
    /// The wait between a step's attempts.
    pub pause: Duration,
    /// If set, the wait doubles after each attempt, up to this.
    #[serde(default)]
    pub longest_pause: Option<Duration>,
}

impl Terms {
    /// `attempt` counts from 1.
    pub(crate) fn pause_after(&self, attempt: u64) -> Duration {
        let factor = 1 << attempt.saturating_sub(1).min(31);
        self.longest_pause.map_or(self.pause, |longest| self.pause.saturating_mul(factor).min(longest))
    }
}

impl Default for Terms {
    fn default() -> Self {
        Self { repeatable: false, pause: Duration::from_secs(1), longest_pause: None }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Workflow {
    pub name: String,
    pub start: String,
    pub timeout_seconds: Option<u64>,
    /// The ends that are compensated. Empty unless compensation is automatic.
    pub compensate_on: Vec<WorkflowStatus>,
    /// Whether compensation goes on after a failure.
    pub compensation_persists: bool,
    pub steps: BTreeMap<String, Step>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Step {
    /// An `objective` or a `retry` step.
    Pursue(Pursuit),
    Call {
        workflow: Address,
        edges: Edges,
        undo: Option<Address>,
    },
    Parallel {
        branches: Vec<String>,
        join: String,
        on_failure: Option<String>,
    },
    Join {
        next: String,
    },
    Decision {
        when: Predicate,
        then: String,
        otherwise: String,
    },
    Switch {
        cases: Vec<(Predicate, String)>,
        default: String,
    },
    End,
    /// An `end` step that fails its workflow. No scenario has one.
    Fail {
        reason: String,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Pursuit {
    pub objective: Address,
    pub max_attempts: u64,
    /// Its outcome when no attempt succeeds.
    pub defeat: StepOutcome,
    pub mode: ExecutionMode,
    /// `None` if it only checks.
    pub action: Option<Terms>,
    pub edges: Edges,
    pub undo: Option<Address>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Edges {
    pub on_success: String,
    pub on_failure: Option<String>,
}

/// Holds when all of its parts do.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Predicate {
    #[serde(rename = "assertion_addresses")]
    pub assertions: Vec<Address>,
    #[serde(rename = "objective_addresses")]
    pub objectives: Vec<Address>,
    #[serde(rename = "step_state_predicates")]
    pub steps: Vec<StepCondition>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StepCondition {
    pub step_name: String,
    pub outcomes: Vec<StepOutcome>,
    pub min_attempts: Option<u64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Story {
    pub(crate) speed: f64,
    pub(crate) scripts: Vec<Address>,
}

/// Its times are in the scenario's seconds.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Script {
    pub(crate) name: String,
    pub(crate) speed: f64,
    pub(crate) start: f64,
    pub(crate) end: f64,
    pub(crate) events: BTreeMap<Address, f64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Event {
    pub(crate) name: String,
    #[serde(rename = "assertion_addresses")]
    pub(crate) assertions: Vec<Address>,
    #[serde(rename = "inject_addresses")]
    pub(crate) injects: Vec<Address>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Inject {
    pub(crate) name: String,
    pub(crate) action: Option<Terms>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Objective {
    pub(crate) name: String,
    pub(crate) assertions: Vec<Address>,
    /// Those of `assertions` that must hold throughout the window.
    pub(crate) invariants: Vec<Address>,
    /// How many of `assertions` must be true.
    pub(crate) needed: usize,
    /// It runs from the first opening to the last closing among these.
    pub(crate) window: Vec<Span>,
}

/// A stretch of a run that a window can name.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Span {
    Run,
    Story(Address),
    Script(Address),
    /// From an event's firing to the end of its script.
    Firing {
        script: Address,
        event: Address,
    },
    Workflow(Address),
    Step(Address, String),
}

impl Span {
    pub(crate) fn workflow(&self) -> Option<&Address> {
        match self {
            Self::Workflow(workflow) | Self::Step(workflow, _) => Some(workflow),
            _ => None,
        }
    }

    pub(crate) fn is_on_timeline(&self) -> bool {
        matches!(self, Self::Story(_) | Self::Script(_) | Self::Firing { .. })
    }
}

impl Step {
    /// The workflow that undoes it.
    pub(crate) fn undo(&self) -> Option<&Address> {
        match self {
            Self::Pursue(Pursuit { undo, .. }) | Self::Call { undo, .. } => undo.as_ref(),
            _ => None,
        }
    }

    /// Whether it has a state in its workflow's result.
    pub(crate) fn is_observable(&self) -> bool {
        matches!(self, Self::Pursue(_) | Self::Call { .. } | Self::Parallel { .. })
    }
}

impl Program {
    /// Workflows that no plan declares. Each objective that they pursue holds if the assertion of its own address does.
    pub fn of_workflows(workflows: BTreeMap<Address, Workflow>) -> Self {
        let objective = |step: &Step| {
            let Step::Pursue(Pursuit { objective: address, .. }) = step else { return None };
            let (name, assertions) = (address.to_string(), vec![address.clone()]);
            Some((
                address.clone(),
                Objective { name, assertions, invariants: Vec::new(), needed: 1, window: Vec::new() },
            ))
        };
        let objectives =
            workflows.values().flat_map(|workflow| workflow.steps.values()).filter_map(objective).collect();
        Self { workflows, objectives, ..Self::default() }
    }

    pub fn workflow(&self, address: &Address) -> Option<&Workflow> {
        self.workflows.get(address)
    }

    /// What a run starts: every story, and every workflow that no step calls or compensates with.
    pub fn roots(&self) -> BTreeSet<Address> {
        let steps = self.workflows.values().flat_map(|workflow| workflow.steps.values());
        let used = steps.flat_map(|step| match step {
            Step::Call { workflow, undo, .. } => [Some(workflow), undo.as_ref()],
            other => [None, other.undo()],
        });
        let used: BTreeSet<_> = used.flatten().collect();
        self.workflows.keys().filter(|workflow| !used.contains(workflow)).chain(self.stories.keys()).cloned().collect()
    }

    /// The addresses of this program that `other` lacks, or has otherwise.
    pub(crate) fn differences(&self, other: &Self) -> BTreeSet<Address> {
        fn of<'a, T: PartialEq>(
            ours: &'a BTreeMap<Address, T>,
            theirs: &'a BTreeMap<Address, T>,
        ) -> impl Iterator<Item = Address> {
            ours.iter().filter(|(address, it)| theirs.get(*address) != Some(it)).map(|(address, _)| address.clone())
        }
        let timeline = of(&self.stories, &other.stories).chain(of(&self.scripts, &other.scripts));
        timeline.chain(of(&self.workflows, &other.workflows)).chain(of(&self.objectives, &other.objectives)).collect()
    }

    pub fn workflows(&self) -> impl Iterator<Item = &Address> {
        self.workflows.keys()
    }

    pub fn inject_names(&self) -> impl Iterator<Item = &str> {
        self.injects.values().map(|inject| inject.name.as_str())
    }

    /// The address of the inject of this name.
    pub fn inject(&self, name: &str) -> Option<&Address> {
        self.injects.iter().find(|(_, inject)| inject.name == name).map(|(address, _)| address)
    }
}
