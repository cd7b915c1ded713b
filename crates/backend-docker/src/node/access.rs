//! The Engine as the way into a container.

use reeve_backend::{Exit, async_trait};
use reeve_blueprint::{
    Credentials, Launch,
    interior::{Access, Archive, Files, Memories, Memory, Ticket},
};
use tokio::io::{AsyncWriteExt, DuplexStream, sink};

use super::{Archives, Guest, command::Execution, run_script};
use crate::Result;

impl Guest<'_> {
    fn execution(&self, Ticket { id, mark }: &Ticket) -> Execution {
        Execution { lab: self.lab.clone(), container: self.id().to_owned(), id: id.clone(), mark: *mark }
    }
}

#[async_trait]
impl Files for Guest<'_> {
    async fn put(&self, directory: &str, archive: Archive) -> Result<()> {
        Archives::of(self.lab, self.id()).put(directory, archive).await
    }

    async fn head(&self, path: &str, length: usize) -> Result<Vec<u8>> {
        Archives::of(self.lab, self.id()).head(path, length).await
    }
}

#[async_trait]
impl Access for Guest<'_> {
    fn name(&self) -> &str {
        Guest::name(self)
    }

    fn id(&self) -> &str {
        self.container.id()
    }

    fn memories(&self) -> &Memories {
        &self.lab.common.memories
    }

    fn is_running(&self) -> bool {
        self.container.is_running()
    }

    fn has_read_only_root(&self) -> bool {
        self.container.0.host_config.as_ref().is_some_and(|host| host.readonly_rootfs == Some(true))
    }

    async fn script(&self, what: &str, script: &str, arguments: &[&str]) -> Result<String> {
        run_script(self.lab, self.id(), &format!("{what} in `{}`", self.name()), script, arguments, b"").await
    }

    async fn spawn(&self, memory: &Memory, launch: &Launch, who: &Credentials, argv: Vec<String>) -> Result<()> {
        Execution::new(self.lab, self.id(), 0, self.config(memory, launch, who, argv)).await?.detach().await
    }

    async fn put_behind(&self, target: &str, archive: Archive) -> Result<()> {
        self.put_through_writer(target, archive).await
    }

    async fn ready(&self, memory: &Memory, launch: &Launch) -> Result<Ticket> {
        self.command(memory, launch, None).await.map(|Execution { id, mark, .. }| Ticket { id, mark })
    }

    async fn run(&self, ticket: &Ticket, stderr: DuplexStream) -> Result<Exit> {
        let execution = self.execution(ticket);
        let (mut input, output) = execution.attach().await?;
        let _ = input.shutdown().await;
        execution.follow(output, sink(), stderr).await
    }

    async fn outcome(&self, ticket: &Ticket) -> Result<Option<Exit>> {
        self.execution(ticket).exit().await
    }

    async fn kill(&self, ticket: &Ticket) {
        self.execution(ticket).kill().await;
    }
}
