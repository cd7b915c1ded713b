//! What each resource needs, given what the plan, the records and the backend say of it.

use crate::{Decision, Effect, Holding, Intent, Presence, Realized, Wanted};

#[derive(Debug)]
#[allow(clippy::large_enum_variant, reason = "most work is the largest kind")]
pub enum Work {
    /// Not even a record changes.
    Nothing,
    /// Its entry is written or removed. No backend holds it, or it goes with its node.
    Entry,
    /// What is there already meets a new intent, as `realized` shows.
    Record {
        intent: Intent,
        realized: Realized,
    },
    Build {
        intent: Intent,
        effect: Effect,
        previous: Option<Holding>,
    },
    Delete(Holding),
}

/// All that is known of one wanted resource.
#[derive(Debug)]
pub struct Facts<'a> {
    pub wanted: Wanted,
    /// Whether the planner found a difference, with nothing owed.
    pub differs: bool,
    pub decision: Option<Decision>,
    pub holding: Option<&'a Holding>,
    pub presence: Option<&'a Presence>,
    /// Why it is marked as owed, if it is.
    pub owed: Option<&'a str>,
    pub node_is_rebuilt: bool,
    pub waivers_changed: bool,
}

#[derive(Debug)]
pub struct Need {
    pub work: Work,
    /// Why it needs work even if its payload is unchanged.
    pub owed: Option<String>,
}

impl Facts<'_> {
    /// A resource of which nothing else is known.
    pub fn of(wanted: Wanted) -> Self {
        let (differs, decision, holding, presence, owed, node_is_rebuilt, waivers_changed) = Default::default();
        Self { wanted, differs, decision, holding, presence, owed, node_is_rebuilt, waivers_changed }
    }

    pub fn need(mut self) -> Need {
        let choice = self.decision.as_mut().and_then(|decision| decision.choice.take());
        let (binding, proposed) = self.decision.take().map(|decision| (decision.binding, decision.effect)).unzip();
        let damage = self.damage();
        let intent = Intent::new(self.wanted.resource, self.wanted.inputs, binding.unwrap_or_default());
        let intent = Intent { choice, ..intent };
        let Some(holding) = self.holding else {
            return Need { work: Work::Build { intent, effect: Effect::Create, previous: None }, owed: None };
        };
        let before = holding.latest();
        let edited = self.differs && before.resource.payload != intent.resource.payload;
        let by_default = if edited || (&before.inputs, &before.choice) != (&intent.inputs, &intent.choice) {
            Effect::InPlace
        } else {
            Effect::RecordOnly
        };
        let proposed = proposed.unwrap_or(by_default);

        let outside_change = if let Some(how) = intent.inputs.difference(&before.inputs) {
            Some(how)
        } else if (&before.binding, &before.choice) != (&intent.binding, &intent.choice)
            || proposed > Effect::RecordOnly
        {
            Some("what it relies on changed")
        } else {
            self.waivers_changed.then_some("what is not realized of it changed")
        };
        let effect = match &damage {
            Some((Effect::Create, _)) => Effect::Create,
            Some((least, _)) => proposed.max(*least),
            None => proposed,
        };
        let owed = damage.map(|(_, why)| why).or(outside_change.map(str::to_owned));
        let build = |intent, effect| Work::Build { intent, effect, previous: Some(holding.clone()) };
        let work = match self.presence {
            _ if effect > Effect::RecordOnly => build(intent, effect),
            _ if owed.is_none() && (!self.differs || *before == intent) => Work::Nothing,
            Some(Presence::Present(realized)) if realized.payload.is_none() => {
                Work::Record { intent, realized: realized.clone() }
            }
            // The gate needs the backend's account of the new intent, and only a call can give one.
            _ => build(intent, Effect::InPlace),
        };
        Need { work, owed }
    }

    /// The least that it takes to trust a held resource again, and why. What cannot be seen is not damage.
    fn damage(&self) -> Option<(Effect, String)> {
        let unsettled = self.holding.is_some_and(|holding| holding.as_settled().is_none());
        match (self.presence, self.owed) {
            _ if self.node_is_rebuilt => Some((Effect::Create, "its node is built again".into())),
            (Some(Presence::Absent), _) => Some((Effect::Create, "it is missing".into())),
            (Some(Presence::Different(how)), _) => Some((Effect::InPlace, how.clone())),
            (_, Some(why)) => Some((Effect::InPlace, why.into())),
            _ => unsettled.then(|| (Effect::InPlace, "an earlier attempt did not finish".into())),
        }
    }
}
