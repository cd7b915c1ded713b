//! A typed client of Reeve's API, over a Unix socket, HTTP or HTTPS. It runs on Tokio.
//!
//! ```no_run
//! use reeve_client::{Client, contracts::OperationState, wire::Scenario};
//!
//! # async fn build() -> Result<(), reeve_client::Error> {
//! let client = Client::http("http://127.0.0.1:7338", "TOKEN")?.in_environment("lab");
//! let receipt = client.up(&Scenario::new("name: lab\nnodes: {web: {type: compute}}")).await?;
//! let status = client.wait(receipt.operation_id).await?;
//! assert_eq!(status.state, OperationState::Succeeded, "{:?}", status.diagnostics);
//! # Ok(()) }
//! ```
//!
//! [`Client`] has a method for each route. RAES's documents are in [`contracts`], and those that Reeve adds are in
//! [`wire`].
//!
//! | To | Start from |
//! |---|---|
//! | build or remove a lab | [`Client::preview`], [`Client::up`], [`Client::down`] |
//! | follow an operation | [`Client::wait`], [`Client::events`], [`Client::follow`] |
//! | see what is there | [`Client::status`], [`Client::snapshot`], [`Client::drift`] |
//! | work in a node | [`Client::exec_to_end`], [`Client::read_files`], [`Client::logs`], [`Client::connect_to_port`] |
//! | run a scenario | [`Client::start_run`], [`Client::run`] |
//! | play an agent | [`Client::join`], [`Client::as_agent`], [`Client::call_tool`] |
//! | have a model work | [`Client::run_agent`], [`Client::start_pipeline`], [`Client::set_build`] |
//!
//! # Failures
//!
//! An [`Error`] says that a request got no answer, or was refused. `Ok` does not say that the work succeeded: a
//! [receipt](contracts::Receipt) may not be `accepted`, and a [status](contracts::Status) may be `failed`.
//!
//! Connecting may take 30 seconds. A call has no other time limit, so give it yours with `tokio::time::timeout`.
//! A throttled request is sent again up to five times, unless it is an upload or a tool's call. Nothing else is
//! repeated: to repeat a mutation safely, use [`Client::with_key`].

mod call;
mod client;
mod error;
mod exchange;
mod lines;
mod routes;
mod tls;
mod transport;

pub use client::Client;
pub use error::Error;
pub use reeve_contracts as contracts;
pub use reeve_wire as wire;
pub use routes::{
    exec::{ExecEvent, ExecInput, ExecOutput},
    files::Archive,
    gateway::ToolReply,
    history::Following,
    logs::Logs,
    ports::Tunnel,
    runner::AgentEvents,
};
pub use tls::Trust;
#[doc(hidden)]
pub use transport::Connection;
