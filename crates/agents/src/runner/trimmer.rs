//! What stands in for the turns that no longer fit.

use reeve_models::{Message, Request};

const DUTY: &str = "These turns of an agent's work are about to be removed from its context. Write the notes that \
    it needs in order to go on: what it found, what it changed and what failed. Be brief, and keep names exact.";

pub(super) trait Trimmer: Send + Sync {
    /// The model call whose answer takes the place of `story`, if there is one.
    fn condense(&self, heading: &str, story: &str) -> Option<Request>;
}

pub(super) struct Forget;

impl Trimmer for Forget {
    fn condense(&self, _: &str, _: &str) -> Option<Request> {
        None
    }
}

pub(super) struct Summarise;

impl Trimmer for Summarise {
    fn condense(&self, heading: &str, story: &str) -> Option<Request> {
        let messages = vec![Message::User { text: format!("{heading}\n\n{story}") }];
        Some(Request { system: DUTY.into(), messages, ..Request::default() })
    }
}
