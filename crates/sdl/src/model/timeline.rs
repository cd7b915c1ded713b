//! What happens when: injects, in events, in scripts, in stories.

use super::{Source, prelude::*, quantity::seconds};

record! {
    /// Something done to the environment during a run.
    pub struct Inject {
        name?: String,
        source?: Option<Source>,
        from_entity?: String [refers(Section::Entities)],
        to_entities?: Vec<String> [refers(Section::Entities)],
        description?: String,
        environment?: Vec<String>,
    }
    check = Self::check;

    /// Injects that fire together, if its assertions hold.
    pub struct Event {
        name?: String,
        source?: Option<Source>,
        assertions?: Vec<String> [refers(Section::Assertions)],
        injects?: Vec<String> [refers(Section::Injects)],
        description?: String,
    }

    /// Events at their times, in seconds.
    pub struct Script {
        name?: String,
        start_time: Var<i64> [before(seconds)],
        end_time: Var<i64> [before(seconds)],
        speed: Var<f64> [above(0)],
        events: Map<Var<i64>> [before(seconds), min_items(1), refers(Section::Events).on_keys()],
        description?: String,
    }
    check = Self::check;

    /// [`Script`]s that a run plays. One that no story lists never plays.
    pub struct Story {
        name?: String,
        speed: Var<f64> [min(1)] = 1.0,
        scripts: Vec<String> [min_items(1), refers(Section::Scripts)],
        description?: String,
    }
}

impl Inject {
    fn check(&self, check: &mut Check<'_>) {
        let is_paired = self.from_entity.is_empty() == self.to_entities.is_empty();
        check.require(is_paired, "", "an inject has both `from_entity` and `to_entities`, or neither");
    }
}

impl Script {
    fn check(&self, check: &mut Check<'_>) {
        let (Some(start), Some(end)) = (self.start_time.value(), self.end_time.value()) else { return };
        if end < start {
            check.refuse("end_time", format!("the script ends at {end}s, before it starts at {start}s"));
            return;
        }
        for (event, time) in &self.events {
            if let Some(time) = time.value().filter(|time| !(start..=end).contains(time)) {
                let message = format!("`{event}` is at {time}s, but its script runs from {start}s to {end}s");
                check.refuse(&format!("events/{event}"), message);
            }
        }
    }
}
