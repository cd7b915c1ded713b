//! What a run asks of whoever drives it, and what it is told.

use std::collections::BTreeSet;

use reeve_contracts::{
    Address, Digest,
    run::{Finding, RunHappening},
    truth::Truth,
};
use serde::{Deserialize, Serialize};

use crate::Program;

/// Pairs a task with its answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Ticket(pub(crate) u64);

impl std::fmt::Display for Ticket {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

/// All that can move a run. The same inputs at the same times give the same run, so they are its journal.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Input {
    /// The program is now this one. The run forgets what it knew of `changed`, and starts the stories and
    /// workflows in `start`.
    Planned {
        program: Program,
        changed: BTreeSet<Address>,
        start: BTreeSet<Address>,
    },
    /// Only time has passed.
    Tick,
    Acted(Ticket, Acted),
    /// One finding for each assertion of a [`Task::Judge`] or a [`Task::Watch`].
    Judged(Ticket, Vec<Finding>),
    Cancel {
        workflow: Address,
        reason: String,
    },
    Pause,
    Resume,
    Fire(Address),
    /// Ends the run early: workflows are cancelled and compensated, and objectives judged as they stand.
    Stop {
        reason: String,
    },
    /// Ends the run at once, and runs nothing more in the nodes.
    Abort {
        reason: String,
    },
    /// The driver is a new one, and no task is in flight.
    Recovered,
}

/// What a run does with one input. Make the input durable before carrying out the commands.
#[derive(Debug, Default, PartialEq)]
#[must_use]
pub struct Output {
    pub events: Vec<RunHappening>,
    pub commands: Vec<Command>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Command {
    Start(Ticket, Task),
    /// Kill it. An answer that comes all the same is ignored.
    Abandon(Ticket, Cause),
}

/// Why a task is no longer wanted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    /// Its workflow timed out.
    Timeout,
    Other,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Task {
    /// `attempt` counts from 1.
    Act { action: Action, attempt: u64 },
    /// Judge these afresh.
    Judge(Question),
    /// Judge these again and again, and answer only once `until` is met. So samples that change nothing cost
    /// the journal nothing.
    Watch(Question, Until),
}

/// Something done in the world. The machines never learn what: a command, an agent's episode, a pipeline.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Action {
    Step { workflow: Address, step: String },
    Inject(Address),
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Acted {
    /// What went wrong, if anything did. It fails an event, and never decides a step.
    pub problem: Option<String>,
    pub evidence: Vec<Digest>,
    /// Whether another attempt would be of no use, so that this is the step's last.
    #[serde(default)]
    pub is_final: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Question {
    /// Unique among all runs of an environment. The ids of its truth results begin with it.
    pub id: String,
    /// The address of the workflow, event or objective that asks.
    pub asker: Address,
    pub assertions: Vec<Address>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Until {
    /// An event's preconditions, which are tried every second.
    AllTrue,
    /// An invariant that has been true so far, which is sampled at its probes' interval.
    NotTrue,
    /// An invariant that is already undecided.
    False,
}

impl Until {
    pub fn is_met_by(self, findings: &[Finding]) -> bool {
        let mut truths = findings.iter().map(|finding| finding.truth);
        match self {
            Self::AllTrue => truths.all(|truth| truth == Truth::True),
            Self::NotTrue => truths.any(|truth| truth != Truth::True),
            Self::False => truths.any(|truth| truth == Truth::False),
        }
    }
}
