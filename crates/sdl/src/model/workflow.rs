use super::{prelude::*, quantity::seconds};
use crate::reference::Renames;

words! {
    pub enum StepType {
        Objective = "objective",
        Decision = "decision",
        Switch = "switch",
        Parallel = "parallel",
        Join = "join",
        Retry = "retry",
        Call = "call",
        End = "end",
    }

    pub enum ExecutionMode { Scripted = "scripted", Objective = "objective", Scaffolded = "scaffolded" }

    pub enum StepOutcome { Succeeded = "succeeded", Failed = "failed", Exhausted = "exhausted" }

    pub enum CompensationMode { Automatic = "automatic", Disabled = "disabled" }

    pub enum CompensationTrigger { Failed = "failed", Cancelled = "cancelled", TimedOut = "timed_out" }

    pub enum CompensationFailurePolicy { FailWorkflow = "fail_workflow", RecordAndContinue = "record_and_continue" }
}

const COMPENSATION_ORDER: &str = "reverse_completion";

record! {
    /// A graph of steps with no cycle.
    pub struct Workflow {
        description?: String,
        /// The first step.
        start: String,
        timeout?: Option<WorkflowTimeout>,
        compensation?: Option<Compensation>,
        steps: Map<WorkflowStep> [min_items(1), identifier().on_keys()],
    }

    /// `timeout: 10 min` is short for `timeout: {seconds: 600}`.
    pub struct WorkflowTimeout [before(timeout_shorthand)] {
        seconds: Var<i64> [before(seconds), above(0)],
    }

    /// When completed steps are undone.
    pub struct Compensation {
        mode: CompensationMode = CompensationMode::Disabled,
        on?: Vec<CompensationTrigger> [unique()],
        failure_policy: CompensationFailurePolicy = CompensationFailurePolicy::FailWorkflow,
        order: String [before(order_by_default), one_of(&[COMPENSATION_ORDER])] = COMPENSATION_ORDER,
    }
    check = Self::check;

    /// A vertex of a [`Workflow`]. Its `type` decides which fields it has; the others are empty.
    pub struct WorkflowStep [before(short_keys)] {
        r#type: StepType [fold_case()],
        execution_mode: ExecutionMode = ExecutionMode::Scripted,
        objective?: String [refers(Section::Objectives)],
        procedure_ref?: String [refers(Section::ActionContracts)],
        scaffold_refs?: Vec<String> [non_blank(), unique(), refers(Section::ObservationBoundaries)],
        allowed_action_families?: Vec<String> [non_blank(), unique(), refers(Section::ActionContracts)],
        tool_affordance_refs?: Vec<String> [non_blank(), unique(), refers_to(Target::Custom(follow_affordance))],
        capability_refs?: Vec<String> [non_blank(), unique()],
        fact_binding_refs?: Vec<String> [non_blank(), unique()],
        next?: String,
        on_success?: String,
        on_failure?: String,
        on_exhausted?: String,
        when?: Option<WorkflowPredicate>,
        then_step as "then"?: String,
        else_step as "else"?: String,
        cases?: Vec<SwitchCase>,
        default_step as "default"?: String,
        branches?: Vec<String>,
        join?: String,
        workflow?: String [refers(Section::Workflows)],
        compensate_with?: String [refers(Section::Workflows)],
        max_attempts?: Option<Var<i64>> [min(1)],
        description?: String,
    }
    check = Self::check;

    /// The step that a `switch` goes to when a predicate holds.
    pub struct SwitchCase [before(short_keys)] {
        when: WorkflowPredicate,
        next_step as "next": String,
        description?: String,
    }

    /// Holds when all that it names does.
    pub struct WorkflowPredicate {
        assertions?: Vec<String> [refers(Section::Assertions)],
        objectives?: Vec<String> [refers(Section::Objectives)],
        steps?: Vec<StepState>,
    }
    check = Self::check;

    /// Holds when an earlier step ended in one of these ways.
    pub struct StepState {
        step: String,
        outcomes: Vec<StepOutcome> [min_items(1), unique()],
        min_attempts?: Option<Var<i64>> [min(1)],
    }
}

impl StepType {
    /// How a step of this type can end. Empty for one that only routes.
    pub fn outcomes(self) -> &'static [StepOutcome] {
        match self {
            Self::Objective | Self::Parallel | Self::Call => &[StepOutcome::Succeeded, StepOutcome::Failed],
            Self::Retry => &[StepOutcome::Succeeded, StepOutcome::Exhausted],
            Self::Decision | Self::Switch | Self::Join | Self::End => &[],
        }
    }

    /// The control fields that a step of this type needs, and those that it may have besides.
    fn fields(self) -> (&'static [&'static str], &'static [&'static str]) {
        match self {
            Self::Objective => {
                (&["objective", "on_success"], &["on_failure", "compensate_with", "cases", "default", "workflow"])
            }
            Self::Decision => (&["when", "then", "else"], &["cases", "default", "workflow"]),
            Self::Switch => (&["cases", "default"], &[]),
            Self::Parallel => (&["branches", "join"], &["on_failure", "cases", "default", "workflow"]),
            Self::Join => (&["next"], &["cases", "default", "workflow"]),
            Self::Retry => {
                (&["objective", "max_attempts", "on_success"], &["on_exhausted", "cases", "default", "workflow"])
            }
            Self::Call => (&["workflow", "on_success"], &["on_failure", "compensate_with"]),
            Self::End => (&[], &[]),
        }
    }
}

