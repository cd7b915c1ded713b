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
        /// RAES 8.1.0's spelling of `entity`. It may stand beside `assigned_participant`.
        owner?: Option<String> [non_empty(), refers(Section::Entities)],
        /// RAES 8.1.0's spelling of `agent`.
        assigned_participant?: Option<String> [non_empty(), refers(Section::Agents)],
        actions?: Vec<String>,
        targets?: Vec<String> [refers_any()],
        success: ObjectiveSuccess,
        window?: Option<ObjectiveWindow>,
        depends_on?: Vec<String> [refers(Section::Objectives)],
    }
    check = Self::check;
    omit = Self::omits;

    /// The assertions that decide an [`Objective`], and how many of them must hold.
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

const OLDER_FIELDS: [&str; 2] = ["agent", "entity"];
const NEWER_FIELDS: [&str; 2] = ["assigned_participant", "owner"];

impl Objective {
    /// Whether it is spelt as in RAES 8.1.0, and so dumped.
    #[doc(hidden)]
    pub fn has_newer_spelling(&self) -> bool {
        self.owner.is_some() || self.assigned_participant.is_some()
    }

    /// The agent that pursues it, in either spelling.
    pub fn agent_name(&self) -> Option<&str> {
        self.assigned_participant.as_deref().or(given(&self.agent))
    }

    /// The entity that it belongs to, in either spelling.
    pub fn entity_name(&self) -> Option<&str> {
        self.owner.as_deref().or(given(&self.entity))
    }

    fn omits(&self, field: &str) -> bool {
        if self.has_newer_spelling() { OLDER_FIELDS } else { NEWER_FIELDS }.contains(&field)
    }

    fn check(&self, check: &mut Check<'_>) {
        let [older, newer] = [OLDER_FIELDS, NEWER_FIELDS].map(|fields| fields.into_iter().find(|it| check.wrote(it)));
        if let (Some(older), Some(newer)) = (older, newer) {
            let hint =
                "RAES 5.0.0 has `agent` and `entity`; 8.1.0 replaces them with `assigned_participant` and `owner`";
            check.refuse(newer, format!("an objective cannot have both `{older}` and `{newer}`")).hint(hint);
        } else if self.has_newer_spelling() {
            check.refers("actions", Target::Bare(Section::ActionContracts));
        } else {
            check.require(
                self.agent.is_empty() != self.entity.is_empty(),
                "",
                "an objective needs either `agent` or `entity`",
            );
        }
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
