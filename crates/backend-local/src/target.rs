//! What this backend tells the planner that it builds.

use std::{env::consts::ARCH, fs, sync::LazyLock};

use reeve_blueprint::{System, offer};
use reeve_contracts::Target;

/// What is not built and does not stop a build.
const DISCLOSED: &str = "
    account-feature.auth_method account-feature.credential_bindings account-feature.mail account-feature.spn
    content-type.dataset generated-artifact.rendered_config
    runtime-network-domainname runtime-service-manager-units
    runtime-container-autoremove runtime-container-cgroup-parent runtime-container-device-cgroup-rules
    runtime-container-group-add runtime-container-init-process runtime-container-log-driver
    runtime-container-log-options runtime-container-publish-all-ports runtime-container-runtime-name
    runtime-container-seccomp-profile runtime-container-security-opt runtime-container-shm-size";

/// The `runtime` concerns that are built beside those of the common design. `prepare` discloses what this host lacks.
const CONFIGURED: &str = "
    linux-capabilities published-ports runtime-local-control-interfaces
    runtime-node-cpu-limit runtime-node-memory-limit runtime-node-memory-swap-limit runtime-node-pids-limit
    runtime-container-devices runtime-container-dns runtime-container-dns-options runtime-container-dns-search
    runtime-container-masked-paths runtime-container-namespaces runtime-container-privileged
    runtime-container-read-only-paths runtime-container-read-only-rootfs";

pub(crate) fn configured_concerns() -> impl Iterator<Item = &'static str> {
    CONFIGURED.split_whitespace()
}

pub(crate) fn target() -> Target {
    static TARGET: LazyLock<Target> = LazyLock::new(|| {
        let System { distribution, version } = System::read(&fs::read_to_string("/etc/os-release").unwrap_or_default());
        offer("reeve-local", env!("CARGO_PKG_VERSION"), configured_concerns())
            .operating_system("linux", &distribution, &version)
            .architectures(["x86_64", "aarch64"].into_iter().filter(|known| *known == ARCH))
            .account_features(["groups", "home", "shell", "disabled"])
            .disclosing(DISCLOSED.split_whitespace())
            .build()
            .expect("every term is one that RAES knows, or is made into an extension")
    });
    TARGET.clone()
}
