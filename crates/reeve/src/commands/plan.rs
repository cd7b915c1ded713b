//! `reeve plan`: what `up` would do now.

use reeve_client::wire::{Preview, PreviewDetail, Scenario};
use serde_json::{Value, json};

use crate::{
    backend::BackendArgs,
    build::{self, Request},
    cli::{Format, Place, Plan},
    exit::{Exit, Failure, Outcome},
    patience::awaiting,
    terminal,
};

pub(crate) async fn run(place: &Place, args: Plan) -> Outcome {
    if let Some(out) = &args.out {
        return super::apply::save(place, &args, out).await;
    }
    let mut request = Request::gather(&args.build)?;
    request.scenario.directions = args.aim.directions(&Default::default());
    let detail = if args.report.format == Format::Json { PreviewDetail::Plans } else { PreviewDetail::Changes };
    let preview = awaiting("the plan", preview(place, &args.build.backend, request.scenario.clone(), detail)).await?;
    match args.report.format {
        Format::Json => drop(terminal::document(&envelope(&preview))?),
        Format::Text => drop(terminal::result(build::describe(&preview))?),
    }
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
