use futures_util::future::BoxFuture;
use reeve_wire::gateway::{Refusal, RefusalCode};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::{Agent, Builtin, Call, Failure, Shell};

/// Whoever runs pipelines, which is a layer above the gateway.
pub trait ChildRuns: std::fmt::Debug + Send + Sync {
    /// Gives `{run_id, status, output}`. The run ends at the latest with the caller's episode.
    fn run<'a>(&'a self, call: &'a Call, pipeline: String, input: Value) -> BoxFuture<'a, Result<Value, Failure>>;
}

/// Run one of the project's pipelines in your working directory, and wait for its output. What it spends comes out
/// of your budget too.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct RunPipeline {
    pipeline: String,
    /// A text, or an object with the pipeline's input fields.
    #[serde(default)]
    input: Value,
}

impl Builtin for RunPipeline {
    const NAME: &str = "run_pipeline";

    fn route(&self, agent: &Agent) -> Result<Option<Shell>, Refusal> {
        let (scenario, limit) = (agent.scene().scenario(), agent.settings().limits.depth);
        let pipelines = &scenario.project().pipelines;
        if !pipelines.contains_key(&self.pipeline) {
            let names: Vec<_> = pipelines.keys().map(String::as_str).collect();
            return Err(RefusalCode::BadArguments.because(format!("`pipeline` is one of: {}", names.join(", "))));
        }
        match agent.footing_of_child() {
            _ if scenario.has_action_contracts(agent.name()) => {
                Err(RefusalCode::NotGranted.because("you act only by your action contracts"))
            }
            None => agent.shell(None).map(|_| None),
            Some(footing) if footing.depth > limit => {
                Err(RefusalCode::TooDeep.because(format!("child runs and delegation may go {limit} deep")))
            }
            Some(_) => Ok(None),
        }
    }

    async fn run(self, call: &mut Call) -> Result<Value, Failure> {
        let gateway = call.agent.gateway().clone();
        let runs = gateway
            .0
            .child_runs
            .get()
            .ok_or_else(|| RefusalCode::Unavailable.because("nothing here runs pipelines"))?;
        runs.run(call, self.pipeline, self.input).await
    }
}
