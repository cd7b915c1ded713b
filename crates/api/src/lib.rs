//! Reeve's HTTP API: RAES's routes and Reeve's own, over one [`Engine`](reeve_engine::Engine).
//!
//! A request is judged by its size, its token, its role, and then its body. What it may do and what it does are the
//! engine's to decide; this crate only translates. Start at [`Server`].
//!
//! It is a part of Reeve, and no interface for others: what is promised is the routes.
#![doc(hidden)]

mod auth;
mod connections;
mod dashboard;
mod error;
mod extract;
mod forwarding;
mod limits;
mod mcp;
mod metrics;
mod mutation;
mod openapi;
mod plan_body;
mod reply;
mod route;
mod router;
mod routes;
mod server;
mod tls;
mod traces;
mod translate;
mod websocket;

pub use limits::{Limits, Rate};
pub use mcp::bridge_mcp;
pub use openapi::document as openapi;
pub use routes::preview_without_state;
pub use server::Server;
pub use tls::{InvalidTls, Tls};
