//! Directories, the forests that they form, and what federates with them.

use super::{Profiled, prelude::*};
use crate::name::is_label;

words! {
    pub enum DirectoryKind { ActiveDirectory = "active_directory" }

    pub enum FacadeProtocol { Oidc = "oidc" }

    pub enum ForestTrustType { Forest = "forest" }

    pub enum ForestTrustDirection {
        OneWayOutbound = "one_way_outbound", OneWayInbound = "one_way_inbound", Bidirectional = "bidirectional",
    }

    pub enum FederationDirection { AuthorityToFacade = "authority_to_facade" }

    pub enum FederationProtocol { LdapTls = "ldap_tls", Scim = "scim" }

    pub enum FederationMapping { GroupsToRoles = "groups_to_roles" }

    pub enum TenantClaimOwner { Facade = "facade" }
}

const DNS_NAME: Rule =
    text(|name| name.len() <= 253 && name.split('.').all(|label| is_label(label, 63)), "be a DNS name");

const NETBIOS_NAME: Rule =
    text(|name| is_label(name, 15), "be up to 15 letters and digits, with `-` only between them");

record! {
    /// A directory that nodes control or join, by their [relationships](super::Relationship).
    pub struct IdentityDomain {
        profile: Profiled<DirectoryKind>,
        dns_name?: String [DNS_NAME.or_empty().or_variable()],
        netbios_name?: String [NETBIOS_NAME.or_empty().or_variable()],
        /// The account that sets the domain up. It lives on one of the controllers.
        authority_account_ref: String [non_empty(), refers(Section::Accounts)],
    }
    check = Self::check;

    /// [`IdentityDomain`]s under one root. A domain is in at most one.
    pub struct IdentityForest {
        root_domain_ref: String [non_empty(), refers(Section::IdentityDomains)],
        domain_refs: Vec<String> [min_items(1), non_blank(), unique(), refers(Section::IdentityDomains)],
    }

    /// A service through which applications sign people in.
    pub struct IdentityFacade {
        service_ref: String [non_empty(), refers_any()],
        protocol: Profiled<FacadeProtocol>,
    }

    /// The detail of a `domain_controller_for` relationship.
    pub struct DomainController {}

    /// The detail of a `joins_domain` relationship.
    pub struct DomainJoin {
        controller_refs: Vec<String> [min_items(1), non_blank(), unique(), refers(Section::Nodes)],
    }

    /// The detail of a `forest_trusts` relationship.
    pub struct ForestTrust {
        trust_type: Profiled<ForestTrustType>,
        direction: Var<ForestTrustDirection>,
    }

    /// The detail of a `directory_federates_to` relationship.
    pub struct IdentityFederation {
        direction: Var<FederationDirection>,
        protocol: Profiled<FederationProtocol>,
        mapping_intent: Profiled<FederationMapping>,
        tenant_claim_name: String [non_empty()],
        tenant_claim_owner: Var<TenantClaimOwner>,
    }
}

impl IdentityDomain {
    fn check(&self, check: &mut Check<'_>) {
        for (field, name) in [("dns_name", &self.dns_name), ("netbios_name", &self.netbios_name)] {
            let holds = self.profile.binding().is_some() || !name.is_empty();
            check.require(holds, field, &format!("an identity domain needs `{field}`"));
        }
    }
}
