//! The engine through its public interface, on a real SQLite store and the `sim` backend.
#![allow(clippy::unwrap_used)]

mod admission;
mod components;
mod convergence;
mod cost;
mod episodes;
mod gate;
#[path = "../../../store/tests/it/home.rs"]
#[allow(dead_code)]
mod home;
mod housekeeping;
mod interruption;
mod lab;
mod outages;
mod patience;
mod reconciler;
mod runs;
mod secrets;
mod simulation;
mod tools;
mod whole;

/// With the store's own tests, these reach the statements of plans, runs, drift, retention and removal.
#[test]
fn some_of_each_kind_hold_on_postgres_too() {
    home::run_again_on_postgres(&[
        "housekeeping::retention_bounds_every_table",
        "housekeeping::only_an_environment_that_is_down",
        "admission::plans_that_each_fit_a_quota",
        "runs::agents::a_timeout_or_a_cancel",
        "reconciler::a_failed_repair_is_tried_again_unprompted",
    ]);
}
