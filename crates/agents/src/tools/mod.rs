//! The tools with which agents work together, and those that a project declares.
//!
//! A tool that changes a mailbox, a space or a memory takes its [turn](Turns), reads, decides, and adds its writes to
//! the transaction that records the call. So its effect and its record are both there after a crash, or neither is.

mod declared;
mod inbound;
mod locks;
pub(crate) mod mail;
pub(crate) mod memory;
mod reports;
mod state;
mod turns;

use std::{sync::Arc, time::Duration};

pub(crate) use declared::check_binaries;
use reeve_contracts::Json;
use reeve_sdl::Scenario;
use reeve_wire::gateway::{Refusal, RefusalCode};
pub(crate) use turns::{Subject, Turns};

use crate::{Agent, Tool, builtin};

/// An index takes little more, once a key is escaped for its address.
const MAX_KEY_BYTES: usize = 512;
const LONGEST_WAIT_SECONDS: f64 = 3600.0;
/// The most messages, values or changes in one answer, and the size after which no more are added.
const PAGE: u64 = 100;
const PAGE_BYTES: usize = 1 << 20;

pub(crate) fn all(scenario: &Scenario) -> Vec<Arc<dyn Tool>> {
    let shared = [
        builtin::<mail::Send>(),
        builtin::<mail::Receive>(),
        builtin::<state::Get>(),
        builtin::<state::Set>(),
        builtin::<state::Watch>(),
        builtin::<locks::Lock>(),
        builtin::<locks::Unlock>(),
        builtin::<memory::Remember>(),
        builtin::<memory::Recall>(),
        builtin::<reports::Progress>(),
        builtin::<reports::Critique>(),
    ];
    shared.into_iter().chain(declared::all(scenario.project())).collect()
}

fn bad(why: impl Into<String>) -> Refusal {
    RefusalCode::BadArguments.because(why)
}

fn check_key(field: &str, key: &str) -> Result<(), Refusal> {
    let is_plain = (1..=MAX_KEY_BYTES).contains(&key.len()) && !key.contains(char::is_control);
    is_plain
        .then_some(())
        .ok_or_else(|| bad(format!("`{field}` is 1 to {MAX_KEY_BYTES} bytes, with no control character")))
}

fn check_size(agent: &Agent, what: &str, item: &impl serde::Serialize) -> Result<(), Refusal> {
    let (size, limit) = (Json::new(item).as_str().len(), agent.settings().limits.item_bytes);
    (size as i64 <= limit)
        .then_some(())
        .ok_or_else(|| bad(format!("{what} may take {limit} bytes as JSON, and this takes {size}")))
}

fn seconds(field: &str, seconds: Option<f64>) -> Result<Duration, Refusal> {
    let allowed = Some(seconds.unwrap_or(0.0)).filter(|it| (0.0..=LONGEST_WAIT_SECONDS).contains(it));
    allowed.map(Duration::from_secs_f64).ok_or_else(|| bad(format!("`{field}` is from 0 to 3600 seconds")))
}

/// Keeps at least one item.
fn fit_page<T>(items: &mut Vec<T>, size: impl Fn(&T) -> usize) {
    let mut total = 0;
    let over = items.iter().position(|item| {
        total += size(item);
        total > PAGE_BYTES
    });
    items.truncate(over.map_or(usize::MAX, |over| over.max(1)));
}
