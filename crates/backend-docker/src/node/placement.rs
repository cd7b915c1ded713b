//! Accounts, content and features, in each instance of their node.

use std::collections::BTreeSet;

use futures_util::{StreamExt, TryStreamExt, stream};
use reeve_backend::{Address, Change, Intent, Presence, Realized, planned_account};
use reeve_blueprint::{Placement, PlacementDesign, Shortfalls, own_part};

use super::{Guest, NODE_ROLE};
use crate::{
    Difference, Result,
    backend::AT_ONCE,
    design::{Credential, Unplaced},
    lab::{ADDRESS, INSTANCE, Lab, ROLE, label},
};

fn placement<'a>(intent: &Intent, design: &'a PlacementDesign) -> &'a Placement {
    if own_part::<Unplaced>(intent).is_ok() { &Placement::Nothing } else { &design.placement }
}

fn credentials(intent: &Intent) -> Result<Vec<Credential>> {
    let account = planned_account(&intent.resource)?.spec;
    Ok(Credential::all_of(&account, &mut Shortfalls::new(&intent.resource.address, &mut Vec::new())))
}

pub(crate) async fn place(lab: &Lab, change: &Change, design: &PlacementDesign) -> Result<()> {
    let (intent, resource) = (&change.intent, &change.intent.resource.address);
    let earlier = change.previous.iter().flat_map(|holding| holding.intents()).filter_map(|it| it.resource.placed_on());
    let elsewhere: BTreeSet<_> = earlier.filter(|node| Some(*node) != intent.resource.placed_on()).collect();
    for node in elsewhere {
        withdraw(lab, resource, Some(node)).await?;
    }
    let place_in = async |instance: &String| {
        let guest = Guest::expect(lab, instance).await?;
        match placement(intent, design) {
            Placement::Nothing => guest.withdraw(resource).await,
            Placement::Identities(wanted) => {
                guest.place_identities(&mut guest.memory().await?, resource, Some(wanted), &credentials(intent)?).await
            }
            Placement::Content(content) => guest.place_content(&mut guest.memory().await?, resource, content).await,
            Placement::Feature(feature) => {
                change.progress.waiting(format!("for the command of {} to end", feature.launch.name));
                guest.install(resource, feature, intent.inputs.command.as_ref().is_some_and(|it| it.repeatable)).await
            }
        }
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
        guest.withdraw(resource).await?;
    }
    Ok(())
}

/// The addresses of all that is placed.
pub(crate) async fn placed(lab: &Lab) -> Result<Vec<Address>> {
    let mut addresses = Vec::new();
    for guest in guests(lab, None).await? {
        let memory = guest.memory().await?;
        addresses.extend(memory.identities.keys().chain(memory.contents.keys()).chain(memory.features.keys()).cloned());
    }
    Ok(addresses)
}

/// It is absent only if it is absent from each instance.
pub(crate) async fn check(lab: &Lab, intent: &Intent, design: &PlacementDesign) -> Result<Presence> {
    let mut seen = Vec::new();
    for instance in &design.instances {
        seen.push(match Guest::find(lab, instance).await? {
            Some(guest) => guest.check(intent, placement(intent, design)).await?,
            None => None,
        });
    }
    if seen.iter().all(Option::is_none) {
        return Ok(Presence::Absent);
    }
    let is_one = seen.len() == 1;
    let difference = design.instances.iter().zip(seen).find_map(|(instance, seen)| match seen {
        None => Some(format!("{instance} lacks it, or is gone")),
        Some(how) => how.map(|how| if is_one { how } else { format!("in {instance}, {how}") }),
    });
    Ok(difference.map_or(Presence::Present(Realized::default()), Presence::Different))
}

impl Guest<'_> {
    /// A feature is only forgotten: what its command has done cannot be undone.
    async fn withdraw(&self, resource: &Address) -> Result<()> {
        let mut memory = self.memory().await?;
        self.place_identities(&mut memory, resource, None, &[]).await?;
        self.remove_content(&mut memory, resource).await?;
        self.remember(&mut memory, |memory| drop(memory.features.remove(resource))).await
    }

    /// `None` if the resource has placed nothing.
    async fn check(&self, intent: &Intent, placement: &Placement) -> Result<Option<Difference>> {
        let (memory, resource) = (self.memory().await?, &intent.resource.address);
        match placement {
            Placement::Nothing => {
                let is_left = memory.identities.contains_key(resource)
                    || memory.contents.contains_key(resource)
                    || memory.features.contains_key(resource);
                Ok(Some(is_left.then(|| "an earlier version is in place".into())))
            }
            Placement::Identities(wanted) => {
                self.check_identities(&memory, resource, wanted, &credentials(intent)?).await
            }
            Placement::Content(content) => self.check_content(&memory, resource, content).await,
            Placement::Feature(feature) => self.check_feature(&memory, resource, feature).await,
        }
    }
}
