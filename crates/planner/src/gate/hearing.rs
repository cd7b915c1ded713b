//! One resource's concerns, each held to its authority.

use reeve_contracts::{AuthorityMode, Explicitness, Origin, Provenance, SubstrateConstraint, Target};
use serde_json::Value;

use super::{Evidence, Judged, evidence::Testimony, payloads::Payloads};
use crate::{authority::Entry, runtime::Verdict};

const OUTSIDE: &str = "was not realized as the scenario allows";

pub(super) struct Hearing<'a> {
    pub(super) target: &'a Target,
    /// `None` before any effect, when there is nothing to see yet.
    pub(super) testimony: Option<Testimony<'a>>,
    /// Only if the backend returned something other than the plan.
    pub(super) payloads: Option<Payloads>,
    pub(super) provenance: Vec<Provenance>,
    pub(super) evidence: Vec<Evidence>,
}

impl Hearing<'_> {
    pub(super) fn substrate(&mut self, constraint: &SubstrateConstraint) -> Judged<()> {
        let mechanism = self.target.envelope().ok_or("a backend with no envelope cannot realize a node")?.substrate();
        if !constraint.admits(mechanism) {
            return Err("the node's substrate is not one that the scenario allows");
        }
        if let Some((seen, observation)) = self.testimony.and_then(Testimony::substrate) {
            if seen != mechanism {
                return Err("the node's substrate is not the one that the backend declares");
            }
            self.evidence.push(Evidence::new(constraint.field_path.clone(), observation));
        }
        let exact = constraint.posture == AuthorityMode::Exact;
        self.provenance.push(Provenance::new(
            constraint.address.clone(),
            &constraint.field_path,
            &constraint.concern,
            explicitness(constraint.posture),
            if exact { Origin::AuthorDeclared } else { Origin::BackendRealized },
            Some(constraint.governing_scope.clone()),
        ));
        Ok(())
    }

    pub(super) fn concern(&mut self, entry: &Entry<'_>) -> Judged<()> {
        let returned = match &mut self.payloads {
            Some(payloads) => payloads.judge(entry, self.target)?,
            None => Verdict::AsPlanned,
        };
        let is_chosen = matches!(returned, Verdict::Within);
        let origin = match (returned, self.judge_system(entry, is_chosen)?) {
            (Verdict::Outside, _) | (_, Verdict::Outside) => return Err(OUTSIDE),
            (Verdict::Within, _) | (_, Verdict::Within) => Origin::BackendRealized,
            _ if entry.is_written() => entry.origin,
            // Nothing was asked for, and nothing was added.
            _ => return Ok(()),
        };
        if let Some(testimony) = self.testimony {
            // One observation serves the three concerns of an operating system.
            let evidence = testimony.corroborate(entry, self.target)?;
            self.evidence.extend(evidence.filter(|evidence| self.evidence.last() != Some(evidence)));
        }
        self.provenance.push(Provenance::new(
            entry.address.clone(),
            entry.field_path(),
            entry.concern.kind,
            explicitness(entry.mode),
            origin,
            entry.governing_scope.as_deref().map(str::to_owned),
        ));
        Ok(())
    }

    /// An operating system is what was seen inside the node, whatever the plan says.
    fn judge_system(&self, entry: &Entry<'_>, is_chosen: bool) -> Judged<Verdict> {
        let named = entry.scope.is_some();
        let is_asked = entry.concern.is_operating_system() && (named || entry.mode == AuthorityMode::Open);
        let Some(testimony) = self.testimony.filter(|_| is_asked) else { return Ok(Verdict::AsPlanned) };
        let choice = self.payloads.as_ref().filter(|_| is_chosen).and_then(|payloads| payloads.accepted(entry));
        match testimony.system(entry.concern.kind) {
            None if named => Err("came with no observed value"),
            None => Ok(Verdict::AsPlanned),
            Some(seen) if choice.is_some_and(|choice| choice != seen) => Err("is not what was seen in the node"),
            Some(seen) => Ok(judge_scalar(entry, &seen.into())),
        }
    }
}

pub(super) fn judge_scalar(entry: &Entry<'_>, value: &Value) -> Verdict {
    let within_bounds = || {
        entry.bounds.iter().all(|bound| bound.domain.contains(value))
            && entry.constraint.is_none_or(|(document, _)| document.admits(value))
    };
    match entry.mode {
        AuthorityMode::Open if value.is_string() && entry.planned != Some(value) => Verdict::Within,
        _ if entry.planned == Some(value) => Verdict::AsPlanned,
        AuthorityMode::Constrained if !entry.unbounded && within_bounds() => Verdict::Within,
        _ => Verdict::Outside,
    }
}

pub(super) fn explicitness(mode: AuthorityMode) -> Explicitness {
    match mode {
        AuthorityMode::Exact | AuthorityMode::Closed => Explicitness::Exact,
        AuthorityMode::Constrained => Explicitness::Constrained,
        AuthorityMode::Open => Explicitness::Open,
    }
}
