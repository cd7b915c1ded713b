//! Accounts, content and features, in each instance of their node.

use std::collections::BTreeSet;

use futures_util::{StreamExt, TryStreamExt, stream};
use reeve_backend::{Change, Holding};
use reeve_blueprint::{PlacementBinding, PlacementDesign, binding, describe};
use reeve_contracts::Address;

use super::{AT_ONCE, across_instances, unless_absent};
use crate::{
    client::Client,
    fault::{Fault, Result},
    protocol::{Difference, Failure, NodeCall, Placement},
};

pub(super) async fn place(client: &Client, change: &Change, design: &PlacementDesign) -> Result<()> {
    if let Some(previous) = &change.previous {
        withdraw(client, previous, &design.instances).await?;
    }
    if let Placement::Feature(feature) = &design.placement {
        change.progress.waiting(format!("for the command of {} to end", feature.launch.name));
    }
    let call = NodeCall::Place(change.intent.resource.address.clone(), design.placement.clone());
    let place_in = async |instance: &String| match client.ask::<Option<Failure>>(instance, &call).await? {
        Some(failure) => Err(Fault::Failed(describe("its command", instance, &failure))),
        None => Ok(()),
    };
    let placing: Vec<_> = design.instances.iter().map(place_in).collect();
    stream::iter(placing).buffer_unordered(AT_ONCE).try_collect().await
}

/// Removes a placement from wherever any of its intents put it, but for the instances in `keep`.
pub(super) async fn withdraw(client: &Client, holding: &Holding, keep: &[String]) -> Result<()> {
    let bindings = holding.intents().filter_map(|intent| binding::<PlacementBinding>(intent).ok());
    let mut instances: BTreeSet<_> = bindings.flat_map(|binding| binding.instances).collect();
    for instance in keep {
        instances.remove(instance);
    }
    let call = NodeCall::Place(holding.latest().resource.address.clone(), Placement::Nothing);
    for instance in instances {
        unless_absent(client.ask::<Option<Failure>>(&instance, &call).await)?;
    }
    Ok(())
}

pub(super) async fn check(client: &Client, resource: &Address, design: &PlacementDesign) -> Result<Difference> {
    let (call, mut seen) = (NodeCall::Check(resource.clone(), design.placement.clone()), Vec::new());
    for instance in &design.instances {
        seen.push((instance.as_str(), client.ask(instance, &call).await));
    }
    across_instances(seen)
}
