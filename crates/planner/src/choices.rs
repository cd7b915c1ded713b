//! What the author allows for a node's operating system, architecture and count.
//!
//! A field that holds a variable with `allowed_values` allows all of them, whichever one was bound.

use std::collections::BTreeSet;

use reeve_contracts::manifest::Provisioner;
use reeve_sdl::{
    FromJson, Scenario,
    model::{Governed, InfraNode, Node, OsDistribution, OsFamily},
};
use serde_json::{Value, json};

/// A variable allows a value that its field does not.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct InvalidChoice {
    pub(crate) code: &'static str,
    pub(crate) field: &'static str,
}

/// The values allowed for one field; `None` if the author left it out.
type Allowed<T = String> = Result<Option<Vec<T>>, InvalidChoice>;

/// One node, or one network.
#[derive(Clone, Copy)]
pub(crate) struct Choices<'a> {
    pub(crate) scenario: &'a Scenario,
    pub(crate) name: &'a str,
    pub(crate) node: &'a Node,
}

impl<'a> Choices<'a> {
    /// The `allowed_values` of the variable that is the whole of a field, as they were written.
    pub(crate) fn listed(self, section: &str, field: &str) -> Option<&'a [Value]> {
        let listed = self.scenario.written().get(section)?.get(self.name)?.get(field)?.allowed_values();
        (!listed.is_empty()).then_some(listed)
    }

    pub(crate) fn families(self) -> Allowed {
        let read = |value: &Value| Some(Governed::<OsFamily>::from_json(value).ok()?.as_str().to_owned());
        let bound = self.node.os.as_ref().map(Governed::as_str);
        self.allowed("os", "provisioner.os-family-variable-domain-invalid", bound, read)
    }

    pub(crate) fn architectures(self) -> Allowed {
        // Only a node knows the other spellings of an architecture.
        let read = |value: &Value| {
            let node = Node::from_json(&json!({ "type": "compute", "architecture": value })).ok()?;
            Some(node.architecture?.as_str().to_owned())
        };
        let bound = self.node.architecture.as_ref().map(Governed::as_str);
        self.allowed("architecture", "provisioner.node-architecture-variable-domain-invalid", bound, read)
    }

    /// The most instances that the node can have.
    pub(crate) fn count(self) -> Result<i64, InvalidChoice> {
        let Some(listed) = self.listed("infrastructure", "count") else {
            return Ok(self.scenario.infrastructure.get(self.name).and_then(|entry| entry.count.value()).unwrap_or(1));
        };
        let read = |value| InfraNode::from_json(&json!({ "count": value })).ok()?.count.value();
        let most = listed.iter().try_fold(0, |most, value| Some(read(value)?.max(most)));
        most.ok_or(InvalidChoice { code: "provisioner.count-variable-domain-invalid", field: "count" })
    }

    /// The families, distributions and versions of the provisioner's releases that the author allows.
    pub(crate) fn systems(self, provisioner: &Provisioner) -> Result<[BTreeSet<&str>; 3], InvalidChoice> {
        let read = |value: &Value| Some(Governed::<OsDistribution>::from_json(value).ok()?.as_str().to_owned());
        let bound = self.node.os_distribution.as_ref().map(Governed::as_str);
        let families = self.families()?;
        let distributions =
            self.allowed("os_distribution", "provisioner.os-distribution-variable-domain-invalid", bound, read)?;
        let read = |value: &Value| value.as_str().filter(|text| is_release(text)).map(str::to_owned);
        let bound = Some(self.node.os_version.as_str()).filter(|version| !version.is_empty());
        let versions = self.allowed("os_version", "provisioner.os-version-variable-domain-invalid", bound, read)?;

        let mut feasible: [BTreeSet<&str>; 3] = Default::default();
        for row in &provisioner.operating_systems {
            for version in &row.versions {
                let release = [&row.family, &row.distribution, version];
                let mut parts = [&families, &distributions, &versions].into_iter().zip(release);
                if parts.all(|(allowed, part)| allowed.as_ref().is_none_or(|allowed| allowed.contains(part))) {
                    feasible.iter_mut().zip(release).for_each(|(parts, part)| parts.extend([part.as_str()]));
                }
            }
        }
        Ok(feasible)
    }

    fn allowed(
        self,
        field: &'static str,
        code: &'static str,
        bound: Option<&str>,
        read: fn(&Value) -> Option<String>,
    ) -> Allowed {
        match self.listed("nodes", field) {
            Some(listed) => {
                listed.iter().map(read).collect::<Option<_>>().map(Some).ok_or(InvalidChoice { code, field })
            }
            None => Ok(bound.map(|value| vec![value.to_owned()])),
        }
    }
}

fn is_release(text: &str) -> bool {
    (1..=128).contains(&text.len()) && text.trim() == text && text.bytes().all(|byte| (b' '..=b'~').contains(&byte))
}
