//! From a scenario to resources.
//!
//! A loaded scenario's references all resolve, so nothing here checks them again.

/// A value that serializes as an object with these members, borrowing them.
macro_rules! object {
    ($($key:ident: $value:expr),* $(,)?) => {{
        #[allow(non_camel_case_types)]
        mod shape {
            #[derive(serde::Serialize)]
            pub(super) struct Object<$($key),*> { $(pub(super) $key: $key),* }
        }
        shape::Object { $($key: $value),* }
    }};
}

mod evaluation;
mod orchestration;
mod provisioning;
mod stateful;
mod subjects;
mod workflow;

use std::sync::OnceLock;

use reeve_contracts::{Address, Domain, Json, PlanScope, Resource, ResourceType, Target};
use reeve_sdl::{Scenario, model::Node};
use serde::Serialize;

pub(crate) use self::{
    evaluation::{OBSERVED_TIME_DOMAIN, evidence_channels},
    stateful::Deliveries,
    subjects::Subjects,
    workflow::Needs,
};
use crate::{
    admission,
    authority::Authority,
    compiled::{Compiled, DOMAINS, Details},
    finding::Finding,
    order::Graph,
    sections::{self, Topology},
};

/// Works out every resource that `scenario` asks for, and what `target` cannot do about them.
///
/// It cannot fail: problems are among the result's [`diagnostics`](Compiled::diagnostics).
pub fn compile(scenario: &Scenario, target: &Target, scope: &PlanScope) -> Compiled {
    let topology = Topology::new(scenario);
    let deliveries = Deliveries::new(scenario);
    let mut output = Output::default();
    let mut findings: Vec<Finding> = admission::profiles(scenario).into_iter().collect();

    findings.extend(stateful::artifacts(scenario, &deliveries, scope, &mut output));
    stateful::volumes(scenario, &mut output);
    provisioning::compile(scenario, &topology, &mut output);
    orchestration::compile(scenario, &mut output);
    evaluation::compile(scenario, &mut output);
    let observation_demands = sections::observation_demands(scenario).unwrap_or_else(|faults| {
        output.findings.extend(faults);
        Vec::new()
    });
    let compile_findings = append(&mut findings, output.findings);

    let authority = Authority::new(scenario, target, &topology, &output.materialized);
    let artifacts = sections::artifact_demands(scenario);
    findings.extend(admission::findings(scenario, target, &deliveries, &authority, &artifacts));

    let (resources, details): (Vec<_>, Vec<_>) = in_plan_order(output.declared, &mut findings).into_iter().unzip();
    let provisioning = &resources[..resources.partition_point(|resource| resource.domain() == Domain::Provisioning)];
    let provisioning_findings =
        append(&mut findings, sections::provisioning_findings(scenario, &topology, target, provisioning));

    Compiled {
        scenario_name: scenario.name.clone(),
        target: target.clone(),
        scope: scope.clone(),
        positions: resources.iter().enumerate().map(|(at, resource)| (resource.address.clone(), at)).collect(),
        resources,
        details,
        authority,
        artifacts: artifacts.into_iter().map(|demand| (demand.address.clone(), demand)).collect(),
        observation_demands,
        findings,
        compile_findings,
        provisioning_findings,
        disclosures: sections::disclosures(scenario),
    }
}

/// Where `more` went.
fn append(findings: &mut Vec<Finding>, more: Vec<Finding>) -> std::ops::Range<usize> {
    let start = findings.len();
    findings.extend(more);
    start..findings.len()
}

#[derive(Default)]
struct Output<'a> {
    /// Resources, and where the scenario declares them.
    declared: indexmap::IndexMap<Address, (Resource, String)>,
    findings: Vec<Finding>,
    /// The content that is materialized in a service, with the kind of that concern.
    materialized: Vec<(&'a str, &'static str)>,
}

impl Output<'_> {
    /// Adds a resource with no dependencies, declared at `path`.
    fn add(&mut self, path: &[&str], address: Address, kind: ResourceType, payload: &impl Serialize) -> &mut Resource {
        self.insert(path, Resource::new(address, kind, Json::new(payload)))
    }

    fn insert(&mut self, path: &[&str], resource: Resource) -> &mut Resource {
        let pointer = format!("/{}", path.join("/"));
        // Dotted names can spell one binding's address in two ways. As in RAES, the later stands.
        &mut self.declared.entry(resource.address.clone()).insert_entry((resource, pointer)).into_mut().0
    }
}

/// Makes `resource` wait for `addresses`, and change when they do.
fn depend(resource: &mut Resource, addresses: impl IntoIterator<Item = Address>) {
    resource.ordering_dependencies = crate::address::distinct(addresses);
    resource.refresh_dependencies = resource.ordering_dependencies.clone();
}

/// Each node, template and role that `bound` gives, in the author's order.
fn bindings(
    scenario: &Scenario,
    bound: fn(&Node) -> &reeve_sdl::model::Map<String>,
) -> impl Iterator<Item = (&str, &str, &str)> {
    scenario.nodes.iter().flat_map(move |(node_name, node)| {
        bound(node).iter().map(move |(template, role)| (node_name.as_str(), template.as_str(), role.as_str()))
    })
}

fn in_plan_order(
    declared: indexmap::IndexMap<Address, (Resource, String)>,
    findings: &mut Vec<Finding>,
) -> Vec<(Resource, Details)> {
    let mut rest: Vec<(Resource, String)> = declared.into_values().collect();
    let mut ordered = Vec::with_capacity(rest.len());
    for domain in DOMAINS {
        let members: Vec<_> = rest.extract_if(.., |(resource, _)| resource.domain() == domain).collect();
        let resources: Vec<&Resource> = members.iter().map(|(resource, _)| resource).collect();
        let graph = Graph::new(&resources);
        findings.extend(graph.cycles().iter().map(|cycle| cycle_finding(domain, cycle, &resources)));
        let mut members: Vec<_> = members.into_iter().map(Some).collect();
        let sorted = graph.order().into_iter().filter_map(|index| members[index].take());
        ordered.extend(sorted.map(|(resource, pointer)| (resource, Details { pointer, recorded: OnceLock::new() })));
    }
    ordered
}

fn cycle_finding(domain: Domain, cycle: &[usize], resources: &[&Resource]) -> Finding {
    const MOST_NAMED: usize = 8;
    let named: Vec<&str> = cycle.iter().take(MOST_NAMED).map(|&index| resources[index].address.as_str()).collect();
    let message = match cycle.len() {
        1 => "this waits for itself".to_owned(),
        ..=MOST_NAMED => format!("these wait for one another: {}", named.join(", ")),
        all => format!("{all} resources wait for one another, among them {}", named.join(", ")),
    };
    Finding::fault(&format!("{domain}.ordering-cycle"), domain.as_str(), named[0], message)
}
