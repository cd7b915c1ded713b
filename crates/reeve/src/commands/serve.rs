//! `reeve serve`: the engine as a daemon.

use std::time::Duration;

use reeve_api::Server;
use reeve_engine::ClaimError;
use tokio::net::TcpListener;
use tracing::level_filters::LevelFilter;

use crate::{
    cli::{Place, Serve},
    engine::{self, Host},
    exit::{Exit, Failure, Outcome},
    patience::{Interrupt, awaiting},
    terminal::{
        self,
        style::{self, Paint},
    },
};

/// Time enough for the on-demand engine of an earlier command to leave.
const LOCK_PATIENCE: Duration = Duration::from_secs(4);

pub(crate) async fn run(place: &Place, args: Serve, interrupt: &Interrupt) -> Outcome {
    if place.server.is_some() {
        return Err(Failure::new(Exit::Usage, "`serve` is a server itself, and takes --listen rather than --server"));
    }
    let unable = |error| Failure::because(Exit::Unable, format!("cannot listen on {}", args.listen), &error);
    let listener = TcpListener::bind(args.listen).await.map_err(unable)?;
    let address = listener.local_addr().map_err(unable)?;

    let directory = engine::claim(&place.state, tokio::time::sleep(LOCK_PATIENCE)).await.map_err(unclaimed)?;
    let (interrupted, terminated) = (interrupt.defer(), engine::termination()?);
    engine::start_logging(LevelFilter::INFO);
    let mut config = args.backend.serving(directory.path()).await?;
    config.queue_depth = args.queue_depth.into();
    let server = |engine| Server::new(engine).with_max_body(usize::from(args.max_body) << 20);
    let host = Host::open(directory, config, server).await?;
    host.server.listen(listener);

    terminal::say(format!("Serving {place} at {}", format!("http://{address}").paint(style::ACCENT)));
    if !address.ip().is_loopback() {
        terminal::warn("tokens and scenarios cross the network in the clear; put a TLS proxy in front");
    }
    terminal::hint(format!("requests need a token: {}", place.command("token create", "--role operator")));
    tokio::select! {
        () = interrupted.cancelled() => {}
        _ = terminated => {}
    }
    terminal::say("Stopping once what is in flight has settled. What is up keeps running.");
    awaiting("operations to settle", host.close()).await;
    Ok(Exit::Done)
}

fn unclaimed(error: ClaimError) -> Failure {
    let failure = Failure::new(Exit::Unable, error.to_string());
    match error {
        ClaimError::Held { .. } => failure.with_hint("stop it, wait for its commands to end, or name another --state"),
        _ => failure,
    }
}
