//! Plans that read no state and ask no backend: RAES's dry run, and `reeve reconcile`.

use std::{
    collections::BTreeSet,
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use reeve_contracts::{PlanScope, Target};
use reeve_planner::{Baseline, Credentials};

use super::plan::Plan;
use crate::{
    changes,
    cli::{Format, Report, Variables},
    exit::{Exit, Failure, Outcome},
    source::Source,
    terminal,
};

const MAX_MANIFEST_BYTES: u64 = 1 << 20;

#[derive(Debug, clap::Args)]
pub(crate) struct Reconcile {
    /// The scenario whose plan stands for what exists
    baseline: PathBuf,
    /// The scenario to plan against it
    candidate: PathBuf,
    #[command(flatten)]
    variables: Variables,
    /// Plan for this backend-manifest-v2 file
    #[arg(long, value_name = "FILE")]
    manifest: Option<PathBuf>,
    #[command(flatten)]
    report: Report,
}

pub(crate) fn plan(args: &Plan) -> Outcome {
    let source = Source::read(&args.build.file)?;
    let target = target(args.manifest.as_deref())?;
    let scenario = source.load(&source.parameters(&args.build.variables)?)?;
    let compiled = reeve_planner::compile(&scenario, &target, &PlanScope::default());
    let diff = compiled.diff(&Baseline::default(), &BTreeSet::new());
    match args.report.format {
        Format::Json => {
            terminal::delivered(compiled.plans(&diff, Credentials::Redacted).write_pretty(&mut io::stdout()))?;
        }
        Format::Text => changes::print_diff(&format!("{}, from an empty snapshot", compiled.scenario_name()), &diff)?,
    }
    if compiled.has_errors() {
        source.show_plan_errors(&scenario, &compiled);
        explain_default(args.manifest.as_deref(), "add --live to plan for a real backend, or name a --manifest");
        return Ok(Exit::Refused);
    }
    if args.strict && !scenario.warnings().is_empty() { Err(super::refused_as_strict()) } else { Ok(Exit::Done) }
}

pub(crate) fn reconcile(args: &Reconcile) -> Outcome {
    let (before, after) = (Source::read(&args.baseline)?, Source::read(&args.candidate)?);
    let target = target(args.manifest.as_deref())?;
    let baseline = before.load(&before.parameters(&args.variables)?)?;
    let candidate = after.load(&after.parameters(&args.variables)?)?;
    let report = reeve_planner::reconcile(&baseline, &candidate, &target);
    match (args.report.format, report.candidate()) {
        (Format::Json, _) => drop(terminal::delivered(report.write_pretty(&mut io::stdout()))?),
        (Format::Text, Some((_, diff))) => {
            changes::print_diff(&format!("{}, against {}", args.candidate.display(), args.baseline.display()), diff)?;
        }
        (Format::Text, None) => {}
    }
    match report.candidate() {
        _ if report.is_reconciled() => return Ok(Exit::Done),
        Some((plan, _)) => after.show_plan_errors(&candidate, plan),
        None => before.show_plan_errors(&baseline, report.baseline()),
    }
    explain_default(args.manifest.as_deref(), "name a backend's with --manifest");
    Ok(Exit::Refused)
}

fn explain_default(manifest: Option<&Path>, remedy: &str) {
    if manifest.is_none() {
        terminal::hint(format_args!("a dry run plans for RAES's default manifest, which admits little; {remedy}"));
    }
}

fn target(manifest: Option<&Path>) -> Result<Target, Failure> {
    let Some(path) = manifest else { return Ok(reeve_planner::default_target()) };
    let cannot = format!("cannot use the manifest {}", path.display());
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(MAX_MANIFEST_BYTES + 1).read_to_end(&mut bytes));
    if read.map_err(|error| Failure::because(Exit::Usage, &cannot, &error))? as u64 > MAX_MANIFEST_BYTES {
        return Err(Failure::new(Exit::Usage, format!("{cannot}: it is larger than 1 MiB")));
    }
    Target::from_manifest_json(&bytes).map_err(|error| Failure::because(Exit::Usage, &cannot, &error))
}
