//! Chooses cases, and takes a subject through each of them.

use std::{fmt, sync::Arc, time::Duration};

use reeve_backend::Backend;
use reeve_client::Client;
use reeve_contracts::Target;
use serde::de::DeserializeOwned;
use tokio_util::sync::CancellationToken;

use crate::{
    Basis, Case, Error, Outcome, Profile, Report,
    backend::{self, Bench},
    halt::{Fault, Halt, Judged, Patience},
    manifest,
    script::{self, Kind, Script, Stage},
    server::{Session, Site},
};

/// One case's use of a subject. Each case gets a new one, which starts from nothing.
pub(crate) trait Trial {
    type Step: DeserializeOwned;

    async fn perform(&mut self, step: Self::Step) -> Judged;

    /// Removes all that the steps made, however they ended, and judges what is left.
    async fn clean_up(self) -> Judged;
}

/// How a subject is to be judged. To stop a run early, [interrupt](Self::interrupter) it: one that is dropped cannot
/// clean up.
#[must_use]
pub struct Suite {
    profile: Option<Profile>,
    only: Vec<String>,
    patience: Patience,
    on_case: Box<dyn Fn(&Case) + Send + Sync>,
}

impl Default for Suite {
    fn default() -> Self {
        let patience = Patience { limit: Duration::from_secs(120), interrupt: CancellationToken::new() };
        Self { profile: None, only: Vec::new(), patience, on_case: Box::new(|_| {}) }
    }
}

impl Suite {
    /// Every case, held to the profile that fits the subject's manifest.
    pub fn new() -> Self {
        Self::default()
    }

    /// The profile that the manifest must meet. By default, the widest that it has the components for.
    pub fn profile(self, profile: Profile) -> Self {
        Self { profile: Some(profile), ..self }
    }

    /// Runs only the cases that this and other calls name, as `lifecycle`, `lifecycle/update` or a whole id.
    pub fn only(mut self, name: impl Into<String>) -> Self {
        self.only.push(name.into());
        self
    }

    /// After how long one call, or one operation, has hung. By default two minutes.
    pub fn timeout(mut self, limit: Duration) -> Self {
        self.patience.limit = limit;
        self
    }

    /// Once this is called, the case in hand is cleaned up, and it and the rest are reported as not judged.
    pub fn interrupter(&self) -> impl Fn() + Clone + Send + Sync + use<> {
        let interrupt = self.patience.interrupt.clone();
        move || interrupt.cancel()
    }

    /// Takes the place of the [`interrupter`](Self::interrupter), for a caller that has a token already.
    #[doc(hidden)]
    pub fn interrupted_by(mut self, interrupt: CancellationToken) -> Self {
        self.patience.interrupt = interrupt;
        self
    }

    /// Tells of each case as it ends.
    pub fn on_case(self, tell: impl Fn(&Case) + Send + Sync + 'static) -> Self {
        Self { on_case: Box::new(tell), ..self }
    }

    /// Drives a backend as an engine would, in scopes of its own under a temporary directory.
    pub async fn judge_backend(&self, backend: Arc<dyn Backend>) -> Result<Report, Error> {
        let scripts = self.choose(Kind::Backend)?;
        let target = backend::target_of(&*backend)?;
        let scratch = tempfile::Builder::new().prefix("reeve-conformance-").tempdir().map_err(Error::Scratch)?;
        let trial = |stage| Bench::new(stage, backend.clone(), scratch.path(), self.patience.clone());
        self.run("backend", &target, &scripts, trial).await
    }

    /// Drives a server as a client would, with an operator's token.
    ///
    /// It works in a new environment if the server has such. Otherwise it works in the one that `client` addresses,
    /// which must be empty, and leaves it so.
    pub async fn judge_server(&self, client: Client) -> Result<Report, Error> {
        let scripts = self.choose(Kind::Server)?;
        let site = Site::open(client, self.patience.clone()).await?;
        let report = self.run("server on", &site.target, &scripts, |stage| Session::new(stage, &site)).await;
        site.close().await;
        report
    }

