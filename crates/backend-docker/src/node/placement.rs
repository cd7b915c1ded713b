//! Accounts, content and features, in each instance of their node.

use futures_util::{StreamExt, TryStreamExt, stream};
use reeve_backend::{Address, Change, Intent, Presence};
use reeve_blueprint::{Placement, PlacementDesign, former_nodes, interior::presence, own_part};

use super::{Guest, NODE_ROLE};
use crate::{
    Result,
    backend::AT_ONCE,
    design::Unplaced,
    lab::{ADDRESS, INSTANCE, Lab, ROLE, label},
};

fn placement<'a>(intent: &Intent, design: &'a PlacementDesign) -> &'a Placement {
    if own_part::<Unplaced>(intent).is_ok() { &Placement::Nothing } else { &design.placement }
}

pub(crate) async fn place(lab: &Lab, change: &Change, design: &PlacementDesign) -> Result<()> {
    let (intent, resource) = (&change.intent, &change.intent.resource.address);
    for node in former_nodes(change) {
        withdraw(lab, resource, Some(node)).await?;
    }
    let place_in = async |instance: &String| {
        Guest::expect(lab, instance).await?.interior().place(change, placement(intent, design)).await
    };
    let placing: Vec<_> = design.instances.iter().map(place_in).collect();
    stream::iter(placing).buffer_unordered(AT_ONCE).try_collect().await
}

async fn guests<'a>(lab: &'a Lab, node: Option<&Address>) -> Result<Vec<Guest<'a>>> {
    let labels: Vec<_> = [(ROLE, NODE_ROLE)].into_iter().chain(node.map(|node| (ADDRESS, node.as_str()))).collect();
    let mut guests = Vec::new();
    for container in lab.containers(&labels).await? {
        guests.extend(Guest::find(lab, label(&container.labels, INSTANCE)).await?);
    }
    Ok(guests)
}

/// Takes what a resource has placed out of one node, or out of all.
pub(crate) async fn withdraw(lab: &Lab, resource: &Address, node: Option<&Address>) -> Result<()> {
    for guest in guests(lab, node).await? {
        guest.interior().withdraw(resource).await?;
    }
    Ok(())
}

/// The addresses of all that is placed.
pub(crate) async fn placed(lab: &Lab) -> Result<Vec<Address>> {
    let mut addresses = Vec::new();
    for guest in guests(lab, None).await? {
        addresses.extend(guest.interior().placed().await?);
    }
    Ok(addresses)
}

pub(crate) async fn check(lab: &Lab, intent: &Intent, design: &PlacementDesign) -> Result<Presence> {
    let mut seen = Vec::new();
    for instance in &design.instances {
        seen.push(match Guest::find(lab, instance).await? {
            Some(guest) => guest.interior().check(intent, placement(intent, design)).await?,
            None => None,
        });
    }
    Ok(presence(&design.instances, seen))
}
