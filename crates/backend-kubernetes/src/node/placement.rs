//! Accounts, content and features, in each instance of their node.

use futures_util::{StreamExt, TryStreamExt, stream};
use reeve_backend::{Address, Change, Intent, Presence};
use reeve_blueprint::{
    Placement, PlacementDesign, Shortfalls, former_nodes,
    interior::{Access, presence},
};

use super::{ENTERED, Guest, life::living, logs};
use crate::{Result, backend::AT_ONCE, design::placeable, lab::Lab, objects::Kind, pods::State};

fn placement<'a>(intent: &Intent, design: &'a PlacementDesign) -> &'a Placement {
    placeable(&design.placement, &mut Shortfalls::new(&intent.resource.address, &mut Vec::new()))
}

pub(crate) async fn place(lab: &Lab, change: &Change, design: &PlacementDesign) -> Result<()> {
    let (resource, placement) = (&change.intent.resource, placement(&change.intent, design));
    for node in former_nodes(change) {
        withdraw(lab, &resource.address, Some(node)).await?;
    }
    if let (Placement::Content(all), Some(node)) = (placement, resource.placed_on()) {
        logs::mask(lab, node, &Vec::from_iter(all.iter().flat_map(|it| it.secrets.clone()))).await?;
    }
    let place_in = async |instance: &String| {
        let guest = Guest::expect(lab, instance).await?;
        guest.must_run()?;
        guest.interior().place(change, placement).await
    };
    let placing: Vec<_> = design.instances.iter().map(place_in).collect();
    stream::iter(placing).buffer_unordered(AT_ONCE).try_collect().await
}

/// Those that can hold anything.
async fn guests(lab: &Lab, node: Option<&Address>) -> Result<impl Iterator<Item = Guest>> {
    let guests = lab.list(Kind::Pod, node).await?.into_iter().map(|pod| Guest::new(lab, pod));
    Ok(guests.filter(|guest| guest.is(ENTERED) && guest.is_running()))
}

/// Takes what a resource has placed out of one node, or out of all.
pub(crate) async fn withdraw(lab: &Lab, resource: &Address, node: Option<&Address>) -> Result<()> {
    for guest in Vec::from_iter(guests(lab, node).await?) {
        guest.interior().withdraw(resource).await?;
    }
    Ok(())
}

/// The addresses of all that is placed.
pub(crate) async fn placed(lab: &Lab) -> Result<Vec<Address>> {
    let mut addresses = Vec::new();
    for guest in Vec::from_iter(guests(lab, None).await?) {
        addresses.extend(guest.interior().placed().await?);
    }
    Ok(addresses)
}

pub(crate) async fn check(intent: &Intent, design: &PlacementDesign, guests: &[Guest]) -> Result<Presence> {
    let (living, mut seen) = (living(guests), Vec::new());
    for instance in &design.instances {
        seen.push(match living.get(instance.as_str()).map(|guest| (guest, guest.pod.state())) {
            Some((guest, State::Running)) => guest.interior().check(intent, placement(intent, design)).await?,
            Some((_, State::Ended(_))) => return Ok(Presence::Unknown(format!("the process of {instance} has ended"))),
            _ => None,
        });
    }
    Ok(presence(&design.instances, seen))
}
