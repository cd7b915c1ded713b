//! Many runs of one scenario, and how often each thing passed.

use std::{collections::BTreeMap, fmt};

use reeve_contracts::run::RunOutcome;
use serde::Serialize;

use super::{
    Record, Sheet,
    sheet::{Kind, Score},
};

/// The normal quantile of a two-sided 95% interval.
const Z: f64 = 1.959_963_984_540_054;

#[derive(Debug)]
pub(crate) struct Series {
    pub(super) scenario: String,
    /// By objective, the agent whose it is.
    pub(super) owners: BTreeMap<String, String>,
    /// More than `trials` has, if it was interrupted.
    pub(super) asked: usize,
    pub(super) trials: BTreeMap<usize, Trial>,
    /// The first copy to end that did not pass, which is the only one to be shown in full.
    pub(super) specimen: Option<(usize, Record)>,
}

/// What became of one copy.
#[derive(Debug)]
pub(crate) struct Trial {
    pub(crate) environment: String,
    pub(crate) sheet: Sheet,
}

/// The share that passed, of those with a verdict.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub(super) struct Rate {
    #[serde(flatten)]
    pub(super) score: Score,
    /// `None`, like the interval, if none had a verdict.
    pub(super) rate: Option<f64>,
    /// Wilson's, at 95%.
    pub(super) interval: Option<[f64; 2]>,
}

impl Series {
    pub(crate) fn new(scenario: &str, owners: BTreeMap<String, String>, asked: usize) -> Self {
        Self { scenario: scenario.to_owned(), owners, asked, trials: BTreeMap::new(), specimen: None }
    }

    pub(crate) fn add(&mut self, copy: usize, trial: Trial, record: Option<Record>) {
        if self.specimen.is_none() && trial.sheet.outcome != Some(RunOutcome::Passed) {
            self.specimen = record.map(|record| (copy, record));
        }
        self.trials.insert(copy, trial);
    }

    pub(crate) fn ended(&self) -> usize {
        self.trials.len()
    }

    /// The worst of its copies'.
    pub(crate) fn outcome(&self) -> RunOutcome {
        match self.overall().score {
            Score { no_verdict: 1.., .. } => RunOutcome::NoVerdict,
            _ if self.ended() < self.asked => RunOutcome::NoVerdict,
            Score { failed: 1.., .. } => RunOutcome::Failed,
            _ => RunOutcome::Passed,
        }
    }

    pub(super) fn overall(&self) -> Rate {
        Rate::of(self.trials.values().filter_map(|trial| trial.sheet.outcome).collect())
    }

    /// For each root workflow, or each objective. A copy that never ran gave it no verdict.
    pub(super) fn rates(&self, kind: Kind) -> BTreeMap<&str, Rate> {
        let mut outcomes = BTreeMap::<_, Vec<_>>::new();
        for check in self.trials.values().flat_map(|trial| trial.sheet.of_kind(kind)) {
            outcomes.entry(check.name.as_str()).or_default().extend(check.outcome);
        }
        let rate = |score: Score| Rate::of(Score { no_verdict: self.ended() - score.passed - score.failed, ..score });
        outcomes.into_iter().map(|(name, outcomes)| (name, rate(outcomes.into_iter().collect()))).collect()
    }

    /// Each rate under its label, with that of whole runs last.
    pub(super) fn labelled_rates(&self) -> Vec<(String, Rate)> {
        let of = |kind: Kind| {
            self.rates(kind).into_iter().map(move |(name, rate)| (format!("{} {name}", kind.noun()), rate))
        };
        of(Kind::Workflow).chain(of(Kind::Objective)).chain([("the whole run".to_owned(), self.overall())]).collect()
    }
}

impl Rate {
    pub(super) fn of(score: Score) -> Self {
        let decided = (score.passed + score.failed) as f64;
        let rate = (decided > 0.0).then(|| score.passed as f64 / decided);
        let interval = rate.map(|rate| {
            let weight = Z * Z / decided;
            let spread = (weight * rate * (1.0 - rate) + weight * weight / 4.0).sqrt();
            let bound = |sign: f64| (rate + weight / 2.0 + sign * spread) / (1.0 + weight);
            // Rounding would leave the ends a hair inside or outside 0 and 1.
            [if score.passed == 0 { 0.0 } else { bound(-1.0) }, if score.failed == 0 { 1.0 } else { bound(1.0) }]
        });
        Self { score, rate, interval }
    }
}

/// `80.0% (49.0% to 94.3%)`.
impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.rate.zip(self.interval) {
            Some((rate, [low, high])) => {
                write!(f, "{:.1}% ({:.1}% to {:.1}%)", rate * 100.0, low * 100.0, high * 100.0)
            }
            None => f.write_str("none"),
        }
    }
}
