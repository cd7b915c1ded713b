//! Takes a scenario through `POST /plans` and RAES's three routes, and holds the snapshot to what was planned.

use std::collections::BTreeSet;

use reeve_contracts::{
    Address, ChangeAction, Domain, Plan, Resource, ResourceType, RuntimeSnapshot, Status, Waiver, request_commitment,
};
use reeve_planner::{Cause, gate};
use serde_json::{Value, json};

use super::{
    Session,
    http::{Request, Snapshot},
    operations::{Ended, typed},
};
use crate::{
    documents,
    halt::{Fault, Halt, Judged},
    script::Wish,
};

/// The order in which each plan finds what it depends on.
const DOMAINS: [Domain; 3] = [Domain::Provisioning, Domain::Evaluation, Domain::Orchestration];

/// A server's reply to `POST /plans`.
#[derive(Debug)]
pub(super) struct Planned {
    pub(super) wish: Wish,
    reply: Value,
}

impl Planned {
    /// With its credentials, which the reply leaves out.
    pub(super) fn plan(&self, domain: Domain) -> Value {
        let mut plan = self.reply[domain.as_str()].clone();
        for operation in plan["operations"].as_array_mut().into_iter().flatten() {
            let address = operation["address"].as_str().and_then(|address| address.parse().ok());
            let planned = address.and_then(|address| self.wish.compiled.resource(&address));
            if let Some(account) = planned.filter(|it| it.resource_type == ResourceType::AccountPlacement) {
                operation["payload"] = json!(account.payload);
            }
        }
        plan
    }

    fn actions(&self, domain: Domain) -> impl Iterator<Item = &Value> {
        self.reply[domain.as_str()]["operations"].as_array().into_iter().flatten().map(|operation| &operation["action"])
    }

    fn changes(&self, domain: Domain) -> bool {
        self.actions(domain).any(|action| action != "unchanged")
    }

    /// What a Reeve server says that it will not build.
    pub(super) fn waivers(&self) -> Vec<Waiver> {
        typed("waivers", &self.reply["waivers"]).unwrap_or_default()
    }
}

impl Session<'_> {
    pub(super) async fn plan(&self, wish: Wish) -> Judged<Planned> {
        let before = self.http.snapshot().await?;
        let reply = self.http.send(&Request::post("/plans", &json!({ "sdl": wish.text }))).await?.expect(200)?;
        for domain in DOMAINS {
            documents::obeys(&format!("{domain}-plan-v1"), format!("the {domain} plan"), &reply[domain.as_str()])?;
        }
        documents::keeps_secret("the reply to POST /plans", &without_node_environments(reply.clone()).to_string())?;
        unmoved("POST /plans", &before, &self.http.snapshot().await?)?;
        if reply["authorized"] != true {
            let why =
                [&reply["obstacles"], &reply["diagnostics"]].into_iter().find_map(|all| all[0]["message"].as_str());
            return Err(Halt::Skipped(format!("it does not authorize the scenario: {}", why.unwrap_or("no reason"))));
        }
        Ok(Planned { wish, reply })
    }

    pub(super) async fn up(&mut self, wish: Wish) -> Judged {
        let planned = self.plan(wish).await?;
        let mut order = DOMAINS;
        // RAES wants even the dependencies of a delete to be there.
        if DOMAINS[1..].iter().any(|&domain| planned.actions(domain).any(|action| action == "delete")) {
            order.reverse();
        }
        for domain in order.into_iter().filter(|&domain| planned.changes(domain)) {
            let request = Request::post(format!("/operations/{domain}"), &planned.plan(domain));
            self.mutate(&request, 1).await?.success(&request)?;
        }
        let snapshot: RuntimeSnapshot = typed("the snapshot", &self.http.snapshot().await?.document)?;
        let has_result = |address: &Address| {
            snapshot.orchestration_results.contains_key(address) || snapshot.evaluation_results.contains_key(address)
        };
        let entries: Vec<Resource> = snapshot.entries.values().cloned().map(Resource::from).collect();
        for Resource { address, .. } in entries.iter().filter(|entry| gate::needs_report(entry)) {
            Fault::ContractBroken.unless(has_result(address), format!("the snapshot has no result for {address}"))?;
        }
        // A snapshot holds no credentials, so the planner must take an account that has them for changed.
        let diff = planned.wish.compiled.diff(&entries.iter().collect(), &BTreeSet::new());
        if let Some(step) = diff.changes().find(|step| step.cause != Some(Cause::Credentials)) {
            let (address, action) = (&step.resource.address, step.action);
            return Err(
                Fault::WrongAnswer.because(format!("every plan succeeded, yet {address} still needs a {action}"))
            );
        }
        self.planned = Some(planned);
        Ok(())
    }

    pub(super) async fn settled(&self, wish: Wish) -> Judged {
        let planned = self.plan(wish).await?;
        let unsettled = DOMAINS.into_iter().find(|&domain| planned.changes(domain));
        unsettled.map_or(Ok(()), |it| Err(Fault::Unstable.because(format!("nothing was edited, yet {it} has changes"))))
    }
}

