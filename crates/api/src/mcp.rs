//! The Model Context Protocol, over HTTP and over standard streams. No other module knows of `rmcp`.
//!
//! It keeps nothing between requests, so any replica serves any of them.

use std::{io, sync::Arc, time::Duration};

use axum::{body::Body, extract::Request, response::Response};
use reeve_agents::{Agent, Failure, Progress};
use reeve_client::{Client, ToolReply};
use reeve_wire::gateway::{Refusal, RefusalCode, ToolInfo};
use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{
        CacheScope, CallToolRequestParams, CallToolResponse, CallToolResult, Implementation, ListToolsResult,
        PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
    },
    service::RequestContext,
    transport::streamable_http_server::{
        StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
    },
};
use serde_json::Value;

/// Clients commonly give up on a call after a minute.
const PATIENCE_SECONDS: u32 = 50;
const INSTRUCTIONS: &str = "Call `task` to learn what you are to do, do it with the other tools, and then call `submit`. \
    If a call answers `pending`, call `wait` with that id.";

#[derive(Clone)]
enum Tools {
    /// An agent of this engine, or the refusal that its episode is over.
    Here(Result<Agent, Refusal>),
    /// A client that holds an agent's token.
    Behind(Client),
}

pub(crate) async fn answer(agent: Result<Agent, Refusal>, request: Request, max_body_bytes: usize) -> Response {
    // A page in a browser is no agent, so any `Origin` is refused. The token makes a check of `Host` needless.
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(max_body_bytes)
        .disable_allowed_hosts()
        .enforce_origin_validation();
    let service = StreamableHttpService::new(
        move || Ok(Tools::Here(agent.clone())),
        Arc::new(NeverSessionManager::default()),
        config,
    );
    service.handle(request).await.map(Body::new)
}

/// Serves MCP on this process's standard streams until its input ends. `client` holds an agent's token.
pub async fn bridge_mcp(client: Client) -> io::Result<()> {
    let serving = Tools::Behind(client).serve(rmcp::transport::stdio()).await.map_err(io::Error::other)?;
    serving.waiting().await.map(drop).map_err(io::Error::other)
}

fn fault(error: impl std::fmt::Display) -> ErrorData {
    ErrorData::internal_error(error.to_string(), None)
}

impl Tools {
    /// An episode that is over has none.
    async fn list(&self) -> Result<Vec<ToolInfo>, ErrorData> {
        match self {
            Self::Here(Err(_)) => Ok(Vec::new()),
            Self::Here(Ok(agent)) => match agent.tools().await {
                Err(Failure::Refused(_)) => Ok(Vec::new()),
                tools => tools.map_err(fault),
            },
            Self::Behind(client) => match client.tools().await {
                Err(reeve_client::Error::Refused { status, .. }) if [409, 429].contains(&status.as_u16()) => {
                    Ok(Vec::new())
                }
                tools => tools.map(|listed| listed.tools).map_err(fault),
            },
        }
    }

    async fn call(&self, name: &str, arguments: Value) -> Result<ToolReply, ErrorData> {
        let called = match self {
            Self::Behind(client) => {
                return client.call_tool(name, &arguments, Some(PATIENCE_SECONDS)).await.map_err(fault);
            }
            Self::Here(Err(refusal)) => Err(refusal.clone().into()),
            Self::Here(Ok(agent)) => {
                agent.call_within(name, arguments, None, Duration::from_secs(PATIENCE_SECONDS.into())).await
            }
        };
        match called {
            Ok(Progress::Ended(answer)) if answer.refusal().is_some() => Ok(ToolReply::Refused(answer.shown())),
            Ok(progress) => Ok(ToolReply::Accepted(progress.shown())),
            Err(Failure::Refused(refusal)) => Ok(ToolReply::Refused(refusal.shown())),
            Err(Failure::Fault(error)) => Err(fault(error)),
        }
    }
}

impl ServerHandler for Tools {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("reeve", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tool = |ToolInfo { name, description, input_schema, prompt_snippet }| {
            let description = [description].into_iter().chain(prompt_snippet).collect::<Vec<String>>().join("\n\n");
            Tool::new(
                name,
                description,
                if let Value::Object(schema) = input_schema { schema } else { Default::default() },
            )
        };
        // The list is one agent's, and a step may narrow it at any time.
        let tools = self.list().await?.into_iter().map(tool).collect();
        Ok(ListToolsResult::with_all_items(tools).with_ttl_ms(0).with_cache_scope(CacheScope::Private))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        // The call goes on, but a client that has left must not be handed the steering that its answer carries.
        let reply = tokio::select! {
            biased;
            reply = self.call(&request.name, request.arguments.unwrap_or_default().into()) => reply?,
            () = context.ct.cancelled() => return Err(fault("the client no longer waits for the call")),
        };
        match reply {
            ToolReply::Accepted(shown) => Ok(CallToolResult::structured(shown).into()),
            ToolReply::Refused(shown) if shown["code"] == RefusalCode::UnknownTool.as_str() => {
                Err(ErrorData::invalid_params(shown["detail"].as_str().unwrap_or_default().to_owned(), Some(shown)))
            }
            ToolReply::Refused(shown) => Ok(CallToolResult::structured_error(shown).into()),
        }
    }
}
