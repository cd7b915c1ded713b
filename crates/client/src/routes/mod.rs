//! A method of [`Client`](crate::Client) for each route, in a module for each feature.

mod access;
mod agents;
mod builds;
pub(crate) mod exec;
pub(crate) mod files;
pub(crate) mod gateway;
pub(crate) mod history;
pub(crate) mod logs;
mod mail;
mod operations;
mod outages;
mod participants;
mod pipelines;
pub(crate) mod ports;
pub(crate) mod runner;
mod runs;
mod scenario;
mod server;
mod upkeep;
mod views;
mod webhooks;