/// RAES leaves a node's environment in its plan, which goes back to the operator who wrote it.
fn without_node_environments(mut reply: Value) -> Value {
    for operation in reply["provisioning"]["operations"].as_array_mut().into_iter().flatten() {
        operation.pointer_mut("/payload/spec/node/runtime/environment").map(Value::take);
    }
    reply
}

/// Holds an operation's effect on the snapshot to its request. Only a plan may change an entry.
pub(super) fn account_for(request: &Request, ended: &Ended, before: &Snapshot, after: &Snapshot) -> Judged {
    let domain = request.path.strip_prefix("/operations/").and_then(|domain| domain.parse().ok());
    let plan = domain.zip(request.body.as_ref()).and_then(|(domain, it)| Plan::from_json(domain, it.as_bytes()).ok());
    let Some(plan) = plan else { return unmoved(request, before, after) };

    let context = &ended.receipt.context;
    let commitment = request_commitment(context.operation_kind, plan.redacted().normal_form());
    let commits = commitment.is_ok_and(|digest| digest == context.request_commitment);
    Fault::WrongAnswer.unless(commits, format!("the commitment for {request} is not that of its plan"))?;
    match &ended.status {
        None => unmoved(request, before, after),
        Some(status) if ended.success(request).is_ok() => account_for_success(&plan, status, before, after),
        Some(_) => Ok(()),
    }
}

fn account_for_success(plan: &Plan, status: &Status, before: &Snapshot, after: &Snapshot) -> Judged {
    let changes = || plan.operations().iter().filter(|operation| operation.action != ChangeAction::Unchanged);
    let planned: BTreeSet<_> = changes().map(|operation| &operation.address).collect();
    if let Some(address) = planned.symmetric_difference(&status.changed_addresses.iter().collect()).next() {
        return Err(Fault::WrongAnswer.because(format!("`changed_addresses` and the plan disagree on {address}")));
    }
    let entries = after.payloads();
    for operation in changes() {
        let (address, action) = (&operation.address, operation.action);
        let is_done = entries.contains_key(address.as_str()) != (action == ChangeAction::Delete);
        Fault::WrongAnswer
            .unless(is_done, format!("the {action} of {address} succeeded, and is not in the snapshot"))?;
    }
    let moved = planned.is_empty() || after.revision > before.revision;
    Fault::WrongAnswer.unless(moved, "the snapshot changed, and its revision did not grow")
}

pub(super) fn unmoved(request: impl std::fmt::Display, before: &Snapshot, after: &Snapshot) -> Judged {
    Fault::WrongAnswer
        .unless(before.payloads() == after.payloads(), format!("{request} changed the snapshot's entries"))
}
