//! What `up` would do.

use reeve_contracts::{Address, ChangeAction, Diagnostic, Digest, Json, Waiver};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The answer to `POST /scenario/preview`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Preview {
    pub scenario_name: String,
    pub backend: String,
    /// The snapshot revision that it was made against.
    pub revision: u64,
    pub changes: Vec<Change>,
    /// How many resources stay as they are.
    pub unchanged: usize,
    /// Whether it is aimed at only a part of the scenario.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_targeted: bool,
    /// Whether this very scenario, with its side file, variables and options, is the desired one already.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_desired: bool,
    /// What would not be realized.
    pub waivers: Vec<Waiver>,
    /// `up` goes ahead only if there are none.
    pub obstacles: Vec<Obstacle>,
    /// What `POST /plans` would answer, if that was asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub plans: Option<Json>,
}

reeve_contracts::vocabulary! {
    /// How much a preview says: its query's `detail`.
    #[derive(Default)]
    #[non_exhaustive]
    pub enum PreviewDetail {
        #[default]
        Changes = "changes",
        /// Also the three RAES plans, which are far larger.
        Plans = "plans",
    }
}

/// One resource that would be created, updated or deleted.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Change {
    pub address: Address,
    pub action: ChangeAction,
    pub effect: Effect,
    /// The backend's words for what it would do.
    pub note: Option<String>,
    /// Why an update is one.
    pub cause: Option<Cause>,
}

reeve_contracts::vocabulary! {
    /// What a change does to the running environment, mildest first.
    #[non_exhaustive]
    pub enum Effect {
        /// The backend is not called.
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

/// Why a resource is updated.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Cause {
    #[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
    Edited { fields: Vec<FieldChange> },
    /// RAES plans an account with credentials as an update every time; the effect says whether they changed.
    Credentials,
    /// Something that it is refreshed by changes.
    #[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
    Refresh { address: Address },
    /// It has drifted, an earlier attempt did not finish, or an input outside its payload changed.
    #[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
    Owed { reason: String },
    /// A kind that is newer than this crate.
    #[serde(other)]
    Other,
}

/// One field that an edit to the scenario changes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct FieldChange {
    /// As the scenario writes it, such as `resources.cpu`.
    pub path: String,
    /// The value before and after, if both are short and may be shown.
    pub values: Option<(String, String)>,
}

/// A reason why a scenario cannot be read, or cannot be built.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Obstacle {
    pub code: String,
    pub message: String,
    /// The resource, or the part of the plan, that it concerns.
    pub address: Option<String>,
    /// As `FILE:LINE:COLUMN`.
    pub place: Option<String>,
    pub hint: Option<String>,
    /// Whether `stand_in` would turn it into a waiver.
    pub stand_in_waives: bool,
    /// Whether it is a mistake that leaves the scenario valid for RAES. It stops a build, and not a plan.
    pub is_warning: bool,
}

/// The answer to `POST /plans`. Credentials are redacted, and each plan may be submitted as it is.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct RecordedPlans {
    pub scenario_name: String,
    pub provisioning: Json,
    pub orchestration: Json,
    pub evaluation: Json,
    pub diagnostics: Vec<Diagnostic>,
    /// Whether they were recorded, which they are unless there are `obstacles`.
    pub authorized: bool,
    /// The backend's `backend-manifest-v2`.
    pub manifest: Json,
    pub realization_envelope: Option<Json>,
    pub waivers: Vec<Waiver>,
    pub obstacles: Vec<Diagnostic>,
}

/// The answer to `POST /saved-plans`, and the file that `reeve plan --out` writes. It holds no secret.
///
/// It can be applied only as it is, and only in the environment that saved it, which keeps its scenario.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct SavedPlan {
    pub format: PlanFormat,
    pub environment: String,
    /// Stands for the scenario, its variables and its options. It is keyed, so none of them can be guessed from it.
    pub id: Digest,
    pub preview: Preview,
}

reeve_contracts::vocabulary! {
    /// The version of a saved plan's file.
    #[non_exhaustive]
    pub enum PlanFormat {
        V1 = "reeve-plan/v1",
    }
}
