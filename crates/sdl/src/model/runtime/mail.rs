//! Mail servers: their listeners, mailboxes and routing.

use super::prelude::*;

words! {
    pub enum MailProtocol {
        Smtp = "smtp", Esmtp = "esmtp", Submission = "submission", Smtps = "smtps", Imap = "imap", Imaps = "imaps",
        Pop3 = "pop3", Pop3s = "pop3s", Lmtp = "lmtp", Sieve = "sieve", Other = "other", Unknown = "unknown",
    }
    pub enum MailListenerRole {
        InboundMx = "inbound_mx", Submission = "submission", MailAccess = "mail_access",
        LocalDelivery = "local_delivery", Relay = "relay", Lmtp = "lmtp", Sieve = "sieve", Monitoring = "monitoring",
        Other = "other", Unknown = "unknown",
    }
    pub enum MailTlsMode {
        None = "none", StarttlsAvailable = "starttls_available", StarttlsRequired = "starttls_required",
        ImplicitTls = "implicit_tls", TlsTerminatedUpstream = "tls_terminated_upstream", Unknown = "unknown",
        Other = "other",
    }
    pub enum MailAuthMechanism {
        None = "none", Plain = "plain", Login = "login", CramMd5 = "cram_md5", DigestMd5 = "digest_md5",
        ScramSha1 = "scram_sha_1", ScramSha256 = "scram_sha_256", Oauthbearer = "oauthbearer", External = "external",
        Anonymous = "anonymous", Other = "other", Unknown = "unknown",
    }
    pub enum MailComponentKind {
        Mta = "mta", Mda = "mda", ImapServer = "imap_server", Pop3Server = "pop3_server",
        SubmissionAgent = "submission_agent", MailboxStore = "mailbox_store", SpamFilter = "spam_filter",
        Antivirus = "antivirus", QueueManager = "queue_manager", Relay = "relay", PolicyService = "policy_service",
        Other = "other", Unknown = "unknown",
    }
    pub enum MailDomainRole {
        LocalDelivery = "local_delivery", Virtual = "virtual", Relay = "relay", Alias = "alias", CatchAll = "catch_all",
        Outbound = "outbound", Other = "other", Unknown = "unknown",
    }
    pub enum MailboxStoreKind {
        Maildir = "maildir", Mbox = "mbox", Database = "database", ObjectStore = "object_store", Remote = "remote",
        Other = "other", Unknown = "unknown",
    }
    pub enum MailboxRole {
        User = "user", Admin = "admin", Service = "service", Shared = "shared", Postmaster = "postmaster",
        Abuse = "abuse", Automated = "automated", Other = "other", Unknown = "unknown",
    }
    pub enum MailboxStatus {
        Enabled = "enabled", Disabled = "disabled", Locked = "locked", Suspended = "suspended", Unknown = "unknown",
        Other = "other",
    }
    pub enum MailCredential {
        NoCredential = "no_credential", Weak = "weak", DefaultOrTrivial = "default_or_trivial", Fixture = "fixture",
        Strong = "strong", Redacted = "redacted", Unknown = "unknown", Other = "other",
    }
    pub enum MailRoutingKind {
        Alias = "alias", Forward = "forward", VirtualAlias = "virtual_alias", Relay = "relay",
        LocalDelivery = "local_delivery", CatchAll = "catch_all", List = "list", Other = "other", Unknown = "unknown",
    }
    pub enum MailQueueKind {
        Incoming = "incoming", Active = "active", Deferred = "deferred", Hold = "hold", Bounce = "bounce",
        Corrupt = "corrupt", Maildrop = "maildrop", Mailbox = "mailbox", Other = "other", Unknown = "unknown",
    }
    pub enum MailQueueStability {
        SteadyState = "steady_state", Dynamic = "dynamic", Volatile = "volatile", LogDerived = "log_derived",
        Unknown = "unknown", Other = "other",
    }
    pub enum MailSettingProvenance {
        ConfigurationFile = "configuration_file", CommandOutput = "command_output", ImageDefault = "image_default",
        OperatorOverride = "operator_override", RuntimeDefault = "runtime_default", Environment = "environment",
        Unknown = "unknown", Other = "other",
    }
}

const ADDRESS: Rule = text(is_address, "be a mail address").or_variable();

fn is_address(text: &str) -> bool {
    text.split_once('@')
        .is_some_and(|(local, domain)| is_one_word(local) && is_one_word(domain) && !domain.contains('@'))
}

