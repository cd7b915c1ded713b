//! The gate: a backend's result is published only if it stays within the plan's authority.

use reeve_contracts::{
    Address, AuthorityMode, Diagnostic, Explicitness, Json, Observation, ObservedValue, Origin, Provenance,
    SubstrateConstraint, Target, Waiver, manifest::ObservationCapability,
};
use serde_json::Value;

use crate::{
    Compiled,
    authority::{Entry, OPERATING_SYSTEM},
    compiled::RUNTIME,
    runtime::{self, Side, Verdict},
};

/// A result that may be published.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Accepted {
    /// Value-free: the planned payload as it is recorded, with whatever the backend chose within its authority.
    pub payload: Json,
    pub provenance: Vec<Provenance>,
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
    let breach = |message: String| {
        Diagnostic::error("runtime.backend-contract-invalid", Provenance::REALIZATION_DOMAIN, address, message)
    };
    let (Some(planned), Some(recorded)) = (compiled.resource(address), compiled.recorded(address)) else {
        return Err(vec![breach("the backend returned a resource that the plan does not have".into())]);
    };
    let differing = returned.filter(|returned| *returned != &planned.payload && *returned != recorded);
    let mut hearing = Hearing {
        target: &compiled.target,
        observations,
        payloads: differing.map(|returned| Payloads::new(&planned.payload, recorded, returned)),
        provenance: Vec::new(),
    };
    let waived =
        |concern: &str| waivers.iter().any(|waiver| waiver.address == address.as_str() && waiver.concern == concern);

    let mut breaches = Vec::new();
    if let Some(constraint) = compiled.authority.substrate(address).filter(|constraint| !waived(&constraint.concern)) {
        breaches.extend(hearing.substrate(constraint).err().map(str::to_owned));
    }
    for entry in compiled.authority.entries_of(address) {
        let quiet = !entry.is_demand() && hearing.payloads.is_none();
        if !quiet && !waived(entry.concern.kind) && !waived(entry.concern.observed_as()) {
            breaches.extend(hearing.concern(&entry).err().map(|rule| format!("`{}` {rule}", entry.field_path())));
        }
    }
    let payload = hearing.payloads.map_or(Ok(recorded.clone()), |payloads| payloads.settle(compiled, address));
    match payload {
        Ok(payload) if breaches.is_empty() => Ok(Accepted { payload, provenance: hearing.provenance }),
        other => Err(breaches.into_iter().chain(other.err().map(str::to_owned)).map(breach).collect()),
    }
}

/// Says which rule was broken, and never with what value.
type Judged<T> = Result<T, &'static str>;

const OUTSIDE: &str = "was not realized as the scenario allows";
const MALFORMED: &str = "came back in a form that cannot be recorded";

struct Hearing<'a> {
    target: &'a Target,
    observations: &'a [Observation],
    /// Only if the backend returned something other than the plan.
    payloads: Option<Payloads>,
    provenance: Vec<Provenance>,
}

impl Hearing<'_> {
    fn substrate(&mut self, constraint: &SubstrateConstraint) -> Judged<()> {
        let mechanism = self.target.envelope().ok_or("a backend with no envelope cannot realize a node")?.substrate();
        if !constraint.admits(mechanism) {
            return Err("the node's substrate is not one that the scenario allows");
        }
        if matches!(self.observed(&constraint.concern), Some(ObservedValue::ComputeSubstrate(seen)) if seen != mechanism)
        {
            return Err("the node's substrate is not the one that the backend declares");
        }
        let exact = constraint.posture == AuthorityMode::Exact;
        self.provenance.push(Provenance::new(
            constraint.address.clone(),
            &constraint.field_path,
            &constraint.concern,
            explicitness(constraint.posture),
            if exact { Origin::AuthorDeclared } else { Origin::BackendRealized },
            Some(constraint.governing_scope.clone()),
        ));
        Ok(())
    }

    fn concern(&mut self, entry: &Entry<'_>) -> Judged<()> {
        let returned = match &mut self.payloads {
            Some(payloads) => payloads.judge(entry, self.target)?,
            None => Verdict::AsPlanned,
        };
        let origin = match (returned, self.judge_system(entry)?) {
            (Verdict::Outside, _) | (_, Verdict::Outside) => return Err(OUTSIDE),
            (Verdict::Within, _) | (_, Verdict::Within) => Origin::BackendRealized,
            _ if entry.is_written() => entry.origin,
            // Nothing was asked for, and nothing was added.
            _ => return Ok(()),
        };
        self.corroborate(entry)?;
        self.provenance.push(Provenance::new(
            entry.address.clone(),
            entry.field_path(),
            entry.concern.kind,
            explicitness(entry.mode),
            origin,
            entry.governing_scope.as_deref().map(str::to_owned),
        ));
        Ok(())
    }

    /// Equal values are not enough: the backend must have looked, in a way that its manifest claims.
    fn corroborate(&self, entry: &Entry<'_>) -> Judged<()> {
        let kind = entry.concern.observed_as();
        let is_evidence = |seen: &Observation| {
            let mut claims = self.target.support().filter_map(|support| support.observation_capabilities.get(kind));
            seen.concern == kind
                && ObservationCapability::new(seen.scope, seen.strength).satisfies(entry.scope, entry.strength)
                && claims.any(|claim| claim.satisfies(Some(seen.scope), Some(seen.strength)))
        };
        let needed = entry.scope.is_some() || entry.strength.is_some();
        if needed && !self.observations.iter().any(is_evidence) {
            return Err("came with no observation that corroborates it");
        }
        Ok(())
    }

    fn observed(&self, concern: &str) -> Option<&ObservedValue> {
        self.observations.iter().filter(|seen| seen.concern == concern).find_map(|seen| seen.value.as_ref())
    }

    /// An operating system is what was seen inside the node, whatever the payload says.
    fn judge_system(&self, entry: &Entry<'_>) -> Judged<Verdict> {
        let named = entry.scope.is_some();
        if !entry.concern.is_operating_system() || !(named || entry.mode == AuthorityMode::Open) {
            return Ok(Verdict::AsPlanned);
        }
        let seen = match (self.observed(OPERATING_SYSTEM), entry.concern.kind) {
            (Some(ObservedValue::OperatingSystem { family, .. }), "os-family") => family.as_str(),
            (Some(ObservedValue::OperatingSystem { distribution, .. }), "os-distribution") => distribution,
            (Some(ObservedValue::OperatingSystem { version, .. }), _) => version,
            _ => "",
        };
        match seen {
            "" if named => Err("came with no observed value"),
            "" => Ok(Verdict::AsPlanned),
            seen => Ok(judge_scalar(entry, &seen.into())),
        }
    }
}

