//! The evidence that the gate accepted, as a snapshot discloses it.

use reeve_contracts::{
    Address, OperationId, Target,
    disclosure::{ObservationDisclosure, Witness},
};
use reeve_planner::gate::Evidence;

/// Binds each observed value to its operation, to the mark of its intent and to the backend's envelope.
pub(super) fn of(
    evidence: Vec<Evidence>,
    address: &Address,
    target: &Target,
    operation: OperationId,
    mark: u64,
) -> Vec<ObservationDisclosure> {
    let Some(envelope) = target.envelope().filter(|_| !evidence.is_empty()) else { return Vec::new() };
    let witness = Witness {
        operation_id: &operation.to_string(),
        envelope: envelope.identity(),
        observer_version: &target.manifest().identity.version,
        sequence: mark,
    };
    // The gate passes only what the manifest claims, and RAES can disclose all of that.
    let disclose = |it: Evidence| ObservationDisclosure::new(address.clone(), &it.field_path, &it.observation, witness);
    evidence.into_iter().flat_map(disclose).collect()
}
