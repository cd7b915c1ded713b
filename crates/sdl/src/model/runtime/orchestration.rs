//! A node's power to start workloads of its own.

use super::prelude::*;

words! {
    pub enum OrchestrationEngine {
        Docker = "docker", Containerd = "containerd", Podman = "podman", Kubernetes = "kubernetes", CriO = "cri_o",
        Unknown = "unknown", Other = "other",
    }
    pub enum PrivilegeClass {
        HostRootEquivalent = "host_root_equivalent", Namespaced = "namespaced", Unknown = "unknown", Other = "other",
    }
}

record! {
    /// A node's power to start workloads of its own, as through a container engine's socket.
    pub struct OrchestrationAuthority {
        orchestration_authority_id: String [identifier()],
        control_interface_ref?: String,
        engine: Governed<OrchestrationEngine> = OrchestrationEngine::Unknown,
        engine_api_version?: String,
        name?: String,
        scope?: Option<OrchestrationScope>,
        spawn_templates?: Vec<SpawnTemplate>,
        lifecycle_policy?: Option<WorkloadLifecycle>,
        realized_children?: Vec<RealizedChild>,
        privilege_class: Var<PrivilegeClass> = PrivilegeClass::Unknown,
        description?: String,
    }
    check = shared_ids(&[
        "orchestration_authority_id", "spawn_templates/template_id", "realized_children/workload_id",
    ]);

    /// The organization and environment within which workloads may be started.
    pub struct OrchestrationScope {
        organization_ref?: String,
        environment_name?: String,
        description?: String,
    }

    /// An image that an [`OrchestrationAuthority`] may start, and what for.
    pub struct SpawnTemplate {
        template_id: String [identifier()],
        image_ref?: String,
        purpose?: String,
        description?: String,
    }

    /// How long started workloads may run, and how they are cleaned up.
    pub struct WorkloadLifecycle {
        timeout?: String,
        cleanup?: String,
        execution_timeout?: String,
        description?: String,
    }

    /// A workload that was seen to run.
    pub struct RealizedChild {
        workload_id: String [identifier()],
        image_ref?: String,
        count?: Count [min(0)],
        evidence_ref?: String,
        description?: String,
    }
}
