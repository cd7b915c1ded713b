//! `reeve serve`: the engine as a daemon.

use std::{net::SocketAddr, num::NonZeroU32, path::PathBuf, time::Duration};

use reeve_api::{Limits, Rate, Server, Tls};
use reeve_engine::{RepairPolicy, UpkeepConfig};
use tokio::net::TcpListener;
use tracing::level_filters::LevelFilter;

use super::replica::ReplicaArgs;
use crate::{
    backend::BackendArgs,
    cli::{self, Place},
    engine::{self, Host},
    exit::{Exit, Failure, Outcome},
    patience::{Interrupt, awaiting},
    source::read_named,
    terminal::{
        self,
        style::{self, Paint},
    },
};

#[derive(Debug, clap::Args)]
pub(crate) struct Serve {
    /// The address to listen on, or a port of loopback; port 0 picks a free one
    #[arg(long, value_name = "[ADDRESS:]PORT", default_value = "127.0.0.1:7338", value_parser = cli::address)]
    listen: SocketAddr,
    #[command(flatten)]
    backend: BackendArgs,
    /// What to do about drift in an environment that has no policy of its own
    #[arg(long, value_name = "POLICY", default_value = "repair", value_parser = cli::one_of(RepairPolicy::ALL, RepairPolicy::as_str))]
    drift: RepairPolicy,
    /// Look this often, at most, for the drift of which no event tells, such as a changed file
    #[arg(long, value_name = "TIME", default_value = "2s", value_parser = interval)]
    drift_interval: Duration,
    /// Refuse a request whose body is larger, in MiB
    #[arg(long, value_name = "MIB", default_value_t = 64, value_parser = clap::value_parser!(u16).range(1..))]
    max_body: u16,
    /// Refuse a mutation while an environment has this many pending
    #[arg(long, value_name = "N", default_value_t = 256, value_parser = clap::value_parser!(u16).range(32..))]
    queue_depth: u16,
    /// Refuse a caller's requests past this many a second, after a burst of twice as many
    #[arg(long, value_name = "N", default_value_t = Limits::default().callers.per_second)]
    rate_limit: NonZeroU32,
    /// Speak TLS with the certificate in this PEM file, followed by any intermediates
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The certificate's private key, as a PEM file
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    #[command(flatten)]
    replica: ReplicaArgs,
}

fn interval(text: &str) -> Result<Duration, &'static str> {
    Some(cli::duration(text)?).filter(|time| *time <= Duration::from_hours(24)).ok_or("write at most `1d`")
}

pub(crate) async fn run(place: &Place, args: Serve, interrupt: &Interrupt) -> Outcome {
    if place.server.is_some() {
        return Err(Failure::new(Exit::Usage, "`serve` is a server itself, and takes --listen rather than --server"));
    }
    let (tls, postgres) = (tls(&args)?, place.database.postgres()?);
    let unable = |error| Failure::because(Exit::Unable, format!("cannot listen on {}", args.listen), &error);
    let listener = TcpListener::bind(args.listen).await.map_err(unable)?;
    let address = listener.local_addr().map_err(unable)?;
    let replica = args.replica.config(postgres.is_some(), address, tls.as_ref())?;

    let directory = engine::take_over(&place.state).await?;
    let (interrupted, terminated) = (interrupt.defer(), engine::termination()?);
    let _telemetry = engine::Telemetry::start(LevelFilter::INFO);
    let mut config = args.backend.serving(directory.path()).await?;
    let is_shared = postgres.is_some();
    (config.postgres, config.replica) = (postgres, replica);
    config.queue_depth = args.queue_depth.into();
    let mut upkeep = UpkeepConfig::new(Some(args.drift));
    upkeep.interval = args.drift_interval;
    let host = Host::open(directory, config, upkeep, |engine| Server::with_limits(engine, limits(&args))).await?;
    let is_plain = tls.is_none();
    match tls {
        Some(tls) => host.server.listen_with_tls(listener, tls),
        None => host.server.listen(listener),
    }

    let url = format!("{}://{address}", if is_plain { "http" } else { "https" });
    terminal::result(&url)?;
    terminal::say(format!("Serving {place} at {}", url.paint(style::ACCENT)));
    if is_plain && !address.ip().is_loopback() {
        terminal::warn("tokens and scenarios cross the network in the clear; give --tls-cert and --tls-key");
    }
    terminal::hint(format!(
        "requests, and the dashboard there, need a token: {}",
        place.command("token create", "--role operator")
    ));
    tokio::select! {
        () = interrupted.cancelled() => {}
        _ = terminated => {}
    }
    terminal::say("Stopping once what is in flight has settled. What is up keeps running.");
    // What expires in a shared store is any replica's to take down.
    let awaits_expiry = !is_shared && host.engine.awaits_expiry().await;
    awaiting("operations to settle", host.close()).await;
    if awaits_expiry {
        place.connect().await?;
        terminal::say("A lab has a time to live, so an engine stays in the background to take it down.");
    }
    Ok(Exit::Done)
}

fn limits(args: &Serve) -> Limits {
    let mut limits = Limits::default();
    limits.max_body_bytes = usize::from(args.max_body) << 20;
    limits.callers = Rate { per_second: args.rate_limit, burst: args.rate_limit.saturating_add(args.rate_limit.get()) };
    limits
}

fn tls(args: &Serve) -> Result<Option<Tls>, Failure> {
    let Some((chain, key)) = args.tls_cert.as_ref().zip(args.tls_key.as_ref()) else { return Ok(None) };
    let doing = format!("cannot serve {} with {}", chain.display(), key.display());
    let tls = Tls::from_pem(&read_named(chain)?, &read_named(key)?);
    tls.map(Some).map_err(|error| Failure::because(Exit::Refused, doing, &error))
}
