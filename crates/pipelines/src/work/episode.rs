//! A stage that an agent does. Each attempt is an episode, whose name says which, so a new engine finds it again.

use reeve_agents::{Assignment, Footing, original_tool};
use reeve_contracts::episode::TerminalReason;
use reeve_engine::Error;
use reeve_sdl::pipeline::Stage;
use reeve_store::{AgentRecord, CallFilter};
use reeve_wire::{
    agents::Ending,
    gateway::{Answer, Outcome},
    pipelines::{PipelineError, PipelineSummary},
    runner::{TranscriptEntry, Turn},
};
use serde_json::Value;

use super::{Attempt, Halt};
use crate::{conductor::Stand, contract, decode, machine::Briefing, prompt};

/// An entry of the gateway's log.
pub(super) struct Made {
    pub(super) tool: String,
    pub(super) arguments: Value,
    pub(super) answer: Answer,
}

impl Made {
    fn result(&self) -> Option<&Value> {
        if let Outcome::Result(result) = &self.answer.outcome { Some(result) } else { None }
    }

    fn has_succeeded(&self) -> bool {
        self.result().is_some_and(|result| result.get("exit_code").is_none_or(|code| *code == 0))
    }
}

impl Attempt<'_> {
    pub(super) async fn episode(&mut self, briefing: &Briefing, stage: &Stage) -> Result<Value, Halt> {
        let name =
            format!("{}-{:.32}-{}-{}", self.stand.id, stage.name.to_ascii_lowercase(), briefing.index + 1, self.number);
        let record = self.play(&name, briefing, stage).await?;
        let calls = self.calls(&name).await?;
        self.account_for(&record, &calls).await?;
        let ending: Ending =
            decode(record.ending.as_ref().ok_or_else(|| Error::Internal("an episode has no ending".into()))?)?;
        match ending.reason {
            TerminalReason::Completed => {}
            _ if ending.no_verdict => return Err(Halt::Failed(PipelineError::ProviderError, ending.detail)),
            TerminalReason::Truncated if record.spent.model_calls > stage.ralph.max_tool_calls.unsigned_abs() => {
                return Err(Halt::Missed(format!(
                    "there was no answer after {} rounds of calls",
                    stage.ralph.max_tool_calls
                )));
            }
            TerminalReason::Truncated | TerminalReason::TimedOut => return Err(Halt::Missed(ending.detail)),
            _ if ending.detail.starts_with("hook ") => {
                return Err(Halt::Failed(PipelineError::ToolFailed, ending.detail));
            }
            _ => return Err(Halt::Failed(PipelineError::AgentFailed, ending.detail)),
        }
        let (terms, project) = (self.contract(stage), self.project());
        let called: Vec<_> = calls.iter().filter(|call| call.has_succeeded()).map(|call| call.tool.as_str()).collect();
        self.outcome.problems =
            contract::check_calls(project, terms.map(|it| &it.tool_calls), &stage.tools.required, &called);
        match ending.submission.unwrap_or_default() {
            Value::String(reply) => match contract::json_of(&reply) {
                Some(output) => Ok(output),
                None if terms.is_none() => Ok(reply.into()),
                None => Err(Halt::Missed("the last reply is not JSON".into())),
            },
            other => Ok(other),
        }
    }

    /// Begins the episode unless it was begun, and gives its record once it has ended.
    async fn play(&self, name: &str, briefing: &Briefing, stage: &Stage) -> Result<AgentRecord, Halt> {
        let Stand { pipelines, custody, scene, id, request, stop } = self.stand;
        let (gateway, environment) = (pipelines.gateway(), self.environment());
        let on_record = || custody.store().latest_agent(environment.name().as_str(), name);
        let live = match on_record().await? {
            Some(record) => gateway.live_agent(environment, &record.id).await?,
            None => {
                let task = prompt::task(&self.context(briefing, stage).await?, stage, self.contract(stage));
                let footing = Footing { shell: request.shell_of(stage), ..request.footing.clone() };
                let assignment = Assignment {
                    run: id.clone(),
                    pipeline: request.pipeline.clone(),
                    stage: stage.name.clone(),
                    task,
                    footing,
                };
                Some(gateway.assign(environment, scene.clone(), name, assignment).await?)
            }
        };
        if let Some(agent) = live
            && stop.run_until_cancelled(agent.closed()).await.transpose()?.is_none()
        {
            agent.end(TerminalReason::Interrupted, "its pipeline's run ended").await?;
        }
        Ok(on_record().await?.ok_or_else(|| Error::Internal("an episode is not on record".into()))?)
    }

    /// Those of an episode that have ended, without the one that handed its answer in.
    pub(super) async fn calls(&self, name: &str) -> Result<Vec<Made>, Halt> {
        let filter = CallFilter { participant: name, agent: None, tool: None, after: 0, limit: u64::MAX };
        let mut calls = Vec::new();
        for (_, call) in self.stand.custody.store().calls(self.environment().name().as_str(), filter).await? {
            if let Some(outcome) = call.outcome.as_ref().filter(|_| call.tool != "submit") {
                calls.push(Made { arguments: decode(&call.request)?, answer: decode(outcome)?, tool: call.tool });
            }
        }
        Ok(calls)
    }

    async fn account_for(&mut self, record: &AgentRecord, calls: &[Made]) -> Result<(), Halt> {
        let (store, environment, outcome) =
            (self.stand.custody.store(), record.environment.as_str(), &mut self.outcome);
        outcome.agent = Some(record.participant.clone());
        outcome.warnings.extend(calls.iter().flat_map(|call| call.answer.warnings.clone()));
        let (usage, spent) = (&mut outcome.usage, record.spent);
        (usage.model_calls, usage.tokens, usage.micro_usd) = (spent.model_calls, spent.tokens, spent.micro_usd);
        for entry in store.turns(environment, &record.id, 0, 1).await? {
            if let Turn::Started { model } = decode::<TranscriptEntry>(&entry)?.turn {
                usage.models.insert(model);
            }
        }
        for call in calls {
            if original_tool(&call.tool) == "run_pipeline"
                && let Some(id) = call.result().and_then(|result| result["run_id"].as_str())
                && let Some(child) = store.pipeline_run(environment, id).await?
            {
                usage.add(&decode::<PipelineSummary>(&child.summary)?.usage);
                outcome.runs.push(child.id);
            }
        }
        Ok(())
    }
}
