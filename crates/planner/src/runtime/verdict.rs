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

/// `returned` may be as a plan has it or as a snapshot has it. `written` is `None` for an open concern that was left out.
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
    let projection = projection::constrained(concern, returned, Side::Observed)?;
    let constraint = written.map(|written| written.constraint.as_ref());
    let is_allowed = constraint.is_none_or(|it| it.is_some_and(|(document, _)| document.admits(&projection)));
    if !is_allowed || !is_offered(concern, projection, written.map_or(AuthorityMode::Open, |it| it.mode), target) {
        return Ok(Verdict::Outside);
    }
    let planned = projection::recorded(concern, planned, Side::Planned).ok();
    let is_planned = planned == Some(projection::recorded(concern, returned, Side::Observed)?);
    Ok(if is_planned { Verdict::AsPlanned } else { Verdict::Within })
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
