//! `NAME.reeve.toml`: what Reeve adds to a scenario, kept apart so that the scenario stays valid for RAES.

mod actions;
mod agent_names;
mod agents;
mod hook_values;
mod unchecked;
mod webhooks;

use std::time::Duration;

pub use self::{
    agents::*,
    webhooks::{Webhook, WebhookEvent},
};
pub(crate) use self::{
    unchecked::Unchecked,
    webhooks::{HEADER, VARIABLE},
};
use crate::{
    decode::{Cx, Decode, Shape},
    model::prelude::*,
    project,
};

/// A year, in seconds.
const LONGEST: i64 = 365 * 86_400;

record! {
    pub struct SideFile {
        /// The folder of agents, tools and skills, from the scenario's. By default `.studio`, if it is there.
        project?: Option<String> [text(project::is_folder, "be a folder inside the scenario's")],
        /// What installs a feature, once on each node that binds it.
        feature?: Map<Task>,
        /// What an inject does at each firing, on each node that binds it.
        inject?: Map<Task>,
        /// By workflow and then by step, what is done at each attempt, before the objective is judged.
        step?: Map<Map<StepTask>>,
        run: RunSettings = defaults::<RunSettings>(),
        /// The endpoints that the runner may call.
        model?: Map<Model> [identifier().on_keys()],
        /// By agent, what drives it and what it may do.
        participant?: Map<Participant>,
        hook?: Vec<Hook>,
        /// Signed requests that it takes, and events that it sends.
        webhook?: Map<Webhook> [identifier().on_keys()],
        /// What all agents of one run may spend together.
        budget: Budget = defaults::<Budget>(),
        /// The language of `reeve build`. Only `build.reeve.toml` has a use for it.
        build: crate::build::Language = defaults::<crate::build::Language>(),
    }

    pub struct Task {
        run: Command,
        /// Seconds.
        timeout: f64 [above(0), max(LONGEST)] = 60.0,
        /// Whether it may run again when a crash has left its outcome unknown.
        repeatable?: bool,
    }

    pub struct StepTask {
        /// Without one, a pipeline runs as the agent of the step's objective.
        node?: Option<String>,
        user: String [non_empty()] = "root",
        run?: Option<Command>,
        /// One of the project's, which does the step instead of `run`.
        pipeline?: Option<String>,
        /// The pipeline's. By default, the objective's description.
        input?: Json,
        /// The pipeline's workspace in `node`. By default the user's home.
        directory?: Option<String> [absolute_path()],
        /// Seconds between attempts.
        pause: f64 [min(0), max(LONGEST)] = 1.0,
        /// Seconds.
        timeout: f64 [above(0), max(LONGEST)] = 60.0,
        repeatable?: bool,
    }
    check = StepTask::check;

    pub struct RunSettings {
        /// Whether drift is repaired during a run, and not only recorded.
        repair?: bool,
    }
}

#[derive(Clone, PartialEq, Eq, serde::Serialize)]
#[serde(untagged)]
pub enum Command {
    /// For `/bin/sh -c`.
    Shell(String),
    /// A program and its arguments. Never empty.
    Argv(Vec<String>),
}

impl Command {
    pub fn argv(&self) -> Vec<String> {
        match self {
            Self::Shell(script) => vec!["/bin/sh".into(), "-c".into(), script.clone()],
            Self::Argv(argv) => argv.clone(),
        }
    }
}

impl std::fmt::Debug for Command {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Command(..)")
    }
}

impl Decode for Command {
    fn shape() -> Shape {
        Shape::OneOf(&[String::shape, Vec::<String>::shape])
    }

    fn decode(tree: &mut Tree, cx: &mut Cx<'_>) -> Option<Self> {
        match &tree.value {
            Value::Text(script) if !script.trim().is_empty() => Some(Self::Shell(script.clone())),
            Value::List(argv) if !argv.is_empty() => Decode::decode(tree, cx).map(Self::Argv),
            _ => {
                cx.must(tree, "be a shell command, or a list of a program and its arguments");
                None
            }
        }
    }
}

impl SideFile {
    /// Whether it names a URL for the engine to call, or a variable of the engine's own environment.
    pub fn reaches_beyond_nodes(&self) -> bool {
        !self.model.is_empty() || !self.webhook.is_empty()
    }
}

impl Task {
    pub fn time_limit(&self) -> Duration {
        duration(self.timeout)
    }
}

impl StepTask {
    fn check(&self, check: &mut Check<'_>) {
        let (strays, why): (&[&str], _) = match (&self.run, &self.pipeline, &self.node) {
            (None, None, _) => return check.require(false, "", "a step needs `run` or `pipeline`"),
            (Some(_), _, None) => return check.require(false, "", "a step that has `run` needs `node`"),
            (Some(_), ..) => (&["pipeline", "input", "directory"], "a step that has `run`"),
            (None, _, Some(_)) => (&["timeout", "repeatable"], "a step that has `pipeline`"),
            (None, _, None) => (&["timeout", "repeatable", "user", "directory"], "a pipeline that runs as an agent"),
        };
        for stray in strays {
            check.require(!check.wrote(stray), stray, &format!("{why} takes no `{stray}`"));
        }
    }

    pub fn time_limit(&self) -> Duration {
        duration(self.timeout)
    }

    pub fn time_between_attempts(&self) -> Duration {
        duration(self.pause)
    }
}

fn duration(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds).unwrap_or_default()
}
