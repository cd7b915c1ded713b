//! The stages that other pipelines do: `call` and `map`.

use futures_util::{StreamExt, TryStreamExt, stream};
use reeve_engine::Error;
use reeve_sdl::{
    pipeline::{Call, CallFailure, FanFailure, MapStage, find},
    side_file::Participant,
};
use reeve_wire::pipelines::{PipelineError, PipelineRun, PipelineStatus};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::{Attempt, Halt, unfit_output};
use crate::{
    check_extent,
    conductor::Stand,
    is_passing,
    machine::{Briefing, Rejection},
    request::Request,
};

const MAX_ITEMS: usize = 10_000;

enum Child {
    Ran(Box<PipelineRun>),
    /// An earlier run had done the same.
    Resumed(Box<PipelineRun>),
    /// It could not start.
    Refused(String),
    /// It was no longer wanted when its turn came.
    Unwanted,
}

impl Child {
    /// What its parent's stage would fail with.
    fn failure(&self) -> Option<(PipelineError, String)> {
        match self {
            Self::Ran(run) if run.summary.status != PipelineStatus::Success => {
                let error = run.summary.error.filter(|error| error.is_fault()).unwrap_or(PipelineError::StageFailed);
                let (name, status) = (&run.summary.pipeline, run.summary.status);
                Some((error, format!("`{name}` ended as {status}: {}", run.reason.as_deref().unwrap_or_default())))
            }
            Self::Refused(why) => Some((PipelineError::Configuration, why.clone())),
            _ => None,
        }
    }
}

