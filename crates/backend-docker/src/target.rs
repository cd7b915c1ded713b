//! What this backend tells the planner that it builds.

use std::sync::LazyLock;

use reeve_backend::Target;

/// The `runtime` concerns that the Engine builds, beside those of the common design.
const CONFIGURED: &str = "
    linux-capabilities published-ports runtime-local-control-interfaces
    runtime-network-domainname
    runtime-node-cpu-limit runtime-node-memory-limit runtime-node-memory-swap-limit runtime-node-pids-limit
    runtime-container-cgroup-parent runtime-container-device-cgroup-rules runtime-container-devices
    runtime-container-dns runtime-container-dns-options runtime-container-dns-search runtime-container-group-add
    runtime-container-init-process runtime-container-log-driver runtime-container-log-options
    runtime-container-masked-paths runtime-container-namespaces runtime-container-privileged
    runtime-container-read-only-paths runtime-container-read-only-rootfs runtime-container-runtime-name
    runtime-container-seccomp-profile runtime-container-security-opt runtime-container-shm-size";

const DISCLOSED: &str = "
    account-feature.mail account-feature.spn content-type.dataset generated-artifact.rendered_config
    runtime-container-autoremove runtime-container-publish-all-ports runtime-service-manager-units";

/// A manifest lists releases ahead of any scenario, so these are the ones that a node may name.
const RELEASES: [(&str, &str); 4] = [
    ("debian", "9 10 11 12 13 14"),
    ("ubuntu", "14.04 16.04 18.04 20.04 22.04 24.04 24.10 25.04 25.10 26.04"),
    ("rocky-linux", "8 9 10"),
    ("red-hat-enterprise-linux", "7 8 9 10"),
];

pub(crate) fn configured_concerns() -> impl Iterator<Item = &'static str> {
    CONFIGURED.split_whitespace()
}

pub(crate) fn target() -> Target {
    static TARGET: LazyLock<Target> = LazyLock::new(|| {
        let releases = RELEASES.iter().flat_map(|(name, all)| all.split(' ').map(move |version| (*name, version)));
        let offer = reeve_blueprint::offer("reeve-docker", env!("CARGO_PKG_VERSION"), configured_concerns());
        releases
            .fold(offer, |offer, (distribution, version)| offer.operating_system("linux", distribution, version))
            .architectures(["x86_64", "aarch64"])
            .account_features(["groups", "home", "shell", "disabled", "auth_method", "credential_bindings"])
            .disclosing(DISCLOSED.split_whitespace())
            .build()
            .expect("every term is one that RAES knows")
    });
    TARGET.clone()
}
