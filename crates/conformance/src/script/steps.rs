//! The steps that mean the same to a backend and to a server.

use std::{collections::BTreeMap, fmt::Display};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::halt::{Fault, Halt, Judged};

/// Values by JSON Pointer.
#[derive(Debug, Default, Deserialize)]
pub(crate) struct Has(BTreeMap<String, Value>);

impl Has {
    pub(crate) fn check(&self, what: impl Display, document: &Value) -> Judged {
        self.0.iter().try_for_each(|(pointer, wanted)| {
            let found = document.pointer(pointer);
            let shown = found.map_or("nothing".into(), Value::to_string);
            Fault::WrongAnswer.unless(found == Some(wanted), format!("{what} has {shown} at {pointer}, not {wanted}"))
        })
    }

    pub(crate) fn write_into(&self, document: &mut Value) -> Judged {
        for (pointer, value) in &self.0 {
            let missing = || Fault::WrongAnswer.because(format!("the plan has nothing at {pointer}"));
            value.clone_into(document.pointer_mut(pointer).ok_or_else(missing)?);
        }
        Ok(())
    }
}

/// A shell script in a node, which must succeed.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Probe {
    pub(crate) on: String,
    pub(crate) user: Option<String>,
    script: String,
    /// All of its output, but for the last newline.
    #[serde(default)]
    prints: String,
}

#[derive(Debug, Default, Serialize)]
pub(crate) struct Ran {
    /// `None` if it was killed.
    pub(crate) code: Option<i32>,
    pub(crate) stdout: Vec<u8>,
    pub(crate) stderr: Vec<u8>,
}

impl Ran {
    /// No probe prints nearly as much.
    pub(crate) const MOST_BYTES: usize = 64 * 1024;
}

impl Probe {
    pub(crate) fn argv(&self) -> Vec<String> {
        vec!["/bin/sh".into(), "-c".into(), self.script.clone()]
    }

    /// Skips a case that needs a program which the node lacks.
    pub(crate) async fn need(on: &str, program: &str, run: impl AsyncFn(&Self) -> Judged<Ran>) -> Judged {
        let probe = Self { on: on.into(), user: None, script: format!("command -v {program}"), prints: String::new() };
        let found = run(&probe).await?.code == Some(0);
        if found { Ok(()) } else { Err(Halt::Skipped(format!("`{program}` cannot be run in a node"))) }
    }

    pub(crate) async fn judge(&self, run: impl AsyncFn(&Self) -> Judged<Ran>) -> Judged {
        let Ran { code, stdout, stderr } = &run(self).await?;
        if *code != Some(0) {
            // No manifest claims a shell, and without one nothing has been shown.
            Self::need(&self.on, "sh", run).await?;
        }
        let (Self { on, script, prints, .. }, stdout) = (self, String::from_utf8_lossy(stdout));
        let stdout = stdout.strip_suffix('\n').unwrap_or(&stdout);
        let ending = code.map_or("was killed".into(), |code| format!("exited {code}"));
        let stderr = String::from_utf8_lossy(stderr);
        Fault::ClaimUntrue.unless(*code == Some(0), format!("in `{on}`, `{script}` {ending}: {}", stderr.trim()))?;
        Fault::ClaimUntrue.unless(stdout == prints, format!("in `{on}`, `{script}` printed {stdout:?}, not {prints:?}"))
    }
}

/// A move in the episodes of the case's own participant.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Move {
    pub(crate) action: String,
    #[serde(default)]
    pub(crate) rejected: bool,
    /// What the episode must then hold.
    #[serde(default)]
    has: Has,
}

impl Move {
    /// The request, for a participant whose history is `before`. Episodes are named `episode-1` and so on.
    pub(crate) fn body(&self, before: &[Value]) -> Value {
        let latest = before.last().and_then(|event| event["sequence_number"].as_u64());
        let episode_id = format!("episode-{}", latest.map_or(1, |number| number.saturating_add(2)));
        match self.action.as_str() {
            "initialize" => json!({ "episode_id": episode_id }),
            "terminate" => json!({ "terminal_reason": "completed", "detail": "the suite is done with it" }),
            _ => json!({ "episode_id": episode_id, "reason": "the suite asks for it" }),
        }
    }

    pub(crate) fn judge(&self, before: &[Value], episode: &Value, after: &[Value]) -> Judged {
        let action = &self.action;
        if self.rejected {
            return Fault::WrongAnswer.unless(after == before, format!("the rejected `{action}` changed the history"));
        }
        let grew = after.len() > before.len() && after.starts_with(before);
        Fault::ContractBroken.unless(grew, format!("`{action}` did not add to the history that there was"))?;
        let named = self.body(before).get("episode_id").is_none_or(|id| episode["episode_id"] == *id);
        Fault::WrongAnswer.unless(named, format!("after `{action}`, the episode lacks the id that it was given"))?;
        self.has.check(format!("after `{action}`, the episode"), episode)
    }
}
