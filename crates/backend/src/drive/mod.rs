//! The pure rules by which backends are called. The engine and the conformance suite share them, so that a backend
//! is judged as it will be used. A backend has no need of them, and they are no part of the SDK's promise.

mod need;
mod order;

pub use need::{Facts, Need, Work};
pub use order::{Point, build_order, precedence};
