use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::newer;
use crate::{Address, ChangeAction, Json, Resource, ResourceType};

/// One step of a plan.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PlanOperation {
    pub action: ChangeAction,
    pub address: Address,
    pub resource_type: ResourceType,
    #[serde(default = "Json::empty_object")]
    #[schemars(with = "Map<String, Value>")]
    pub payload: Json,
    #[serde(default)]
    pub ordering_dependencies: Vec<Address>,
    #[serde(default)]
    pub refresh_dependencies: Vec<Address>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub profile_bindings: Vec<Value>,
    #[serde(default, skip_serializing)]
    execution_policy: newer::Null,
    #[serde(default, skip_serializing)]
    execution_policy_scopes: newer::Empty,
}

impl PlanOperation {
    pub fn new(action: ChangeAction, resource: Resource) -> Self {
        Self {
            action,
            address: resource.address,
            resource_type: resource.resource_type,
            payload: resource.payload,
            ordering_dependencies: resource.ordering_dependencies,
            refresh_dependencies: resource.refresh_dependencies,
            profile_bindings: Vec::new(),
            execution_policy: newer::Null,
            execution_policy_scopes: newer::Empty,
        }
    }

    pub fn resource(&self) -> Resource {
        Resource::new(self.address.clone(), self.resource_type, self.payload.clone())
            .with_dependencies(self.ordering_dependencies.clone(), self.refresh_dependencies.clone())
    }

    /// Replaces the material of an account's credentials by the fact that there is some.
    pub fn redact(&mut self) {
        if self.resource_type == ResourceType::AccountPlacement
            && let Some(redacted) = without_credentials(&self.payload)
        {
            self.payload = redacted;
        }
    }
}

/// The credential-free form of an account's payload, or `None` if it has no credentials.
pub fn without_credentials(account: &Json) -> Option<Json> {
    let mut payload: Value = account.parse().ok()?;
    let bindings = payload.pointer_mut("/spec/credential_bindings")?.as_array_mut().filter(|all| !all.is_empty())?;
    for material in bindings.iter_mut().filter_map(|binding| binding.get_mut("material")) {
        *material = match material["classification"].as_str() {
            Some("operator_secret") => json!({ "classification": "operator_secret", "reference_present": true }),
            _ => json!({ "classification": "secret_fixture", "value_present": true }),
        };
    }
    Some(Json::new(&payload))
}
