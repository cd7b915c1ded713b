//! Content that is loaded into a service.

use std::collections::HashMap;

use reeve_contracts::{Address, Json, Resource, Target, canonical};
use reeve_sdl::{
    Section,
    model::{Content, Document, ServiceBinding, ServiceInterface, ServiceMaterialization},
};
use serde_json::{Value, json};

use crate::{address, finding::Finding};

/// What a service binding adds to a content placement.
pub(crate) struct Materialization {
    /// The payload's `service_materialization`.
    pub(crate) binding: Json,
    /// The content that must be loaded first.
    pub(crate) after: Vec<Address>,
    /// The kind of its realization requirement.
    pub(crate) kind: &'static str,
}

pub(crate) fn materialization(scenario: &Document, content: &Content) -> Option<Materialization> {
    let service = content.service_materialization.as_ref()?.service()?;
    let binding = Json::new(&binding(scenario, content, service)?);
    let after = address::each(&service.ordering_content_refs, address::content);
    Some(Materialization { binding, after, kind: requirement_kind(service) })
}

fn requirement_kind(service: &ServiceBinding) -> &'static str {
    match service.interface_profile {
        ServiceInterface::SearchIndexSchema => "service-search-index-schema-materialization",
        _ => "service-content-materialization",
    }
}

fn binding(scenario: &Document, content: &Content, service: &ServiceBinding) -> Option<Value> {
    let (node, name) = scenario.service(&service.target_service_ref)?;
    let lease = scenario.relationships.get(&service.shared_service_relationship_ref);
    let tenant =
        lease.map_or("", |lease| Section::DeploymentTenants.strip_from(&lease.source).unwrap_or(&lease.source));
    let terms = lease.and_then(|lease| lease.shared_service.as_ref());
    let boundaries = address::each(&service.observation_boundary_refs, address::observation_boundary);
    let mut data = json!(content);
    data.as_object_mut()?.remove("service_materialization");

    let needs = &service.requirements;
    let mut binding = json!({
        "target_service_address": address::service(node, name),
        "interface_profile": service.interface_profile,
        "profile_version": service.profile_version,
        "content_type": content.r#type,
        "operation": needs.operation,
        "conflict_policy": needs.conflict_policy,
        "readback": needs.readback,
        "canonical_content_digest": canonical::digest(&data).ok(),
        "shared_service_relationship_ref": service.shared_service_relationship_ref,
        "consumer_tenant_ref": tenant,
        "mutable_state_owner": terms.map_or("", |terms| terms.mutable_state_owner.as_str()),
        "reset_generation_owner": terms.map_or("", |terms| terms.reset_generation_owner.as_str()),
        "readback_assertion_addresses": address::each(&service.readback_assertion_refs, address::assertion),
        "evidence_requirement_refs": service.evidence_requirement_refs,
        "observation_boundary_addresses": boundaries,
    });
    if service.interface_profile == ServiceInterface::SearchIndexSchema {
        let schema = json!({
            "interface_profile": service.interface_profile,
            "profile_version": service.profile_version,
            "projection_scope": "declared-fields",
            "field_semantics": needs.field_semantics,
        });
        binding["field_semantics"] = json!(needs.field_semantics);
        binding["canonical_field_schema_digest"] = json!(canonical::digest(&schema).ok());
    }
    Some(binding)
}

/// The findings about `provisioning`, in its order.
pub(super) fn findings(scenario: &Document, target: &Target, provisioning: &[Resource]) -> Vec<Finding> {
    let bound = scenario.content.iter().filter_map(|(name, content)| {
        content.service_materialization.as_ref().map(|materialization| (address::content(name), materialization))
    });
    let bound: HashMap<_, _> = bound.collect();
    provisioning.iter().filter_map(|resource| gap(&resource.address, bound.get(&resource.address)?, target)).collect()
}

fn gap(address: &Address, materialization: &ServiceMaterialization, target: &Target) -> Option<Finding> {
    let (term, kind) = match materialization {
        ServiceMaterialization::Service(service) => (
            json!(format!("{}-v{}", service.interface_profile, service.profile_version)),
            Some(requirement_kind(service)),
        ),
        ServiceMaterialization::Profile(binding) => (json!(binding.coordinate), None),
        _ => (Value::Null, None),
    };
    let supported = &target.manifest().capabilities.provisioner.supported_service_materialization_profiles;
    let (code, message) = match kind {
        _ if !supported.contains(&term) => (
            "provisioner.unsupported-service-materialization-profile",
            "the backend cannot load content into this service",
        ),
        Some(kind) if !target.support().any(|support| support.meets_exact(kind)) => {
            ("realization.unsupported-exact-requirement", "the backend cannot load content into a service exactly")
        }
        Some(_) if !target.envelope().is_some_and(|envelope| envelope.observes("content-placement")) => (
            "provisioner.service-materialization-readback-unsupported",
            "the backend cannot read content back from a service",
        ),
        _ => return None,
    };
    Some(Finding::unbuilt(code, "provisioning", address, kind.unwrap_or("service-content-materialization"), message))
}
