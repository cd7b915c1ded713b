#![allow(clippy::unwrap_used)]

mod broken;
mod components;
mod fixtures;
mod flawed;
mod least;
mod runs;
mod site;
mod support;