fn judge_scalar(entry: &Entry<'_>, value: &Value) -> Verdict {
    let within_bounds = || {
        entry.bounds.iter().all(|bound| bound.domain.contains(value))
            && entry.constraint.is_none_or(|(document, _)| document.admits(value))
    };
    match entry.mode {
        AuthorityMode::Open if value.is_string() && entry.planned != Some(value) => Verdict::Within,
        _ if entry.planned == Some(value) => Verdict::AsPlanned,
        AuthorityMode::Constrained if !entry.unbounded && within_bounds() => Verdict::Within,
        _ => Verdict::Outside,
    }
}

fn explicitness(mode: AuthorityMode) -> Explicitness {
    match mode {
        AuthorityMode::Exact | AuthorityMode::Closed => Explicitness::Exact,
        AuthorityMode::Constrained => Explicitness::Constrained,
        AuthorityMode::Open => Explicitness::Open,
    }
}

/// Each concern is taken out of the three payloads as it is judged. What is left must be equal.
struct Payloads {
    planned: Value,
    recorded: Value,
    returned: Value,
    /// The recorded payload, with the backend's choices.
    accepted: Value,
}

impl Payloads {
    fn new(planned: &Json, recorded: &Json, returned: &Json) -> Self {
        let [planned, recorded, returned] = [planned, recorded, returned].map(|json| json.parse().unwrap_or_default());
        Self { accepted: Value::clone(&recorded), planned, recorded, returned }
    }

    fn judge(&mut self, entry: &Entry<'_>, target: &Target) -> Judged<Verdict> {
        let pointer = entry.concern.payload_pointer.as_str();
        let [planned, recorded, returned] = [&mut self.planned, &mut self.recorded, &mut self.returned]
            .map(|payload| payload.pointer_mut(pointer).map(Value::take).unwrap_or_default());
        let verdict = if returned == planned || returned == recorded || (is_blank(&returned) && !entry.is_written()) {
            Verdict::AsPlanned
        } else if !entry.is_demand() || entry.unbounded {
            Verdict::Outside
        } else if let Some(concern) = entry.concern.runtime {
            runtime::judge(concern, entry.written, &planned, &returned, target).map_err(|_| MALFORMED)?
        } else {
            judge_scalar(entry, &returned)
        };
        if matches!(verdict, Verdict::Within) {
            *pointer.split('/').skip(1).fold(&mut self.accepted, |parent, key| &mut parent[key]) = returned;
        }
        Ok(verdict)
    }

    fn settle(mut self, compiled: &Compiled, address: &Address) -> Judged<Json> {
        // A backend that fills in an open concern has to make the objects around it.
        for payload in [&mut self.planned, &mut self.recorded, &mut self.returned] {
            payload.pointer_mut(RUNTIME).map(drop_blanks);
        }
        if self.returned != self.planned && self.returned != self.recorded {
            return Err("the backend changed a part of the payload that it has no authority over");
        }
        let recorded = compiled.record_runtime(address, &mut self.accepted, Side::Observed);
        recorded.map(|()| Json::new(&self.accepted)).map_err(|_| "the node's `runtime` cannot be recorded")
    }
}

fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(members) => members.is_empty(),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

fn drop_blanks(value: &mut Value) {
    if let Value::Object(members) = value {
        members.values_mut().for_each(drop_blanks);
        members.retain(|_, member| !member.is_null());
    }
    if is_blank(value) {
        *value = Value::Null;
    }
}
