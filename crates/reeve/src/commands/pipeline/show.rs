//! Looking at pipelines' runs.

use reeve_client::{
    Client,
    wire::pipelines::{
        PipelineEvent, PipelineEventKind as Kind, PipelineRunQuery, PipelineRuns, PipelineStatus, PipelineSummary,
    },
};
use serde_json::json;

use crate::{
    cli::{Format, Place},
    engine::Session,
    exit::{Exit, Failure, Outcome},
    patience::awaiting,
    terminal::{
        self, Reader, Table,
        style::{self, Paint, Style},
        words,
    },
};

pub(super) async fn connect(place: &Place) -> Result<Session, Failure> {
    let unused = || Failure::new(Exit::Refused, format!("no pipeline has run in {}", place.whereabouts()));
    place.connect_if_used().await?.ok_or_else(unused)
}

fn styled(status: PipelineStatus) -> (Style, String) {
    let style = match status {
        PipelineStatus::Success => style::GOOD,
        PipelineStatus::Failed | PipelineStatus::Rejected => style::BAD,
        PipelineStatus::Running | PipelineStatus::Cancelled => style::NOTICE,
        _ => style::DIM,
    };
    (style, status.to_string())
}

pub(super) fn headline(
    PipelineSummary { pipeline, status, started_at, ended_at, usage, .. }: &PipelineSummary,
) -> String {
    let took = ended_at.unwrap_or_else(|| jiff::Timestamp::now().into()).saturating_duration_since(*started_at);
    let spent = [
        (usage.model_calls > 0).then(|| words::count(usage.model_calls as usize, "model call")),
        (usage.tokens > 0).then(|| words::count(usage.tokens as usize, "token")),
        (usage.micro_usd > 0).then(|| format!("${:.4}", usage.micro_usd as f64 / 1e6)),
    ];
    let figures: Vec<_> = spent.into_iter().flatten().chain([words::duration(took)]).collect();
    format!("{}: {}, {}.", words::harmless(pipeline).bold(), status.paint(styled(*status).0), figures.join(", "))
}

fn line(PipelineEvent { kind, stage, text, .. }: &PipelineEvent) -> String {
    let style = match kind {
        Kind::PipelineComplete | Kind::StageComplete => style::GOOD,
        Kind::PipelineFailed | Kind::StageFailed => style::BAD,
        Kind::StageRetry | Kind::GroupIteration | Kind::Warning | Kind::PipelineRecovered => style::NOTICE,
        _ => style::DIM,
    };
    let said: Vec<_> = stage.iter().chain(text).map(|it| words::harmless(it).replace('\n', " ")).collect();
    let width = if said.is_empty() { 0 } else { 19 };
    format!("{:<width$}{}", kind.as_str().paint(style), said.join(": "))
}

/// Says what happens to a run's stages until it ends.
pub(super) async fn narrate(client: &Client, id: &str) -> Result<(), Failure> {
    let (mut after, mut running) = (0, Vec::new());
    loop {
        let awaited = if running.is_empty() { "the pipeline".to_owned() } else { running.join(", ") };
        let news = async {
            loop {
                match client.pipeline_events(id, after).await {
                    Ok(page) if page.events.is_empty() && !page.ended => {}
                    page => return page,
                }
            }
        };
        let page = awaiting(&awaited, news).await?;
        for event in &page.events {
            match event.kind {
                Kind::PipelineStart | Kind::PipelineComplete | Kind::PipelineFailed => continue,
                Kind::StageStart => running.extend(event.stage.as_deref().map(words::harmless)),
                Kind::StageComplete | Kind::StageFailed => running.retain(|stage| Some(stage) != event.stage.as_ref()),
                _ => {}
            }
            terminal::say(format_args!("  {}", line(event)));
        }
        if page.ended {
            return Ok(());
        }
        after = page.next;
    }
}

pub(super) async fn logs(place: &Place, id: &str, follow: bool, format: Format) -> Outcome {
    let (session, mut after, mut events) = (connect(place).await?, 0, Vec::new());
    let (client, asked_at) = (&session.client, jiff::Timestamp::now().into());
    loop {
        let page = if follow {
            client.pipeline_events(id, after).await?
        } else {
            client.pipeline_events_so_far(id, after).await?
        };
        for event in &page.events {
            let reader = match format {
                Format::Json if follow => terminal::document_on_a_line(event)?,
                Format::Json => {
                    events.push(event.clone());
                    Reader::Present
                }
                Format::Text => {
                    terminal::line(format_args!("{}  {}", words::moment(event.at).paint(style::DIM), line(event)))?
                }
            };
            if reader == Reader::Gone {
                return Ok(Exit::Done);
            }
        }
        if page.ended || (!follow && page.events.last().is_none_or(|last| last.at >= asked_at)) {
            session.close().await;
            if format == Format::Json && !follow {
                terminal::document(&json!({ "events": events }))?;
            }
            return Ok(Exit::Done);
        }
        after = page.next;
    }
}

pub(super) async fn runs(place: &Place, format: Format) -> Outcome {
    let mut listed = PipelineRuns::default();
    if let Some(session) = place.connect_if_used().await? {
        listed = session.client.pipeline_runs(&PipelineRunQuery::default()).await?;
        session.close().await;
    }
    let mut table = Table::with_headings(["RUN", "PIPELINE", "STATUS", "STARTED (UTC)", "ERROR"]);
    for run in &listed.runs {
        let plain = |text: String| (style::PLAIN, text);
        let error = run.error.map(|error| error.to_string()).unwrap_or_default();
        table.push([
            plain(run.id.clone()),
            plain(run.pipeline.clone()),
            styled(run.status),
            plain(words::moment(run.started_at)),
            plain(error),
        ]);
    }
    format.list(&listed, table, format_args!("No pipeline has run in {}.", place.whereabouts()))?;
    Ok(Exit::Done)
}

pub(super) async fn status(place: &Place, id: &str, format: Format) -> Outcome {
    let session = connect(place).await?;
    let run = session.client.pipeline_run(id).await?;
    session.close().await;
    if format == Format::Json {
        return terminal::document(&run).map(|()| Exit::Done);
    }
    let mut table = Table::with_headings(["STAGE", "STATUS", "ATTEMPTS", "BY", "NOTE"]);
    for stage in &run.stages {
        let name = stage
            .group
            .as_ref()
            .map_or_else(|| stage.name.clone(), |group| format!("{group}.{}/{}", stage.iteration, stage.name));
        let by = stage.attempts.last().and_then(|last| match &last.runs[..] {
            _ if last.agent.is_some() => last.agent.clone(),
            [] => None,
            [only] => Some(only.clone()),
            several => Some(words::count(several.len(), "run")),
        });
        let note = stage.reason.clone().or(stage.is_reused.then(|| "reused".into()));
        let [name, attempts, by, note] = [Some(name), Some(stage.attempts.len().to_string()), by, note]
            .map(|text| (style::PLAIN, text.unwrap_or_default()));
        table.push([name, styled(stage.status), attempts, by, note]);
    }
    terminal::result(format_args!("{}\n{table}", headline(&run.summary))).map(|()| Exit::Done)
}

pub(super) async fn history(place: &Place, id: &str) -> Outcome {
    let session = connect(place).await?;
    terminal::document(&session.client.pipeline_history(id).await?)?;
    session.close().await;
    Ok(Exit::Done)
}

pub(super) async fn cancel(place: &Place, id: &str) -> Outcome {
    let session = connect(place).await?;
    terminal::result(headline(&awaiting("the run to end", session.client.cancel_pipeline_run(id)).await?))?;
    session.close().await;
    Ok(Exit::Done)
}
