//! Reaching into a node: its commands, its ports, its logs and its files. None of it is an operation.

mod files;

use std::sync::Arc;

use futures_util::StreamExt;
use reeve_backend::{Backend, Command, Connection, LogStream, Process, Scope, Window};
use tokio::sync::watch;

use crate::{Actor, Environment, Error, Permission, audit::audit_record};

type Live = (Arc<dyn Backend>, Scope);

impl Environment {
    pub async fn exec(&self, actor: &Actor, node: &str, command: Command) -> Result<Process, Error> {
        let (backend, scope) = self.enter(actor, "exec", node).await?;
        Ok(backend.exec(&scope, node, runnable(command)?).await?)
    }

    /// [`exec`](Self::exec) on a new terminal, whose size follows `window`. All output is on `stdout`.
    pub async fn exec_on_terminal(
        &self,
        actor: &Actor,
        node: &str,
        command: Command,
        window: watch::Receiver<Window>,
    ) -> Result<Process, Error> {
        let (backend, scope) = self.enter(actor, "exec", node).await?;
        Ok(backend.exec_on_terminal(&scope, node, runnable(command)?, window).await?)
    }

    /// Connects to a TCP port from inside a node.
    pub async fn connect(&self, actor: &Actor, node: &str, port: u16) -> Result<Connection, Error> {
        let (backend, scope) = self.enter(actor, "forward", &format!("{node}:{port}")).await?;
        Ok(backend.connect(&scope, node, port).await?)
    }

    pub async fn logs(&self, actor: &Actor, node: Option<&str>) -> Result<LogStream, Error> {
        self.authorize(actor, Permission::Enter, "logs").await?;
        let (backend, scope) = self.live_backend().await?;
        Ok(backend.logs(&scope, node).await?)
    }

    /// [`logs`](Self::logs), and then each line as it is written, until the environment is taken down.
    pub async fn follow_logs(&self, actor: &Actor, node: Option<&str>) -> Result<LogStream, Error> {
        self.authorize(actor, Permission::Enter, "logs").await?;
        let (backend, scope) = self.live_backend().await?;
        Ok(backend.follow_logs(&scope, node).await?.take_until(self.clone().taken_down()).boxed())
    }

    /// Arguments and paths may hold secrets, so the record says only who entered where.
    async fn enter(&self, actor: &Actor, action: &str, place: &str) -> Result<Live, Error> {
        self.authorize(actor, Permission::Enter, action).await?;
        let live = self.live_backend().await?;
        let action = format!("{action} {place:.128}");
        self.store().audit(audit_record(Some(actor), Some(&self.name), &action, None)).await?;
        Ok(live)
    }

    async fn live_backend(&self) -> Result<Live, Error> {
        let record = self.on_record().await?.filter(|record| record.desired.is_some());
        let record = record.ok_or_else(|| self.nothing_up())?;
        self.require_ownership()?;
        Ok((
            self.engine.config().backend(&record.backend).await?,
            self.engine.scope(&record.name, self.lane().lease(&record).fence()),
        ))
    }

    async fn taken_down(self) {
        let mut progress = self.lane().progress();
        while !matches!(self.live_backend().await, Err(Error::NotFound(_))) && progress.changed().await.is_ok() {}
    }
}

fn runnable(command: Command) -> Result<Command, Error> {
    (!command.argv.is_empty()).then_some(command).ok_or_else(|| Error::Malformed("a command needs a program".into()))
}
