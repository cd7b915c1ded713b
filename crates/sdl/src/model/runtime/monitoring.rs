//! Security monitoring servers: their agents, content and detections.

use super::prelude::*;

words! {
    pub enum MonitoringImplementation {
        Wazuh = "wazuh", Ossec = "ossec", ElasticSecurity = "elastic_security",
        SplunkEnterpriseSecurity = "splunk_enterprise_security", SecurityOnion = "security_onion",
        MicrosoftSentinel = "microsoft_sentinel", Unknown = "unknown", Other = "other",
    }
    pub enum MonitoringManagerKind {
        Siem = "siem", Xdr = "xdr", Hids = "hids", Ndr = "ndr", LogManagement = "log_management",
        DetectionEngine = "detection_engine", SecurityMonitoring = "security_monitoring", Unknown = "unknown",
        Other = "other",
    }
    pub enum MonitoringListenerRole {
        AgentEventIngestion = "agent_event_ingestion", AgentEnrollment = "agent_enrollment",
        SyslogIngestion = "syslog_ingestion", Api = "api", AlertForwarding = "alert_forwarding",
        IndexerForwarding = "indexer_forwarding", Dashboard = "dashboard", Other = "other", Unknown = "unknown",
    }
    pub enum MonitoringComponentKind {
        AnalysisEngine = "analysis_engine", AgentIngestion = "agent_ingestion", AgentEnrollment = "agent_enrollment",
        ModuleSupervisor = "module_supervisor", LogCollection = "log_collection", Alerting = "alerting", Api = "api",
        Cluster = "cluster", IndexerForwarder = "indexer_forwarder", VulnerabilityDetection = "vulnerability_detection",
        FileIntegrityMonitoring = "file_integrity_monitoring", RootkitDetection = "rootkit_detection", Sca = "sca",
        ActiveResponse = "active_response", Integration = "integration", Database = "database", Other = "other",
        Unknown = "unknown",
    }
    pub enum MonitoringComponentStatus {
        Running = "running", Stopped = "stopped", Disabled = "disabled", Enabled = "enabled", Degraded = "degraded",
        Failed = "failed", Unknown = "unknown", Other = "other",
    }
    pub enum MonitoringAgentStatus {
        Available = "available", Active = "active", Disconnected = "disconnected", NeverConnected = "never_connected",
        Pending = "pending", Removed = "removed", Unknown = "unknown", Other = "other",
    }
    pub enum ContentSetKind {
        RuleCorpus = "rule_corpus", DecoderCorpus = "decoder_corpus", CorrelationRules = "correlation_rules",
        ScaPolicies = "sca_policies", ActiveResponse = "active_response", CdbList = "cdb_list",
        ThreatIntel = "threat_intel", Dashboard = "dashboard", Other = "other", Unknown = "unknown",
    }
    pub enum ContentSetFormat {
        WazuhRuleXml = "wazuh_rule_xml", WazuhDecoderXml = "wazuh_decoder_xml", Sigma = "sigma", Yara = "yara",
        Stix = "stix", Json = "json", Yaml = "yaml", Xml = "xml", Query = "query", Unknown = "unknown", Other = "other",
    }
    pub enum MonitoringSettingProvenance {
        Introspection = "introspection", ConfigurationFile = "configuration_file", Api = "api",
        ImageDefault = "image_default", OperatorOverride = "operator_override", RuntimeDefault = "runtime_default",
        Unknown = "unknown", Other = "other",
    }
    pub enum DefinitionEngine {
        Wazuh = "wazuh", Ossec = "ossec", Sigma = "sigma", Yara = "yara", Suricata = "suricata",
        ElasticSecurity = "elastic_security", SplunkEnterpriseSecurity = "splunk_enterprise_security",
        MicrosoftSentinel = "microsoft_sentinel", Unknown = "unknown", Other = "other",
    }
    pub enum DefinitionKind {
        Rule = "rule", CorrelationRule = "correlation_rule", Decoder = "decoder", ListBackedRule = "list_backed_rule",
        ScaPolicyCheck = "sca_policy_check", ActiveResponseTrigger = "active_response_trigger",
        SigmaRule = "sigma_rule", YaraRule = "yara_rule", SuricataRule = "suricata_rule",
        SiemAnalytic = "siem_analytic", Other = "other", Unknown = "unknown",
    }
    pub enum FieldOperator {
        Equals = "equals", Matches = "matches", Contains = "contains", Exists = "exists", In = "in", Regex = "regex",
        LessThan = "less_than", GreaterThan = "greater_than", Other = "other", Unknown = "unknown",
    }
}

record! {
    /// A security monitoring server, such as a SIEM.
    pub struct MonitoringManager {
        security_monitoring_manager_id: String [identifier()],
        service?: String,
        implementation: Governed<MonitoringImplementation> = MonitoringImplementation::Unknown,
        manager_kind: Governed<MonitoringManagerKind> = MonitoringManagerKind::Unknown,
        version?: String,
        revision?: String,
        name?: String,
        configuration_file_refs?: Vec<String> [one_or_many(), path()],
        log_file_refs?: Vec<String> [one_or_many(), path()],
        evidence_refs?: Vec<String> [one_or_many(), path()],
        listeners?: Vec<MonitoringListener>,
        components?: Vec<MonitoringComponent>,
        agents?: Vec<MonitoringAgent>,
        agent_groups?: Vec<AgentGroup>,
        content_sets?: Vec<ContentSet>,
        detection_definitions?: Vec<DetectionDefinition>,
        settings?: Vec<MonitoringSetting>,
        description?: String,
    }
    check = shared_ids(&[
        "security_monitoring_manager_id", "listeners/listener_id", "components/component_id", "agents/agent_id",
        "agent_groups/group_id", "content_sets/content_id", "detection_definitions/definition_id",
        "settings/setting_id",
    ]);

