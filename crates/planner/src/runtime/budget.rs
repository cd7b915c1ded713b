//! The limits on a constraint document, which are those of RAES 5.0.0: it refuses to read or to make a larger one.
//!
//! RAES counts steps of work, one for each JSON value and key that it visits, so that is what is counted here.

use reeve_contracts::constraint::{Constraint, ConstraintDocument, Presence, Rule};
use serde::Serialize;
use serde_json::Value;

const MAX_STEPS: usize = 16_384;
const MAX_VALUES: usize = 4096;
const MAX_DEPTH: usize = 32;
const MAX_SCALAR_BYTES: usize = 4096;
const MAX_TOTAL_BYTES: usize = 1 << 20;

const CLOSURE: usize = 7;
const SCOPE: usize = 6 + CLOSURE;
const HEADER: usize = 6 + CLOSURE;
const NODE: usize = 8;
/// One fact about a place, such as its origin, while a document is made.
const NOTE: usize = 5;

/// Whether a projection is small enough to have a document.
pub(super) fn holds_value(projection: &Value) -> bool {
    let (mut values, mut bytes) = (0, 0);
    let mut pending = vec![(projection, 0)];
    while let Some((value, depth)) = pending.pop() {
        let size = match value {
            Value::Object(fields) => {
                pending.extend(fields.values().map(|field| (field, depth + 1)));
                bytes += fields.keys().map(String::len).sum::<usize>();
                0
            }
            Value::Array(items) => {
                pending.extend(items.iter().map(|item| (item, depth + 1)));
                0
            }
            Value::String(text) => text.len(),
            _ => 8,
        };
        (values, bytes) = (values + 1, bytes + size);
        if depth > MAX_DEPTH || size > MAX_SCALAR_BYTES || values > MAX_VALUES || bytes > MAX_TOTAL_BYTES {
            return false;
        }
    }
    true
}

pub(super) fn holds_document(document: &ConstraintDocument) -> bool {
    let scopes = document.scopes.len() * SCOPE;
    let scope_tokens: usize = document.scopes.iter().map(|scope| 1 + scope.field_pointer.matches('/').count()).sum();
    HEADER + scopes + steps_to_read(&document.root) <= MAX_STEPS
        && scopes + scope_tokens + steps_to_make(&document.root) <= MAX_STEPS
}

fn steps_to_read(constraint: &Constraint) -> usize {
    let own = match &constraint.rule {
        Rule::Literal { .. } => 1,
        Rule::Domain { domain } => steps_of(domain),
        Rule::Record { fields, .. } => CLOSURE + fields.len(),
        Rule::Sequence(_) => CLOSURE + 5,
        Rule::Keyed(keyed) => {
            let identity = 1 + keyed.identity_fields.len();
            9 + CLOSURE + identity * (1 + keyed.members.len()) + keyed.aliases.len() * (3 + 2 * identity)
        }
        Rule::Knowledge { .. } | Rule::Delegated | Rule::AllOf { .. } => 0,
    };
    NODE + own + constraint.children().map(steps_to_read).sum::<usize>()
}

fn steps_to_make(constraint: &Constraint) -> usize {
    let below = || constraint.children().map(steps_to_make).sum::<usize>();
    let (is_special, rest) = match &constraint.rule {
        Rule::Keyed(keyed) => (false, 8 + CLOSURE + keyed.identity_fields.len() + below()),
        Rule::Literal { .. } | Rule::Record { .. } | Rule::Sequence(_) => (false, below()),
        Rule::Knowledge { .. } | Rule::Delegated | Rule::Domain { .. } | Rule::AllOf { .. } => (true, 0),
    };
    let notes = if is_special || constraint.presence != Presence::Required { 2 } else { 1 };
    1 + notes * NOTE + rest
}

fn steps_of(part: &impl Serialize) -> usize {
    fn count(value: &Value) -> usize {
        1 + match value {
            Value::Object(fields) => fields.len() + fields.values().map(count).sum::<usize>(),
            Value::Array(items) => items.iter().map(count).sum(),
            _ => 0,
        }
    }
    count(&serde_json::json!(part))
}
