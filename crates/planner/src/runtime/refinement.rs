//! Software refinements, as the `profile_authority` of a provisioning plan.

use indexmap::IndexMap;
use jsonptr::Token;
use reeve_contracts::{
    canonical,
    constraint::{Closure, Constraint, ConstraintDocument, Origin, Posture, Rule, Scope, Sequence},
};
use reeve_sdl::{
    Scenario,
    model::{Node, runtime::Refinement},
};
use serde_json::{Value, json};

use super::Malformed;
use crate::address;

const CONTRACT: &str = "plan-realization-profiles-v1";

/// A refinement, and what it refines.
struct Attachment<'a> {
    /// `ID_FIELD:ID`.
    owner: String,
    /// The place of its value, below `runtime`.
    path: String,
    refinement: &'a Refinement,
}

/// Whether a node's software is refined by a domain profile, which a target must have pinned.
pub(crate) fn has_refinements(node: &Node) -> bool {
    !attachments(node).is_empty()
}

fn attachments(node: &Node) -> Vec<Attachment<'_>> {
    let Some(runtime) = &node.runtime else { return Vec::new() };
    let mut found = Vec::new();
    let mut add = |list: &str, at: usize, (field, id): (&str, &str), refinements| {
        found.extend(<[Refinement]>::iter(refinements).enumerate().map(|(index, refinement)| Attachment {
            owner: format!("{field}:{id}"),
            path: format!("{list}/{at}/refinements/{index}/profile_value"),
            refinement,
        }));
    };
    for (at, it) in runtime.software_components.iter().enumerate() {
        add("software_components", at, ("component_id", &it.component_id), &it.refinements);
    }
    if let Some(state) = &runtime.repository_state {
        for (at, it) in state.repositories.iter().enumerate() {
            add("repository_state/repositories", at, ("repository_id", &it.repository_id), &it.refinements);
        }
        for (at, it) in state.trust_bindings.iter().enumerate() {
            add("repository_state/trust_bindings", at, ("trust_id", &it.trust_id), &it.refinements);
        }
    }
    found
}

/// `None` if nothing is refined, or a value has no canonical form; such a plan is refused either way.
///
/// `is_open` gives the posture at a pointer into the named node.
pub(crate) fn profile_authority(scenario: &Scenario, is_open: &dyn Fn(&str, &str) -> bool) -> Option<Value> {
    let (mut definitions, mut bindings, mut constraints) = (IndexMap::new(), Vec::new(), Vec::new());
    for (name, node) in &scenario.nodes {
        for attachment in attachments(node) {
            let definition = &attachment.refinement.definition;
            let digest = &definition.coordinate.definition_digest;
            let provenance = json!({
                "source_locator": "urn:raes:authored-software-refinement",
                "source_digest": digest,
                "trust_decision_id": "author-constraint-only",
            });
            definitions.entry(digest).or_insert_with(|| json!({ "definition": definition, "provenance": provenance }));
            let binding = attachment.binding(name).ok()?;
            constraints.push(attachment.constraint(name, &binding["binding_id"], is_open).ok()?);
            bindings.push(binding);
        }
    }
    let definitions: Vec<_> = definitions.into_values().collect();
    (!bindings.is_empty()).then(|| {
        json!({ "contract_id": CONTRACT, "definitions": definitions, "bindings": bindings, "constraints": constraints })
    })
}

impl Attachment<'_> {
    fn binding(&self, node: &str) -> Result<Value, Malformed> {
        let Refinement { refinement_id, purpose, definition, profile_value, .. } = self.refinement;
        let context = if purpose == "acquisition" { "artifact" } else { "software" };
        Ok(json!({
            "schema_version": "domain-profile-binding/v1",
            "binding_id": format!("software-{}", canonical::digest(&json!([node, self.owner, refinement_id]))?.hex()),
            "coordinate": definition.coordinate,
            "owner": {
                "owning_contract_id": CONTRACT,
                "canonical_address": format!("#/resources/{}", address::node(node)),
                "concept_family": "resource-realization",
                "lifecycle_phase": "planning",
                "context": format!("{context}-{purpose}"),
                "use": "constraint",
            },
            "value": profile_value,
            "provenance": {
                "basis": "author-supplied",
                "source_ref": format!("software:{}/{refinement_id}", self.owner),
                "evidence_refs": [],
            },
            "children": [],
        }))
    }

    fn constraint(&self, node: &str, id: &Value, is_open: &dyn Fn(&str, &str) -> bool) -> Result<Value, Malformed> {
        let (value, profile) =
            (&self.refinement.profile_value, &self.refinement.definition.coordinate.definition_digest);
        let mut document = ConstraintDocument::under_profile(profile, literal(value));
        // RAES lists a container's children last to first.
        let mut pending = vec![(String::new(), value)];
        while let Some((pointer, value)) = pending.pop() {
            let below = |step: Token<'_>, child| (format!("{pointer}/{}", step.encoded()), child);
            match value {
                Value::Object(fields) => pending.extend(fields.iter().map(|(name, field)| below(name.into(), field))),
                Value::Array(items) => {
                    pending.extend(items.iter().enumerate().map(|(at, item)| below(at.into(), item)))
                }
                _ => continue,
            }
            let is_open = is_open(node, &format!("/nodes/{node}/runtime/{}{pointer}", self.path));
            let posture = if is_open { Posture::Open } else { Posture::Closed };
            document.scopes.push(Scope::new(pointer, Closure::under_profile(profile, "profile-value", posture)));
        }
        Ok(json!({ "binding_path": [id], "source_binding": document.binding(value)?, "document": document }))
    }
}

fn literal(value: &Value) -> Constraint {
    let rule = match value {
        Value::Object(fields) => {
            let fields = fields.iter().map(|(name, field)| (name.clone(), literal(field))).collect();
            Rule::Record { fields, closure: Closure::default() }
        }
        Value::Array(items) => Rule::Sequence(Sequence::new(items.iter().map(literal).collect())),
        scalar => Rule::Literal { value: scalar.clone() },
    };
    Constraint::required(Origin::Author, rule)
}
