//! Tests of the API, in process, over the simulated backend.
#![allow(clippy::unwrap_used)]

mod agent_records;
mod auth;
mod client;
mod collaboration;
mod dashboard;
mod exec;
mod history;
mod lifetime;
mod limits;
mod openapi;
mod operations;
mod participants;
mod runs;
mod saved_plans;
mod scenarios;
mod support;
mod tls;
mod tokens;
mod walk;
