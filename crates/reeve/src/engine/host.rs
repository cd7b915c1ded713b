//! Being a state directory's engine.

use std::{
    fs::{File, OpenOptions},
    io,
    path::Path,
    pin::pin,
};

use reeve_api::Server;
use reeve_engine::{ClaimError, Config, Engine, StateDirectory, UpkeepConfig};
use tokio::signal::unix::{SignalKind, signal};
use tracing::level_filters::LevelFilter;

use super::{Backoff, SocketPlace, Telemetry, handover};
use crate::{
    backend,
    cli::Place,
    exit::{Exit, Failure, Outcome},
    terminal,
};

/// Where an on-demand engine's stderr goes, in the state directory.
pub(super) const LOG_NAME: &str = "engine.log";
const MAX_LOG_BYTES: u64 = 1 << 20;

/// Takes the directory's lock, trying again while it is held, until `patience` ends.
pub(super) async fn claim(state: &Path, patience: impl Future) -> Result<StateDirectory, ClaimError> {
    let (mut patience, mut backoff) = (pin!(patience), Backoff::new());
    loop {
        match StateDirectory::claim(state) {
            Err(held @ ClaimError::Held { .. }) => tokio::select! {
                _ = &mut patience => return Err(held),
                () = backoff.pause() => {}
            },
            other => return other,
        }
    }
}

/// An open engine that serves its owner on the directory's socket.
#[derive(Debug)]
pub(crate) struct Host {
    pub(crate) server: Server,
    pub(crate) engine: Engine,
    socket: SocketPlace,
}

impl Host {
    /// `build` makes the server, before anything can reach it.
    pub(crate) async fn open(
        directory: StateDirectory,
        config: Config,
        upkeep: UpkeepConfig,
        build: impl FnOnce(Engine) -> Server,
    ) -> Result<Self, Failure> {
        let cannot = format!("cannot open {}", directory.path().display());
        let unable = |error: &dyn std::error::Error| Failure::because(Exit::Unable, &cannot, error);
        let socket = SocketPlace::in_directory(directory.path()).map_err(|error| unable(&error))?;
        let listener = socket.listen().map_err(|error| unable(&error))?;
        let cannot = if config.postgres.is_some() { "cannot use the database" } else { &cannot };
        let unable = |error: &dyn std::error::Error| Failure::because(Exit::Unable, cannot, error);
        let engine = Engine::open(directory, config).await.map_err(|error| unable(&error))?;
        if let Err(error) = super::reserve::keep(engine.directory()) {
            tracing::debug!(%error, "cannot set disk space aside for `down`");
        }
        engine.start_upkeep(upkeep).await.map_err(|error| unable(&error))?;
        let server = build(engine.clone());
        server.resume_agents().await.map_err(|error| unable(&error))?;
        server.listen_for_owner(listener, rustix::process::geteuid().as_raw());
        Ok(Self { server, engine, socket })
    }

    pub(crate) async fn close(self) {
        self.server.shutdown().await;
        // `self.server` still holds the lock, so this cannot be a successor's socket.
        if let Err(error) = self.socket.remove() {
            tracing::warn!(%error, "cannot remove the socket");
        }
    }
}

/// Resolves on SIGTERM, which from this call on does not kill the process.
pub(crate) fn termination() -> Result<impl Future, Failure> {
    let mut signals =
        signal(SignalKind::terminate()).map_err(|error| Failure::because(Exit::Unable, "cannot start", &error))?;
    Ok(async move { signals.recv().await })
}

/// The candidate's side of what `launch` describes. It serves until it has neither client nor work,
/// and no lab waits to expire.
pub(crate) async fn run_on_demand(place: &Place) -> Outcome {
    let state = &place.state;
    // With a session of its own, it outlives the terminal. This fails only if it already leads one.
    let _ = rustix::process::setsid();
    let terminated = termination()?;
    let mut launcher_left = tokio::task::spawn_blocking(|| io::copy(&mut io::stdin(), &mut io::sink()));
    let mut _telemetry = None;
    let opened = async {
        let unable = |error: ClaimError| Failure::new(Exit::Unable, error.to_string());
        let directory = claim(state, &mut launcher_left).await.map_err(unable)?;
        redirect_stderr(directory.path())
            .map_err(|error| Failure::because(Exit::Unable, "cannot keep a log", &error))?;
        _telemetry = Some(Telemetry::start(LevelFilter::WARN));
        let mut config = backend::config(state);
        config.postgres = place.database.postgres()?;
        Host::open(directory, config, UpkeepConfig::new(None), Server::new).await
    };
    let host = match opened.await {
        Ok(host) => host,
        Err(failure) => return terminal::result(failure.message.unwrap_or_default()).map(|()| failure.exit),
    };
    terminal::result("")?;

    let deserted = async {
        let _ = launcher_left.await;
        host.server.deserted_after(async || handover::relieved(&host.engine).await).await;
    };
    tokio::select! {
        () = deserted => {}
        _ = terminated => {}
    }
    host.close().await;
    Ok(Exit::Done)
}

fn redirect_stderr(state: &Path) -> io::Result<()> {
    let log: File = OpenOptions::new().create(true).append(true).open(state.join(LOG_NAME))?;
    if log.metadata()?.len() > MAX_LOG_BYTES {
        log.set_len(0)?;
    }
    Ok(rustix::stdio::dup2_stderr(log)?)
}
