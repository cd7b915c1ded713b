//! File servers: their shares, and who may use them.

use super::prelude::*;

words! {
    pub enum FileProtocol {
        Smb = "smb", Cifs = "cifs", Nfs = "nfs", Afp = "afp", Ftp = "ftp", Sftp = "sftp", Webdav = "webdav",
        ObjectStore = "object_store", Other = "other", Unknown = "unknown",
    }
    pub enum ShareKind { Disk = "disk", Ipc = "ipc", Printer = "printer", Other = "other", Unknown = "unknown" }
    pub enum FilePrincipalKind {
        User = "user", Group = "group", Machine = "machine", Alias = "alias", Guest = "guest", Anonymous = "anonymous",
        ServiceAccount = "service_account", Other = "other", Unknown = "unknown",
    }
    pub enum FilePrincipalStatus {
        Enabled = "enabled", Disabled = "disabled", Locked = "locked", NoLogin = "no_login", Unknown = "unknown",
        Other = "other",
    }
    pub enum FilePrincipalOrigin {
        BuiltIn = "built_in", Provisioned = "provisioned", Synchronized = "synchronized",
        RuntimeCreated = "runtime_created", Operator = "operator", Unknown = "unknown", Other = "other",
    }
    pub enum FileCredential {
        NoCredential = "no_credential", Weak = "weak", DefaultOrTrivial = "default_or_trivial", Strong = "strong",
        Redacted = "redacted", Unknown = "unknown", Other = "other",
    }
    pub enum FileAction {
        Browse = "browse", List = "list", Read = "read", Write = "write", Create = "create", Delete = "delete",
        Execute = "execute", Administer = "administer", Other = "other", Unknown = "unknown",
    }
    pub enum FileAccessEffect {
        Allow = "allow", Deny = "deny", NotApplicable = "not_applicable", Unknown = "unknown", Other = "other",
    }
    pub enum FileAccessBasis {
        ShareConfig = "share_config", Passdb = "passdb", FilesystemAcl = "filesystem_acl",
        DirectoryPolicy = "directory_policy", ObservedProbe = "observed_probe", Computed = "computed",
        Unknown = "unknown", Other = "other",
    }
    pub enum FileAccessOutcome {
        Allowed = "allowed", Denied = "denied", Error = "error", NotObserved = "not_observed", Unknown = "unknown",
        Other = "other",
    }
}

record! {
    /// A server of files, such as by SMB or NFS.
    pub struct FileService {
        file_service_id: String [identifier()],
        service?: String,
        protocol: Governed<FileProtocol> = FileProtocol::Other,
        backend?: String,
        description?: String,
        shares?: Vec<Share>,
        principals?: Vec<FilePrincipal>,
        access_rules?: Vec<FileAccessRule>,
        access_observations?: Vec<FileAccessObservation>,
    }
    check = shared_ids(&[
        "file_service_id", "shares/share_id", "principals/principal_id", "access_rules/rule_id",
        "access_observations/observation_id",
    ]);

    /// A directory or a printer that a [`FileService`] offers under a name.
    pub struct Share {
        share_id: String [identifier()],
        name: String [non_blank()],
        kind: Governed<ShareKind> = ShareKind::Disk,
        backing_path?: String [path().or_empty()],
        comment?: String,
        read_only?: Flag,
        browseable?: Flag,
        guest_ok?: Flag,
        valid_users?: Vec<String> [one_or_many()],
        valid_groups?: Vec<String> [one_or_many()],
        invalid_users?: Vec<String> [one_or_many()],
        write_users?: Vec<String> [one_or_many()],
        description?: String,
    }

    /// A user or a group as a [`FileService`] knows it.
    pub struct FilePrincipal {
        principal_id: String [identifier()],
        kind: Governed<FilePrincipalKind> = FilePrincipalKind::Other,
        name: String [non_blank()],
        external_id?: String,
        status: Var<FilePrincipalStatus> = FilePrincipalStatus::Unknown,
        credential_classification: Var<FileCredential> = FileCredential::Unknown,
        origin: Governed<FilePrincipalOrigin> = FilePrincipalOrigin::Unknown,
        local_user_ref?: String,
        directory_subject_ref?: String,
        description?: String,
    }

    /// What a principal is allowed or denied on a [`Share`].
    pub struct FileAccessRule {
        rule_id: String [identifier()],
        /// A principal, `anonymous` or `guest`.
        subject_ref: String [non_blank()],
        /// `SHARE` or `SHARE:PATH`.
        resource_ref: String [non_blank()],
        action: Var<FileAction> = FileAction::Other,
        effect: Var<FileAccessEffect> = FileAccessEffect::Unknown,
        basis: Governed<FileAccessBasis> = FileAccessBasis::Unknown,
        description?: String,
    }

    /// What happened when a principal tried an action on a [`Share`].
    pub struct FileAccessObservation {
        observation_id: String [identifier()],
        subject_ref: String [non_blank()],
        resource_ref: String [non_blank()],
        action: Var<FileAction> = FileAction::Other,
        outcome: Var<FileAccessOutcome> = FileAccessOutcome::Unknown,
        basis: Governed<FileAccessBasis> = FileAccessBasis::ObservedProbe,
        sensitivity: Var<Sensitivity> = Sensitivity::Unknown,
        description?: String,
    }
}
