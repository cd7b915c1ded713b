//! Reading an archive in one pass, and finding what is wrong with it.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::File,
    io::{self, BufRead, BufReader, Read},
};

use flate2::read::MultiGzDecoder;
use reeve_contracts::{
    Digest, RuntimeSnapshot,
    run::{Evidence, RunEvent, RunHappening, RunOutcome, RunReport, RunState, RunSummary},
    truth::Truth,
    workflow::WorkflowStatus,
};
use serde::de::DeserializeOwned;

use super::super::archive::{self, Hashing, Manifest};
use crate::report::record::{cited_by_event, cited_by_report};

/// The most of a document, or of one line of the log, that is held in memory.
const LARGEST_DOCUMENT: u64 = 512 << 20;

#[derive(Debug, Default)]
pub(super) struct Contents {
    files: BTreeMap<String, Digest>,
    manifest: Option<Manifest>,
    report: Option<RunReport>,
    snapshot: Option<RuntimeSnapshot>,
    log: Log,
    /// What was wrong with a file by itself.
    flaws: Vec<String>,
}

/// What a log adds up to.
#[derive(Debug, Default)]
struct Log {
    state: Option<RunState>,
    verdicts: BTreeMap<String, Truth>,
    cited: BTreeSet<Digest>,
}

impl Contents {
    /// Fails for a file that is not ours to judge.
    pub(super) fn read(file: File) -> Result<Self, String> {
        let (mut contents, mut tar) = (Self::default(), tar::Archive::new(MultiGzDecoder::new(file)));
        let entries = tar.entries().and_then(|mut entries| entries.try_for_each(|entry| contents.take(entry?)));
        // The checksum of the compressed stream is at its very end.
        if let Err(error) = entries.and_then(|()| io::copy(&mut tar.into_inner(), &mut io::sink())) {
            if contents.files.is_empty() {
                return Err(error.to_string());
            }
            contents.flaws.push(format!("it is cut short or damaged: {error}"));
        }
        match &contents.manifest {
            Some(Manifest { format, .. }) if format != archive::FORMAT => Err(format!("its format is `{format}`")),
            None if [archive::PAGE, archive::RUN].iter().all(|path| !contents.files.contains_key(*path)) => {
                Err(format!("it has no {}", archive::RUN))
            }
            _ => Ok(contents),
        }
    }

    pub(super) fn digest(&self) -> Option<Digest> {
        self.files.get(archive::MANIFEST).copied()
    }

    pub(super) fn summary(&self) -> Option<&RunSummary> {
        self.report.as_ref().map(|report| &report.summary)
    }

    fn take(&mut self, entry: tar::Entry<'_, impl Read>) -> io::Result<()> {
        // Whoever unpacked it and packed it again may have added folders, and `./`.
        let path = String::from_utf8_lossy(&entry.path_bytes()).trim_start_matches("./").to_owned();
        match entry.header().entry_type() {
            tar::EntryType::Regular => {}
            tar::EntryType::Directory => return Ok(()),
            _ => self.flaws.push(format!("{path} is not a plain file")),
        }
        let mut content = BufReader::new(Hashing::new(entry));
        let understood = match path.as_str() {
            archive::MANIFEST => parse(&mut content).map(|it| self.manifest = Some(it)),
            archive::RUN => parse(&mut content).map(|it| self.report = Some(it)),
            archive::SNAPSHOT => parse(&mut content).map(|it| self.snapshot = Some(it)),
            archive::LOG => self.log.read(&mut content),
            path if path.starts_with(archive::EVIDENCE_FOLDER) => parse(&mut content).and_then(|it: Evidence| {
                let is_named_truly = it.digest().is_ok_and(|digest| archive::evidence_path(&digest) == path);
                is_named_truly.then_some(()).ok_or_else(|| "it is not the record that results cite by this name".into())
            }),
            _ => Ok(()),
        };
        io::copy(&mut content, &mut io::sink())?;
        self.flaws.extend(understood.err().map(|why| format!("{path}: {why}")));
        let digest = content.into_inner().digest();
        if self.files.insert(path.clone(), digest).is_some() {
            self.flaws.push(format!("{path} is there twice"));
        }
        Ok(())
    }

