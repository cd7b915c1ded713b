//! The connection to an API server, and what its errors mean.

use std::{collections::HashMap, fmt, path::PathBuf, sync::Arc, time::Duration};

use kube::{
    Client, Config,
    config::{KubeConfigOptions, Kubeconfig, KubeconfigError},
};
use reeve_backend::Error;
use serde::{Deserialize, Serialize};
use tokio::{sync::Mutex, time::Instant};

use crate::Result;

const CONNECT_PATIENCE: Duration = Duration::from_secs(10);
/// For one request, with the retries that the client makes when the server is busy.
const PATIENCE: Duration = Duration::from_secs(30);
const REMEDY: &str = "check KUBECONFIG and `--backend-option context=NAME`; `kubectl get namespaces` must work";

/// Which cluster is meant.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Locator {
    /// With none, it is the cluster that this process runs in.
    files: Vec<PathBuf>,
    pub context: Option<String>,
}

impl Locator {
    /// As `kubectl` would find it.
    pub(crate) fn usual(context: Option<String>) -> Self {
        let named = std::env::var_os("KUBECONFIG").unwrap_or_default();
        let mut files: Vec<_> = std::env::split_paths(&named).filter_map(|it| std::path::absolute(it).ok()).collect();
        if files.is_empty() {
            files.extend(std::env::home_dir().map(|home| home.join(".kube/config")).filter(|file| file.exists()));
        }
        Self { files, context }
    }

    /// The configuration, and this locator with its context named.
    async fn resolve(&self) -> Result<(Config, Self), String> {
        if self.files.is_empty() && self.context.is_none() {
            let config = Config::incluster().map_err(|_| "there is no kubeconfig, and this is no pod")?;
            return Ok((config, self.clone()));
        }
        let mut merged = Kubeconfig::default();
        for file in &self.files {
            let unread = |why: &dyn fmt::Display| format!("the kubeconfig {} cannot be read: {why}", file.display());
            std::fs::File::open(file).map_err(|error| unread(&error))?;
            merged = Kubeconfig::read_from(file).and_then(|it| merged.merge(it)).map_err(|it| unread(&flaw(&it)))?;
        }
        let context = self.context.clone().or(merged.current_context.clone());
        if let Some(name) = context.as_ref().filter(|name| merged.contexts.iter().all(|it| it.name != **name)) {
            return Err(format!("the kubeconfig has no context named `{name}`"));
        }
        let options = KubeConfigOptions { context: context.clone(), ..Default::default() };
        let config = Config::from_custom_kubeconfig(merged, &options).await.map_err(|error| error.to_string())?;
        Ok((config, Self { files: self.files.clone(), context }))
    }

    /// It reads the configuration, and dials nothing.
    pub(crate) async fn check(&self) -> Result<()> {
        self.resolve().await.map(drop).map_err(lost)
    }
}

fn lost(why: String) -> Error {
    Error::host(format!("cannot find a Kubernetes cluster: {why}"), REMEDY).without_effect()
}

/// What a parser says may quote a credential, so only its place is kept.
fn flaw(error: &KubeconfigError) -> String {
    match error {
        KubeconfigError::Parse(cause) => match cause.location() {
            Some(place) => format!("it is not valid at line {}, column {}", place.line(), place.column()),
            None => "it is not valid".into(),
        },
        other => other.to_string(),
    }
}

/// The clusters that this process has reached.
#[derive(Debug, Default)]
pub(crate) struct Clusters(Mutex<HashMap<Locator, Arc<Cluster>>>);

pub(crate) struct Cluster {
    pub client: Client,
    /// It finds this cluster again, whatever the current context is by then.
    pub locator: Locator,
    server: String,
    /// When it was last seen to enforce a policy. Holding it is the right to try.
    pub verified: Mutex<Option<Instant>>,
}

impl fmt::Debug for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.server)
    }
}

impl Clusters {
    pub(crate) async fn reach(&self, locator: &Locator) -> Result<Arc<Cluster>> {
        if let Some(cluster) = self.0.lock().await.get(locator) {
            return Ok(cluster.clone());
        }
        let (mut config, locator) = locator.resolve().await.map_err(lost)?;
        if let Some(cluster) = self.0.lock().await.get(&locator) {
            return Ok(cluster.clone());
        }
        config.connect_timeout = Some(CONNECT_PATIENCE);
        let server = config.cluster_url.authority().map_or("", |it| it.as_str().rsplit('@').next().unwrap_or_default());
        let server = server.to_owned();
        let client = Client::try_from(config).map_err(|fault| lost(cause(&fault)))?;
        let cluster = Cluster { client, locator: locator.clone(), server, verified: Mutex::default() };
        Ok(self.0.lock().await.entry(locator).or_insert_with(|| Arc::new(cluster)).clone())
    }
}

/// The innermost reason, for the outer ones only name layers of the HTTP client.
fn cause(fault: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(fault), |error| error.source()).last().map(ToString::to_string).unwrap_or_default()
}

impl Cluster {
    /// Makes a request to which "there is no such thing" is an answer. `what` completes "cannot …".
    pub(crate) async fn if_there<T>(
        &self,
        what: &str,
        call: impl Future<Output = kube::Result<T>>,
    ) -> Result<Option<T>> {
        let silent = |why: String| {
            let message = format!("cannot {what}: the API server at {} does not answer: {why}", self.server);
            Error::host(message, REMEDY).transient()
        };
        let status = match tokio::time::timeout(PATIENCE, call).await {
            Ok(Ok(answer)) => return Ok(Some(answer)),
            Ok(Err(kube::Error::Api(status))) => status,
            Ok(Err(fault)) => return Err(silent(cause(&fault))),
            Err(_) => return Err(silent(format!("{PATIENCE:?} have passed"))),
        };
        let message = format!("cannot {what}: {:.600}", status.message.trim().replace(char::is_control, " "));
        Err(match status.code {
            404 => return Ok(None),
            401 => Error::host(format!("the API server at {} rejects the credentials", self.server), REMEDY),
            403 if message.contains(" cannot ") => Error::host(message, "give Reeve's account the role in deploy/"),
            409 | 429 | 500.. => Error::failed(message).transient(),
            _ => Error::failed(message),
        })
    }

    pub(crate) async fn ask<T>(&self, what: &str, call: impl Future<Output = kube::Result<T>>) -> Result<T> {
        self.if_there(what, call).await?.ok_or_else(|| Error::failed(format!("cannot {what}: it is gone")))
    }
}

/// The pauses of one who waits for the cluster.
pub(crate) struct Waiting {
    deadline: Instant,
    pause: Duration,
}

impl Waiting {
    /// Long enough for a cluster to grow, and to pull an image.
    const PATIENCE: Duration = Duration::from_secs(300);

    pub(crate) fn new() -> Self {
        Self { deadline: Instant::now() + Self::PATIENCE, pause: Duration::from_millis(40) }
    }

    /// Fails once it has waited for too long. `what` is what is still so.
    pub(crate) async fn pause(&mut self, what: impl fmt::Display) -> Result<()> {
        if Instant::now() > self.deadline {
            return Err(Error::failed(format!("after {:?}, {what}", Self::PATIENCE)));
        }
        tokio::time::sleep(self.pause).await;
        self.pause = (self.pause * 9 / 8).min(Duration::from_secs(2));
        Ok(())
    }
}
