//! The work on one contract: its run or, for a test contract that fails, the runs that repair its dependencies.

use std::sync::{Arc, Mutex, PoisonError};

use reeve_contracts::Digest;
use reeve_engine::{Actor, Custody, Error};
use reeve_pipelines::Pipelines;
use reeve_wire::{
    builds::{ApplyBuild, BuildRun, ContractResult},
    pipelines::{PipelineRun, PipelineStatus, PipelineUsage},
};
use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use crate::{
    brief::{Brief, Task},
    input::{Input, MAX_FILE_BYTES, Unit},
    ledger::{self, Built, Files, Fingerprint, Key, Ledger},
    workshop::Workshop,
};

/// The stages that run where no agent has been, so that their own failure is none of an agent's.
const JUDGING: [&str; 5] = ["survey", "vet-tests", "brief", "verdict", "result"];
const NEEDS_FORCE: &str = "holds a person's text, which an agent replaces only with --force";

/// What the jobs of one apply share.
pub(crate) struct Site {
    pub(crate) pipelines: Pipelines,
    pub(crate) custody: Custody,
    pub(crate) actor: Actor,
    pub(crate) name: String,
    pub(crate) input: Input,
    pub(crate) options: ApplyBuild,
    pub(crate) cancelled: CancellationToken,
    pub(crate) usage: Mutex<PipelineUsage>,
}

impl Site {
    pub(crate) fn key(&self) -> Key<'_> {
        (self.custody.environment().name().as_str(), &self.name)
    }
}

/// What is to be entered for one contract.
pub(crate) struct Outcome {
    pub(crate) id: String,
    pub(crate) run: Option<BuildRun>,
    pub(crate) verdict: Result<Passed, String>,
}

pub(crate) struct Passed {
    pub(crate) result: ContractResult,
    pub(crate) built: Built,
    pub(crate) files: Files,
    /// The paths at which a person's text was replaced.
    pub(crate) overwritten: Vec<String>,
}

/// The output of the contract pipeline.
#[derive(Deserialize)]
struct Product {
    failures: Vec<String>,
    /// Only those that an agent wrote in this run.
    files: Files,
    exports: Vec<String>,
}

/// A run that came to a verdict: a product, or why the agents made none.
type Judged = (BuildRun, Result<Product, String>);

pub(crate) struct Job {
    pub(crate) site: Arc<Site>,
    /// As it was when the job began.
    pub(crate) ledger: Arc<Ledger>,
    pub(crate) workshop: Workshop,
}

impl Job {
    /// The contract's own outcome comes last. An error is no verdict on it.
    pub(crate) async fn work_on(&self, unit: &Unit, is_refresh: bool) -> Result<Vec<Outcome>, Error> {
        // A file that moves would leave a person's text behind.
        let earlier = self.ledger.built(unit.id()).into_iter().flat_map(|built| built.unit.paths.iter());
        let protected = unit.paths.iter().chain(earlier).find(|path| !self.may_replace(unit, path));
        if let Some(path) = protected.filter(|_| !is_refresh) {
            return Ok(vec![failed(unit, None, format!("{path} {NEEDS_FORCE}"))]);
        }
        let protected_source = protected.filter(|path| unit.paths.source.as_ref() == Some(path));
        let task = if is_refresh { Task::Retest { may_mend: protected_source.is_none() } } else { Task::Build };
        let own = self.files_of(unit).await?;
        Ok(match self.run(unit, task, &own, &Files::new()).await? {
            (run, Err(why)) => vec![failed(unit, Some(run), why)],
            (run, Ok(product)) if product.failures.is_empty() => vec![self.passed(unit, run, own, product)],
            (run, Ok(product)) if unit.is_test() => self.repair(unit, run, own, product).await?,
            (run, Ok(product)) => {
                let why = protected_source
                    .map_or("its tests fail".into(), |it| format!("its tests fail, and {it} {NEEDS_FORCE}"));
                vec![failed(unit, Some(run), listed(&why, &product.failures))]
            }
        })
    }

