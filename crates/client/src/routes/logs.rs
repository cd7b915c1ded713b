use crate::{Client, Error, lines::Lines, wire::LogLine};

/// # Logs
impl Client {
    /// What the processes of one node, or of all, have written so far.
    pub async fn logs(&self, node: Option<&str>) -> Result<Logs, Error> {
        Ok(Logs(self.get("/logs").query([("node", node)]).send().await?.into()))
    }

    /// [`logs`](Self::logs), and then each line as it is written. They end when the environment is taken down.
    pub async fn follow_logs(&self, node: Option<&str>) -> Result<Logs, Error> {
        Ok(Logs(self.get("/logs").query([("node", node), ("follow", Some("true"))]).send().await?.into()))
    }
}

/// The lines of a log, read as they are asked for.
#[derive(Debug)]
pub struct Logs(Lines);

impl Logs {
    /// `None` once the log has ended. It is safe to cancel.
    pub async fn next(&mut self) -> Result<Option<LogLine>, Error> {
        self.0.next().await?.map(|line| serde_json::from_str(&line).map_err(Error::Malformed)).transpose()
    }
}
