//! Judges the value that a backend returned for one concern.

use reeve_contracts::{AuthorityMode, Target};
use reeve_sdl::{
    FromJson,
    model::{RuntimeConfiguration, runtime::SoftwareComponent},
};
use serde_json::{Value, json};

use super::{
    Malformed, Side, Written, commitment,
    concern::{CONCERNS, Concern, Family},
    limits, projection,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Verdict {
    AsPlanned,
    /// The backend made a choice that was its to make.
    Within,
    Outside,
}

/// `returned` may be in the form of a plan or of a snapshot. `written` is `None` for an open concern that was left out.
pub(crate) fn judge(
    concern: usize,
    written: Option<&Written>,
    planned: &Value,
    returned: &Value,
    target: &Target,
) -> Result<Verdict, Malformed> {
    let concern = &CONCERNS[concern];
    if !is_well_formed(concern, returned) {
        return Err(Malformed);
    }
    let recorded = projection::recorded(concern, returned, Side::Observed)?;
    if projection::recorded(concern, planned, Side::Planned).is_ok_and(|planned| planned == recorded) {
        return Ok(Verdict::AsPlanned);
    }
    let projection = projection::constrained(concern, returned, Side::Observed)?;
    let constraint = written.map(|written| written.constraint.as_ref());
    let is_allowed = constraint.is_none_or(|it| it.is_ok_and(|(document, _)| document.admits(&projection)));
    let mode = written.map_or(AuthorityMode::Open, |written| written.mode);
    Ok(if is_allowed && is_offered(concern, projection, mode, target) { Verdict::Within } else { Verdict::Outside })
}

fn is_offered(concern: &Concern, projection: Value, mode: AuthorityMode, target: &Target) -> bool {
    match (concern.family, projection) {
        (Family::ProcessLimits, Value::Array(returned)) => {
            limits::can_set(&returned.into_iter().map(limits::Demand::exactly).collect::<Vec<_>>(), mode, target)
        }
        _ => true,
    }
}

/// Whether an author could have written this.
fn is_well_formed(concern: &Concern, returned: &Value) -> bool {
    let unmarked = unmarked(returned);
    if concern.family == Family::Software {
        // Alone in a `runtime`, they would refer to packages and repositories that are not there.
        return Vec::<SoftwareComponent>::from_json(&unmarked).is_ok();
    }
    RuntimeConfiguration::from_json(&concern.path.rsplit('.').fold(unmarked, |value, field| json!({ field: value })))
        .is_ok()
}

fn unmarked(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(unmarked).collect(),
        Value::Object(fields) => {
            let own = fields.iter().filter(|(name, _)| commitment::marked_field(name).is_none());
            own.map(|(name, field)| (name.clone(), unmarked(field))).collect()
        }
        scalar => scalar.clone(),
    }
}
