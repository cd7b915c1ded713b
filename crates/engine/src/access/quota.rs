//! A token's quota: what a request is charged, and what its holder may not do to get round it.

use std::time::Duration;

use reeve_backend::planned_node;
use reeve_contracts::{ResourceType, Timestamp};
use reeve_store::{Charge, Excess, Nodes};
use reeve_wire::Quota;

use crate::{
    Actor, Environment, Error, LONGEST_TTL,
    generation::Generation,
    job::{Job, Purpose},
    now,
    planning::Draft,
};

const MOST: u64 = 1_000_000_000;

pub(super) fn check(quota: &Quota) -> Result<(), Error> {
    let within = |limit: Option<u64>, most| limit.is_none_or(|limit| (1..=most).contains(&limit));
    let rule = if *quota == Quota::default() {
        "a quota limits at least one of environments, nodes and lifetime"
    } else if !within(quota.environments, MOST) || !within(quota.nodes, MOST) {
        "a quota of environments or nodes is from 1 to 1,000,000,000"
    } else if !within(quota.lifetime_seconds, LONGEST_TTL.as_secs()) {
        "a quota's lifetime is from a second to 3,650 days"
    } else {
        return Ok(());
    };
    Err(Error::Malformed(rule.into()))
}

fn nodes_of(generation: &Generation) -> Result<Nodes, Error> {
    let nodes = generation.compiled.resources().iter().filter(|resource| resource.resource_type == ResourceType::Node);
    nodes.map(|node| Ok((node.address.clone(), planned_node(node)?.count()))).collect()
}

/// When what the actor brings up now must be gone.
fn deadline(actor: &Actor) -> Option<Timestamp> {
    let lifetime = Duration::from_secs(actor.quota()?.lifetime_seconds?);
    Some(now().saturating_add(lifetime))
}

impl Environment {
    /// `None` if the actor has no quota, or the job adds nothing.
    pub(crate) async fn charge_for(
        &self,
        actor: &Actor,
        job: &Job,
        draft: Option<&Draft>,
    ) -> Result<Option<Charge>, Error> {
        let Some((token, quota)) = actor.token_id().zip(actor.quota()) else { return Ok(None) };
        let (scenario, is_whole) = match job {
            Job::Up { scenario, purpose: Purpose::Reset(_), .. } => (scenario, false),
            Job::Up { scenario, domain, directions, .. } => {
                (scenario, domain.is_none() && directions.targets.is_empty())
            }
            // It makes its scenario the desired one, and spares the nodes that have appeared since it was recorded.
            Job::Apply { scenario, .. } => (scenario, false),
            _ => return Ok(None),
        };
        let nodes = match draft.and_then(|draft| draft.generation.as_ref()) {
            Some(generation) => nodes_of(generation)?,
            None => nodes_of(&self.generation(*scenario).await?)?,
        };
        let (most_environments, most_nodes) = (quota.environments, quota.nodes);
        Ok(Some(Charge {
            token: token.into(),
            nodes,
            is_whole,
            most_environments,
            most_nodes,
            deadline: deadline(actor),
        }))
    }

    pub(crate) async fn over_quota(&self, actor: &Actor, action: &str, excess: Excess) -> Error {
        let why = match excess {
            Excess::Environments { most, elsewhere } => {
                format!("its limit on environments is {most}, and it has {elsewhere} up; take one down first")
            }
            Excess::Nodes { most, here, elsewhere: 0 } => {
                format!("its limit on nodes is {most}, and this environment would have {here}")
            }
            Excess::Nodes { most, here, elsewhere } => format!(
                "its limit on nodes is {most}, and this environment would have {here} beside {elsewhere} in others"
            ),
        };
        self.deny_by_quota(actor, action, &why).await
    }

    /// Refuses an expiry that is later than the actor's quota allows.
    pub(crate) async fn may_expire_at(&self, actor: &Actor, expiry: Option<Timestamp>) -> Result<(), Error> {
        let Some(own) = deadline(actor) else { return Ok(()) };
        let latest = self.store().upkeep(self.name.as_str()).await?.deadline.map_or(own, |set| set.min(own));
        if expiry.is_some_and(|expiry| expiry <= latest) {
            return Ok(());
        }
        Err(self.deny_by_quota(actor, "ttl", &format!("its limit on lifetime ends this environment by {latest}")).await)
    }

    /// A `down` ends the environment's expiry as it is admitted, so to cancel it would keep the lab for ever.
    pub(crate) async fn may_cancel(&self, actor: &Actor, job: &Job) -> Result<(), Error> {
        if deadline(actor).is_some() && matches!(job, Job::Down { .. }) {
            return Err(self
                .deny_by_quota(actor, "cancel", "with a limit on lifetime, it cannot cancel a `down`")
                .await);
        }
        Ok(())
    }

    async fn deny_by_quota(&self, actor: &Actor, action: &str, why: &str) -> Error {
        self.deny(actor, action, Error::Denied(format!("the token's quota does not allow this: {why}"))).await
    }
}
