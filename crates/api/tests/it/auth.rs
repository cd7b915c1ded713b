use axum::body::Body;
use reeve_contracts::Role;
use serde_json::json;

use crate::support::{Api, MAX_BODY};

#[tokio::test]
async fn health_needs_no_token() {
    let api = Api::new().await;
    assert_eq!(api.raw("GET /health/live", &[], "").await.ok(), json!({"status": "live", "reasons": []}));
    assert_eq!(api.raw("GET /health/ready", &[], "").await.ok(), json!({"status": "ready", "reasons": []}));
}

#[tokio::test]
async fn only_the_whole_token_under_the_bearer_scheme_will_do() {
    let api = Api::new().await;
    let token = &api.operator;
    api.raw("GET /snapshot", &[("authorization", &format!("bEARER {token}"))], "").await.ok();
    for wrong in [format!("Basic {token}"), token.clone(), format!("Bearer {token}x"), "Bearer ".into()] {
        api.raw("GET /snapshot", &[("authorization", &wrong)], "").await.refused(401);
    }
}

#[tokio::test]
async fn denials_are_audited_and_no_token_is_repeated() {
    let api = Api::new().await;
    let auditor = api.token(Role::Auditor).await;
    let stranger = api.send_as("reeve_mistyped", &format!("GET /operations/{auditor}"), &[], "").await;
    api.send_as(&auditor, "DELETE /scenario", &[], "").await.refused(403);

    let audit = api.get("/apparatus/operational-summary").await.ok()["audit"].take();
    assert_eq!(audit["denied"], 2);
    let shown = format!("{audit} {}", stranger.refused(401));
    assert!(shown.contains("DELETE /scenario") && !shown.contains("reeve_"), "{shown}");
}

#[tokio::test]
async fn a_token_made_over_the_api_has_its_role_and_name() {
    let api = Api::new().await;
    let made = api.json("POST /tokens", &json!({"role": "backend", "name": "ci"})).await.ok();
    let receipt = api.send_as(made["token"].as_str().unwrap(), "POST /operations/evaluation", &[], "{}").await.ok();
    assert_eq!(receipt["context"]["actor_id"], "ci");
    assert_eq!(receipt["context"]["authorization_scope"], json!(["role:backend"]));
}

#[tokio::test]
async fn a_token_tells_its_holder_its_name_role_and_environment() {
    let api = Api::new().await;
    assert_eq!(api.get("/whoami").await.ok(), json!({"name": "ada", "role": "operator", "environment": null}));
    let terms = json!({"role": "auditor", "name": "bo", "environment": "lab"});
    let made = api.json("POST /tokens", &terms).await.ok();
    assert_eq!(api.send_as(made["token"].as_str().unwrap(), "GET /whoami", &[], "").await.ok(), terms);
}

#[tokio::test]
async fn an_announced_size_is_judged_before_the_token_and_any_other_as_it_comes() {
    let api = Api::new().await;
    let too_many = (MAX_BODY + 1).to_string();
    api.raw("POST /plans", &[("content-length", &too_many)], "").await.refused(413);

    let endless = futures_util::stream::repeat_with(|| Ok::<_, std::io::Error>([b' '; 4096].as_slice()));
    let bearer = format!("Bearer {}", api.operator);
    api.raw("POST /plans", &[("authorization", &bearer)], Body::from_stream(endless)).await.refused(413);
}

#[tokio::test]
async fn every_error_is_a_document_with_a_detail() {
    let api = Api::new().await;
    for (route, body, status) in [
        ("GET /nowhere", "", 404),
        ("GET /operations/not-an-id", "", 404),
        ("GET /operations/%ff", "", 404),
        ("GET /environments/..%2fup/snapshot", "", 404),
        ("POST /snapshot", "", 405),
        ("POST /environments/other/snapshot", "", 405),
        ("POST /health/live", "", 405),
        ("GET /nodes/web/exec", "", 400),
        ("GET /operations?limit=many", "", 422),
        ("POST /operations/evaluation", r#"{"surprise": 1}"#, 422),
        ("POST /operations/evaluation", r#"{"operations": [], "operations": []}"#, 422),
        ("POST /operations/evaluation", r#"{"diagnostics": [{"n": 9007199254740993}]}"#, 422),
        ("POST /operations/evaluation", r#"{"diagnostics": [{"n": 100000000000000000000000}]}"#, 422),
        ("POST /operations/evaluation", r#"{"run_id": "a b"}"#, 422),
        ("POST /tokens", r#"{"role": "king"}"#, 422),
    ] {
        assert!(!api.send(route, &[], body).await.refused(status).is_empty(), "{route}");
    }
}
