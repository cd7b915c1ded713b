use reeve_contracts::episode::TerminalReason;
use reeve_engine::now;
use reeve_wire::agents::{Decision, Ending, Question};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{Agent, Builtin, Call, Failure};

const NOBODY: &str = "nobody is available";

/// Ask a person for help with something that you cannot get past, and wait for the answer.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Escalate {
    /// A word or two for the kind of trouble.
    error_type: String,
    description: String,
    /// What you have tried.
    #[serde(default)]
    recovery_attempts: Vec<String>,
    /// You cannot go on. This ends your episode.
    #[serde(default)]
    is_fatal: bool,
}

impl Builtin for Escalate {
    const NAME: &str = "escalate";

    async fn run(self, call: &mut Call) -> Result<Value, Failure> {
        let Self { error_type, description, recovery_attempts, is_fatal } = self;
        if is_fatal {
            call.end(Ending::new(TerminalReason::Interrupted, "it escalated a fatal error", now()));
        }
        Ok(match call.ask(Question::Escalation { error_type, description, recovery_attempts, is_fatal }).await? {
            Some(Decision::Answer { text }) => json!({ "answered": true, "answer": text }),
            _ if is_fatal => json!({ "answered": false, "answer": "your episode has ended" }),
            _ => json!({ "answered": false, "answer": NOBODY }),
        })
    }
}

impl Agent {
    /// Asks a person on its behalf, whether or not it has the tool. It is no call, and costs nothing.
    pub(crate) async fn escalate(&self, error_type: &str, description: &str) -> Result<Option<String>, Failure> {
        let (error_type, description) = (error_type.to_owned(), description.to_owned());
        let question = Question::Escalation { error_type, description, recovery_attempts: Vec::new(), is_fatal: false };
        let call = Call::new(self.clone(), String::new(), Escalate::NAME.into(), Value::Null, now());
        Ok(if let Some(Decision::Answer { text }) = call.ask(question).await? { Some(text) } else { None })
    }
}
