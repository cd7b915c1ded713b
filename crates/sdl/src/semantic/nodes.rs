//! Nodes, their wiring, and what is placed on them.

use std::collections::HashSet;

use super::Checker;
use crate::{
    graph,
    model::{Account, CredentialPurpose, InfraNode, Node, parse_address, usable_range},
    name::{given, is_variable},
    reference::Section,
};

pub(super) fn check(checker: &mut Checker<'_>) {
    let document = checker.document;
    document.nodes.iter().for_each(|(name, node)| check_node(checker, name, node));
    document.infrastructure.iter().for_each(|(name, entry)| check_wiring(checker, name, entry));
    document.accounts.iter().for_each(|(name, account)| check_account(checker, name, account));
    for (name, content) in &document.content {
        checker.host(&content.target, format_args!("/content/{name}/target"));
    }
    check_features(checker);
}

fn check_node(checker: &mut Checker<'_>, name: &str, node: &Node) {
    let bindings = [
        (Section::Features, &node.features),
        (Section::Conditions, &node.conditions),
        (Section::Injects, &node.injects),
    ];
    for (section, bound) in bindings {
        for (item, role) in bound {
            let place = format_args!("/nodes/{name}/{section}/{item}");
            checker.declared(section, item, place);
            if given(role).is_some() {
                checker.member(&node.roles, role, format_args!("a role of `{name}`"), place);
            }
        }
    }
    for (role, holder) in &node.roles {
        checker.all_declared(Section::Entities, &holder.entities, format_args!("/nodes/{name}/roles/{role}/entities"));
    }
    if node.os_distribution.is_some() && node.os.is_none() {
        checker.refuse(&format!("/nodes/{name}/os_distribution"), "`os_distribution` needs `os`");
    }
    if !node.os_version.is_empty() && node.os_distribution.is_none() {
        checker.refuse(&format!("/nodes/{name}/os_version"), "`os_version` needs `os_distribution`");
    }
}

fn check_wiring(checker: &mut Checker<'_>, name: &str, entry: &InfraNode) {
    let place = format_args!("/infrastructure/{name}");
    checker.declared(Section::Nodes, name, place);
    let mut has_bad_link = false;
    for (index, link) in entry.links.iter().enumerate() {
        has_bad_link |= !checker.network(link, format_args!("{place}/links/{index}")) && !is_variable(link);
    }
    checker.all_declared(Section::Infrastructure, &entry.dependencies, format_args!("{place}/dependencies"));
    if entry.count.value().is_some_and(|count| count > 1)
        && let Some(node) = checker.document.nodes.get(name)
        && (node.is_switch() || !node.conditions.is_empty())
    {
        let (what, hint) = if node.is_switch() {
            ("a switch", "declare each network as a switch of its own")
        } else {
            (
                "a node with conditions",
                "bind the conditions to a single node that probes these, or declare each as a node",
            )
        };
        checker.refuse(&format!("{place}/count"), format!("there can be only one of {what}")).hint(hint);
    }
    let links: HashSet<_> = entry.links.iter().map(String::as_str).collect();
    for (index, link, address) in entry.indexed_addresses().filter(|_| !has_bad_link) {
        let place = format!("{place}/properties/{index}/{link}");
        if links.contains(link) {
            check_address(checker, link, address, &place);
        } else {
            let key = checker.tree.nearest(&place).key_span;
            checker.refuse_at(key, format!("`{name}` has an address on `{link}`, which is not among its `links`"));
        }
    }
    for (index, rule) in entry.acls.iter().enumerate() {
        for (field, network) in [("from_net", &rule.from_net), ("to_net", &rule.to_net)] {
            if !network.is_empty() {
                checker.network(network, format_args!("{place}/acls/{index}/{field}"));
            }
        }
    }
}

fn check_address(checker: &mut Checker<'_>, link: &str, address: &str, place: &str) {
    let Some(subnet) = checker.document.infrastructure.get(link).and_then(InfraNode::subnet) else {
        let finding = checker.refuse(place, format!("`{link}` has no `cidr` for this address to be in"));
        finding.hint(format!("give `{link}` its `properties`, with `cidr` and `gateway`"));
        return;
    };
    let Some(network) = subnet.network().filter(|_| !is_variable(address)) else { return };
    let message = match parse_address(address) {
        Some(address) if network.contains(&address) => return,
        Some(address) => format!("{address} is outside `{link}`, which is {network}"),
        None => "this is not an IP address".to_owned(),
    };
    let cidr = checker.span(&format!("/infrastructure/{link}/properties/cidr"));
    checker.refuse(place, message).hint(usable_range(network)).also(cidr, "the network");
}

fn check_features(checker: &mut Checker<'_>) {
    let features = &checker.document.features;
    for (name, feature) in features {
        checker.all_declared(Section::Features, &feature.dependencies, format_args!("/features/{name}/dependencies"));
    }
    let edges = features.iter().flat_map(|(name, feature)| feature.dependencies.iter().map(move |it| (&**name, &**it)));
    if let Some(cycle) = graph::cycle(edges) {
        checker.refuse(
            &format!("/features/{}/dependencies", cycle.first()),
            format!("features depend on each other: {cycle}"),
        );
    }
}

fn check_account(checker: &mut Checker<'_>, name: &str, account: &Account) {
    checker.host(&account.node, format_args!("/accounts/{name}/node"));
    let bindings = &account.credential_bindings;
    if bindings.is_empty() {
        return;
    }
    let place = format!("/accounts/{name}/credential_bindings");
    let settled =
        || bindings.iter().map(|it| (!it.purpose.is_variable() && !it.auth_method.is_variable()).then_some(it));
    checker.distinct(&place, "`credential_id`", bindings.iter().map(|binding| Some(&binding.credential_id)));
    checker.distinct(&place, "purpose and method", settled().map(|it| it.map(|it| (&it.purpose, &it.auth_method))));
    let primaries: Vec<_> =
        settled().flatten().filter(|it| it.purpose == CredentialPurpose::PrimaryAuthentication).collect();
    match primaries[..] {
        [primary] if !account.auth_method.is_variable() && primary.auth_method != account.auth_method => {
            let method = account.auth_method.as_str();
            checker.refuse(&place, format!("the primary credential must use the account's `auth_method`, `{method}`"));
        }
        [_] => {}
        _ if settled().any(|binding| binding.is_none()) => {}
        _ => _ = checker.refuse(&place, "exactly one credential has the purpose `primary_authentication`"),
    }
}
