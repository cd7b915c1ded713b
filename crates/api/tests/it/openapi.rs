use std::{collections::BTreeSet, env, fs, path::Path};

use serde_json::Value;

use crate::support::Api;

#[test]
fn the_published_document_is_fresh() {
    // Cargo runs tests in their crate's directory.
    let path = Path::new("../../api/openapi.json");
    if env::var_os("REEVE_BLESS").is_some() {
        fs::write(path, reeve_api::openapi()).unwrap();
    }
    let fresh = fs::read_to_string(path).unwrap() == reeve_api::openapi();
    assert!(fresh, "api/openapi.json is stale: run this test with REEVE_BLESS=1");
}

#[tokio::test]
async fn the_served_document_names_each_operation_once_and_every_reference_resolves() {
    let document = Api::new().await.get("/openapi.json").await.ok();
    let mut ids = BTreeSet::new();
    let mut pending = vec![&document];
    while let Some(value) = pending.pop() {
        if let Some(reference) = value["$ref"].as_str() {
            assert!(document.pointer(&reference[1..]).is_some(), "{reference} leads nowhere");
        }
        if let Some(id) = value["operationId"].as_str() {
            assert!(ids.insert(id), "two operations are named {id}");
        }
        match value {
            Value::Object(members) => pending.extend(members.values()),
            Value::Array(items) => pending.extend(items),
            _ => {}
        }
    }
    assert!(ids.contains("submit_provisioning"));
}
