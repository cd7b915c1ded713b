//! Every route, in a module for each feature. [`crate::route`] says how one is declared.

mod access;
mod agents;
mod builds;
mod exec;
mod files;
mod gateway;
mod history;
mod mail;
mod operations;
mod outages;
mod participants;
mod pipelines;
mod ports;
mod reverting;
mod runner;
mod runs;
mod saved_plans;
mod scenario;
mod server;
mod upkeep;
mod views;
mod webhooks;

pub use self::scenario::preview_without_state;
use crate::route::Routes;

/// What addresses one environment: the default one at the root, and any under `/environments/NAME`.
pub(crate) fn of_environment() -> Routes {
    let features = [
        // In the order of the document.
        scenario::routes(),
        saved_plans::routes(),
        operations::routes(),
        runs::routes(),
        reverting::routes(),
        views::routes(),
        upkeep::routes(),
        history::routes(),
        participants::routes(),
        agents::routes(),
        mail::routes(),
        runner::routes(),
        pipelines::routes(),
        builds::routes(),
        webhooks::routes(),
        exec::routes(),
        files::routes(),
        ports::routes(),
        outages::routes(),
        access::routes(),
    ];
    features.into_iter().fold(Routes::default(), Routes::and)
}

/// What concerns the whole server.
pub(crate) fn of_server() -> Routes {
    server::routes().and(access::server_routes()).and(upkeep::server_routes())
}

/// What takes an agent's token, and no other.
pub(crate) fn of_agents() -> Routes {
    gateway::routes()
}

/// What addresses one environment, with a signature in place of a token.
pub(crate) fn signed() -> Routes {
    webhooks::signed()
}

/// What needs no token.
pub(crate) fn open() -> Routes {
    server::health()
}
