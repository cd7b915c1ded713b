//! Reeve's own wire types, and a typed client of its API over a Unix socket or HTTP.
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

mod client;
mod error;
mod exec;
mod transport;
pub mod wire;

pub use client::{Client, Logs};
pub use error::Error;
pub use exec::{ExecEvent, ExecInput, ExecOutput};
pub use transport::Connection;