    /// A service through which a [`MonitoringManager`] takes events, enrols agents or is queried.
    pub struct MonitoringListener {
        listener_id: String [identifier()],
        service?: String,
        role: Governed<MonitoringListenerRole> = MonitoringListenerRole::Other,
        protocol?: String,
        auth_required?: Flag,
        tls_enabled?: Flag,
        description?: String,
    }

    /// One of the programs that make up a [`MonitoringManager`].
    pub struct MonitoringComponent {
        component_id: String [identifier()],
        kind: Governed<MonitoringComponentKind> = MonitoringComponentKind::Other,
        name: String [non_blank()],
        status: Var<MonitoringComponentStatus> = MonitoringComponentStatus::Unknown,
        enabled?: Flag,
        process_ref?: String,
        description?: String,
    }

    /// An endpoint as a [`MonitoringManager`] has it on record.
    pub struct MonitoringAgent {
        agent_id: String [identifier()],
        name: String [non_blank()],
        status: Var<MonitoringAgentStatus> = MonitoringAgentStatus::Unknown,
        address?: String,
        version?: String,
        os?: String,
        node_ref?: String,
        group_refs?: Vec<String> [one_or_many()],
        description?: String,
    }

    /// [`MonitoringAgent`]s that share their configuration.
    pub struct AgentGroup {
        group_id: String [identifier()],
        name?: String,
        member_refs?: Vec<String> [one_or_many()],
        configuration_file_refs?: Vec<String> [one_or_many(), path()],
        description?: String,
    }

    /// A body of rules, decoders or the like.
    pub struct ContentSet {
        content_id: String [identifier()],
        kind: Governed<ContentSetKind> = ContentSetKind::Other,
        format: Governed<ContentSetFormat> = ContentSetFormat::Unknown,
        name?: String,
        file_count?: Count [min(0)],
        file_refs?: Vec<String> [one_or_many(), path()],
        loaded?: Flag,
        description?: String,
    }

    /// One rule or decoder.
    pub struct DetectionDefinition {
        definition_id: String [identifier()],
        engine: Governed<DefinitionEngine> = DefinitionEngine::Unknown,
        definition_kind: Governed<DefinitionKind> = DefinitionKind::Other,
        native_id?: String,
        name?: String,
        content_set_ref?: String,
        source_artifact_ref?: String,
        source_file_ref?: String [path().or_empty()],
        source_start_line?: Count [min(1)],
        source_end_line?: Count [min(1)],
        digest_algorithm?: String,
        canonical_digest?: String,
        enabled?: Flag,
        loaded?: Flag,
        parser_accepted?: Flag,
        level?: Count [min(0)],
        severity?: String,
        description?: String,
        match_strings?: Vec<String> [one_or_many()],
        regex_patterns?: Vec<String> [one_or_many()],
        field_predicates?: Vec<FieldPredicate>,
        decoded_as?: Vec<String> [one_or_many()],
        decoder_names?: Vec<String> [one_or_many()],
        decoder_fields?: Vec<String> [one_or_many()],
        if_sid_refs?: Vec<String> [one_or_many()],
        if_matched_sid_refs?: Vec<String> [one_or_many()],
        parent_definition_refs?: Vec<String> [one_or_many()],
        frequency?: Count [min(0)],
        timeframe_seconds?: Count [min(0)],
        same_source_constraints?: Vec<String> [one_or_many()],
        groups?: Vec<String> [one_or_many()],
        mitre_attack_ids?: Vec<String> [one_or_many()],
        compliance_tags?: Vec<String> [one_or_many()],
        tactic_labels?: Vec<String> [one_or_many()],
        technique_labels?: Vec<String> [one_or_many()],
        tags?: Vec<String> [one_or_many()],
        target_refs?: Vec<String> [one_or_many(), non_empty()],
        evidence_refs?: Vec<String> [one_or_many(), path()],
    }
    check = Self::check;

    /// A test that a [`DetectionDefinition`] applies to one field of an event.
    pub struct FieldPredicate {
        field: String [non_blank()],
        operator: Var<FieldOperator> = FieldOperator::Other,
        value?: String,
        description?: String,
    }

    /// A configured value of a [`MonitoringManager`], or of one of its components.
    pub struct MonitoringSetting {
        setting_id: String [identifier()],
        component_ref?: String,
        name: String [non_blank()],
        value?: String,
        value_classification: Var<Sensitivity> = Sensitivity::Unknown,
        provenance: Governed<MonitoringSettingProvenance> = MonitoringSettingProvenance::Unknown,
        source_path?: String [path().or_empty()],
        description?: String,
    }
    check = |it: &Self, check| withhold(check, "value", it.value.is_empty(), it.value_classification.as_str());
}

impl DetectionDefinition {
    fn check(&self, check: &mut Check<'_>) {
        both_or_neither(
            check,
            ("canonical_digest", &self.canonical_digest),
            ("digest_algorithm", &self.digest_algorithm),
        );
        in_order(check, ("source_start_line", &self.source_start_line), ("source_end_line", &self.source_end_line));
    }
}
