//! Who may do what inside an application.

use super::prelude::*;

words! {
    pub enum ResourceVocabulary {
        IndexPattern = "index_pattern", CqlResource = "cql_resource", RedisAcl = "redis_acl",
        AppResource = "app_resource", Unknown = "unknown", Other = "other",
    }
    pub enum AppPrincipalKind {
        User = "user", ServiceAccount = "service_account", ApiKey = "api_key", BackendRole = "backend_role",
        Unknown = "unknown", Other = "other",
    }
    /// Whether there is a credential, which a scenario never holds.
    pub enum HeldCredential { None = "none", Redacted = "redacted", OperatorSecret = "operator_secret" }
    pub enum GrantEffect { Allow = "allow", Deny = "deny" }
}

record! {
    /// Who may do what inside an application or a store.
    pub struct AppAuthorization {
        app_authorization_id: String [identifier()],
        resource_vocabulary: Governed<ResourceVocabulary> = ResourceVocabulary::Unknown,
        auth_enabled?: Flag,
        name?: String,
        principals?: Vec<AppPrincipal>,
        roles?: Vec<AppRole>,
        permission_grants?: Vec<PermissionGrant>,
        role_mappings?: Vec<RoleMapping>,
        tenants?: Vec<AppTenant>,
        description?: String,
    }
    check = shared_ids(&[
        "app_authorization_id", "principals/principal_id", "roles/role_id", "permission_grants/grant_id",
        "role_mappings/mapping_id", "tenants/tenant_id",
    ]);

    /// A user, key or service that an [`AppAuthorization`] knows.
    pub struct AppPrincipal {
        principal_id: String [identifier()],
        kind: Governed<AppPrincipalKind> = AppPrincipalKind::Unknown,
        name?: String,
        reserved?: Flag,
        hidden?: Flag,
        credential_classification: Var<HeldCredential> = HeldCredential::None,
        backend_roles?: Vec<String> [one_or_many(), unique()],
        description?: String,
    }

    /// What a [`PermissionGrant`] is given to, and a [`RoleMapping`] gives out.
    pub struct AppRole {
        role_id: String [identifier()],
        name?: String,
        description?: String,
    }

    /// Allows or denies a role some actions on the resources that match.
    pub struct PermissionGrant {
        grant_id: String [identifier()],
        role_ref?: String,
        resource_kind: Governed<ResourceVocabulary> = ResourceVocabulary::Unknown,
        actions?: Vec<String> [one_or_many(), unique()],
        resource_patterns?: Vec<String> [one_or_many(), unique()],
        effect: Var<GrantEffect> = GrantEffect::Allow,
        description?: String,
    }

    /// Gives a role to users, hosts or the roles of a directory.
    pub struct RoleMapping {
        mapping_id: String [identifier()],
        role_ref?: String,
        backend_roles?: Vec<String> [one_or_many(), unique()],
        users?: Vec<String> [one_or_many(), unique()],
        hosts?: Vec<String> [one_or_many(), unique()],
        description?: String,
    }

    /// A space inside an application whose data is kept apart.
    pub struct AppTenant {
        tenant_id: String [identifier()],
        name?: String,
        description?: String,
    }
}
