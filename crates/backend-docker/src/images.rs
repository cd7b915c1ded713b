//! Finding, pulling and building images, and reading what is in one.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use bollard::{
    Docker,
    auth::DockerCredentials,
    models::{ContainerCreateBody, HostConfig, ImageInspect},
    query_parameters::{BuildImageOptions, CreateImageOptions},
};
use docker_credential::DockerCredential;
use futures_util::TryStreamExt;
use reeve_backend::{Error, Progress};
use reeve_blueprint::interior::{Archive, Files};
use reeve_blueprint::{Database, Ownership};
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;

use crate::{
    Result,
    engine::Answer,
    lab::{Lab, digest_of},
    node::Archives,
    recipe::Recipe,
};

/// Notes are stored, so a long pull sends few.
const NOTE_INTERVAL: Duration = Duration::from_secs(5);
const KEPT_OUTPUT_BYTES: usize = 16 << 10;
const QUOTED_LINES: usize = 12;
const TOOLS_RECIPE: &str = include_str!("scripts/tools.Dockerfile");

#[derive(Debug)]
pub(crate) struct Images {
    docker: Docker,
    /// Nodes that share an image wait for one pull or build of it.
    turns: Mutex<HashMap<String, Arc<Mutex<()>>>>,
    /// These two are by image id, so they never go stale.
    insides: Mutex<HashMap<String, Inside>>,
    digests: Mutex<HashMap<String, String>>,
}

/// What can be learnt of an image only from its files.
#[derive(Debug, Clone)]
pub(crate) struct Inside {
    pub database: Database,
    pub os_release: String,
}

/// Where the image with `ip` and `nft` comes from.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum Tools {
    Given(String),
    MadeFrom(String),
}

/// What an image is needed as, which decides the option that names another.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Purpose {
    Source,
    Default,
    Tools,
}

impl Purpose {
    fn remedy(self) -> &'static str {
        match self {
            Self::Source => "`--image NAME=REF` maps a source to another image",
            Self::Default => "`--backend-option image=REF` names another default image, for nodes with no `source`",
            Self::Tools => "`--backend-option tools-image=REF` names another image with `sh`, `ip` and `nft`",
        }
    }
}

impl Images {
    pub(crate) fn new(docker: Docker) -> Self {
        Self { docker, turns: Mutex::default(), insides: Mutex::default(), digests: Mutex::default() }
    }

    pub(crate) async fn find(&self, reference: &str) -> Result<Option<ImageInspect>> {
        self.docker.inspect_image(reference).await.if_there(format!("look for the image {reference}"))
    }

    /// The registry's digest of an image, or its id if it came from none.
    pub(crate) async fn digest(&self, id: &str) -> Result<Option<String>> {
        let mut digests = self.digests.lock().await;
        if !digests.contains_key(id) {
            let pulled = self.find(id).await?.and_then(|image| image.repo_digests?.into_iter().next());
            digests.insert(id.to_owned(), pulled.unwrap_or_else(|| id.to_owned()));
        }
        Ok(digests.get(id).cloned())
    }

    async fn turn(&self, reference: &str) -> tokio::sync::OwnedMutexGuard<()> {
        let turn = self.turns.lock().await.entry(reference.to_owned()).or_default().clone();
        turn.lock_owned().await
    }

    /// An image that the Engine has is used as it is. Any other is pulled.
    pub(crate) async fn obtain(&self, reference: &str, purpose: Purpose, progress: &Progress) -> Result<ImageInspect> {
        let _turn = self.turn(reference).await;
        if let Some(image) = self.find(reference).await? {
            return Ok(image);
        }
        self.pull(reference, progress).await.map_err(|error| match error.hint() {
            Some(_) => error,
            None => error.with_hint(format!("`docker login` gives a registry its credentials; {}", purpose.remedy())),
        })?;
        self.find(reference).await?.ok_or_else(|| Error::failed(format!("{reference} is not there after its pull")))
    }

    async fn pull(&self, reference: &str, progress: &Progress) -> Result<()> {
        progress.waiting(format!("for {reference} to be pulled"));
        // With no tag, the Engine would pull every one.
        let is_tagged = reference.rsplit('/').next().is_some_and(|last| last.contains([':', '@']));
        let tag = (!is_tagged).then(|| "latest".to_owned());
        let options = CreateImageOptions { from_image: Some(reference.into()), tag, ..Default::default() };
        let mut news = self.docker.create_image(Some(options), None, credentials(reference).await);
        let (mut layers, mut noted) = (HashMap::new(), Instant::now());
        while let Some(step) = news.try_next().await.doing(format!("pull {reference}"))? {
            if let (Some(layer), Some(detail), Some("Downloading")) =
                (step.id, step.progress_detail, step.status.as_deref())
            {
                layers.insert(layer, (detail.current.unwrap_or(0), detail.total.unwrap_or(0)));
            }
            if noted.elapsed() >= NOTE_INTERVAL {
                let (done, all) = layers.values().fold((0, 0), |sum, layer| (sum.0 + layer.0, sum.1 + layer.1));
                progress.waiting(format!("for {reference} to be pulled: {} of {} MiB", done >> 20, all >> 20));
                noted = Instant::now();
            }
        }
        Ok(())
    }

    /// Builds `tag` from a scenario's files, unless it is there.
    pub(crate) async fn build_recipe(&self, tag: &str, recipe: Recipe<'_>, progress: &Progress) -> Result<()> {
        let _turn = self.turn(tag).await;
        if self.find(tag).await?.is_some() {
            return Ok(());
        }
        let mut logins = HashMap::new();
        for base in recipe.bases() {
            logins.extend(credentials(&base).await.and_then(|login| Some((login.serveraddress.clone()?, login))));
        }
        let options = BuildImageOptions {
            dockerfile: recipe.context.dockerfile.clone(),
            buildargs: Some(recipe.terms.arguments.clone().into_iter().collect()),
            target: recipe.terms.target.clone(),
            ..Default::default()
        };
        self.build(tag, recipe.archive()?, options, logins, progress).await
    }

