use serde_json::Value;

use crate::{
    Client, Error,
    call::{Call, segment},
    transport::{read_body, read_json},
    wire::gateway::{Heartbeat, Tools},
};

/// What an agent is shown of a call. There will be no third kind.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ToolReply {
    /// The tool's result, or `{"pending": CALL_ID}`.
    Accepted(Value),
    /// It has a `code` and a `detail`.
    Refused(Value),
}

/// # Acting as an agent
///
/// These need a client [that holds an agent's token](Client::as_agent).
impl Client {
    /// The tools that the agent may call now, each with the schema of its arguments.
    pub async fn tools(&self) -> Result<Tools, Error> {
        self.get("/gateway/tools").server_wide().reply().await
    }

    /// Calls a tool, and waits for its end or for at most `wait` seconds.
    ///
    /// What the gateway refuses is a [`ToolReply::Refused`] and no error. With [a key](Self::with_key) it is safe to
    /// repeat.
    pub async fn call_tool(&self, tool: &str, arguments: &Value, wait: Option<u32>) -> Result<ToolReply, Error> {
        let call = self.post(format!("/gateway/tools/{}", segment(tool))).server_wide().query([("wait", wait)]);
        self.tool_reply(call.body(arguments)).await
    }

    /// The answer of a call that was pending, waited for in the same way.
    pub async fn await_call(&self, id: &str, wait: Option<u32>) -> Result<ToolReply, Error> {
        let call = self.get(format!("/gateway/calls/{}", segment(id))).server_wide().query([("wait", wait)]);
        self.tool_reply(call).await
    }

    /// Keeps an agent that makes no calls from counting as unhealthy, and tells it whether it is paused.
    pub async fn heartbeat(&self) -> Result<Heartbeat, Error> {
        self.post("/gateway/heartbeat").server_wide().reply().await
    }

    async fn tool_reply(&self, call: Call<'_>) -> Result<ToolReply, Error> {
        let response = self.endpoint.connect().await?.exchange(call.into_request()?).await?;
        let status = response.status();
        if status.is_success() {
            return read_json(response).await.map(ToolReply::Accepted);
        }
        let body = read_body(response).await?;
        let shown = serde_json::from_slice::<Value>(&body).ok().filter(|shown| shown.get("code").is_some());
        shown.map(ToolReply::Refused).ok_or_else(|| Error::refused(status, &body))
    }
}
