//! A plan's conditions, propositions and assertions: what to probe, and what the readings mean.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    time::Duration,
};

use reeve_contracts::{
    Address, Digest, Json, Resource, ResourceType,
    run::{Evidence, Finding},
    truth::{Basis, LossDisclosure, LossKind, Polarity, ProbeBinding, TemporalContext, Truth, TruthResult},
};
use serde::{Deserialize, de::IgnoredAny};

use super::{
    Probe, Reading, abridged, at_least,
    predicate::Predicate,
    subject::{Catalogue, Subject},
};
use crate::{Question, Unreadable, program::read};

const IMPLEMENTATION: (&str, &str) = ("reeve", env!("CARGO_PKG_VERSION"));

#[derive(Debug, Default)]
pub struct Measures {
    probes: BTreeMap<Address, Probe>,
    propositions: BTreeMap<Address, Proposition>,
    assertions: BTreeMap<Address, Assertion>,
    backend: String,
    /// The nodes where an agent is root.
    exposed: BTreeSet<String>,
}

#[derive(Debug)]
struct Proposition {
    basis: Basis,
    predicate: Predicate,
    needed: usize,
    subjects: Vec<Subject>,
}

#[derive(Debug, Deserialize)]
struct Assertion {
    name: String,
    proposition_address: Address,
    role: String,
    polarity: Polarity,
}

#[derive(Deserialize)]
struct PropositionPayload {
    spec: PropositionSpec,
    subject_addresses: Vec<Address>,
}

#[derive(Deserialize)]
struct PropositionSpec {
    subjects: Vec<IgnoredAny>,
    basis: Basis,
    predicate: Predicate,
    quantifier: String,
    threshold: Option<usize>,
}

impl Measures {
    /// `resources` are a whole plan's. `shown` gives a resource's payload as a snapshot has it, without secrets.
    pub fn read(resources: &[Resource], backend: &str, shown: impl Fn(&Resource) -> Json) -> Result<Self, Unreadable> {
        let of = |kind| resources.iter().filter(move |resource| resource.resource_type == kind);
        let mut measures = Self { backend: backend.into(), ..Self::default() };
        for resource in of(ResourceType::ConditionBinding) {
            measures.probes.insert(resource.address.clone(), Probe::read(resource)?);
        }
        for resource in of(ResourceType::Assertion) {
            measures.assertions.insert(resource.address.clone(), read(resource)?);
        }
        let mut naming = HashMap::<&str, Vec<&Probe>>::new();
        for probe in measures.probes.values().filter(|probe| probe.command.is_some()) {
            naming.entry(&probe.proposition).or_default().push(probe);
        }
        let plan = Catalogue(resources.iter().map(|resource| (resource.address.as_str(), resource)).collect());
        for resource in of(ResourceType::Proposition) {
            let PropositionPayload { spec, subject_addresses } = read(resource)?;
            let (all, probes) = (spec.subjects.len(), naming.remove(resource.address.as_str()).unwrap_or_default());
            // A subject such as an entity has no address, and counts all the same.
            let subjects = (0..all).map(|index| subject_addresses.get(index)).map(|subject| match spec.basis {
                _ if spec.predicate.expects_a_generated_value() => {
                    Subject::Unsupported("generated-expectation", "its expected value is a generated one".into())
                }
                Basis::ObservedState => Subject::observed(subject, all == 1, &probes, &plan),
                Basis::DeclaredState => {
                    Subject::declared(subject, &spec.predicate, &plan, |it| Digest::of(shown(it).as_str().as_bytes()))
                }
            });
            let (subjects, needed) =
                (subjects.collect(), if spec.quantifier == "any" { 1 } else { spec.threshold.unwrap_or(all) });
            let proposition = Proposition { basis: spec.basis, predicate: spec.predicate, needed, subjects };
            measures.propositions.insert(resource.address.clone(), proposition);
        }
        Ok(measures)
    }

    /// Marks what is probed on these nodes as forgeable.
    #[must_use]
    pub fn exposed_on(self, nodes: BTreeSet<String>) -> Self {
        Self { exposed: nodes, ..self }
    }

    /// Every condition binding.
    pub fn probes(&self) -> impl Iterator<Item = &Probe> {
        self.probes.values()
    }

    pub fn probe(&self, binding: &Address) -> Option<&Probe> {
        self.probes.get(binding)
    }

