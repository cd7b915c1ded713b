//! The set of scenarios that an envelope covers. Reeve reads it and checks its form, and plans by the manifest alone.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;

use super::Schema;
use crate::{
    Explicitness, Text, ValueDomain,
    record::record,
    strict::{Checked, require},
};

crate::vocabulary! {
    enum Scope { Field = "field", Node = "node", Topology = "topology", App = "app", Scenario = "scenario" }
}

crate::vocabulary! {
    enum World { Open = "open-world", Closed = "closed-world" }
}

record! {
    #[schemars(rename = "EnvelopeExpression")]
    pub(super) struct Expression where validate {
        #[serde(default)]
        schema_version: Schema,
        id: Text,
        scope: Scope,
        #[serde(default)]
        domains: BTreeMap<Text, ValueDomain>,
        #[serde(default)]
        bindings: Vec<Binding>,
        #[serde(default)]
        closure: Vec<Overlay>,
        witness_policy: Option<WitnessPolicy>,
        source_ref: Option<String>,
        contract_id: Option<String>,
        digest: Option<String>,
    }

    #[schemars(rename = "EnvelopeBinding")]
    struct Binding {
        path: Text,
        scope: Scope,
        posture: Explicitness,
        domain: Option<String>,
        #[serde(default)]
        overrideable: bool,
    }

    #[schemars(rename = "EnvelopeOverlay")]
    struct Overlay {
        #[serde(default)]
        path: String,
        scope: Scope,
        closure: World,
    }

    struct WitnessPolicy {
        seed: Option<String>,
        #[serde(default)]
        selections: BTreeMap<Text, Value>,
    }
}

impl Expression {
    fn validate(&self) -> Checked {
        require(self.domains.values().all(ValueDomain::is_sound), "domains", "a domain is empty or repeats a value")?;
        require(self.records_are_finite(), "domains", "a record names a domain that is missing, or that contains it")?;

        let mut bound = HashMap::new();
        for Binding { path, scope, posture, domain, overrideable } in &self.bindings {
            require(is_path(path), "bindings", "expected a path such as `nodes.web.links[0]`")?;
            let fits = match (posture, domain.as_deref().map(|name| self.domains.get(name))) {
                (Explicitness::Open, None) | (Explicitness::Constrained, Some(Some(_))) => true,
                (Explicitness::Exact, Some(Some(domain))) => domain.is_single(),
                _ => false,
            };
            require(
                fits,
                "bindings",
                "an open binding has no domain, a constrained one has, an exact one has one value",
            )?;
            let says = (posture, domain, overrideable);
            let earlier = bound.insert((path, scope.rank()), says);
            require(earlier.is_none_or(|earlier| earlier == says), "bindings", "two bindings of one path disagree")?;
        }

        let mut closed = HashMap::new();
        for Overlay { path, scope, closure } in &self.closure {
            require(path.is_empty() || is_path(path), "closure", "expected a path such as `nodes.web.links[0]`")?;
            let earlier = closed.insert((path, scope.rank()), closure);
            require(earlier.is_none_or(|earlier| earlier == closure), "closure", "two closures of one path disagree")?;
        }

        let mut selections = self.witness_policy.iter().flat_map(|policy| &policy.selections);
        let inside =
            selections.all(|(name, value)| self.domains.get(name).is_some_and(|domain| domain.contains(value)));
        require(inside, "witness_policy", "a selection is outside its domain")
    }

    /// Settles each domain once all that it names are settled. A cycle or an unknown name leaves some unsettled.
    fn records_are_finite(&self) -> bool {
        let mut waiting = HashMap::new();
        let mut users = HashMap::<&str, Vec<&str>>::new();
        let mut ready = Vec::new();
        for (name, domain) in &self.domains {
            match domain {
                ValueDomain::Record { fields, .. } => {
                    waiting.insert(name.as_str(), fields.len());
                    fields.values().for_each(|used| users.entry(used).or_default().push(name));
                }
                _ => ready.push(name.as_str()),
            }
        }
        while let Some(settled) = ready.pop() {
            for user in users.remove(settled).unwrap_or_default() {
                let left = waiting.entry(user).and_modify(|left| *left -= 1).or_default();
                ready.extend((*left == 0).then_some(user));
            }
        }
        waiting.values().all(|left| *left == 0)
    }
}

impl Scope {
    /// A topology and an app are equally specific.
    fn rank(self) -> Self {
        if self == Self::App { Self::Topology } else { self }
    }
}

fn is_path(path: &str) -> bool {
    let is_index = |rest: &str| rest.strip_suffix(']').is_some_and(|digits| digits.parse::<u64>().is_ok());
    path.split('.').all(|segment| {
        let mut parts = segment.split('[');
        parts.next().is_some_and(|name| !name.is_empty() && !name.contains(']')) && parts.all(is_index)
    })
}
