#![allow(clippy::unwrap_used)]

mod broken;
mod components;
mod fixtures;
mod flawed;
mod runs;
mod site;
mod support;
