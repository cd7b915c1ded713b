//! What it takes to get from one design to another.

use reeve_backend::{Effect, Holding, Intent};

use crate::{Design, NodeDesign};

/// An effect, with a few words for the plan.
pub type Verdict = (Effect, Option<String>);

/// The mildest effect that the common design takes.
fn common(intent: &Intent, wanted: &Design, held: Option<&Holding>) -> Verdict {
    let Some(held) = held else { return (Effect::Create, allocation(wanted)) };
    // Any of an unsettled holding's intents may be what is there.
    let least = (if held.as_settled().is_some() { Effect::RecordOnly } else { Effect::InPlace }, None);
    let changes = held.intents().filter(|old| *old != intent).map(|old| match Design::of(old) {
        Ok(old) => between(&old, wanted),
        Err(_) => (Effect::Replace, Some("it was built in another way".to_owned())),
    });
    changes.fold(least, |worst, change| if change.0 >= worst.0 { change } else { worst })
}

/// The mildest effect that will do. `own` lists what else it may take to get there from an earlier intent: whether
/// each thing changes, its effect, and a few words.
pub fn classify(
    intent: &Intent,
    wanted: &Design,
    held: Option<&Holding>,
    own: impl Fn(&Intent) -> Vec<(bool, Effect, &'static str)>,
) -> Verdict {
    let (effect, note) = common(intent, wanted, held);
    let earlier = held.into_iter().flat_map(Holding::intents).filter(|old| *old != intent);
    let mut changes: Vec<_> =
        earlier.flat_map(own).filter_map(|(happens, effect, why)| happens.then_some((effect, why))).collect();
    changes.dedup();
    let worst = changes.iter().map(|(effect, _)| *effect).fold(effect, Effect::max);
    let own = changes.into_iter().filter(|(effect, _)| *effect == worst).map(|(_, why)| why.to_owned());
    let reasons: Vec<_> = note.filter(|_| effect == worst).into_iter().chain(own).collect();
    (worst, (!reasons.is_empty()).then(|| reasons.join("; ")))
}

fn between(old: &Design, new: &Design) -> Verdict {
    match (old, new) {
        _ if old == new => (Effect::RecordOnly, None),
        (Design::Node(old), Design::Node(new)) => between_nodes(old, new),
        (Design::Network { spec: old, .. }, Design::Network { spec, .. }) if old == spec => {
            (Effect::InPlace, Some("its ACLs change".into()))
        }
        (Design::Artifact(old), Design::Artifact(new)) if old.generated == new.generated => (Effect::RecordOnly, None),
        _ => (Effect::InPlace, allocation(new)),
    }
}

fn between_nodes(old: &NodeDesign, new: &NodeDesign) -> Verdict {
    let pairs = || old.instances.iter().zip(&new.instances);
    let runs = !old.workload.programs.is_empty() || !new.workload.programs.is_empty();
    let changes = [
        (pairs().any(|(old, new)| old.name != new.name), Effect::Replace, "its instances are renamed"),
        (pairs().any(|(old, new)| old.shape != new.shape), Effect::Replace, "its host name or mounts change"),
        (!delivered(old).eq(delivered(new)), Effect::Replace, "it is given other generated files"),
        (old.workload.programs != new.workload.programs, Effect::Restart, "its processes change"),
        (runs && old.environment != new.environment, Effect::Restart, "its environment changes"),
        (
            old.instances.len() > new.instances.len(),
            Effect::InPlace,
            "its last instances are deleted, with their files",
        ),
        (old.instances.len() < new.instances.len(), Effect::InPlace, "instances are added"),
        (pairs().any(|(old, new)| old.links != new.links), Effect::InPlace, &format!("now on {}", addresses(new))),
        (pairs().any(|(old, new)| old.down != new.down), Effect::InPlace, "what is down on purpose changes"),
        (old.rules != new.rules, Effect::InPlace, "its ACLs change"),
    ];
    let happening = changes.into_iter().filter(|(happens, ..)| *happens);
    let (effects, reasons): (Vec<_>, Vec<_>) = happening.map(|(_, effect, why)| (effect, why)).unzip();
    (effects.into_iter().max().unwrap_or(Effect::InPlace), (!reasons.is_empty()).then(|| reasons.join("; ")))
}

fn delivered(node: &NodeDesign) -> impl Iterator<Item = &String> {
    node.deliveries.iter().flat_map(|delivery| &delivery.files).map(|(entry, _)| &entry.path)
}

fn allocation(design: &Design) -> Option<String> {
    match design {
        Design::Network { spec, .. } => Some(spec.gateway.trunc().to_string()),
        Design::Node(node) => Some(addresses(node)),
        _ => None,
    }
}

fn addresses(node: &NodeDesign) -> String {
    let links = node.instances.iter().take(1).flat_map(|instance| &instance.links);
    let mut parts: Vec<_> = links.map(|link| format!("{} {}", link.network, link.address.addr())).collect();
    if parts.is_empty() {
        parts.push("no network".into());
    }
    parts.extend((node.instances.len() > 1).then(|| format!("{} instances", node.instances.len())));
    parts.join(", ")
}
