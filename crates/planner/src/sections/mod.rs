//! Identity, participants, evidence, time and artifacts.
#![allow(dead_code)]

use reeve_contracts::{Address, AuthorityMode, Json, Resource, Target, Waiver};
use reeve_sdl::{Scenario, model::Content};
use serde_json::Value;

use crate::finding::Finding;

pub(crate) struct Topology;

impl Topology {
    pub(crate) fn new(_: &Scenario) -> Self {
        Self
    }
    pub(crate) fn node(&self, _: &str) -> Option<Membership> {
        None
    }
    pub(crate) fn account(&self, _: &str) -> Option<Membership> {
        None
    }
    pub(crate) fn controllers(&self) -> Vec<(String, Resource)> {
        Vec::new()
    }
    pub(crate) fn carriers(&self) -> Vec<(Address, String)> {
        Vec::new()
    }
}

pub(crate) struct Membership {
    pub(crate) binding: Json,
    pub(crate) after: Vec<Address>,
}

pub(crate) struct Materialization {
    pub(crate) binding: Json,
    pub(crate) after: Vec<Address>,
    pub(crate) kind: &'static str,
}

pub(crate) struct ArtifactDemand {
    pub(crate) address: Address,
    pub(crate) field_path: String,
    pub(crate) mode: AuthorityMode,
}

pub(crate) fn materialization(_: &Scenario, _: &str, _: &Content) -> Result<Option<Materialization>, Finding> {
    Ok(None)
}

pub(crate) fn observation_demands(_: &Scenario) -> Vec<Value> {
    Vec::new()
}

pub(crate) fn compile_findings(_: &Scenario) -> Vec<Finding> {
    Vec::new()
}

pub(crate) fn admission_findings(_: &Scenario, _: &Target) -> Vec<Finding> {
    Vec::new()
}

pub(crate) fn artifact_demands(_: &Scenario) -> Vec<ArtifactDemand> {
    Vec::new()
}

pub(crate) fn artifact_findings(_: &[ArtifactDemand], _: &Target) -> Vec<Finding> {
    Vec::new()
}

pub(crate) fn provisioning_findings(_: &Scenario, _: &Target, _: &[Resource]) -> Vec<Finding> {
    Vec::new()
}

pub(crate) fn disclosures(_: &Scenario) -> Vec<Waiver> {
    Vec::new()
}

/// Whether an identity domain or a service materialization names a domain profile.
pub(crate) fn uses_profiles(_: &Scenario) -> bool {
    false
}
