//! The wire's form of what holds the backend SDK's types or is stored, so that each may change without the other.

use reeve_backend::Effect;
use reeve_contracts::Json;
use reeve_wire::{self as wire, PreviewDetail};

use crate::{Event, Failure, Happening, Obstacle, PlannedChange, Preview};

impl Preview {
    /// As a client gets it.
    pub fn in_detail(self, detail: PreviewDetail) -> wire::Preview {
        let change = |PlannedChange { address, action, effect, note, cause, .. }| wire::Change {
            address,
            action,
            effect: word_for(effect),
            note,
            cause,
        };
        wire::Preview {
            scenario_name: self.scenario_name,
            backend: self.backend,
            revision: self.revision,
            changes: self.changes.into_iter().map(change).collect(),
            unchanged: self.unchanged,
            is_targeted: self.is_targeted,
            is_desired: self.is_desired,
            waivers: self.waivers,
            obstacles: self.obstacles.iter().map(Into::into).collect(),
            plans: (detail == PreviewDetail::Plans).then(|| Json::new(&self.plans)),
        }
    }
}

impl From<&Obstacle> for wire::Obstacle {
    fn from(obstacle: &Obstacle) -> Self {
        Self {
            code: obstacle.diagnostic.code.clone(),
            message: obstacle.diagnostic.message.clone(),
            address: Some(obstacle.diagnostic.address.clone()),
            place: obstacle.place.clone(),
            hint: None,
            stand_in_waives: obstacle.stand_in_waives,
            is_warning: obstacle.is_warning,
        }
    }
}

impl From<Event> for wire::Event {
    fn from(Event { sequence, at, address, happening }: Event) -> Self {
        Self { sequence, at, address, happening: happening.into() }
    }
}

impl From<Happening> for wire::Happening {
    fn from(happening: Happening) -> Self {
        match happening {
            Happening::Entered { state } => Self::Entered { state },
            Happening::Planned { changes } => Self::Planned { changes },
            Happening::Begun { stage, action, effect, .. } => Self::Begun { stage, action, effect: word_for(effect) },
            Happening::Made => Self::Made,
            Happening::Waiting { note } => Self::Waiting { note },
            Happening::Retrying { retry, of, pause_ms, reason } => Self::Retrying { retry, of, pause_ms, reason },
            Happening::Settled { action, effect, .. } => Self::Settled { action, effect: word_for(effect) },
            Happening::Failed(Failure { code, message, hint, place, host_lacks, .. }) => {
                Self::Failed(wire::Fault { code, message, hint, place, host_lacks })
            }
            Happening::Skipped { because } => Self::Skipped { because },
        }
    }
}

fn word_for(effect: Effect) -> wire::Effect {
    match effect {
        Effect::RecordOnly => wire::Effect::RecordOnly,
        Effect::InPlace => wire::Effect::InPlace,
        Effect::Restart => wire::Effect::Restart,
        Effect::Create => wire::Effect::Create,
        // An effect that has no word yet is told as the gravest.
        _ => wire::Effect::Replace,
    }
}
