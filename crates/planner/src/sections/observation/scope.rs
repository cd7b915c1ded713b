//! Scopes that survive an edit: a list item that has an identity is named by that, and not by its position.

use std::cell::OnceCell;

use reeve_contracts::constraint::Identity;
use reeve_sdl::{Declaration, model::Document};
use serde_json::Value;

use crate::runtime::CONCERNS;

pub(super) struct Scopes<'a> {
    scenario: &'a Document,
    dump: OnceCell<Value>,
}

impl<'a> Scopes<'a> {
    pub(super) fn new(scenario: &'a Document) -> Self {
        Self { scenario, dump: OnceCell::new() }
    }

    pub(super) fn of_pointer(&self, pointer: &str) -> String {
        let (mut scope, mut walked) = (String::new(), 0);
        for step in pointer.split('/').skip(1) {
            let list = &pointer[..walked];
            walked += 1 + step.len();
            let identity = concern_key(list).and_then(|key| self.identity(&pointer[..walked], key));
            scope.extend(["/", identity.as_deref().unwrap_or(step)]);
        }
        scope
    }

    pub(super) fn of_declaration(&self, declaration: &Declaration) -> String {
        let pointer = declaration.pointer();
        // The pointer of an item of a list ends in its position and the field that names it.
        let keyed = pointer.rsplit_once('/').and_then(|(item, field)| {
            let (list, position) = item.rsplit_once('/')?;
            position.parse::<usize>().ok()?;
            Some(format!("{}/{}", self.of_pointer(list), self.identity(item, &[field])?))
        });
        keyed.unwrap_or_else(|| self.of_pointer(pointer))
    }

    fn identity(&self, item: &str, key: &[&str]) -> Option<String> {
        let dump = self.dump.get_or_init(|| serde_json::json!(self.scenario));
        Identity::of(dump.pointer(item)?, key)?.token().ok()
    }
}

/// The fields that identify an item of the list at this pointer, if it is a keyed concern of a node's runtime.
fn concern_key(list: &str) -> Option<&'static [&'static str]> {
    let (_node, below) = list.strip_prefix("/nodes/")?.split_once('/')?;
    let path = below.strip_prefix("runtime/")?;
    let concern = CONCERNS.iter().find(|concern| concern.path.split('.').eq(path.split('/')))?;
    Some(concern.key).filter(|key| !key.is_empty())
}