    fn wants(&self, group: &str, name: &str) -> bool {
        self.only.is_empty() || self.only.iter().any(|only| names(only, group, name))
    }

    fn choose(&self, kind: Kind) -> Result<Vec<Script>, Error> {
        let mut scripts = script::scripts(kind);
        let is_known = |only: &str| {
            scripts.iter().any(|script| names(only, &script.group, &script.name))
                || manifest::NAMES.iter().any(|name| names(only, manifest::GROUP, name))
        };
        if let Some(unknown) = self.only.iter().find(|only| !is_known(only)) {
            return Err(Error::UnknownCase(unknown.clone()));
        }
        scripts.retain(|script| self.wants(&script.group, &script.name));
        Ok(scripts)
    }

    async fn run<'a, T: Trial>(
        &self,
        kind: &str,
        target: &'a Target,
        scripts: &'a [Script],
        trial: impl Fn(Stage<'a>) -> T,
    ) -> Result<Report, Error> {
        let manifest = target.manifest();
        let mut report = Report::new(self.profile.unwrap_or_else(|| Profile::of(manifest)));
        report.subject = Some(format!("{kind} {} {}", manifest.identity.name, manifest.identity.version));
        report.corpora.push(script::corpus());
        report.only.clone_from(&self.only);
        for case in manifest::judge(manifest, &mut report).filter(|case| self.wants(&case.group, &case.name)) {
            (self.on_case)(&case);
            report.cases.push(case);
        }

        // Every later case would only wait as long again.
        let mut has_hung = false;
        for script in scripts {
            let mut case = Case::new(&script.group, &script.name, &script.contract, Basis::HermeticLive);
            case.about = Some(script.about.clone());
            if has_hung {
                case.leave_unjudged("not run, because an earlier call hung");
            } else if let Err(interrupted) = self.patience.go_on() {
                case.record(&interrupted);
            } else {
                let stage = Stage::new(script, target);
                for halt in attempt(script, &stage, trial(stage.clone())).await {
                    has_hung |= matches!(halt, Halt::Broke(Fault::Hung, _));
                    match halt {
                        Halt::Unable(error) => return Err(error),
                        halt => case.record(&halt),
                    }
                }
            }
            if script.required && case.outcome == Outcome::Skipped {
                case.leave_unjudged("no subject may skip this case");
            }
            (self.on_case)(&case);
            report.cases.push(case);
        }
        Ok(report)
    }
}

/// What stopped the steps, and what went wrong in cleaning up after them.
async fn attempt<T: Trial>(script: &Script, stage: &Stage<'_>, mut trial: T) -> Vec<Halt> {
    let during = |when: String| {
        move |halt| match halt {
            Halt::Broke(fault, why) => Halt::Broke(fault, format!("{when}: {why}")),
            other => other,
        }
    };
    let steps = async {
        for (number, step) in (1..).zip(&script.steps) {
            let when = format!("step {number}, {}", step["do"].as_str().unwrap_or_default());
            trial.perform(stage.step(step)?).await.map_err(during(when))?;
        }
        Ok(())
    };
    let steps = steps.await.err();
    let cleaning = trial.clean_up().await.map_err(during("cleaning up".into())).err();
    steps.into_iter().chain(cleaning).collect()
}

fn names(only: &str, group: &str, name: &str) -> bool {
    format!("{group}/{name}/").starts_with(&format!("{}/", only.trim_end_matches('/')))
}

impl fmt::Debug for Suite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Suite").field("profile", &self.profile).field("only", &self.only).finish_non_exhaustive()
    }
}

/// Runs the whole suite on a backend, for a `#[test]` that is not async.
///
/// # Panics
/// With the report, unless the backend passes.
#[track_caller]
pub fn assert_conforms(backend: impl Backend) {
    let runtime = tokio::runtime::Runtime::new().expect("a runtime can be started");
    let report = runtime.block_on(Suite::new().judge_backend(Arc::new(backend)));
    // A call that hung may never give up its thread.
    runtime.shutdown_background();
    match report {
        Ok(report) => report.assert_passed(),
        Err(error) => panic!("the backend cannot be judged: {error}"),
    }
}
