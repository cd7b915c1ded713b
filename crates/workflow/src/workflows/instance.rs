//! One run of one workflow: its result and history as RAES has them, and where control is.

use std::collections::{BTreeMap, BTreeSet};

use reeve_contracts::{
    Address, Timestamp,
    run::RunHappening,
    workflow::{StepState, WorkflowEvent, WorkflowEventType, WorkflowResult, WorkflowStatus},
};

use crate::{Acted, Ticket, desk::Desk, program::Workflow};

#[derive(Debug)]
pub(crate) struct Instance {
    address: Address,
    name: String,
    /// Counts the runs of workflows within a run.
    pub(crate) serial: u64,
    pub(crate) result: WorkflowResult,
    pub(crate) history: Vec<WorkflowEvent>,
    /// Whom it answers to. `None` once it has concluded, its compensation included.
    pub(super) caller: Option<Caller>,
    pub(super) visits: BTreeMap<String, Visit>,
    pub(super) tickets: BTreeSet<Ticket>,
    /// The calls that it has made and that have not returned.
    pub(super) calls: BTreeSet<(Address, Caller)>,
    /// The steps that succeeded and can be undone, each with the workflow that does, in order of completion.
    pub(super) undoable: Vec<(String, Address)>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Caller {
    Run,
    /// A workflow, and its `call` step.
    Step(Address, String),
    /// A workflow, and its step that is being undone.
    Compensation(Address, String),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Branch {
    pub(super) parallel: String,
    pub(super) first_step: String,
}

/// A step runs once, even if several branches lead to it. Each of them goes on as it ends.
#[derive(Debug)]
pub(super) enum Visit {
    Active(Active),
    Done(Exit),
}

#[derive(Debug, Default)]
pub(super) struct Active {
    pub(super) arrivals: Vec<Option<Branch>>,
    /// Of the attempt that is being judged.
    pub(super) acted: Acted,
    /// Of a `parallel` step.
    pub(super) open_branches: usize,
    pub(super) lost_a_branch: bool,
}

#[derive(Debug, Clone)]
pub(super) enum Exit {
    To(String),
    /// The step failed, and has no edge for that.
    Stuck,
}

impl Caller {
    pub(super) fn workflow(&self) -> Option<&Address> {
        match self {
            Self::Run => None,
            Self::Step(workflow, _) | Self::Compensation(workflow, _) => Some(workflow),
        }
    }
}

impl Instance {
    pub(super) fn start(desk: &mut Desk, address: &Address, workflow: &Workflow, serial: u64, caller: Caller) -> Self {
        let mut result = workflow.pending(&desk.run_id, desk.now);
        result.workflow_status = WorkflowStatus::Running;
        let (history, visits, tickets, calls, undoable) = Default::default();
        let (address, name, caller) = (address.clone(), workflow.name.clone(), Some(caller));
        let mut instance = Self { address, name, serial, result, history, caller, visits, tickets, calls, undoable };
        instance.note(desk, WorkflowEventType::WorkflowStarted, |event| event.with_step(&workflow.start));
        instance
    }

    pub(super) fn has_ended(&self) -> bool {
        self.result.workflow_status.is_terminal()
    }

    /// Adds an event to the history.
    pub(super) fn note(
        &mut self,
        desk: &mut Desk,
        kind: WorkflowEventType,
        describe: impl FnOnce(WorkflowEvent) -> WorkflowEvent,
    ) {
        let event = describe(WorkflowEvent::new(kind, desk.now));
        if kind.is_compensation() {
            self.result.compensation_updated_at = Some(desk.now.into());
        }
        self.touch(desk);
        self.history.push(event.clone());
        desk.tell(RunHappening::Workflow { workflow: self.name.clone(), event });
    }

    /// The state of an observable step, to change it.
    pub(super) fn step(&mut self, desk: &mut Desk, step: &str) -> &mut StepState {
        self.touch(desk);
        self.result.steps.entry(step.to_owned()).or_default()
    }

    pub(super) fn active(&mut self, step: &str) -> Option<&mut Active> {
        if let Some(Visit::Active(active)) = self.visits.get_mut(step) { Some(active) } else { None }
    }

    fn touch(&mut self, desk: &mut Desk) {
        self.result.updated_at = desk.now.into();
        desk.changed.insert(self.address.clone());
    }
}

impl Workflow {
    pub(crate) fn pending(&self, run_id: &str, at: Timestamp) -> WorkflowResult {
        let observable = self.steps.iter().filter(|(_, step)| step.is_observable());
        WorkflowResult::pending(run_id, at, observable.map(|(name, _)| name.clone()))
    }
}
