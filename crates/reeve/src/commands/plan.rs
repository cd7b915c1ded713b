//! `reeve plan`: what `up` would do now.

use std::path::PathBuf;

use reeve_client::wire::{Preview, PreviewDetail, Scenario};
use serde_json::{Value, json};

use crate::{
    backend::BackendArgs,
    build::{self, Request},
    cli::{Build, Format, Place, Report},
    directions::Aim,
    exit::{Exit, Failure, Outcome},
    patience::awaiting,
    terminal,
};

#[derive(Debug, clap::Args)]
pub(crate) struct Plan {
    #[command(flatten)]
    pub(super) build: Build,
    #[command(flatten)]
    pub(super) aim: Aim,
    /// Make a dry run for this backend-manifest-v2 file, from an empty snapshot
    #[arg(long, value_name = "FILE", conflicts_with_all = ["live", "backend", "options", "images", "allow", "stand_in", "target", "replace"])]
    pub(super) manifest: Option<PathBuf>,
    /// With `--format json`, describe the real plan instead of the dry run
    #[arg(long)]
    pub(super) live: bool,
    /// Save the real plan in this file, for `reeve apply`. It holds no secret
    #[arg(long, value_name = "FILE", conflicts_with = "manifest")]
    pub(super) out: Option<PathBuf>,
    /// Exit 5 if `up` would change anything
    #[arg(long, conflicts_with = "manifest")]
    pub(super) check: bool,
    /// Refuse a file that has warnings
    #[arg(long)]
    pub(super) strict: bool,
    #[command(flatten)]
    pub(super) report: Report,
}

impl Plan {
    /// `--format json` alone means what it means to RAES. A backend's options ask for the real plan.
    pub(super) fn is_dry_run(&self) -> bool {
        let names_backend = self.live
            || self.check
            || self.out.is_some()
            || self.build.backend.is_given()
            || self.build.stand_in
            || self.aim.is_given();
        self.manifest.is_some() || (self.report.format == Format::Json && !names_backend)
    }
}

pub(crate) async fn run(place: &Place, args: Plan) -> Outcome {
    if let Some(out) = &args.out {
        return super::apply::save(place, &args, out).await;
    }
    let mut request = Request::gather(&args.build)?;
    request.scenario.directions = args.aim.directions(&Default::default());
    let detail = if args.report.format == Format::Json { PreviewDetail::Plans } else { PreviewDetail::Changes };
    let preview = awaiting("the plan", preview(place, &args.build.backend, request.scenario.clone(), detail)).await?;
    args.report.format.print(&envelope(&preview), build::describe(&preview))?;
    if args.report.format == Format::Text && request.has_rules() && build::changes_only_rules(&preview) {
        terminal::result(
            "No resource differs, but the files or options do. `up` puts them in force for later runs and episodes; \
             a live episode keeps its old rules.",
        )?;
    }
    // A mistake that RAES lets pass has been shown as a warning, and stops only `up`.
    if preview.obstacles.iter().any(|obstacle| !obstacle.is_warning) {
        return Err(
            request.explain_obstacles(&format!("`up` cannot build this on {}", preview.backend), &preview.obstacles)
        );
    }
    if args.strict && !request.warnings().is_empty() {
        Err(super::refused_as_strict())
    } else {
        Ok(verdict(&args, &preview))
    }
}

pub(super) fn verdict(args: &Plan, preview: &Preview) -> Exit {
    if args.check && build::news(preview).next().is_some() { Exit::No } else { Exit::Done }
}

async fn preview(
    place: &Place,
    backend: &BackendArgs,
    mut scenario: Scenario,
    detail: PreviewDetail,
) -> Result<Preview, Failure> {
    let choice = backend.choice(place)?;
    if let Some(session) = place.connect_if_used().await? {
        scenario.backend = choice.name_for(place, &session.client).await?;
        return Ok(session.client.preview(&scenario, detail).await?);
    }
    let (config, state) = (backend.open().await?.config(), place.state_directory()?);
    Ok(reeve_api::preview_without_state(&config, &state, &place.env, scenario, detail).await?)
}

/// RAES's envelope, and after it what only a real plan has.
fn envelope(preview: &Preview) -> Value {
    let mut envelope = preview.plans.as_ref().and_then(|plans| plans.parse().ok()).unwrap_or_else(|| json!({}));
    envelope["backend"] = json!(preview.backend);
    envelope["revision"] = json!(preview.revision);
    envelope["changes"] = json!(preview.changes);
    envelope
}
