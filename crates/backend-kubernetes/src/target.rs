//! What this backend tells the planner that it builds.

use std::sync::LazyLock;

use reeve_backend::Target;

/// The `runtime` concerns that a pod's spec holds, beside those of the common design.
const CONFIGURED: &str = "
    linux-capabilities runtime-local-control-interfaces runtime-node-cpu-limit runtime-node-memory-limit
    runtime-container-namespaces runtime-container-privileged runtime-container-seccomp-profile
    runtime-container-security-opt runtime-container-shm-size";

const DISCLOSED: &str = "
    account-feature.mail account-feature.spn content-type.dataset generated-artifact.rendered_config
    published-ports runtime-network-domainname runtime-node-memory-swap-limit runtime-node-pids-limit
    runtime-container-autoremove runtime-container-cgroup-parent runtime-container-device-cgroup-rules
    runtime-container-devices runtime-container-dns runtime-container-dns-options runtime-container-dns-search
    runtime-container-group-add runtime-container-init-process runtime-container-log-driver
    runtime-container-log-options runtime-container-masked-paths runtime-container-publish-all-ports
    runtime-container-read-only-paths runtime-container-read-only-rootfs runtime-container-runtime-name
    runtime-service-manager-units";

pub(crate) fn configured_concerns() -> impl Iterator<Item = &'static str> {
    CONFIGURED.split_whitespace()
}

pub(crate) fn target() -> Target {
    static TARGET: LazyLock<Target> = LazyLock::new(|| {
        reeve_blueprint::offer_of_images("reeve-kubernetes", env!("CARGO_PKG_VERSION"), configured_concerns())
            .disclosing(DISCLOSED.split_whitespace())
            .build()
            .expect("every term is one that RAES knows")
    });
    TARGET.clone()
}
