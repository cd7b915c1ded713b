//! Which nodes and accounts belong to which identity domain, as the relationships say.

use indexmap::{IndexMap, IndexSet};

use super::{Document, Map, Relationship, RelationshipType};
use crate::Section;

/// The members of every identity domain. What does not resolve is left out.
#[derive(Debug, Default)]
#[non_exhaustive]
#[doc(hidden)]
pub struct DomainTopology<'a> {
    /// Each domain's controllers.
    pub controllers: IndexMap<&'a str, IndexSet<&'a str>>,
    /// Each node's domains, controllers first. A plan binds a node to the first of its domains.
    pub nodes: IndexMap<&'a str, Vec<DomainMembership<'a>>>,
    /// The accounts that name a domain, then those that are the authority of one.
    pub accounts: IndexMap<&'a str, DomainAccount<'a>>,
}

/// A node's place in one domain.
#[derive(Debug)]
#[non_exhaustive]
#[doc(hidden)]
pub struct DomainMembership<'a> {
    pub domain: &'a str,
    pub is_controller: bool,
    /// For a controller, all of the domain's; for a member, those that it joins through.
    pub controllers: IndexSet<&'a str>,
}

#[derive(Debug)]
#[non_exhaustive]
#[doc(hidden)]
pub struct DomainAccount<'a> {
    pub domain: &'a str,
    pub node: &'a str,
}

impl Section {
    /// The declaration that `NAME` or `SECTION.NAME` means, and its name.
    pub fn find<'a, T>(self, declarations: &'a Map<T>, reference: &str) -> Option<(&'a str, &'a T)> {
        let found = declarations.get_key_value(reference);
        let (name, declaration) = found.or_else(|| declarations.get_key_value(self.strip_from(reference)?))?;
        Some((name, declaration))
    }
}

impl Document {
    /// The node and the service that `nodes.NODE.services.SERVICE` names.
    pub fn service<'a>(&self, reference: &'a str) -> Option<(&'a str, &'a str)> {
        let (node, name) = Section::Nodes.strip_from(reference)?.rsplit_once(".services.")?;
        let exists = !name.is_empty() && self.nodes.get(node)?.services.iter().any(|service| service.name == name);
        exists.then_some((node, name))
    }

    #[doc(hidden)]
    pub fn domain_topology(&self) -> DomainTopology<'_> {
        let mut topology = DomainTopology::default();
        topology.controllers.extend(self.identity_domains.keys().map(|name| (name.as_str(), IndexSet::new())));
        let mut joins = IndexMap::<_, IndexMap<_, _>>::new();
        for relationship in self.relationships.values() {
            let Some((node, domain)) = self.node_and_domain(relationship) else { continue };
            match (relationship.r#type, &relationship.domain_join) {
                (RelationshipType::DomainControllerFor, _) => _ = topology.controllers[domain].insert(node),
                (RelationshipType::JoinsDomain, Some(join)) => {
                    let controllers = join.controller_refs.iter().filter_map(|name| self.node_name(name)).collect();
                    joins.entry(domain).or_default().insert(node, controllers);
                }
                _ => {}
            }
        }
        for (domain, controllers) in &topology.controllers {
            for node in controllers {
                let membership = DomainMembership { domain, is_controller: true, controllers: controllers.clone() };
                topology.nodes.entry(node).or_default().push(membership);
            }
        }
        for (domain, members) in joins {
            for (node, controllers) in members {
                topology.nodes.entry(node).or_default().push(DomainMembership {
                    domain,
                    is_controller: false,
                    controllers,
                });
            }
        }
        topology.accounts = self.domain_accounts();
        topology
    }

    fn domain_accounts(&self) -> IndexMap<&str, DomainAccount<'_>> {
        let named = self.accounts.iter().filter_map(|(name, account)| {
            let (domain, _) = Section::IdentityDomains.find(&self.identity_domains, &account.domain_ref)?;
            Some((name.as_str(), account, domain))
        });
        let authorities = self.identity_domains.iter().filter_map(|(domain, declaration)| {
            let (name, account) = Section::Accounts.find(&self.accounts, &declaration.authority_account_ref)?;
            Some((name, account, domain.as_str()))
        });
        let mut accounts = IndexMap::new();
        for (name, account, domain) in named.chain(authorities) {
            if let Some(node) = self.node_name(&account.node) {
                accounts.entry(name).or_insert(DomainAccount { domain, node });
            }
        }
        accounts
    }

    pub(crate) fn node_name(&self, reference: &str) -> Option<&str> {
        Section::Nodes.find(&self.nodes, reference).map(|(name, _)| name)
    }

    fn node_and_domain(&self, relationship: &Relationship) -> Option<(&str, &str)> {
        let (domain, _) = Section::IdentityDomains.find(&self.identity_domains, &relationship.target)?;
        Some((self.node_name(&relationship.source)?, domain))
    }
}