    /// Gives each dependency one run to mend what `test` found. Their changes are kept only if it then passes.
    async fn repair(
        &self,
        test: &Unit,
        run: BuildRun,
        own: Files,
        mut product: Product,
    ) -> Result<Vec<Outcome>, Error> {
        let targets = || test.contract.deps.iter().map(|id| self.site.input.unit(id)).filter(|unit| !unit.is_test());
        let tests: Files = own.clone().into_iter().chain(product.files.clone()).collect();
        let (mut outcomes, mut mended) = (Vec::new(), Files::new());
        for target in targets() {
            let Some(path) = target.paths.source.as_ref().filter(|path| self.may_replace(target, path)) else {
                continue;
            };
            let (files, task) = (self.files_of(target).await?, Task::Repair { test, failures: &product.failures });
            let (repair, Ok(repaired)) = self.run(target, task, &files, &mended).await? else { continue };
            let changed = repaired.files.get(path).filter(|text| files.get(path) != Some(text));
            let Some(source) = changed.filter(|_| repaired.failures.is_empty()) else { continue };
            mended.insert(path.clone(), source.clone());
            let mut outcome = self.passed(target, repair, files, repaired);
            outcome.verdict.iter_mut().for_each(|passed| passed.result = ContractResult::Repaired);
            outcomes.push(outcome);

            let (_, Ok(again)) = self.run(test, Task::Retest { may_mend: false }, &tests, &mended).await? else {
                continue;
            };
            product.failures = again.failures;
            if product.failures.is_empty() {
                outcomes.push(self.passed(test, run, own, product));
                return Ok(outcomes);
            }
        }
        let blame = format!("the test contract {} fails, also after a round of repairs", test.id());
        let blamed = targets().map(|target| failed(target, Some(run.clone()), listed(&blame, &product.failures)));
        Ok(blamed.chain([failed(test, Some(run.clone()), listed("its tests fail", &product.failures))]).collect())
    }

    /// `mended` has sources that stand in for the ledger's.
    async fn run(&self, unit: &Unit, task: Task<'_>, own: &Files, mended: &Files) -> Result<Judged, Error> {
        let Site { actor, input, usage, .. } = &*self.site;
        let mut dependencies = self.sources_below(unit).await?;
        dependencies.iter_mut().for_each(|(path, text)| _ = mended.get(path).map(|it| text.clone_from(it)));
        let brief = Brief { input, ledger: &self.ledger, unit, task, own, dependencies: &dependencies };
        let ran = Box::pin(self.workshop.run(&self.site, &brief)).await;
        let cleared = self.workshop.clear(actor).await;
        let ran = ran?;
        usage.lock().unwrap_or_else(PoisonError::into_inner).add(&ran.summary.usage);
        cleared?;
        let PipelineUsage { models, tokens, micro_usd, .. } = ran.summary.usage.clone();
        let (environment, id) = (self.workshop.name.to_string(), ran.summary.id.clone());
        Ok((BuildRun { environment, id, models: Vec::from_iter(models), tokens, micro_usd }, product_of(ran, &brief)?))
    }

    fn may_replace(&self, unit: &Unit, path: &str) -> bool {
        self.site.options.force || !self.ledger.is_edited(unit.id(), path)
    }

    /// The contract's files with a person's edits, at the paths that they are to have.
    async fn files_of(&self, unit: &Unit) -> Result<Files, Error> {
        let mut stored = ledger::files_of(self.site.custody.store(), self.site.key(), unit.id()).await?;
        let old = self.ledger.built(unit.id()).map_or(&unit.paths, |built| &built.unit.paths);
        let roles = [(unit.paths.source.as_ref(), old.source.as_ref()), (Some(&unit.paths.tests), Some(&old.tests))];
        let find = |(path, old): (Option<&String>, Option<&String>)| {
            Some((path?.clone(), self.ledger.edits.get(path?).cloned().or_else(|| stored.remove(old?))?))
        };
        Ok(roles.into_iter().filter_map(find).collect())
    }

