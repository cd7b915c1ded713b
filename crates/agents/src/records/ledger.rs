//! An episode's meters, and what each call and each turn of a model does to them.

use std::sync::{Arc, OnceLock, atomic::AtomicU64};

use reeve_contracts::{Json, participant::budget::BudgetState};
use reeve_engine::Error;
use reeve_sdl::model::{BudgetReset, ResourceKind};
use reeve_store::{RecordField, Write};
use reeve_wire::{
    agents::Driver,
    gateway::{Answer, Refusal, RefusalCode},
};
use tokio::sync::{OwnedRwLockReadGuard, RwLock};

use super::{
    limits::Limit,
    meters::{Hold, Meter},
};
use crate::{Agent, Call, gateway::decode, original_tool};

/// The tools that store what they are given. What a command writes is not seen.
const STORING: [&str; 5] = ["write_file", "edit_file", "send", "state_set", "remember"];

#[derive(Default)]
pub(crate) struct Ledger {
    meters: OnceLock<Vec<Arc<Meter>>>,
    /// Read by each command for as long as it runs.
    busy: Arc<RwLock<()>>,
    /// The run in whose log it last looked for injects, and the last event that it saw there.
    pub(crate) run_log: (AtomicU64, AtomicU64),
}

impl Agent {
    /// Takes up the counts that are on record for its episode. Gives the meters' states.
    pub(super) async fn open_ledger(&self) -> Result<Vec<Write>, Error> {
        let generation = self.environment().episode(self.address()).await?.map_or(0, |episode| episode.sequence_number);
        let mut meters = Vec::new();
        for limit in Limit::all(self.scene().scenario(), self.name(), self.settings()) {
            let earlier = self.store().result(self.venue().name(), RecordField::Budget, &limit.state_ref()).await?;
            let earlier = earlier.as_ref().map(decode::<BudgetState>).transpose()?;
            let goes_on = |it: &BudgetState| {
                it.generation == generation || self.is_restored() || limit.reset == BudgetReset::Reconciled
            };
            let earlier = earlier.filter(goes_on);
            // Reeve cannot see another driver's model.
            if limit.kind != ResourceKind::InferenceTokens || self.driver() == Driver::Runner {
                meters.push(Meter::new(limit, generation, earlier));
            }
        }
        Ok(self.ledger().meters.get_or_init(|| meters).iter().map(Meter::state).collect())
    }

    pub(crate) async fn begin_command(&self) -> OwnedRwLockReadGuard<()> {
        self.ledger().busy.clone().read_owned().await
    }

    /// Resolves once the commands that are running now have ended, and are on record.
    pub(super) async fn drained(&self) {
        drop(self.ledger().busy.write().await);
    }

    fn meters(&self) -> impl Iterator<Item = &Arc<Meter>> {
        self.ledger().meters.get().into_iter().flatten()
    }

    pub(super) fn budget_states(&self) -> Vec<Write> {
        self.meters().map(Meter::state).collect()
    }

    /// Its delegators pay for its tokens too.
    fn token_meters(&self) -> impl Iterator<Item = &Arc<Meter>> {
        let meters = self.lineage().flat_map(Self::meters);
        meters.filter(|meter| meter.limit.kind == ResourceKind::InferenceTokens)
    }
}

/// Records a reservation that the gateway's books have granted.
pub(crate) fn hold_tokens(agent: &Agent, operation: &str, tokens: u64) -> (Vec<Hold>, Vec<Write>) {
    let holds: Vec<_> = agent.token_meters().filter_map(|meter| meter.hold(operation, tokens)).collect();
    let writes = holds.iter().flat_map(|hold| hold.reserved().into_iter().chain([hold.state()])).collect();
    (holds, writes)
}

/// With `None`, no model was called.
pub(crate) fn settle_tokens(holds: Vec<Hold>, used: Option<u64>) -> Vec<Write> {
    holds.into_iter().flat_map(|hold| hold.settle(used)).collect()
}

/// Records a reservation that the books have refused, if that was for want of tokens.
pub(crate) fn refuse_tokens(agent: &Agent, operation: &str, tokens: u64) -> Vec<Write> {
    let is_short = agent.left().tokens.is_some_and(|left| left < tokens);
    agent.token_meters().take(is_short.into()).flat_map(|meter| meter.reject(operation, tokens)).collect()
}

impl Call {
    pub(super) fn hold_resources(&mut self) -> Result<(), Refusal> {
        let agent = self.agent.clone();
        for meter in agent.meters().filter(|_| self.is_paid).cloned().collect::<Vec<_>>() {
            let (amount, code) = match meter.limit.kind {
                ResourceKind::ActionRate => (1, RefusalCode::RateLimited),
                ResourceKind::ConcurrentActions if self.shell.is_some() => (1, RefusalCode::RateLimited),
                ResourceKind::StorageGrowth if self.stores() => {
                    (Json::new(&self.arguments).as_str().len() as u64, RefusalCode::Full)
                }
                _ => continue,
            };
            let Some(hold) = meter.hold(&self.id, amount) else {
                meter.reject(&self.id, amount).into_iter().for_each(|write| self.write(write));
                return Err(
                    code.because(format!("the scenario's budget `{}` has no room for this call", meter.limit.id))
                );
            };
            self.trace.holds.push(hold);
        }
        Ok(())
    }

    fn stores(&self) -> bool {
        STORING.contains(&original_tool(&self.tool))
    }

    pub(super) fn settle_resources(&mut self, answer: &Answer) -> Vec<Write> {
        let (refusal, mut writes) = (answer.refusal().map(|refusal| refusal.code), Vec::new());
        if refusal == Some(RefusalCode::RateLimited) && !self.is_paid {
            let rates = self
                .agent
                .meters()
                .filter(|it| it.limit.kind == ResourceKind::ActionRate && !it.limit.is_enforced_here);
            writes.extend(rates.flat_map(|meter| meter.reject(&self.id, 1)));
        }
        for hold in std::mem::take(&mut self.trace.holds) {
            let is_used = match hold.kind() {
                ResourceKind::ActionRate => true,
                ResourceKind::StorageGrowth => refusal.is_none(),
                _ => false,
            };
            let used = is_used.then_some(hold.amount());
            writes.extend(hold.reserved());
            writes.extend(hold.settle(used));
        }
        writes
    }
}
