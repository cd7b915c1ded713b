//! The options of `reeve serve` that concern the other replicas of its database.

use std::{net::SocketAddr, time::Duration};

use reeve_api::Tls;
use reeve_engine::ReplicaConfig;

use crate::exit::{Exit, Failure};

#[derive(Debug, clap::Args)]
pub(crate) struct ReplicaArgs {
    /// With --database-url, let other replicas take over this long after the last sign of life [default: 10s]
    #[arg(long, value_name = "TIME", env = "REEVE_LEASE", value_parser = lease)]
    lease: Option<Duration>,
    /// With --database-url, where other replicas reach this one [default: the address of --listen]
    #[arg(long, value_name = "URL", env = "REEVE_ADVERTISE", value_parser = url)]
    advertise: Option<String>,
}

impl ReplicaArgs {
    pub(crate) fn config(
        &self,
        is_shared: bool,
        bound: SocketAddr,
        tls: Option<&Tls>,
    ) -> Result<ReplicaConfig, Failure> {
        let usage = |why: String| Err(Failure::new(Exit::Usage, why));
        let scheme = if tls.is_some() { "https://" } else { "http://" };
        let mut config = ReplicaConfig::default();
        config.url = match &self.advertise {
            None if !is_shared && self.lease.is_none() => None,
            _ if !is_shared => return usage("--lease and --advertise go with --database-url".into()),
            Some(url) if url.starts_with(scheme) => Some(url.clone()),
            Some(_) => return usage(format!("--advertise must begin with {scheme}, which this server speaks")),
            None if bound.ip().is_unspecified() => {
                return usage(format!(
                    "other replicas cannot reach {bound}; give --advertise {scheme}HOST:{}",
                    bound.port()
                ));
            }
            None => Some(format!("{scheme}{bound}")),
        };
        config.lease = self.lease.unwrap_or(config.lease);
        config.certificate = tls.map(|tls| tls.fingerprint().to_owned());
        Ok(config)
    }
}

fn lease(text: &str) -> Result<Duration, &'static str> {
    let allowed = Duration::from_secs(1)..=Duration::from_mins(10);
    Some(crate::cli::duration(text)?).filter(|lease| allowed.contains(lease)).ok_or("write a time from `1s` to `10m`")
}

fn url(text: &str) -> Result<String, &'static str> {
    let is_whole = |url: &http::Uri| {
        let place =
            url.host().map(|host| url.port_u16().map_or_else(|| host.to_owned(), |port| format!("{host}:{port}")));
        let is_bare = url.path_and_query().is_none_or(|rest| rest == "/");
        url.scheme().is_some()
            && is_bare
            && place.is_some_and(|it| !it.starts_with(':') && url.authority().is_some_and(|all| *all == it))
    };
    let url = text.parse().ok().filter(is_whole).ok_or("write it as http://HOST:PORT or https://HOST:PORT")?;
    Ok(url.to_string().trim_end_matches('/').to_owned())
}
