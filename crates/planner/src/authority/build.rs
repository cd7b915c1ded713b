//! Filling the authority table from a scenario.

use std::{collections::HashMap, ops::Range};

use reeve_contracts::{Address, AuthorityMode, ConstraintOrigin, Origin, SubstrateConstraint, Target};
use reeve_sdl::{
    Scenario,
    model::{ConstraintPosture, ConstraintProvenance, Node, RealizationConstraint},
};
use serde_json::json;

use super::{
    Authority, Exception, Subject,
    posture::{LEGACY, Posture, Postures},
    scalar::{Scalar, Scalars},
    table::{self, CONCERNS, CONTENT_TYPE, NODE_SCALARS},
};
use crate::{address, choices::Choices, runtime, sections::Topology};

struct Builder<'a> {
    scenario: &'a Scenario,
    target: &'a Target,
    postures: Postures<'a>,
    scalars: Scalars,
}

impl Authority {
    /// `materialized` is the content that goes into a service, with the kind of that concern.
    pub(crate) fn new(
        scenario: &Scenario,
        target: &Target,
        topology: &Topology,
        materialized: &[(&str, &str)],
    ) -> Self {
        let mut builder = Builder { scenario, target, postures: Postures::new(scenario), scalars: Scalars::default() };
        let mut subjects: Vec<Subject> = scenario.nodes.iter().map(|(name, node)| builder.node(name, node)).collect();
        let nodes = 0..subjects.len();
        subjects.extend(scenario.content.iter().map(|(name, content)| {
            let mut subject = Subject::new(address::content(name), "content", name, CONTENT_TYPE..CONTENT_TYPE + 1);
            let scalar = builder.scalars.exact(&CONCERNS[CONTENT_TYPE], json!(content.r#type));
            subject.exceptions.push((CONTENT_TYPE, Exception::Scalar(scalar)));
            subject
        }));
        let content = nodes.end..subjects.len();
        subjects.extend(derived(scenario, topology, materialized));

        let mut by_address: HashMap<Address, Vec<usize>> = HashMap::with_capacity(subjects.len());
        for (index, subject) in subjects.iter().enumerate() {
            by_address.entry(subject.address.clone()).or_default().push(index);
        }
        let substrates = substrates(scenario).map(|constraint| (constraint.address.clone(), constraint)).collect();
        let is_open = |name: &str, pointer: &str| builder.postures.at(name, pointer).mode == AuthorityMode::Open;
        Self {
            profiles: runtime::profile_authority(scenario, &is_open),
            subjects,
            nodes,
            content,
            by_address,
            substrates,
        }
    }
}

impl Subject {
    fn new(address: Address, section: &str, name: &str, concerns: Range<usize>) -> Self {
        Self {
            address,
            declaration: format!("{section}.{name}"),
            pointer: format!("/{section}/{name}"),
            concerns,
            default: LEGACY.clone(),
            exceptions: Vec::new(),
            has_runtime: false,
        }
    }
}

impl Builder<'_> {
    fn node(&mut self, name: &str, node: &Node) -> Subject {
        let address = address::node_or_network(self.scenario, name);
        let mut subject = Subject::new(address, "nodes", name, NODE_SCALARS.start..CONCERNS.len());
        subject.default = self.postures.at(name, &subject.pointer).clone();
        let declaration = self.scenario.written().at(&subject.pointer);
        let values = [
            json!(node.r#type),
            json!(node.os),
            json!(node.os_distribution),
            json!(node.os_version),
            json!(node.architecture),
        ];
        for (index, value) in NODE_SCALARS.zip(values) {
            let concern = &CONCERNS[index];
            let Some(written) = declaration.and_then(|node| node.get(&concern.field[1..])) else { continue };
            let scalar = if written.has_variable() {
                let choices = Choices { scenario: self.scenario, name, node };
                Scalar::constrained(concern, value, choices, &self.target.manifest().capabilities.provisioner)
            } else if written.is_open() {
                Scalar::open(concern, value)
            } else {
                self.scalars.exact(concern, value)
            };
            subject.exceptions.push((index, Exception::Scalar(scalar)));
        }
        if node.runtime.is_some() {
            let is_open = |pointer: &str| self.postures.at(name, pointer).mode == AuthorityMode::Open;
            let written = runtime::written(self.scenario, name, node, &is_open).into_iter();
            subject.exceptions.extend(written.map(|it| (NODE_SCALARS.end + it.concern, Exception::Runtime(it.into()))));
            subject.has_runtime = true;
        }
        if self.postures.divides(&subject.pointer) {
            self.add_scopes(name, &mut subject);
        }
        subject
    }

    fn add_scopes(&self, name: &str, subject: &mut Subject) {
        let unwritten =
            subject.concerns.clone().filter(|concern| subject.exceptions.iter().all(|(it, _)| it != concern));
        let postures = unwritten.map(|concern| (concern, self.postures.at(name, &subject.pointer_to(concern))));
        let scoped: Vec<(usize, &Posture)> = postures.filter(|(_, posture)| **posture != subject.default).collect();
        subject.exceptions.extend(scoped.into_iter().map(|(concern, it)| (concern, Exception::Scoped(it.clone()))));
        subject.exceptions.sort_by_key(|(concern, _)| *concern);
    }
}

fn derived(scenario: &Scenario, topology: &Topology, materialized: &[(&str, &str)]) -> Vec<Subject> {
    let subject = |address, section, name: &str, kind, origin| {
        let concern = table::index_of(kind)?;
        let exceptions = vec![(concern, Exception::Derived(origin))];
        Some(Subject { exceptions, ..Subject::new(address, section, name, concern..concern + 1) })
    };
    let domains = topology.carriers().into_iter().map(|(address, domain)| {
        subject(address, "identity_domains", &domain, "domain-topology", Origin::ProcessorDerived)
    });
    let artifacts = scenario.generated_artifacts.keys().map(|name| {
        subject(address::artifact(name), "generated_artifacts", name, "generated-artifact", Origin::AuthorDeclared)
    });
    let volumes = scenario.persistent_volumes.keys().map(|name| {
        subject(address::volume(name), "persistent_volumes", name, "persistent-volume", Origin::AuthorDeclared)
    });
    let services = materialized
        .iter()
        .map(|(name, kind)| subject(address::content(name), "content", name, kind, Origin::AuthorDeclared));
    domains.chain(artifacts).chain(volumes).chain(services).flatten().collect()
}

fn substrates(scenario: &Scenario) -> impl Iterator<Item = SubstrateConstraint> {
    let written: HashMap<&str, &RealizationConstraint> = (scenario.designations().constraints())
        .filter_map(|constraint| Some((constraint.field_pointer.strip_prefix("/nodes/")?, constraint)))
        .collect();
    scenario.nodes.iter().filter(|(_, node)| !node.is_switch()).map(move |(name, _)| {
        let mut planned = SubstrateConstraint::open(address::node(name), name);
        if let Some(constraint) = written.get(name.as_str()) {
            planned.posture = match constraint.posture {
                ConstraintPosture::Exact => AuthorityMode::Exact,
                ConstraintPosture::Constrained => AuthorityMode::Constrained,
                _ => AuthorityMode::Open,
            };
            planned.value_domain = serde_json::from_value(json!(constraint.domain)).unwrap_or_default();
            planned.governing_scope.insert_str(0, &constraint.namespace.join("."));
            if constraint.provenance == ConstraintProvenance::LegacyNodeTypeVm {
                planned.provenance = ConstraintOrigin::LegacyNodeTypeVm;
            }
        }
        planned
    })
}
