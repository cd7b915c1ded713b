//! Who takes part in a scenario, what they may do and see, and how they behave.

mod action;
mod agent;
mod argument;
mod autonomy;
mod behavior;
mod boundary;
mod budget;
mod control;
mod delivery;
mod outcome;
mod timing;

pub use self::{
    action::*, agent::*, argument::*, autonomy::*, behavior::*, boundary::*, budget::*, control::*, delivery::*,
    outcome::*, timing::*,
};
