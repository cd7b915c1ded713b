//! What watches network traffic, and the engines that judge it.

use super::prelude::*;

words! {
    pub enum SensorImplementation {
        Suricata = "suricata", Snort = "snort", Zeek = "zeek", Tcpdump = "tcpdump", SecurityOnion = "security_onion",
        Unknown = "unknown", Other = "other",
    }
    pub enum SensorKind {
        Ids = "ids", Ips = "ips", Nsm = "nsm", Ndr = "ndr", PacketCapture = "packet_capture",
        FlowCollector = "flow_collector", Other = "other", Unknown = "unknown",
    }
    pub enum MonitoringPosture {
        Passive = "passive", Inline = "inline", HostLocal = "host_local", Unknown = "unknown", Other = "other",
    }
    pub enum CaptureMode {
        Pcap = "pcap", AfPacket = "af_packet", Nfqueue = "nfqueue", Netmap = "netmap", Dpdk = "dpdk", Flow = "flow",
        Unknown = "unknown", Other = "other",
    }
    pub enum DetectionImplementation {
        Suricata = "suricata", Snort = "snort", Zeek = "zeek", SecurityOnion = "security_onion", Arkime = "arkime",
        Corelight = "corelight", Unknown = "unknown", Other = "other",
    }
    pub enum DetectionEngineKind {
        Ids = "ids", Ips = "ips", Ndr = "ndr", Nsm = "nsm", Nta = "nta", DetectionEngine = "detection_engine",
        Unknown = "unknown", Other = "other",
    }
    pub enum InspectedProtocol {
        Http = "http", Tls = "tls", Dns = "dns", Ssh = "ssh", Smtp = "smtp", Ftp = "ftp", Smb = "smb", Http2 = "http2",
        Nfs = "nfs", Rdp = "rdp", Krb5 = "krb5", Mqtt = "mqtt", Modbus = "modbus", Unknown = "unknown", Other = "other",
    }
    pub enum RuleSourceKind {
        BuiltIn = "built_in", Community = "community", Managed = "managed", Local = "local",
        ThreatIntel = "threat_intel", Ioc = "ioc", EmergingThreats = "emerging_threats", Unknown = "unknown",
        Other = "other",
    }
    pub enum RuleFormat {
        SuricataRule = "suricata_rule", SnortRule = "snort_rule", ZeekScript = "zeek_script", Sigma = "sigma",
        Yara = "yara", Stix = "stix", Json = "json", Yaml = "yaml", Text = "text", Unknown = "unknown", Other = "other",
    }
    pub enum NetworkSetKind {
        HomeNet = "home_net", ExternalNet = "external_net", DmzNet = "dmz_net", InternalNet = "internal_net",
        ServiceGroup = "service_group", Custom = "custom", Unknown = "unknown", Other = "other",
    }
    pub enum OutputFormat {
        EveJson = "eve_json", FastLog = "fast_log", Json = "json", Pcap = "pcap", Netflow = "netflow",
        Syslog = "syslog", Text = "text", Unknown = "unknown", Other = "other",
    }
    pub enum DetectionEventType {
        Alert = "alert", Http = "http", Dns = "dns", Tls = "tls", Ssh = "ssh", Smtp = "smtp", Ftp = "ftp", Smb = "smb",
        Flow = "flow", Netflow = "netflow", Stats = "stats", Fileinfo = "fileinfo", Anomaly = "anomaly",
        Unknown = "unknown", Other = "other",
    }
    pub enum ControlChannelKind {
        UnixSocket = "unix_socket", TcpApi = "tcp_api", HttpApi = "http_api", Cli = "cli", Signal = "signal",
        FileDrop = "file_drop", Unknown = "unknown", Other = "other",
    }
    pub enum ControlCapability {
        RuleReload = "rule_reload", RulesetUpdate = "ruleset_update", ConfigReload = "config_reload",
        StatsQuery = "stats_query", Pause = "pause", Resume = "resume", Shutdown = "shutdown", Unknown = "unknown",
        Other = "other",
    }
}

