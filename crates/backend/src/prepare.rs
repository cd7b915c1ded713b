//! The read-only pass over a whole scenario that precedes any effect.

use std::collections::BTreeMap;

use reeve_contracts::{Address, Diagnostic, Json, Resource, Waiver};
use serde::{Deserialize, Serialize};

use crate::{Holding, Inputs, Observed};

reeve_contracts::vocabulary! {
    /// What a change does to the running environment, mildest first.
    #[non_exhaustive]
    pub enum Effect {
        /// Only the records change; the backend is not called.
        RecordOnly = "record-only",
        /// The resource is changed while all keeps running.
        InPlace = "in-place",
        /// The node's processes are started again; its files stay.
        Restart = "restart",
        /// Nothing is there yet.
        Create = "create",
        /// What is there is deleted and made again; a node loses its files.
        Replace = "replace",
    }
}

/// A provisioning resource that the scenario wants: an [`Intent`](crate::Intent) that has no binding yet.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Wanted {
    pub resource: Resource,
    pub inputs: Inputs,
}

impl Wanted {
    pub fn new(resource: Resource, inputs: Inputs) -> Self {
        Self { resource, inputs }
    }
}

/// The whole of what is wanted, beside the whole of what is there.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Proposal<'a> {
    /// Every provisioning resource, changed or not, in plan order.
    pub wanted: &'a [Wanted],
    /// Earlier intents, with the bindings to keep stable. Those that are not wanted will be deleted first.
    pub held: &'a BTreeMap<Address, Holding>,
    /// What was just seen of each holding's latest intent.
    pub observed: &'a BTreeMap<Address, Observed>,
    /// What came with the scenario: `image:NAME` for each `--image`, and `allow`, a list with commas, which only the
    /// state directory's owner can send.
    pub options: &'a BTreeMap<String, String>,
}

impl<'a> Proposal<'a> {
    /// A proposal with no options. The engine makes them; a test of a backend can make its own.
    pub fn new(
        wanted: &'a [Wanted],
        held: &'a BTreeMap<Address, Holding>,
        observed: &'a BTreeMap<Address, Observed>,
    ) -> Self {
        static NONE: BTreeMap<String, String> = BTreeMap::new();
        Self { wanted, held, observed, options: &NONE }
    }

    /// Sets the [`options`](Self::options).
    #[must_use]
    pub fn with_options(self, options: &'a BTreeMap<String, String>) -> Self {
        Self { options, ..self }
    }
}

/// How one resource is to be built.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Decision {
    /// Every choice that the backend makes (names, addresses, ids), free of secrets. It is stored with the intent.
    /// Keep it to this resource's own needs: when it changes, the resource is planned as an update.
    #[serde(default)]
    pub binding: Json,
    /// What it takes to get there from the holding. The engine raises it to [`Effect::Create`] for what is absent
    /// or is placed on a node that is rebuilt, and to [`Effect::InPlace`] for what has drifted or is owed.
    pub effect: Effect,
    /// A few words for the plan: why that effect, or what was allocated.
    pub note: Option<String>,
    /// The planned payload with open values filled in, if the backend chooses them now. The gate judges it before any
    /// effect, and the result must then be this choice.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub choice: Option<Json>,
}

impl Decision {
    /// `binding` is any JSON of the backend's, as from [`Json::new`]. It comes back as
    /// [`Intent::binding`](crate::Intent::binding).
    pub fn new(binding: Json, effect: Effect) -> Self {
        Self { binding, effect, note: None, choice: None }
    }

    /// Sets the [`choice`](Self::choice).
    #[must_use]
    pub fn with_choice(self, payload: Json) -> Self {
        Self { choice: Some(payload), ..self }
    }

    /// Sets the [`note`](Self::note), which `reeve plan` shows beside the effect.
    #[must_use]
    pub fn with_note(self, note: impl Into<String>) -> Self {
        Self { note: Some(note.into()), ..self }
    }
}

/// A part of the scenario that the backend will not build. If the operation runs at all, it has been waived.
///
/// There will be no third kind.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shortfall {
    /// The build goes on, and says so.
    Disclosed(Waiver),
    /// The build stops before any change, unless the user accepts stand-ins.
    Refused(Waiver),
}

/// The result of [`prepare`](crate::Backend::prepare). Start from the default, and add to it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Prepared {
    /// A resource with no decision has no binding, and is changed in place if its payload or inputs differ.
    pub decisions: BTreeMap<Address, Decision>,
    /// What the resources share, such as the table of names; handed to [`begin`](crate::Backend::begin).
    pub shared: Json,
    /// What will not be built. One whose address and concern the planner has already waived replaces that waiver's
    /// reason.
    pub shortfalls: Vec<Shortfall>,
    /// Why the scenario cannot be built at all, such as one address claimed twice. Nothing waives these.
    pub errors: Vec<Diagnostic>,
}
