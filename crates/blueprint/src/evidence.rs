//! What a node that is as designed is evidence of.

use reeve_backend::{Offer, Realized, model::RuntimeConfiguration as Runtime};
use reeve_contracts::{Observation, ObservationStrength, ObservedValue, VerificationScope::Configuration};

const SUBSTRATE: &str = "operating-system-container";

/// The generators whose values the engine makes, and the ways in which a design delivers them.
const GENERATORS: [&str; 3] = ["certificate_bundle", "random_value", "ssh_key_bundle"];
const DELIVERY_MODES: [&str; 4] = ["content_text", "env_file", "environment", "mount"];

type IsWritten = fn(&Runtime) -> bool;

/// The `runtime` concerns that a design covers, each with the test of whether a node has it.
const BUILT: [(&str, IsWritten); 13] = [
    ("process-resource-limits", |_| true),
    ("runtime-container-command", |it| it.container.is_some()),
    ("runtime-container-entrypoint", |it| it.container.is_some()),
    ("runtime-container-extra-hosts", |it| it.container.is_some()),
    ("runtime-environment", |_| true),
    ("runtime-filesystem-inventory", |_| true),
    ("runtime-local-identity", |it| it.local_identity.is_some()),
    ("runtime-mounts", |_| true),
    ("runtime-network-endpoints", |it| it.network.is_some()),
    ("runtime-network-hostname", |it| it.network.is_some()),
    ("runtime-processes", |_| true),
    ("runtime-restart-policy", |it| it.operational_policy.is_some()),
    ("service-listeners", |_| true),
];

/// What a backend builds by following a design, and the concerns that it has `configured` beside that.
pub fn offer(name: &str, version: &str, configured: impl IntoIterator<Item = &'static str>) -> Offer {
    Offer::new(name, version, SUBSTRATE)
        .content_types(["file", "directory"])
        .acls()
        .persistent_volumes()
        .generated_artifacts(GENERATORS, DELIVERY_MODES)
        .concerns(BUILT.map(|(concern, _)| concern), ObservationStrength::GuestObserved)
        .concerns(configured, ObservationStrength::DaemonObserved)
}

pub(crate) fn concerns_of(runtime: &Runtime) -> impl Iterator<Item = &'static str> {
    BUILT.into_iter().filter(|(_, is_written)| is_written(runtime)).map(|(concern, _)| concern)
}

/// The evidence that is read in a node.
pub(crate) fn seen_inside(concerns: impl IntoIterator<Item = &'static str>, os_release: Option<&str>) -> Realized {
    let inside = |concern| Observation::new(concern, Configuration, ObservationStrength::GuestObserved);
    let system = os_release.map(System::read).map(|System { distribution, version }| {
        let system = ObservedValue::OperatingSystem { family: "linux".into(), distribution, version };
        inside("operating-system").with_value(system)
    });
    let substrate = Observation::new("compute-substrate", Configuration, ObservationStrength::DaemonObserved)
        .with_value(ObservedValue::ComputeSubstrate(SUBSTRATE.into()));
    Realized::observed(concerns.into_iter().map(inside).chain(system).chain([substrate]).collect())
}

/// The evidence for settings that the backend gave a node, and has compared with what it was made with.
pub(crate) fn seen_outside(concerns: impl IntoIterator<Item = &'static str>) -> Realized {
    let outside = |concern| Observation::new(concern, Configuration, ObservationStrength::DaemonObserved);
    Realized::observed(concerns.into_iter().map(outside).collect())
}

/// A Linux release, in the words of RAES.
#[derive(Debug)]
pub struct System {
    pub distribution: String,
    pub version: String,
}

impl System {
    pub fn read(os_release: &str) -> Self {
        let field = |key: &str, keeps: fn(&char) -> bool| {
            let value = os_release.lines().find_map(|line| line.strip_prefix(key))?;
            Some(value.to_lowercase().chars().filter(keeps).take(32).collect::<String>()).filter(|it| !it.is_empty())
        };
        let distribution = match field("ID=", char::is_ascii_alphanumeric).as_deref().unwrap_or("linux") {
            known @ ("debian" | "ubuntu") => known.to_owned(),
            "rocky" => "rocky-linux".to_owned(),
            "rhel" => "red-hat-enterprise-linux".to_owned(),
            other => format!("x-reeve:{other}"),
        };
        let version = field("VERSION_ID=", |letter| letter.is_ascii_alphanumeric() || *letter == '.');
        Self { distribution, version: version.unwrap_or_else(|| "rolling".into()) }
    }
}
