//! What runs inside a node (`nodes.*.runtime`), and how its image was built (`source.build`).

mod application;
mod authorization;
mod build;
mod container;
mod database;
mod datastore;
mod definition;
mod detection;
mod directory;
mod dns;
mod environment;
mod fields;
mod file_service;
mod filesystem;
mod forwarding;
mod limits;
mod listener;
mod local_identity;
mod mail;
mod monitoring;
mod network;
mod orchestration;
mod package;
mod platform;
mod process;
mod service_manager;
mod software;
mod ssh;

use self::prelude::*;
pub use self::{
    application::*,
    authorization::*,
    build::*,
    container::*,
    database::*,
    datastore::*,
    definition::*,
    detection::*,
    directory::*,
    dns::*,
    environment::*,
    fields::{Count, Flag, Sensitivity, SettingProvenance, ValueHandling},
    file_service::*,
    filesystem::*,
    forwarding::*,
    limits::*,
    listener::*,
    local_identity::*,
    mail::*,
    monitoring::*,
    network::*,
    orchestration::*,
    package::*,
    platform::*,
    process::*,
    service_manager::*,
    software::*,
    ssh::*,
};

/// What a file of runtime types needs.
mod prelude {
    pub(super) use super::fields::*;
    pub(super) use crate::model::prelude::*;
}

record! {
    /// The state of a compute node once it runs.
    pub struct RuntimeConfiguration {
        mounts?: Vec<Mount> [unique_by("target")],
        filesystem_inventory?: Vec<FilesystemEntry> [unique_by("path")],
        local_control_interfaces?: Vec<ControlInterface> [unique_by("control_interface_id")],
        processes?: Vec<Process> [unique_by("name"), unique_by("pid")],
        environment?: Vec<EnvironmentVariable> [unique_by("name")],
        environment_files?: Vec<EnvironmentFile> [unique_by("name")],
        linux_capabilities?: Option<Box<CapabilityPolicy>>,
        operational_policy?: Option<Box<OperationalPolicy>>,
        container?: Option<Box<Container>>,
        local_identity?: Option<Box<LocalIdentity>>,
        identity_authorities?: Vec<IdentityAuthority> [unique_by("identity_authority_id")],
        file_services?: Vec<FileService> [unique_by("file_service_id")],
        mail_services?: Vec<MailService> [unique_by("mail_service_id")],
        network?: Option<Box<NodeNetwork>>,
        service_listeners?: Vec<ServiceListener> [unique_by("service_listener_id")],
        applications?: Vec<Application> [unique_by("application_id")],
        database_services?: Vec<DatabaseService> [unique_by("database_service_id")],
        dns_services?: Vec<DnsService> [unique_by("dns_service_id")],
        network_sensors?: Vec<NetworkSensor> [unique_by("network_sensor_id")],
        network_detection_engines?: Vec<DetectionEngine> [unique_by("network_detection_engine_id")],
        security_monitoring_managers?: Vec<MonitoringManager> [unique_by("security_monitoring_manager_id")],
        ssh_servers?: Vec<SshServer> [unique_by("ssh_server_id")],
        datastore_services?: Vec<DatastoreService> [unique_by("datastore_service_id")],
        platform_applications?: Vec<PlatformApplication> [unique_by("platform_application_id")],
        forwarding_agents?: Vec<ForwardingAgent> [unique_by("forwarding_agent_id")],
        orchestration_authorities?: Vec<OrchestrationAuthority> [unique_by("orchestration_authority_id")],
        app_authorizations?: Vec<AppAuthorization> [unique_by("app_authorization_id")],
        scheduled_jobs?: Vec<ScheduledJob> [unique_by("scheduled_job_id")],
        service_manager_units?: Vec<ServiceUnit> [unique_by("unit_id"), unique_by("unit_name")],
        packages?: Vec<Package>,
        software_components?: Vec<SoftwareComponent> [unique_by("component_id")],
        repository_state?: Option<RepositoryState>,
        dependency_manifests?: Vec<DependencyManifest>,
    }
    check = software::check_inventory;
}

impl RuntimeConfiguration {
    /// The node whose network namespace this one shares, as it is written.
    pub fn network_namespace_ref(&self) -> Option<&str> {
        Some(&self.container.as_ref()?.namespaces.as_ref()?.network.as_ref()?.target_node_ref)
    }

    /// Those under `operational_policy`, if both are written.
    pub fn resource_limits(&self) -> Option<&ResourceLimits> {
        self.operational_policy.as_ref()?.resource_limits.as_ref()
    }
}
