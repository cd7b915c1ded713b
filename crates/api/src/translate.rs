//! The wire's form of what is promised elsewhere: the types of the backend SDK, and the journal's records.
//!
//! Any other reply is declared once, in `reeve_wire`, and the engine returns it as it is.

use reeve_contracts::{Json, PlanScope, ResourceType};
use reeve_engine as engine;
use reeve_wire as wire;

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
    desired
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

pub(crate) fn obstacle(obstacle: &engine::Obstacle) -> wire::Obstacle {
    wire::Obstacle {
        code: obstacle.diagnostic.code.clone(),
        message: obstacle.diagnostic.message.clone(),
        address: Some(obstacle.diagnostic.address.clone()),
        place: obstacle.place.clone(),
        hint: None,
        stand_in_waives: obstacle.stand_in_waives,
        is_warning: obstacle.is_warning,
    }
}

pub(crate) fn preview(preview: engine::Preview, detail: wire::PreviewDetail) -> wire::Preview {
    let change = |change: engine::PlannedChange| wire::Change {
        address: change.address,
        action: change.action,
        effect: effect(change.effect),
        note: change.note,
        cause: change.cause,
    };
    wire::Preview {
        scenario_name: preview.scenario_name,
        backend: preview.backend,
        revision: preview.revision,
        changes: preview.changes.into_iter().map(change).collect(),
        unchanged: preview.unchanged,
        waivers: preview.waivers,
        obstacles: preview.obstacles.iter().map(obstacle).collect(),
        plans: (detail == wire::PreviewDetail::Plans).then(|| Json::new(&preview.plans)),
    }
}

fn effect(effect: engine::Effect) -> wire::Effect {
    match effect {
        engine::Effect::RecordOnly => wire::Effect::RecordOnly,
        engine::Effect::InPlace => wire::Effect::InPlace,
        engine::Effect::Restart => wire::Effect::Restart,
        engine::Effect::Create => wire::Effect::Create,
        // An effect that has no word yet is told as the gravest.
        _ => wire::Effect::Replace,
    }
}

/// `page` is what the engine had after the event numbered `after`, and is empty only if the operation has ended.
pub(crate) fn events(page: Vec<engine::Event>, after: u64) -> wire::Events {
    let is_last =
        |event: &engine::Event| matches!(event.happening, engine::Happening::Entered { state } if state.is_terminal());
    let (next, ended) = page.last().map_or((after, true), |last| (last.sequence, is_last(last)));
    let event = |event: engine::Event| wire::Event {
        sequence: event.sequence,
        at: event.at,
        address: event.address,
        happening: happening(event.happening),
    };
    wire::Events { events: page.into_iter().map(event).collect(), next, ended }
}

fn happening(happening: engine::Happening) -> wire::Happening {
    use engine::Happening::*;
    match happening {
        Entered { state } => wire::Happening::Entered { state },
        Planned { changes } => wire::Happening::Planned { changes },
        Begun { stage, action, effect: what, .. } => wire::Happening::Begun { stage, action, effect: effect(what) },
        Made => wire::Happening::Made,
        Waiting { note } => wire::Happening::Waiting { note },
        Settled { action, effect: what, .. } => wire::Happening::Settled { action, effect: effect(what) },
        Failed(engine::Failure { code, message, hint, place, host_lacks, .. }) => {
            wire::Happening::Failed(wire::Fault { code, message, hint, place, host_lacks })
        }
        Skipped { because } => wire::Happening::Skipped { because },
        _ => wire::Happening::Other,
    }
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
        wire::Node {
            name: instance.name,
            status: status.clone(),
            interfaces: interfaces.map(|it| wire::Interface { network: it.network, address: it.address }).collect(),
            services: services
                .map(|it| wire::Service { name: it.name, port: it.port, listening: it.listening })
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
    }
}
