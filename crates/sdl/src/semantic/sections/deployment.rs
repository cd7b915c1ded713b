//! Deployment cells, carriers, and services that tenants share.

use std::collections::{HashMap, HashSet};

use super::{literal_edges, literals};
use crate::{
    Section,
    model::{EndpointPersona, RelationshipType, SharedService, StateOwner, TenantIsolation, WorkloadAuthentication},
    semantic::Checker,
};

/// Where a node is deployed.
#[derive(Clone, Copy, PartialEq)]
struct Home<'a> {
    cell: &'a str,
    tenant: Option<&'a str>,
}

type Homes<'a> = HashMap<&'a str, Home<'a>>;

/// One tenant's use of a shared service.
struct Lease<'a> {
    place: String,
    tenant: &'a str,
    /// The node that runs the service.
    host: &'a str,
    terms: &'a SharedService,
}

pub(super) fn check(checker: &mut Checker<'_>) {
    let homes = cells(checker);
    carriers(checker, &homes);
    let leased = leases(checker, &homes);
    crossings(checker, &homes, &leased);
}

fn cells<'a>(checker: &mut Checker<'a>) -> Homes<'a> {
    let (document, mut homes) = (checker.document, Homes::new());
    for (name, cell) in &document.deployment_cells {
        let place = format!("/deployment_cells/{name}");
        let tenant = checker.find(
            Section::DeploymentTenants,
            &document.deployment_tenants,
            &cell.tenant_ref,
            &format!("{place}/tenant_ref"),
        );
        let home = Home { cell: name, tenant: tenant.map(|(tenant, _)| tenant) };
        for (place, reference) in literals(&place, "node_refs", &cell.node_refs) {
            let Some((node, _)) = checker.find(Section::Nodes, &document.nodes, reference, &place) else { continue };
            let first = homes.entry(node).or_insert(home).cell;
            if first != name {
                checker.refuse(&place, format!("`{node}` is already in the cell `{first}`"));
            }
        }
    }
    for (name, node) in document.nodes.iter().filter(|_| !document.deployment_cells.is_empty()) {
        if !node.is_switch() && !homes.contains_key(name.as_str()) {
            checker.refuse(&format!("/nodes/{name}"), format!("`{name}` is in none of the deployment cells"));
        }
    }
    homes
}

fn in_different_cells(homes: &Homes<'_>, a: &str, b: &str) -> bool {
    homes.get(a).zip(homes.get(b)).is_some_and(|(a, b)| a != b)
}

fn carriers(checker: &mut Checker<'_>, homes: &Homes<'_>) {
    let (document, mut placed) = (checker.document, indexmap::IndexMap::new());
    for (place, edge) in literal_edges(document, RelationshipType::PlacedOnCarrier) {
        let guest = checker.compute_node(&edge.source, &format!("{place}/source"));
        let place = format!("{place}/target");
        let (Some(guest), Some(carrier)) = (guest, checker.compute_node(&edge.target, &place)) else { continue };
        let is_carrier = document.nodes[carrier].endpoint_persona == Some(EndpointPersona::Carrier.into());
        checker.require(is_carrier, &place, "this node must have `endpoint_persona: carrier`");
        checker.require(
            !in_different_cells(homes, guest, carrier),
            &place,
            "a node and its carrier must be in one cell",
        );
        if let Some((other, _)) = placed.insert(guest, (carrier, place.clone())).filter(|(other, _)| *other != carrier)
        {
            checker.refuse(&place, format!("`{guest}` is already placed on `{other}`"));
        }
    }
    for (carrier, place) in placed.values() {
        checker.require(!placed.contains_key(carrier), place, "a carrier cannot itself be placed on a carrier");
    }
}

/// Gives each tenant and service that have an agreement.
fn leases<'a>(checker: &mut Checker<'a>, homes: &Homes<'_>) -> HashSet<(&'a str, &'a str)> {
    let (document, mut leased, mut owners) = (checker.document, HashSet::new(), HashMap::new());
    for (place, edge) in literal_edges(document, RelationshipType::UsesSharedService) {
        let tenant = checker.find(
            Section::DeploymentTenants,
            &document.deployment_tenants,
            &edge.source,
            &format!("{place}/source"),
        );
        let host = checker.service(&edge.target, &format!("{place}/target"));
        let (Some((tenant, _)), Some(host), Some(terms)) = (tenant, host, &edge.shared_service) else { continue };
        leased.insert((tenant, edge.target.as_str()));
        let lease = Lease { place: format!("{place}/shared_service"), tenant, host, terms };
        lease.check_terms(checker, homes);
        lease.check_state(checker, homes, &mut owners);
    }
    leased
}

