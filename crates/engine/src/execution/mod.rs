//! Carrying out one operation.

mod graph;
mod ledger;
mod results;
mod run;
mod schedule;
mod stop;
mod turn;
mod whole;

pub(crate) use ledger::{Held, Ledger, Open, Verdict};
pub(crate) use turn::Turn;
