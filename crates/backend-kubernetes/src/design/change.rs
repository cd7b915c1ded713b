//! What a change takes. Of a pod, only its labels can be changed.

use reeve_backend::{Effect, Holding, Intent};
use reeve_blueprint::{Design, Verdict, interior::Credential, own_part};

use super::{Node, NodePart};

pub(super) fn classify(intent: &Intent, design: &Design, held: Option<&Holding>) -> Verdict {
    let (effect, note) = reeve_blueprint::classify(intent, design, held, |old| between(old, intent, design));
    // The common notes give the layout's addresses, which no pod has.
    let note = match design {
        Design::Network { .. } => note.filter(|note| !note.contains('/')),
        Design::Node(_) if held.is_none() => own_part::<NodePart>(intent).ok().map(|it| format!("from {}", it.image)),
        Design::Node(_) => note.map(|note| {
            let reasons = note.split("; ").map(|why| if why.starts_with("now on ") { "its links change" } else { why });
            reasons.collect::<Vec<_>>().join("; ")
        }),
        _ => note,
    };
    (effect, note)
}

fn between(old: &Intent, new: &Intent, design: &Design) -> Vec<(bool, Effect, &'static str)> {
    match (Design::of(old), design) {
        (Ok(Design::Node(was)), Design::Node(is)) => match (Node::of(old, &was), Node::of(new, is)) {
            (Ok(was), Ok(is)) => between_nodes(&was, &is),
            _ => vec![(true, Effect::Replace, "it was built in another way")],
        },
        _ => vec![(Credential::of(old) != Credential::of(new), Effect::InPlace, "its credentials change")],
    }
}

fn between_nodes(was: &Node<'_>, is: &Node<'_>) -> Vec<(bool, Effect, &'static str)> {
    let (other_image, other_variables) =
        (was.part.image != is.part.image, was.design.environment != is.design.environment);
    let has_main = is.has_source && !is.workload.programs.is_empty();
    vec![
        (other_image, Effect::Replace, "its image changes"),
        (!other_image && was.spec != is.spec, Effect::Replace, "its pod's settings change"),
        (is.runs_image && other_variables, Effect::Replace, "an image's process cannot be given another environment"),
        (
            has_main && (other_variables || was.workload.programs != is.workload.programs),
            Effect::Restart,
            "its process changes",
        ),
        (was.part.names != is.part.names, Effect::InPlace, "its names change"),
        (was.part.policy != is.part.policy, Effect::InPlace, "what it may reach, or be reached by, changes"),
    ]
}
