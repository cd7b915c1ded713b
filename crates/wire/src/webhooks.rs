//! What became of a webhook's body, and of the events that webhooks send.

use reeve_contracts::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The answer to `POST /webhooks/{name}`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "outcome", rename_all = "snake_case")]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub enum WebhookReceipt {
    /// A pipeline was started.
    #[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
    Started { run_id: String },
    #[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
    Mailed { mail_id: String },
    /// A condition of `when` does not hold.
    #[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
    Ignored {},
}

reeve_contracts::vocabulary! {
    /// Whether an event has reached its URL.
    #[non_exhaustive]
    pub enum DeliveryState {
        Pending = "pending",
        Delivered = "delivered",
        /// It was tried for an hour.
        Abandoned = "abandoned",
    }
}

/// One event for one webhook's URL.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Delivery {
    /// The same in every attempt, so that a receiver can tell a repeat.
    pub id: String,
    pub webhook: String,
    pub event: String,
    pub state: DeliveryState,
    pub queued_at: Timestamp,
    pub attempts: u64,
    /// When it is tried next.
    pub due_at: Option<Timestamp>,
    /// Why the latest attempt failed.
    pub problem: Option<String>,
}

/// The answer to `GET /webhook-deliveries`: the newest 200, newest first.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Deliveries {
    pub deliveries: Vec<Delivery>,
}
