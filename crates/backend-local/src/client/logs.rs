//! What the nodes' processes write, from their inits.

use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use reeve_backend::{Error, LogLine, LogStream};
use reeve_blueprint::{LOG_PAUSE, follow_all, poured, split_lines};
use tokio::{io::AsyncWriteExt, sync::mpsc};

use super::Client;
use crate::{
    fault::Result,
    protocol::{Call, NodeCall, Output, Roster},
};

impl Client {
    pub(crate) async fn logs(self, node: Option<&str>) -> Result<LogStream, Error> {
        let instances = self.clone().instances(node.map(str::to_owned)).await?;
        let logs = stream::iter(instances).then(move |instance| self.clone().log_of(instance));
        Ok(logs.try_flatten().boxed())
    }

    pub(crate) async fn follow_logs(self, node: Option<&str>) -> Result<LogStream, Error> {
        let (client, node) = (self.clone(), node.map(str::to_owned));
        let roster = move || client.clone().instances(node.clone());
        follow_all(roster, move |instance| self.clone().endless_log_of(instance)).await
    }

    async fn instances(self, node: Option<String>) -> Result<Vec<String>, Error> {
        let Roster { mut instances, .. } = self.call(Call::List).await?;
        if let Some(name) = node {
            instances.retain(|(instance, node)| *instance == name || *node == name);
            instances.first().ok_or_else(|| Error::not_found(format!("no node named `{name}` is running")))?;
        }
        Ok(instances.into_iter().map(|(instance, _)| instance).collect())
    }

    async fn log_of(self, instance: String) -> Result<LogStream, Error> {
        match self.ask(&instance, &NodeCall::Logs).await {
            Err(fault) if fault.is_absent() => Ok(stream::empty().boxed()),
            output => Ok(lines(instance, output?).boxed()),
        }
    }

    /// A task takes each answer as it comes, since the init would wait for a reader that paused in the middle of one.
    fn endless_log_of(self, instance: String) -> LogStream {
        let name = instance.clone();
        let parts = poured(1, |parts| async move {
            // A log ends with its init, and the next init begins a new one.
            loop {
                let _ = self.pour(&name, &parts).await;
                tokio::time::sleep(LOG_PAUSE).await;
            }
        });
        parts.map_ok(move |output| lines(instance.clone(), output)).try_flatten().boxed()
    }

    async fn pour(&self, instance: &str, parts: &mpsc::Sender<Result<Output, Error>>) -> Result<()> {
        let mut connection = self.enter(instance, &NodeCall::FollowLogs).await?;
        while parts.send(Ok(connection.receive().await?)).await.is_ok() && connection.stream.write_u8(0).await.is_ok() {
        }
        Ok(())
    }
}

fn lines(instance: String, output: Output) -> impl Stream<Item = Result<LogLine, Error>> {
    stream::iter(output.into_iter().flat_map(move |(process, text)| {
        split_lines(&text).map(|line| Ok(LogLine::new(&instance, &process, line.to_vec()))).collect::<Vec<_>>()
    }))
}
