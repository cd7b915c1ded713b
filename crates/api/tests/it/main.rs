//! Tests of the API, in process, over the simulated backend.
#![allow(clippy::unwrap_used)]

mod auth;
mod client;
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
