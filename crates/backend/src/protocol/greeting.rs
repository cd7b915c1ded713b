//! A program's answer to `hello`: which calls it takes, and what it builds.

use std::collections::{BTreeMap, BTreeSet};

use reeve_contracts::{InvalidDocument, ObservationStrength, Target, manifest::ArtifactSupport};
use serde::{Deserialize, Serialize};

use crate::Offer;

#[derive(Debug, Serialize, Deserialize)]
pub struct Greeting {
    pub protocol: u32,
    /// The engine makes no other call, and does what the trait's default does instead.
    pub calls: BTreeSet<String>,
    pub builds: Description,
    /// These three are the answers of the [`Backend`](crate::Backend) methods of their names.
    #[serde(default)]
    pub operator_options: Vec<String>,
    #[serde(default)]
    pub builds_outages: bool,
    #[serde(default)]
    pub hints_at_all_drift: bool,
}

/// A [`Target`], in full or as the few words from which the engine makes one.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Description {
    Target(Target),
    Offer(Box<Offered>),
}

impl Description {
    pub fn into_target(self) -> Result<Target, InvalidDocument> {
        match self {
            Self::Target(target) => Ok(target),
            Self::Offer(offered) => offered.offer().build(),
        }
    }
}

/// An [`Offer`], with a field for each of its methods.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Offered {
    name: String,
    version: String,
    substrate: String,
    #[serde(default)]
    operating_systems: Vec<[String; 3]>,
    #[serde(default)]
    architectures: Vec<String>,
    #[serde(default)]
    content_types: Vec<String>,
    #[serde(default)]
    account_features: Vec<String>,
    #[serde(default)]
    acls: bool,
    #[serde(default)]
    persistent_volumes: bool,
    #[serde(default)]
    artifact_kinds: Vec<String>,
    #[serde(default)]
    delivery_modes: Vec<String>,
    #[serde(default)]
    artifact_mechanisms: Vec<ArtifactSupport>,
    #[serde(default)]
    concerns: BTreeMap<String, ObservationStrength>,
    #[serde(default)]
    disclosing: Vec<String>,
}

impl Offered {
    fn offer(&self) -> Offer {
        fn terms(list: &[String]) -> impl Iterator<Item = &str> {
            list.iter().map(String::as_str)
        }
        let mut offer = Offer::new(&self.name, &self.version, &self.substrate)
            .architectures(terms(&self.architectures))
            .content_types(terms(&self.content_types))
            .account_features(terms(&self.account_features))
            .generated_artifacts(terms(&self.artifact_kinds), terms(&self.delivery_modes))
            .disclosing(terms(&self.disclosing));
        for [family, distribution, version] in &self.operating_systems {
            offer = offer.operating_system(family, distribution, version);
        }
        for (kind, &strength) in &self.concerns {
            offer = offer.concerns([kind.as_str()], strength);
        }
        offer = self.artifact_mechanisms.iter().cloned().fold(offer, Offer::artifact_mechanism);
        if self.acls {
            offer = offer.acls();
        }
        if self.persistent_volumes { offer.persistent_volumes() } else { offer }
    }
}
