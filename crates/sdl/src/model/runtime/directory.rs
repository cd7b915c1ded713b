//! Directories, domains and identity providers that a node hosts.

use super::prelude::*;
use crate::name::folded;

words! {
    pub enum IdentityAuthorityKind {
        Directory = "directory", Domain = "domain", KerberosRealm = "kerberos_realm",
        IdentityProvider = "identity_provider", CloudIam = "cloud_iam", AuthorizationSystem = "authorization_system",
        Other = "other", Unknown = "unknown",
    }
    pub enum IdentityProtocol {
        Ldap = "ldap", Ldaps = "ldaps", Kerberos = "kerberos", Saml = "saml", Oidc = "oidc", Oauth2 = "oauth2",
        Scim = "scim", AdDsRpc = "ad_ds_rpc", GraphApi = "graph_api", Other = "other", Unknown = "unknown",
    }
    pub enum IdentitySubjectKind {
        User = "user", Group = "group", Computer = "computer", Device = "device", ServiceAccount = "service_account",
        ServicePrincipal = "service_principal", Role = "role", Application = "application",
        OrganizationalUnit = "organizational_unit", Other = "other", Unknown = "unknown",
    }
    pub enum IdentityRelationshipKind {
        MemberOf = "member_of", HasMember = "has_member", Trusts = "trusts", FederatesWith = "federates_with",
        Manages = "manages", Owns = "owns", DelegatedAdmin = "delegated_admin", SyncsFrom = "syncs_from",
        Associated = "associated", Other = "other", Unknown = "unknown",
    }
    pub enum IdentityPolicyKind {
        Password = "password", Lockout = "lockout", Kerberos = "kerberos", Access = "access",
        ConditionalAccess = "conditional_access", Mfa = "mfa", GroupPolicy = "group_policy", Trust = "trust",
        Other = "other", Unknown = "unknown",
    }
    pub enum RecordOrigin {
        BuiltIn = "built_in", Directory = "directory", Synchronized = "synchronized", Federated = "federated",
        Provisioned = "provisioned", RuntimeCreated = "runtime_created", Operator = "operator", Unknown = "unknown",
        Other = "other",
    }
}

record! {
    /// A directory, realm or identity provider that a node hosts.
    pub struct IdentityAuthority {
        identity_authority_id: String [identifier()],
        kind: Governed<IdentityAuthorityKind> = IdentityAuthorityKind::Other,
        name?: String,
        namespace?: String,
        domain_name?: String,
        realm?: String,
        issuer?: String,
        tenant_id?: String,
        base_dn?: String,
        description?: String,
        services?: Vec<IdentityService>,
        subjects?: Vec<IdentitySubject>,
        policies?: Vec<IdentityPolicy>,
        relationships?: Vec<IdentityRelationship>,
    }
    check = shared_ids(&[
        "identity_authority_id", "services/service_id", "subjects/subject_id", "policies/policy_id",
        "relationships/relationship_id",
    ]);

    /// A protocol by which an [`IdentityAuthority`] is reached.
    pub struct IdentityService {
        service_id: String [identifier()],
        service?: String,
        protocol: Governed<IdentityProtocol> = IdentityProtocol::Other,
        address?: String,
        port?: Count [min(1), max(65535)],
        description?: String,
    }

    /// A user, a group, a computer or the like.
    pub struct IdentitySubject {
        subject_id: String [identifier()],
        kind: Governed<IdentitySubjectKind> = IdentitySubjectKind::Other,
        name: String [non_blank()],
        display_name?: String,
        principal_name?: String,
        distinguished_name?: String,
        domain?: String,
        enabled?: Flag,
        origin: Governed<RecordOrigin> = RecordOrigin::Unknown,
        service_principal_names?: Vec<String> [one_or_many(), unique_by("")],
        attributes?: Vec<IdentityAttribute> [unique_by("name")],
        description?: String,
    }

    /// A named list of values, of a subject or of a policy.
    pub struct IdentityAttribute [before(origin_from_provenance)] {
        name: String [non_blank()],
        values?: Vec<String> [one_or_many(), non_blank(), unique()],
        value_classification: Var<Sensitivity> = Sensitivity::Unknown,
        origin: Governed<RecordOrigin> = RecordOrigin::Unknown,
        /// Another name for `origin`.
        provenance: Governed<RecordOrigin> = RecordOrigin::Unknown,
        description?: String,
    }
    check = Self::check;

    /// Settings, such as for passwords or lockout, and what they apply to.
    pub struct IdentityPolicy {
        policy_id: String [identifier()],
        policy_kind: Governed<IdentityPolicyKind> = IdentityPolicyKind::Other,
        name?: String,
        applies_to_refs?: Vec<String> [one_or_many(), non_empty(), unique()],
        settings?: Vec<IdentityAttribute> [unique_by("name")],
        description?: String,
    }

    /// An edge, such as a membership or a trust, from a part of an [`IdentityAuthority`].
    pub struct IdentityRelationship {
        relationship_id: String [identifier()],
        relationship_type: Var<IdentityRelationshipKind> = IdentityRelationshipKind::Other,
        source_ref: String [non_blank()],
        target_ref?: String [non_blank().or_empty()],
        external_target?: String [non_blank().or_empty()],
        description?: String,
    }
    check = Self::check;
}

fn origin_from_provenance(tree: &mut Tree) -> Result<(), String> {
    let is_stated = |field: &&Tree| field.text().is_none_or(|word| folded(word) != "unknown");
    let provenance =
        tree.get("provenance").filter(is_stated).filter(|_| tree.get("origin").filter(is_stated).is_none());
    if let (Some(provenance), Some(fields)) = (provenance.cloned(), tree.entries_mut()) {
        fields.insert("origin".to_owned(), provenance);
    }
    Ok(())
}

impl IdentityAttribute {
    fn check(&self, check: &mut Check<'_>) {
        let agree = self.provenance == RecordOrigin::Unknown || self.provenance == self.origin;
        check.require(agree, "provenance", "`provenance` and `origin` must agree");
        withhold(check, "values", self.values.is_empty(), self.value_classification.as_str());
    }
}

impl IdentityRelationship {
    fn check(&self, check: &mut Check<'_>) {
        let has_one = self.target_ref.is_empty() != self.external_target.is_empty();
        check.require(has_one, "", "a relationship needs exactly one of `target_ref` and `external_target`");
    }
}
