//! The rules of identity, deployment, participants, evidence, time and variation.

mod deployment;
mod evidence;
mod identity;
mod lookup;
mod materialization;
mod participant;
mod time;
mod variation;

use super::Checker;
use crate::{
    model::{Document, Relationship, RelationshipType},
    name::is_variable,
};

pub(super) use variation::check as check_variation;

pub(super) fn check(checker: &mut Checker<'_>) {
    details(checker);
    identity::check(checker);
    deployment::check(checker);
    materialization::check(checker);
    participant::check(checker);
    evidence::check(checker);
    time::check(checker);
}

/// Each of these types of relationship has its own detail, and no other type has that.
fn details(checker: &mut Checker<'_>) {
    for (name, edge) in &checker.document.relationships {
        for (kind, field, is_given) in [
            (RelationshipType::DomainControllerFor, "domain_controller", edge.domain_controller.is_some()),
            (RelationshipType::JoinsDomain, "domain_join", edge.domain_join.is_some()),
            (RelationshipType::ForestTrusts, "forest_trust", edge.forest_trust.is_some()),
            (RelationshipType::DirectoryFederatesTo, "identity_federation", edge.identity_federation.is_some()),
            (RelationshipType::PlacedOnCarrier, "carrier_placement", edge.carrier_placement.is_some()),
            (RelationshipType::UsesSharedService, "shared_service", edge.shared_service.is_some()),
        ] {
            if is_given != (edge.r#type == kind) {
                let message = format!("`type: {kind}` and `{field}` go together");
                checker.refuse(&format!("/relationships/{name}/{field}"), message);
            }
        }
    }
}

/// Each item of the list `field` under `place`, with its own place.
fn items<'a>(place: &str, field: &str, list: &'a [String]) -> impl Iterator<Item = (String, &'a str)> + use<'a> {
    let place = format!("{place}/{field}");
    list.iter().enumerate().map(move |(index, item)| (format!("{place}/{index}"), item.as_str()))
}

/// The same, without the items that are still a `${variable}`.
fn literals<'a>(place: &str, field: &str, list: &'a [String]) -> impl Iterator<Item = (String, &'a str)> + use<'a> {
    items(place, field, list).filter(|(_, item)| !is_variable(item))
}

/// Each relationship of one type with no `${variable}` for an end, and its place.
fn literal_edges(document: &Document, kind: RelationshipType) -> impl Iterator<Item = (String, &Relationship)> {
    let edges = document.relationships.iter().filter(move |(_, edge)| edge.r#type == kind);
    let edges = edges.filter(|(_, edge)| !is_variable(&edge.source) && !is_variable(&edge.target));
    edges.map(|(name, edge)| (format!("/relationships/{name}"), edge))
}
