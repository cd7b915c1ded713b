//! What the simulation claims to build, and the simulated evidence for it.

use std::sync::LazyLock;

use reeve_backend::{Intent, Offer, Realized};
use reeve_contracts::{
    Observation, ObservationStrength::GuestObserved, ObservedValue, ResourceType, Target,
    VerificationScope::Configuration,
};
use serde::Deserialize;

/// Every plan and snapshot names this substrate, so that nobody takes a simulated node for a real one.
const SUBSTRATE: &str = "x-reeve:simulated";

const CONCERNS: [&str; 5] = [
    "runtime-environment",
    "runtime-filesystem-inventory",
    "runtime-processes",
    "runtime-restart-policy",
    "service-listeners",
];

/// Family, distribution and version. A node gets the first that fits what it asks for.
const SYSTEMS: [[&str; 3]; 9] = [
    ["linux", "debian", "13"],
    ["linux", "debian", "12"],
    ["linux", "ubuntu", "24.04"],
    ["linux", "ubuntu", "22.04"],
    ["linux", "rocky-linux", "9"],
    ["windows", "windows-server", "2022"],
    ["windows", "windows-server", "2019"],
    ["windows", "windows-client", "11"],
    ["windows", "windows-client", "10"],
];

pub(crate) fn target() -> Target {
    static TARGET: LazyLock<Target> = LazyLock::new(|| {
        let offer = Offer::new("reeve-sim", env!("CARGO_PKG_VERSION"), SUBSTRATE)
            .architectures(["x86_64", "aarch64"])
            .content_types(["file", "directory", "dataset"])
            .account_features([
                "groups",
                "home",
                "shell",
                "disabled",
                "mail",
                "spn",
                "auth_method",
                "credential_bindings",
            ])
            .acls()
            .persistent_volumes()
            .concerns(CONCERNS, GuestObserved);
        let offer =
            SYSTEMS.iter().fold(offer, |offer, [family, name, version]| offer.operating_system(family, name, version));
        offer.build().expect("every term is one that RAES knows")
    });
    TARGET.clone()
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct NodePayload {
    node_name: String,
    os_family: String,
    os_distribution: String,
    os_version: String,
}

fn node(intent: &Intent) -> Option<NodePayload> {
    (intent.resource.resource_type == ResourceType::Node).then(|| intent.resource.payload.parse().ok())?
}

pub(crate) fn node_name(intent: &Intent) -> Option<String> {
    node(intent).map(|node| node.node_name)
}

/// What a backend that had built `intent` faithfully would report.
pub(crate) fn account_of(intent: &Intent) -> Realized {
    let Some(node) = node(intent) else { return Realized::default() };
    let seen = |concern| Observation::new(concern, Configuration, GuestObserved);
    let asked = [node.os_family, node.os_distribution, node.os_version];
    let fits = |system: &[&str; 3]| asked.iter().zip(system).all(|(asked, has)| asked.is_empty() || asked == has);
    let system = SYSTEMS.into_iter().find(fits).map(|system| {
        let [family, distribution, version] = system.map(str::to_owned);
        seen("operating-system").with_value(ObservedValue::OperatingSystem { family, distribution, version })
    });
    Realized::observed(CONCERNS.into_iter().map(seen).chain(system).collect())
}