record! {
    /// What captures the traffic of some networks.
    pub struct NetworkSensor {
        network_sensor_id: String [identifier()],
        implementation: Governed<SensorImplementation> = SensorImplementation::Unknown,
        sensor_kind: Governed<SensorKind> = SensorKind::Unknown,
        monitoring_posture: Var<MonitoringPosture> = MonitoringPosture::Unknown,
        capture_mode: Governed<CaptureMode> = CaptureMode::Unknown,
        capture_interfaces?: Vec<String> [one_or_many(), unique()],
        monitored_network_refs?: Vec<String> [one_or_many(), non_empty(), unique()],
        process_ref?: String,
        version?: String,
        revision?: String,
        name?: String,
        configuration_file_refs?: Vec<String> [one_or_many(), path()],
        log_file_refs?: Vec<String> [one_or_many(), path()],
        evidence_refs?: Vec<String> [one_or_many(), path()],
        description?: String,
    }

    /// What judges the traffic that a [`NetworkSensor`] captures.
    pub struct DetectionEngine {
        network_detection_engine_id: String [identifier()],
        implementation: Governed<DetectionImplementation> = DetectionImplementation::Unknown,
        engine_kind: Governed<DetectionEngineKind> = DetectionEngineKind::Unknown,
        version?: String,
        revision?: String,
        name?: String,
        process_ref?: String,
        sensor_ref?: String,
        configuration_file_refs?: Vec<String> [one_or_many(), path()],
        log_file_refs?: Vec<String> [one_or_many(), path()],
        evidence_refs?: Vec<String> [one_or_many(), path()],
        app_layer_protocols?: Vec<Governed<InspectedProtocol>> [one_or_many(), unique()],
        rule_sources?: Vec<RuleSource>,
        network_sets?: Vec<NetworkSet>,
        output_streams?: Vec<OutputStream>,
        control_channels?: Vec<ControlChannel>,
        description?: String,
    }
    check = shared_ids(&[
        "network_detection_engine_id", "rule_sources/source_id", "network_sets/set_id", "output_streams/stream_id",
        "control_channels/channel_id",
    ]);

    /// A body of rules that a [`DetectionEngine`] loads.
    pub struct RuleSource {
        source_id: String [identifier()],
        kind: Governed<RuleSourceKind> = RuleSourceKind::Unknown,
        format: Governed<RuleFormat> = RuleFormat::Unknown,
        name?: String,
        rule_count?: Count [min(0)],
        file_refs?: Vec<String> [one_or_many(), path()],
        generated_by?: String,
        loaded?: Flag,
        description?: String,
    }

    /// A named group of addresses, such as `HOME_NET`.
    pub struct NetworkSet {
        set_id: String [identifier()],
        kind: Governed<NetworkSetKind> = NetworkSetKind::Unknown,
        name?: String,
        selector_values?: Vec<String> [one_or_many(), unique()],
        network_refs?: Vec<String> [one_or_many(), non_empty(), unique()],
        description?: String,
    }

    /// Where a [`DetectionEngine`] writes its events, and in what format.
    pub struct OutputStream {
        stream_id: String [identifier()],
        format: Governed<OutputFormat> = OutputFormat::Unknown,
        path?: String [path().or_empty()],
        event_types?: Vec<Governed<DetectionEventType>> [one_or_many(), unique()],
        enabled?: Flag,
        description?: String,
    }

    /// A way to command a running [`DetectionEngine`], as to reload its rules.
    pub struct ControlChannel {
        channel_id: String [identifier()],
        kind: Governed<ControlChannelKind> = ControlChannelKind::Unknown,
        path?: String [socket_or_pipe().or_empty()],
        service?: String,
        capabilities?: Vec<Var<ControlCapability>> [one_or_many(), unique()],
        auth_required?: Flag,
        description?: String,
    }
}
