//! Agents that ship logs or content elsewhere.

use super::{HeldCredential, MonitoringListenerRole, prelude::*};

words! {
    pub enum ForwarderImplementation {
        Filebeat = "filebeat", WazuhAgent = "wazuh_agent", FluentBit = "fluent_bit", Fluentd = "fluentd",
        Logstash = "logstash", Vector = "vector", Rsyslog = "rsyslog", Nxlog = "nxlog",
        OtelCollector = "otel_collector", MispSuricataSync = "misp_suricata_sync", Unknown = "unknown", Other = "other",
    }
    pub enum ForwarderKind {
        LogForwarder = "log_forwarder", ContentSync = "content_sync", Unknown = "unknown", Other = "other",
    }
    pub enum OwnershipRole { SystemUnderTest = "system_under_test", MeasurementApparatus = "measurement_apparatus" }
    pub enum ForwardingSourceKind {
        TailedPath = "tailed_path", ApiPull = "api_pull", Queue = "queue", Unknown = "unknown", Other = "other",
    }
    pub enum ParseFormat {
        Json = "json", Syslog = "syslog", EveJson = "eve_json", Cef = "cef", Leef = "leef", Csv = "csv", Text = "text",
        Stix = "stix", MispJson = "misp_json", Unknown = "unknown", Other = "other",
    }
    pub enum TransformKind {
        Passthrough = "passthrough", Parse = "parse", IocToRule = "ioc_to_rule", Unknown = "unknown", Other = "other",
    }
    pub enum ForwardingProtocol {
        Syslog = "syslog", SyslogTls = "syslog_tls", SyslogTcp = "syslog_tcp", Beats = "beats", Http = "http",
        Https = "https", Tcp = "tcp", Udp = "udp", Kafka = "kafka", Unknown = "unknown", Other = "other",
    }
    pub enum BufferCrypto { None = "none", Aes = "aes", Tls = "tls", Unknown = "unknown", Other = "other" }
    pub enum ReloadChannelKind {
        UnixSocket = "unix_socket", Signal = "signal", HttpApi = "http_api", Cli = "cli", FileDrop = "file_drop",
        Unknown = "unknown", Other = "other",
    }
    pub enum ForwardingSettingProvenance {
        ConfigurationFile = "configuration_file", Environment = "environment", CommandLine = "command_line",
        Default = "default", Unknown = "unknown", Other = "other",
    }
}

record! {
    /// An agent on a node or, at the top of a scenario, on none.
    pub struct ForwardingAgent {
        forwarding_agent_id: String [declared()],
        implementation: Governed<ForwarderImplementation> = ForwarderImplementation::Unknown,
        agent_kind: Var<ForwarderKind> = ForwarderKind::Unknown,
        ownership_role: Var<OwnershipRole> = OwnershipRole::SystemUnderTest,
        version?: String,
        name?: String,
        sources?: Vec<ForwardingSource>,
        transforms?: Vec<ForwardingTransform>,
        ship_targets?: Vec<ShipTarget>,
        buffer_policy?: Option<BufferPolicy>,
        reload_channels?: Vec<ReloadChannel>,
        settings?: Vec<ForwardingSetting>,
        description?: String,
    }
    check = shared_ids(&[
        "forwarding_agent_id", "buffer_policy/buffer_policy_id", "sources/source_id", "transforms/transform_id",
        "ship_targets/target_id", "reload_channels/reload_channel_id", "settings/setting_id",
    ]);

    /// What a [`ForwardingAgent`] reads, and in what format.
    pub struct ForwardingSource {
        source_id: String [identifier()],
        kind: Governed<ForwardingSourceKind> = ForwardingSourceKind::Unknown,
        location?: String,
        parse_format: Governed<ParseFormat> = ParseFormat::Unknown,
        selector?: String,
        description?: String,
    }

    /// What a [`ForwardingAgent`] does to data on its way.
    pub struct ForwardingTransform {
        transform_id: String [identifier()],
        kind: Var<TransformKind> = TransformKind::Unknown,
        sid_namespace?: String,
        description?: String,
    }

    /// The node and the service that a [`ForwardingAgent`] sends to.
    pub struct ShipTarget {
        target_id: String [identifier()],
        target_node_ref?: String,
        target_service_ref?: String,
        ingestion_port?: Count [min(0), max(65535)],
        enrollment_port?: Count [min(0), max(65535)],
        protocol: Governed<ForwardingProtocol> = ForwardingProtocol::Unknown,
        enrollment_identity_classification: Var<HeldCredential> = HeldCredential::None,
        description?: String,
    }

    /// How much a [`ForwardingAgent`] queues, and how fast it sends.
    pub struct BufferPolicy {
        buffer_policy_id: String [identifier()],
        queue_capacity?: Count [min(0)],
        /// Events per second.
        eps?: Count [min(0)],
        crypto: Var<BufferCrypto> = BufferCrypto::Unknown,
        reconnect_seconds?: Count [min(0)],
        description?: String,
    }

    /// How a [`ForwardingAgent`] has its consumer take up new content.
    pub struct ReloadChannel {
        reload_channel_id: String [identifier()],
        target_ref?: String,
        kind: Governed<ReloadChannelKind> = ReloadChannelKind::Unknown,
        description?: String,
    }

    /// A configured value of a [`ForwardingAgent`], and where it was learnt.
    pub struct ForwardingSetting {
        setting_id: String [identifier()],
        name?: String,
        value?: String,
        provenance: Governed<ForwardingSettingProvenance> = ForwardingSettingProvenance::Unknown,
        classification: Var<ValueHandling> = ValueHandling::Plain,
        description?: String,
    }
    check = |it: &Self, check| withhold(check, "value", it.value.is_empty(), it.classification.as_str());

    /// The detail of a relationship from an agent to its collector.
    pub struct ForwardingEdge {
        forwarder_ref: String [non_blank(), refers(Section::ForwardingAgents)],
        target_listener_role: Governed<MonitoringListenerRole> = MonitoringListenerRole::Other,
        enrollment_identity_ref?: String,
        enrollment_identity_classification: Var<HeldCredential> = HeldCredential::None,
        protocol?: String,
        crypto_method?: String,
        parse_format: Governed<ParseFormat> = ParseFormat::Unknown,
        description?: String,
    }
    check = Self::check;
}

impl ForwardingEdge {
    fn check(&self, check: &mut Check<'_>) {
        check.require(
            self.enrollment_identity_ref.is_empty() || self.enrollment_identity_classification != HeldCredential::None,
            "enrollment_identity_ref",
            "an enrollment identity must be classified as `redacted` or `operator_secret`",
        );
    }
}
