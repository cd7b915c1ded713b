//! How a change to an OpenAPI document or a JSON Schema breaks a program that was written against the old one.
//!
//! It errs towards a break: a keyword that it does not know must stay as it was.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;

const ANNOTATIONS: [&str; 6] = ["$defs", "$schema", "deprecated", "description", "examples", "title"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Flow {
    /// The program writes it, so all that was allowed must be.
    Sent,
    /// The program reads it, so all that was promised must hold. Fields, words and kinds may be added.
    Received,
}

pub(super) struct Comparison<'a> {
    old: &'a Value,
    new: &'a Value,
    /// By the two schemas' addresses. Those that are being compared count as compatible, which ends a recursion.
    known: HashMap<(*const Value, *const Value, Flow), Vec<String>>,
}

fn entries(map: &Value) -> impl Iterator<Item = (&String, &Value)> {
    map.as_object().into_iter().flatten()
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// A list's items, or the one value.
fn set(value: &Value) -> BTreeSet<String> {
    let values = if value.is_array() || value.is_null() { items(value) } else { std::slice::from_ref(value) };
    values.iter().map(Value::to_string).collect()
}

fn within(place: &str, breaks: Vec<String>) -> impl Iterator<Item = String> {
    breaks.into_iter().map(move |it| format!("{place} {it}"))
}

/// Whether a schema says nothing but what these keywords do.
fn is_only(schema: &Value, keywords: &[&str]) -> bool {
    let mut said =
        entries(schema).map(|(key, _)| key.as_str()).filter(|it| *it != "default" && !ANNOTATIONS.contains(it));
    said.next().is_some_and(|keyword| keywords.contains(&keyword)) && said.next().is_none()
}

fn target<'a>(document: &'a Value, reference: &Value) -> &'a Value {
    document.pointer(&reference.as_str().unwrap()[1..]).unwrap()
}

fn resolve<'a>(document: &'a Value, value: &'a Value) -> &'a Value {
    if is_only(value, &["$ref"]) { resolve(document, target(document, &value["$ref"])) } else { value }
}

fn alternatives(schema: &Value) -> Option<&Vec<Value>> {
    schema["anyOf"].as_array().or(schema["oneOf"].as_array())
}

fn words(schema: &Value) -> Option<BTreeSet<String>> {
    schema.get("enum").or(schema.get("const")).map(set)
}

impl<'a> Comparison<'a> {
    pub(super) fn new(old: &'a Value, new: &'a Value) -> Self {
        Self { old, new, known: HashMap::new() }
    }

    pub(super) fn routes(&mut self) -> Vec<String> {
        let mut breaks = Vec::new();
        for (path, methods) in entries(&self.old["paths"]) {
            for (method, old) in entries(methods) {
                let new = self.new["paths"][path].get(method);
                let found = new.map_or(vec!["is gone".into()], |new| self.route(old, new));
                breaks.extend(within(&format!("{method} {path}"), found));
            }
        }
        breaks
    }

    fn route(&mut self, old: &'a Value, new: &'a Value) -> Vec<String> {
        let changed = ["operationId", "security"].into_iter().filter(|key| old[key] != new[key]);
        let mut breaks: Vec<_> = changed.map(|key| format!("has another {key}")).collect();
        breaks.extend(set(&old["x-roles"]).difference(&set(&new["x-roles"])).map(|role| format!("refuses {role}")));

        let namesake = |route: &'a Value, of: &Value| {
            items(&route["parameters"]).iter().find(|it| (&it["name"], &it["in"]) == (&of["name"], &of["in"]))
        };
        for parameter in items(&old["parameters"]) {
            let now = namesake(new, parameter).map(|now| self.schema(&parameter["schema"], &now["schema"], Flow::Sent));
            breaks.extend(within(&format!("parameter {}", parameter["name"]), now.unwrap_or(vec!["is gone".into()])));
        }
        let required = items(&new["parameters"]).iter().filter(|it| it["required"] == true);
        let demanded = required.filter(|it| namesake(old, it).is_none_or(|was| was["required"] != true));
        breaks.extend(demanded.map(|it| format!("requires the parameter {}", it["name"])));

