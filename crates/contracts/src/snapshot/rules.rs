//! What ties a snapshot's results to its entries.

use serde_json::Value;

use super::{RuntimeSnapshot, SnapshotEntry};
use crate::{
    Address, Diagnostic, Domain, InvalidDocument, ResourceType, evaluation,
    strict::{Checked, all_distinct, require, require_filled},
    truth::TruthResult,
    workflow,
};

/// The problems found so far, each under the field and the key that has it.
#[derive(Default)]
pub(super) struct Violations(Vec<Diagnostic>);

impl Violations {
    pub(super) fn note(&mut self, field: &str, key: &str, checked: Checked) {
        self.0.extend(checked.err().map(|error| error.within(field).breach(key)));
    }

    pub(super) fn require(&mut self, holds: bool, field: &str, key: &str, problem: &str) {
        self.note(field, key, require(holds, "", problem));
    }
}

impl RuntimeSnapshot {
    /// All that RAES would refuse in this snapshot, as `runtime.backend-contract-invalid`: one problem for each record.
    pub fn violations(&self) -> Vec<Diagnostic> {
        let mut found = Violations::default();
        for (address, entry) in &self.entries {
            found.note("entries", address.as_str(), self.check_entry(address, entry));
        }
        for (address, result) in &self.orchestration_results {
            let history = self.orchestration_history.get(address).map_or(&[][..], Vec::as_slice);
            let contract =
                self.entry(address.as_str(), ResourceType::Workflow).and_then(|it| workflow::Contract::of(&it.payload));
            found.note("orchestration_results", address.as_str(), contract.and_then(|it| it.check(result, history)));
        }
        for (address, result) in &self.evaluation_results {
            found.note("evaluation_results", address.as_str(), self.check_evaluation(address, result));
        }
        for (address, result) in &self.proposition_truth_results {
            let checked = self.check_truth(address, result);
            found.0.extend(
                checked.err().map(|error| Diagnostic { code: TruthResult::INVALID.into(), ..error.breach(address) }),
            );
        }
        self.check_realization(&mut found);
        self.check_participants(&mut found);
        found.0
    }

    fn entry(&self, address: &str, resource_type: ResourceType) -> Result<&SnapshotEntry, InvalidDocument> {
        let entry = self
            .entries
            .get(address)
            .filter(|entry| entry.resource_type == resource_type && entry.domain == resource_type.domain());
        entry.ok_or_else(|| InvalidDocument::new("", format!("the snapshot has no such {resource_type}")))
    }

    fn check_entry(&self, address: &Address, entry: &SnapshotEntry) -> Checked {
        require(entry.address == *address, "address", "an entry is under its own address")?;
        require(entry.payload.as_str().starts_with('{'), "payload", "expected an object")?;
        let may_bind = entry.domain == Domain::Provisioning;
        require(may_bind || entry.profile_bindings.is_empty(), "profile_bindings", "only provisioning has these")?;
        let answered = self.evaluation_results.contains_key(address) || !is_evaluated(entry);
        require(answered, "", "what is evaluated has a result, even while it is pending")
    }

    fn check_evaluation(&self, address: &Address, result: &evaluation::EvaluationResult) -> Checked {
        let entry = self.entries.get(address).filter(|entry| entry.domain == Domain::Evaluation);
        let entry =
            entry.ok_or_else(|| InvalidDocument::new("", "the snapshot has nothing to evaluate at this address"))?;
        let history = self.evaluation_history.get(address);
        let history = history.ok_or_else(|| InvalidDocument::new("", "a result has a history, even an empty one"))?;
        evaluation::Contract::of(&entry.payload)?.check(result, history)
    }

    fn check_truth(&self, address: &Address, result: &TruthResult) -> Checked {
        require(result.assertion_address == address.as_str(), "assertion_address", "a result is under its assertion")?;
        let assertion = self.entry(&result.assertion_address, ResourceType::Assertion)?;
        result.check(&assertion.payload, &self.entry(&result.proposition_address, ResourceType::Proposition)?.payload)
    }

    fn check_realization(&self, found: &mut Violations) {
        for it in &self.realization_provenance {
            let scope = it.governing_scope.as_deref().unwrap_or("#");
            let fields = [
                ("field_path", &*it.field_path),
                ("domain", &it.domain),
                ("requirement_kind", &it.requirement_kind),
                ("governing_scope", scope),
            ];
            found.note("realization_provenance", it.address.as_str(), require_filled(&fields));
        }
        let concerns = self
            .realization_observations
            .iter()
            .map(|it| (&it.address, &it.field_path, &it.domain, &it.requirement_kind));
        found.require(all_distinct(concerns), "realization_observations", "", "a concern is disclosed twice");
    }
}

fn is_evaluated(entry: &SnapshotEntry) -> bool {
    let has_contracts =
        |payload: Value| payload["result_contract"].is_object() && payload["execution_contract"].is_object();
    entry.domain == Domain::Evaluation && entry.payload.parse().is_ok_and(has_contracts)
}
