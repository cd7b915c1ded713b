//! Following an operation to its end, and showing it as it goes.

mod tally;

use std::{collections::BTreeMap, pin::pin, time::Duration};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use reeve_client::{
    Client,
    wire::{HistoryEntry, Request},
};
use reeve_contracts::{Diagnostic, OperationId, OperationState, Receipt, Status};
use tokio::time::{Instant, MissedTickBehavior, interval_at};
use tokio_util::sync::CancellationToken;

use self::tally::Tally;
use crate::{
    exit::{Exit, Failure},
    patience::{LONGEST_SILENCE, awaiting},
    source::Source,
    terminal::{
        self,
        style::{self, Paint},
        words,
    },
};

/// Each failed resource has had its line already; this many are told in full.
const MOST_FAULTS: usize = 10;
/// A warning names this many resources, and counts the rest.
const MOST_NAMED: usize = 3;
/// Why an operation that is first in its queue has not begun.
const UNOWNED: &str = "for an engine to begin it; a lab that is pinned to a host waits for the replica there";
const SPINNER_PERIOD: Duration = Duration::from_millis(100);

/// An operation that has ended, and what was seen of it.
#[derive(Debug)]
pub(crate) struct Followed {
    pub(crate) status: Status,
    pub(crate) tally: Tally,
    interrupted: bool,
}

impl Followed {
    /// What the operation left as it was, without the backend's word that it is there.
    pub(crate) fn unseen(&self) -> impl Iterator<Item = &Diagnostic> {
        self.status.diagnostics.iter().filter(|it| it.code == "runtime.resource-unseen")
    }

    fn warn_of_unseen(&self) {
        let mut by_reason = BTreeMap::<_, Vec<_>>::new();
        for Diagnostic { address, message, .. } in self.unseen() {
            by_reason.entry(message).or_default().push(words::resource(address.trim_start_matches('/')));
        }
        for (why, names) in by_reason.into_iter().take(MOST_FAULTS) {
            let (named, rest) = names.split_at(names.len().min(MOST_NAMED));
            let rest = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
            terminal::warn(words::harmless(&format!("the backend could not see {}{rest}: {why}", named.join(", "))));
        }
    }

    /// Shows why the operation did not succeed, and returns the failure that `outcome` sums it up as.
    pub(crate) fn failure(&self, outcome: &str, source: Option<&Source>) -> Failure {
        let faults = &self.tally.faults;
        for (address, fault) in faults.iter().take(MOST_FAULTS) {
            let subject = address.as_ref().map(|address| words::resource(address.as_str()) + ": ").unwrap_or_default();
            let place = fault.place.as_deref().map(|place| source.map_or(place.into(), |source| source.path_of(place)));
            terminal::error_at(&fault.code, &(subject + &fault.message), place.as_deref(), fault.hint.as_deref());
        }
        let state = self.status.state;
        let unexplained =
            self.status.diagnostics.iter().filter(|it| faults.is_empty() && !OperationState::reserves(&it.code));
        unexplained.take(MOST_FAULTS).for_each(|it| terminal::error_at(&it.code, &it.message, None, None));

        let (exit, why) = match state {
            _ if self.interrupted => (Exit::Interrupted, "it was interrupted"),
            OperationState::Cancelled => (Exit::Failed, "the operation was cancelled"),
            OperationState::Indeterminate => (Exit::Failed, "the operation's outcome is unknown"),
            _ if faults.iter().any(|(_, fault)| fault.host_lacks) => (Exit::Unable, "this host lacks something"),
            _ => (Exit::Failed, "the operation failed"),
        };
        let counts = self.tally.summary().map(|counts| format!(" ({counts})")).unwrap_or_default();
        Failure::new(exit, format!("{outcome}: {why}{counts}"))
    }
}

/// Awaits the answer to a request. Ctrl-C does not drop it: it may be admitted already, and must then be cancelled.
pub(crate) async fn admitted<T>(what: &str, request: impl Future<Output = T>, interrupted: &CancellationToken) -> T {
    let mut request = pin!(awaiting(what, request));
    if let Some(answer) = interrupted.run_until_cancelled(&mut request).await {
        return answer;
    }
    terminal::say(format!(
        "Interrupted: waiting for {what}, to cancel the operation. Press Ctrl-C again to leave now."
    ));
    request.await
}

