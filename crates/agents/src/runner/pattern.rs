//! How an agent goes about a task. Each pattern is a pure state machine, and the runner owns the loop.

use std::fmt::Debug;

/// A plan with more has its tail done as one step.
const MOST_STEPS: usize = 20;

pub(super) trait Pattern: Debug + Send + Sync {
    /// There is a new task.
    fn start(&mut self);
    /// What the next model call is to be.
    fn next(&self) -> Prompt;
    fn on_result(&mut self, round: Round<'_>);
    /// Whether the last answer is the submission.
    fn done(&self) -> bool;
}

#[derive(Debug)]
pub(super) struct Prompt {
    /// It is given to the model once, however many rounds it stands for.
    pub(super) instruction: Option<String>,
    pub(super) may_call: bool,
}

impl Prompt {
    const FREE: Self = Self { instruction: None, may_call: true };

    fn to(instruction: impl Into<String>) -> Self {
        Self { instruction: Some(instruction.into()), may_call: true }
    }
}

/// A reply, once all its calls are made.
#[derive(Debug, Clone, Copy)]
pub(super) enum Round<'a> {
    Acted,
    /// It had no call.
    Answered(&'a str),
    /// It called `submit`.
    Submitted,
}

/// Calls tools until it answers.
#[derive(Debug, Default)]
pub(super) struct React {
    is_done: bool,
}

impl Pattern for React {
    fn start(&mut self) {
        self.is_done = false;
    }

    fn next(&self) -> Prompt {
        Prompt::FREE
    }

    fn on_result(&mut self, round: Round<'_>) {
        self.is_done = !matches!(round, Round::Acted);
    }

    fn done(&self) -> bool {
        self.is_done
    }
}

/// Replies once. The calls of that reply are made, and the model never sees their results.
#[derive(Debug, Default)]
pub(super) struct SinglePass {
    is_done: bool,
}

impl Pattern for SinglePass {
    fn start(&mut self) {
        self.is_done = false;
    }

    fn next(&self) -> Prompt {
        Prompt::to("You have one reply. Put in it every tool call that the task needs, in order.")
    }

    fn on_result(&mut self, _: Round<'_>) {
        self.is_done = true;
    }

    fn done(&self) -> bool {
        self.is_done
    }
}

/// Writes a plan, and is then given its steps one at a time.
#[derive(Debug, Default)]
pub(super) enum PlanExecute {
    #[default]
    Planning,
    Executing {
        steps: Vec<String>,
        at: usize,
    },
    Done,
}

impl Pattern for PlanExecute {
    fn start(&mut self) {
        *self = Self::Planning;
    }

    fn next(&self) -> Prompt {
        match self {
            Self::Planning => Prompt {
                may_call: false,
                ..Prompt::to(
                    "First write a short plan, as a numbered list with one step on each line. Call no tool yet.",
                )
            },
            Self::Executing { steps, at } => {
                let then = if at + 1 == steps.len() { "give your final answer" } else { "say what you found" };
                let (number, count, step) = (at + 1, steps.len(), &steps[*at]);
                Prompt::to(format!("Carry out step {number} of {count}: {step}\nThen {then}, with no tool call."))
            }
            Self::Done => Prompt::FREE,
        }
    }

    fn on_result(&mut self, round: Round<'_>) {
        match (&mut *self, round) {
            (_, Round::Acted) => {}
            (Self::Planning, Round::Answered(plan)) => *self = Self::Executing { steps: steps(plan), at: 0 },
            (Self::Executing { steps, at }, Round::Answered(_)) if *at + 1 < steps.len() => *at += 1,
            _ => *self = Self::Done,
        }
    }

    fn done(&self) -> bool {
        matches!(self, Self::Done)
    }
}

/// A plan that is no numbered list is one step.
fn steps(plan: &str) -> Vec<String> {
    let step = |line: &str| {
        let rest =
            line.trim().strip_prefix(|c: char| c.is_ascii_digit())?.trim_start_matches(|c: char| c.is_ascii_digit());
        Some(rest.strip_prefix(['.', ')'])?.strip_prefix(' ')?.trim().to_owned())
    };
    let mut steps: Vec<_> = plan.lines().filter_map(step).collect();
    if steps.is_empty() || steps.len() > MOST_STEPS {
        steps.truncate(MOST_STEPS - 1);
        steps.push("all that is left of your plan".into());
    }
    steps
}

/// Works as [`React`] does, and checks its own answer once.
#[derive(Debug, Default)]
pub(super) enum Reflect {
    #[default]
    Working,
    Checking,
    Done,
}

impl Pattern for Reflect {
    fn start(&mut self) {
        *self = Self::Working;
    }

    fn next(&self) -> Prompt {
        match self {
            Self::Checking => Prompt::to(
                "Before that is submitted, check your work against the task. Look for what is wrong, missing or \
                 untested, and mend it. Then give your final answer.",
            ),
            Self::Working | Self::Done => Prompt::FREE,
        }
    }

    fn on_result(&mut self, round: Round<'_>) {
        match (&*self, round) {
            (_, Round::Acted) => {}
            (Self::Working, _) => *self = Self::Checking,
            _ => *self = Self::Done,
        }
    }

    fn done(&self) -> bool {
        matches!(self, Self::Done)
    }
}
