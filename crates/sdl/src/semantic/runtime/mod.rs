//! The rules that join a node's `runtime` to the rest of the node and of the scenario.

mod forwarding;
mod links;
mod network;
mod process;
mod proxy;
mod relationship;

use std::collections::HashSet;

use super::Checker;
use crate::{
    model::{Document, Node, RuntimeConfiguration, runtime::Presence},
    name::{given, is_variable},
    reference::Section,
    tree::Tree,
};

/// A node that has a `runtime`.
struct Host<'a> {
    name: &'a str,
    node: &'a Node,
    runtime: &'a RuntimeConfiguration,
    /// The node as it was written.
    tree: &'a Tree,
}

impl<'a> Host<'a> {
    fn place(&self, path: impl std::fmt::Display) -> String {
        format!("/nodes/{}/runtime/{path}", self.name)
    }

    /// The texts at `pattern` below `runtime` that are neither empty nor a variable, each after its place.
    fn references(&self, pattern: &str) -> impl Iterator<Item = (String, &'a str)> + use<'a> {
        let found = self.tree.get("runtime").map(|runtime| runtime.select(pattern)).unwrap_or_default();
        let base = format!("/nodes/{}/runtime", self.name);
        found.into_iter().filter_map(move |(path, tree)| Some((format!("{base}{path}"), concrete(tree.text()?)?)))
    }
}

fn hosts<'a>(checker: &Checker<'a>) -> Vec<Host<'a>> {
    let (document, trees) = (checker.document, checker.tree.get("nodes"));
    let host = |(name, node): (&'a String, &'a Node)| {
        Some(Host { name, node, runtime: node.runtime.as_deref()?, tree: trees?.get(name)? })
    };
    document.nodes.iter().filter_map(host).collect()
}

/// A reference that can be judged now.
fn concrete(reference: &str) -> Option<&str> {
    given(reference).filter(|reference| !is_variable(reference))
}

fn has_service(document: &Document, node: &str, service: &str) -> bool {
    document.nodes.get(node).is_some_and(|node| node.services.iter().any(|port| port.name == service))
}

pub(super) fn check(checker: &mut Checker<'_>) {
    let hosts = hosts(checker);
    for host in &hosts {
        links::check(checker, host);
        network::check(checker, host);
        process::check(checker, host);
        proxy::check_routes(checker, host);
        check_architecture(checker, host);
        check_ssh_users(checker, host);
        check_foreign_references(checker, host);
    }
    check_directory_subjects(checker, &hosts);
    forwarding::check(checker, &hosts);
    relationship::check(checker, &hosts);
}

fn check_architecture(checker: &mut Checker<'_>, host: &Host<'_>) {
    let listed = host.runtime.packages.iter().enumerate().map(|(at, package)| (format!("packages/{at}"), package));
    let components = host.runtime.software_components.iter().enumerate();
    let wanted = components.filter(|(_, component)| component.presence != Presence::Forbidden);
    let inline =
        wanted.filter_map(|(at, each)| Some((format!("software_components/{at}/package"), each.package.as_ref()?)));
    for (path, package) in listed.chain(inline) {
        let Some(needed) = concrete(&package.architecture) else { continue };
        let own = host.node.architecture.as_ref();
        if !own.is_some_and(|own| own.is_variable() || own.as_str() == needed) {
            let message = format!("this package is for `{needed}`, so node `{}` needs that `architecture`", host.name);
            checker.refuse(&host.place(format_args!("{path}/architecture")), message);
        }
    }
}

fn check_ssh_users(checker: &mut Checker<'_>, host: &Host<'_>) {
    let users = host.runtime.local_identity.iter().flat_map(|identity| &identity.users);
    let users: HashSet<_> = users.map(|user| user.username.as_str()).collect();
    for (place, user) in host.references("ssh_servers/match_rules/criteria/pattern") {
        let kind = checker.tree.at(&place.replace("/pattern", "/kind")).and_then(Tree::text);
        let names_one = kind == Some("local_user") && !user.contains(['*', '?', '!', ',']);
        if names_one && !users.is_empty() && !users.contains(user) {
            checker.refuse(&place, format!("`{user}` is not one of the users in `local_identity`"));
        }
    }
}

fn check_foreign_references(checker: &mut Checker<'_>, host: &Host<'_>) {
    for (place, account) in host.references("mail_services/mailboxes/account_ref") {
        checker.declared(Section::Accounts, account, format_args!("{place}"));
    }
    for (place, artifact) in host.references("security_monitoring_managers/detection_definitions/source_artifact_ref") {
        checker.resolve(artifact, format_args!("{place}"));
    }
    for (place, target) in host.references("security_monitoring_managers/detection_definitions/target_refs") {
        checker.resolve_target(target, format_args!("{place}"));
    }
}

fn check_directory_subjects(checker: &mut Checker<'_>, hosts: &[Host<'_>]) {
    let mut subjects = HashSet::new();
    for host in hosts {
        for authority in &host.runtime.identity_authorities {
            let owner = format!("nodes.{}.runtime.identity_authorities.{}", host.name, authority.identity_authority_id);
            subjects
                .extend(authority.subjects.iter().map(|subject| format!("{owner}.subjects.{}", subject.subject_id)));
        }
    }
    let references = hosts.iter().flat_map(|host| host.references("file_services/principals/directory_subject_ref"));
    for (place, subject) in references.filter(|(_, subject)| !subjects.contains(*subject)) {
        checker
            .refuse(&place, format!("`{subject}` is not a subject of an identity authority"))
            .hint("write `nodes.NODE.runtime.identity_authorities.ID.subjects.ID`");
    }
}
