//! The books of one operation: what is still to be written, and what its status will say.
//!
//! Execution and recovery both settle resources here, so a result passes the same gate however it was learnt.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use reeve_backend::{Inputs, Intent, Presence, Realized};
use reeve_contracts::{
    Address, ChangeAction, Diagnostic, Digest, Domain, Json, OperationState, Provenance, Resource, Severity,
    SnapshotEntry, disclosure::ObservationDisclosure,
};
use reeve_planner::gate;
use reeve_store::{Batch, Conclusion, NewHolding, Outcome, Published, RecordField, ResultWrite};

use super::{Turn, disclosure, results};
use crate::{
    Error, Failure, Happening,
    error::REJECTED,
    generation::Generation,
    now,
    planning::{Step, StoredChange, Waivers, Work},
    runs::Podium,
    substrate::Substrate,
};

/// RAES allows a result 1,024 diagnostics, and the state's own is one.
pub(crate) const MAX_DIAGNOSTICS: usize = 1023;
/// Of anything that a backend says, only this much is kept.
const MAX_QUOTE_BYTES: usize = 64 << 10;
const WITHHELD: &str = "what the backend said is withheld, as it could give the account's credentials away";

pub(crate) struct Ledger<'a> {
    turn: &'a Turn<'a>,
    generation: Option<Arc<Generation>>,
    waivers: Waivers,
    /// The payloads that `prepare` chose, which the results of their intents must deliver.
    choices: HashMap<Address, Json>,
    batch: Batch,
    results: Vec<ResultWrite>,
    /// The resources that have had their last event.
    ended: HashSet<Address>,
    changed: Vec<Address>,
    diagnostics: Vec<Diagnostic>,
}

/// A durable intent, as its outcome must name it.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Held {
    pub(crate) digest: Digest,
    pub(crate) mark: u64,
}

/// A call that was begun and never answered.
pub(crate) struct Open<'a> {
    pub(crate) change: StoredChange,
    pub(crate) intent: &'a Intent,
    /// `None` for a delete.
    pub(crate) held: Option<Held>,
}

/// What became of an open call.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Verdict {
    Applied,
    Absent,
    Partial,
    Unobservable,
}

impl Verdict {
    /// The codes are those of RAES 8.1.0, which has none for an effect that is partly there.
    pub(crate) fn diagnostic(self, address: &Address) -> Diagnostic {
        let (code, message, severity) = match self {
            Self::Applied => ("applied", "the interrupted call took effect", Severity::Info),
            Self::Absent => ("absent", "the interrupted call took no effect", Severity::Error),
            Self::Partial => ("unobservable", "the interrupted call may have done a part of its work", Severity::Error),
            Self::Unobservable => {
                ("unobservable", "the backend cannot see what the interrupted call did", Severity::Error)
            }
        };
        let code = format!("runtime.control-plane.recovery-effect-{code}");
        Diagnostic::error(&code, "runtime", address, message).with_severity(severity)
    }
}

impl<'a> Ledger<'a> {
    pub(crate) fn new(turn: &'a Turn<'a>, generation: Option<Arc<Generation>>, waivers: Waivers) -> Self {
        let (choices, batch, results, ended, changed, diagnostics) = Default::default();
        Self { turn, generation, waivers, choices, batch, results, ended, changed, diagnostics }
    }

    pub(crate) fn operation(&self) -> reeve_contracts::OperationId {
        self.turn.record.status.operation_id
    }

    pub(crate) fn has_ended(&self, address: &Address) -> bool {
        self.ended.contains(address)
    }