impl<'a> Lease<'a> {
    fn check_terms(&self, checker: &mut Checker<'_>, homes: &Homes<'_>) {
        let SharedService { tenant_isolation: isolation, mutable_state_owner: owner, .. } = self.terms;
        let is_own = homes.get(self.host).and_then(|home| home.tenant) == Some(self.tenant);
        let is_isolated = *isolation == TenantIsolation::Stateless || *isolation == TenantIsolation::TenantPartitioned;
        let is_scoped = self.terms.workload_authentication == WorkloadAuthentication::TenantScopedWorkloadIdentity;
        let service_owns = *owner == StateOwner::SharedService;
        for (holds, field, message) in [
            (
                is_own || is_isolated,
                "tenant_isolation",
                "another tenant's service must be `stateless` or `tenant_partitioned`",
            ),
            (
                is_own || is_scoped,
                "workload_authentication",
                "another tenant's service needs `tenant_scoped_workload_identity`",
            ),
            (
                *isolation != TenantIsolation::Stateless || !service_owns,
                "mutable_state_owner",
                "a stateless service owns no state",
            ),
            (
                *isolation != TenantIsolation::TenantPartitioned || service_owns,
                "mutable_state_owner",
                "partitioned state is owned by the `shared_service`",
            ),
            (
                self.terms.mutable_state_refs.is_empty() == (*owner == StateOwner::None),
                "mutable_state_owner",
                "`mutable_state_refs` and an owner go together",
            ),
            (
                self.terms.reset_generation_owner == *owner,
                "reset_generation_owner",
                "this must be the `mutable_state_owner`",
            ),
        ] {
            checker.require(holds, &format!("{}/{field}", self.place), message);
        }
    }

    /// `owners` has each volume's tenant and kind of owner, by the leases so far.
    fn check_state(
        &self,
        checker: &mut Checker<'a>,
        homes: &Homes<'_>,
        owners: &mut HashMap<&'a str, (&'a str, &'a str)>,
    ) {
        let (volumes, owner) = (&checker.document.persistent_volumes, &self.terms.mutable_state_owner);
        for (place, reference) in literals(&self.place, "mutable_state_refs", &self.terms.mutable_state_refs) {
            let Some((name, volume)) = checker.find(Section::PersistentVolumes, volumes, reference, &place) else {
                continue;
            };
            let claim = (self.tenant, owner.as_str());
            checker.require(
                *owners.entry(name).or_insert(claim) == claim,
                &place,
                "this volume already has another owner",
            );
            let mut users = volume.consumers.iter().map(|consumer| consumer.node.as_str());
            match owner.value() {
                Some(StateOwner::ConsumerTenant) => {
                    let holds = users.all(|node| homes.get(node).and_then(|home| home.tenant) == Some(self.tenant));
                    checker.require(holds, &place, "only the tenant's own nodes may use a volume that it owns");
                }
                Some(StateOwner::SharedService) => {
                    let holds = users.any(|node| node == self.host);
                    checker.require(holds, &place, "the service's node must use a volume that the service owns");
                }
                _ => {}
            }
        }
    }
}

/// A relationship may reach a service in another cell only under an agreement.
fn crossings(checker: &mut Checker<'_>, homes: &Homes<'_>, leased: &HashSet<(&str, &str)>) {
    let document = checker.document;
    for (name, edge) in
        document.relationships.iter().filter(|(_, edge)| edge.r#type != RelationshipType::UsesSharedService)
    {
        if let Some(client) = document.node_name(&edge.source).or_else(|| Some(document.service(&edge.source)?.0))
            && let Some((host, _)) = document.service(&edge.target)
            && in_different_cells(homes, client, host)
            && let Some(tenant) = homes[client].tenant
            && !leased.contains(&(tenant, edge.target.as_str()))
        {
            checker
                .refuse(&format!("/relationships/{name}/target"), "this service is in another deployment cell")
                .hint(format!("add a relationship of the type `uses_shared_service` from `{tenant}` to it"));
        }
    }
}
