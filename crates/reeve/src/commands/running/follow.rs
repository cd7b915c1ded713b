//! Starting a run, and following it to its end.

use std::{pin::pin, time::Duration};

use reeve_client::{
    Client,
    wire::{NewRun, StopRun},
};
use reeve_contracts::{
    Diagnostic, OperationId, OperationState, Receipt,
    run::{FiringState, RunEvent, RunHappening, RunReport, RunState, RunSummary},
    truth::Truth,
    workflow::StepLifecycle,
};
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use crate::{
    exit::{Exit, Failure},
    patience::LONGEST_SILENCE,
    report::{narration, styled},
    terminal::{
        self,
        style::{self, Paint, Style},
        words,
    },
};

/// After so many attempts of a step, only the reminders tell of it.
const MOST_ATTEMPTS: u64 = 5;
const MOST_AWAITED: usize = 5;

/// Awaits the end of a short operation, which must succeed.
pub(crate) async fn carried_out(client: &Client, receipt: Receipt) -> Result<(), Failure> {
    let words = |diagnostics: Vec<Diagnostic>| {
        let telling = diagnostics.into_iter().filter(|it| !OperationState::reserves(&it.code));
        telling.map(|it| it.message).collect::<Vec<_>>().join("; ")
    };
    if !receipt.accepted {
        return Err(Failure::new(Exit::Refused, words(receipt.diagnostics)));
    }
    let status = client.wait(receipt.operation_id).await?;
    match (status.state, words(status.diagnostics)) {
        (OperationState::Succeeded, _) => Ok(()),
        (state, why) if why.is_empty() => Err(Failure::new(Exit::Failed, format!("the operation ended as {state}"))),
        (_, why) => Err(Failure::new(Exit::Failed, why)),
    }
}

/// A lab that was `built_by` an operation for one run gets only one, however often this is called.
pub(super) async fn start(client: &Client, speed: f64, built_by: Option<OperationId>) -> Result<RunSummary, Failure> {
    let keyed = built_by.map(|build| client.with_key(&format!("run-after-{build}-at-{speed}")));
    let mut run = NewRun::default();
    run.speed = speed;
    let receipt = keyed.as_ref().unwrap_or(client).start_run(&run).await?;
    let operation = receipt.operation_id;
    carried_out(client, receipt).await?;
    client.run_started_by(operation).await?.ok_or_else(|| Failure::new(Exit::Failed, "the run did not start"))
}

/// Stops a run once `interrupted`. It never resolves unless that fails.
pub(super) async fn stop_when(client: &Client, run: u64, at_once: bool, interrupted: &CancellationToken) -> Failure {
    interrupted.cancelled().await;
    let mut how = StopRun::default();
    how.at_once = at_once;
    match client.stop_run(run, &how).await {
        Ok(_) => std::future::pending().await,
        Err(error) => error.into(),
    }
}

pub(super) async fn in_silence(client: &Client, run: u64) -> Result<(), Failure> {
    let mut page = client.run_events(run, 0).await?;
    while !page.ended {
        page = client.run_events(run, page.next).await?;
    }
    Ok(())
}

/// Prints a line for each thing that happens, and in between what is awaited.
pub(super) async fn aloud(client: &Client, run: &RunSummary) -> Result<(), Failure> {
    let (mut after, mut spoke) = (0, Instant::now());
    loop {
        let mut page = pin!(client.run_events(run.number, after));
        let page = loop {
            tokio::select! {
                biased;
                () = sleep_until(spoke + LONGEST_SILENCE) => {
                    let elapsed = reeve_engine::now().saturating_duration_since(run.started_at);
                    terminal::say(line(elapsed, style::NOTICE, "wait", &awaited(&client.run(run.number).await?)));
                    spoke = Instant::now();
                }
                page = &mut page => break page?,
            }
        };
        let lines: Vec<_> = page.events.iter().filter_map(|event| told(run, event)).collect();
        if !lines.is_empty() {
            terminal::say(lines.join("\n"));
            spoke = Instant::now();
        }
        if page.ended {
            return Ok(());
        }
        after = page.next;
    }
}

fn told(run: &RunSummary, event: &RunEvent) -> Option<String> {
    match &event.happening {
        RunHappening::Attempt { attempt, .. } if *attempt > MOST_ATTEMPTS => return None,
        // The step's own line follows.
        RunHappening::Attempt { truth: Truth::True, note: None, .. } => return None,
        _ => {}
    }
    let told = narration::line(&event.happening)?;
    Some(line(event.at.saturating_duration_since(run.started_at), styled(told.outcome).0, told.topic, &told.text))
}

fn line(elapsed: Duration, style: Style, topic: &str, text: &str) -> String {
    format!("  {:>5}  {:<9}  {}", words::clock(elapsed).paint(style::DIM), topic.paint(style), words::harmless(text))
}

fn awaited(report: &RunReport) -> String {
    let steps = report.workflows.iter().filter(|it| !it.result.workflow_status.is_terminal()).flat_map(|workflow| {
        let running = workflow.result.steps.iter().filter(|(_, step)| step.lifecycle == StepLifecycle::Running);
        running.map(|(name, step)| match step.attempts {
            ..=1 => format!("step {}.{name}", workflow.name),
            attempt => format!("step {}.{name} (attempt {attempt})", workflow.name),
        })
    });
    let events = report.events.iter().chain(&report.by_hand).filter_map(|firing| match firing.state {
        FiringState::Pending => {
            let due = Duration::try_from_secs_f64(firing.due).unwrap_or(Duration::MAX);
            Some(format!("event {} (due at {})", firing.name, words::clock(due)))
        }
        FiringState::Waiting => Some(format!("the assertions of event {}", firing.name)),
        FiringState::Firing => Some(format!("{} to have fired", firing.name)),
        _ => None,
    });
    let pause = (report.summary.state == RunState::Paused).then(|| "the run to be resumed".to_owned());
    let mut all: Vec<_> = pause.into_iter().chain(steps).chain(events).collect();
    if all.len() > MOST_AWAITED {
        let more = all.drain(MOST_AWAITED..).count();
        all.push(format!("and {more} more"));
    }
    if all.is_empty() {
        return "for the stories to end, and the last verdicts".into();
    }
    format!("for {}", all.join(", "))
}
