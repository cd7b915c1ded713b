//! How the dashboard is served. `.ci/dashboard.py` tests what it does, in a browser.

use std::{fs, path::PathBuf};

use crate::support::Api;

#[tokio::test]
async fn every_file_is_served_without_a_token_under_a_policy_that_allows_only_this_server() {
    let (api, mut pending) = (Api::new().await, vec![PathBuf::from("dashboard")]);
    while let Some(path) = pending.pop() {
        if let Ok(entries) = fs::read_dir(&path) {
            pending.extend(entries.map(|entry| entry.unwrap().path()));
            continue;
        }
        let reply = api.raw(&format!("GET /{}", path.display()), &[], "").await;
        assert_eq!(reply.status, 200, "{}", path.display());
        for directive in reply.header("content-security-policy").split("; ") {
            assert!(["'none'", "'self'", "'script'"].contains(&directive.split_once(' ').unwrap().1), "{directive}");
        }
    }
    assert_eq!(api.raw("GET /dashboard/", &[], "").await.header("content-type"), "text/html; charset=utf-8");
}

#[tokio::test]
async fn nothing_else_is_served_from_there() {
    let api = Api::new().await;
    for path in ["nothing.js", "views", "../Cargo.toml", "%2e%2e/src/lib.rs", "%ff", "/etc/passwd"] {
        api.raw(&format!("GET /dashboard/{path}"), &[], "").await.refused(404);
    }
    api.raw("POST /dashboard/", &[], "").await.refused(405);
}

#[tokio::test]
async fn another_site_is_given_no_leave_and_a_cookie_is_no_token() {
    let api = Api::new().await;
    let asking = [("origin", "http://other.example"), ("access-control-request-method", "DELETE")];
    let preflight = api.raw("OPTIONS /scenario", &asking, "").await;
    assert!(preflight.status >= 400 && !preflight.headers.contains_key("access-control-allow-origin"));
    api.raw("POST /runs", &[("cookie", &format!("token={}", api.operator))], "").await.refused(401);
}
