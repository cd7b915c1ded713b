//! Taking the secrets out of a scenario's text, plans and snapshot, which otherwise hold some as they were written.

use std::collections::BTreeMap;

use reeve_contracts::{Address, Json};
use reeve_sdl::{Bundle, Parameters};
use serde_json::{Map, Value};

use crate::{
    Error,
    error::decode,
    generation::Generation,
    secrets::{self, MASK, Secrets},
};

/// The mask in a scenario's text, where YAML would take the usual one for a list.
const PLACEHOLDER: &str = "REDACTED";

pub(super) fn payload(secrets: &Secrets, payload: &Json) -> Result<Json, Error> {
    let mut payload: Value = decode(payload, "payload")?;
    redact(secrets, &mut payload);
    Ok(Json::new(&payload))
}

pub(super) fn plan(secrets: &Secrets, plan: &Json) -> Result<Json, Error> {
    let mut plan: Value = decode(plan, "plan")?;
    for (name, member) in plan.as_object_mut().into_iter().flatten() {
        match (name.as_str(), member) {
            ("operations", Value::Array(operations)) => {
                operations.iter_mut().for_each(|operation| redact(secrets, &mut operation["payload"]));
            }
            // What else a plan says of a resource is made of terms, unless it quotes a value.
            (_, member) => mask_values(secrets, member),
        }
    }
    Ok(Json::new(&plan))
}

/// Addresses and contracts stay, or the results would no longer fit their entries.
fn redact(secrets: &Secrets, part: &mut Value) {
    match part {
        Value::String(text) if !is_address(text) => *text = secrets.mask(text),
        Value::Array(items) => items.iter_mut().for_each(|item| redact(secrets, item)),
        Value::Object(members) => {
            let is_sensitive = members.get("sensitive") == Some(&Value::Bool(true));
            for (name, member) in members.iter_mut().filter(|(name, _)| !name.ends_with("_contract")) {
                // A commitment has no salt, so it gives away a value that can be guessed.
                if member.is_string() && (name.ends_with("_commitment") || (is_sensitive && name == "text")) {
                    *member = MASK.into();
                } else {
                    redact(secrets, member);
                }
            }
        }
        _ => {}
    }
}

fn mask_values(secrets: &Secrets, part: &mut Value) {
    match part {
        Value::Array(items) => items.iter_mut().for_each(|item| mask_values(secrets, item)),
        Value::Object(members) => members.iter_mut().for_each(|(name, member)| match name.as_str() {
            "value" | "values" | "message" => redact(secrets, member),
            _ => mask_values(secrets, member),
        }),
        _ => {}
    }
}

fn is_address(text: &str) -> bool {
    let has_root = ["provision.", "orchestration.", "evaluation."].iter().any(|root| text.starts_with(root));
    has_root && text.parse::<Address>().is_ok()
}

/// The scenario's texts by path, and its variables, with a placeholder for each secret.
///
/// A secret can be spelt so that no search finds it: with escapes, folded, or out of several variables. So the result
/// is read again, and is `None` unless every secret in it is now the placeholder.
pub(super) fn sources(generation: &Generation) -> Option<(BTreeMap<String, String>, Map<String, Value>)> {
    let (desired, original) = (&generation.desired, &generation.desired.bundle);
    let mask = |text: &str| match generation.secrets() {
        secrets if secrets.occur_in(text) => secrets.mask(text).replace(MASK, PLACEHOLDER),
        _ => text.to_owned(),
    };
    let mut bundle = Bundle::new(original.root_name(), mask(original.root_text()));
    bundle = original.files().fold(bundle, |bundle, (path, text)| bundle.with_file(path, mask(text)));
    bundle = original.side_file().map(mask).into_iter().fold(bundle, Bundle::with_side_file);
    let masked = |(name, value): (&str, &Value)| Some((name.to_owned(), mask(&value.to_string()).parse().ok()?));
    let parameters: Map<_, _> = desired.parameters.iter().map(masked).collect::<Option<_>>()?;

    let is_clean = |keeps: &dyn Fn(&str) -> bool| {
        let given = parameters.iter().filter(|(name, _)| keeps(name));
        let given = given.fold(Parameters::new(), |all, (name, value)| all.with(name, value.clone()));
        reeve_sdl::load(&bundle, &given).is_ok_and(|scenario| {
            let compiled = reeve_planner::compile(&scenario, generation.compiled.target(), &desired.scope);
            let left = secrets::values_in(compiled.resources().iter().map(|resource| &resource.payload));
            left.iter().all(|value| value == PLACEHOLDER)
        })
    };
    // A default that a given value hid in this run is a secret of the file all the same.
    let has_default = |name: &str| generation.scenario().written().at(&format!("/variables/{name}/default")).is_some();
    if !is_clean(&|_| true)
        || (parameters.keys().any(|name| has_default(name)) && !is_clean(&|name| !has_default(name)))
    {
        return None;
    }
    let side_file = bundle.side_file().map(|text| (bundle.side_file_name(), text));
    let imports = bundle.files().map(|(path, text)| (path.to_owned(), text));
    let files = imports.chain([(bundle.root_name().to_owned(), bundle.root_text())]).chain(side_file);
    Some((files.map(|(path, text)| (path, text.to_owned())).collect(), parameters))
}
