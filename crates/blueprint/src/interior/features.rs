//! The commands that install features. One runs on if Reeve dies, and the Engine keeps its outcome for a while.

use std::collections::VecDeque;

use reeve_backend::{Address, Error, Exit};
use reeve_blueprint::{Failure, Feature, Launch, describe};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncReadExt, AsyncWriteExt, duplex, sink};

use super::{Guest, command::Execution, memory::Memory};
use crate::{Difference, Result};

const TAIL_BYTES: usize = 4096;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Install {
    launch: Launch,
    /// The Engine's id of the command, and its family's mark.
    execution: (String, u32),
    exit: Option<Exit>,
}

impl Guest<'_> {
    fn execution(&self, Install { execution: (id, mark), .. }: &Install) -> Execution {
        Execution { lab: self.lab.clone(), container: self.container.id().to_owned(), id: id.clone(), mark: *mark }
    }

    /// Runs the command, unless it is running or has succeeded.
    pub(super) async fn install(&self, resource: &Address, feature: &Feature, is_repeatable: bool) -> Result<()> {
        let memory = self.memory().await?.clone();
        let earlier = memory.features.get(resource).filter(|install| install.launch == feature.launch);
        let exit = match earlier {
            Some(install) if install.exit.is_none() => {
                let execution = self.execution(install);
                within(feature, &execution, execution.exit()).await?.unwrap_or(Some(Exit::TimedOut))
            }
            earlier => earlier.and_then(|install| install.exit),
        };
        if earlier.is_some() && exit.is_none() && !is_repeatable {
            let message = format!("its command was interrupted in `{}`, and may have run", self.name());
            let hint = format!("run `reeve reset {}`, or set `repeatable = true` in the side file", self.name());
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
        Err(Error::failed(describe("its command", self.name(), &Failure { exit, stderr: memory.masked(&stderr) })))
    }

    async fn run(&self, memory: &Memory, resource: &Address, feature: &Feature) -> Result<Failure> {
        let execution = self.command(memory, &feature.launch, None).await?;
        let install =
            Install { launch: feature.launch.clone(), execution: (execution.id.clone(), execution.mark), exit: None };
        self.remember(&mut self.memory().await?, |memory| drop(memory.features.insert(resource.clone(), install)))
            .await?;
        let (mut input, output) = execution.attach().await?;
        let _ = input.shutdown().await;
        let (complaints, mut heard) = duplex(TAIL_BYTES);
        let tail = async {
            let (mut tail, mut chunk) = (VecDeque::new(), [0; TAIL_BYTES]);
            while let Ok(count @ 1..) = heard.read(&mut chunk).await {
                tail.extend(&chunk[..count]);
                tail.drain(..tail.len().saturating_sub(TAIL_BYTES));
            }
            tail.into()
        };
        let (exit, stderr) =
            tokio::join!(within(feature, &execution, execution.follow(output, sink(), complaints)), tail);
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
}

/// `None` if the feature's time ran out, and its command was killed.
async fn within<T>(
    feature: &Feature,
    execution: &Execution,
    end: impl Future<Output = Result<T>>,
) -> Result<Option<T>> {
    let ended = tokio::time::timeout(feature.timeout, end).await;
    if ended.is_err() {
        execution.kill().await;
    }
    ended.ok().transpose()
}
