//! Reading all that a report shows of one run, within bounds that hold however long the run was.

use std::{
    collections::{BTreeMap, HashSet, VecDeque},
    time::Duration,
};

use reeve_client::{Client, Error};
use reeve_contracts::{
    Digest, Timestamp, Waiver,
    run::{Evidence, RunEvent, RunHappening, RunReport},
};

use super::agents::{self, Episode};

/// A report has this many lines of a log's beginning, and as many of its end.
const LINES_AT_EACH_END: usize = 1000;
const MOST_RECORDS: usize = 1000;
const MOST_OUTPUT_BYTES: usize = 16 << 20;
/// How long a server's rate limit is given to refill.
const BREATHER: Duration = Duration::from_secs(1);

#[derive(Debug)]
pub(crate) struct Record {
    pub(crate) report: RunReport,
    pub(super) environment: String,
    /// `None` if the reader may not know.
    pub(super) ground: Option<Ground>,
    pub(super) log: Vec<RunEvent>,
    pub(super) lines_left_out: usize,
    pub(super) evidence: BTreeMap<Digest, Evidence>,
    /// Those that the report and `log` cite, and `evidence` lacks.
    pub(super) records_left_out: usize,
    pub(crate) episodes: Vec<Episode>,
    /// How the lab was not as new, if the command that made the run says so.
    pub(super) caveats: Vec<String>,
}

/// What a run ran on.
#[derive(Debug, Clone)]
pub(crate) struct Ground {
    pub(crate) backend: String,
    pub(crate) not_realized: Vec<Waiver>,
}

impl Ground {
    /// Of the lab as it is now.
    pub(crate) async fn current(client: &Client) -> Result<Self, Error> {
        let standing = client.standing().await?;
        Ok(Self { backend: standing.backend.unwrap_or_default(), not_realized: standing.not_realized })
    }
}

impl Record {
    pub(crate) async fn read(
        client: &Client,
        environment: &str,
        run: u64,
        ground: Option<Ground>,
    ) -> Result<Self, Error> {
        let report = client.run(run).await?;
        let (mut log, mut end, mut lines_left_out) = (Vec::new(), VecDeque::new(), 0);
        let mut after = 0;
        loop {
            let page = client.run_events_so_far(run, after).await?;
            if page.events.is_empty() {
                break;
            }
            after = page.next;
            let mut events = page.events.into_iter();
            log.extend(events.by_ref().take(LINES_AT_EACH_END - log.len()));
            end.extend(events);
            lines_left_out += end.drain(..end.len().saturating_sub(LINES_AT_EACH_END)).count();
        }
        log.extend(end);

        let mut seen = HashSet::new();
        // What the verdicts rest on comes first, and then the latest.
        let cited = cited_by_report(&report).chain(log.iter().rev().flat_map(cited_by_event).copied());
        let cited: Vec<_> = cited.filter(|digest| seen.insert(*digest)).collect();
        let evidence = as_much_as_fits(client, &cited).await?;
        let records_left_out = cited.len() - evidence.len();
        let (environment, episodes, caveats) = (environment.into(), Vec::new(), Vec::new());
        Ok(Self { report, environment, ground, log, lines_left_out, evidence, records_left_out, episodes, caveats })
    }

    pub(crate) fn with_caveats(self, caveats: Vec<String>) -> Self {
        Self { caveats, ..self }
    }

    /// Adds the agents' episodes of the run, and any that ended between `since` and its start.
    pub(crate) async fn with_episodes(self, client: &Client, since: Option<Timestamp>) -> Result<Self, Error> {
        let started = self.report.summary.started_at;
        let episodes =
            agents::episodes(client, since.map_or(started, |since| since.min(started)), self.until()).await?;
        Ok(Self { episodes, ..self })
    }

    /// Its end, or else the present.
    pub(super) fn until(&self) -> Timestamp {
        self.report.summary.ended_at.unwrap_or_else(|| jiff::Timestamp::now().into())
    }

    pub(super) fn since_start(&self, at: Timestamp) -> Duration {
        at.saturating_duration_since(self.report.summary.started_at)
    }
}

async fn as_much_as_fits(client: &Client, cited: &[Digest]) -> Result<BTreeMap<Digest, Evidence>, Error> {
    let (mut found, mut bytes) = (BTreeMap::new(), 0);
    for &digest in cited.iter().take(MOST_RECORDS) {
        let record = match evidence(client, digest).await {
            Ok(Some(record)) => record,
            Ok(None) => continue,
            // A role that may not read a node's output still gets the rest.
            Err(Error::Refused { status, .. }) if status == 403 => break,
            Err(error) => return Err(error),
        };
        if let Evidence::Command(command) = &record {
            bytes += command.stdout.text.len() + command.stderr.text.len();
        }
        found.insert(digest, record);
        if bytes > MOST_OUTPUT_BYTES {
            break;
        }
    }
    Ok(found)
}

/// `None` if the store no longer has it.
pub(crate) async fn evidence(client: &Client, digest: Digest) -> Result<Option<Evidence>, Error> {
    loop {
        match client.evidence(digest).await {
            Err(Error::Refused { status, .. }) if status == 429 => tokio::time::sleep(BREATHER).await,
            Err(Error::Refused { status, .. }) if status == 404 => return Ok(None),
            other => return other.map(Some),
        }
    }
}

pub(crate) fn cited_by_report(report: &RunReport) -> impl Iterator<Item = Digest> {
    let findings = report.objectives.iter().flat_map(|objective| &objective.findings).flat_map(|it| &it.evidence);
    findings.chain(report.events.iter().chain(&report.by_hand).flat_map(|firing| &firing.evidence)).copied()
}

pub(crate) fn cited_by_event(event: &RunEvent) -> &[Digest] {
    match &event.happening {
        RunHappening::Attempt { evidence, .. }
        | RunHappening::Choice { evidence, .. }
        | RunHappening::Inject { evidence, .. } => evidence,
        RunHappening::Firing { firing } => &firing.evidence,
        _ => &[],
    }
}
