//! Being one of several engines on a database.

use std::{collections::BTreeSet, fs, io, path::Path, sync::Mutex, time::Duration};

use tokio::sync::{Notify, watch};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::member::Member;
use crate::{Engine, EnvironmentName, Error, lane::lock};

/// Names a state directory in the database, for the environments that cannot leave it.
const SITE_FILE: &str = "site";

/// How an engine takes part among the replicas of a database that they share. SQLite has no use for it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ReplicaConfig {
    /// How long after this engine was last heard of its environments are taken over.
    pub lease: Duration,
    /// Where the others reach it. Without one, it owns only what it is asked about or what is pinned to it.
    pub url: Option<String>,
    /// The fingerprint of the certificate that it serves there, if it speaks TLS.
    pub certificate: Option<String>,
}

impl Default for ReplicaConfig {
    fn default() -> Self {
        Self { lease: Duration::from_secs(10), url: None, certificate: None }
    }
}

/// What an engine's requests share with the task that keeps its lease.
#[derive(Debug, Default)]
pub(crate) struct Replica {
    pub(crate) site: String,
    /// Environments that were found to have no owner.
    wanted: Mutex<BTreeSet<String>>,
    bell: Notify,
    pub(super) adoptions: watch::Sender<()>,
    /// Changes whenever some replica's lease may have ended.
    pub(super) departures: watch::Sender<()>,
    leaving: CancellationToken,
    task: TaskTracker,
}

impl Replica {
    pub(crate) fn of(directory: &Path) -> Result<Self, Error> {
        let file = directory.join(SITE_FILE);
        let site =
            match fs::read_to_string(&file).map(|site| site.trim_matches(['\u{feff}', ' ', '\r', '\n']).to_owned()) {
                Ok(site) if !site.is_empty() => Ok(site),
                Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
                _ => {
                    // A crash or a full disk can leave it empty.
                    let _ = fs::remove_file(&file);
                    let site = uuid::Uuid::now_v7().simple().to_string();
                    reeve_store::write_privately(&file, &site).map(|()| site)
                }
            };
        let site = site.map_err(|error| Error::Store(format!("cannot use {}: {error}", file.display())))?;
        Ok(Self { site, ..Self::default() })
    }

    pub(super) fn want(&self, name: &EnvironmentName) {
        lock(&self.wanted).insert(name.to_string());
        self.bell.notify_one();
    }

    /// Waits until some environments are wanted. It is safe to cancel.
    pub(super) async fn wanted(&self) -> Vec<String> {
        self.bell.notified().await;
        std::mem::take(&mut *lock(&self.wanted)).into_iter().collect()
    }

    /// Takes a first lease, and keeps the engine in one until it [leaves](Self::leave).
    pub(crate) async fn join(&self, engine: &Engine) -> Result<(), Error> {
        let mut member = Member::new(engine.clone());
        let connection = member.connect().await?;
        let leaving = self.leaving.clone();
        self.task.spawn(async move {
            leaving.run_until_cancelled(member.stay(connection)).await;
            member.resign().await;
        });
        Ok(())
    }

    /// Hands every environment over. Their work must have settled.
    pub(crate) async fn leave(&self) {
        self.leaving.cancel();
        self.task.close();
        self.task.wait().await;
    }
}
