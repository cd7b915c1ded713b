//! From a scenario and what is stored to the exact work of one operation. Nothing here has an effect.

pub(crate) mod coherence;
mod draft;
mod fields;
mod handover;
mod outages;
mod plans;
mod preparation;
mod preview;
mod repair;
pub(crate) mod saved;
mod stored_plan;
mod targets;
mod waivers;
mod work;

pub(crate) use draft::{Draft, Extent};
pub use outages::{Position, Switch};
pub use plans::Plans;
pub use preview::{PlannedChange, Preview, preview};
pub(crate) use reeve_backend::drive::Work;
pub(crate) use stored_plan::{StoredChange, StoredPlan};
pub use waivers::Obstacle;
pub(crate) use waivers::Waivers;
pub(crate) use work::{Step, TO_BE_REPLACED, UNFINISHED};
