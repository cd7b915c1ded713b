//! Content that is loaded into a running service rather than placed as files.

use super::{ProfileBinding, prelude::*};
use crate::decode::{Cx, Decode, Shape};

words! {
    pub enum ServiceInterface { Content = "service-content", SearchIndexSchema = "service-search-index-schema" }

    pub enum FieldSemantic {
        ExactToken = "exact-token", FullText = "full-text", Integer = "integer", Temporal = "temporal",
        Boolean = "boolean",
    }
}

record! {
    /// The service that takes the content, and how to tell that it did.
    pub struct ServiceBinding {
        target_service_ref: String [non_empty(), refers_any()],
        shared_service_relationship_ref?: String [refers(Section::Relationships)],
        /// Content that must be loaded first.
        ordering_content_refs?: Vec<String> [non_blank(), unique(), refers(Section::Content)],
        readback_assertion_refs: Vec<String> [min_items(1), non_blank(), unique(), refers(Section::Assertions)],
        evidence_requirement_refs: Vec<String>
            [min_items(1), non_blank(), unique(), refers(Section::EvidenceRequirements)],
        observation_boundary_refs: Vec<String>
            [min_items(1), non_blank(), unique(), refers(Section::ObservationBoundaries)],
        interface_profile: ServiceInterface = ServiceInterface::Content,
        profile_version: String [one_of(&["1"])] = "1",
        requirements: ServiceRequirements,
    }
    check = Self::check;

    /// The interface profile fixes `operation` and `readback`, so they may be left out.
    pub struct ServiceRequirements {
        operation?: String,
        conflict_policy: String [one_of(&["reject-unowned-collision"])] = "reject-unowned-collision",
        readback?: String,
        /// The fields of a search index.
        field_semantics?: Map<FieldSemantic> [omit_blank(), min_items(1), identifier().on_keys()],
    }
}

/// A binding to one of the language's own service interfaces, or to one that a domain profile defines.
#[derive(Debug, Clone, PartialEq, serde::Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum ServiceMaterialization {
    Service(Box<ServiceBinding>),
    Profile(Box<ProfileBinding>),
}

impl ServiceMaterialization {
    /// `None` if a domain profile defines the binding.
    pub fn service(&self) -> Option<&ServiceBinding> {
        if let Self::Service(binding) = self { Some(binding) } else { None }
    }
}

impl Decode for ServiceMaterialization {
    fn shape() -> Shape {
        Shape::OneOf(&[ServiceBinding::shape, ProfileBinding::shape])
    }

    fn decode(tree: &mut Tree, cx: &mut Cx<'_>) -> Option<Self> {
        if ["binding_id", "coordinate"].iter().any(|field| tree.get(field).is_some()) {
            Decode::decode(tree, cx).map(Self::Profile)
        } else {
            Decode::decode(tree, cx).map(Self::Service)
        }
    }
}

impl ServiceBinding {
    fn check(&mut self, check: &mut Check<'_>) {
        let (profile, needs) = (self.interface_profile, &mut self.requirements);
        let (operation, readback) = match profile {
            ServiceInterface::Content => ("ensure-owned-items", "canonical-content-digest"),
            ServiceInterface::SearchIndexSchema => {
                ("ensure-search-index-field-schema", "canonical-portable-field-schema-digest")
            }
        };
        for (field, value, fixed) in
            [("operation", &mut needs.operation, operation), ("readback", &mut needs.readback, readback)]
        {
            let path = format!("requirements/{field}");
            check.require(!check.wrote(&path) || value == fixed, &path, &format!("for `{profile}` this is `{fixed}`"));
            fixed.clone_into(value);
        }
        check.require(
            (profile == ServiceInterface::SearchIndexSchema) != needs.field_semantics.is_empty(),
            "requirements/field_semantics",
            "`service-search-index-schema` and `field_semantics` go together",
        );
    }
}
