//! What a run carries out: the structure of a scenario's workflows, timeline and objectives.
//!
//! It holds no command and no secret, so a journal can keep it as it is.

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
}

impl Default for Terms {
    fn default() -> Self {
        Self { repeatable: false, pause: Duration::from_secs(1) }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Workflow {
    pub(crate) name: String,
    pub(crate) start: String,
    pub(crate) timeout_seconds: Option<u64>,
    /// The ends that are compensated. Empty unless compensation is automatic.
    pub(crate) compensate_on: Vec<WorkflowStatus>,
    /// Whether compensation goes on after a failure.
    pub(crate) compensation_persists: bool,
    pub(crate) steps: BTreeMap<String, Step>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Step {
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
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Pursuit {
    pub(crate) objective: Address,
    pub(crate) max_attempts: u64,
    /// Its outcome when no attempt succeeds.
    pub(crate) defeat: StepOutcome,
    pub(crate) mode: ExecutionMode,
    /// `None` if it only checks.
    pub(crate) action: Option<Terms>,
    pub(crate) edges: Edges,
    pub(crate) undo: Option<Address>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Edges {
    pub(crate) on_success: String,
    pub(crate) on_failure: Option<String>,
}

/// Holds when all of its parts do.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Predicate {
    #[serde(rename = "assertion_addresses")]
    pub(crate) assertions: Vec<Address>,
    #[serde(rename = "objective_addresses")]
    pub(crate) objectives: Vec<Address>,
    #[serde(rename = "step_state_predicates")]
    pub(crate) steps: Vec<StepCondition>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct StepCondition {
    pub(crate) step_name: String,
    pub(crate) outcomes: Vec<StepOutcome>,
    pub(crate) min_attempts: Option<u64>,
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
