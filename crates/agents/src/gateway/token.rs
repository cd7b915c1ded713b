//! An agent's token: its environment, its id, and the store's signature of both. So none is stored.

use reeve_contracts::Digest;
use reeve_engine::{EnvironmentName, Error, InvalidToken};
use reeve_wire::agents::Ending;

use super::{Agent, Failure, Gateway, decode, lifetime};

impl Gateway {
    pub(super) fn token(&self, environment: &str, agent: &str) -> String {
        let claim = format!("reeve.{environment}.{agent}");
        format!("{claim}.{}", self.engine().store().keyed_digest(claim.as_bytes()).hex())
    }

    /// The holder of an agent's token, or the refusal that its episode is over.
    pub async fn authenticate(&self, token: &str) -> Result<Agent, Failure> {
        let (name, id) = self.holder_of(token)?;
        let environment = self.engine().environment(name);
        let live = match self.venue(&environment).await {
            Err(Error::NotFound(_)) => None,
            venue => venue?.agent_with_id(id).await?,
        };
        if let Some(agent) = live {
            return Ok(agent);
        }
        let record = self.engine().store().agent(environment.name().as_str(), id).await?;
        let ending = record.and_then(|record| record.ending).ok_or(Error::from(InvalidToken::Unknown))?;
        Err(lifetime::refusal(&decode::<Ending>(&ending)?).into())
    }

    /// The environment and the agent's id in a token, if this store issued it. Any replica can tell.
    pub fn holder_of<'a>(&self, token: &'a str) -> Result<(EnvironmentName, &'a str), Error> {
        let mut parts = token.split('.').skip(1);
        let (environment, id) = parts.next().zip(parts.next()).ok_or(InvalidToken::Unknown)?;
        // Digests are compared, so the time that it takes says nothing of the signature.
        if Digest::of(self.token(environment, id).as_bytes()) != Digest::of(token.as_bytes()) {
            return Err(InvalidToken::Unknown.into());
        }
        Ok((environment.parse()?, id))
    }
}