impl WorkflowStep {
    /// The steps that this one can lead to, each after the path of the field that names it.
    pub(crate) fn transitions(&self) -> Vec<(String, &str)> {
        let fields = [
            ("next", &self.next),
            ("then", &self.then_step),
            ("else", &self.else_step),
            ("on_success", &self.on_success),
            ("on_failure", &self.on_failure),
            ("on_exhausted", &self.on_exhausted),
        ];
        let fields = fields.into_iter().map(|(field, next)| (field.to_owned(), next));
        let branches = self.branches.iter().enumerate().map(|(index, next)| (format!("branches/{index}"), next));
        let cases = self.switch_cases().map(|(index, case)| (format!("cases/{index}/next"), &case.next_step));
        let default = (self.r#type == StepType::Switch).then(|| ("default".to_owned(), &self.default_step));
        fields
            .chain(branches)
            .chain(cases)
            .chain(default)
            .filter_map(|(field, next)| Some((field, given(next)?)))
            .collect()
    }

    /// Each predicate, after the path of its field.
    pub(crate) fn predicates(&self) -> impl Iterator<Item = (String, &WorkflowPredicate)> {
        let cases = self.switch_cases().map(|(index, case)| (format!("cases/{index}/when"), &case.when));
        self.when.iter().map(|when| ("when".to_owned(), when)).chain(cases)
    }

    /// Other types of step tolerate `cases`, and ignore them.
    fn switch_cases(&self) -> impl Iterator<Item = (usize, &SwitchCase)> {
        self.cases.iter().enumerate().filter(|_| self.r#type == StepType::Switch)
    }

    fn check(&self, check: &mut Check<'_>) {
        let (needed, allowed) = self.r#type.fields();
        for (field, is_set) in self.control_fields() {
            if needed.contains(&field) && !is_set {
                check.refuse(field, format!("a step of type `{}` needs `{field}`", self.r#type));
            } else if is_set && !needed.contains(&field) && !allowed.contains(&field) {
                check.refuse(field, format!("a step of type `{}` cannot have `{field}`", self.r#type));
            }
        }
        if self.r#type == StepType::Parallel {
            check.require(self.branches.len() != 1, "branches", "a parallel step needs at least two branches");
            check.distinct("branches", "branch", self.branches.iter().map(Some));
        }
        self.check_execution_mode(check);
    }

    fn control_fields(&self) -> [(&'static str, bool); 15] {
        [
            ("objective", !self.objective.is_empty()),
            ("next", !self.next.is_empty()),
            ("on_success", !self.on_success.is_empty()),
            ("on_failure", !self.on_failure.is_empty()),
            ("on_exhausted", !self.on_exhausted.is_empty()),
            ("when", self.when.is_some()),
            ("then", !self.then_step.is_empty()),
            ("else", !self.else_step.is_empty()),
            ("cases", !self.cases.is_empty()),
            ("default", !self.default_step.is_empty()),
            ("branches", !self.branches.is_empty()),
            ("join", !self.join.is_empty()),
            ("workflow", !self.workflow.is_empty()),
            ("compensate_with", !self.compensate_with.is_empty()),
            ("max_attempts", self.max_attempts.is_some()),
        ]
    }

    fn check_execution_mode(&self, check: &mut Check<'_>) {
        if self.execution_mode != ExecutionMode::Scripted {
            let has_goal = matches!(self.r#type, StepType::Objective | StepType::Retry);
            check.require(has_goal, "execution_mode", "only an `objective` or `retry` step can be other than scripted");
            check.require(self.procedure_ref.is_empty(), "procedure_ref", "only a scripted step has a procedure");
        }
        let scaffolds =
            [("scaffold_refs", &self.scaffold_refs), ("allowed_action_families", &self.allowed_action_families)];
        let mut scaffolds = scaffolds.into_iter().filter(|(_, references)| !references.is_empty());
        if self.execution_mode == ExecutionMode::Scaffolded {
            let message =
                "a scaffolded step needs `scaffold_refs`, `tool_affordance_refs` or `allowed_action_families`";
            check.require(
                scaffolds.next().is_some() || !self.tool_affordance_refs.is_empty(),
                "execution_mode",
                message,
            );
        } else {
            scaffolds.for_each(|(field, _)| _ = check.refuse(field, format!("only a scaffolded step has `{field}`")));
        }
    }
}

impl WorkflowPredicate {
    fn check(&self, check: &mut Check<'_>) {
        let is_empty = self.assertions.is_empty() && self.objectives.is_empty() && self.steps.is_empty();
        check.require(!is_empty, "", "`when` needs `assertions`, `objectives` or `steps`");
    }
}

impl Compensation {
    fn check(&self, check: &mut Check<'_>) {
        let is_triggered = self.mode != CompensationMode::Automatic || !self.on.is_empty();
        check.require(is_triggered, "on", "automatic compensation needs a trigger in `on`");
    }
}

fn timeout_shorthand(tree: &mut Tree) -> Result<(), String> {
    if tree.entries().is_none() {
        tree.wrap_in_map("seconds");
    }
    Ok(())
}

fn order_by_default(tree: &mut Tree) -> Result<(), String> {
    if tree.is_null() {
        tree.value = Value::Text(COMPENSATION_ORDER.into());
    }
    Ok(())
}

/// Reads `then_step` as `then`, and so on. A step, unlike a case, has no `next_step`.
fn short_keys(tree: &mut Tree) -> Result<(), String> {
    let keys: &[&str] = if tree.get("type").is_some() { &["then", "else", "default"] } else { &["next"] };
    for key in keys {
        tree.rename_key(&format!("{key}_step"), key);
    }
    Ok(())
}

fn follow_affordance(reference: &str, renames: &Renames) -> Option<String> {
    renames.any(reference).filter(|_| reference.contains(".tool_affordances."))
}