    pub(crate) fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(Diagnostic::is_error)
    }

    pub(crate) fn diagnose(&mut self, diagnostic: Diagnostic) {
        if self.diagnostics.len() < MAX_DIAGNOSTICS {
            self.diagnostics.push(diagnostic.portable());
        }
    }

    pub(super) fn warn_of_unseen(&mut self, address: &Address, why: &str) {
        let unseen = Diagnostic::error("runtime.resource-unseen", "runtime", address, self.quote(Some(address), why));
        self.diagnose(unseen.with_severity(Severity::Warning));
    }

    pub(super) fn journal(&mut self, address: Option<&Address>, happening: &Happening) {
        self.batch.records.push(happening.record(address));
    }

    pub(crate) fn waiting(&mut self, address: &Address, note: &str) {
        self.journal(Some(address), &Happening::Waiting { note: self.quote(Some(address), note) });
    }

    pub(super) fn retrying(&mut self, address: &Address, retry: u32, of: u32, pause: std::time::Duration, why: &str) {
        let pause_ms = pause.as_millis().try_into().unwrap_or(u64::MAX);
        self.journal(
            Some(address),
            &Happening::Retrying { retry, of, pause_ms, reason: self.quote(Some(address), why) },
        );
    }

    pub(super) fn owe(&mut self, address: &Address, why: &str) {
        self.batch.owed.insert(address.clone(), why.to_owned());
    }

    /// Records that an intent's effects may exist from the next commit on.
    pub(super) fn hold(&mut self, intent: &Intent) -> Result<Digest, Error> {
        self.expect(intent);
        let (address, document) = (intent.resource.address.clone(), Json::new(intent));
        let is_private = |of: &Generation| of.is_private(&intent.resource) || of.secrets().must_seal(&document);
        // No mask finds a secret in a file's base64, or knows what a build context holds.
        let Inputs { source, build, generated, .. } = &intent.inputs;
        let has_bytes = source.is_some() || build.is_some() || !generated.is_empty();
        let holding = if has_bytes || self.generation.as_deref().is_none_or(is_private) {
            NewHolding::sealed(address, self.turn.environment.store().seal(&document)?)
        } else {
            NewHolding::plain(address, document)
        };
        let digest = holding.digest();
        self.batch.holdings.push(holding);
        Ok(digest)
    }

    fn expect(&mut self, intent: &Intent) {
        self.choices.extend(intent.choice.clone().map(|choice| (intent.resource.address.clone(), choice)));
    }

    /// Forgets an address at which nothing exists, and which no snapshot has.
    pub(super) fn retract(&mut self, address: &Address) {
        self.batch.retracted.push(address.clone());
    }

    /// Takes a backend's result through the gate. Returns whether it passed.
    pub(super) fn built(&mut self, change: &StoredChange, held: Held, realized: &Realized) -> bool {
        let Some(generation) = self.generation.clone() else { return false };
        let (compiled, address, waivers) = (&generation.compiled, &change.address, self.waivers.of(&change.address));
        let (payload, seen) = (realized.payload.as_ref(), &realized.observations);
        let judged = match self.choices.get(address) {
            Some(chosen) => gate::judge_delivery(compiled, address, chosen, payload, seen, waivers),
            None => gate::judge(compiled, address, payload, seen, waivers),
        };
        match judged {
            Ok(gate::Accepted { payload, provenance, evidence, .. }) => {
                let observations = disclosure::of(evidence, address, compiled.target(), self.operation(), held.mark);
                self.publish(&generation, change, payload, (provenance, observations), Some(held))
            }
            Err(breaches) => {
                let messages: Vec<_> = breaches.iter().map(|breach| breach.message.as_str()).collect();
                self.fail(Some(address), Failure::breach(messages.join("; ")));
                false
            }
        }
    }

    /// Writes or removes an entry without a backend's result.
    pub(super) fn enter(&mut self, change: &StoredChange) {
        let StoredChange { address, resource_type, action, .. } = change.clone();
        let wanted = self.generation.clone().filter(|_| action != ChangeAction::Delete);
        if let Some(generation) = wanted {
            let payload = generation.compiled.recorded(&address).cloned().unwrap_or_default();
            self.publish(&generation, change, payload, Default::default(), None);
            return;
        }
        if change.is_cleanup {
            self.retract(&address);
        } else {
            // Nothing is owed to what is gone.
            self.batch.outcomes.push(Outcome { address, resource_type, action, mark: u64::MAX, published: None });
        }
        self.settled(change);
    }

    fn publish(
        &mut self,
        generation: &Generation,
        change: &StoredChange,
        payload: Json,
        (provenance, observations): (Vec<Provenance>, Vec<ObservationDisclosure>),
        held: Option<Held>,
    ) -> bool {
        let StoredChange { address, resource_type, action, .. } = change.clone();
        let Some(planned) = generation.compiled.resource(&address) else { return false };
        let resource = Resource::new(address.clone(), resource_type, payload)
            .with_dependencies(planned.ordering_dependencies.clone(), planned.refresh_dependencies.clone());
        let is_secret = generation.secrets().must_seal(&resource.payload);
        let sealed_payload = match is_secret.then(|| self.turn.environment.store().seal(&resource.payload)).transpose()
        {
            Ok(sealed) => sealed,
            Err(error) => {
                let failure = Failure::new(REJECTED, error.to_string());
                self.fail(Some(&address), Failure { may_have_effect: true, ..failure });
                return false;
            }
        };
        let published = Published {
            sealed_payload,
            entry: SnapshotEntry::new(resource, results::status(planned)),
            holding: held.map(|held| held.digest),
            authority: generation.compiled.authority(&address),
            provenance,
            observations,
        };
        let mark = held.map_or(0, |held| held.mark);
        self.batch.outcomes.push(Outcome { address, resource_type, action, mark, published: Some(published) });
        self.settled(change);
        true
    }

    pub(super) fn settled(&mut self, change: &StoredChange) {
        let &StoredChange { resource_type, action, effect, .. } = change;
        self.journal(Some(&change.address), &Happening::Settled { resource_type, action, effect });
        self.recall_settled(change);
    }

    /// Settles a step if it changes only the records, under the mark of planning. Returns false if it failed.
    pub(super) fn record_only(&mut self, step: &Step, mark: u64) -> Result<bool, Error> {
        match &step.work {
            Work::Nothing if step.is_change() => {
                let action = if step.is_nominal { ChangeAction::Unchanged } else { step.action };
                self.settled(&StoredChange { action, ..step.into() });
            }
            Work::Entry => self.enter(&step.into()),
            Work::Record { intent, realized } => {
                let held = Held { digest: self.hold(intent)?, mark };
                return Ok(self.built(&step.into(), held, realized));
            }
            Work::Nothing | Work::Build { .. } | Work::Delete(_) => {}
        }
        Ok(true)
    }

    /// Counts a change that the journal already has as settled.
    pub(crate) fn recall_settled(&mut self, change: &StoredChange) {
        self.ended.insert(change.address.clone());
        // A first result is not in the journal, so it is made here, where recovery passes too.
        if let Some(generation) = &self.generation
            && let Some(planned) = generation.compiled.resource(&change.address)
        {
            self.results.extend(results::pending(planned, generation.desired.run_id().unwrap_or("default"), now()));
        }
        if !change.is_cleanup {
            self.changed.push(change.address.clone());
        }
    }

    pub(crate) fn fail(&mut self, address: Option<&Address>, mut failure: Failure) {
        let spoken_of = address.filter(|_| failure.code == Failure::CALL_FAILED);
        failure.message = self.quote(spoken_of, &failure.message);
        failure.hint = failure.hint.map(|hint| self.quote(spoken_of, &hint)).filter(|hint| hint != WITHHELD);
        let place = || self.generation.as_ref()?.place(address?);
        failure.place = failure.place.or_else(place);
        self.recall_failure(address, &failure);
        self.journal(address, &Happening::Failed(failure));
    }

    /// Counts a failure that the journal already has.
    pub(crate) fn recall_failure(&mut self, address: Option<&Address>, failure: &Failure) {
        self.ended.extend(address.cloned());
        let message = failure
            .hint
            .as_ref()
            .map_or_else(|| failure.message.clone(), |hint| format!("{}; {hint}", failure.message));
        self.diagnose(Diagnostic::error(&failure.code, "runtime", address.map_or("", Address::as_str), message));
    }

    pub(super) fn skip(&mut self, address: &Address, because: Option<&Address>) {
        if self.ended.insert(address.clone()) {
            self.journal(Some(address), &Happening::Skipped { because: because.cloned() });
        }
    }

    /// Looks at what calls that were never answered left, and settles those that took effect. It has no effect itself.
    pub(crate) async fn observe(&mut self, substrate: &Substrate, open: &[Open<'_>]) -> Vec<Verdict> {
        open.iter().for_each(|call| self.expect(call.intent));
        let seen = substrate.observe(&open.iter().map(|call| call.intent).collect::<Vec<_>>()).await;
        let judge =
            |Open { change, held, .. }: &Open| match (seen.get(&change.address).map(|seen| &seen.presence), held) {
                (Some(Presence::Absent), None) => {
                    // The delete of a replacement is only its first half.
                    if change.action == ChangeAction::Delete {
                        self.enter(change);
                    }
                    Verdict::Applied
                }
                (Some(Presence::Present(realized)), Some(held)) => {
                    if self.built(change, *held, realized) {
                        Verdict::Applied
                    } else {
                        Verdict::Partial
                    }
                }
                (Some(Presence::Absent), Some(_)) | (Some(Presence::Present(_)), None) => Verdict::Absent,
                (Some(Presence::Different(_)), _) => Verdict::Partial,
                (Some(Presence::Unknown(_)) | None, _) => Verdict::Unobservable,
            };
        open.iter().map(judge).collect()
    }

    /// They are written after the first results of what it publishes.
    pub(crate) fn add_results(&mut self, writes: Vec<ResultWrite>) {
        self.results.extend(writes);
    }

    pub(super) fn take_batch(&mut self) -> Batch {
        std::mem::take(&mut self.batch)
    }

    /// Makes all that was entered durable. Returns the mark of the intents among it.
    pub(crate) async fn commit(&mut self) -> Result<u64, Error> {
        let Turn { environment, lease, record, .. } = self.turn;
        let mut mark = 0;
        if !self.batch.is_empty() {
            mark = environment.store().append(lease, record.number, now(), self.take_batch()).await?;
            environment.lane().committed();
        }
        Ok(mark)
    }

    /// Ends the operation, and publishes whatever it settled.
    pub(crate) async fn conclude(mut self, state: OperationState) -> Result<(), Error> {
        let Turn { environment, lease, record, .. } = self.turn;
        let provisioned = self.changed.iter().any(|address| Domain::Provisioning.owns(address));
        let generation = self.generation.as_ref().filter(|_| provisioned);
        let envelope = generation.and_then(|generation| generation.compiled.target().envelope());
        let identity = envelope.map(|envelope| Json::new(&envelope.identity()));
        self.results.extend(identity.map(|identity| ResultWrite::Put(RecordField::Envelope, String::new(), identity)));
        self.changed.sort();
        let conclusion = Conclusion {
            state,
            results: self.results,
            diagnostics: self.diagnostics,
            changed_addresses: self.changed,
            batch: self.batch,
        };
        // A run must not write results for entries that it has not yet heard are changed.
        let podium = Podium::take(environment).await;
        environment.store().conclude(lease, record.number, now(), conclusion).await?;
        podium.plan_was_published().await;
        environment.lane().committed();
        tracing::info!(%state, "ended");
        Ok(())
    }

    /// What may be kept of a backend's words about a resource. A credential can be encoded where no mask finds it.
    pub(super) fn quote(&self, about: Option<&Address>, words: &str) -> String {
        let mut quote = match &self.generation {
            Some(generation) if about.is_some_and(|address| generation.has_credentials(address)) => WITHHELD.into(),
            Some(generation) => generation.secrets().mask(words),
            None => words.to_owned(),
        };
        quote.truncate(quote.floor_char_boundary(MAX_QUOTE_BYTES));
        quote
    }
}
