//! What a change takes where the Engine cannot make it in place.

use reeve_backend::{Effect, Holding, Intent, ResourceType};
use reeve_blueprint::{Design, NodeDesign, Restart, Verdict, interior::Credential, own_part};

use super::{ContainerDesign, NetworkPart, NodePart};

pub(super) fn classify(intent: &Intent, design: &Design, held: Option<&Holding>) -> Verdict {
    let (effect, note) = reeve_blueprint::classify(intent, design, held, |old| between(old, intent, design));
    match own_part::<NodePart>(intent).ok().filter(|_| held.is_none()) {
        Some(part) => (effect, note.map(|note| format!("{note}, from {}", part.image))),
        None => (effect, note),
    }
}

fn between(old: &Intent, new: &Intent, design: &Design) -> Vec<(bool, Effect, &'static str)> {
    match (Design::of(old), design) {
        (Ok(Design::Node(was)), Design::Node(design)) => between_nodes((old, &was), (new, design)),
        (_, Design::Network { .. }) => {
            let part = |intent| own_part::<NetworkPart>(intent).ok();
            vec![(part(old) != part(new), Effect::InPlace, "what may cross its boundary changes")]
        }
        _ if new.resource.resource_type == ResourceType::AccountPlacement => {
            vec![(Credential::of(old) != Credential::of(new), Effect::InPlace, "its credentials change")]
        }
        _ => Vec::new(),
    }
}

fn between_nodes(old: (&Intent, &NodeDesign), new: (&Intent, &NodeDesign)) -> Vec<(bool, Effect, &'static str)> {
    let (Ok(was), Ok(is)) = (ContainerDesign::of(old.0, old.1), ContainerDesign::of(new.0, new.1)) else {
        return vec![(true, Effect::Replace, "it was built in another way")];
    };
    let other_image = match (&was.part.image_id, &is.part.image_id) {
        (Some(was), Some(is)) => was != is,
        _ => was.part.image != is.part.image,
    };
    let limits = |it: &ContainerDesign| [it.limits.memory_bytes, it.limits.nano_cpus, it.limits.pids];
    let ports = |it: &ContainerDesign| it.part.ports.clone().into_iter().map(|(_, port)| port);
    let loses_limit = limits(&was).into_iter().zip(limits(&is)).any(|(was, is)| was.is_some() && is.is_none());
    // The Engine gives a container that it restarts a new namespace, which would have no rules.
    let outlives_rules = |it: &ContainerDesign, design: &NodeDesign| {
        it.has_main && design.rules.is_some() && design.workload.restart != Restart::No
    };
    vec![
        (other_image, Effect::Replace, "its image changes"),
        (was.body.env != is.body.env, Effect::Replace, "an image's process cannot be given another environment"),
        (was.shape() != is.shape() && was.body.env == is.body.env, Effect::Replace, "its container's settings change"),
        (loses_limit, Effect::Replace, "the Engine cannot lift a limit"),
        (!was.part.links.has_way_out && is.part.links.has_way_out, Effect::Replace, "it needs a resolver now"),
        (
            outlives_rules(&is, new.1) && !outlives_rules(&was, old.1),
            Effect::Replace,
            "its rules must outlast the restarts of its image's process",
        ),
        (
            is.part.is_joined && !was.part.is_joined,
            Effect::Replace,
            "its network namespace must outlast it, now that it is shared",
        ),
        (!ports(&was).eq(ports(&is)), Effect::InPlace, "its published ports change"),
        (was.limits != is.limits, Effect::InPlace, "its limits change"),
        (was.part.links != is.part.links, Effect::InPlace, "its links are made again"),
    ]
}
