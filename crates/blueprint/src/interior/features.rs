//! The commands that install features. One runs on if Reeve dies, and its outcome is fetched later.

use std::collections::VecDeque;

use crate::{Failure, Feature, Launch, describe};
use reeve_backend::{Address, Error, Exit};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncReadExt, duplex};

use super::{Difference, Interior, Memory, Result, Ticket};

const TAIL_BYTES: usize = 4096;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Install {
    launch: Launch,
    ticket: Ticket,
    exit: Option<Exit>,
}

impl Interior<'_> {
    /// Runs the command, unless it is running or has succeeded.
    pub(super) async fn install(&self, resource: &Address, feature: &Feature, is_repeatable: bool) -> Result<()> {
        let memory = self.memory().await?.clone();
        let earlier = memory.features.get(resource).filter(|install| install.launch == feature.launch);
        let exit = match earlier {
            Some(install) if install.exit.is_none() => {
                let ticket = &install.ticket;
                self.within(feature, ticket, self.0.outcome(ticket)).await?.unwrap_or(Some(Exit::TimedOut))
            }
            earlier => earlier.and_then(|install| install.exit),
        };
        if earlier.is_some() && exit.is_none() && !is_repeatable {
            let message = format!("its command was interrupted in `{}`, and may have run", self.0.name());
            let hint = format!("run `reeve reset {}`, or set `repeatable = true` in the side file", self.0.name());
            return Err(Error::failed(message).with_hint(hint));
        }
        let Failure { exit, stderr } = match exit {
            Some(Exit::SUCCESS) => Failure { exit: Exit::SUCCESS, stderr: Vec::new() },
            _ => self.run(&memory, resource, feature).await?,
        };
        let mut held = self.memory().await?;
        self.remember(&mut held, |memory| {
            memory.features.get_mut(resource).into_iter().for_each(|it| it.exit = Some(exit))
        })
        .await?;
        if exit == Exit::SUCCESS {
            return Ok(());
        }
        Err(Error::failed(describe("its command", self.0.name(), &Failure { exit, stderr: memory.masked(&stderr) })))
    }

    async fn run(&self, memory: &Memory, resource: &Address, feature: &Feature) -> Result<Failure> {
        let ticket = self.0.ready(memory, &feature.launch).await?;
        let install = Install { launch: feature.launch.clone(), ticket: ticket.clone(), exit: None };
        self.remember(&mut self.memory().await?, |memory| drop(memory.features.insert(resource.clone(), install)))
            .await?;
        let (complaints, mut heard) = duplex(TAIL_BYTES);
        let tail = async {
            let (mut tail, mut chunk) = (VecDeque::new(), [0; TAIL_BYTES]);
            while let Ok(count @ 1..) = heard.read(&mut chunk).await {
                tail.extend(&chunk[..count]);
                tail.drain(..tail.len().saturating_sub(TAIL_BYTES));
            }
            tail.into()
        };
        let (exit, stderr) = tokio::join!(self.within(feature, &ticket, self.0.run(&ticket, complaints)), tail);
        Ok(Failure { exit: exit?.unwrap_or(Exit::TimedOut), stderr })
    }

    /// `None` if its command has not run.
    pub(super) async fn check_feature(
        &self,
        memory: &Memory,
        resource: &Address,
        feature: &Feature,
    ) -> Result<Option<Difference>> {
        let Some(install) = memory.features.get(resource) else { return Ok(None) };
        Ok(Some(match install.exit {
            _ if install.launch != feature.launch => Some("another command was run".into()),
            None => Some("its command was not seen to end".into()),
            Some(Exit::SUCCESS) => None,
            Some(exit) => Some(format!("its command {exit}")),
        }))
    }

    /// `None` if the feature's time ran out, and its command was killed.
    async fn within<T>(
        &self,
        feature: &Feature,
        ticket: &Ticket,
        end: impl Future<Output = Result<T>>,
    ) -> Result<Option<T>> {
        let ended = tokio::time::timeout(feature.timeout, end).await;
        if ended.is_err() {
            self.0.kill(ticket).await;
        }
        ended.ok().transpose()
    }
}
