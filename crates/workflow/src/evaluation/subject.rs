//! The subjects of a proposition, and how each is measured.

use std::collections::{BTreeMap, HashMap};

use reeve_contracts::{
    Address, Digest, Resource, ResourceType,
    run::Evidence,
    truth::{Indeterminacy, Truth},
};
use serde_json::Value;

use super::{Probe, Reading, predicate::Predicate};

/// The resources of a plan, by address.
pub(super) struct Catalogue<'a>(pub(super) HashMap<&'a str, &'a Resource>);

#[derive(Debug)]
pub(super) enum Subject {
    /// By these bindings, which must agree.
    Probed(Vec<Address>),
    /// Decided once, from the plan.
    Declared(Answer, Evidence),
    /// What is lacking, as a capability and in words.
    Unsupported(&'static str, String),
}

/// What a predicate makes of one subject.
#[derive(Debug, Clone)]
pub(super) struct Answer {
    pub(super) truth: Truth,
    pub(super) why: String,
    /// Set exactly when it is unknown.
    pub(super) doubt: Option<Indeterminacy>,
}

impl Answer {
    fn decided(holds: bool, why: String) -> Self {
        Self { truth: holds.into(), why, doubt: None }
    }

    fn unknown(doubt: Indeterminacy, why: String) -> Self {
        Self { truth: Truth::Unknown, why, doubt: Some(doubt) }
    }
}

impl<'a> Catalogue<'a> {
    /// The resource that a subject is or is a part of, and the rest of its address: a node, and `.service.http`.
    fn owner<'s>(&self, subject: &'s str) -> Option<(&'a Resource, &'s str)> {
        let ends = std::iter::once(subject.len()).chain(subject.rmatch_indices('.').map(|(end, _)| end));
        ends.into_iter().find_map(|end| Some((*self.0.get(&subject[..end])?, &subject[end..])))
    }

    fn node_of(&self, subject: &Address) -> Option<&'a Address> {
        let (owner, _) = self.owner(subject.as_str())?;
        if owner.resource_type == ResourceType::Node { Some(&owner.address) } else { owner.placed_on() }
    }

    fn spec_of(&self, subject: &Address) -> Option<(&'a Resource, Value)> {
        let (owner, rest) = self.owner(subject.as_str())?;
        let mut payload: Value = owner.payload.parse().ok()?;
        let (list, name) = match (rest.strip_prefix(".service."), rest.strip_prefix(".items.")) {
            (Some(service), _) => ("/spec/node/services", service),
            (_, Some(item)) => ("/spec/items", item),
            _ => return Some((owner, payload.get_mut("spec").filter(|_| rest.is_empty())?.take())),
        };
        Some((owner, payload.pointer(list)?.as_array()?.iter().find(|part| part["name"] == name)?.clone()))
    }
}

impl Subject {
    /// `probes` name its proposition. A client may measure a server, but only if that is the one subject.
    pub(super) fn observed(subject: Option<&Address>, is_alone: bool, probes: &[&Probe], plan: &Catalogue<'_>) -> Self {
        let node = subject.and_then(|subject| plan.node_of(subject));
        let mut chosen: Vec<_> = probes.iter().filter(|probe| Some(&probe.node_address) == node).collect();
        if chosen.is_empty() && is_alone {
            chosen.extend(probes);
        }
        if chosen.is_empty() {
            let subject = subject.map_or("one of its subjects", Address::as_str);
            let why = format!("no condition measures {subject}: its node must bind one that names the proposition");
            return Self::Unsupported("condition-binding", why);
        }
        Self::Probed(chosen.into_iter().map(|probe| probe.address.clone()).collect())
    }

    /// `digest` is of a resource's payload as a snapshot shows it, since the planned one may hold a secret.
    pub(super) fn declared(
        subject: Option<&Address>,
        predicate: &Predicate,
        plan: &Catalogue<'_>,
        digest: impl Fn(&Resource) -> Digest,
    ) -> Self {
        let Some((subject, (owner, spec))) = subject.and_then(|subject| Some((subject, plan.spec_of(subject)?))) else {
            let subject = subject.map_or("one of its subjects", Address::as_str);
            return Self::Unsupported("planned-payload", format!("{subject} has no planned payload"));
        };
        let property = &predicate.property;
        let value = spec.pointer(&format!("/{}", property.replace('.', "/"))).unwrap_or(&Value::Null);
        let declares = |how| format!("{subject} declares `{property}` {how}");
        let answer = match predicate.admits(value) {
            Some(true) => Answer::decided(true, declares("as the predicate asks")),
            Some(false) if value.is_null() => Answer::decided(false, declares("nowhere")),
            Some(false) => Answer::decided(false, declares("otherwise than the predicate asks")),
            None => Answer::unknown(Indeterminacy::MissingEvidence, declares(&format!("as no {}", predicate.kind))),
        };
        let evidence =
            Evidence::Declaration { subject: subject.clone(), property: property.clone(), payload: digest(owner) };
        Self::Declared(answer, evidence)
    }

    pub(super) fn bindings(&self) -> &[Address] {
        if let Self::Probed(bindings) = self { bindings } else { &[] }
    }

    pub(super) fn declaration(&self) -> Option<&Evidence> {
        if let Self::Declared(_, evidence) = self { Some(evidence) } else { None }
    }

    pub(super) fn lack(&self) -> Option<&'static str> {
        if let Self::Unsupported(capability, _) = self { Some(capability) } else { None }
    }

    pub(super) fn answer(
        &self,
        predicate: &Predicate,
        probes: &BTreeMap<Address, Probe>,
        readings: &BTreeMap<Address, Reading>,
    ) -> Answer {
        let bindings = match self {
            Self::Probed(bindings) => bindings,
            Self::Declared(answer, _) => return answer.clone(),
            Self::Unsupported(_, why) => return Answer { truth: Truth::Unsupported, why: why.clone(), doubt: None },
        };
        let mut first: Option<Answer> = None;
        for binding in bindings {
            let observed = readings.get(binding).map_or(Err("was not run".into()), |it| predicate.observe(it));
            let label = probes[binding].label();
            let answer = match observed {
                Ok((holds, words)) => Answer::decided(holds, format!("{label} {words}")),
                Err(words) => return Answer::unknown(Indeterminacy::ProbeFailure, format!("{label} {words}")),
            };
            if let Some(first) = first.as_ref().filter(|first| first.truth != answer.truth) {
                return Answer::unknown(
                    Indeterminacy::ConflictingEvidence,
                    format!("{}, but {}", first.why, answer.why),
                );
            }
            first.get_or_insert(answer);
        }
        first.unwrap_or_else(|| Answer::unknown(Indeterminacy::MissingEvidence, "nothing was probed".into()))
    }
}