    /// The bindings to probe, each once, in order to answer a question.
    pub fn probes_for(&self, question: &Question) -> Vec<&Probe> {
        let bindings: BTreeSet<_> = self.subjects(question).flat_map(Subject::bindings).collect();
        bindings.into_iter().map(|binding| &self.probes[binding]).collect()
    }

    /// How often the answer to a question is worth asking for. `None` if it never changes.
    pub fn interval(&self, question: &Question) -> Option<Duration> {
        self.probes_for(question).into_iter().map(|probe| probe.interval).min()
    }

    /// The evidence that the answer cites besides its probes'.
    pub fn declarations(&self, question: &Question) -> Vec<Evidence> {
        self.subjects(question).filter_map(Subject::declaration).cloned().collect()
    }

    /// One finding for each assertion of the question.
    pub fn judge(&self, question: &Question, readings: &BTreeMap<Address, Reading>) -> Vec<Finding> {
        let judge = |address: &Address| {
            self.find(question, address, readings).unwrap_or_else(|| Finding {
                assertion: address.clone(),
                truth: Truth::Unknown,
                why: format!("{address} is not in the plan"),
                evidence: Vec::new(),
                forgeable: false,
                result: None,
            })
        };
        question.assertions.iter().map(judge).collect()
    }

    fn subjects(&self, question: &Question) -> impl Iterator<Item = &Subject> {
        let assertions = question.assertions.iter().filter_map(|address| self.assertions.get(address));
        let propositions = assertions.filter_map(|assertion| self.propositions.get(&assertion.proposition_address));
        propositions.flat_map(|proposition| &proposition.subjects)
    }

    fn find(&self, question: &Question, address: &Address, readings: &BTreeMap<Address, Reading>) -> Option<Finding> {
        let assertion = self.assertions.get(address)?;
        let about = assertion.proposition_address.as_str();
        let Proposition { basis, predicate, needed, subjects } = self.propositions.get(about)?;
        let answers: Vec<_> = subjects.iter().map(|it| it.answer(predicate, &self.probes, readings)).collect();
        let outcome = at_least(*needed, answers.iter().map(|answer| answer.truth));
        let mut deciding = answers.iter().filter(|answer| answer.truth == outcome);
        let why = abridged(deciding.clone().map(|answer| answer.why.as_str()));

        let bindings: BTreeSet<_> = subjects.iter().flat_map(Subject::bindings).collect();
        let declared: BTreeSet<_> = subjects.iter().filter_map(|it| it.declaration()?.digest().ok()).collect();
        let observed = bindings.iter().filter_map(|binding| Some(readings.get(*binding)?.evidence));
        let evidence: BTreeSet<_> = observed.chain(declared.iter().copied()).collect();

        let id = format!("{}/{}", question.id, assertion.name);
        let mut result = TruthResult::new(id, address.as_str(), assertion.polarity, about, *basis, outcome);
        result.evidence_refs = evidence.iter().map(ToString::to_string).collect();
        result.indeterminacy_reason = deciding.find_map(|answer| answer.doubt);
        result.declared_artifact_digest = declared.first().copied();
        if outcome == Truth::Unsupported {
            let lacking: BTreeSet<_> = subjects.iter().filter_map(Subject::lack).collect();
            result.unsupported_capability_refs = lacking.into_iter().map(str::to_owned).collect();
        }
        if let Some(probe) = bindings.first().map(|binding| &self.probes[*binding]) {
            let command = Digest::of(probe.command.as_deref().unwrap_or_default().as_bytes());
            let (binding, uses) = (probe.address.as_str(), vec![format!("predicate:{}", predicate.kind)]);
            result.probe_binding =
                Some(ProbeBinding::new(binding, IMPLEMENTATION, command, &self.backend, about, uses));
            result.temporal_context = Some(TemporalContext::new(question.asker.as_str(), "scenario_time", "reeve"));
            // Samples do not prove an interval.
            if assertion.role == "invariant" && result.assertion_outcome == Truth::True {
                result.loss_disclosures.push(LossDisclosure::new(LossKind::Partial, true));
            }
        }
        Some(Finding {
            assertion: address.clone(),
            truth: result.assertion_outcome,
            why: format!("{} is {}: {why}", assertion.name, result.assertion_outcome),
            evidence: evidence.into_iter().collect(),
            forgeable: bindings.iter().any(|binding| self.exposed.contains(&self.probes[*binding].node)),
            result: Some(result),
        })
    }
}
