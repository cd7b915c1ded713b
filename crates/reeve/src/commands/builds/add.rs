//! `reeve build add`.

use std::path::Path;

use reeve_builds::Input;
use reeve_sdl::Severity;
use serde_json::Value;

use super::files;
use crate::{
    exit::{Exit, Failure},
    source::{self, Source},
    terminal::{self, words},
};

/// What it names may be added next, or be in another file.
const MAY_WAIT: &str = "build.unknown-dependency";

pub(super) fn run(json: &str, file: &Path) -> Result<(), Failure> {
    let contract: Value = serde_json::from_str(json)
        .map_err(|error| Failure::because(Exit::Refused, "the contract is not JSON", &error))?;
    let id = contract.get("node_id").or(contract.get("id")).and_then(Value::as_str);
    let id = id.ok_or_else(|| Failure::new(Exit::Refused, "give one contract: an object with a `node_id`"))?;
    let text = appended(&if file.exists() { files::read(file)? } else { String::new() }, json.trim());

    let mut spec = files::surroundings(file)?;
    spec.contracts.insert(files::name_of(file, file)?, text.clone());
    let mut report = Input::load(&spec).map_or_else(|report| report, |input| input.warnings().clone());
    report.problems.iter_mut().filter(|it| it.code == MAY_WAIT).for_each(|it| it.severity = Severity::Warning);
    Source::new(file, Input::bundle(&spec)).show(&report);
    if report.has_errors() {
        return Err(Failure::new(Exit::Refused, format!("{} was not changed", file.display())));
    }
    source::save(&[(file.to_owned(), text.as_bytes())])?;
    terminal::say(format_args!("Added {} to {}.", words::harmless(id), file.display()));
    Ok(())
}

/// Keeps what is there as it was written. One object becomes a list.
fn appended(old: &str, contract: &str) -> String {
    let (newline, text) = (if old.contains("\r\n") { "\r\n" } else { "\n" }, old.trim_start_matches('\u{feff}').trim());
    let start = match text.strip_suffix(']').map(str::trim_end) {
        Some("[") => "[".to_owned(),
        Some(list) => format!("{list},"),
        None if text.is_empty() => "[".to_owned(),
        None => format!("[{text},"),
    };
    format!("{start}{newline}  {contract}{newline}]{newline}")
}
