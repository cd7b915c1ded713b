//! Accounts, content and features in one instance, and what the node itself brings.

use reeve_backend::{Address, Change, Intent, Presence, Realized};

use super::{Credential, Difference, Interior, Result};
use crate::{NodeDesign, Placement, Workload};

/// A placement's presence, from what [`Interior::check`] saw in each instance. It is absent only if each lacks it.
pub fn presence(instances: &[String], seen: Vec<Option<Difference>>) -> Presence {
    if seen.iter().all(Option::is_none) {
        return Presence::Absent;
    }
    let is_one = seen.len() == 1;
    let difference = instances.iter().zip(seen).find_map(|(instance, seen)| match seen {
        None => Some(format!("{instance} lacks it, or is gone")),
        Some(how) => how.map(|how| if is_one { how } else { format!("in {instance}, {how}") }),
    });
    difference.map_or(Presence::Present(Realized::default()), Presence::Different)
}

impl Interior<'_> {
    /// Gives the empty node its environment, its own users and its generated files.
    pub async fn furnish(&self, design: &NodeDesign) -> Result<()> {
        let mut memory = self.memory().await?;
        self.remember(&mut memory, |memory| {
            memory.environment.clone_from(&design.environment);
            memory.secrets.extend(design.secrets.iter().flat_map(|secret| secret.lines()).map(str::to_owned));
        })
        .await?;
        let identities = Some(&design.identities).filter(|identities| **identities != Default::default());
        self.place_identities(&mut memory, &design.resource, identities, &[]).await?;
        self.deliver(&design.deliveries).await
    }

    /// How it differs from a node that has been furnished, and started with this workload.
    pub async fn difference(&self, design: &NodeDesign, workload: &Workload) -> Result<Difference> {
        let memory = self.memory().await?;
        if memory.environment != design.environment || !self.runs(&memory, workload) {
            return Ok(Some("its processes or environment differ".into()));
        }
        let users = if design.identities == Default::default() {
            memory.identities.contains_key(&design.resource).then(|| "it has users that it no longer declares".into())
        } else {
            let checked = self.check_identities(&memory, &design.resource, &design.identities, &[]).await?;
            checked.unwrap_or_else(|| Some("its users have not been made".into()))
        };
        let delivered = self.check_deliveries(&design.deliveries).await?;
        Ok(users.or(delivered).or(self.check_inventory(&workload.inventory).await?))
    }

    pub async fn place(&self, Change { intent, progress, .. }: &Change, placement: &Placement) -> Result<()> {
        let resource = &intent.resource.address;
        match placement {
            Placement::Nothing => self.withdraw(resource).await,
            Placement::Identities(wanted) => {
                self.place_identities(&mut self.memory().await?, resource, Some(wanted), &Credential::of(intent)).await
            }
            Placement::Content(content) => self.place_content(&mut self.memory().await?, resource, content).await,
            Placement::Feature(feature) => {
                progress.waiting(format!("for the command of {} to end", feature.launch.name));
                self.install(resource, feature, intent.inputs.command.as_ref().is_some_and(|it| it.repeatable)).await
            }
        }
    }

    /// The addresses of all that is placed.
    pub async fn placed(&self) -> Result<Vec<Address>> {
        let memory = self.memory().await?;
        Ok(memory.identities.keys().chain(memory.contents.keys()).chain(memory.features.keys()).cloned().collect())
    }

    /// A feature is only forgotten: what its command has done cannot be undone.
    pub async fn withdraw(&self, resource: &Address) -> Result<()> {
        let mut memory = self.memory().await?;
        self.place_identities(&mut memory, resource, None, &[]).await?;
        self.remove_content(&mut memory, resource).await?;
        self.remember(&mut memory, |memory| drop(memory.features.remove(resource))).await
    }

    /// `None` if the resource has placed nothing.
    pub async fn check(&self, intent: &Intent, placement: &Placement) -> Result<Option<Difference>> {
        let (memory, resource) = (self.memory().await?, &intent.resource.address);
        match placement {
            Placement::Nothing => {
                let is_left = memory.identities.contains_key(resource)
                    || memory.contents.contains_key(resource)
                    || memory.features.contains_key(resource);
                Ok(Some(is_left.then(|| "an earlier version is in place".into())))
            }
            Placement::Identities(wanted) => {
                self.check_identities(&memory, resource, wanted, &Credential::of(intent)).await
            }
            Placement::Content(content) => self.check_content(&memory, resource, content).await,
            Placement::Feature(feature) => self.check_feature(&memory, resource, feature).await,
        }
    }
}
