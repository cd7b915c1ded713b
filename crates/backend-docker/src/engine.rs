//! The connection to a Docker Engine, and what its errors mean.

use std::{
    collections::HashMap,
    fmt::Display,
    sync::{Arc, LazyLock},
};

use bollard::{Docker, errors::Error as Fault, models::SystemInfo};
use reeve_backend::Error;
use reeve_blueprint::Limits;
use tokio::sync::{Mutex, OnceCell};

use crate::{Result, images::Images};

const USUAL_HOST: &str = "unix:///var/run/docker.sock";
const REMEDY: &str = "start Docker, or set DOCKER_HOST; its socket must be open to this user";

/// The Engines that this process has reached, by their `DOCKER_HOST`.
#[derive(Debug, Default)]
pub(crate) struct Engines(Mutex<HashMap<String, Arc<Engine>>>);

#[derive(Debug)]
pub(crate) struct Engine {
    pub host: String,
    pub docker: Docker,
    pub images: Images,
    info: OnceCell<SystemInfo>,
}

impl Engines {
    /// The Engine at `host`, or at `DOCKER_HOST`.
    pub(crate) async fn reach(&self, host: Option<String>) -> Result<Arc<Engine>> {
        let host = host.or_else(|| std::env::var("DOCKER_HOST").ok()).filter(|host| !host.is_empty());
        let host = host.unwrap_or_else(|| USUAL_HOST.into());
        if let Some(engine) = self.0.lock().await.get(&host) {
            return Ok(engine.clone());
        }
        let docker = connect(&host).await.map_err(|fault| {
            Error::host(format!("cannot reach the Docker Engine at {host}: {}", cause(&fault)), REMEDY).without_effect()
        })?;
        let engine = Engine { host: host.clone(), images: Images::new(docker.clone()), docker, info: OnceCell::new() };
        Ok(self.0.lock().await.entry(host).or_insert_with(|| Arc::new(engine)).clone())
    }
}

/// To say its version, an Engine runs three programs. So it is asked only if it turns ours down.
async fn connect(host: &str) -> Result<Docker, Fault> {
    let docker = Docker::connect_with_host(host)?;
    match docker.ping().await {
        Err(Fault::DockerResponseServerError { .. }) => docker.negotiate_version().await,
        answer => answer.map(|_| docker),
    }
}

impl Engine {
    /// What its host has, as far as that bears on `limits`. The question is a slow one, so it is put only if it does.
    pub(crate) async fn abilities(&self, limits: Limits) -> Result<&SystemInfo> {
        static UNASKED: LazyLock<SystemInfo> = LazyLock::new(SystemInfo::default);
        if limits == Limits::default() {
            return Ok(&UNASKED);
        }
        self.info.get_or_try_init(|| self.docker.info()).await.doing("ask what the Engine can do")
    }
}

/// The innermost reason, for the outer ones only name layers of the HTTP client.
fn cause(fault: &Fault) -> String {
    match fault {
        Fault::DockerResponseServerError { message, .. } | Fault::DockerStreamError { error: message } => {
            message.trim().to_owned()
        }
        _ => {
            let chain = std::iter::successors(Some(fault as &dyn std::error::Error), |error| error.source());
            chain.last().map(ToString::to_string).unwrap_or_default()
        }
    }
}

/// Whether the Engine refused with a message that has these words. It has no codes finer than HTTP's.
pub(crate) fn says(fault: &Fault, words: &str) -> bool {
    matches!(fault, Fault::DockerResponseServerError { message, .. } if message.contains(words))
}

pub(crate) trait Answer<T> {
    /// `what` completes "cannot …".
    fn doing(self, what: impl Display) -> Result<T>;

    /// The same, for a call to which "there is no such thing" is an answer.
    fn if_there(self, what: impl Display) -> Result<Option<T>>;
}

impl<T> Answer<T> for Result<T, Fault> {
    fn doing(self, what: impl Display) -> Result<T> {
        self.map_err(|fault| {
            let message = format!("cannot {what}: {}", cause(&fault));
            // A call that an earlier engine left in flight, or a neighbour that is giving up its address, will end.
            let passes = ["already in progress", "already in use", "has active endpoints", "is in use"];
            match fault {
                Fault::HyperLegacyError { .. }
                | Fault::HyperResponseError { .. }
                | Fault::IOError { .. }
                | Fault::RequestTimeoutError => {
                    Error::host(format!("the Docker Engine does not answer; {message}"), REMEDY).transient()
                }
                _ if passes.iter().any(|words| says(&fault, words)) => Error::failed(message).transient(),
                _ => Error::failed(message),
            }
        })
    }

    fn if_there(self, what: impl Display) -> Result<Option<T>> {
        match self {
            Err(Fault::DockerResponseServerError { status_code: 404, .. }) => Ok(None),
            answer => answer.doing(what).map(Some),
        }
    }
}
