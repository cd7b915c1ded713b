//! What is told of runs: as text, JSON, JUnit or a page.

mod agents;
mod chart;
mod html;
mod json;
mod junit;
pub(crate) mod narration;
pub(crate) mod record;
mod series;
mod sheet;
mod text;

use std::{ffi::OsStr, path::Path};

use clap::ValueEnum;
use reeve_contracts::run::RunOutcome;

pub(crate) use self::{
    agents::summary as agent_summary,
    record::{Ground, Record},
    series::{Series, Trial},
    sheet::{Sheet, styled},
};
use crate::exit::{Exit, Failure};

#[derive(Debug, Clone, Copy)]
pub(crate) enum Report<'a> {
    Run(&'a Record),
    /// A run that never began.
    Unrun(&'a Sheet),
    Series(&'a Series),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Shape {
    Text,
    Json,
    Junit,
    Html,
}

impl Shape {
    pub(crate) fn of_file(file: &Path) -> Option<Self> {
        match file.extension().and_then(OsStr::to_str)?.to_lowercase().as_str() {
            "txt" => Some(Self::Text),
            "json" => Some(Self::Json),
            "xml" | "junit" => Some(Self::Junit),
            "html" | "htm" => Some(Self::Html),
            _ => None,
        }
    }
}

impl Report<'_> {
    /// Only text has styles. None ends with a newline.
    pub(crate) fn render(self, shape: Shape) -> Result<String, Failure> {
        let bug = |error: &dyn std::error::Error| Failure::because(Exit::Bug, "cannot make the report", error);
        let mut rendered = match shape {
            Shape::Text => text::render(self),
            Shape::Json => serde_json::to_string_pretty(&json::document(self)).map_err(|error| bug(&error))?,
            Shape::Junit => junit::document(self).to_string().map_err(|error| bug(&error))?,
            Shape::Html => html::render(self).map_err(|error| bug(&error))?,
        };
        rendered.truncate(rendered.trim_end().len());
        Ok(rendered)
    }

    /// What a file of that shape holds.
    pub(crate) fn contents(self, shape: Shape) -> Result<Vec<u8>, Failure> {
        let rendered = self.render(shape)? + "\n";
        Ok(if shape == Shape::Text { anstream::adapter::strip_str(&rendered).to_string() } else { rendered }.into())
    }
}

impl From<RunOutcome> for Exit {
    fn from(outcome: RunOutcome) -> Self {
        match outcome {
            RunOutcome::Passed => Self::Done,
            RunOutcome::Failed => Self::No,
            RunOutcome::NoVerdict => Self::Failed,
        }
    }
}
