//! What is fixed as a run starts.

use std::collections::BTreeMap;

use reeve_agents::{Footing, Shell};
use reeve_contracts::{Digest, Json, Timestamp};
use reeve_engine::{Error, Scene, now};
use reeve_sdl::pipeline::{Entry, Mode, Pipeline, Stage};
use reeve_store::Store;
use reeve_wire::pipelines::{PipelineRun, PipelineStatus, PipelineSummary, PipelineUsage};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::check_extent;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Request {
    pub(crate) pipeline: String,
    /// With its defaults.
    pub(crate) input: Value,
    pub(crate) footing: Footing,
    pub(crate) parent: Option<String>,
    pub(crate) resumes: Option<String>,
    /// By stage.
    pub(crate) reused: BTreeMap<String, Reused>,
    pub(crate) started_at: Timestamp,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Reused {
    pub(crate) output: Value,
    /// The episode that has its calls.
    pub(crate) agent: Option<String>,
}

pub(crate) fn definition<'a>(scene: &'a Scene, name: &str) -> Result<&'a Pipeline, Error> {
    let pipelines = &scene.scenario().project().pipelines;
    pipelines.get(name).ok_or_else(|| {
        let names = pipelines.keys().take(20).map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ");
        let others = if names.is_empty() { "none" } else { &names };
        Error::NotFound(format!("the project has no pipeline `{name:.128}`; it has {others}"))
    })
}

impl Request {
    /// Refuses what could not run.
    pub(crate) fn new(scene: &Scene, name: &str, input: Value, footing: Footing) -> Result<Self, Error> {
        let pipeline = definition(scene, name)?;
        let mut stages = pipeline.steps().filter_map(|step| step.as_stage());
        if let Some(principal) = &footing.principal
            && let Some(stage) = stages.find(|stage| stage.node.is_some() || stage.user.is_some())
        {
            let stage = &stage.name;
            return Err(Error::Malformed(format!(
                "`{name}` runs as `{principal}`, so `{stage}` may not choose its node or user"
            )));
        }
        let input = check_extent(&input).and_then(|()| pipeline.input_schema.complete(input));
        let input = input.map_err(|why| Error::Malformed(format!("the input of `{name}` {why}")))?;
        let (pipeline, reused) = (name.to_owned(), BTreeMap::new());
        Ok(Self { pipeline, input, footing, parent: None, resumes: None, reused, started_at: now() })
    }

    /// Takes over the stages that `earlier` finished, up to the first that it did not, or to `from`.
    pub(crate) fn reuse(
        &mut self,
        pipeline: &Pipeline,
        earlier: &PipelineRun,
        from: Option<&str>,
    ) -> Result<(), Error> {
        let mut names = pipeline.stages.iter().map(Entry::name).chain(pipeline.steps().map(|step| step.name()));
        if let Some(from) = from.filter(|from| !names.any(|name| name == *from)) {
            return Err(Error::Malformed(format!("`{}` has no stage `{from:.128}`", self.pipeline)));
        }
        self.resumes = Some(earlier.summary.id.clone());
        for entry in pipeline.stages.iter().take_while(|entry| Some(entry.name()) != from) {
            let (is_parallel, mut is_whole) = (matches!(entry, Entry::Group(it) if it.mode == Mode::Parallel), true);
            for name in entry.steps().iter().map(|step| step.name()) {
                match earlier
                    .stage(name)
                    .filter(|it| !it.is_superseded && Some(name) != from && (is_whole || is_parallel))
                {
                    Some(stage) if stage.status == PipelineStatus::Success => {
                        let agent = stage.attempts.last().and_then(|attempt| attempt.agent.clone());
                        self.reused.insert(name.to_owned(), Reused { output: stage.output.clone(), agent });
                    }
                    Some(stage) if stage.status == PipelineStatus::Skipped => {}
                    _ => is_whole = false,
                }
            }
            if !is_whole {
                break;
            }
        }
        Ok(())
    }

    pub(crate) fn shell_of(&self, stage: &Stage) -> Shell {
        let Shell { node, user, directory, .. } = self.footing.shell.clone();
        Shell::new(stage.node.clone().unwrap_or(node), stage.user.clone().unwrap_or(user), directory)
    }

    /// Equal for runs of one pipeline, as it is written, with one input.
    pub(crate) fn likeness(&self, store: &Store, scene: &Scene) -> Digest {
        let pipeline = scene.scenario().project().pipelines.get(&self.pipeline);
        store.keyed_digest(Json::new(&(&self.pipeline, pipeline, &self.input)).as_str().as_bytes())
    }

    /// Of a run in which nothing has happened.
    pub(crate) fn summary(&self, id: &str) -> PipelineSummary {
        PipelineSummary {
            id: id.to_owned(),
            pipeline: self.pipeline.clone(),
            parent_run_id: self.parent.clone(),
            resumes: self.resumes.clone(),
            status: PipelineStatus::Running,
            error: None,
            started_at: self.started_at,
            ended_at: None,
            usage: PipelineUsage::default(),
        }
    }

    /// Likewise.
    pub(crate) fn outline(&self, id: &str) -> PipelineRun {
        let Shell { node, directory, .. } = self.footing.shell.clone();
        let (summary, input) = (self.summary(id), self.input.clone());
        PipelineRun { summary, reason: None, node, directory, input, output: Value::Null, stages: Vec::new() }
    }
}