record! {
    /// A mail server, with its domains, mailboxes and routing.
    pub struct MailService {
        mail_service_id: String [identifier()],
        service?: String,
        engine?: String,
        version?: String,
        name?: String,
        description?: String,
        components?: Vec<MailComponent>,
        listeners?: Vec<MailListener>,
        domains?: Vec<MailDomain>,
        mailbox_stores?: Vec<MailboxStore>,
        mailboxes?: Vec<Mailbox>,
        aliases?: Vec<MailAlias>,
        routing_rules?: Vec<MailRoutingRule>,
        queues?: Vec<MailQueue>,
        settings?: Vec<MailSetting>,
    }
    check = shared_ids(&[
        "mail_service_id", "components/component_id", "listeners/listener_id", "domains/domain_id",
        "mailbox_stores/store_id", "mailboxes/mailbox_id", "aliases/alias_id", "routing_rules/rule_id",
        "queues/queue_id", "settings/setting_id",
    ]);

    /// One of the programs that make up a [`MailService`].
    pub struct MailComponent {
        component_id: String [identifier()],
        kind: Governed<MailComponentKind> = MailComponentKind::Other,
        name: String [non_blank()],
        version?: String,
        description?: String,
    }

    /// A protocol that a [`MailService`] speaks, with its TLS and its ways to sign in.
    pub struct MailListener {
        listener_id: String [identifier()],
        service?: String,
        protocol: Governed<MailProtocol> = MailProtocol::Other,
        role: Governed<MailListenerRole> = MailListenerRole::Other,
        component_ref?: String,
        banner?: String,
        advertised_identity?: String,
        capabilities?: Vec<String> [one_or_many()],
        auth_mechanisms?: Vec<Governed<MailAuthMechanism>> [one_or_many()],
        tls_mode: Var<MailTlsMode> = MailTlsMode::Unknown,
        tls_versions?: Vec<String> [one_or_many()],
        description?: String,
    }

    /// A domain that a [`MailService`] delivers or relays for.
    pub struct MailDomain {
        domain_id: String [identifier()],
        name: String [one_word()],
        role: Governed<MailDomainRole> = MailDomainRole::Other,
        description?: String,
    }

    /// Where a [`MailService`] keeps messages, and in what format.
    pub struct MailboxStore {
        store_id: String [identifier()],
        kind: Governed<MailboxStoreKind> = MailboxStoreKind::Other,
        path?: String [path().or_empty()],
        description?: String,
    }

    /// An address that holds mail, and the account or user that it belongs to.
    pub struct Mailbox {
        mailbox_id: String [identifier()],
        address: String [ADDRESS],
        local_part?: String,
        domain_ref?: String,
        role: Governed<MailboxRole> = MailboxRole::User,
        status: Var<MailboxStatus> = MailboxStatus::Unknown,
        auth_mechanisms?: Vec<Governed<MailAuthMechanism>> [one_or_many()],
        credential_classification: Var<MailCredential> = MailCredential::Unknown,
        store_ref?: String,
        account_ref?: String [refers_qualifiable(Section::Accounts)],
        local_user_ref?: String,
        description?: String,
    }

    /// An address whose mail goes to others.
    pub struct MailAlias {
        alias_id: String [identifier()],
        address?: String [ADDRESS.or_empty()],
        domain_ref?: String,
        target_refs?: Vec<String> [one_or_many()],
        external_targets?: Vec<String> [one_or_many(), ADDRESS],
        description?: String,
    }

    /// Where the mail of a mailbox, an alias or a domain is sent on to.
    pub struct MailRoutingRule {
        rule_id: String [identifier()],
        kind: Var<MailRoutingKind> = MailRoutingKind::Other,
        source_ref?: String,
        target_ref?: String,
        relay_host?: String,
        description?: String,
    }

    /// Messages that wait in a [`MailService`], by their number alone.
    pub struct MailQueue {
        queue_id: String [identifier()],
        kind: Governed<MailQueueKind> = MailQueueKind::Other,
        name?: String,
        message_count?: Count [min(0)],
        stability: Var<MailQueueStability> = MailQueueStability::Dynamic,
        description?: String,
    }

    /// A configured value of a [`MailService`], or of one of its components.
    pub struct MailSetting {
        setting_id: String [identifier()],
        component_ref?: String,
        name: String [non_blank()],
        value?: String,
        value_classification: Var<Sensitivity> = Sensitivity::Unknown,
        provenance: Governed<MailSettingProvenance> = MailSettingProvenance::Unknown,
        source_path?: String [path().or_empty()],
        description?: String,
    }
    check = |it: &Self, check| withhold(check, "value", it.value.is_empty(), it.value_classification.as_str());

    /// The detail of a relationship from a client to a mail server.
    pub struct MailAccess {
        protocol: Governed<MailProtocol> = MailProtocol::Other,
        auth_mechanism: Governed<MailAuthMechanism> = MailAuthMechanism::Other,
        tls_mode: Var<MailTlsMode> = MailTlsMode::Unknown,
        listener_ref?: String,
        mailbox_ref?: String,
        domain_ref?: String,
        description?: String,
    }
}
