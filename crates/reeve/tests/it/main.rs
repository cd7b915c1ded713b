//! Tests of the real binary.
#![allow(clippy::print_stderr, clippy::unwrap_used)]

mod agent_tools;
mod archives;
mod authoring;
mod building;
#[cfg(target_os = "linux")]
mod builds;
mod conformance;
mod cost;
mod damage;
mod database;
#[cfg(target_os = "linux")]
mod docker;
#[cfg(target_os = "linux")]
mod drift;
mod engine;
mod faults;
#[cfg(target_os = "linux")]
mod gateway;
mod harness;
mod kubernetes;
mod layers;
#[cfg(target_os = "linux")]
mod local_network;
#[cfg(target_os = "linux")]
mod local_nodes;
mod local_runs;
mod nodes;
#[cfg(target_os = "linux")]
mod operating;
#[cfg(target_os = "linux")]
mod pipelines;
#[cfg(target_os = "linux")]
mod provisioning;
mod quotas;
#[cfg(target_os = "linux")]
mod reach;
mod released;
mod remote;
mod reports;
mod review;
#[cfg(target_os = "linux")]
mod runner;
mod running;
mod serving;
mod stateless;
mod streams;
mod tools;
mod traces;
#[cfg(target_os = "linux")]
mod webhooks;
#[cfg(target_os = "linux")]
mod without_namespaces;