impl Attempt<'_> {
    pub(super) async fn call(&mut self, briefing: &Briefing, call: &Call) -> Result<(), Halt> {
        let input =
            call.input.as_ref().map_or_else(|| self.stand.request.input.clone(), |it| it.render(&briefing.values));
        let child = self.child((briefing.index, 0), call.target(), input, false, &self.stand.stop).await?;
        self.cite(&child);
        match (child.failure(), child) {
            (None, Child::Ran(run)) => self.outcome.output = run.output,
            (_, Child::Ran(run))
                if run.summary.status == PipelineStatus::Rejected && call.on_failure == CallFailure::Fail =>
            {
                let rejecter = run.stages.iter().rfind(|stage| stage.status == PipelineStatus::Rejected);
                let details = rejecter.map(|stage| stage.details.clone()).unwrap_or_default();
                self.outcome.rejection = Some(Rejection { reason: run.reason.unwrap_or_default(), details });
                self.outcome.output = run.output;
            }
            (Some((error, why)), _) => return Err(Halt::Failed(error, why)),
            (None, _) => return Err(Halt::Stopped),
        }
        Ok(())
    }

    pub(super) async fn map(&mut self, briefing: &Briefing, map: &MapStage) -> Result<(), Halt> {
        let items = find(&briefing.values, map.path()).as_array().filter(|items| items.len() <= MAX_ITEMS);
        let no_list = || {
            Halt::Failed(PipelineError::StageFailed, format!("`{}` is no list of up to {MAX_ITEMS} items", map.path()))
        };
        let items = items.ok_or_else(no_list)?;
        let (unwanted, mut values, this) = (&self.stand.stop.child_token(), briefing.values.clone(), &*self);
        let fails_fast = map.on_item_failure == FanFailure::FailFast;
        let children = stream::iter(0..items.len()).map(|index| {
            let input = input_of(map, &mut values, index, &items[index]);
            async move {
                let child = this.child((briefing.index, index), map.target(), input, map.resume, unwanted).await?;
                // Its siblings fail too once they are cancelled, and are not the cause.
                let is_cause = fails_fast && child.failure().is_some() && !unwanted.is_cancelled();
                if is_cause {
                    unwanted.cancel();
                }
                Ok::<_, Error>((index, child, is_cause))
            }
        });
        let mut children: Vec<_> = children.buffer_unordered(map.concurrency as usize).try_collect().await?;
        children.sort_by_key(|(index, ..)| *index);
        children.iter().for_each(|(_, child, _)| self.cite(child));
        let mut causes = children.iter().filter(|(.., is_cause)| *is_cause);
        if let Some((index, (error, why))) = causes.find_map(|(index, child, _)| Some((index, child.failure()?))) {
            return Err(Halt::Failed(error, format!("item {index}: {why}")));
        }
        self.outcome.output = tally(children.into_iter().map(|(_, child, _)| child).collect());
        check_extent(&self.outcome.output["outputs"]).map_err(unfit_output)
    }

    fn cite(&mut self, child: &Child) {
        if let Child::Ran(run) = child {
            self.outcome.usage.add(&run.summary.usage);
        }
        if let Child::Ran(run) | Child::Resumed(run) = child {
            self.outcome.runs.push(run.summary.id.clone());
        }
    }

    /// `place` is its unit and its item, which name it, so that a new engine finds it again.
    async fn child(
        &self,
        place: (usize, usize),
        pipeline: &str,
        input: Value,
        may_resume: bool,
        unwanted: &CancellationToken,
    ) -> Result<Child, Error> {
        let (Stand { pipelines, custody, scene, .. }, environment) = (self.stand, self.environment());
        let (id, store, name) =
            (pipelines.id_for(&(&self.stand.id, place)), custody.store(), environment.name().as_str());
        if store.pipeline_run(name, &id).await?.is_none() {
            let request = match self.request_of_child(pipeline, input) {
                _ if unwanted.is_cancelled() => return Ok(Child::Unwanted),
                Ok(request) => request,
                Err(why) => return Ok(Child::Refused(why.to_string())),
            };
            if may_resume && let Some(earlier) = store.pipeline_success(name, request.likeness(store, scene)).await? {
                return Ok(Child::Resumed(pipelines.wait(environment, &earlier).await?.into()));
            }
            match pipelines.launch(custody, scene.clone(), &id, request).await {
                Err(why) if !is_passing(&why) => return Ok(Child::Refused(why.to_string())),
                launched => launched?,
            }
        }
        let ended = match unwanted.run_until_cancelled(pipelines.wait(environment, &id)).await {
            Some(ended) => ended,
            None => pipelines.call_off(environment, &id).await,
        };
        Ok(Child::Ran(ended?.into()))
    }

    fn request_of_child(&self, pipeline: &str, input: Value) -> Result<Request, Error> {
        let (mut footing, participants) =
            (self.stand.request.footing.clone(), &self.stand.scene.scenario().side_file().participant);
        let principal = footing.principal.as_ref().and_then(|name| participants.get(name));
        let limit = principal.map_or_else(|| Participant::default().limits.depth, |it| it.limits.depth);
        footing.depth += 1;
        if footing.depth > limit {
            return Err(Error::Malformed(format!("`{pipeline}` was not started, as child runs may go {limit} deep")));
        }
        Ok(Request {
            parent: Some(self.stand.id.clone()),
            ..Request::new(&self.stand.scene, pipeline, input, footing)?
        })
    }
}

fn input_of(map: &MapStage, values: &mut Value, index: usize, item: &Value) -> Value {
    match (&map.input, map.item_name.as_deref()) {
        (Some(template), name) => {
            (values["item"], values["index"]) = (item.clone(), index.into());
            values[name.unwrap_or("item")] = item.clone();
            template.render(values)
        }
        (None, Some(name)) => json!({ name: item }),
        (None, None) => item.clone(),
    }
}

fn tally(children: Vec<Child>) -> Value {
    let (total, resumed) = (children.len(), children.iter().filter(|child| matches!(child, Child::Resumed(_))).count());
    let (mut results, mut outputs) = (Vec::new(), Vec::new());
    for (index, child) in children.into_iter().enumerate() {
        let error = child.failure().map(|(_, why)| why);
        results.push(match child {
            Child::Ran(run) | Child::Resumed(run) if error.is_none() => {
                outputs.push(run.output.clone());
                json!({ "index": index, "status": run.summary.status, "run_id": run.summary.id, "output": run.output })
            }
            Child::Ran(run) => {
                json!({ "index": index, "status": run.summary.status, "run_id": run.summary.id, "error": error })
            }
            _ => json!({ "index": index, "status": PipelineStatus::Failed, "error": error }),
        });
    }
    let (succeeded, failed) = (outputs.len(), total - outputs.len());
    json!({ "total": total, "succeeded": succeeded, "failed": failed, "resumed": resumed, "results": results, "outputs": outputs })
}