    pub(super) fn problems(&self) -> Vec<String> {
        let mut problems = self.flaws.clone();
        let listed = self.manifest.iter().flat_map(|manifest| manifest.files.keys().map(String::as_str));
        let needed: BTreeSet<_> =
            listed.chain([archive::MANIFEST, archive::RUN, archive::LOG, archive::SNAPSHOT]).collect();
        problems.extend(
            needed.iter().filter(|path| !self.files.contains_key(**path)).map(|path| format!("{path} is missing")),
        );
        if let Some(manifest) = &self.manifest {
            let others = self.files.iter().filter(|(path, _)| *path != archive::MANIFEST);
            problems.extend(others.filter_map(|(path, digest)| match manifest.files.get(path) {
                None => Some(format!("{path} is not in the manifest")),
                Some(listed) => (listed != digest).then(|| format!("{path} was changed")),
            }));
        }
        let cited = &self.log.cited | &self.report.iter().flat_map(cited_by_report).collect();
        let absent = cited
            .iter()
            .map(archive::evidence_path)
            .filter(|it| !self.files.contains_key(it) && !needed.contains(it.as_str()));
        problems.extend(absent.map(|path| format!("{path} is cited, and missing")));
        if let Some((report, snapshot)) = self.report.as_ref().zip(self.snapshot.as_ref()) {
            let breaches = snapshot.violations().into_iter();
            problems.extend(breaches.map(|it| format!("{}: {}: {}", archive::SNAPSHOT, it.address, it.message)));
            problems.extend(disagreements(report, &self.log, snapshot));
        }
        problems
    }
}

/// A run's results are on record three times over.
fn disagreements(report: &RunReport, log: &Log, snapshot: &RuntimeSnapshot) -> Vec<String> {
    let mut found = Vec::new();
    if log.state != Some(report.summary.state) || !report.summary.state.has_ended() {
        found.push("the log does not end as the run did".to_owned());
    }
    let judged = report.objectives.iter().filter_map(|objective| Some((objective, objective.truth?)));
    for (objective, truth) in judged.clone() {
        let passed = matches!(truth, Truth::True | Truth::False).then_some(truth == Truth::True);
        let result = snapshot.evaluation_results.get(&objective.address);
        if log.verdicts.get(&objective.name) != Some(&truth) || result.is_some_and(|result| result.passed != passed) {
            found.push(format!("the run, its log and its snapshot disagree on objective `{}`", objective.name));
        }
    }
    let begun = report.workflows.iter().filter(|workflow| !workflow.history.is_empty());
    for workflow in begun.clone() {
        let result = snapshot.orchestration_results.get(&workflow.address);
        if result.is_some_and(|result| result.workflow_status != workflow.result.workflow_status) {
            found.push(format!("the run and its snapshot disagree on workflow `{}`", workflow.name));
        }
    }
    let all_held = judged.clone().all(|(_, truth)| truth == Truth::True)
        && begun.filter(|it| it.root).all(|it| it.result.workflow_status == WorkflowStatus::Succeeded);
    let follows = match report.summary.outcome {
        Some(RunOutcome::Passed) => all_held && report.summary.state == RunState::Finished,
        Some(RunOutcome::Failed) => !all_held,
        Some(RunOutcome::NoVerdict) => !report.reasons.is_empty(),
        None => false,
    };
    found.extend((!follows).then(|| "the run's outcome does not follow from its results".to_owned()));
    found
}

impl Log {
    fn read(&mut self, mut content: impl BufRead) -> Result<(), String> {
        for sequence in 1.. {
            let mut line = String::new();
            if content.by_ref().take(LARGEST_DOCUMENT).read_line(&mut line).map_err(|error| error.to_string())? == 0 {
                break;
            }
            let event: RunEvent = serde_json::from_str(&line).map_err(|error| format!("event {sequence}: {error}"))?;
            if event.sequence != sequence {
                return Err(format!("event {sequence} is missing"));
            }
            self.cited.extend(cited_by_event(&event));
            match event.happening {
                RunHappening::Entered { state, .. } => self.state = Some(state),
                RunHappening::Verdict { objective, truth, .. } => _ = self.verdicts.insert(objective, truth),
                _ => {}
            }
        }
        Ok(())
    }
}

fn parse<T: DeserializeOwned>(content: impl Read) -> Result<T, String> {
    let text = io::read_to_string(content.take(LARGEST_DOCUMENT + 1)).map_err(|error| error.to_string())?;
    if text.len() as u64 > LARGEST_DOCUMENT {
        return Err(format!("it is larger than {} MiB", LARGEST_DOCUMENT >> 20));
    }
    serde_json::from_str(&text).map_err(|error| error.to_string())
}
