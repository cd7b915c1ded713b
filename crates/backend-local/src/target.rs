//! What this backend tells the planner that it builds.

use std::{env::consts::ARCH, fs, sync::LazyLock};

use reeve_backend::{Offer, model::RuntimeConfiguration as Runtime};
use reeve_contracts::{ObservationStrength, Target};

pub(crate) const SUBSTRATE: &str = "operating-system-container";

type IsWritten = fn(&Runtime) -> bool;

/// The `runtime` concerns that are built, each with the test of whether a node has it.
const BUILT: [(&str, IsWritten); 12] = [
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

/// What is not built and does not stop a build, unless `prepare` finds that a node cannot do without it.
const DISCLOSED: &str = "
    account-feature.auth_method account-feature.credential_bindings account-feature.mail account-feature.spn
    content-type.dataset generated-artifact
    linux-capabilities process-resource-limits published-ports runtime-local-control-interfaces
    runtime-network-domainname runtime-service-manager-units
    runtime-node-cpu-limit runtime-node-memory-limit runtime-node-memory-swap-limit runtime-node-pids-limit
    runtime-container-autoremove runtime-container-cgroup-parent runtime-container-device-cgroup-rules
    runtime-container-devices runtime-container-dns runtime-container-dns-options runtime-container-dns-search
    runtime-container-group-add runtime-container-init-process runtime-container-log-driver
    runtime-container-log-options runtime-container-masked-paths runtime-container-namespaces
    runtime-container-privileged runtime-container-publish-all-ports runtime-container-read-only-paths
    runtime-container-read-only-rootfs runtime-container-runtime-name runtime-container-seccomp-profile
    runtime-container-security-opt runtime-container-shm-size";

pub(crate) fn concerns_of(runtime: &Runtime) -> impl Iterator<Item = &'static str> {
    BUILT.into_iter().filter(|(_, is_written)| is_written(runtime)).map(|(concern, _)| concern)
}

pub(crate) fn target() -> Target {
    static TARGET: LazyLock<Target> = LazyLock::new(|| {
        let System { distribution, version } = System::read(&fs::read_to_string("/etc/os-release").unwrap_or_default());
        Offer::new("reeve-local", env!("CARGO_PKG_VERSION"), SUBSTRATE)
            .operating_system("linux", &distribution, &version)
            .architectures(["x86_64", "aarch64"].into_iter().filter(|known| *known == ARCH))
            .content_types(["file", "directory"])
            .account_features(["groups", "home", "shell", "disabled"])
            .acls()
            .persistent_volumes()
            .concerns(BUILT.map(|(concern, _)| concern), ObservationStrength::GuestObserved)
            .disclosing(DISCLOSED.split_whitespace())
            .build()
            .expect("every term is one that RAES knows, or is made into an extension")
    });
    TARGET.clone()
}

/// A Linux release, in the words of RAES.
pub(crate) struct System {
    pub distribution: String,
    pub version: String,
}

impl System {
    pub(crate) fn read(os_release: &str) -> Self {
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
