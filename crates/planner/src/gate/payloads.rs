//! A returned payload, beside the planned one.

use reeve_contracts::{Address, Json, Target};
use serde_json::Value;

use super::{Judged, hearing::judge_scalar};
use crate::{
    Compiled,
    authority::Entry,
    compiled::RUNTIME,
    runtime::{self, Side, Verdict},
};

const MALFORMED: &str = "came back in a form that cannot be recorded";

/// Each concern is taken out of the three payloads as it is judged. What is left must be equal.
pub(super) struct Payloads {
    planned: Value,
    recorded: Value,
    returned: Value,
    /// The recorded payload, with the backend's choices.
    accepted: Value,
}

impl Payloads {
    pub(super) fn new(planned: &Json, recorded: &Json, returned: &Json) -> Self {
        let [planned, recorded, returned] = [planned, recorded, returned].map(|json| json.parse().unwrap_or_default());
        Self { accepted: Value::clone(&recorded), planned, recorded, returned }
    }

    /// Takes out a member that the backend adds, and that no snapshot keeps in the payload.
    pub(super) fn take(&mut self, member: &str) -> Option<Value> {
        self.returned.as_object_mut()?.remove(member)
    }

    /// What will be recorded for a concern that has been judged.
    pub(super) fn accepted(&self, entry: &Entry<'_>) -> Option<&Value> {
        self.accepted.pointer(&entry.concern.payload_pointer)
    }

    pub(super) fn judge(&mut self, entry: &Entry<'_>, target: &Target) -> Judged<Verdict> {
        let pointer = entry.concern.payload_pointer.as_str();
        let [planned, recorded, returned] = [&mut self.planned, &mut self.recorded, &mut self.returned]
            .map(|payload| payload.pointer_mut(pointer).map(Value::take).unwrap_or_default());
        let verdict = if returned == planned || returned == recorded || (is_blank(&returned) && !entry.is_written()) {
            Verdict::AsPlanned
        } else if !entry.is_demand() || entry.unbounded {
            Verdict::Outside
        } else if let Some(concern) = entry.concern.runtime {
            runtime::judge(concern, entry.written, &planned, &returned, target).map_err(|_| MALFORMED)?
        } else {
            judge_scalar(entry, &returned)
        };
        if matches!(verdict, Verdict::Within) {
            *pointer.split('/').skip(1).fold(&mut self.accepted, |parent, key| &mut parent[key]) = returned;
        }
        Ok(verdict)
    }

    pub(super) fn settle(mut self, compiled: &Compiled, address: &Address) -> Judged<Json> {
        // A backend that fills in an open concern has to make the objects around it.
        for payload in [&mut self.planned, &mut self.recorded, &mut self.returned] {
            payload.pointer_mut(RUNTIME).map(drop_blanks);
        }
        if self.returned != self.planned && self.returned != self.recorded {
            return Err("the backend changed a part of the payload that it has no authority over");
        }
        let recorded = compiled.record_runtime(address, &mut self.accepted, Side::Observed);
        recorded.map(|()| Json::new(&self.accepted)).map_err(|_| "the node's `runtime` cannot be recorded")
    }
}

fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(members) => members.is_empty(),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

fn drop_blanks(value: &mut Value) {
    if let Value::Object(members) = value {
        members.values_mut().for_each(drop_blanks);
        members.retain(|_, member| !member.is_null());
    }
    if is_blank(value) {
        *value = Value::Null;
    }
}
