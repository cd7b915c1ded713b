//! A run's input: from an option, from a file, or from the person at the terminal.

use std::{io, path::PathBuf};

use reeve_sdl::pipeline::{InputField, InputType, Pipeline, read_input};
use serde_json::Value;

use crate::{
    exit::{Exit, Failure},
    source,
    terminal::{self, words},
};

#[derive(Debug, clap::Args)]
#[group(id = "given", multiple = false)]
pub(super) struct Input {
    /// The input, as a text
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    input: Option<String>,
    /// The input: a map from a .yaml, .yml or .json file, or any other file's text
    #[arg(long, value_name = "FILE")]
    input_file: Option<PathBuf>,
}

impl Input {
    pub(super) fn read(&self) -> Result<Value, Failure> {
        let Some(file) = &self.input_file else { return Ok(self.input.clone().into()) };
        let name = file.display().to_string();
        let text = String::from_utf8(source::read_named(file)?)
            .map_err(|_| Failure::new(Exit::Refused, format!("{name} is not UTF-8 text")))?;
        match file.extension().and_then(|ending| ending.to_str()) {
            Some("yaml" | "yml" | "json") => {
                read_input(&name, &text).map_err(|report| Failure::new(Exit::Refused, report.to_string()))
            }
            _ => Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").into()),
        }
    }
}

/// With no input it asks for every field, and with a map for those that the map must have and lacks.
pub(super) async fn ask_for_the_rest(pipeline: &Pipeline, input: &mut Value) {
    let asks_for_all = input.is_null();
    if !terminal::is_attended() || !(asks_for_all || input.is_object()) {
        return;
    }
    for field in &pipeline.input_schema.fields {
        if input[&field.name].is_null() && (asks_for_all || (field.required && field.default.is_null())) {
            input[&field.name] = ask(field).await;
        }
    }
}

/// An empty line leaves the field out.
async fn ask(field: &InputField) -> Value {
    let is_list = field.r#type == InputType::Array;
    let how = if is_list { " (one on each line, and then an empty line)" } else { "" };
    terminal::say(format_args!("{}{how}", words::harmless(field.prompt.as_ref().unwrap_or(&field.name))));
    let read = move || {
        let lines = io::stdin().lines().map_while(Result::ok).take_while(|line| !line.trim().is_empty());
        lines.take(if is_list { usize::MAX } else { 1 }).collect::<Vec<_>>()
    };
    match tokio::task::spawn_blocking(read).await.unwrap_or_default() {
        lines if is_list && !lines.is_empty() => lines.into(),
        mut lines => lines.pop().into(),
    }
}
