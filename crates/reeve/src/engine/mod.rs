//! Finding the engine that owns a state directory, starting one on demand, and being one.

mod handover;
mod host;
mod launch;
pub(crate) mod reserve;
mod socket;
mod telemetry;

use std::{fmt, path::PathBuf, time::Duration};

pub(crate) use handover::take_over;
pub(crate) use host::{Host, run_on_demand, termination};
use reeve_client::{Client, Trust};
use reeve_engine::{EnvironmentName, StateDirectory};
pub(crate) use telemetry::Telemetry;

use self::{host::claim, launch::Hold, socket::SocketPlace};
use crate::{
    cli::Place,
    exit::{Exit, Failure},
    patience::awaiting,
    source,
};

/// The hidden subcommand by which Reeve runs itself as an engine.
pub(crate) const ON_DEMAND_COMMAND: &str = "on-demand-engine";

/// A client, and what keeps its engine from leaving.
#[derive(Debug)]
pub(crate) struct Session {
    pub(crate) client: Client,
    hold: Option<Hold>,
}

impl Session {
    /// Whether this command started the engine, which therefore has its environment variables.
    pub(crate) fn has_launched(&self) -> bool {
        self.hold.as_ref().is_some_and(Hold::has_launched)
    }

    /// Ends the session so that an engine that was started for it has gone when the command returns.
    pub(crate) async fn close(self) {
        if let Some(hold) = self.hold {
            hold.release().await;
        }
    }
}

impl Place {
    /// Reaches the engine, making the state directory if there is none.
    pub(crate) async fn connect(&self) -> Result<Session, Failure> {
        let (client, hold) = match &self.server {
            Some(url) => (self.remote(url)?, None),
            None => {
                let state = self.state_directory()?;
                // An engine that is there already would answer from its own store.
                if let Some(postgres) = self.database.postgres()? {
                    postgres.may_serve(&state).map_err(|error| Failure::new(Exit::Refused, error.to_string()))?;
                }
                let hold = awaiting("the engine", launch::reach(&state, &self.database)).await?;
                (Client::socket(hold.socket.path()), Some(hold))
            }
        };
        Ok(Session { client: client.in_environment(self.env.as_str()), hold })
    }

    /// A client of the server at `url`, with the token in `REEVE_TOKEN`.
    pub(crate) fn remote(&self, url: &str) -> Result<Client, Failure> {
        self.remote_as(url, &token()?)
    }

    pub(crate) fn remote_as(&self, url: &str, token: &str) -> Result<Client, Failure> {
        Ok(match &self.ca {
            Some(file) => Client::https(url, token, Trust::from_pem(&source::read_named(file)?)?)?,
            None => Client::http(url, token)?,
        })
    }

    /// Reaches the engine only if there is state for it to know about, so that reading makes none.
    pub(crate) async fn connect_if_used(&self) -> Result<Option<Session>, Failure> {
        let used = self.server.is_some() || self.database.is_named() || StateDirectory::exists(&self.state);
        if used { self.connect().await.map(Some) } else { Ok(None) }
    }

    pub(crate) fn state_directory(&self) -> Result<PathBuf, Failure> {
        std::path::absolute(&self.state)
            .map_err(|error| Failure::because(Exit::Unable, "cannot find the state directory", &error))
    }

    /// The environment and where Reeve looks for it, to complete "nothing is up in …".
    pub(crate) fn whereabouts(&self) -> String {
        if self.env == EnvironmentName::default() { self.to_string() } else { format!("`{}` of {self}", self.env) }
    }

    /// A command line to suggest, with the options that lead back to this place.
    pub(crate) fn command(&self, subcommand: &str, rest: &str) -> String {
        let usual_state = std::env::var_os("REEVE_STATE").unwrap_or_else(|| ".reeve".into());
        let state = self.state.to_string_lossy();
        let options = [
            self.server.as_deref().map(|url| ["--server", url]),
            self.server.as_ref().and(self.ca.as_deref()).and_then(|file| Some(["--ca", file.to_str()?])),
            (self.state != usual_state).then_some(["--state", &state]),
            self.names_env.then_some(["--env", self.env.as_str()]),
        ];
        let options = options.into_iter().flatten().flatten().map(crate::terminal::words::quoted);
        let words = ["reeve".into(), subcommand.into()].into_iter().chain(options).chain([rest.into()]);
        words.collect::<Vec<_>>().join(" ").trim_end().to_owned()
    }
}

/// The server, or else the state directory.
impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.server {
            Some(url) => f.write_str(url),
            None => self.state_directory().as_ref().unwrap_or(&self.state).display().fmt(f),
        }
    }
}

fn token() -> Result<String, Failure> {
    let token = std::env::var("REEVE_TOKEN").ok().map(|token| token.trim().to_owned());
    token.filter(|token| !token.is_empty()).ok_or_else(|| {
        Failure::new(Exit::Usage, "--server needs a token in REEVE_TOKEN")
            .with_hint("`reeve token create --role operator` makes one on the server's host")
    })
}

/// Pauses that begin at a millisecond, since an engine that is coming or going is nearly there.
#[derive(Debug)]
struct Backoff(Duration);

impl Backoff {
    const LONGEST: Duration = Duration::from_millis(50);

    fn new() -> Self {
        Self(Duration::from_millis(1))
    }

    async fn pause(&mut self) {
        tokio::time::sleep(self.0).await;
        self.0 = (self.0 * 3 / 2).min(Self::LONGEST);
    }
}
