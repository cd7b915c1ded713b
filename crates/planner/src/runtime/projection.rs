//! A concern's value without its annotations and secrets, in the two forms that RAES gives it.
//!
//! Either form can be made from a planned value or from a recorded one, with the same result.

use reeve_contracts::{Digest, canonical};
use serde_json::{Map, Value, json};

use super::{
    Malformed, Side,
    commitment::{self, Classified},
    concern::{Concern, Family, IDENTITY},
};

/// The form that a snapshot holds: sets are sorted, so that their order is no change.
pub(super) fn recorded(concern: &Concern, value: &Value, side: Side) -> Result<Value, Malformed> {
    let mut projection = stripped(concern, value, side)?;
    match concern.family {
        Family::Mounts | Family::Capabilities | Family::Forwarding | Family::Listeners => {
            sort_nested(concern, &mut projection)?;
            sort(&mut projection, concern.key)?;
        }
        Family::Ports => sort(&mut projection, &["host_ip", "host_port", "container_port", "protocol"])?,
        Family::ProcessLimits => sort(&mut projection, concern.key)?,
        Family::Software => sort_nested(concern, &mut projection)?,
        _ => {}
    }
    Ok(projection)
}

/// The form that a constraint document describes: in the author's order, with an identity for each member of a set.
pub(super) fn constrained(concern: &Concern, value: &Value, side: Side) -> Result<Value, Malformed> {
    let mut projection = stripped(concern, value, side)?;
    identify_nested(concern, &mut projection)?;
    if let Value::Array(members) = &mut projection {
        members.retain(|member| covers(concern, member));
        if concern.family == Family::ProcessLimits {
            for limit in members {
                let identity = limit_identity(limit)?;
                fields_mut(limit)?.insert(IDENTITY.to_owned(), identity.to_string().into());
            }
        }
    }
    Ok(projection)
}

/// Whether the concern speaks of this member of its list. A mount of a volume or an image belongs to that resource.
pub(super) fn covers(concern: &Concern, member: &Value) -> bool {
    concern.family != Family::Mounts || member["source_kind"] == "bind" || member["source_kind"] == "tmpfs"
}

/// What a projected process limit applies to, as a digest.
pub(super) fn limit_identity(limit: &Value) -> Result<Digest, Malformed> {
    let identity = json!({ "resource": limit["resource"], "subject": limit["subject"], "scope": limit["scope"] });
    Ok(canonical::digest(&identity)?)
}

fn stripped(concern: &Concern, value: &Value, side: Side) -> Result<Value, Malformed> {
    let mut projection = Stripper { concern, side, path: Vec::new() }.value(value)?;
    match (concern.family, &mut projection) {
        (Family::Mounts, Value::Array(mounts)) => mounts.iter_mut().try_for_each(|mount| mark_mount(mount, side))?,
        (Family::Listeners, Value::Array(listeners)) => {
            for listener in listeners {
                fields_mut(listener)?.retain(|name, _| name != "published_port_refs" && name != "provenance");
            }
        }
        (Family::Capabilities, policy) => {
            let overrides = fields_mut(policy)?.get_mut("process_overrides").and_then(Value::as_array_mut);
            let subjects = overrides.into_iter().flatten().filter_map(|each| each.get_mut("subject"));
            subjects
                .filter(|subject| subject["command_redacted"] == true)
                .for_each(|subject| subject["command"] = json!([]));
        }
        _ => {}
    }
    Ok(projection)
}

fn fields_mut(record: &mut Value) -> Result<&mut Map<String, Value>, Malformed> {
    record.as_object_mut().ok_or(Malformed)
}

fn mark_mount(mount: &mut Value, side: Side) -> Result<(), Malformed> {
    let kind_is_known = ["bind", "tmpfs", "volume", "image"].iter().any(|kind| mount["source_kind"] == *kind);
    // RAES cannot read any other kind back. What we recorded ourselves must compare equal, or it would never settle.
    if side == Side::Observed && !kind_is_known && mount.get("source_present").is_none() {
        return Err(Malformed);
    }
    for field in ["source", "options"] {
        let given = !commitment::is_blank(&mount[field]);
        let withheld = commitment::is_withheld(&mount[format!("{field}_sensitivity")]);
        if given && withheld {
            return Err(Malformed);
        }
        fields_mut(mount)?.insert(format!("{field}_present"), (given || withheld).into());
    }
    Ok(())
}

/// Drops the fields that a concern ignores, and commits to classified values.
struct Stripper<'a> {
    concern: &'a Concern,
    side: Side,
    /// The names of the records and fields above, which tell two commitments to one value apart.
    path: Vec<String>,
}

