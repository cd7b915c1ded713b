use reeve_contracts::Role;
use reeve_engine::NewToken;
use serde_json::{Value, json};

use crate::support::{Api, LAB, column};

#[tokio::test]
async fn a_revoked_token_stops_working_and_stays_listed() {
    let api = Api::new().await;
    let made = api.json("POST /tokens", &json!({"role": "auditor", "name": "ci"})).await.ok();
    let (token, id) = (made["token"].as_str().unwrap(), made["id"].as_str().unwrap());
    api.send_as(token, "GET /snapshot", &[], "").await.ok();

    let revoked = api.send(&format!("DELETE /tokens/{id}"), &[], "").await.ok();
    assert!(api.send_as(token, "GET /snapshot", &[], "").await.refused(401).contains("was revoked"));
    assert_eq!(api.send(&format!("DELETE /tokens/{id}"), &[], "").await.ok(), revoked);
    assert!(!api.send(&format!("DELETE /tokens/{token}"), &[], "").await.refused(404).contains(token));

    let (listed, trail) = (api.get("/tokens").await.ok(), api.get("/server/audit?actor=ada").await.ok());
    assert_eq!(column(&listed["tokens"], "state"), ["valid", "revoked"]);
    assert_eq!(
        column(&trail["records"], "action"),
        [&json!(format!("revoke-token {id}")), &json!(format!("create-token {id}"))]
    );
    assert!(!format!("{listed} {}", api.get("/server/audit").await.ok()).contains("reeve_"));
}

#[tokio::test]
async fn a_token_expires_unless_it_is_made_not_to() {
    let api = Api::new().await;
    assert!(api.json("POST /tokens", &json!({"role": "auditor"})).await.ok()["expires_at"].is_string());
    let lasting = api.json("POST /tokens", &json!({"role": "auditor", "expires_in_seconds": null})).await.ok();
    assert_eq!(lasting["expires_at"], Value::Null);
    assert!(api.send_as(&api.expired_token().await, "GET /snapshot", &[], "").await.refused(401).contains("expired"));
    assert_eq!(api.get("/tokens").await.ok()["tokens"][3]["state"], "expired");
}

#[tokio::test]
async fn a_token_of_one_environment_sees_no_other() {
    let api = Api::new().await;
    let token = api.issue(NewToken::new(Role::Operator).only_in("lab")).await.token;
    api.send("PUT /scenario", &[], LAB).await.ok();
    api.send_as(&token, "PUT /environments/lab/scenario", &[], LAB).await.ok();
    let listed = api.send_as(&token, "GET /environments", &[], "").await.ok();
    assert_eq!(column(&listed["environments"], "name"), ["lab"]);
    let trail = api.send_as(&token, "GET /environments/lab/audit", &[], "").await.ok();
    assert_eq!(column(&trail["records"], "environment"), ["lab"]);
}

#[tokio::test]
async fn a_binding_to_a_participant_is_part_of_the_context() {
    let api = Api::new().await;
    let wanted = json!({"role": "backend", "controls": {"participant": "participant.red", "controller": "ada"}});
    let made = api.json("POST /tokens", &wanted).await.ok();
    let receipt = api.send_as(made["token"].as_str().unwrap(), "POST /operations/evaluation", &[], "{}").await.ok();
    assert_eq!(
        receipt["context"]["authorization_scope"],
        json!(["participant-control:participant.red:ada", "role:backend"])
    );
}

#[tokio::test]
async fn a_token_that_could_not_work_or_could_mislead_is_not_made() {
    let api = Api::new().await;
    let controls = |controller: &str| json!({"participant": "participant.red", "controller": controller});
    for wanted in [
        json!({"role": "operator", "name": "owner"}),
        json!({"role": "operator", "name": "two\nlines"}),
        json!({"role": "operator", "environment": "../lab"}),
        json!({"role": "operator", "expires_in_seconds": 0}),
        json!({"role": "operator", "expires_in_seconds": 1_u64 << 52}),
        json!({"role": "operator", "controls": controls("")}),
        json!({"role": "operator", "controls": controls(&"x".repeat(250))}),
        json!({"role": "auditor", "controls": controls("ada")}),
    ] {
        api.json("POST /tokens", &wanted).await.refused(422);
    }
}

#[tokio::test]
async fn the_audit_trail_pages_and_filters() {
    let api = Api::new().await;
    for _ in 0..2 {
        api.send("POST /operations/evaluation", &[], "{}").await.ok();
        api.raw("GET /snapshot", &[], "").await.refused(401);
    }
    let first = api.get("/audit?limit=3").await.ok();
    assert_eq!(column(&first["records"], "allowed"), [false, true, false]);
    let last = api.get(&format!("/audit?limit=1&before={}", first["next"])).await.ok();
    assert_eq!((column(&last["records"], "action"), &last["next"]), (vec![&json!("submit-evaluation")], &Value::Null));
    assert_eq!(column(&api.get("/audit?allowed=false").await.ok()["records"], "actor"), [&Value::Null; 2]);
}
