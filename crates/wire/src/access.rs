//! Tokens, and the record of what their holders did.

use std::fmt;

use reeve_contracts::{Address, OperationId, Role, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The body of `POST /tokens`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct NewToken {
    pub role: Role,
    /// Who holds it, as operations and the audit trail will say. By default its role and its id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The one environment that it holds for. With none it holds for all, and for the server itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub environment: Option<String>,
    /// With null it never expires.
    #[serde(default = "usual_lifetime")]
    pub expires_in_seconds: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub controls: Option<ControlBinding>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub quota: Option<Quota>,
}

/// How much a token may have up at once. What is left out has no limit. Such a token cannot administer the server.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Quota {
    pub environments: Option<u64>,
    /// Instances of compute nodes, in all its environments together.
    pub nodes: Option<u64>,
    /// An environment is taken down this long after the token first brings it up.
    pub lifetime_seconds: Option<u64>,
}

/// What counts against a quota now.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct QuotaUse {
    pub environments: u64,
    pub nodes: u64,
}

fn usual_lifetime() -> Option<u64> {
    Some(90 * 24 * 60 * 60)
}

impl NewToken {
    /// A token for the whole server, which expires in 90 days.
    pub fn new(role: Role) -> Self {
        Self { role, name: None, environment: None, expires_in_seconds: usual_lifetime(), controls: None, quota: None }
    }

    #[must_use]
    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    #[must_use]
    pub fn only_in(self, environment: impl Into<String>) -> Self {
        Self { environment: Some(environment.into()), ..self }
    }

    #[must_use]
    pub fn controlling(self, participant: Address, controller: impl Into<String>) -> Self {
        Self { controls: Some(ControlBinding { participant, controller: controller.into() }), ..self }
    }
}

/// The participant that a token's holder may send control intents for, and the controller that they act as.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ControlBinding {
    pub participant: Address,
    pub controller: String,
}

/// All that is known of a token, which is not the token itself.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct TokenInfo {
    /// What to revoke it by. It is no secret.
    pub id: String,
    pub name: String,
    pub role: Role,
    pub environment: Option<String>,
    pub controls: Option<ControlBinding>,
    pub quota: Option<Quota>,
    /// Only in the list of tokens, and for one that has a quota.
    pub used: Option<QuotaUse>,
    pub state: TokenState,
    pub created_at: Timestamp,
    pub expires_at: Option<Timestamp>,
    pub revoked_at: Option<Timestamp>,
}

reeve_contracts::vocabulary! {
    /// Whether a token still opens anything.
    #[non_exhaustive]
    pub enum TokenState {
        Valid = "valid",
        Expired = "expired",
        Revoked = "revoked",
    }
}

/// The answer to `POST /tokens`. The server keeps only a digest, so `token` is never shown again.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Token {
    pub token: String,
    #[serde(flatten)]
    pub info: TokenInfo,
}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Token").field("info", &self.info).finish_non_exhaustive()
    }
}

/// The answer of `GET /tokens`, oldest first.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Tokens {
    pub tokens: Vec<TokenInfo>,
}

/// The answer of `GET /whoami`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Identity {
    /// The `actor_id` of what the caller does.
    pub name: String,
    pub role: Role,
    /// The one environment that the token holds for, if it does not hold for all.
    pub environment: Option<String>,
}

/// Which audit records to list.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct AuditQuery {
    pub actor: Option<String>,
    /// Only mutations, or only denials.
    pub allowed: Option<bool>,
    /// The `next` of the page that precedes.
    pub before: Option<u64>,
    /// 50 by default, and at most 1,000.
    pub limit: Option<u64>,
}

/// A page of the audit trail, newest first.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct AuditTrail {
    pub records: Vec<AuditEntry>,
    /// The `before` of the next page, if there is one.
    pub next: Option<u64>,
}

/// One mutation or one denial.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct AuditEntry {
    /// Rises in commit order.
    pub number: u64,
    pub at: Timestamp,
    /// None for what concerns the whole server.
    pub environment: Option<String>,
    /// None if the caller had no valid token.
    pub actor: Option<String>,
    pub action: String,
    pub allowed: bool,
    pub operation_id: Option<OperationId>,
    /// Why it was denied.
    pub reason: Option<String>,
}
