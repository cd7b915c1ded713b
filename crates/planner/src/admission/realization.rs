//! Demands that a target cannot meet, or cannot show that it met.

use reeve_contracts::{
    Address, AuthorityMode, ConstraintOrigin, ObservationStrength, Provenance, SubstrateConstraint, Target,
    VerificationScope,
    manifest::{RealizationSupport, SupportMode},
};

use crate::{
    authority::{Authority, Entry},
    finding::Finding,
    runtime::{self, Support},
    sections::ArtifactDemand,
};

const DOMAIN: &str = Provenance::REALIZATION_DOMAIN;

/// The fields of `runtime` that say what software holds rather than how to make it so. No backend builds them.
const DESCRIPTIVE: [&str; 20] = [
    "applications",
    "app_authorizations",
    "database_services",
    "datastore_services",
    "dependency_manifests",
    "dns_services",
    "file_services",
    "forwarding_agents",
    "identity_authorities",
    "mail_services",
    "network_detection_engines",
    "network_sensors",
    "orchestration_authorities",
    "packages",
    "platform_applications",
    "repository_state",
    "scheduled_jobs",
    "security_monitoring_managers",
    "software_components",
    "ssh_servers",
];

/// One thing that a target is asked to support.
#[derive(Clone, Copy)]
struct Demand<'a> {
    kind: &'a str,
    observed_as: &'a str,
    /// Whether exact support must name the kind itself.
    by_name: bool,
    scope: Option<VerificationScope>,
    strength: Option<ObservationStrength>,
}

