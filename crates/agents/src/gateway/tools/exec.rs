use std::{collections::BTreeMap, time::Duration};

use reeve_wire::gateway::{Refusal, RefusalCode};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::output::Encoding;
use crate::{Agent, Builtin, Call, Failure, Job, Shell};

const LONGEST_SECONDS: f64 = 3600.0;

/// Run a command in a node, and get its exit code and output. Give either `command` or `argv`. Each call is a new
/// shell in your working directory.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Exec {
    /// A line for `/bin/sh`.
    command: Option<String>,
    /// A program and its arguments, which no shell reads.
    argv: Option<Vec<String>>,
    stdin: Option<String>,
    /// How `stdin` is written.
    stdin_encoding: Option<Encoding>,
    /// The directory to run in.
    cwd: Option<String>,
    /// More environment variables.
    env: Option<BTreeMap<String, String>>,
    /// Seconds until it is killed, at most 3600.
    timeout: Option<f64>,
    /// One of the nodes that you have a shell in; by default the first.
    node: Option<String>,
}

impl Builtin for Exec {
    const NAME: &str = "exec";

    fn route(&self, agent: &Agent) -> Result<Option<Shell>, Refusal> {
        let bad = |why| Err(RefusalCode::BadArguments.because(why));
        match (&self.command, self.argv.as_deref()) {
            (Some(_), None) => {}
            (None, Some([program, ..])) if !program.is_empty() && !program.starts_with('-') => {}
            (None, Some(_)) => return bad("`argv` begins with a program"),
            _ => return bad("give either `command` or `argv`"),
        }
        if self.timeout.is_some_and(|seconds| !(seconds > 0.0 && seconds <= LONGEST_SECONDS)) {
            return bad("`timeout` is more than 0 and at most 3600 seconds");
        }
        if self.env.iter().flat_map(BTreeMap::keys).any(|name| name.is_empty() || name.contains(['=', '\0'])) {
            return bad("a name in `env` is not empty, and has no `=`");
        }
        agent.shell(self.node.as_deref()).map(Some)
    }

    async fn run(self, call: &mut Call) -> Result<Value, Failure> {
        let shell_line = |line| ["/bin/sh", "-c", "--"].map(str::to_owned).into_iter().chain([line]).collect();
        let argv = self.command.map(shell_line).or(self.argv).unwrap_or_default();
        let mut job =
            Job::new(argv, self.timeout.map_or(call.agent.settings().limits.call_time(), Duration::from_secs_f64));
        job.stdin = self.stdin_encoding.unwrap_or_default().decode(self.stdin.unwrap_or_default())?;
        (job.cwd, job.env) = (self.cwd, self.env.into_iter().flatten().collect());
        let names = json!(job.env.iter().map(|(name, _)| name).collect::<Vec<_>>());
        let ran = call.run(job).await?;
        let mut result = call.report(&ran)?;
        result["env"] = names;
        Ok(result)
    }
}
