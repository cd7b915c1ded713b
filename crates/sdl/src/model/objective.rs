use super::{prelude::*, proposition::check_threshold};
use crate::reference::Renames;

words! {
    pub enum SuccessMode { AllOf = "all_of", AnyOf = "any_of", AtLeast = "at_least" }
}

record! {
    /// What an agent or an entity is to bring about.
    pub struct Objective {
        name?: String,
        description?: String,
        agent?: String [refers(Section::Agents)],
        entity?: String [refers(Section::Entities)],
        actions?: Vec<String>,
        targets?: Vec<String> [refers_any()],
        success: ObjectiveSuccess,
        window?: Option<ObjectiveWindow>,
        depends_on?: Vec<String> [refers(Section::Objectives)],
    }
    check = Self::check;

    pub struct ObjectiveSuccess {
        mode: Var<SuccessMode> = SuccessMode::AllOf,
        assertions: Vec<String> [min_items(1), refers(Section::Assertions)],
        threshold?: Option<i64> [min(1)],
    }
    check = Self::check;

    /// The part of a run in which an objective is judged.
    pub struct ObjectiveWindow {
        stories?: Vec<String> [refers(Section::Stories)],
        scripts?: Vec<String> [refers(Section::Scripts)],
        events?: Vec<String> [refers(Section::Events)],
        workflows?: Vec<String> [refers(Section::Workflows)],
        /// Each `WORKFLOW.STEP`.
        steps?: Vec<String> [refers_to(Target::Custom(follow_step))],
    }
}

impl Objective {
    fn check(&self, check: &mut Check<'_>) {
        check.require(
            self.agent.is_empty() != self.entity.is_empty(),
            "",
            "an objective needs either `agent` or `entity`",
        );
    }
}

impl ObjectiveSuccess {
    fn check(&self, check: &mut Check<'_>) {
        check_threshold(self.mode == SuccessMode::AtLeast, self.threshold, self.assertions.len(), check);
    }
}

fn follow_step(reference: &str, renames: &Renames) -> Option<String> {
    let (workflow, step) = reference.rsplit_once('.')?;
    Some(format!("{}.{step}", renames.bare(Section::Workflows, workflow)?))
}