impl Stripper<'_> {
    fn value(&mut self, value: &Value) -> Result<Value, Malformed> {
        match value {
            Value::Object(record) => self.record(record).map(Value::Object),
            Value::Array(items) => items.iter().map(|item| self.value(item)).collect(),
            scalar => Ok(scalar.clone()),
        }
    }

    fn record(&mut self, record: &Map<String, Value>) -> Result<Map<String, Value>, Malformed> {
        let depth = self.path.len();
        self.path.extend(self.name_of(record));
        let classified = Classified::of(record);
        let mut projected = Map::with_capacity(record.len());
        for (name, value) in record {
            if !self.concern.ignores(name) && !classified.is_some_and(|(field, _)| field.owns(name)) {
                projected.insert(name.clone(), self.field(name, value)?);
            }
        }
        if let Some((field, classification)) = classified {
            let must_be_marked = self.side == Side::Observed && !self.has_bare_names();
            if must_be_marked && commitment::is_withheld(classification) && !field.is_marked_in(record) {
                return Err(Malformed);
            }
            projected.extend(field.markers(
                record,
                classification,
                (self.concern.kind, &self.path.join(":")),
                self.side,
            )?);
        }
        self.path.truncate(depth);
        Ok(projected)
    }

    fn field(&mut self, name: &str, value: &Value) -> Result<Value, Malformed> {
        if self.has_bare_names() || !(value.is_object() || value.is_array()) {
            return self.value(value);
        }
        self.path.push(name.to_owned());
        let projected = self.value(value);
        self.path.pop();
        projected
    }

    /// These two name a commitment `agent:setting`, where the others say `agent_id:agent:settings:setting_id:setting`.
    fn has_bare_names(&self) -> bool {
        matches!(self.concern.family, Family::Environment | Family::Forwarding)
    }

    fn name_of(&self, record: &Map<String, Value>) -> Option<String> {
        let mut ids: Vec<&str> = record.keys().map(String::as_str).filter(|name| name.ends_with("_id")).collect();
        ids.sort_unstable();
        ids.into_iter().chain(["path", "target", "name", "username", "unit_name", "network"]).find_map(|field| {
            let value = record.get(field).filter(|value| value.is_i64() || (value.is_string() && *value != ""))?;
            Some(if self.has_bare_names() { text(value) } else { format!("{field}:{}", text(value)) })
        })
    }
}

fn text(scalar: &Value) -> String {
    scalar.as_str().map_or_else(|| scalar.to_string(), str::to_owned)
}

type SetVisitor<'a> = dyn Fn(&mut Value, &[&str]) -> Result<(), Malformed> + 'a;

/// Calls `visit` on each nested list that is a set, with its key, innermost first.
fn each_set(concern: &Concern, value: &mut Value, visit: &SetVisitor<'_>) -> Result<(), Malformed> {
    match value {
        Value::Array(items) => items.iter_mut().try_for_each(|item| each_set(concern, item, visit)),
        Value::Object(fields) => fields.iter_mut().try_for_each(|(name, field)| {
            each_set(concern, field, visit)?;
            concern.nested_key(name).map_or(Ok(()), |key| visit(field, key))
        }),
        _ => Ok(()),
    }
}

fn sort_nested(concern: &Concern, value: &mut Value) -> Result<(), Malformed> {
    each_set(concern, value, &sort)
}

fn sort(list: &mut Value, key: &[&str]) -> Result<(), Malformed> {
    let Value::Array(members) = list else { return Ok(()) };
    let rank = |member: &Value| -> Result<Vec<String>, Malformed> {
        Ok(match member {
            Value::Object(_) if key == [IDENTITY] => vec![canonical::digest(member)?.to_string()],
            Value::Object(_) => key.iter().map(|field| text(&member[field])).collect(),
            scalar => vec![text(scalar)],
        })
    };
    let ranks = members.iter().map(rank).collect::<Result<Vec<_>, _>>()?;
    let mut ranked: Vec<_> = ranks.into_iter().zip(members.drain(..)).collect();
    ranked.sort_by(|left, right| left.0.cmp(&right.0));
    members.extend(ranked.into_iter().map(|(_, member)| member));
    Ok(())
}

/// A scalar in a set is its own identity, and a capability override is known by its subject.
fn identify_nested(concern: &Concern, value: &mut Value) -> Result<(), Malformed> {
    each_set(concern, value, &|list, key| {
        for member in list.as_array_mut().filter(|_| key == [IDENTITY]).into_iter().flatten() {
            if member.is_object() {
                member[IDENTITY] = canonical::digest(&member["subject"])?.to_string().into();
            } else {
                *member = json!({ IDENTITY: member, "value": member });
            }
        }
        Ok(())
    })
}
