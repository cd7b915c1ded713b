//! What an admitted operation is to do. This is stored, so that any later engine can run it.

use reeve_contracts::{Address, Digest, Domain, OperationKind};
use reeve_store::OperationRecord;
use reeve_wire::Request;
use serde::{Deserialize, Serialize};

use crate::{Directions, Error, Switch, act::Act, error::decode};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "job", rename_all = "kebab-case")]
pub(crate) enum Job {
    /// Plan a sealed scenario when its turn comes, and carry out all three plans, or the one of `domain`.
    Up {
        scenario: Digest,
        name: String,
        domain: Option<Domain>,
        base_revision: Option<u64>,
        /// By address.
        directions: Directions,
        purpose: Purpose,
    },
    /// With a limit on each delete, if not the usual one.
    Down {
        timeout_ms: Option<u64>,
    },
    /// Carry out a stored plan, unless something that it touches has changed since `revision`.
    Apply {
        plan: Digest,
        scenario: Digest,
        name: String,
        domain: Domain,
        revision: u64,
    },
    /// Mend what has drifted from the desired scenario, and change nothing else.
    Repair {
        scenario: Digest,
        name: String,
    },
    /// Take a part of the desired scenario down on purpose, or bring it back.
    Switch {
        scenario: Digest,
        name: String,
        switch: Switch,
    },
    /// A plan that asks for nothing.
    Nothing,
    Act(Act),
}

/// Why a scenario is taken through its plans.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Purpose {
    #[default]
    Up,
    /// It holds only for as long as its scenario is the desired one, so it never undoes another request.
    Reset(Address),
    /// To the scenario of this revision.
    Rollback(u64),
    /// A saved plan, with a digest of the work that it lists.
    Reviewed(Digest),
}

impl Purpose {
    /// What the audit log calls the request.
    pub(crate) fn action(&self) -> &'static str {
        match self {
            Self::Up => "up",
            Self::Reset(_) => "reset",
            Self::Rollback(_) => "rollback",
            Self::Reviewed(_) => "apply",
        }
    }
}

/// An environment's two queues. Each runs its operations one at a time, in the order admitted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Queue {
    Plans,
    /// For what must not wait for a build.
    Acts,
}

impl Job {
    pub(crate) fn of(record: &OperationRecord) -> Result<Self, Error> {
        decode(&record.job, "operation")
    }

    pub(crate) fn queue(&self) -> Queue {
        if let Self::Act(act) = self { act.queue() } else { Queue::Plans }
    }

    /// The sealed scenario that it makes the desired one.
    pub(crate) fn scenario(&self) -> Option<Digest> {
        match self {
            Self::Up { scenario, .. }
            | Self::Apply { scenario, .. }
            | Self::Repair { scenario, .. }
            | Self::Switch { scenario, .. } => Some(*scenario),
            Self::Down { .. } | Self::Nothing | Self::Act(_) => None,
        }
    }

    /// The job that finishes this one, once this one has passed its checks and may have had effects.
    pub(crate) fn remainder(self) -> Self {
        match self {
            // What is still to be replaced is marked as owed by now, and what has been must not be again.
            Self::Up { scenario, name, domain, mut directions, purpose, .. } => {
                directions.replace.clear();
                // What is left of reviewed work is less than was reviewed.
                let purpose = if let Purpose::Reviewed(_) = purpose { Purpose::Up } else { purpose };
                Self::Up { scenario, name, domain, base_revision: None, directions, purpose }
            }
            Self::Apply { scenario, name, domain, .. } => {
                let (base_revision, directions, purpose) = Default::default();
                Self::Up { scenario, name, domain: Some(domain), base_revision, directions, purpose }
            }
            Self::Down { .. } | Self::Repair { .. } | Self::Switch { .. } | Self::Nothing | Self::Act(_) => self,
        }
    }

    /// Whether finishing `earlier` after this would be needless, or would undo this.
    pub(crate) fn supersedes(&self, earlier: &Self) -> bool {
        match self {
            Self::Down { .. } => true,
            Self::Switch { .. } => matches!(earlier, Self::Switch { .. }) && earlier.subject() == self.subject(),
            Self::Up { purpose: Purpose::Reset(_), .. } => false,
            Self::Up { domain: None, directions, .. } if directions.targets.is_empty() => true,
            Self::Up { .. } | Self::Apply { .. } => self.scenario() != earlier.scenario(),
            Self::Repair { .. } | Self::Nothing | Self::Act(_) => false,
        }
    }

    /// The node or link that it switches or resets.
    pub(crate) fn subject(&self) -> Option<String> {
        match self {
            Self::Switch { switch, .. } => Some(switch.subject()),
            Self::Up { purpose: Purpose::Reset(node), .. } => node.as_str().splitn(3, '.').last().map(str::to_owned),
            _ => None,
        }
    }

    /// What its caller asked for, and of which scenario.
    pub(crate) fn request(self, kind: OperationKind) -> (Request, Option<String>) {
        match self {
            Self::Up { name, purpose: Purpose::Reset(_), .. } => (Request::Reset, Some(name)),
            Self::Up { name, purpose: Purpose::Rollback(_), .. } => (Request::Rollback, Some(name)),
            Self::Up { name, purpose: Purpose::Reviewed(_), .. } => (Request::Apply, Some(name)),
            Self::Up { name, directions, .. } if directions.for_run => (Request::Run, Some(name)),
            Self::Up { name, domain: None, .. } => (Request::Up, Some(name)),
            Self::Up { name, .. } | Self::Apply { name, .. } => (Request::Raes, Some(name)),
            Self::Down { .. } => (Request::Down, None),
            Self::Repair { name, .. } => (Request::Repair, Some(name)),
            Self::Switch { name, switch, .. } => (switch.request(), Some(name)),
            Self::Act(act) => (act.request(kind), None),
            Self::Nothing => (Request::Raes, None),
        }
    }
}
