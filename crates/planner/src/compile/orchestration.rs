//! Injects, and the events, scripts and stories that fire them.

use std::collections::HashMap;

use reeve_contracts::{Address, ResourceType};
use reeve_sdl::Scenario;

use super::{Output, bindings, depend, workflow};
use crate::address;

/// For each inject, its bindings and their rank among all bindings.
type Bound<'a> = HashMap<&'a str, Vec<(usize, Address)>>;

pub(super) fn compile(scenario: &Scenario, output: &mut Output<'_>) {
    for (name, inject) in &scenario.injects {
        output.add(
            &["injects", name],
            address::inject(name),
            ResourceType::Inject,
            &object! { name: name, spec: inject },
        );
    }
    let bound = inject_bindings(scenario, output);
    events(scenario, &bound, output);
    for (name, script) in &scenario.scripts {
        let events = address::each(script.events.keys(), address::event);
        let payload = object! { name: name, spec: script, event_addresses: &events };
        depend(output.add(&["scripts", name], address::script(name), ResourceType::Script, &payload), events);
    }
    for (name, story) in &scenario.stories {
        let scripts = address::each(&story.scripts, address::script);
        let payload = object! { name: name, spec: story, script_addresses: &scripts };
        depend(output.add(&["stories", name], address::story(name), ResourceType::Story, &payload), scripts);
    }
    for (name, declaration) in &scenario.workflows {
        workflow::compile(name, declaration, output);
    }
}

fn inject_bindings<'a>(scenario: &'a Scenario, output: &mut Output<'_>) -> Bound<'a> {
    let mut bound = Bound::new();
    for (rank, (node, name, role)) in bindings(scenario, |node| &node.injects).enumerate() {
        let (address, host, inject) = (address::inject_binding(node, name), address::node(node), address::inject(name));
        bound.entry(name).or_default().push((rank, address.clone()));
        let payload = object! {
            name: name,
            spec: object! { binding: object! { node: node, role: role }, inject_address: &inject },
            node_name: node,
            node_address: &host,
            inject_name: name,
            template_address: address::template("inject", name),
            role_name: role,
        };
        let resource = output.add(&["nodes", node, "injects", name], address, ResourceType::InjectBinding, &payload);
        resource.ordering_dependencies = vec![inject.clone()];
        resource.refresh_dependencies = vec![host, inject];
    }
    bound
}

fn events(scenario: &Scenario, bound: &Bound<'_>, output: &mut Output<'_>) {
    for (name, event) in &scenario.events {
        let assertions = address::each(&event.assertions, address::assertion);
        let injects = address::each(&event.injects, address::inject);
        let payload = object! {
            name: name,
            spec: event,
            assertion_names: &event.assertions,
            assertion_addresses: &assertions,
            inject_names: &event.injects,
            inject_addresses: &injects,
        };
        let resource = output.add(&["events", name], address::event(name), ResourceType::Event, &payload);
        let mut bindings: Vec<_> =
            event.injects.iter().filter_map(|inject| bound.get(inject.as_str())).flatten().collect();
        bindings.sort_unstable_by_key(|(rank, _)| rank);
        depend(resource, injects.into_iter().chain(bindings.into_iter().map(|(_, binding)| binding.clone())));
        resource.refresh_dependencies.splice(0..0, assertions);
    }
}