/// The posture that is not supported, in the words of its diagnostic code.
enum Shortfall {
    Unsupported(&'static str),
    UnderObserved(&'static str),
}

impl<'a> Demand<'a> {
    fn unobserved(kind: &'a str) -> Self {
        Self { kind, observed_as: kind, by_name: false, scope: None, strength: None }
    }

    fn check(self, target: &Target, mode: AuthorityMode) -> Result<(), Shortfall> {
        let (posture, meets): (_, &dyn Fn(&RealizationSupport) -> bool) = match mode {
            AuthorityMode::Closed => return Ok(()),
            AuthorityMode::Open => ("open", &|support| support.support_mode == SupportMode::OpenRealization),
            AuthorityMode::Constrained => ("constraint", &|support| support.meets_constraint(self.kind)),
            AuthorityMode::Exact => ("exact", &|support| {
                support.meets_exact(RealizationSupport::EXACT_MATCH)
                    && (!self.by_name || support.meets_exact(self.kind))
            }),
        };
        let mut supporting = target.support().filter(|support| meets(support)).peekable();
        supporting.peek().ok_or(Shortfall::Unsupported(posture))?;
        let mut capabilities = supporting.filter_map(|support| support.observation_capabilities.get(self.observed_as));
        let observed = self.scope.is_none() || capabilities.any(|it| it.satisfies(self.scope, self.strength));
        if observed { Ok(()) } else { Err(Shortfall::UnderObserved(posture)) }
    }
}

impl Shortfall {
    fn finding(self, address: &Address, concern: &str, what: &str) -> Finding {
        let (code, message) = match self {
            Self::Unsupported(posture @ "exact") => {
                (format!("unsupported-{posture}"), format!("does not build {what}"))
            }
            Self::Unsupported(posture) => {
                (format!("unsupported-{posture}"), format!("cannot be left to choose {what}"))
            }
            Self::UnderObserved(posture) => {
                (format!("under-observed-{posture}"), format!("cannot build and verify {what}"))
            }
        };
        let (code, message) = (format!("realization.{code}-requirement"), format!("this backend {message}"));
        Finding::unsupported(&code, DOMAIN, address, concern, message)
    }
}

pub(super) fn unsupported(target: &Target, authority: &Authority, artifacts: &[ArtifactDemand]) -> Vec<Finding> {
    let bounded = authority.substrates().filter(|constraint| constraint.posture != AuthorityMode::Open);
    let substrates = bounded.filter_map(|constraint| {
        let shortfall = Demand::unobserved(&constraint.concern).check(target, constraint.posture).err()?;
        Some(excuse_legacy(
            constraint,
            shortfall.finding(&constraint.address, &constraint.concern, "a named substrate"),
        ))
    });
    let concerns = authority.entries().filter(Entry::is_demand).filter_map(|entry| concern(target, &entry));
    let artifacts = artifacts.iter().filter_map(|artifact| {
        let shortfall = Demand::unobserved("source-artifact").check(target, artifact.mode).err()?;
        Some(shortfall.finding(&artifact.address, "source-artifact", &format!("`{}`", artifact.field_path)))
    });
    substrates.chain(concerns).chain(artifacts).collect()
}

fn concern(target: &Target, entry: &Entry<'_>) -> Option<Finding> {
    let (concern, observed_as) = (entry.concern, entry.concern.observed_as());
    let demand = Demand {
        kind: concern.kind,
        observed_as,
        by_name: concern.runtime.is_some(),
        scope: entry.scope,
        strength: entry.strength,
    };
    let support = concern.runtime.map(|index| runtime::support(index, entry.written, entry.mode, target));
    let finding = match support.unwrap_or(Support::Generic { versioned: false, structured: false }) {
        Support::Admitted => return None,
        Support::Refused { code, message } => Finding::unsupported(code, DOMAIN, entry.address, observed_as, message),
        Support::Generic { versioned, structured } => {
            // The leaves of a structure bind exactly, whatever the mode of the whole.
            let modes = [versioned.then_some(AuthorityMode::Constrained), structured.then_some(AuthorityMode::Exact)];
            let shortfall =
                modes.into_iter().flatten().chain([entry.mode]).find_map(|mode| demand.check(target, mode).err())?;
            let what = concern.field.strip_prefix('.').unwrap_or(concern.kind);
            shortfall.finding(entry.address, observed_as, &format!("`{what}`"))
        }
    };
    let section = concern.field.strip_prefix(".runtime.").and_then(|path| path.split('.').next());
    Some(if !entry.is_written() {
        // A choice that the backend does not take loses nothing.
        finding.formal()
    } else if section.is_some_and(|section| DESCRIPTIVE.contains(&section)) {
        finding.always_waived()
    } else {
        finding
    })
}

/// Each node whose substrate the target's envelope does not give.
pub(super) fn substrates<'a>(target: &'a Target, authority: &'a Authority) -> impl Iterator<Item = Finding> {
    authority.substrates().filter_map(|constraint| {
        let (code, message) = match target.envelope().map(|envelope| envelope.substrate()) {
            None if constraint.posture != AuthorityMode::Open => {
                ("envelope-required", "this backend does not say what its nodes run on".to_owned())
            }
            Some(mechanism) if !constraint.admits(mechanism) => {
                let asked =
                    if constraint.admits("virtual-machine") { "a virtual machine" } else { "what is asked for" };
                ("not-admitted", format!("the node is not {asked}: this backend's substrate is `{mechanism}`"))
            }
            _ => return None,
        };
        let code = format!("realization.compute-substrate-{code}");
        let finding = Finding::unsupported(&code, DOMAIN, &constraint.address, &constraint.concern, message);
        Some(excuse_legacy(constraint, finding))
    })
}

/// `type: vm` was once the only way to say "a host".
fn excuse_legacy(constraint: &SubstrateConstraint, finding: Finding) -> Finding {
    if constraint.provenance == ConstraintOrigin::LegacyNodeTypeVm { finding.always_waived() } else { finding }
}

/// Each concern that gets no entry. It is then built as planned, with nothing left to the backend.
pub(super) fn unbounded(authority: &Authority) -> impl Iterator<Item = Finding> {
    authority.entries().filter(|entry| entry.unbounded).map(|entry| {
        let obstacle = entry.written.and_then(|written| written.constraint.as_ref().err());
        let why = obstacle.map_or("give its variables `allowed_values`", |obstacle| obstacle.explanation());
        let message = format!("the choices for `{}` cannot be listed: {why}", entry.field_path());
        Finding::fault("realization.authority-bound-unavailable", DOMAIN, entry.address, message).formal()
    })
}
