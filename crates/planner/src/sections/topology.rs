//! Identity domains in a plan: what their members carry, and the placements that promote controllers.

use indexmap::IndexMap;
use reeve_contracts::{Address, Json, Resource, ResourceType, Target};
use reeve_sdl::{
    Section,
    model::{Document, DomainMembership, DomainTopology, Profiled},
};
use serde_json::{Value, json};

use crate::{address, finding::Finding};

const CONCERN: &str = "domain-topology";

pub(crate) struct Topology<'a> {
    scenario: &'a Document,
    members: DomainTopology<'a>,
}

/// What belonging to a domain adds to a node or an account.
pub(crate) struct Membership {
    /// The payload's `domain_topology`.
    pub(crate) binding: Json,
    /// The controller placements that must exist first.
    pub(crate) after: Vec<Address>,
}

impl<'a> Topology<'a> {
    pub(crate) fn new(scenario: &'a Document) -> Self {
        Self { scenario, members: scenario.domain_topology() }
    }

    pub(crate) fn node(&self, name: &str) -> Option<Membership> {
        let member = self.member(name)?;
        let controllers = member.controllers.iter().filter(|_| !member.is_controller);
        Some(self.membership(member, controllers))
    }

    pub(crate) fn account(&self, name: &str) -> Option<Membership> {
        let member = self.member(self.members.accounts.get(name)?.node)?;
        Some(self.membership(member, self.members.controllers[member.domain].iter()))
    }

    /// Each controller's name, and the placement that promotes it.
    pub(crate) fn controllers(&self) -> Vec<(String, Resource)> {
        let placements = self.nodes().filter(|(_, member)| member.is_controller).map(|(node, member)| {
            let host = address::node(node);
            let payload = json!({
                "name": format!("{node}.{}", member.domain),
                "spec": {},
                "target_address": host,
                "domain_topology": self.binding(member),
            });
            let address = address::controller(member.domain, node);
            let placement = Resource::new(address, ResourceType::DomainControllerPlacement, Json::new(&payload));
            (node.to_owned(), placement.with_dependencies(vec![host.clone()], vec![host]))
        });
        placements.collect()
    }

    /// Every resource that carries a binding, and its domain: nodes, then accounts, then controller placements.
    pub(crate) fn carriers(&self) -> Vec<(Address, String)> {
        let nodes = self.nodes().map(|(node, member)| (address::node(node), member.domain));
        let accounts = self.members.accounts.iter().map(|(name, account)| (address::account(name), account.domain));
        let controllers = self.nodes().filter(|(_, member)| member.is_controller);
        let placements = controllers.map(|(node, member)| (address::controller(member.domain, node), member.domain));
        nodes.chain(accounts).chain(placements).map(|(address, domain)| (address, domain.to_owned())).collect()
    }

    /// The findings about `provisioning`, in its order.
    pub(super) fn findings(&self, target: &Target, provisioning: &[Resource]) -> Vec<Finding> {
        let carriers: IndexMap<_, _> = self.carriers().into_iter().collect();
        let supported = &target.manifest().capabilities.provisioner.supported_domain_profiles;
        let unsupported = provisioning.iter().filter(|resource| {
            carriers.get(&resource.address).is_some_and(|domain| !supported.contains(&self.profile_term(domain)))
        });
        let mut findings: Vec<_> = unsupported
            .map(|resource| {
                let (code, message) =
                    ("provisioner.unsupported-domain-profile", "the backend builds no such identity domain");
                Finding::unbuilt(code, "provisioning", &resource.address, CONCERN, message)
            })
            .collect();

        let nodes: IndexMap<_, _> = self.nodes().map(|(node, member)| (address::node(node), member)).collect();
        let members = || provisioning.iter().filter_map(|resource| nodes.get_key_value(&resource.address));
        for (address, member) in members() {
            for controller in member.controllers.iter().filter(|node| !self.promotes(node, member.domain)) {
                let message = format!("`{controller}` is promoted in another domain, not in `{}`", member.domain);
                findings.push(Finding::fault(
                    "provisioning.domain-topology.controller-unbound",
                    "provisioning",
                    address,
                    message,
                ));
            }
        }
        for (address, _) in members().filter(|(_, member)| !self.reaches_authority(member)) {
            let code = "provisioning.domain-topology.authority-account-invalid";
            let message = "the domain's authority account is on none of the controllers that this node joins through";
            findings.push(Finding::fault(code, "provisioning", address, message).formal());
        }
        findings
    }

    fn nodes(&self) -> impl Iterator<Item = (&'a str, &DomainMembership<'a>)> {
        self.members.nodes.iter().filter_map(|(node, domains)| Some((*node, domains.first()?)))
    }

    fn member(&self, node: &str) -> Option<&DomainMembership<'a>> {
        self.members.nodes.get(node)?.first()
    }

    /// Whether the plan makes `node` a controller of `domain`. A node that controls several is promoted in the first.
    fn promotes(&self, node: &str, domain: &str) -> bool {
        self.member(node).is_some_and(|member| member.is_controller && member.domain == domain)
    }

    fn authority(&self, domain: &str) -> Option<&'a str> {
        let reference = &self.scenario.identity_domains[domain].authority_account_ref;
        Section::Accounts.find(&self.scenario.accounts, reference).map(|(name, _)| name)
    }

    fn reaches_authority(&self, member: &DomainMembership<'_>) -> bool {
        let account = self.authority(member.domain).and_then(|name| self.members.accounts.get(name));
        account.is_some_and(|account| {
            member.controllers.contains(account.node) && self.promotes(account.node, member.domain)
        })
    }

    fn membership<'n>(
        &self,
        member: &DomainMembership<'_>,
        controllers: impl Iterator<Item = &'n &'n str>,
    ) -> Membership {
        let promoted = controllers.filter(|node| self.promotes(node, member.domain));
        let after = promoted.map(|node| address::controller(member.domain, node)).collect();
        Membership { binding: Json::new(&self.binding(member)), after }
    }

    fn binding(&self, member: &DomainMembership<'_>) -> Value {
        let domain = &self.scenario.identity_domains[member.domain];
        json!({
            "domain_id": member.domain,
            "profile": domain.profile,
            "dns_name": domain.dns_name,
            "netbios_name": domain.netbios_name,
            "authority_account_address": self.authority(member.domain).map(address::account),
            "role": if member.is_controller { "controller" } else { "member" },
            "controller_addresses": member.controllers.iter().map(|node| address::node(node)).collect::<Vec<_>>(),
        })
    }

    /// How a manifest names the domain's profile.
    fn profile_term(&self, domain: &str) -> Value {
        match &self.scenario.identity_domains[domain].profile {
            Profiled::Binding(binding) => json!(binding.coordinate),
            word => json!(word),
        }
    }
}
