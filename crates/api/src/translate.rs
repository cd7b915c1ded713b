//! Between the wire and the types of the scenario language and of the backend SDK, which are promised apart from it.
//!
//! Any other reply is declared once, in `reeve_wire`, and the engine returns it as it is.

use reeve_contracts::{PlanScope, ResourceType};
use reeve_engine as engine;
use reeve_wire as wire;

pub(crate) fn order(mut scenario: wire::Scenario) -> engine::Order {
    let directions = std::mem::take(&mut scenario.directions);
    engine::Order::new(desired(scenario), directions)
}

pub(crate) fn desired(scenario: wire::Scenario) -> engine::Desired {
    let mut bundle = match scenario.path {
        Some(path) => engine::Bundle::new(path, scenario.sdl),
        None => engine::Bundle::from_text(scenario.sdl),
    };
    bundle = scenario.files.into_iter().fold(bundle, |bundle, (path, text)| bundle.with_file(path, text));
    bundle = scenario.side_file.into_iter().fold(bundle, engine::Bundle::with_side_file);
    let mut desired = engine::Desired::new(bundle);
    desired.parameters = scenario.parameters.into_iter().flatten().collect();
    desired.scope = PlanScope::new(scenario.run_id, scenario.instantiation_id);
    desired.stand_in = scenario.stand_in;
    desired.backend = scenario.backend;
    desired.backend_options = scenario.backend_options;
    desired.sources = scenario.sources.into_iter().map(|(name, files)| (name, source_files(files))).collect();
    let context = |it: wire::BuildContext| engine::BuildContext::new(it.dockerfile, source_files(it.files));
    desired.build_contexts = scenario.build_contexts.into_iter().map(|(node, it)| (node, context(it))).collect();
    desired
}

fn source_files(files: wire::SourceFiles) -> engine::SourceFiles {
    let file = |it: wire::SourceFile| engine::SourceFile::new(it.bytes.map(Into::into), it.executable);
    files.into_iter().map(|(path, it)| (path, file(it))).collect()
}

pub(crate) fn scenario_errors(report: &engine::Report) -> Vec<wire::Obstacle> {
    let errors = report.problems.iter().filter(|problem| problem.severity != engine::Severity::Warning);
    let errors = errors.map(|problem| wire::Obstacle {
        code: problem.code.clone(),
        message: problem.message.clone(),
        address: None,
        place: Some(problem.place.to_string()),
        hint: problem.hint.clone(),
        stand_in_waives: false,
        is_warning: problem.severity == engine::Severity::Stop,
    });
    errors.collect()
}

/// `page` is what the engine had after the event numbered `after`, and is empty only if the operation has ended.
pub(crate) fn events(page: Vec<engine::Event>, after: u64) -> wire::Events {
    let is_last =
        |event: &engine::Event| matches!(event.happening, engine::Happening::Entered { state } if state.is_terminal());
    let (next, ended) = page.last().map_or((after, true), |last| (last.sequence, is_last(last)));
    wire::Events { events: page.into_iter().map(Into::into).collect(), next, ended }
}

pub(crate) fn status(name: &engine::EnvironmentName, status: engine::EnvironmentStatus) -> wire::EnvironmentStatus {
    let is_node = |resource: &engine::ResourceStatus| resource.resource_type == ResourceType::Node;
    let (nodes, others): (Vec<_>, Vec<_>) = status.resources.into_iter().partition(is_node);
    wire::EnvironmentStatus {
        upkeep: status.upkeep,
        standing: wire::Standing {
            environment: name.to_string(),
            scenario_name: status.scenario_name,
            backend: status.backend,
            revision: status.revision,
            not_realized: status.not_realized,
            operations: status.operations,
        },
        scenario_path: status.scenario_path,
        nodes: nodes.into_iter().flat_map(instances).collect(),
        resources: others.iter().map(resource_status).collect(),
    }
}

fn resource_status(resource: &engine::ResourceStatus) -> wire::ResourceStatus {
    let (condition, note) = match &resource.presence {
        engine::Presence::Present(_) => (wire::Condition::Ready, None),
        engine::Presence::Absent => (wire::Condition::Missing, None),
        engine::Presence::Different(how) => (wire::Condition::Drifted, Some(how.clone())),
        engine::Presence::Unknown(why) => (wire::Condition::Unknown, Some(why.clone())),
    };
    wire::ResourceStatus { address: resource.address.clone(), condition, note }
}

/// A node of which no instance was seen is listed once, under its own name.
fn instances(mut node: engine::ResourceStatus) -> impl Iterator<Item = wire::Node> {
    let status = resource_status(&node);
    if node.instances.is_empty() {
        let address = node.address.as_str();
        node.instances.push(engine::Instance::new(address.strip_prefix("provision.node.").unwrap_or(address)));
    }
    node.instances.into_iter().map(move |instance| {
        let (interfaces, services, processes) =
            (instance.interfaces.into_iter(), instance.services.into_iter(), instance.processes.into_iter());
        let has = |outage| node.outages.contains(&outage);
        let mut status = status.clone();
        if status.condition == wire::Condition::Ready
            && has(engine::Outage::Stopped { instance: instance.name.clone() })
        {
            status.condition = wire::Condition::Stopped;
        }
        let interfaces = interfaces.map(|it| {
            let down = has(engine::Outage::Link { instance: instance.name.clone(), network: it.network.clone() });
            wire::Interface { network: it.network, address: it.address, down }
        });
        wire::Node {
            interfaces: interfaces.collect(),
            name: instance.name,
            image: instance.image,
            status,
            services: services
                .map(|it| wire::Service { name: it.name, port: it.port, listening: it.listening })
                .collect(),
            ports: instance
                .ports
                .into_iter()
                .map(|it| wire::PublishedPort { protocol: it.protocol, host: it.host, port: it.port })
                .collect(),
            processes: processes
                .map(|it| wire::Process { name: it.name, exit: it.exit.map(exit), restarts: it.restarts })
                .collect(),
        }
    })
}

pub(crate) fn exit(exit: engine::Exit) -> wire::Exit {
    match exit {
        engine::Exit::Code(code) => wire::Exit::Code(code),
        engine::Exit::Signal(signal) => wire::Exit::Signal(signal),
        engine::Exit::TimedOut => wire::Exit::TimedOut,
        // An end that the wire has no word for must not pass for a success.
        _ => wire::Exit::Code(-1),
    }
}

pub(crate) fn window(wire::Window { rows, columns }: wire::Window) -> engine::Window {
    engine::Window::new(rows, columns)
}
