//! What an action promises about time.

use crate::{decode::listed, model::prelude::*};

words! {
    pub enum ParticipantTimeDomain {
        EpisodeStep = "episode_step", Scenario = "scenario_time", Simulation = "simulation_time",
        Backend = "backend_time", WallClock = "wall_clock_time",
    }

    pub enum EventPoint {
        Submit = "submit", Start = "start", End = "end", Observed = "observed", Effective = "effective",
        Deadline = "deadline", WindowOpen = "window_open", WindowClose = "window_close", Reset = "reset",
        Replay = "replay",
    }

    pub enum TemporalContractKind {
        Schedule = "schedule", Cadence = "cadence", Deadline = "deadline", Dwell = "dwell", Latency = "latency",
        TimeWindow = "time_window", Timeout = "timeout", Cooldown = "cooldown",
    }

    pub enum TimingDisclosureKind {
        Pacing = "pacing", Dilation = "dilation", Synchronization = "synchronization",
        Serialization = "serialization", UnsupportedGuarantee = "unsupported_guarantee",
    }

    pub enum TimingSupport {
        Exact = "exact", Bounded = "bounded", DisclosedLimitation = "disclosed_limitation",
        Unsupported = "unsupported",
    }
}

record! {
    /// What an action promises about time, such as a deadline or a cooldown.
    pub struct TemporalContract {
        temporal_id: String [non_blank()],
        temporal_kind: TemporalContractKind,
        time_domain: ParticipantTimeDomain,
        clock_authority: String [non_blank()],
        event_points: Vec<EventPoint> [min_items(1), unique()],
        description: String [non_blank()],
        window_ref?: Option<String> [non_blank()],
        duration_ref?: Option<String> [non_blank()],
        reset_boundary?: Option<String> [non_blank()],
        replay_boundary?: Option<String> [non_blank()],
        randomization_basis?: Option<String> [non_blank()],
        ordering_basis: String [non_blank()],
        backend_disclosure_refs: Vec<String> [min_items(1), non_blank(), unique()],
    }
    check = Self::check;

    /// How closely a backend keeps temporal contracts.
    pub struct TimingDisclosure {
        disclosure_id: String [non_blank()],
        disclosure_kind: TimingDisclosureKind,
        support_mode: TimingSupport,
        description: String [non_blank()],
        affected_temporal_ids: Vec<String> [min_items(1), non_blank(), unique()],
        limitations?: Vec<String> [non_blank(), unique()],
    }
    check = Self::check;
}

impl TemporalContractKind {
    /// A contract of this kind has an event point from each of these groups.
    fn needed_points(self) -> &'static [&'static [EventPoint]] {
        use EventPoint::{Deadline, Effective, End, Observed, Start, Submit, WindowClose, WindowOpen};
        match self {
            Self::Schedule => &[&[Submit, Start]],
            Self::TimeWindow => &[&[WindowOpen], &[WindowClose]],
            Self::Deadline => &[&[Deadline], &[End, Observed, Effective]],
            Self::Dwell => &[&[Start, WindowOpen], &[End, WindowClose]],
            Self::Cadence => &[&[Submit, Start, Observed, Effective]],
            Self::Latency | Self::Timeout | Self::Cooldown => &[],
        }
    }
}

impl TemporalContract {
    fn check(&self, check: &mut Check<'_>) {
        use TemporalContractKind::{Cadence, Dwell, Latency, Schedule, TimeWindow};
        let kind = self.temporal_kind;
        for (field, value, is_needed) in [
            ("window_ref", &self.window_ref, matches!(kind, Schedule | TimeWindow | Dwell)),
            ("duration_ref", &self.duration_ref, !matches!(kind, Schedule | TimeWindow)),
            ("reset_boundary", &self.reset_boundary, kind != Schedule),
            ("replay_boundary", &self.replay_boundary, kind != Schedule),
            ("randomization_basis", &self.randomization_basis, matches!(kind, Cadence | TimeWindow)),
        ] {
            check.require(!is_needed || value.is_some(), field, &format!("a `{kind}` contract needs `{field}`"));
        }
        for group in kind.needed_points() {
            if !group.iter().any(|point| self.event_points.contains(point)) {
                let points = listed(group.iter().map(|point| point.as_str()), "or");
                check.refuse("event_points", format!("a `{kind}` contract needs the event point {points}"));
            }
        }
        check.require(
            kind != Latency || self.event_points.len() > 1,
            "event_points",
            "a latency is between two points",
        );
    }
}

impl TimingDisclosure {
    fn check(&self, check: &mut Check<'_>) {
        let holds = self.support_mode == TimingSupport::Exact || !self.limitations.is_empty();
        check.require(holds, "limitations", "support that is not `exact` needs `limitations`");
    }
}
