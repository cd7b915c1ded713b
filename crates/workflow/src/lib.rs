//! The state machines that run a scenario's workflows, timeline and evaluation.
//!
//! Nothing here does I/O or reads a clock. A [`Run`] takes an [`Input`] and its time, and answers with events and
//! [`Command`]s; whoever drives it makes the input durable, carries the commands out, and brings their answers
//! back as further inputs. To recover, it gives a new run the same inputs, and then [`Input::Recovered`].
//!
//! A [`Program`] is the structure that a run follows, and [`Measures`] say what a question's probes mean. Both are
//! read from the payloads of compiled plans.
//!
//! It is a part of Reeve, and no interface for others.
#![doc(hidden)]

mod desk;
mod evaluation;
mod program;
mod run;
mod task;
mod timeline;
mod workflows;

pub use evaluation::{MAX_VALUE_BYTES, Measures, Probe, Reading, Smoother};
pub use program::{Edges, Predicate, Program, Pursuit, Step, StepCondition, Terms, Unreadable, Workflow};
pub use run::{Run, Update, run_id};
pub use task::{Acted, Action, Cause, Command, Input, Output, Question, Task, Ticket, Until};
pub use workflows::Unattended;
