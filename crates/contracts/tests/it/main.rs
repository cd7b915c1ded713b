#![allow(clippy::unwrap_used)]

mod constraint;
mod manifest;
mod operations;
mod participants;
mod plan;
mod reading;
mod results;
mod support;
