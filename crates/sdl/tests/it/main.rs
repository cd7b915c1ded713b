#![allow(clippy::unwrap_used)]

mod assist;
mod build;
mod format;
mod imports;
mod legacy;
mod limits;
mod mistakes;
mod model;
mod pipeline;
mod project;
mod robustness;
mod runtime;
mod secrets;
mod sections;
mod semantics;
mod side_file;
mod support;
mod template;
mod transform;
mod variables;
mod webhooks;
mod yaml;