    /// Builds `tag` from a tar archive. A failure quotes the end of what the build wrote.
    async fn build(
        &self,
        tag: &str,
        context: Vec<u8>,
        options: BuildImageOptions,
        logins: HashMap<String, DockerCredentials>,
        progress: &Progress,
    ) -> Result<()> {
        progress.waiting(format!("for {tag} to be built"));
        let options = BuildImageOptions { t: Some(tag.into()), rm: true, forcerm: true, ..options };
        let mut news = self.docker.build_image(options, Some(logins), Some(bollard::body_full(context.into())));
        let (mut output, mut noted) = (String::new(), Instant::now());
        loop {
            let text = match news.try_next().await.doing(format!("build the image {tag}")) {
                Ok(Some(step)) => step.stream.unwrap_or_default(),
                Ok(None) => return Ok(()),
                Err(error) if error.is_transient() || output.is_empty() => return Err(error),
                Err(error) => return Err(Error::failed(format!("{error}\n{}", last_lines(&output)))),
            };
            if text.starts_with("Step ") && noted.elapsed() >= NOTE_INTERVAL {
                progress.waiting(format!("for {tag} to be built: {:.100}", text.lines().next().unwrap_or_default()));
                noted = Instant::now();
            }
            output.push_str(&text);
            output.drain(..output.ceil_char_boundary(output.len().saturating_sub(KEPT_OUTPUT_BYTES)));
        }
    }

    pub(crate) async fn tools(&self, tools: &Tools, progress: &Progress) -> Result<String> {
        let base = match tools {
            Tools::Given(reference) => {
                return Ok(self.obtain(reference, Purpose::Tools, progress).await?.id.unwrap_or_default());
            }
            Tools::MadeFrom(base) => self.obtain(base, Purpose::Default, progress).await?.id.unwrap_or_default(),
        };
        let recipe = format!("FROM {base}\n{TOOLS_RECIPE}");
        let tag = format!("reeve-tools:{:.12}", digest_of(&recipe));
        let _turn = self.turn(&tag).await;
        if self.find(&tag).await?.is_some() {
            return Ok(tag);
        }
        let mut context = Archive::default();
        context.file("/Dockerfile", recipe.as_bytes(), Ownership::root(0o644))?;
        let options = BuildImageOptions { dockerfile: "Dockerfile".into(), ..Default::default() };
        self.build(&tag, context.finish()?, options, HashMap::new(), progress).await.map_err(|error| {
            error.with_hint("name an image that has `sh`, `ip` and `nft` with `--backend-option tools-image=REF`")
        })?;
        Ok(tag)
    }

    /// The Engine reads files only from containers, so this makes one that never runs.
    pub(crate) async fn inside(&self, lab: &Lab, id: &str) -> Result<Inside> {
        let mut insides = self.insides.lock().await;
        if let Some(inside) = insides.get(id) {
            return Ok(inside.clone());
        }
        let body = ContainerCreateBody {
            image: Some(id.into()),
            cmd: Some(vec!["unused".into()]),
            labels: Some(lab.labels("reader", None, &[])),
            host_config: Some(HostConfig { network_mode: Some("none".into()), ..Default::default() }),
            ..Default::default()
        };
        let reader = self.docker.create_container(None, body).await.doing("read an image")?.id;
        // A task of its own removes the reader even if this call is dropped.
        let lab = lab.clone();
        let read = tokio::spawn(async move {
            let files = Archives::of(&lab, &reader);
            let read = tokio::try_join!(files.database(), files.text("/etc/os-release"));
            lab.remove(&reader).await.and(read)
        });
        let (database, os_release) = read.await.map_err(|_| Error::failed("cannot read an image"))??;
        Ok(insides.entry(id.to_owned()).or_insert(Inside { database, os_release }).clone())
    }
}

/// Without the first line, which may have been cut inside a secret, and without the builder's colours and ids.
fn last_lines(output: &str) -> String {
    let is_cut = output.len() + 4 > KEPT_OUTPUT_BYTES;
    let plain = output.replace("\x1b[91m", "").replace("\x1b[0m", "");
    let is_news =
        |line: &&str| !line.trim().is_empty() && !line.starts_with(" ---> ") && !line.starts_with("Removing inter");
    let lines: Vec<_> = plain.lines().skip(is_cut.into()).filter(is_news).collect();
    lines[lines.len().saturating_sub(QUOTED_LINES)..].join("\n")
}

/// What `docker login` keeps for an image's registry. Without any, the pull is anonymous.
async fn credentials(reference: &str) -> Option<DockerCredentials> {
    let first = reference.split_once('/').map(|(first, _)| first);
    let registry = first.filter(|first| (first.contains(['.', ':']) || *first == "localhost") && *first != "docker.io");
    let server = registry.unwrap_or("https://index.docker.io/v1/").to_owned();
    let blank = DockerCredentials { serveraddress: Some(server.clone()), ..Default::default() };
    Some(match tokio::task::spawn_blocking(move || docker_credential::get_credential(&server)).await.ok()?.ok()? {
        DockerCredential::IdentityToken(token) => DockerCredentials { identitytoken: Some(token), ..blank },
        DockerCredential::UsernamePassword(username, password) => {
            DockerCredentials { username: Some(username), password: Some(password), ..blank }
        }
    })
}
