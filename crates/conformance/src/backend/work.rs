//! Makes one operation's calls in the engine's order, and at once wherever the engine might.

use std::collections::BTreeMap;

use futures_util::future::join_all;
use reeve_backend::{
    Error, Realized, WholePlan,
    drive::{Point, build_order, precedence},
};
use reeve_contracts::Address;

use super::calls::{Calls, failure};
use crate::halt::Judged;

/// The backend's account of each resource that it built.
pub(super) type Accounts = BTreeMap<Address, Realized>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Nodes {
    Started,
    /// As a crash would leave them. A backend that takes whole plans starts them anyway.
    LeftUnstarted,
}

impl Calls {
    pub(super) async fn provision(&self, work: &WholePlan, nodes: Nodes) -> Judged<Accounts> {
        if self.backend.plan_provisioner().is_some() {
            return self.provision_whole(work).await;
        }
        let going: Vec<_> = work.deletes.iter().map(|holding| &holding.latest().resource).collect();
        let edges = precedence(&going).into_iter().map(|(first, then)| (then, first)).collect();
        for wave in waves((0..going.len()).collect(), edges) {
            join_all(wave.iter().map(|&at| self.delete(&work.deletes[at]))).await.into_iter().collect::<Judged>()?;
        }

        let coming: Vec<_> = work.builds.iter().map(|change| &change.intent.resource).collect();
        let call = async |point| match point {
            Point::Apply(at) => self.apply(&work.builds[at]).await.map(|realized| Some((at, realized))),
            Point::Start(at) if nodes == Nodes::Started => self.start(&work.builds[at]).await.map(|it| Some((at, it))),
            _ => Ok(None),
        };
        let mut accounts = Accounts::new();
        for wave in waves((0..coming.len()).map(Point::Apply).collect(), build_order(&coming)) {
            for answer in join_all(wave.into_iter().map(call)).await {
                let Some((at, later)) = answer? else { continue };
                let account = accounts.entry(coming[at].address.clone()).or_default();
                *account = std::mem::take(account).then(later);
            }
        }
        Ok(accounts)
    }

    async fn provision_whole(&self, work: &WholePlan) -> Judged<Accounts> {
        let deletes = work.deletes.iter().map(|holding| &holding.latest().resource.address);
        let builds = work.builds.iter().map(|change| &change.intent.resource.address);
        if work.deletes.is_empty() && work.builds.is_empty() {
            return Ok(Accounts::new());
        }
        let whole = work.clone();
        let answer = self.ask("`apply_plan`", async move |backend, scope| {
            let provisioner = backend.plan_provisioner().ok_or_else(|| Error::unsupported("apply whole plans"))?;
            provisioner.apply_plan(&scope, &whole).await
        });
        let mut outcomes = answer.await?.success()?;
        let mut outcome = |address: &Address| {
            let outcome = outcomes.remove(address).unwrap_or_else(|| Err(Error::failed("it has no outcome")));
            outcome.map_err(|error| failure(format!("`apply_plan` for {address}"), error))
        };
        deletes.into_iter().try_for_each(|address| outcome(address).map(drop))?;
        builds.map(|address| Ok((address.clone(), outcome(address)?))).collect()
    }
}

/// The tasks, and any others that the edges name, in groups of which each waits only for earlier groups.
fn waves<T: Copy + Eq>(mut tasks: Vec<T>, mut edges: Vec<(T, T)>) -> Vec<Vec<T>> {
    for task in edges.iter().flat_map(|&(first, then)| [first, then]) {
        if !tasks.contains(&task) {
            tasks.push(task);
        }
    }
    let mut waves = Vec::new();
    loop {
        let wave: Vec<_> = tasks.extract_if(.., |task| edges.iter().all(|(_, then)| then != task)).collect();
        if wave.is_empty() {
            return waves;
        }
        edges.retain(|(first, _)| !wave.contains(first));
        waves.push(wave);
    }
}
