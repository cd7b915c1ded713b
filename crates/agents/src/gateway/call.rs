//! What a tool is given.

use std::{any::Any, time::Duration};

use reeve_contracts::Timestamp;
use reeve_store::Write;
use reeve_wire::agents::Ending;
use serde_json::Value;

use super::{Agent, Failure, Shell};

/// One use of a tool, on its way through the gateway.
pub struct Call {
    pub agent: Agent,
    /// `call-` and 16 hexadecimal digits.
    pub id: String,
    pub(crate) tool: String,
    pub(crate) arguments: Value,
    pub(crate) started_at: Timestamp,
    /// Where it acts, once it is routed, if that is in a node.
    pub(crate) shell: Option<Shell>,
    /// Whether it counts against the budget.
    pub(crate) is_paid: bool,
    /// Whether the tool was started.
    pub(crate) has_run: bool,
    pub(crate) trace: crate::records::Trace,
    pub(super) key: Option<String>,
    /// Whether its row is in the store.
    pub(super) is_open: bool,
    pub(super) writes: Vec<Write>,
    pub(super) guards: Vec<Box<dyn Any + Send + Sync>>,
    pub(super) ending: Option<Ending>,
    pub(super) notices: Vec<String>,
    pub(super) warnings: Vec<String>,
}

impl Call {
    pub(crate) fn new(agent: Agent, id: String, tool: String, arguments: Value, started_at: Timestamp) -> Self {
        let (shell, is_paid, has_run, key, is_open, writes, guards, ending, notices, warnings) = Default::default();
        Self {
            agent,
            id,
            tool,
            arguments,
            started_at,
            shell,
            is_paid,
            has_run,
            trace: Default::default(),
            key,
            is_open,
            writes,
            guards,
            ending,
            notices,
            warnings,
        }
    }

    /// Adds to the transaction that records the call, whatever its outcome.
    pub(crate) fn write(&mut self, write: impl Into<Write>) {
        self.writes.push(write.into());
    }

    /// Keeps `guard` until that transaction has ended, so that nobody reads between a decision and its commit.
    pub(crate) fn hold(&mut self, guard: impl Any + Send + Sync) {
        self.guards.push(Box::new(guard));
    }

    /// Commits what has been written so far, and lets go of what is held. Only a tool that is not atomic may.
    pub(super) async fn commit(&mut self) -> Result<(), Failure> {
        let (writes, guards, agent) =
            (std::mem::take(&mut self.writes), std::mem::take(&mut self.guards), self.agent.clone());
        let commit = async move {
            let _guards = guards;
            agent.write(writes).await
        };
        Ok(self.agent.venue().custody.spawn(commit).await?)
    }

    /// Ends the episode, in that transaction.
    pub(crate) fn end(&mut self, ending: Ending) {
        self.ending.get_or_insert(ending);
    }

    /// Awaits something that may never come: `None` after `patience`, and a failure when the episode is ending.
    pub(crate) async fn wait<T>(
        &self,
        patience: Duration,
        event: impl Future<Output = T>,
    ) -> Result<Option<T>, Failure> {
        let mut event = std::pin::pin!(event);
        if let Some(ready) = futures_util::FutureExt::now_or_never(&mut event) {
            return Ok(Some(ready));
        }
        Ok(self.agent.while_live(tokio::time::timeout(patience, event)).await?.ok())
    }
}

impl std::fmt::Debug for Call {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Call").field("id", &self.id).field("tool", &self.tool).finish_non_exhaustive()
    }
}
