//! Plans as RAES writes them. Nine tenths of a plan is authority, which is streamed from its table.

mod pretty;

use std::io;

pub(crate) use pretty::write_pretty;
use reeve_contracts::{
    ChangeAction, Diagnostic, Digest, Domain, PlanOperation, RealizationEnvelope,
    canonical::{self, NotCanonical},
    plan::drop_null_fields,
};
use serde::{Serialize, Serializer, ser::SerializeMap};
use serde_json::{Value, json};
use sha2::{Digest as _, Sha256};

use crate::{
    Compiled, Diff, Step,
    authority::{Authority, Entry},
    compiled::DOMAINS,
};

/// How much of a scenario's secrets a plan shows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Credentials {
    /// None: each payload is as a snapshot holds it. Such a plan is for reading, and cannot be submitted.
    Withheld,
    /// An account's are left out, and a fixture under `runtime` is not: as RAES prints and serves a plan.
    Redacted,
    /// Only for keyed digests and for backends.
    Included,
}

/// The three plans and their diagnostics. It serializes as `raes processor plan` prints it.
#[derive(Debug, Clone, Copy)]
pub struct Plans<'a> {
    compiled: &'a Compiled,
    diff: &'a Diff,
    credentials: Credentials,
}

/// One plan. It serializes as its RAES contract.
#[derive(Debug, Clone, Copy)]
pub struct PlanView<'a> {
    plans: Plans<'a>,
    domain: Domain,
}

impl Compiled {
    /// The wire form of `diff`, which must be one of this scenario's.
    pub fn plans<'a>(&'a self, diff: &'a Diff, credentials: Credentials) -> Plans<'a> {
        Plans { compiled: self, diff, credentials }
    }
}

impl<'a> Plans<'a> {
    /// One of the three, which serializes by itself.
    pub fn plan(self, domain: Domain) -> PlanView<'a> {
        PlanView { plans: self, domain }
    }

    /// Writes indented JSON, through a buffer of its own.
    pub fn write_pretty(&self, writer: &mut dyn io::Write) -> io::Result<()> {
        write_pretty(writer, self)
    }

    fn operation(&self, step: &Step) -> PlanOperation {
        let mut operation = PlanOperation::new(step.action, step.resource.clone());
        match self.credentials {
            Credentials::Included => {}
            Credentials::Redacted => operation.redact(),
            // What is deleted comes from the snapshot already.
            Credentials::Withheld => {
                operation.payload =
                    self.compiled.recorded(&operation.address).unwrap_or(&step.resource.payload).clone();
            }
        }
        operation
    }
}

impl Serialize for Plans<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut envelope = serializer.serialize_map(None)?;
        envelope.serialize_entry("scenario_name", self.compiled.scenario_name())?;
        envelope.serialize_entry("diagnostics", &self.compiled.diagnostics().collect::<Vec<_>>())?;
        for domain in DOMAINS {
            envelope.serialize_entry(domain.as_str(), &self.plan(domain))?;
        }
        envelope.end()
    }
}

/// The value of one field of a plan.
enum Member<'a> {
    Operations(Plans<'a>, &'a [Step]),
    Authority(&'a Authority),
    Small(Value),
}

impl<'a> PlanView<'a> {
    /// Whether the plan asks for anything, as [`Plan::needs_authorization`](reeve_contracts::Plan) says of a submitted one.
    #[doc(hidden)]
    pub fn needs_authorization(&self) -> bool {
        !self.plans.diff.domain(self.domain).is_empty() || !self.plans.compiled.observation_demands.is_empty()
    }

    /// Gives `sink` the RFC 8785 bytes of the plan's normal form, in pieces.
    #[doc(hidden)]
    pub fn write_normal_form(&self, sink: &mut dyn FnMut(&[u8])) -> Result<(), NotCanonical> {
        let mut members = self.members();
        members.retain(|(_, member)| !matches!(member, Member::Small(Value::Null)));
        members.sort_by_key(|(name, _)| *name);
        for (index, (name, member)) in members.into_iter().enumerate() {
            sink(format!("{}\"{name}\":", if index == 0 { '{' } else { ',' }).as_bytes());
            match member {
                Member::Operations(plans, steps) => {
                    write_array(sink, steps.iter().map(|step| normal_form(json!(plans.operation(step)))))?;
                }
                Member::Authority(authority) => write_array(sink, authority.published().map(entry_normal_form))?,
                Member::Small(value) => sink(&normal_form(value)?),
            }
        }
        sink(b"}");
        Ok(())
    }

