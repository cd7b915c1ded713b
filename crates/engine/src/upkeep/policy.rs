//! Whether drift is repaired. Nothing here has an effect or reads a clock.

use reeve_wire::{RepairPolicy, Restraint};

/// An environment's own word comes first, then the wish of whoever attends it, then the server's.
pub(super) fn in_force(own: Option<RepairPolicy>, attended: bool, server: Option<RepairPolicy>) -> RepairPolicy {
    let fallback = if attended { Some(RepairPolicy::Repair) } else { server };
    fallback.map_or(RepairPolicy::Off, |fallback| own.unwrap_or(fallback))
}

/// What bears on repairing an environment that has drifted.
pub(super) struct Circumstances {
    pub(super) policy: RepairPolicy,
    pub(super) paused: bool,
    /// Someone cancelled the last operation that changed it, and has not resumed repair since.
    pub(super) cancelled: bool,
    pub(super) run: Run,
    /// An agent is at work, so the drift may be its work, and the side file does not ask for repair.
    pub(super) spares_an_agent: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Run {
    None,
    /// Drift may be its very subject, as when an inject stops a service.
    RecordsDrift,
    AsksForRepair,
}

impl Circumstances {
    pub(super) fn restraint(&self) -> Option<Restraint> {
        let restraints = [
            (self.policy != RepairPolicy::Repair, Restraint::Policy),
            (self.paused, Restraint::Paused),
            (self.cancelled, Restraint::Cancelled),
            (self.run == Run::RecordsDrift, Restraint::Run),
            (self.spares_an_agent, Restraint::Episode),
        ];
        restraints.into_iter().find_map(|(applies, restraint)| applies.then_some(restraint))
    }
}
