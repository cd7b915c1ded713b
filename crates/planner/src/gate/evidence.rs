//! What a backend says that it saw, and which of that counts.

use reeve_contracts::{
    Observation, ObservationStrength, ObservedValue, SubstrateConstraint, Target, manifest::ObservationCapability,
};

use super::Judged;
use crate::authority::{Entry, OPERATING_SYSTEM};

const MAX_OBSERVATIONS: usize = 1024;

/// An observation that the gate accepted for a realized concern.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Evidence {
    pub field_path: String,
    pub observation: Observation,
}

impl Evidence {
    pub(super) fn new(field_path: String, observation: &Observation) -> Self {
        Self { field_path, observation: observation.clone() }
    }
}

/// The observations that came with one result, each well formed.
#[derive(Clone, Copy)]
pub(super) struct Testimony<'a>(&'a [Observation]);

impl<'a> Testimony<'a> {
    pub(super) fn new(observations: &'a [Observation]) -> Judged<Self> {
        if observations.len() > MAX_OBSERVATIONS {
            return Err("the result has more than 1,024 observations");
        }
        let testimony = Self(observations);
        for seen in observations {
            if seen.strength == ObservationStrength::None {
                return Err("an observation must have a strength");
            }
            let Some(value) = &seen.value else { continue };
            let fits = match value {
                ObservedValue::ComputeSubstrate(_) => seen.concern == SubstrateConstraint::CONCERN,
                _ => seen.concern == OPERATING_SYSTEM && seen.strength == ObservationStrength::GuestObserved,
            };
            if !fits {
                return Err("only a substrate, or an operating system seen from inside, is observed with a value");
            }
            if testimony.valued(&seen.concern).is_some_and(|first| first.value != seen.value) {
                return Err("two observations of one concern disagree");
            }
        }
        Ok(testimony)
    }

    pub(super) fn substrate(self) -> Option<(&'a str, &'a Observation)> {
        let seen = self.valued(SubstrateConstraint::CONCERN)?;
        if let Some(ObservedValue::ComputeSubstrate(mechanism)) = &seen.value { Some((mechanism, seen)) } else { None }
    }

    /// What was seen of `os-family`, `os-distribution` or `os-version`.
    pub(super) fn system(self, kind: &str) -> Option<&'a str> {
        let seen = match (self.valued(OPERATING_SYSTEM)?.value.as_ref()?, kind) {
            (ObservedValue::OperatingSystem { family, .. }, "os-family") => family,
            (ObservedValue::OperatingSystem { distribution, .. }, "os-distribution") => distribution,
            (ObservedValue::OperatingSystem { version, .. }, _) => version,
            _ => return None,
        };
        Some(seen.as_str()).filter(|seen| !seen.is_empty())
    }

    /// Equal values are not enough: the backend must have looked, in a way that its manifest claims.
    pub(super) fn corroborate(self, entry: &Entry<'_>, target: &Target) -> Judged<Option<Evidence>> {
        let kind = entry.concern.observed_as();
        let counts = |seen: &&Observation| {
            let mut claims = target.support().filter_map(|support| support.observation_capabilities.get(kind));
            seen.concern == kind
                && (kind != OPERATING_SYSTEM || seen.value.is_some())
                && ObservationCapability::new(seen.scope, seen.strength).satisfies(entry.scope, entry.strength)
                && claims.any(|claim| claim.satisfies(Some(seen.scope), Some(seen.strength)))
        };
        let Some(seen) = self.0.iter().find(counts) else {
            let needed = entry.scope.is_some() || entry.strength.is_some();
            return if needed { Err("came with no observation that corroborates it") } else { Ok(None) };
        };
        let field_path = entry.field_path();
        Ok(match (&seen.value, field_path.rsplit_once('.')) {
            // RAES discloses only a whole identity that the manifest has.
            (Some(ObservedValue::OperatingSystem { family, distribution, version }), Some((node, _))) => {
                let is_whole = [family, distribution, version].iter().all(|part| !part.is_empty());
                (is_whole && offers(target, [family, distribution, version]))
                    .then(|| Evidence::new(format!("{node}.{OPERATING_SYSTEM}"), seen))
            }
            _ => Some(Evidence::new(field_path, seen)),
        })
    }

    fn valued(self, concern: &str) -> Option<&'a Observation> {
        self.0.iter().find(|seen| seen.concern == concern && seen.value.is_some())
    }
}

/// Whether the manifest has an operating system of this family, distribution and version. An empty part fits any.
pub(super) fn offers(target: &Target, [family, distribution, version]: [&str; 3]) -> bool {
    let fits = |asked: &str, offered: &str| asked.is_empty() || asked == offered;
    let provisioner = &target.manifest().capabilities.provisioner;
    if distribution.is_empty() && version.is_empty() {
        return provisioner.supported_os_families.iter().any(|offered| fits(family, offered));
    }
    provisioner.operating_systems.iter().any(|row| {
        fits(family, row.family.as_str())
            && fits(distribution, row.distribution.as_str())
            && row.versions.iter().any(|offered| fits(version, offered))
    })
}
