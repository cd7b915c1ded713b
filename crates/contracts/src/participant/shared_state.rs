//! State that several participants read and write.

use super::event::Header;
use crate::{
    AnyDigest, Text,
    record::record,
    strict::{Checked, require},
};

crate::vocabulary! {
    #[non_exhaustive]
    pub enum AccessKind { Read = "read", Write = "write", ReadWrite = "read_write" }
}

crate::vocabulary! {
    /// What is done about accesses that collide. Only a joint action may say `none`.
    #[non_exhaustive]
    pub enum ConflictPolicy {
        None = "none",
        Coordinate = "coordinate",
        Serialize = "serialize",
        Reject = "reject",
        Retry = "retry",
        Withhold = "withhold",
        Merge = "merge",
        Rollback = "rollback",
        DiscloseWeakGuarantee = "disclose_weak_guarantee",
        Unsupported = "unsupported",
    }
}

record! {
    /// One revision of a piece of shared state (`participant-shared-state-record-v1`).
    pub struct SharedState(header: Header) where validate {
        pub state_address: Text,
        pub state_scope: Text,
        pub state_kind: Text,
        pub revision: Option<Text>,
        pub digest: Option<AnyDigest>,
        #[serde(default)]
        pub predecessor_revision_refs: Vec<Text>,
        pub conflict_policy: ConflictPolicy,
        pub visibility_projection_basis: Option<Text>,
        pub provenance: Text,
        pub value_ref: Option<Text>,
        #[serde(default)]
        pub accesses: Vec<Access>,
    }

    /// A read or a write, and the revision that it met or made.
    pub struct Access where validate {
        pub state_address: Text,
        pub access_kind: AccessKind,
        pub read_revision: Option<Text>,
        pub write_revision: Option<Text>,
        pub read_digest: Option<AnyDigest>,
        pub write_digest: Option<AnyDigest>,
        pub snapshot_ref: Option<Text>,
        pub access_purpose: Text,
        pub atomic_group_ref: Option<Text>,
        #[serde(default)]
        pub evidence_refs: Vec<Text>,
    }
}

impl SharedState {
    fn validate(&self) -> Checked {
        require(self.conflict_policy != ConflictPolicy::None, "conflict_policy", "shared state needs a policy")?;
        require(self.revision.is_some() || self.digest.is_some(), "", "expected a `revision` or a `digest`")
    }

    /// Whether the record and each of its accesses are about `address`.
    pub(crate) fn is_about(&self, address: &str) -> bool {
        *self.state_address == *address && self.accesses.iter().all(|access| *access.state_address == *address)
    }
}

impl Access {
    fn validate(&self) -> Checked {
        let read = self.access_kind == AccessKind::Write || self.read_revision.is_some() || self.read_digest.is_some();
        require(read, "", "a read needs `read_revision` or `read_digest`")?;
        let written =
            self.access_kind == AccessKind::Read || self.write_revision.is_some() || self.write_digest.is_some();
        require(written, "", "a write needs `write_revision` or `write_digest`")
    }
}
