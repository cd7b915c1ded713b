//! `reeve plan --out` and `reeve apply`: review before apply.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Instant,
};

use clap::Args;
use reeve_client::wire::SavedPlan;
use reeve_contracts::strict;

use super::{
    plan::Plan,
    up::{Goal, see_through},
};
use crate::{
    build::{self, Request},
    cli::{Place, Report},
    exit::{Exit, Failure, Outcome},
    patience::{Interrupt, awaiting},
    source::read_named,
    terminal::{self, words},
};

#[derive(Debug, Args)]
pub(crate) struct Apply {
    /// A file that `reeve plan --out` wrote
    plan: PathBuf,
    #[command(flatten)]
    report: Report,
}

pub(crate) async fn save(place: &Place, args: &Plan, out: &Path) -> Outcome {
    let mut request = Request::gather(&args.build)?;
    request.scenario.directions = args.aim.directions(&Default::default());
    if args.strict && !request.warnings().is_empty() {
        return Err(super::refused_as_strict());
    }
    let holds_something = fs::metadata(out).is_ok_and(|file| file.is_file() && file.len() > 0);
    if holds_something && read(out).is_err() {
        return Err(Failure::new(
            Exit::Usage,
            format!("{} is not a saved plan, so it is left as it is", out.display()),
        ));
    }
    let choice = args.build.backend.choice(place)?;
    let session = place.connect().await?;
    request.scenario.backend = choice.name_for(place, &session.client).await?;
    let saved = awaiting("the plan", session.client.save_plan(&request.scenario)).await;
    let saved = saved.map_err(|error| request.explain_refusal(error, "no plan was saved"))?;

    let text = serde_json::to_string_pretty(&saved).expect("a plan has a JSON form") + "\n";
    fs::write(out, text)
        .map_err(|error| Failure::because(Exit::Unable, format!("cannot write {}", out.display()), &error))?;
    args.report.format.print(&saved, build::describe(&saved.preview))?;
    let command = place.command("apply", &words::quoted(&out.to_string_lossy()));
    terminal::hint(format_args!("once it is reviewed, carry it out with `{command}`"));
    Ok(super::plan::verdict(args, &saved.preview))
}

pub(crate) async fn run(place: &Place, args: Apply, interrupt: &Interrupt) -> Outcome {
    let (saved, file) = (read(&args.plan)?, args.plan.display());
    if saved.environment != place.env.as_str() {
        let why = format!("{file} is a plan for the environment `{}`, and not for `{}`", saved.environment, place.env);
        return Err(Failure::new(Exit::Refused, why).with_hint("name its environment with --env"));
    }
    let elsewhere = || Failure::new(Exit::Refused, format!("no plan was saved in {place}"));
    let session = place.connect_if_used().await?;
    let session = session.ok_or_else(|| elsewhere().with_hint("give the --state or --server that `plan` had"))?;

    let (started, interrupted) = (Instant::now(), interrupt.defer());
    let receipt = crate::progress::admitted("the plan", session.client.apply(&saved), interrupted).await?;
    let again = format!("save a new one with `{}`", place.command("plan", "FILE --out PLAN"));
    if let Some(refusal) = receipt.diagnostics.first().filter(|_| !receipt.accepted) {
        let why = format!("{file} is stale, so nothing was changed: {}", refusal.message);
        return Err(Failure::new(Exit::Refused, why).with_hint(again));
    }
    let name = words::harmless(&saved.preview.scenario_name);
    let is_targeted = saved.preview.is_targeted;
    let goal = Goal { name: &name, source: None, is_targeted, format: args.report.format, started, on_failure: &again };
    see_through(place, &session.client, receipt, interrupted, goal).await
}

fn read(file: &Path) -> Result<SavedPlan, Failure> {
    strict::from_slice(&read_named(file)?).map_err(|why| {
        Failure::new(Exit::Refused, format!("{} is not a saved plan: {why}", file.display()))
            .with_hint("`reeve plan FILE --out PLAN` saves one, and `reeve up FILE` builds a scenario directly")
    })
}
