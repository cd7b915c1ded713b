use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Address, Json};

crate::vocabulary! {
    /// The part of the runtime that owns a resource or an operation.
    #[non_exhaustive]
    pub enum Domain {
        Provisioning = "provisioning",
        Orchestration = "orchestration",
        Evaluation = "evaluation",
        Participant = "participant",
    }
}

impl Domain {
    /// The first segment of this domain's addresses.
    const fn address_root(self) -> &'static str {
        match self {
            Self::Provisioning => "provision",
            other => other.as_str(),
        }
    }

    /// Whether `address` is under this domain's first segment, such as `provision`.
    pub fn owns(self, address: &Address) -> bool {
        address.as_str().split('.').next() == Some(self.address_root())
    }
}

crate::vocabulary! {
    /// What a resource is. It decides the resource's [`Domain`] and the shape of its payload.
    #[non_exhaustive]
    pub enum ResourceType {
        Network = "network",
        Node = "node",
        FeatureBinding = "feature-binding",
        ContentPlacement = "content-placement",
        AccountPlacement = "account-placement",
        DomainControllerPlacement = "domain-controller-placement",
        GeneratedArtifact = "generated-artifact",
        PersistentVolume = "persistent-volume",
        InjectBinding = "inject-binding",
        Inject = "inject",
        Event = "event",
        Script = "script",
        Story = "story",
        Workflow = "workflow",
        ConditionBinding = "condition-binding",
        Proposition = "proposition",
        Assertion = "assertion",
        Objective = "objective",
    }
}

impl ResourceType {
    pub const fn domain(self) -> Domain {
        use ResourceType::*;
        match self {
            Network
            | Node
            | FeatureBinding
            | ContentPlacement
            | AccountPlacement
            | DomainControllerPlacement
            | GeneratedArtifact
            | PersistentVolume => Domain::Provisioning,
            InjectBinding | Inject | Event | Script | Story | Workflow => Domain::Orchestration,
            ConditionBinding | Proposition | Assertion | Objective => Domain::Evaluation,
        }
    }

    /// Whether a resource of this type lives inside one node, and is lost with it.
    pub const fn is_placement(self) -> bool {
        use ResourceType::*;
        matches!(self, FeatureBinding | ContentPlacement | AccountPlacement | DomainControllerPlacement)
    }
}

crate::vocabulary! {
    /// What a plan does to one resource. RAES has no replace: that is a kind of update.
    pub enum ChangeAction {
        Create = "create",
        Update = "update",
        Delete = "delete",
        Unchanged = "unchanged",
    }
}

/// One resource, as a plan wants it or as a snapshot holds it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Resource {
    pub address: Address,
    pub resource_type: ResourceType,
    pub payload: Json,
    /// What must exist first. These stay within one domain.
    pub ordering_dependencies: Vec<Address>,
    /// What makes this an update when it changes. These cross domains.
    pub refresh_dependencies: Vec<Address>,
}

impl Resource {
    pub fn new(address: Address, resource_type: ResourceType, payload: Json) -> Self {
        Self { address, resource_type, payload, ordering_dependencies: Vec::new(), refresh_dependencies: Vec::new() }
    }

    #[must_use]
    pub fn with_dependencies(self, ordering: Vec<Address>, refresh: Vec<Address>) -> Self {
        Self { ordering_dependencies: ordering, refresh_dependencies: refresh, ..self }
    }

    pub const fn domain(&self) -> Domain {
        self.resource_type.domain()
    }

    /// The node that a placement lives in, which plans list as its first dependency.
    pub fn placed_on(&self) -> Option<&Address> {
        self.ordering_dependencies.first().filter(|_| self.resource_type.is_placement())
    }
}
