//! Carrying out one operation.

mod components;
mod disclosure;
mod flight;
mod graph;
mod ledger;
mod patience;
mod results;
mod run;
mod schedule;
mod stop;
mod turn;
mod whole;

pub(crate) use ledger::{Held, Ledger, MAX_DIAGNOSTICS, Open, Verdict};
pub(crate) use stop::{Reason, Stop};
pub(crate) use turn::Turn;
