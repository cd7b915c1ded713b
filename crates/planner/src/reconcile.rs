//! What would change between two scenarios, with nothing built.

use std::{collections::BTreeSet, io};

use reeve_contracts::{ChangeAction, Diagnostic, PlanScope, Resource, Target};
use reeve_sdl::Scenario;
use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};

use crate::{Compiled, Diff, Step, compile, wire};

/// The report of planning one scenario against the plan of another.
#[derive(Debug)]
pub struct Reconciliation {
    baseline: Compiled,
    /// A baseline with errors is never reconciled.
    candidate: Option<(Compiled, Diff)>,
}

/// Plans `baseline`, takes that plan for the snapshot, and plans `candidate` against it.
pub fn reconcile(baseline: &Scenario, candidate: &Scenario, target: &Target) -> Reconciliation {
    let baseline = compile(baseline, target, &PlanScope::default());
    let candidate = (!baseline.has_errors()).then(|| {
        let candidate = compile(candidate, target, &PlanScope::default());
        let diff = candidate.diff(&baseline.resources().iter().collect(), &BTreeSet::new());
        (candidate, diff)
    });
    Reconciliation { baseline, candidate }
}

impl Reconciliation {
    /// The scenario whose plan stands for what exists.
    pub fn baseline(&self) -> &Compiled {
        &self.baseline
    }

    /// The candidate and the way to it, unless the baseline has errors.
    pub fn candidate(&self) -> Option<(&Compiled, &Diff)> {
        self.candidate.as_ref().map(|(candidate, diff)| (candidate, diff))
    }

    /// Whether neither scenario has an error.
    pub fn is_reconciled(&self) -> bool {
        self.candidate().is_some_and(|(candidate, _)| !candidate.has_errors())
    }

    /// Writes the report as indented JSON, as `reeve reconcile --format json` prints it.
    pub fn write_pretty(&self, writer: &mut dyn io::Write) -> io::Result<()> {
        wire::write_pretty(writer, self)
    }
}

impl Serialize for Reconciliation {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (candidate, diff) = self.candidate().unzip();
        let status = match candidate {
            None => "baseline_rejected",
            Some(candidate) if candidate.has_errors() => "candidate_rejected",
            Some(_) => "reconciled",
        };
        let mut baseline = summary(&self.baseline);
        baseline["snapshot"] = candidate.map(|_| snapshot(&self.baseline)).into();
        serializer.collect_map([
            ("status", status.into()),
            ("snapshot_kind", "planned-state-projection".into()),
            ("baseline", baseline),
            ("candidate", candidate.map(summary).into()),
            ("actions", diff.map(actions).into()),
            ("operations", diff.map(|diff| diff.steps().iter().map(operation).collect::<Value>()).into()),
        ])
    }
}

fn summary(compiled: &Compiled) -> Value {
    // RAES lists what the compiler found, and then all that the planner found, which includes it.
    let repeated = compiled.findings[compiled.compile_findings.clone()].iter().map(|finding| &finding.diagnostic);
    let diagnostics: Vec<&Diagnostic> = repeated.chain(compiled.diagnostics()).collect();
    json!({ "scenario_name": compiled.scenario_name(), "diagnostics": diagnostics })
}

fn snapshot(compiled: &Compiled) -> Value {
    let mut resources: Vec<&Resource> = compiled.resources().iter().collect();
    resources.sort_unstable_by_key(|resource| &resource.address);
    let entry = |resource: &&Resource| {
        json!({
            "address": resource.address,
            "domain": resource.domain(),
            "resource_type": resource.resource_type,
            "ordering_dependencies": resource.ordering_dependencies,
            "refresh_dependencies": resource.refresh_dependencies,
            "profile_binding_ids": [],
        })
    };
    let mut snapshot = json!({ "entry_count": resources.len() });
    snapshot["entries"] = resources.iter().map(entry).collect();
    snapshot
}

fn actions(diff: &Diff) -> Map<String, Value> {
    let count = |action| diff.steps().iter().filter(|step| step.action == action).count();
    ChangeAction::ALL.iter().map(|&action| (action.to_string(), count(action).into())).collect()
}

fn operation(Step { action, resource, .. }: &Step) -> Value {
    json!({
        "domain": resource.domain(),
        "address": resource.address,
        "resource_type": resource.resource_type,
        "action": action,
    })
}
