//! A `healthcheck` as a condition.

use serde_json::json;

use super::{Fields, Translation, names};
use crate::{
    Result,
    tree::{Node, Value},
    units,
};

/// Docker's own.
const USUAL_SECONDS: i64 = 30;
const USUAL_RETRIES: i64 = 3;

impl Translation<'_> {
    /// Returns the condition's name.
    pub(super) fn health(&mut self, node: &str, count: i64, service: &mut Fields<'_>) -> Result<Option<String>> {
        let Some(check) = service.take("healthcheck") else { return Ok(None) };
        let mut check = service.open("healthcheck", check)?;
        if check.flag("disable")?.is_some() {
            return Ok(None);
        }
        let test = check.take("test").filter(|_| count == 1);
        let Some(test) = test else {
            service.note("healthcheck", &check.place, "it is left out: a condition needs a `test`, and one instance");
            return Ok(None);
        };
        let Some(command) = command(test)? else { return Ok(None) };
        let mut seconds = |key| check.read(key, units::seconds).map(|it| it.filter(|seconds| *seconds > 0));
        let (interval, timeout, start_period) = (seconds("interval")?, seconds("timeout")?, seconds("start_period")?);
        let condition = json!({
            "command": names::shielded(&command),
            "interval": interval.unwrap_or(USUAL_SECONDS),
            "timeout": timeout.unwrap_or(USUAL_SECONDS),
            "retries": check.read("retries", Node::integer)?.unwrap_or(USUAL_RETRIES),
            "start_period": start_period,
        });
        let name = self.names.claim(&format!("{node}-healthy"), &check.place);
        self.declare("conditions", &name, condition);
        check.finish();
        Ok(Some(name))
    }
}

/// A line for a shell, unless the test is `NONE`.
fn command(test: Node) -> Result<Option<String>> {
    if let Value::Text(line) = test.value {
        return Ok(Some(line));
    }
    let malformed = test.place.error("a test is one line, or a list that begins with `CMD`, `CMD-SHELL` or `NONE`");
    match test.into_texts()?.split_first().map(|(kind, words)| (kind.as_str(), words)) {
        Some(("NONE", _)) => Ok(None),
        Some(("CMD-SHELL", words @ [_, ..])) => Ok(Some(words.join(" "))),
        Some(("CMD", words @ [_, ..])) => {
            shlex::try_join(words.iter().map(String::as_str)).map(Some).map_err(|_| malformed)
        }
        _ => Err(malformed),
    }
}
