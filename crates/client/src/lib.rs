//! A typed client of Reeve's API, over a Unix socket, HTTP or HTTPS.
//!
//! ```no_run
//! use reeve_client::{Client, wire::Scenario};
//!
//! # async fn build() -> Result<(), reeve_client::Error> {
//! let client = Client::http("http://127.0.0.1:7338", "TOKEN")?.in_environment("lab");
//! let receipt = client.up(&Scenario::new("name: lab\nnodes: {web: {type: compute}}")).await?;
//! let status = client.wait(receipt.operation_id).await?;
//! assert!(status.state.is_terminal());
//! # Ok(()) }
//! ```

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
pub use transport::Connection;
