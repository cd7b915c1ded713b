#![allow(clippy::unwrap_used)]

mod constraint;
mod manifest;
mod operations;
mod plan;
