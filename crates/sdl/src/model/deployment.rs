//! Which tenant each node belongs to, and what tenants share.

use super::prelude::*;

words! {
    pub enum CrossTenantIsolation { DefaultDeny = "default_deny" }

    pub enum KernelBoundary { Shared = "shared_kernel", Separate = "separate_kernel" }

    pub enum TenantIsolation { None = "none", Stateless = "stateless", TenantPartitioned = "tenant_partitioned" }

    pub enum WorkloadAuthentication {
        None = "none", SharedCredential = "shared_credential", WorkloadIdentity = "workload_identity",
        TenantScopedWorkloadIdentity = "tenant_scoped_workload_identity",
    }

    pub enum StateOwner { None = "none", ConsumerTenant = "consumer_tenant", SharedService = "shared_service" }
}

record! {
    /// A party that owns [`DeploymentCell`]s, and may use the services of others.
    pub struct DeploymentTenant {
        description?: String,
    }

    /// Nodes of one tenant that are isolated together.
    pub struct DeploymentCell {
        tenant_ref: String [non_empty(), refers(Section::DeploymentTenants)],
        node_refs: Vec<String> [min_items(1), non_blank(), unique(), refers(Section::Nodes)],
        cross_tenant_isolation: Var<CrossTenantIsolation>,
    }

    /// The detail of a `placed_on_carrier` relationship.
    pub struct CarrierPlacement {
        kernel_boundary: Var<KernelBoundary>,
    }

    /// The detail of a `uses_shared_service` relationship.
    pub struct SharedService {
        tenant_isolation: Var<TenantIsolation>,
        workload_authentication: Var<WorkloadAuthentication>,
        mutable_state_refs?: Vec<String> [non_blank(), unique(), refers(Section::PersistentVolumes)],
        mutable_state_owner: Var<StateOwner>,
        reset_generation_owner: Var<StateOwner>,
    }
}
