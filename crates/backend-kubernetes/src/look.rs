//! One look at an environment. Its objects are listed once, and one shell in each pod serves all that is on it.

use std::collections::HashMap;

use futures_util::{StreamExt, stream};
use reeve_backend::{Address, Intent, Observed, Presence, Realized};
use reeve_blueprint::Design;

use crate::{
    Result,
    backend::AT_ONCE,
    design::Node,
    lab::Lab,
    networks,
    node::{self, Guest, Surroundings},
    objects::{Kind, Object},
    volumes,
};

pub(crate) async fn at_all(lab: &Lab, intents: &[&Intent]) -> Result<Vec<Observed>> {
    let (pods, claims, around) =
        tokio::try_join!(lab.list(Kind::Pod, None), lab.list(Kind::Claim, None), Surroundings::of(lab, None))?;
    let mut groups = HashMap::<Address, (Vec<usize>, Vec<Guest>)>::new();
    for (index, Intent { resource, .. }) in intents.iter().enumerate() {
        groups.entry(resource.placed_on().unwrap_or(&resource.address).clone()).or_default().0.push(index);
    }
    for pod in pods {
        if let Some((_, guests)) = pod.address().and_then(|node| groups.get_mut(&node)) {
            guests.push(Guest::new(lab, pod));
        }
    }
    let look = async |(indices, guests): (Vec<usize>, Vec<Guest>)| {
        let mut seen = Vec::new();
        for index in indices {
            let observed = at(intents[index], &guests, &around, &claims).await;
            seen.push((index, observed.unwrap_or_else(|error| Presence::Unknown(error.to_string()).into())));
        }
        seen
    };
    let looks: Vec<_> = groups.into_values().map(look).collect();
    let mut seen = stream::iter(looks).buffer_unordered(AT_ONCE).concat().await;
    seen.sort_by_key(|(index, _)| *index);
    Ok(seen.into_iter().map(|(_, observed)| observed).collect())
}

async fn at(intent: &Intent, guests: &[Guest], around: &Surroundings, claims: &[Object]) -> Result<Observed> {
    Ok(match Design::of(intent)? {
        Design::Node(design) => return node::observe(&Node::of(intent, &design)?, guests, around).await,
        Design::Placement(design) => node::check(intent, &design, guests).await?,
        Design::Network { spec, .. } => networks::presence(&spec, &around.policies),
        Design::Volume { retain } => volumes::presence(&intent.resource.address, retain, claims),
        Design::Artifact(_) | Design::Unbuilt => Presence::Present(Realized::default()),
    }
    .into())
}
