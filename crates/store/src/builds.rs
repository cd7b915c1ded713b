//! Contract builds, and their ledgers. A build is named by its environment and its own name.

use reeve_contracts::Json;

use crate::{
    Error, Store, Write,
    sql::{Columns, sql},
};

#[derive(Debug, Clone)]
pub struct BuildRecord {
    pub revision: u64,
    pub spec: Json,
    /// Of its latest apply.
    pub progress: Option<Json>,
}

impl Store {
    pub async fn build(&self, (environment, name): (&str, &str)) -> Result<Option<BuildRecord>, Error> {
        const FIND: &str = "SELECT revision, spec, progress FROM builds WHERE environment = $1 AND name = $2";
        let Some(row) = sql!(FIND, environment, name).fetch_optional(&self.readers).await? else { return Ok(None) };
        Ok(Some(BuildRecord {
            revision: row.number("revision")?,
            spec: self.open_json(&row, "spec")?,
            progress: self.open_optional_json(&row, "progress")?,
        }))
    }

    /// The environment and name of each build whose apply has not ended.
    pub async fn applying_builds(&self) -> Result<Vec<(String, String)>, Error> {
        let rows = sql!("SELECT environment, name FROM builds WHERE applying = 1").fetch_all(&self.readers).await?;
        rows.iter().map(|row| Ok((row.text("environment")?, row.text("name")?))).collect()
    }

    pub fn put_build(&self, (environment, name): (&str, &str), spec: &Json) -> Result<Write, Error> {
        Ok(Write::of(sql!(
            "INSERT INTO builds (environment, name, revision, applying, spec) VALUES ($1, $2, 1, 0, $3)
             ON CONFLICT (environment, name) DO UPDATE SET spec = $3, revision = builds.revision + 1",
            environment,
            name,
            self.seal_cell("spec", spec.as_str())?,
        )))
    }

    /// Goes with every change to the ledger.
    pub fn put_build_progress(
        &self,
        (environment, name): (&str, &str),
        progress: &Json,
        applying: bool,
    ) -> Result<Write, Error> {
        Ok(Write::of(sql!(
            "UPDATE builds SET progress = $3, applying = $4, revision = revision + 1 WHERE environment = $1 AND name = $2",
            environment,
            name,
            self.seal_cell("progress", progress.as_str())?,
            applying,
        )))
    }

    /// By contract.
    pub async fn build_entries(&self, (environment, build): (&str, &str)) -> Result<Vec<(String, Json)>, Error> {
        const FIND: &str = "SELECT contract, entry FROM build_entries WHERE environment = $1 AND build = $2";
        let rows = sql!(FIND, environment, build).fetch_all(&self.readers).await?;
        rows.iter().map(|row| Ok((row.text("contract")?, self.open_json(row, "entry")?))).collect()
    }

    pub async fn build_files(&self, (environment, build): (&str, &str), contract: &str) -> Result<Option<Json>, Error> {
        const FIND: &str = "SELECT files FROM build_entries WHERE environment = $1 AND build = $2 AND contract = $3";
        let row = sql!(FIND, environment, build, contract).fetch_optional(&self.readers).await?;
        row.map_or(Ok(None), |row| self.open_optional_json(&row, "files"))
    }

    /// Leaves the contract's files as they are.
    pub fn put_build_entry(
        &self,
        (environment, build): (&str, &str),
        contract: &str,
        entry: &Json,
    ) -> Result<Write, Error> {
        Ok(Write::of(sql!(
            "INSERT INTO build_entries (environment, build, contract, entry) VALUES ($1, $2, $3, $4)
             ON CONFLICT (environment, build, contract) DO UPDATE SET entry = $4",
            environment,
            build,
            contract,
            self.seal_cell("entry", entry.as_str())?,
        )))
    }

    /// Follows the contract's entry.
    pub fn put_build_files(
        &self,
        (environment, build): (&str, &str),
        contract: &str,
        files: &Json,
    ) -> Result<Write, Error> {
        const PUT: &str = "UPDATE build_entries SET files = $4 WHERE environment = $1 AND build = $2 AND contract = $3";
        Ok(Write::of(sql!(PUT, environment, build, contract, self.seal_cell("files", files.as_str())?)))
    }

    pub fn remove_build_entry(&self, (environment, build): (&str, &str), contract: &str) -> Write {
        const REMOVE: &str = "DELETE FROM build_entries WHERE environment = $1 AND build = $2 AND contract = $3";
        Write::of(sql!(REMOVE, environment, build, contract))
    }
}