    /// The source of each built contract that it depends on, at any distance.
    async fn sources_below(&self, unit: &Unit) -> Result<Files, Error> {
        let (input, mut sources) = (&self.site.input, Files::new());
        let others = input.closure([unit]).into_iter().map(|at| input.units[at].id()).filter(|id| *id != unit.id());
        for id in Vec::from_iter(others) {
            if let Some(path) = self.ledger.built(id).and_then(|built| built.unit.paths.source.as_ref()) {
                let mut files = ledger::files_of(self.site.custody.store(), self.site.key(), id).await?;
                sources.extend(files.remove_entry(path));
            }
        }
        Ok(sources)
    }

    fn passed(&self, unit: &Unit, run: BuildRun, mut files: Files, product: Product) -> Outcome {
        let is_edited = |path: &String| self.ledger.is_edited(unit.id(), path);
        let overwritten = product.files.keys().filter(|path| is_edited(path)).cloned().collect();
        files.extend(product.files.clone());
        let fingerprint = |(path, text): (&String, &String)| {
            let edited = is_edited(path) && !product.files.contains_key(path);
            (path.clone(), Fingerprint { digest: Digest::of(text.as_bytes()), edited })
        };
        let (result, written_by) = if product.files.is_empty() {
            (ContractResult::Retested, self.ledger.built(unit.id()).and_then(|built| built.written_by.clone()))
        } else {
            (ContractResult::Built, Some(run.clone()))
        };
        let built = Built {
            unit: unit.clone(),
            files: files.iter().map(fingerprint).collect(),
            realized_exports: if unit.contract.exports.is_empty() { product.exports } else { Vec::new() },
            commands: self.site.input.commands,
            written_by,
        };
        Outcome { id: unit.id().clone(), run: Some(run), verdict: Ok(Passed { result, built, files, overwritten }) }
    }
}

/// Holds a run to what its task allows, since a project may have replaced the pipeline.
fn product_of(ran: PipelineRun, brief: &Brief<'_>) -> Result<Result<Product, String>, Error> {
    let (Brief { unit, task, own, .. }, reason) = (brief, ran.reason.unwrap_or_default());
    let no_verdict = |why: &str| Error::Conflict(format!("{}: {why}", unit.id()));
    let is_judges_fault =
        ran.stages.iter().any(|it| it.status == PipelineStatus::Failed && JUDGING.contains(&&*it.name));
    match ran.summary.status {
        PipelineStatus::Success => {}
        PipelineStatus::Cancelled => return Err(no_verdict("its run was cancelled")),
        _ if is_judges_fault || ran.summary.error.is_some_and(|error| error.is_fault()) => {
            return Err(no_verdict(&reason));
        }
        _ => {
            let rejection = ran.stages.iter().rfind(|stage| stage.status == PipelineStatus::Rejected);
            let rejection = rejection.filter(|_| ran.summary.status == PipelineStatus::Rejected);
            let Some(stage) = rejection else { return Ok(Err(reason)) };
            let details = Vec::<String>::deserialize(&stage.details).unwrap_or_default();
            return Ok(Err(listed(stage.reason.as_ref().unwrap_or(&reason), &details)));
        }
    }
    let product = Product::deserialize(&ran.output)
        .map_err(|_| no_verdict("the pipeline's output must have `failures`, `files` and `exports`"))?;
    let may_write = |path: &String| match task {
        Task::Build => unit.paths.iter().any(|own| own == path),
        Task::Retest { may_mend: false } => false,
        _ => unit.paths.source.as_ref() == Some(path),
    };
    if product.files.iter().any(|(path, text)| !may_write(path) || text.len() > MAX_FILE_BYTES) {
        return Err(no_verdict("the pipeline gave a file that it may not write, or one over 256 KiB"));
    }
    match unit.paths.iter().find(|path| !product.files.contains_key(*path) && !own.contains_key(*path)) {
        Some(path) if product.failures.is_empty() => Err(no_verdict(&format!("the pipeline gave no {path}"))),
        _ => Ok(Ok(product)),
    }
}

fn failed(unit: &Unit, run: Option<BuildRun>, why: String) -> Outcome {
    Outcome { id: unit.id().clone(), run, verdict: Err(why) }
}

fn listed(heading: &str, failures: &[String]) -> String {
    failures.iter().fold(heading.to_owned(), |text, failure| format!("{text}\n{failure}"))
}