    /// The same as [`Plan::digest`](reeve_contracts::Plan::digest) gives for this plan once it is submitted.
    pub fn digest(&self) -> Result<Digest, NotCanonical> {
        self.digest_after(&format!(r#"{{"domain":"{}","plan":"#, self.domain))
    }

    /// The [`request_commitment`](reeve_contracts::request_commitment) of an operation that runs this plan.
    #[doc(hidden)]
    pub fn request_commitment(&self) -> Result<Digest, NotCanonical> {
        let redacted = Plans { credentials: Credentials::Redacted, ..self.plans }.plan(self.domain);
        redacted.digest_after(&format!(r#"{{"base_snapshot":null,"operation_kind":"{}","request":"#, self.domain))
    }

    /// The digest of an object that starts with `opening` and whose last member is the normal form.
    fn digest_after(&self, opening: &str) -> Result<Digest, NotCanonical> {
        let mut hasher = Sha256::new_with_prefix(opening);
        self.write_normal_form(&mut |bytes| hasher.update(bytes))?;
        Ok(<[u8; 32]>::from(hasher.chain_update("}").finalize()).into())
    }

    fn members(&self) -> Vec<(&'static str, Member<'a>)> {
        let Plans { compiled, diff, .. } = self.plans;
        let steps = diff.domain(self.domain);
        let mut members = vec![("operations", Member::Operations(self.plans, steps))];
        if self.domain == Domain::Provisioning {
            let repeated = &compiled.findings[compiled.provisioning_findings.clone()];
            let diagnostics: Vec<&Diagnostic> = repeated.iter().map(|finding| &finding.diagnostic).collect();
            let envelope = compiled.target.envelope().map(RealizationEnvelope::identity);
            members.extend([
                ("diagnostics", Member::Small(json!(diagnostics))),
                ("realization_authority", Member::Authority(&compiled.authority)),
                ("realization_constraints", Member::Small(json!(compiled.authority.substrates().collect::<Vec<_>>()))),
                ("realization_envelope", Member::Small(json!(envelope))),
                ("operation_id", Member::Small(Value::Null)),
            ]);
            members.extend(compiled.authority.profiles.clone().map(|it| ("profile_authority", Member::Small(it))));
        } else {
            let started = steps.iter().filter(|step| step.action != ChangeAction::Delete);
            members
                .push(("startup_order", Member::Small(started.map(|step| step.resource.address.as_str()).collect())));
            members.push(("diagnostics", Member::Small(json!([]))));
        }
        if self.domain != Domain::Orchestration {
            members.push(("run_id", Member::Small(json!(compiled.scope.run_id))));
            members.push(("instantiation_id", Member::Small(json!(compiled.scope.instantiation_id))));
        }
        members.push(("observation_demands", Member::Small(json!(compiled.observation_demands))));
        members
    }
}

impl Serialize for PlanView<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.members())
    }
}

impl Serialize for Member<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Operations(plans, steps) => serializer.collect_seq(steps.iter().map(|step| plans.operation(step))),
            Self::Authority(authority) => serializer.collect_seq(authority.published()),
            Self::Small(value) => value.serialize(serializer),
        }
    }
}

fn normal_form(mut part: Value) -> Result<Vec<u8>, NotCanonical> {
    drop_null_fields(&mut part);
    canonical::to_vec(&part)
}

fn entry_normal_form(entry: Entry<'_>) -> Result<Vec<u8>, NotCanonical> {
    match entry.canonical() {
        Some(plain) => Ok(serde_json::to_vec(&plain)?),
        None => normal_form(json!(entry)),
    }
}

fn write_array(
    sink: &mut dyn FnMut(&[u8]),
    items: impl Iterator<Item = Result<Vec<u8>, NotCanonical>>,
) -> Result<(), NotCanonical> {
    sink(b"[");
    for (index, item) in items.enumerate() {
        if index > 0 {
            sink(b",");
        }
        sink(&item?);
    }
    sink(b"]");
    Ok(())
}
