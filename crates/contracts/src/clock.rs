//! The clocks of a time model, as they stand (`time-runtime-state-v1`).

use std::collections::BTreeMap;

use crate::{
    Address, Digest, NonEmpty, Text,
    record::record,
    strict::{Checked, require},
    vocabulary::constant,
};

constant!(Version = "time-runtime-state/v1");

crate::vocabulary! {
    /// Who moves a clock.
    #[non_exhaustive]
    pub enum ClockAuthority { Runtime = "runtime", Backend = "backend", System = "system", External = "external" }
}

crate::vocabulary! {
    #[non_exhaustive]
    pub enum ClockState { Running = "running", Paused = "paused" }
}

crate::vocabulary! {
    #[non_exhaustive]
    pub enum ClockMove {
        Initialize = "initialize",
        Advance = "advance",
        Pause = "pause",
        Resume = "resume",
        Jump = "jump",
        Reset = "reset",
        Replay = "replay",
    }
}

record! {
    /// Every clock of a time model, under its address.
    pub struct TimeState where validate {
        #[serde(default)]
        schema_version: Version,
        pub declaration_digest: Digest,
        pub clocks: BTreeMap<Address, Clock>,
    }

    /// What one clock shows, and the moves that led there.
    pub struct Clock where validate {
        pub clock_address: Address,
        pub time_domain_address: Address,
        pub progression_policy_address: Option<Address>,
        pub authority_kind: ClockAuthority,
        pub authority_ref: Text,
        pub state: ClockState,
        pub coordinate: Reading,
        pub sequence: u64,
        pub history: NonEmpty<ClockEvent>,
    }

    /// What a clock shows. A jump, a reset or a replay begins a new segment.
    #[derive(Copy, PartialOrd, Ord)]
    #[schemars(rename = "ClockReading")]
    pub struct Reading {
        #[serde(default)]
        pub segment: u64,
        pub tick: i64,
        #[serde(default)]
        pub microstep: u64,
    }

    pub struct ClockEvent {
        pub sequence: u64,
        pub kind: ClockMove,
        #[serde(deserialize_with = "Option::deserialize")]
        pub previous: Option<Reading>,
        pub resulting: Reading,
        pub resulting_state: ClockState,
    }
}

impl TimeState {
    fn validate(&self) -> Checked {
        let named = !self.clocks.is_empty() && self.clocks.iter().all(|(name, clock)| *name == clock.clock_address);
        require(named, "clocks", "expected at least one clock, each under its address")
    }
}

impl Clock {
    fn validate(&self) -> Checked {
        let mut latest: Option<&ClockEvent> = None;
        for (index, event) in (0..).zip(self.history.iter()) {
            let follows = event.sequence == index && event.previous == latest.map(|before| before.resulting);
            require(
                follows && event.is_legal(),
                &format!("history[{index}]"),
                "this does not follow from what went before",
            )?;
            latest = Some(event);
        }
        let end = latest.map(|event| (event.sequence, event.resulting, event.resulting_state));
        require(end == Some((self.sequence, self.coordinate, self.state)), "history", "it does not lead to the clock")
    }
}

impl ClockEvent {
    fn is_legal(&self) -> bool {
        let (Some(before), after) = (self.previous, self.resulting) else { return self.kind == ClockMove::Initialize };
        match self.kind {
            ClockMove::Initialize => false,
            ClockMove::Advance => after.segment == before.segment && after > before,
            ClockMove::Pause | ClockMove::Resume => after == before,
            ClockMove::Jump | ClockMove::Reset | ClockMove::Replay => {
                after.segment.checked_sub(1) == Some(before.segment)
            }
        }
    }
}
