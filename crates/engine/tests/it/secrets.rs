//! Secret values reach the backend and nothing else.

use reeve_backend::{Backend, Change, Holding, Intent, Observed, Presence, Realized, Scope, async_trait};
use reeve_backend_sim::{Call::Apply, SimBackend};
use reeve_contracts::{Domain, Json, Target};
use reeve_engine::{Actor, Config, Engine, Error, StateDirectory};
use serde_json::{Value, json};

use crate::lab::*;

fn with_secrets(password: &str, key: &str) -> Value {
    let material = json!({"classification": "secret_fixture", "value": password});
    let binding = json!({"credential_id": "login", "purpose": "primary_authentication", "auth_method": "password", "material": material});
    let mut scenario = shop_with(&["accounts", "admin", "credential_bindings"], json!([binding]));
    scenario["accounts"]["admin"]["auth_method"] = json!("password");
    let variable = json!({"name": "KEY", "value": key, "value_classification": "secret_fixture"});
    scenario["nodes"]["cache"]["runtime"] = json!({"environment": [variable]});
    scenario
}

#[tokio::test]
async fn no_secret_is_in_the_state_directory_or_in_what_is_read_back() {
    let lab = Lab::new().await;
    let scenario = with_secrets("hunter2-password", "hunter2-key");
    let plans = lab.plans(&scenario).await;
    let status = succeeded(lab.settle(lab.submit(&plans[&Domain::Provisioning]).await).await);
    let preview =
        lab.env.preview(&Actor::owner(), desired(&with_secrets("hunter2-new", "hunter2-newer"))).await.unwrap();

    let mut seen = format!("{status:?} {:?} {:?}", preview.changes, lab.follow(status.operation_id, |_| false).await);
    seen += Json::new(&lab.env.snapshot().await.unwrap()).as_str();
    seen += Json::new(&preview.plans).as_str();
    for file in ["reeve.db", "reeve.db-wal", "environments/default/simulated-world.jsonl"] {
        seen += &String::from_utf8_lossy(&std::fs::read(lab.engine.directory().join(file)).unwrap());
    }
    assert!(seen.contains("/srv/page"), "the search must be able to find what is stored in the clear");
    assert!(!seen.contains("hunter2"));
}

/// Secrets that RAES keeps in a snapshot as they are written. Each has `word` in it.
fn with_uncommitted_secrets(word: &str) -> Value {
    let secret = |name: &str| json!([{"name": "KEY", "value": format!("{word}-\"{name}"), "value_classification": "secret_fixture"}]);
    let mut scenario =
        shop_with(&["nodes", "web", "source"], json!({"name": "web", "build": {"build_args": secret("build")}}));
    let mount = json!({
        "target": "/keys", "source": format!("/srv/{word}"), "source_sensitivity": "secret_fixture",
        "options": [format!("password={word}")], "options_sensitivity": "secret_fixture",
    });
    scenario["nodes"]["cache"]["runtime"] = json!({"mounts": [mount], "environment": secret("variable")});
    let command = ["serve", &format!("--key={word}-\"variable")];
    scenario["nodes"]["db"]["runtime"] = json!({"processes": [{"name": "serve", "command": command}]});
    scenario["content"]["rows"]["text"] = json!(format!("{word}-rows"));
    scenario["content"]["rows"]["sensitive"] = json!(true);
    scenario
}

#[tokio::test]
async fn a_secret_that_the_snapshot_must_hold_is_sealed_and_the_next_plan_changes_nothing() {
    let lab = Lab::new().await;
    let asked = |word| {
        let mut desired = desired(&with_uncommitted_secrets(word));
        desired.stand_in = true;
        desired
    };
    succeeded(lab.settle(lab.env.up(&Actor::owner(), asked("hunter2"), None, None).await.unwrap()).await);
    assert_eq!(lab.env.preview(&Actor::owner(), asked("hunter2")).await.unwrap().changes, []);
    let snapshot = lab.env.snapshot_at(1).await.unwrap();
    for address in [WEB, CACHE, DB, ROWS] {
        assert!(snapshot.entries[&at(address)].payload.as_str().contains("hunter2"), "{address}");
    }

    let edit = lab.env.preview(&Actor::owner(), asked("hunter2-new")).await.unwrap();
    let mut seen = format!("{:?} {:?}", edit.changes, edit.waivers);
    assert!(seen.contains("source.build.build_args.KEY.value"), "{seen}");
    for file in ["reeve.db", "reeve.db-wal"] {
        seen += &String::from_utf8_lossy(&std::fs::read(lab.engine.directory().join(file)).unwrap());
    }
    assert!(seen.contains("/srv/page") && !seen.contains("hunter2"));
}

#[tokio::test]
async fn a_credential_is_applied_again_only_when_it_has_changed() {
    let lab = Lab::new().await;
    lab.up(&with_secrets("first", "key")).await;

    let again = succeeded(lab.try_up(&with_secrets("first", "key")).await);
    assert_eq!(names(&again.changed_addresses), [ADMIN], "RAES plans it as an update every time");
    assert_eq!((lab.calls(), lab.env.revision().await.unwrap()), (vec![], 1));
    assert_eq!(lab.up(&with_secrets("second", "key")).await, calls(&[(Apply, ADMIN)]));
}

/// Fails every call, quoting all that it was given.
struct Indiscreet;

#[async_trait]
impl Backend for Indiscreet {
    fn target(&self) -> Target {
        SimBackend::new().target()
    }

    async fn apply(&self, _: &Scope, change: &Change) -> Result<Realized, reeve_backend::Error> {
        let payload: Value = change.intent.resource.payload.parse().unwrap();
        match payload.pointer("/spec/node/runtime/environment/0/value") {
            Some(value) => Err(reeve_backend::Error::failed(format!("bad key {value}"))),
            None => Ok(Realized::default()),
        }
    }

    async fn delete(&self, _: &Scope, _: &Holding) -> Result<(), reeve_backend::Error> {
        Ok(())
    }

    async fn observe(&self, _: &Scope, _: &Intent) -> Observed {
        Presence::Absent.into()
    }
}

#[tokio::test]
async fn a_secret_that_a_backend_quotes_is_masked() {
    let lab = Lab::configured(|_| Config::new("indiscreet", Indiscreet)).await;
    let status = lab.try_up(&with_secrets("hunter2-password", "hunter2-key")).await;
    assert_eq!(status.diagnostics[0].message, "bad key \"[secret]\"");
}

#[tokio::test]
async fn a_store_is_not_opened_with_another_key_and_a_lost_key_is_not_replaced() {
    let state = tempfile::TempDir::new().unwrap();
    Lab::open(state.path(), SimBackend::new()).await.engine.shutdown().await;
    let open = async || {
        Engine::open(StateDirectory::claim(state.path()).unwrap(), Config::new("sim", SimBackend::new())).await
    };
    let key = state.path().join("reeve.key");

    std::fs::write(&key, "00").unwrap();
    assert!(matches!(open().await, Err(Error::Store(why)) if why.contains("not the key")));
    std::fs::remove_file(&key).unwrap();
    assert!(matches!(open().await, Err(Error::Store(why)) if why.contains("reeve.key")));
    assert!(!key.exists());
}
