//! One build, as the store has it.

use reeve_engine::{Custody, Engine, Environment, EnvironmentName, Error, Owner};
use reeve_store::{BuildRecord, Store};
use reeve_wire::builds::{BuildPlan, BuildProgress, BuildSpec};

use crate::{
    input::{Input, MAX_FILE_BYTES, Unit},
    ledger::{Files, Key, Ledger, decode},
    plan,
};

/// It need not exist.
#[derive(Clone, Copy)]
pub(crate) struct Stored<'a> {
    pub(crate) engine: &'a Engine,
    pub(crate) environment: &'a Environment,
    pub(crate) name: &'a str,
}

impl<'a> Stored<'a> {
    pub(crate) fn store(self) -> &'a Store {
        self.engine.store()
    }

    pub(crate) fn key(self) -> Key<'a> {
        (self.environment.name().as_str(), self.name)
    }

    pub(crate) async fn record(self) -> Result<BuildRecord, Error> {
        let (environment, name) = self.key();
        let unknown = || Error::NotFound(format!("the environment `{environment}` has no build `{name:.64}`"));
        self.store().build(self.key()).await?.ok_or_else(unknown)
    }

    pub(crate) async fn open(self, record: &BuildRecord) -> Result<(BuildSpec, Input, Ledger), Error> {
        let (spec, input) = self.load(decode(&record.spec)?).await?;
        let ledger = Ledger::read(self.store(), self.key(), spec.edits.clone()).await?;
        Ok((spec, input, ledger))
    }

    /// One of the contracts that are set.
    pub(crate) async fn unit(self, record: &BuildRecord, id: &str) -> Result<Unit, Error> {
        let (_, input) = self.load(decode(&record.spec)?).await?;
        let unknown = || Error::NotFound(format!("the build `{}` has no contract `{id:.128}`", self.name));
        Ok(input.units[*input.positions.get(id).ok_or_else(unknown)?].clone())
    }

    pub(crate) async fn plan(self, input: &Input, edits: Files) -> Result<BuildPlan, Error> {
        Ok(plan::describe(input, &Ledger::read(self.store(), self.key(), edits).await?))
    }

    /// Checks that the build may have its name and `spec`.
    pub(crate) async fn load(self, spec: BuildSpec) -> Result<(BuildSpec, Input), Error> {
        // It becomes part of its workshops' names.
        if self.name.parse::<EnvironmentName>().is_err() {
            let rule = "a build's name is 1 to 64 lower-case letters, digits, `_` and `-`, led by a letter or digit";
            return Err(Error::Malformed(rule.into()));
        }
        if let Some((path, _)) = spec.edits.iter().find(|(_, text)| text.len() > MAX_FILE_BYTES) {
            return Err(Error::Malformed(format!("the edit of `{path:.256}` is larger than 256 KiB")));
        }
        // Its cost grows with the contracts.
        let loaded = tokio::task::spawn_blocking(|| Input::load(&spec).map(|input| (spec, input))).await?;
        loaded.map_err(|report| Error::Malformed(format!("the contracts are not valid:\n{report}")))
    }

    /// Among replicas, an environment that has just been made has no owner at first.
    pub(crate) async fn custody(self) -> Result<Custody, Error> {
        match self.environment.owner().await? {
            Owner::Here => self.engine.environment(self.environment.name().clone()).custody().await,
            Owner::Elsewhere(_) => Err(Error::TakenOver),
        }
    }
}

pub(crate) fn progress_of(record: &BuildRecord) -> Result<Option<BuildProgress>, Error> {
    record.progress.as_ref().map(decode).transpose()
}
