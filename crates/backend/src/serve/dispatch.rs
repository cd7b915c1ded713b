//! From each call of the protocol to its method.

use futures_util::{FutureExt, future::BoxFuture};
use reeve_contracts::Json;

use super::{Opened, Server};
use crate::{
    Backend, Error, Proposal,
    protocol::{Call, Description, Done, Greeting, Outcome, VERSION, calls::*},
};

pub(super) fn parameters<C: Call>(params: &Json) -> Result<C, Error> {
    // The parser's message could quote a secret, so only its place is kept.
    params.parse().map_err(|error| {
        let message = format!("the parameters of `{}` cannot be read, at byte {}", C::NAME, error.column());
        Error::failed(message).without_effect().with_hint("build the backend with the SDK of this version of Reeve")
    })
}

fn answer<'a, C: Call, F: Future<Output = Result<C::Answer, Error>> + Send + 'a>(
    params: &Json,
    method: impl FnOnce(C) -> F,
) -> BoxFuture<'a, Result<Json, Error>> {
    let work = parameters(params).map(method);
    async { Ok(Json::new(&work?.await?)) }.boxed()
}

fn done<T>(_: T) -> Done {
    Done
}

fn greeting(backend: &dyn Backend) -> Greeting {
    let answers = |name: &&&str| match **name {
        ApplyPlan::NAME => backend.plan_provisioner().is_some(),
        Orchestrate::NAME | OrchestrationReports::NAME => backend.orchestrator().is_some(),
        Evaluate::NAME | EvaluationReports::NAME => backend.evaluator().is_some(),
        Episode::NAME => backend.participant_runtime().is_some(),
        _ => true,
    };
    let calls = NAMES.iter().filter(answers).map(|&name| name.to_owned()).collect();
    Greeting {
        protocol: VERSION,
        calls,
        builds: Description::Target(backend.target()),
        operator_options: backend.operator_options(),
        builds_outages: backend.builds_outages(),
        hints_at_all_drift: backend.hints_at_all_drift(),
    }
}

impl Server {
    pub(super) async fn dispatch(&self, id: u64, call: &str, params: &Json) -> Result<Json, Error> {
        let backend = &*self.backend;
        let unknown = || Error::unsupported(&format!("answer `{call}`"));
        let work = match call {
            Hello::NAME => return Ok(Json::new(&greeting(backend))),
            Prepare::NAME => answer(params, |Prepare { scope, wanted, held, observed, options }| async move {
                backend.prepare(&scope, &Proposal::new(&wanted, &held, &observed).with_options(&options)).await
            }),
            Begin::NAME => {
                answer(params, |call: Begin| async move { backend.begin(&call.scope, &call.shared).await.map(done) })
            }
            Apply::NAME => answer(params, |Apply { scope, mut change }| async move {
                change.progress = self.progress(id);
                backend.apply(&scope, &change).await
            }),
            Start::NAME => answer(params, |Start { scope, mut change }| async move {
                change.progress = self.progress(id);
                backend.start(&scope, &change).await
            }),
            Delete::NAME => {
                answer(params, |call: Delete| async move { backend.delete(&call.scope, &call.holding).await.map(done) })
            }
            Observe::NAME => answer(params, |Observe { scope, intents }| async move {
                Ok(backend.observe_all(&scope, &intents.iter().collect::<Vec<_>>()).await)
            }),
            List::NAME => answer(params, |List { scope }| async move { backend.list(&scope).await }),
            Discard::NAME => {
                answer(
                    params,
                    |Discard { scope, address }| async move { backend.discard(&scope, &address).await.map(done) },
                )
            }
            Release::NAME => answer(params, |Release { scope }| async move { backend.release(&scope).await.map(done) }),

            ApplyPlan::NAME => answer(params, |ApplyPlan { scope, whole }| async move {
                let outcomes = backend.plan_provisioner().ok_or_else(unknown)?.apply_plan(&scope, &whole).await?;
                Ok(outcomes.into_iter().map(|(at, it)| (at, it.map_or_else(Outcome::Error, Outcome::Result))).collect())
            }),
            Orchestrate::NAME => answer(params, |Orchestrate { scope, plan }| async move {
                backend.orchestrator().ok_or_else(unknown)?.start(&scope, &plan).await
            }),
            OrchestrationReports::NAME => answer(params, |OrchestrationReports { scope, addresses }| async move {
                backend.orchestrator().ok_or_else(unknown)?.reports(&scope, &addresses).await
            }),
            Evaluate::NAME => answer(params, |Evaluate { scope, plan }| async move {
                backend.evaluator().ok_or_else(unknown)?.start(&scope, &plan).await
            }),
            EvaluationReports::NAME => answer(params, |EvaluationReports { scope, addresses }| async move {
                backend.evaluator().ok_or_else(unknown)?.reports(&scope, &addresses).await
            }),
            Episode::NAME => answer(params, |Episode { scope, participant, request, before }| async move {
                let runtime = backend.participant_runtime().ok_or_else(unknown)?;
                runtime.control(&scope, &participant, &request, before.as_ref()).await
            }),

            Exec::NAME => answer(params, |Exec { scope, node, command }| async move {
                Ok(self.keep(id, Opened::process(backend.exec(&scope, &node, command).await?)))
            }),
            Logs::NAME => answer(params, |Logs { scope, node }| async move {
                Ok(self.keep(id, Opened::logs(backend.logs(&scope, node.as_deref()).await?)))
            }),
            Watch::NAME => answer(params, |Watch { scope }| async move {
                Ok(self.keep(id, Opened::hints(backend.watch(&scope).await?)))
            }),
            Read::NAME => answer(params, |Read { of, output }| self.with_opened(of, move |it| it.read(output))),
            Write::NAME => answer(params, |Write { of, data }| self.with_opened(of, |it| it.write(data))),
            Wait::NAME => answer(params, |Wait { of }| self.with_opened(of, Opened::wait)),
            Next::NAME => answer(params, |Next { of }| self.with_opened(of, Opened::next)),
            _ => return Err(unknown()),
        };
        work.await
    }
}