        if new["requestBody"]["required"] == true && old["requestBody"]["required"] != true {
            breaks.push("requires a body".into());
        }
        breaks.extend(within("request", self.body(&old["requestBody"], &new["requestBody"], Flow::Sent)));
        for (status, reply) in entries(&old["responses"]) {
            let found = match new["responses"].get(status) {
                Some(now) => self.body(reply, now, Flow::Received),
                None if status.starts_with(['4', '5']) => Vec::new(),
                None => vec!["is gone".into()],
            };
            breaks.extend(within(&format!("reply {status}"), found));
        }
        breaks
    }

    fn body(&mut self, old: &'a Value, new: &'a Value, flow: Flow) -> Vec<String> {
        let (old, new) = (resolve(self.old, old), resolve(self.new, new));
        let compare = |(media, old): (&String, &'a Value)| match new["content"].get(media) {
            Some(new) => self.schema(&old["schema"], &new["schema"], flow),
            None => vec![format!("is not {media}")],
        };
        entries(&old["content"]).flat_map(compare).collect()
    }

    pub(super) fn schema(&mut self, old: &'a Value, new: &'a Value, flow: Flow) -> Vec<String> {
        if flow == Flow::Sent && old.get("default").is_some_and(|was| *was != new["default"]) {
            return vec!["has another default".into()];
        }
        let (old, new) = (resolve(self.old, old), resolve(self.new, new));
        let key = (std::ptr::from_ref(old), std::ptr::from_ref(new), flow);
        if let Some(known) = self.known.get(&key) {
            return known.clone();
        }
        self.known.insert(key, Vec::new());
        let breaks = if [old, new].iter().any(|schema| is_only(schema, &["anyOf", "oneOf"])) {
            self.choice(old, new, flow)
        } else {
            let keywords = entries(old).chain(entries(new)).map(|(keyword, _)| keyword.as_str());
            let keywords = BTreeSet::from_iter(keywords.filter(|keyword| !ANNOTATIONS.contains(keyword)));
            let closes = (*new == false && *old != false).then(|| "is refused".to_owned());
            let changes = keywords.into_iter().flat_map(|keyword| self.keyword(keyword, old, new, flow));
            changes.chain(closes.filter(|_| flow == Flow::Sent)).collect()
        };
        self.known.insert(key, breaks.clone());
        breaks
    }

    /// Each old alternative needs a new one that it fits. What is said of one that has none is its nearest miss.
    fn choice(&mut self, old: &'a Value, new: &'a Value, flow: Flow) -> Vec<String> {
        let each = |schema: &'a Value| alternatives(schema).map_or(std::slice::from_ref(schema), Vec::as_slice);
        let is_null = |schema: &Value| schema["type"] == "null";
        if flow == Flow::Received && each(new).iter().any(is_null) && !each(old).iter().any(is_null) {
            return vec!["may be null".into()];
        }
        let nearest = |old| each(new).iter().map(|new| self.schema(old, new, flow)).min_by_key(Vec::len).unwrap();
        each(old).iter().flat_map(nearest).collect()
    }

    fn keyword(&mut self, keyword: &str, old: &'a Value, new: &'a Value, flow: Flow) -> Vec<String> {
        let (was, is) = (&old[keyword], &new[keyword]);
        // Every value that is valid under the narrow one must be under the wide one.
        let (narrow, wide) = if flow == Flow::Sent { (was, is) } else { (is, was) };
        let bounds = narrow.as_f64().zip(wide.as_f64());
        let holds = match keyword {
            "anyOf" | "oneOf" if was.is_array() && is.is_array() => return self.choice(old, new, flow),
            "$ref" if was.is_string() && is.is_string() => {
                return self.schema(target(self.old, was), target(self.new, is), flow);
            }
            "properties" | "patternProperties" => return self.fields(keyword, old, new, flow),
            "items" | "additionalProperties" | "unevaluatedProperties" if !was.is_boolean() || !is.is_boolean() => {
                return within(keyword, self.schema(was, is, flow)).collect();
            }
            "enum" | "const" => match (words(old), words(new)) {
                (Some(was), Some(is)) => was.is_subset(&is),
                (was, _) => was.is_some() == (flow == Flow::Sent),
            },
            "default" => true,
            "required" => set(wide).is_subset(&set(narrow)),
            _ if wide.is_null() => true,
            "type" => !narrow.is_null() && set(narrow).is_subset(&set(wide)),
            "minimum" | "minLength" | "minItems" => bounds.is_some_and(|(narrow, wide)| narrow >= wide),
            "maximum" | "maxLength" | "maxItems" => bounds.is_some_and(|(narrow, wide)| narrow <= wide),
            _ => was == is,
        };
        if holds { Vec::new() } else { vec![format!("{keyword} was {was}, and is {is}")] }
    }

    fn fields(&mut self, keyword: &str, old: &'a Value, new: &'a Value, flow: Flow) -> Vec<String> {
        let mut breaks = Vec::new();
        for (name, was) in entries(&old[keyword]) {
            let found = new[keyword].get(name).map_or(vec!["is gone".into()], |is| self.schema(was, is, flow));
            breaks.extend(within(&format!("`{name}`"), found));
        }
        // RAES's clients refuse a field that they do not know.
        if flow == Flow::Received && old["additionalProperties"] == false {
            let added = entries(&new[keyword]).filter(|(name, _)| old[keyword].get(name).is_none());
            breaks.extend(added.map(|(name, _)| format!("is closed, and has gained `{name}`")));
        }
        breaks
    }
}