/// Prints a line as each resource ends. `interrupted` cancels the operation, which is still followed to its end.
pub(crate) async fn follow(
    client: &Client,
    receipt: Receipt,
    interrupted: &CancellationToken,
) -> Result<Followed, Failure> {
    if !receipt.accepted {
        let reasons: Vec<_> = receipt.diagnostics.into_iter().map(|diagnostic| diagnostic.message).collect();
        return Err(Failure::new(Exit::Refused, reasons.join("; ")).with_hint("nothing was changed; run it again"));
    }
    let id = receipt.operation_id;
    let mut screen = Screen::new();
    let mut tally = Tally::default();
    let mut heartbeat = interval_at(Instant::now() + LONGEST_SILENCE, LONGEST_SILENCE);
    heartbeat.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let (mut cancelled, mut after) = (false, 0);
    screen.print(ahead(client, id).await?);

    loop {
        let mut page = pin!(client.events(id, after));
        let page = loop {
            tokio::select! {
                page = &mut page => break page?,
                () = interrupted.cancelled(), if !cancelled => {
                    cancelled = true;
                    screen.print(["Interrupted: finishing what is in flight. Press Ctrl-C again to leave now.".into()]);
                    client.cancel(id).await?;
                }
                _ = heartbeat.tick() => match tally.is_running() {
                    true => screen.remind(tally.awaited()),
                    false => screen.print([ahead(client, id).await?.unwrap_or_else(|| wait_line(UNOWNED))]),
                },
            }
        };
        screen.print(page.events.into_iter().filter_map(|event| tally.record(event)));
        screen.show(&tally);
        if page.ended {
            let followed = Followed { status: client.operation(id).await?, tally, interrupted: cancelled };
            drop(screen);
            followed.warn_of_unseen();
            return Ok(followed);
        }
        after = page.next;
    }
}

/// The line that names the operation that `id` is queued behind, if it is.
async fn ahead(client: &Client, id: OperationId) -> Result<Option<String>, Failure> {
    let queue = client.standing().await?.operations;
    let is_queued = queue.iter().skip(1).any(|entry| entry.status.operation_id == id);
    Ok(queue.first().filter(|_| is_queued).map(|first| {
        let (other, actor) = (first.status.operation_id, &first.status.context.actor_id);
        wait_line(&format!("for operation {other} ({}, by {actor}) to end", request(first)))
    }))
}

fn wait_line(what: &str) -> String {
    format!("  {}  {}", "wait".paint(style::NOTICE), words::harmless(what))
}

/// `up lab`, `down`, `provisioning lab`.
pub(crate) fn request(entry: &HistoryEntry) -> String {
    let verb = match entry.request {
        Request::Raes => entry.status.context.operation_kind.as_str(),
        ours => ours.as_str(),
    };
    entry
        .subject
        .as_ref()
        .or(entry.scenario_name.as_ref())
        .map_or_else(|| verb.to_owned(), |name| format!("{verb} {name}"))
}

/// Lines that stay, above one that is redrawn if stderr is a terminal.
struct Screen(ProgressBar);

impl Screen {
    fn new() -> Self {
        let style = ProgressStyle::with_template("  {spinner:.cyan} {elapsed:>3.dim}  {wide_msg}");
        let bar = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear).with_message("starting");
        bar.set_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()));
        if !bar.is_hidden() {
            bar.enable_steady_tick(SPINNER_PERIOD);
        }
        Self(bar)
    }

    fn print(&mut self, lines: impl IntoIterator<Item = String>) {
        let lines: Vec<String> = lines.into_iter().collect();
        if !lines.is_empty() {
            self.0.suspend(|| terminal::say(lines.join("\n")));
        }
    }

    fn show(&mut self, tally: &Tally) {
        if !self.0.is_hidden() {
            self.0.set_message(tally.headline());
        }
    }

    /// Prints what is awaited, where the redrawn line does not say it already.
    fn remind(&mut self, lines: Vec<String>) {
        if self.0.is_hidden() {
            self.print(lines);
        }
    }
}
