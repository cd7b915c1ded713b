//! Accounts, content and features.

use std::collections::BTreeSet;

use reeve_backend::{
    Address, Change, Error, FeatureCommand, Holding, Intent, Placed, PlannedFeature,
    model::{self, PasswordStrength},
    planned_account, planned_content, planned_feature,
};
use reeve_contracts::ResourceType;

use crate::{Feature, Launch, Placement, content};
use crate::{PlacementBinding, Shortfalls, binding};

#[derive(PartialEq)]
#[allow(missing_debug_implementations, reason = "it holds secrets")]
pub struct PlacementDesign {
    pub instances: Vec<String>,
    pub placement: Placement,
}

impl PlacementDesign {
    pub(crate) fn new(intent: &Intent, shortfalls: &mut Shortfalls<'_>) -> Result<Self, Error> {
        let PlacementBinding { instances, identities, user } = binding(intent)?;
        let placement = match intent.resource.resource_type {
            ResourceType::AccountPlacement => {
                credentials(&planned_account(&intent.resource)?.spec, shortfalls);
                identities.map(Placement::Identities)
            }
            ResourceType::ContentPlacement => {
                content::of(planned_content(&intent.resource)?.spec, &intent.inputs, shortfalls).map(Placement::Content)
            }
            _ => feature(planned_feature(&intent.resource)?, intent.inputs.command.as_ref(), user, shortfalls)
                .map(Placement::Feature),
        };
        Ok(Self { instances, placement: placement.unwrap_or(Placement::Nothing) })
    }
}

/// The nodes that a resource may have been placed on, and is no longer to be.
pub fn former_nodes(change: &Change) -> BTreeSet<&Address> {
    let earlier = change.previous.iter().flat_map(Holding::intents).filter_map(|it| it.resource.placed_on());
    earlier.filter(|node| Some(*node) != change.intent.resource.placed_on()).collect()
}

/// The planner discloses `mail`, `spn`, `auth_method` and `credential_bindings`, which the target does not list.
fn credentials(account: &model::Account, shortfalls: &mut Shortfalls<'_>) {
    if account.password_strength != PasswordStrength::Medium {
        shortfalls.disclose("password_strength", "the password stays locked");
    }
    if !account.domain_ref.is_empty() {
        shortfalls.disclose("domain_ref", "the account is local to its node");
    }
    if account.materialization_profile.is_some() {
        shortfalls.disclose("materialization_profile", "no domain profile is built");
    }
}

fn feature(
    Placed { name, spec, .. }: Placed<PlannedFeature>,
    command: Option<&FeatureCommand>,
    user: Option<String>,
    shortfalls: &mut Shortfalls<'_>,
) -> Option<Feature> {
    let Some(command) = command else {
        shortfalls.disclose("feature", "no side file (NAME.reeve.toml beside NAME.sdl.yaml) gives it a `run`");
        return None;
    };
    let mut environment = Vec::new();
    for setting in &spec.feature.environment {
        match setting.split_once('=') {
            Some((name, value)) if !name.is_empty() => environment.push((name.to_owned(), value.to_owned())),
            _ => shortfalls.refuse("environment", "a setting is not `NAME=VALUE`"),
        }
    }
    let launch = Launch { name, argv: command.argv.clone(), user, environment, ..Launch::default() };
    Some(Feature { launch, timeout: command.timeout })
}
