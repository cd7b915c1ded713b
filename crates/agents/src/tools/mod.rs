//! The tools with which agents work together, and those that a project declares.

use std::sync::Arc;

use reeve_sdl::Scenario;

use crate::Tool;

pub(crate) fn all(_: &Scenario) -> Vec<Arc<dyn Tool>> {
    Vec::new()
}
