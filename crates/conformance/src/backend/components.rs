//! A backend's own orchestrator, evaluator and participant runtime.

use reeve_backend::{EpisodeMove, Error, Report, Reports};
use reeve_contracts::{Address, ChangeAction, Diagnostic, Domain};
use reeve_planner::gate;
use serde_json::{Value, json};

use super::{
    draft::{Draft, plan_of},
    lab::Lab,
};
use crate::{
    documents,
    halt::{Fault, Halt, Judged},
    script::Move,
};

impl Lab {
    pub(super) fn need_own(&self, domain: Domain) -> Judged {
        let backend = &self.calls.backend;
        let (has, component) = match domain {
            Domain::Orchestration => (backend.orchestrator().is_some(), "orchestrator"),
            Domain::Evaluation => (backend.evaluator().is_some(), "evaluator"),
            _ => (backend.participant_runtime().is_some(), "participant runtime"),
        };
        if has { Ok(()) } else { Err(Halt::Skipped(format!("it has no {component} of its own"))) }
    }

    /// Hands each of the backend's own components its plan, if that changes anything, and judges what it reports.
    pub(super) async fn load_components(&self, draft: &Draft) -> Judged {
        for domain in [Domain::Evaluation, Domain::Orchestration] {
            let changes: Vec<_> = draft.diff.changes().filter(|step| step.resource.domain() == domain).collect();
            if changes.is_empty() || self.need_own(domain).is_err() {
                continue;
            }
            let loaded = changes.iter().filter(|step| step.action != ChangeAction::Delete).map(|step| &step.resource);
            let addresses: Vec<_> = loaded.clone().map(|resource| resource.address.clone()).collect();
            let reports = self.start(draft, domain).await?;
            for resource in loaded.filter(|resource| gate::needs_report(resource)) {
                let why = format!("`start` of the {domain} plan has no report on {}", resource.address);
                Fault::ContractBroken.unless(reports.contains_key(&resource.address), why)?;
            }
            judge_reports(draft, &addresses, &reports)?;
            let reported: Vec<_> = reports.keys().cloned().collect();
            judge_reports(draft, &reported, &self.reports(domain, reported.clone()).await?)?;
        }
        Ok(())
    }

    async fn start(&self, draft: &Draft, domain: Domain) -> Judged<Reports> {
        let call = format!("`start` of the {domain} plan");
        let answer = if domain == Domain::Evaluation {
            let plan = plan_of(&draft.wish, &draft.diff, domain)?;
            self.calls.ask(call, async move |it, scope| own(it.evaluator())?.start(&scope, &plan).await).await?
        } else {
            let plan = plan_of(&draft.wish, &draft.diff, domain)?;
            self.calls.ask(call, async move |it, scope| own(it.orchestrator())?.start(&scope, &plan).await).await?
        };
        answer.success()
    }

    async fn reports(&self, domain: Domain, addresses: Vec<Address>) -> Judged<Reports> {
        let answer = self.calls.ask(format!("`reports` on {domain}"), async move |backend, scope| match domain {
            Domain::Evaluation => own(backend.evaluator())?.reports(&scope, &addresses).await,
            _ => own(backend.orchestrator())?.reports(&scope, &addresses).await,
        });
        answer.await?.success()
    }

    /// An evaluator may take its time, or give no verdict. It may not give the wrong one.
    pub(super) async fn check_verdict(&self, objective: Address, wrong: bool) -> Judged {
        let reports = self.reports(Domain::Evaluation, vec![objective.clone()]).await?;
        let verdict = reports.get(&objective).and_then(|report| json!(report.result)["passed"].as_bool());
        let verdict = verdict.ok_or_else(|| Halt::Skipped("its evaluator has given no verdict".into()))?;
        let (said, assertion) = if wrong { ("passed", "false") } else { ("failed", "true") };
        Fault::ClaimUntrue.unless(verdict != wrong, format!("{objective} {said}, though its assertion is {assertion}"))
    }

    /// Makes a move, and leaves the participant's new report in `last`.
    pub(super) async fn make_move(&self, participant: Address, last: &mut Option<Report>, step: &Move) -> Judged {
        self.need_own(Domain::Participant)?;
        let events = |report: &Report| report.history.iter().map(|event| json!(event)).collect::<Vec<Value>>();
        let (published, before) = (last.clone(), last.as_ref().map(events).unwrap_or_default());
        let (action, key, mut request) = (&step.action, participant.to_string(), step.body(&before));
        request["action"] = json!(action);
        let request: EpisodeMove =
            serde_json::from_value(request).map_err(|error| Fault::CaseInvalid.because(error))?;
        let answer = self.calls.ask(format!("`{action}`"), async move |backend, scope| {
            own(backend.participant_runtime())?.control(&scope, &participant, &request, published.as_ref()).await
        });
        let answer = answer.await?;
        if step.rejected {
            let refused = answer.result.is_err_and(|error| !error.may_have_effect());
            let why = format!("`{action}` is not legal now, and was not refused without effect");
            return Fault::WrongAnswer.unless(refused, why);
        }
        let report = last.insert(answer.success()?);
        let (episode, after) = (json!(report.result), events(report));
        let snapshot =
            json!({ "participant_episode_results": { &key: episode }, "participant_episode_history": { &key: after } });
        documents::obeys("runtime-snapshot-v1", format!("a snapshot with the report on `{action}`"), &snapshot)?;
        step.judge(&before, &episode, &after)
    }
}

fn judge_reports(draft: &Draft, asked: &[Address], reports: &Reports) -> Judged {
    let compiled = &draft.wish.compiled;
    reports.iter().try_for_each(|(address, Report { result, history, .. })| {
        let stranger =
            || Fault::OutsideAuthority.because(format!("it reports on {address}, which it was not asked about"));
        let entry = compiled.resource(address).filter(|_| asked.contains(address)).ok_or_else(stranger)?;
        let broken =
            |breach: Diagnostic| Fault::ContractBroken.because(format!("the report on {address}: {}", breach.message));
        gate::judge_report(compiled, entry, result, history).map(drop).map_err(broken)
    })
}

fn own<T>(component: Option<T>) -> Result<T, Error> {
    component.ok_or_else(|| Error::failed("the backend no longer has the component"))
}
