//! Time that participants and the runtime share.

use super::prelude::*;

words! {
    pub enum TimeDomainKind {
        WallClock = "wall_clock", Monotonic = "monotonic", Simulated = "simulated", Logical = "logical",
        External = "external",
    }

    pub enum TimeVisibility {
        RuntimeOnly = "runtime_only", ParticipantVisible = "participant_visible", EvidenceOnly = "evidence_only",
    }

    pub enum Epoch {
        Unix = "unix", ScenarioStart = "scenario_start", RunStart = "run_start", Unanchored = "unanchored",
        External = "external",
    }

    pub enum ClockAuthority { Runtime = "runtime", Backend = "backend", System = "system", External = "external" }

    pub enum Monotonicity { Strict = "strict", NonDecreasing = "non_decreasing", MayJump = "may_jump" }

    pub enum TimeMappingKind { Identity = "identity", AffineRational = "affine_rational" }

    pub enum Advancement {
        RealTime = "real_time", Dilated = "dilated", Stepped = "stepped", EventDriven = "event_driven",
        ExternallyPaced = "externally_paced",
    }

    pub enum Synchronization {
        None = "none", Authority = "authority", Barrier = "barrier", Conservative = "conservative",
    }

    pub enum ResetBehavior {
        NewSegmentZero = "new_segment_zero", NewSegmentPreserveValue = "new_segment_preserve_value",
        Unsupported = "unsupported",
    }

    pub enum ReplayBehavior {
        RestartFromAnchor = "restart_from_anchor", RestoreRecordedAdvances = "restore_recorded_advances",
        Unsupported = "unsupported",
    }

    pub enum TemporalConstraintKind {
        Precedence = "precedence", Duration = "duration", Window = "window", Deadline = "deadline",
        Cadence = "cadence",
    }
}

record! {
    /// A fraction in its lowest terms.
    pub struct Ratio {
        numerator: i64 [min(1)],
        denominator: i64 [min(1)],
    }
    check = Self::check;

    /// An instant on a [`Clock`].
    pub struct TimeCoordinate {
        tick: i64,
        /// Orders what happens within one tick.
        microstep?: i64 [min(0)],
    }

    /// A scale of time: how long a tick is, and where the count starts.
    pub struct TimeDomain {
        kind: TimeDomainKind,
        tick_period_seconds: Ratio,
        epoch: Epoch,
        visibility: TimeVisibility = TimeVisibility::RuntimeOnly,
        description: String [non_blank()],
    }
    check = Self::check;

    /// A count of one [`TimeDomain`]'s ticks, and who may advance, pause or reset it.
    pub struct Clock {
        time_domain_ref: String [non_blank(), refers(Section::TimeDomains)],
        authority_kind: ClockAuthority,
        authority_ref: String [non_blank()],
        monotonicity: Monotonicity,
        supports_pause?: bool,
        supports_reset?: bool,
        supports_jump?: bool,
        description: String [non_blank()],
    }
    check = Self::check;

    /// Converts the ticks of one time domain to those of another.
    pub struct TimeDomainMapping {
        source_domain_ref: String [non_blank(), refers(Section::TimeDomains)],
        target_domain_ref: String [non_blank(), refers(Section::TimeDomains)],
        mapping_kind: TimeMappingKind,
        scale: Ratio = Ratio::ONE,
        offset_ticks?: i64,
        description: String [non_blank()],
    }
    check = Self::check;

    /// How a clock advances.
    pub struct TimeProgressionPolicy {
        clock_ref: String [non_blank(), refers(Section::Clocks)],
        advancement_mode: Advancement,
        pacing_ratio: Ratio = Ratio::ONE,
        synchronization_mode: Synchronization,
        step_ticks?: Option<i64> [min(1)],
        drift_bound_ticks?: Option<i64> [min(0)],
        reset_behavior: ResetBehavior,
        replay_behavior: ReplayBehavior,
        description: String [non_blank()],
    }
    check = Self::check;

