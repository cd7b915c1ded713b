//! Tests of the API, in process, over the simulated backend.
#![allow(clippy::unwrap_used)]

mod auth;
mod exec;
mod lifetime;
mod limits;
mod openapi;
mod operations;
mod scenarios;
mod support;
mod tls;
mod tokens;
mod walk;
