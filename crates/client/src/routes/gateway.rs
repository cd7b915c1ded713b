use serde_json::Value;

use crate::{
    Client, Error,
    call::{Call, segment},
    transport::read_json,
    wire::{
        Problem,
        gateway::{Heartbeat, Tools},
    },
};

/// What an agent is shown of a call.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ToolReply {
    /// The tool's result, or `{"pending": CALL_ID}`.
    Accepted(Value),
    /// It has a `code` and a `detail`.
    Refused(Value),
}

/// These need a client [that holds an agent's token](Client::as_agent).
impl Client {
    pub async fn tools(&self) -> Result<Tools, Error> {
        self.get("/gateway/tools").server_wide().reply().await
    }

    /// Waits for the call's end, or for at most `wait` seconds. With [a key](Self::with_key) it is safe to repeat.
    pub async fn call_tool(&self, tool: &str, arguments: &Value, wait: Option<u32>) -> Result<ToolReply, Error> {
        let call = self.post(format!("/gateway/tools/{}", segment(tool))).server_wide().query([("wait", wait)]);
        self.tool_reply(call.body(arguments)).await
    }

    /// The answer of a call that was pending, waited for in the same way.
    pub async fn await_call(&self, id: &str, wait: Option<u32>) -> Result<ToolReply, Error> {
        let call = self.get(format!("/gateway/calls/{}", segment(id))).server_wide().query([("wait", wait)]);
        self.tool_reply(call).await
    }

    pub async fn heartbeat(&self) -> Result<Heartbeat, Error> {
        self.post("/gateway/heartbeat").server_wide().reply().await
    }

    async fn tool_reply(&self, call: Call<'_>) -> Result<ToolReply, Error> {
        let response = self.endpoint.connect().await?.exchange(call.into_request()?).await?;
        let (status, shown) = (response.status(), read_json::<Value>(response).await?);
        match shown.get("code") {
            _ if status.is_success() => Ok(ToolReply::Accepted(shown)),
            Some(_) => Ok(ToolReply::Refused(shown)),
            None => Err(Error::Refused {
                status,
                problem: serde_json::from_value::<Problem>(shown).map_err(Error::Malformed)?.into(),
            }),
        }
    }
}
