//! One rule about what to observe, with its scopes in canonical form.

use reeve_contracts::demand::{Basis, Decision, Mode, Purpose, Selector, Stage, contains};

pub(super) struct Rule {
    pub(super) id: String,
    /// Who makes the rule. A rule inherits only from its own authority.
    pub(super) authority: String,
    pub(super) scope: String,
    pub(super) purpose: Purpose,
    pub(super) mode: Option<Mode>,
    pub(super) selector: Option<Selector>,
    pub(super) collection: Option<Decision>,
    pub(super) retention: Option<Decision>,
    pub(super) export: Option<Decision>,
    pub(super) basis: Option<Basis>,
    pub(super) prohibited_stages: Vec<Stage>,
    pub(super) redaction: Option<String>,
    pub(super) integrity: Option<String>,
    pub(super) required: bool,
}

impl Rule {
    pub(super) fn depth(&self) -> usize {
        self.scope.matches('/').count()
    }

    pub(super) fn mode(&self) -> Option<Mode> {
        self.mode.filter(|mode| *mode != Mode::Inherit)
    }

    pub(super) fn redaction(&self) -> Option<String> {
        self.redaction.clone().filter(|word| word != "inherit")
    }

    pub(super) fn integrity(&self) -> Option<String> {
        self.integrity.clone().filter(|word| word != "inherit")
    }

    pub(super) fn decision(&self, stage: Stage) -> Option<Decision> {
        match stage {
            Stage::Collection => self.collection,
            Stage::Export => self.export,
            Stage::Retention => self.retention,
        }
    }

    /// The decision, if it is one that a narrower rule could overturn.
    pub(super) fn choice(&self, stage: Stage) -> Option<Decision> {
        self.decision(stage).filter(|decision| matches!(decision, Decision::Disable | Decision::Require))
    }

    pub(super) fn prohibits(&self, stage: Stage) -> bool {
        self.prohibited_stages.contains(&stage) || self.decision(stage) == Some(Decision::Forbid)
    }

    /// Whether this has a say about what `selected` selects.
    pub(super) fn governs(&self, selected: &Self) -> bool {
        let is_kin = self.authority == selected.authority;
        let is_wider = || self.scope != selected.scope && contains(&self.scope, &selected.scope);
        match self.selector {
            None => is_kin || self.required || Stage::ALL.iter().any(|stage| self.prohibits(*stage)),
            Some(_) => std::ptr::eq(self, selected) || (is_kin && !self.required && is_wider()),
        }
    }
}
