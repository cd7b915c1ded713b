//! Where a proxy sends requests, which both its route and a relationship may say.

use super::{Checker, Host, concrete, has_service, relationship::Member};
use crate::{
    model::{
        Document, Relationship, Var,
        runtime::{ProxyUpstream, Route, UpstreamTarget},
    },
    name::given,
    reference::Section,
};

pub(super) fn check_routes(checker: &mut Checker<'_>, host: &Host<'_>) {
    for (at, application) in host.runtime.applications.iter().enumerate() {
        for (index, route) in application.routes.iter().enumerate() {
            let Some(target) = &route.upstream_target else { continue };
            let place = host.place(format_args!("applications/{at}/routes/{index}/upstream_target"));
            let node = declared_node(checker, &target.target_node_ref, &format!("{place}/target_node_ref"));
            check_service(checker, &format!("{place}/target_service"), &target.target_service, node);
        }
    }
}

pub(super) fn check_upstream(
    checker: &mut Checker<'_>,
    place: &str,
    relationship: &Relationship,
    upstream: &ProxyUpstream,
) {
    let document = checker.document;
    let implied = node_of(document, &relationship.target);
    let node = declared_node(checker, &upstream.upstream_node_ref, &format!("{place}/upstream_node_ref"));
    check_service(checker, &format!("{place}/upstream_service_ref"), &upstream.upstream_service_ref, node.or(implied));
    let (Some(id), Some(routes)) = (concrete(&upstream.route_ref), routes_of(document, &relationship.source)) else {
        return;
    };
    let Some(route) = routes.into_iter().rfind(|route| route.route_id == id) else {
        checker.refuse(&format!("{place}/route_ref"), format!("`{id}` is not a route of the relationship's `source`"));
        return;
    };
    let Some(target) = &route.upstream_target else { return };
    for field in disagreements(upstream, target, implied) {
        checker.refuse(
            &format!("{place}/{field}"),
            format!("`{field}` disagrees with the `upstream_target` of route `{id}`"),
        );
    }
}

fn disagreements(
    upstream: &ProxyUpstream,
    target: &UpstreamTarget,
    implied: Option<&str>,
) -> impl Iterator<Item = &'static str> {
    let node = given(&upstream.upstream_node_ref).or(given(&target.target_node_ref)).and_then(concrete).or(implied);
    let nodes = concrete(&upstream.upstream_node_ref).zip(concrete(&target.target_node_ref));
    let services = concrete(&upstream.upstream_service_ref).zip(concrete(&target.target_service));
    let flags =
        [&upstream.client_tls_terminated, &target.tls_terminated_here].map(|flag| flag.as_ref().and_then(Var::value));
    let fields = [
        ("upstream_node_ref", nodes.is_some_and(|(ours, theirs)| ours != theirs)),
        ("upstream_service_ref", services.is_some_and(|(ours, theirs)| locate(ours, node) != locate(theirs, node))),
        ("client_tls_terminated", matches!(flags, [Some(ours), Some(theirs)] if ours != theirs)),
    ];
    fields.into_iter().filter_map(|(field, differs)| differs.then_some(field))
}

fn declared_node<'n>(checker: &mut Checker<'_>, name: &'n str, place: &str) -> Option<&'n str> {
    concrete(name).filter(|name| checker.declared(Section::Nodes, name, format_args!("{place}")))
}

/// The node and name of a service that is written as `nodes.NODE.services.NAME`, or as `NAME` on `node`.
fn locate<'r>(service: &'r str, node: Option<&'r str>) -> (Option<&'r str>, &'r str) {
    let qualified = Section::Nodes.strip_from(service).and_then(|rest| rest.rsplit_once(".services."));
    qualified.map_or((node, service), |(node, name)| (Some(node), name))
}

fn check_service(checker: &mut Checker<'_>, place: &str, service: &str, upstream: Option<&str>) {
    let Some(service) = concrete(service) else { return };
    let message = match (locate(service, upstream), upstream) {
        ((None, _), _) => format!("name the node that has service `{service}`"),
        ((Some(node), _), Some(upstream)) if node != upstream => format!("this must be a service of node `{upstream}`"),
        ((Some(node), name), _) if !has_service(checker.document, node, name) => {
            format!("node `{node}` has no service `{name}`")
        }
        _ => return,
    };
    checker.refuse(place, message);
}

/// The node that a reference names, or names a service or runtime member of.
fn node_of<'a>(document: &'a Document, reference: &'a str) -> Option<&'a str> {
    let owner = Member::parse(document, reference).map(|member| member.node).or(locate(reference, None).0);
    Some(owner.unwrap_or(reference)).filter(|node| document.nodes.contains_key(*node))
}

fn routes_of<'a>(document: &'a Document, source: &'a str) -> Option<Vec<&'a Route>> {
    let applications = match Member::parse(document, source).and_then(|member| member.application()) {
        Some(application) => std::slice::from_ref(application),
        None => &document.nodes.get(source)?.runtime.as_ref()?.applications,
    };
    Some(applications.iter().flat_map(|application| &application.routes).collect())
}
