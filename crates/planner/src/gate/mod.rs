//! The gate: a backend's result is published only if it stays within the plan's authority.
//!
//! A breach says which rule was broken, and never with what value.

mod artifact;
mod evidence;
mod hearing;
mod payloads;
mod reports;

use reeve_contracts::{Address, Diagnostic, Json, Observation, Provenance, Waiver};
use serde_json::Value;

pub use self::{
    evidence::Evidence,
    reports::{Reported, judge_episode, judge_report, needs_report},
};
use self::{evidence::Testimony, hearing::Hearing, payloads::Payloads};
use crate::Compiled;

/// The code of a result that breaks a rule.
pub const BREACH: &str = "runtime.backend-contract-invalid";
/// The code of a preparation that does.
pub const BAD_PREPARATION: &str = "runtime.backend-preparation-invalid";

/// How much longer than the planned payload a returned one may be. The bound is on one resource, not on their number.
const MAX_ADDED_BYTES: usize = 1 << 20;
/// The concerns of an operating system, and their members in a node's payload.
const SYSTEM: [(&str, &str); 3] =
    [("os-family", "os_family"), ("os-distribution", "os_distribution"), ("os-version", "os_version")];

type Judged<T> = Result<T, &'static str>;

/// A result that may be published.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Accepted {
    /// Value-free: the planned payload as it is recorded, with whatever the backend chose within its authority.
    pub payload: Json,
    pub provenance: Vec<Provenance>,
    pub evidence: Vec<Evidence>,
}

/// Judges what a backend reports for one resource. `returned` is `None` if it built the payload as planned.
///
/// A waived concern needs no observation, gets no provenance, and must come back as planned. Only the `waivers` of
/// `address` matter, so a caller that judges many resources should pass just those.
pub fn judge(
    compiled: &Compiled,
    address: &Address,
    returned: Option<&Json>,
    observations: &[Observation],
    waivers: &[Waiver],
) -> Result<Accepted, Vec<Diagnostic>> {
    let testimony = Testimony::new(observations).map_err(|rule| vec![rule.to_owned()]);
    let heard = testimony.and_then(|testimony| hear(compiled, address, returned, Some(testimony), waivers));
    heard.map_err(|rules| breaches(BREACH, address, rules))
}

/// Judges the payload that a backend chooses before any effect. Returns it as a snapshot would record it.
pub fn judge_choice(
    compiled: &Compiled,
    address: &Address,
    chosen: &Json,
    waivers: &[Waiver],
) -> Result<Json, Vec<Diagnostic>> {
    let heard = hear(compiled, address, Some(chosen), None, waivers).and_then(|Accepted { payload, .. }| {
        let [planned, chosen] = [compiled.recorded(address).unwrap_or(&payload), &payload].map(system_of);
        if planned == chosen || evidence::offers(&compiled.target, chosen.each_ref().map(String::as_str)) {
            return Ok(payload);
        }
        Err(vec!["the backend chose an operating system that its manifest does not have".into()])
    });
    heard.map_err(|rules| breaches(BAD_PREPARATION, address, rules))
}

/// As [`judge`], for a resource whose payload was [`chosen`](judge_choice) beforehand. The result must be that choice.
pub fn judge_delivery(
    compiled: &Compiled,
    address: &Address,
    chosen: &Json,
    returned: Option<&Json>,
    observations: &[Observation],
    waivers: &[Waiver],
) -> Result<Accepted, Vec<Diagnostic>> {
    let promised = judge_choice(compiled, address, chosen, waivers)?;
    let accepted = judge(compiled, address, returned.or(Some(chosen)), observations, waivers)?;
    let is_belied = |((kind, _), promised): (&(&str, &str), String)| {
        let is_realized = accepted.provenance.iter().any(|realized| realized.requirement_kind == *kind);
        let seen = Testimony::new(observations).ok().and_then(|testimony| testimony.system(kind));
        is_realized && !promised.is_empty() && seen.is_some_and(|seen| seen != promised)
    };
    if accepted.payload != promised || SYSTEM.iter().zip(system_of(&promised)).any(is_belied) {
        return Err(breaches(BREACH, address, vec!["the backend did not deliver what it had chosen".into()]));
    }
    Ok(accepted)
}

fn hear(
    compiled: &Compiled,
    address: &Address,
    returned: Option<&Json>,
    testimony: Option<Testimony<'_>>,
    waivers: &[Waiver],
) -> Result<Accepted, Vec<String>> {
    let (Some(planned), Some(recorded)) = (compiled.resource(address), compiled.recorded(address)) else {
        return Err(vec!["the backend returned a resource that the plan does not have".into()]);
    };
    if returned.is_some_and(|returned| {
        returned.as_str().len() > recorded.as_str().len().max(planned.payload.as_str().len()) + MAX_ADDED_BYTES
    }) {
        return Err(vec!["the backend added more than 1 MiB to the payload".into()]);
    }
    let differing = returned.filter(|returned| *returned != &planned.payload && *returned != recorded);
    let mut hearing = Hearing {
        target: &compiled.target,
        testimony,
        payloads: differing.map(|returned| Payloads::new(&planned.payload, recorded, returned)),
        provenance: Vec::new(),
        evidence: Vec::new(),
    };
    let waived =
        |concern: &str| waivers.iter().any(|waiver| waiver.address == address.as_str() && waiver.concern == concern);

    let mut broken = Vec::new();
    if let Some(constraint) = compiled.authority.substrate(address).filter(|constraint| !waived(&constraint.concern)) {
        broken.extend(hearing.substrate(constraint).err().map(str::to_owned));
    }
    for entry in compiled.authority.entries_of(address) {
        let quiet = !entry.is_demand() && hearing.payloads.is_none();
        if !quiet && !waived(entry.concern.kind) && !waived(entry.concern.observed_as()) {
            broken.extend(hearing.concern(&entry).err().map(|rule| format!("`{}` {rule}", entry.field_path())));
        }
    }
    if let Some(demand) = compiled.artifacts.get(address).filter(|_| !waived(crate::sections::ARTIFACT)) {
        broken.extend(hearing.artifact(demand).err().map(|rule| format!("`{}` {rule}", demand.field_path)));
    }
    let Hearing { payloads, provenance, evidence, .. } = hearing;
    match payloads.map_or(Ok(recorded.clone()), |payloads| payloads.settle(compiled, address)) {
        Ok(payload) if broken.is_empty() => Ok(Accepted { payload, provenance, evidence }),
        other => Err(broken.into_iter().chain(other.err().map(str::to_owned)).collect()),
    }
}

fn breaches(code: &str, address: &Address, rules: Vec<String>) -> Vec<Diagnostic> {
    rules.into_iter().map(|rule| Diagnostic::error(code, Provenance::REALIZATION_DOMAIN, address, rule)).collect()
}

fn system_of(payload: &Json) -> [String; 3] {
    let payload: Value = payload.parse().unwrap_or_default();
    SYSTEM.map(|(_, member)| payload[member].as_str().unwrap_or_default().to_owned())
}
