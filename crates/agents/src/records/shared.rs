//! A change to a shared value or a lock, as RAES's shared-state record. The value stays in Reeve's own table.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reeve_contracts::{Digest, participant::shared_state::SharedState};
use reeve_engine::now;
use reeve_store::{HistoryField, RecordField, ResultWrite};
use serde_json::json;

use super::{checked, log_entry};
use crate::Call;

/// A key is the agent's text, and must stay one segment of its address.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');

#[derive(Clone, Copy)]
pub(crate) enum Shared {
    Value,
    Lock,
}

pub(crate) struct Change<'a> {
    pub(crate) kind: Shared,
    pub(crate) space: &'a str,
    pub(crate) key: &'a str,
    pub(crate) revision: u64,
    pub(crate) earlier: Option<u64>,
    /// What the digest is taken of.
    pub(crate) content: &'a str,
}

impl Shared {
    const fn as_str(self) -> &'static str {
        match self {
            Self::Value => "value",
            Self::Lock => "lock",
        }
    }
}

impl Call {
    /// Says that the call has read or written this. Gives its address.
    pub(crate) fn cite(&mut self, kind: Shared, space: &str, key: &str) -> String {
        let key = self.agent.scene().mask(key);
        let address = format!("participant.shared-{}.{space}.{}", kind.as_str(), utf8_percent_encode(&key, ESCAPED));
        self.trace.shared_state.insert(address.clone());
        address
    }

    pub(crate) fn record(&mut self, Change { kind, space, key, revision, earlier, content }: Change<'_>) {
        let (address, evidence, revision) = (self.cite(kind, space, key), log_entry(&self.id), revision.to_string());
        let (agent, at, bytes) = (&self.agent, now(), content.as_bytes());
        // A secret could be guessed from its plain digest.
        let digest =
            if agent.scene().mask(content) == content { Digest::of(bytes) } else { agent.store().keyed_digest(bytes) };
        let record = json!({
            "event_id": format!("{address}@{revision}"),
            "schema_name": "participant-shared-state-record",
            "schema_version": "1.0.0",
            "event_type": "participant-shared-state-record",
            "extension_policy": "closed",
            "participant_address": agent.address(),
            "episode_id": agent.episode_id(),
            "occurred_at": at,
            "recorded_at": at,
            "ingested_at": at,
            "clock_authority": "runtime.control-plane.clock",
            "ordering_basis": "control_plane_order",
            "actor_ref": agent.address(),
            "producer_ref": "reeve.gateway",
            "evidence_refs": [evidence],
            "authorization_scope": format!("state:{}", space),
            "state_address": address,
            "state_scope": space,
            "state_kind": kind.as_str(),
            "revision": revision,
            "digest": digest,
            "predecessor_revision_refs": earlier.map(|earlier| format!("{address}@{earlier}")).as_slice(),
            "conflict_policy": "serialize",
            "provenance": "participant_action",
            "value_ref": evidence,
            "accesses": [{
                "state_address": address, "access_kind": "write", "write_revision": revision, "write_digest": digest,
                "access_purpose": "tool_call", "evidence_refs": [evidence],
            }],
        });
        let Some(record) = checked::<SharedState>(&record) else { return };
        self.write(ResultWrite::Put(RecordField::SharedState, address.clone(), record.clone()));
        self.write(ResultWrite::Append(HistoryField::SharedState, address, record));
    }
}
