//! One scope of a backend, and the records that an engine would keep of it.

use std::{collections::BTreeMap, sync::Arc};

use reeve_backend::{Holding, Intent};
use reeve_contracts::{Address, Resource};

use super::{calls::Calls, draft::Draft, work::Nodes};
use crate::{
    halt::{Fault, Halt, Judged},
    script::Wish,
};

pub(super) struct Lab {
    pub(super) calls: Calls,
    /// What a snapshot would hold.
    pub(super) entries: Vec<Resource>,
    pub(super) held: BTreeMap<Address, Holding>,
    /// What was once intended, and must now be absent.
    pub(super) gone: BTreeMap<Address, Intent>,
    latest: Option<Arc<Draft>>,
}

impl Lab {
    pub(super) fn new(calls: Calls) -> Self {
        Self { calls, entries: Vec::new(), held: BTreeMap::new(), gone: BTreeMap::new(), latest: None }
    }

    /// The last operation that succeeded.
    pub(super) fn latest(&self) -> Judged<Arc<Draft>> {
        self.latest.clone().ok_or_else(|| Fault::CaseInvalid.because("nothing is up"))
    }

    pub(super) fn subject(&self) -> Judged<&Holding> {
        let holding = self.held.get(self.latest()?.wish.subject()?);
        holding.ok_or_else(|| Fault::CaseInvalid.because("the subject is not held"))
    }

    pub(super) async fn up(&mut self, wish: Arc<Wish>, owed: Option<&str>) -> Judged {
        let draft = self.draft(wish, owed).await?;
        self.converge(Arc::new(draft)).await
    }

    /// Does an operation's work, and judges what it returns and what it leaves.
    pub(super) async fn converge(&mut self, draft: Arc<Draft>) -> Judged {
        self.intend(&draft);
        self.begin(&draft).await?;
        for (address, realized) in self.calls.provision(&draft.work, Nodes::Started).await? {
            draft.gate("the result for", self.held[&address].latest(), &realized)?;
        }
        self.settle(&draft);
        self.load_components(&draft).await?;
        self.inspect(&draft).await?;
        if draft.empties() {
            self.calls.release().await?;
            self.inspect_vacant("after `release`").await?;
        }
        self.latest = Some(draft);
        Ok(())
    }

    /// From here on, each build may have had its effect.
    pub(super) fn intend(&mut self, draft: &Draft) {
        for intent in draft.work.builds.iter().map(|change| &change.intent) {
            self.gone.remove(&intent.resource.address);
            let holding = self.held.entry(intent.resource.address.clone());
            holding.and_modify(|it| it.attempt(intent.clone())).or_insert_with(|| Holding::attempted(intent.clone()));
        }
    }

    pub(super) async fn begin(&self, draft: &Draft) -> Judged {
        if draft.empties() || (draft.work.builds.is_empty() && draft.work.deletes.is_empty()) {
            return Ok(());
        }
        let shared = draft.shared.clone();
        self.calls.ask("`begin`", async move |backend, scope| backend.begin(&scope, &shared).await).await?.success()
    }

    fn settle(&mut self, draft: &Draft) {
        let compiled = &draft.wish.compiled;
        let deleted = self.held.extract_if(.., |address, _| compiled.resource(address).is_none());
        self.gone.extend(deleted.map(|(address, holding)| (address, holding.latest().clone())));
        self.held.extend(draft.intents().map(|it| (it.resource.address.clone(), Holding::settled(it.clone()))));
        self.entries = compiled.resources().to_vec();
        for entry in &mut self.entries {
            entry.payload = compiled.recorded(&entry.address).cloned().unwrap_or_default();
        }
    }

    /// Takes everything down. If that goes wrong, whatever else might remove something is tried as well.
    pub(super) async fn clean_up(&mut self, nothing: Arc<Wish>) -> Judged {
        self.calls.patience = self.calls.patience.deaf();
        let judged = self.up(nothing, None).await;
        if judged.is_err() {
            let has_hung = |judged: &Judged| matches!(judged, Err(Halt::Broke(Fault::Hung, _)));
            let may_delete = !has_hung(&judged) && self.calls.backend.plan_provisioner().is_none();
            for holding in self.held.values().filter(|_| may_delete) {
                if has_hung(&self.calls.delete(holding).await) {
                    break;
                }
            }
            let _ = self.calls.release().await;
        }
        judged
    }
}
