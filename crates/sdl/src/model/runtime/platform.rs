//! Security platforms: dashboards, threat intelligence, case management and automation.

use super::{AppTenant, prelude::*};

words! {
    pub enum PlatformKind {
        AnalyticsDashboard = "analytics_dashboard", ThreatIntel = "threat_intel", CaseManagement = "case_management",
        AnalyzerEngine = "analyzer_engine", Soar = "soar", Unknown = "unknown", Other = "other",
    }
    pub enum PlatformCapabilityKind {
        ThreatIntelligenceManagement = "threat_intelligence_management", IntelligenceExchange = "intelligence_exchange",
        CaseManagement = "case_management", AnalysisExecution = "analysis_execution",
        WorkflowAutomation = "workflow_automation", AnalyticsPresentation = "analytics_presentation",
        Unknown = "unknown", Other = "other",
    }
    pub enum ContentObjectKind {
        IndexPattern = "index_pattern", Visualization = "visualization", Dashboard = "dashboard", Search = "search",
        Feed = "feed", Taxonomy = "taxonomy", GalaxyCluster = "galaxy_cluster", Warninglist = "warninglist",
        ObjectTemplate = "object_template", SharingGroup = "sharing_group", CaseTemplate = "case_template",
        CustomField = "custom_field", Analyzer = "analyzer", Responder = "responder", Workflow = "workflow",
        App = "app", Unknown = "unknown", Other = "other",
    }
    pub enum MarkingScheme { Tlp = "tlp", Pap = "pap", Distribution = "distribution" }
    pub enum UpstreamRole {
        DataSource = "data_source", BackendApi = "backend_api", SyncPeer = "sync_peer", IndexBackend = "index_backend",
        CqlBackend = "cql_backend", Unknown = "unknown", Other = "other",
    }
    pub enum ConnectorKind {
        AnalyzerEngine = "analyzer_engine", Responder = "responder", Webhook = "webhook", Notification = "notification",
        Sync = "sync", Unknown = "unknown", Other = "other",
    }
    pub enum PlatformSettingProvenance {
        Default = "default", Environment = "environment", ConfigFile = "config_file", Database = "database",
        Runtime = "runtime", Unknown = "unknown", Other = "other",
    }
    pub enum IntegrationKind {
        Analyzer = "analyzer", Responder = "responder", Webhook = "webhook", Notification = "notification",
        Enrichment = "enrichment", Unknown = "unknown", Other = "other",
    }
    pub enum IntegrationDirection { Inbound = "inbound", Outbound = "outbound", Bidirectional = "bidirectional" }
}

record! {
    /// A security platform, such as for dashboards, threat intelligence or cases.
    pub struct PlatformApplication {
        platform_application_id: String [identifier()],
        service?: String,
        platform_kind: Governed<PlatformKind> = PlatformKind::Unknown,
        product?: String,
        version?: String,
        name?: String,
        capabilities?: Vec<PlatformCapability>,
        organizations?: Vec<Organization>,
        tenants?: Vec<AppTenant>,
        content_objects?: Vec<ContentObject>,
        markings?: Vec<Marking>,
        upstream_bindings?: Vec<UpstreamBinding>,
        connectors?: Vec<Connector>,
        execution_policy?: Option<JobPolicy>,
        settings?: Vec<PlatformSetting>,
        authorization_ref?: String,
        description?: String,
    }
    check = shared_ids(&[
        "platform_application_id", "capabilities/capability_id", "organizations/organization_id", "tenants/tenant_id",
        "content_objects/content_object_id", "markings/marking_id", "upstream_bindings/binding_id",
        "connectors/connector_id", "settings/setting_id",
    ]);

    /// A kind of work that a [`PlatformApplication`] does.
    pub struct PlatformCapability {
        capability_id: String [identifier()],
        kind: Var<PlatformCapabilityKind> = PlatformCapabilityKind::Unknown,
        evidence_refs?: Vec<String> [one_or_many(), unique()],
        description?: String,
    }

    /// A party that a [`PlatformApplication`] has on record.
    pub struct Organization {
        organization_id: String [identifier()],
        name?: String,
        description?: String,
    }

    /// A dashboard, a feed, a workflow or the like.
    pub struct ContentObject {
        content_object_id: String [identifier()],
        kind: Governed<ContentObjectKind> = ContentObjectKind::Unknown,
        name?: String,
        attributes?: Map<Json>,
        references?: Vec<String> [one_or_many(), non_empty(), unique()],
        marking_refs?: Vec<String> [one_or_many(), non_empty(), unique()],
        evidence_refs?: Vec<String> [one_or_many(), unique()],
        description?: String,
    }

    /// A label, such as a TLP level, that limits who may see a [`ContentObject`].
    pub struct Marking {
        marking_id: String [identifier()],
        scheme: Var<MarkingScheme> = MarkingScheme::Tlp,
        level?: String,
        value?: String,
        description?: String,
    }

    /// A service that a [`PlatformApplication`] relies on.
    pub struct UpstreamBinding {
        binding_id: String [identifier()],
        role: Governed<UpstreamRole> = UpstreamRole::Unknown,
        target_node_ref?: String,
        target_service_ref?: String,
        description?: String,
    }

    /// An analyzer, a responder or another extension of a [`PlatformApplication`].
    pub struct Connector {
        connector_id: String [identifier()],
        kind: Var<ConnectorKind> = ConnectorKind::Unknown,
        name?: String,
        enabled?: Flag,
        credential_classification: Var<ValueHandling> = ValueHandling::Plain,
        description?: String,
    }

    /// How many jobs a [`PlatformApplication`] runs at once, and for how long.
    pub struct JobPolicy {
        policy_id?: String [identifier().or_empty()],
        runner?: String,
        max_concurrent_jobs?: Count [min(0)],
        job_timeout?: String,
        rate_limit?: String,
        description?: String,
    }

    /// A configured value of a [`PlatformApplication`], and where it was learnt.
    pub struct PlatformSetting {
        setting_id: String [identifier()],
        name?: String,
        value?: String,
        provenance: Governed<PlatformSettingProvenance> = PlatformSettingProvenance::Unknown,
        classification: Var<ValueHandling> = ValueHandling::Plain,
        redaction?: String,
        description?: String,
    }
    check = |it: &Self, check| withhold(check, "value", it.value.is_empty(), it.classification.as_str());

    /// The detail of a relationship between two platforms.
    pub struct ServiceIntegration {
        consumer_ref?: String,
        engine_ref?: String,
        integration_kind: Var<IntegrationKind> = IntegrationKind::Unknown,
        auth_principal_ref?: String,
        enabled?: Flag,
        direction: Var<IntegrationDirection> = IntegrationDirection::Bidirectional,
        description?: String,
    }
}
