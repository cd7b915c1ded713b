//! The details of a relationship that name parts of a node's `runtime`.

use std::collections::HashMap;

use super::{Checker, Host, concrete, proxy};
use crate::{
    model::{
        Document, Relationship, RuntimeConfiguration,
        runtime::{Application, DatabaseAccess, MailAccess, PlatformApplication, ServiceIntegration},
    },
    name::is_variable,
};

/// A reference of the form `nodes.NODE.runtime.LIST.ID`, which may go on to a part of that member.
pub(super) struct Member<'a> {
    pub(super) node: &'a str,
    runtime: &'a RuntimeConfiguration,
    list: &'a str,
    id: &'a str,
}

impl<'a> Member<'a> {
    pub(super) fn parse(document: &'a Document, reference: &'a str) -> Option<Self> {
        let reference = reference.strip_prefix("nodes.")?;
        // An imported node's name has dots of its own.
        reference.match_indices(".runtime.").find_map(|(at, separator)| {
            let (node, mut rest) = (&reference[..at], reference[at + separator.len()..].split('.'));
            let runtime = document.nodes.get(node)?.runtime.as_deref()?;
            Some(Self { node, runtime, list: rest.next()?, id: rest.next()? })
        })
    }

    pub(super) fn application(&self) -> Option<&'a Application> {
        self.find("applications", &self.runtime.applications, |each| &each.application_id)
    }

    fn find<T>(&self, list: &str, members: &'a [T], id: fn(&T) -> &String) -> Option<&'a T> {
        members.iter().find(|member| self.list == list && id(member) == self.id)
    }
}

type Platforms<'a> = HashMap<&'a str, (&'a RuntimeConfiguration, &'a PlatformApplication)>;

pub(super) fn check(checker: &mut Checker<'_>, hosts: &[Host<'_>]) {
    // Where two nodes have a platform of one id, the first counts.
    let platforms =
        hosts.iter().rev().flat_map(|host| host.runtime.platform_applications.iter().map(|each| (host.runtime, each)));
    let platforms: Platforms<'_> = platforms.map(|found| (found.1.platform_application_id.as_str(), found)).collect();
    for (name, relationship) in &checker.document.relationships {
        let place = format!("/relationships/{name}");
        if let Some(access) = &relationship.database_access {
            check_database(checker, &place, relationship, access);
        }
        if let Some(access) = &relationship.mail_access {
            check_mail(checker, &place, &relationship.target, access);
        }
        if let Some(integration) = &relationship.service_integration {
            check_integration(checker, &format!("{place}/service_integration"), integration, &platforms);
        }
        if let Some(upstream) = &relationship.proxy_upstream {
            proxy::check_upstream(checker, &format!("{place}/proxy_upstream"), relationship, upstream);
        }
    }
}

fn refuse_end(checker: &mut Checker<'_>, place: &str, (end, reference): (&str, &str), list: &str) {
    if !is_variable(reference) {
        checker
            .refuse(
                &format!("{place}/{end}"),
                format!("the `{end}` of this relationship must be one of a node's `{list}`"),
            )
            .hint(format!("write `nodes.NODE.runtime.{list}.ID`"));
    }
}

fn require_among<'a>(
    checker: &mut Checker<'_>,
    place: &str,
    id: &str,
    mut ids: impl Iterator<Item = &'a String>,
    what: &str,
) {
    if concrete(id).is_some() && !ids.any(|known| known == id) {
        checker.refuse(place, format!("`{id}` is not {what}"));
    }
}

fn check_database(checker: &mut Checker<'_>, place: &str, relationship: &Relationship, access: &DatabaseAccess) {
    let [source, target] = [&relationship.source, &relationship.target].map(|end| Member::parse(checker.document, end));
    if source.and_then(|source| source.application()).is_none() {
        refuse_end(checker, place, ("source", &relationship.source), "applications");
    }
    let list = "database_services";
    let service = target.and_then(|it| it.find(list, &it.runtime.database_services, |each| &each.database_service_id));
    let Some(service) = service else { return refuse_end(checker, place, ("target", &relationship.target), list) };
    let roles = service.roles.iter().map(|role| &role.role_id);
    require_among(
        checker,
        &format!("{place}/database_access/role_ref"),
        &access.role_ref,
        roles,
        "a role of the target",
    );
}

fn check_mail(checker: &mut Checker<'_>, place: &str, target: &str, access: &MailAccess) {
    let (member, list) = (Member::parse(checker.document, target), "mail_services");
    let service = member.and_then(|it| it.find(list, &it.runtime.mail_services, |each| &each.mail_service_id));
    let Some(service) = service else { return refuse_end(checker, place, ("target", target), list) };
    let place = |field| format!("{place}/mail_access/{field}");
    let listeners = service.listeners.iter().map(|each| &each.listener_id);
    require_among(checker, &place("listener_ref"), &access.listener_ref, listeners, "a listener of the target");
    let mailboxes = service.mailboxes.iter().map(|each| &each.mailbox_id);
    require_among(checker, &place("mailbox_ref"), &access.mailbox_ref, mailboxes, "a mailbox of the target");
    let domains = service.domains.iter().map(|each| &each.domain_id);
    require_among(checker, &place("domain_ref"), &access.domain_ref, domains, "a domain of the target");
}

fn check_integration(
    checker: &mut Checker<'_>,
    place: &str,
    integration: &ServiceIntegration,
    platforms: &Platforms<'_>,
) {
    for (field, id) in [("consumer_ref", &integration.consumer_ref), ("engine_ref", &integration.engine_ref)] {
        if concrete(id).is_some_and(|id| !platforms.contains_key(id)) {
            checker.refuse(&format!("{place}/{field}"), format!("`{id}` is not in any node's `platform_applications`"));
        }
    }
    let Some((runtime, engine)) = platforms.get(integration.engine_ref.as_str()) else { return };
    let only = concrete(&engine.authorization_ref);
    let authorizations =
        runtime.app_authorizations.iter().filter(|each| only.is_none_or(|id| each.app_authorization_id == id));
    let principals = authorizations.flat_map(|each| &each.principals).map(|principal| &principal.principal_id);
    let place = format!("{place}/auth_principal_ref");
    require_among(checker, &place, &integration.auth_principal_ref, principals, "a principal that the engine knows");
}
