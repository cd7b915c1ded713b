//! Identity domains, forests and facades.

use std::collections::{HashMap, HashSet};

use super::{literal_edges, literals};
use crate::{
    Section,
    model::{DomainTopology, Relationship, RelationshipType},
    name::is_variable,
    semantic::Checker,
};

pub(super) fn check(checker: &mut Checker<'_>) {
    let topology = checker.document.domain_topology();
    domain_edges(checker, &topology);
    memberships(checker, &topology);
    authorities(checker, &topology);
    accounts(checker, &topology);
    forests(checker);
    trusts(checker);
    federations(checker);
}

fn domain_edges(checker: &mut Checker<'_>, topology: &DomainTopology<'_>) {
    let document = checker.document;
    let mut seen = HashSet::new();
    for kind in [RelationshipType::DomainControllerFor, RelationshipType::JoinsDomain] {
        for (place, edge) in literal_edges(document, kind) {
            let node = checker.compute_node(&edge.source, &format!("{place}/source"));
            let domain = checker.find(
                Section::IdentityDomains,
                &document.identity_domains,
                &edge.target,
                &format!("{place}/target"),
            );
            let (Some(node), Some((domain, _))) = (node, domain) else { continue };
            if !seen.insert((node, domain)) {
                checker.refuse(&place, format!("`{node}` already controls or joins `{domain}`"));
            }
            let Some(join) = &edge.domain_join else { continue };
            for (place, reference) in literals(&place, "domain_join/controller_refs", &join.controller_refs) {
                if let Some((controller, _)) = checker.find(Section::Nodes, &document.nodes, reference, &place)
                    && !topology.controllers[domain].contains(controller)
                {
                    checker.refuse(&place, format!("`{controller}` is not a controller of `{domain}`"));
                }
            }
        }
    }
}

fn memberships(checker: &mut Checker<'_>, topology: &DomainTopology<'_>) {
    let domains = &checker.document.identity_domains;
    for (node, memberships) in &topology.nodes {
        let mut directories =
            memberships.iter().map(|it| it.domain).filter(|name| domains[*name].profile.word().is_some());
        if let Some(first) = directories.next()
            && let Some(second) = directories.find(|name| *name != first)
        {
            let message = format!("`{node}` is in two Active Directory domains, `{first}` and `{second}`");
            checker.refuse(&format!("/nodes/{node}"), message);
        }
    }
}

fn authorities(checker: &mut Checker<'_>, topology: &DomainTopology<'_>) {
    let document = checker.document;
    for (name, domain) in &document.identity_domains {
        let controllers = &topology.controllers[name.as_str()];
        if controllers.is_empty() {
            checker
                .refuse(&format!("/identity_domains/{name}"), format!("`{name}` has no controller"))
                .hint("add a relationship of the type `domain_controller_for`");
        }
        let place = format!("/identity_domains/{name}/authority_account_ref");
        let Some((account, _)) =
            checker.find(Section::Accounts, &document.accounts, &domain.authority_account_ref, &place)
        else {
            continue;
        };
        match topology.accounts.get(account).filter(|bound| controllers.contains(bound.node)) {
            None if controllers.is_empty() => {}
            None => _ = checker.refuse(&place, format!("`{account}` must be on one of the domain's controllers")),
            Some(bound) if bound.domain == name => {}
            Some(bound) => _ = checker.refuse(&place, format!("`{account}` belongs to the domain `{}`", bound.domain)),
        }
    }
}

fn accounts(checker: &mut Checker<'_>, topology: &DomainTopology<'_>) {
    let document = checker.document;
    for (name, account) in &document.accounts {
        if account.domain_ref.is_empty() {
            if !account.spn.is_empty() {
                checker.refuse(&format!("/accounts/{name}/spn"), "an account with an `spn` needs a `domain_ref`");
            }
            continue;
        }
        let place = format!("/accounts/{name}/domain_ref");
        if let Some((domain, _)) =
            checker.find(Section::IdentityDomains, &document.identity_domains, &account.domain_ref, &place)
            && let Some(node) = document.node_name(&account.node)
            && !topology.nodes.get(node).is_some_and(|memberships| memberships.iter().any(|it| it.domain == domain))
        {
            checker
                .refuse(&place, format!("the account's node, `{node}`, is not in `{domain}`"))
                .hint("add a relationship of the type `joins_domain`");
        }
    }
}

fn forests(checker: &mut Checker<'_>) {
    let (document, mut homes) = (checker.document, HashMap::new());
    let domains = &document.identity_domains;
    for (name, forest) in &document.identity_forests {
        let place = format!("/identity_forests/{name}");
        for (place, reference) in literals(&place, "domain_refs", &forest.domain_refs) {
            if let Some((domain, _)) = checker.find(Section::IdentityDomains, domains, reference, &place)
                && let Some(other) = homes.insert(domain, name)
            {
                checker.refuse(&place, format!("`{domain}` is already in the forest `{other}`"));
            }
        }
        let place = format!("{place}/root_domain_ref");
        if let Some((root, _)) = checker.find(Section::IdentityDomains, domains, &forest.root_domain_ref, &place) {
            checker.require(
                homes.get(root) == Some(&name),
                &place,
                "the root must be one of the forest's `domain_refs`",
            );
        }
    }
    for name in
        domains.keys().filter(|name| !document.identity_forests.is_empty() && !homes.contains_key(name.as_str()))
    {
        checker.refuse(&format!("/identity_domains/{name}"), format!("`{name}` is in none of the forests"));
    }
}

fn trusts(checker: &mut Checker<'_>) {
    let (document, mut pairs) = (checker.document, HashSet::new());
    for (place, Relationship { source, target, .. }) in literal_edges(document, RelationshipType::ForestTrusts) {
        let ends = [("source", source), ("target", target)].map(|(end, name)| {
            checker.find(Section::IdentityForests, &document.identity_forests, name, &format!("{place}/{end}"))
        });
        let [Some((a, _)), Some((b, _))] = ends else { continue };
        checker.require(a != b, &place, "a forest cannot trust itself");
        checker.require(pairs.insert((a.min(b), a.max(b))), &place, "these two forests already have a trust");
    }
}

fn federations(checker: &mut Checker<'_>) {
    let (document, mut federated) = (checker.document, HashSet::new());
    for (name, facade) in document.identity_facades.iter().filter(|(_, facade)| !is_variable(&facade.service_ref)) {
        checker.service(&facade.service_ref, &format!("/identity_facades/{name}/service_ref"));
    }
    for (place, edge) in literal_edges(document, RelationshipType::DirectoryFederatesTo) {
        let is_directory = Section::IdentityDomains.find(&document.identity_domains, &edge.source).is_some()
            || Section::IdentityForests.find(&document.identity_forests, &edge.source).is_some();
        checker.require(is_directory, &format!("{place}/source"), "this must be an identity domain or forest");
        let place = format!("{place}/target");
        if let Some((facade, _)) =
            checker.find(Section::IdentityFacades, &document.identity_facades, &edge.target, &place)
        {
            checker.require(federated.insert(facade), &place, "another directory already federates to this facade");
        }
    }
}
