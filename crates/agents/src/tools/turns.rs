//! Locks by name, in the memory of an environment's owner.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, Weak},
};

use tokio::sync::OwnedMutexGuard;

use crate::gateway::lock;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Subject {
    Mailbox(String),
    Space(String),
    /// Those who wait for a lock of a space.
    Queue(String, String),
    Memory(String),
    /// Mail for a participant from outside, each piece of which is taken in once.
    Inbound(String),
    Execution(String),
}

#[derive(Debug, Default)]
pub(crate) struct Turns(Mutex<HashMap<Subject, Weak<tokio::sync::Mutex<()>>>>);

impl Turns {
    /// Turns come in the order in which they were asked for. It is safe to cancel.
    pub(crate) async fn take(&self, subject: Subject) -> OwnedMutexGuard<()> {
        let turn = {
            let mut turns = lock(&self.0);
            turns.retain(|_, turn| turn.strong_count() > 0);
            let turn = turns.get(&subject).and_then(Weak::upgrade).unwrap_or_default();
            turns.insert(subject, Arc::downgrade(&turn));
            turn
        };
        turn.lock_owned().await
    }
}