    /// An order, a window, a deadline or the like, on one [`Clock`].
    pub struct TemporalConstraint {
        constraint_kind: TemporalConstraintKind,
        clock_ref: String [non_blank(), refers(Section::Clocks)],
        subject_refs: Vec<String> [min_items(1), non_blank(), unique(), refers_any()],
        start?: Option<TimeCoordinate>,
        end?: Option<TimeCoordinate>,
        duration_ticks?: Option<i64> [min(1)],
        cadence_ticks?: Option<i64> [min(1)],
        description: String [non_blank()],
    }
    check = Self::check;
}

impl Ratio {
    const ONE: Self = Self { numerator: 1, denominator: 1 };

    fn check(&self, check: &mut Check<'_>) {
        let (mut divisor, mut rest) = (self.numerator, self.denominator);
        while rest != 0 {
            (divisor, rest) = (rest, divisor % rest);
        }
        if divisor != 1 {
            let (numerator, denominator) = (self.numerator / divisor, self.denominator / divisor);
            check
                .refuse("", "a ratio must be in its lowest terms")
                .hint(format!("write {numerator} over {denominator}"));
        }
    }
}

impl TimeCoordinate {
    /// What coordinates are compared by.
    pub(crate) fn instant(&self) -> (i64, i64) {
        (self.tick, self.microstep)
    }
}

impl TimeDomain {
    fn check(&self, check: &mut Check<'_>) {
        match self.kind {
            TimeDomainKind::WallClock => {
                check.require(self.epoch == Epoch::Unix, "epoch", "a wall clock counts from `unix`")
            }
            TimeDomainKind::Monotonic => {
                check.require(self.epoch != Epoch::Unix, "epoch", "monotonic time cannot count from `unix`");
            }
            _ => {}
        }
    }
}

impl Clock {
    fn check(&self, check: &mut Check<'_>) {
        let holds = (self.monotonicity == Monotonicity::MayJump) == self.supports_jump;
        check.require(holds, "monotonicity", "`monotonicity: may_jump` and `supports_jump: true` go together");
    }
}

impl TimeDomainMapping {
    fn check(&self, check: &mut Check<'_>) {
        let holds = self.source_domain_ref != self.target_domain_ref;
        check.require(holds, "target_domain_ref", "a time domain cannot be mapped to itself");
        let holds =
            self.mapping_kind != TimeMappingKind::Identity || (self.scale == Ratio::ONE && self.offset_ticks == 0);
        check.require(holds, "mapping_kind", "an `identity` mapping has neither scale nor offset");
    }
}

impl Advancement {
    /// Whether the clock follows real time, at some pace.
    pub(crate) fn is_paced(self) -> bool {
        matches!(self, Self::RealTime | Self::Dilated)
    }
}

impl TimeProgressionPolicy {
    /// Whether the clock is ever set back.
    pub fn resets(&self) -> bool {
        self.reset_behavior != ResetBehavior::Unsupported || self.replay_behavior != ReplayBehavior::Unsupported
    }

    fn check(&self, check: &mut Check<'_>) {
        let holds = (self.advancement_mode == Advancement::Stepped) == self.step_ticks.is_some();
        check.require(holds, "step_ticks", "`advancement_mode: stepped` and `step_ticks` go together");
        let holds = self.advancement_mode.is_paced() || self.pacing_ratio == Ratio::ONE;
        check.require(holds, "pacing_ratio", "only `real_time` and `dilated` time have a `pacing_ratio`");
    }
}

impl TemporalConstraint {
    fn check(&self, check: &mut Check<'_>) {
        if let (Some(start), Some(end)) = (&self.start, &self.end) {
            check.require(start.instant() <= end.instant(), "end", "this is before `start`");
        }
        let kind = self.constraint_kind;
        let (holds, need) = match kind {
            TemporalConstraintKind::Precedence => (self.subject_refs.len() == 2, "exactly two `subject_refs`"),
            TemporalConstraintKind::Duration => (self.duration_ticks.is_some(), "`duration_ticks`"),
            TemporalConstraintKind::Window => (self.start.is_some() && self.end.is_some(), "`start` and `end`"),
            TemporalConstraintKind::Deadline => (self.end.is_some(), "`end`"),
            TemporalConstraintKind::Cadence => (self.cadence_ticks.is_some(), "`cadence_ticks`"),
        };
        check.require(holds, "constraint_kind", &format!("a `{kind}` constraint needs {need}"));
    }
}
