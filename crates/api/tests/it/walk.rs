//! Every route of the OpenAPI document, called by every kind of caller. A new route is covered without a word here.

use reeve_contracts::Role;
use reeve_engine::NewToken;
use serde_json::Value;

use crate::support::{Api, Reply};

/// What stands for each parameter of a path: an operation's id and an address that do not exist.
const SOME_ID: &str = "01900000-0000-7000-8000-000000000000";
const SOME_NAME: &str = "provision.node.web";

/// The only routes that anyone may call, and those that show any token only what it reaches.
const OPEN: [&str; 2] = ["GET /health/live", "GET /health/ready"];
const FILTERED: [&str; 3] = ["GET /environments", "GET /openapi.json", "GET /whoami"];
/// These take an agent's token or a signature, and no role's token. They have tests of their own.
const WITHOUT_ROLES: [&str; 2] = [" /gateway/", " /webhooks/"];

/// All that the role `backend` may do beyond reading: RAES's mutations, and carrying out what an operator planned.
const FOR_BACKENDS: [&str; 6] =
    ["/operations/", "/runs", "/workflows/", "/participants/", "/participant-executions/", "/saved-plans/apply"];

struct Route {
    /// As `METHOD /path`, from the root.
    line: String,
    /// The same without the environment's prefix.
    bare: String,
    environment: Option<&'static str>,
    operation: Value,
}

impl Route {
    fn allows(&self, role: Role) -> bool {
        self.operation["x-roles"].as_array().unwrap().contains(&role.as_str().into())
    }

    /// Sends a body that is not JSON, so that nothing changes, and checks that the reply is documented.
    async fn call(&self, api: &Api, token: Option<&str>) -> Reply {
        let reply = match token {
            Some(token) => api.send_as(token, &self.line, &[], "{").await,
            None => api.raw(&self.line, &[], "{").await,
        };
        let documented = self.operation["responses"].get(reply.status.to_string()).is_some();
        assert!(documented && reply.status < 500, "{} gave {}: {}", self.line, reply.status, reply.body);
        assert_eq!(reply.header("cache-control"), "no-store");
        reply
    }
}

fn guarded_routes() -> Vec<Route> {
    let document: Value = serde_json::from_str(reeve_api::openapi()).unwrap();
    let mut routes = Vec::new();
    for (template, item) in document["paths"].as_object().unwrap() {
        let fill = |part| match part {
            "{id}" => SOME_ID,
            part if part.starts_with('{') => SOME_NAME,
            part => part,
        };
        let path = template.split('/').map(fill).collect::<Vec<_>>().join("/");
        let places: &[_] = match item.get("servers") {
            Some(_) => &[("", Some("default")), ("/environments/lab", Some("lab"))],
            None => &[("", None)],
        };
        for (method, operation) in item.as_object().unwrap().iter().filter(|(key, _)| *key != "servers") {
            let method = method.to_uppercase();
            routes.extend(places.iter().map(|&(prefix, environment)| Route {
                line: format!("{method} {prefix}{path}"),
                bare: format!("{method} {path}"),
                environment,
                operation: operation.clone(),
            }));
        }
    }
    routes.retain(|route| {
        !OPEN.contains(&route.line.as_str()) && !WITHOUT_ROLES.iter().any(|it| route.bare.contains(it))
    });
    assert!(routes.len() > 40);
    routes
}

async fn denials(api: &Api) -> usize {
    api.get("/server/audit?allowed=false&limit=1000").await.ok()["records"].as_array().unwrap().len()
}

#[tokio::test]
async fn no_token_an_expired_one_and_a_revoked_one_are_turned_away_and_audited() {
    let (api, routes) = (Api::new().await, guarded_routes());
    let (expired, revoked) = (api.expired_token().await, api.issue(NewToken::new(Role::Operator)).await);
    api.send(&format!("DELETE /tokens/{}", revoked.info.id), &[], "").await.ok();
    for route in &routes {
        for token in [None, Some(expired.as_str()), Some(&revoked.token)] {
            let reply = route.call(&api, token).await;
            assert_eq!((reply.status, reply.header("www-authenticate")), (401, "Bearer"), "{}", route.line);
        }
    }
    assert_eq!(denials(&api).await, 3 * routes.len());
}

#[tokio::test]
async fn each_role_gets_what_the_document_says_before_its_body_is_read() {
    let (api, mut denied) = (Api::new().await, 0);
    for &role in Role::ALL {
        let token = api.token(role).await;
        for route in guarded_routes() {
            let status = route.call(&api, Some(&token)).await.status;
            assert!(status != 401 && (status == 403) != route.allows(role), "{role} got {status} for {}", route.line);
            denied += usize::from(status == 403);
        }
    }
    assert_eq!(denials(&api).await, denied);
}

#[test]
fn the_document_grants_no_role_more_than_its_due() {
    for route in guarded_routes() {
        let (method, path) = route.bare.split_once(' ').unwrap();
        let private = ["/tokens", "/logs", "/nodes/", "/evidence/"].iter().any(|start| path.starts_with(start));
        let reads = method == "GET" && !private;
        let stops_a_pipeline = path.starts_with("/pipeline-runs/") && path.ends_with("/cancel");
        let submits = method == "POST" && (stops_a_pipeline || FOR_BACKENDS.iter().any(|it| path.starts_with(it)));
        assert!(route.allows(Role::Operator), "{}", route.line);
        assert!(reads || !route.allows(Role::Auditor), "an auditor may {}", route.line);
        assert!(reads || submits || !route.allows(Role::Backend), "a backend may {}", route.line);
    }
}

#[tokio::test]
async fn a_token_of_one_environment_is_refused_in_any_other_and_by_the_server_itself() {
    let api = Api::new().await;
    for own in ["default", "lab"] {
        let token = api.issue(NewToken::new(Role::Operator).only_in(own)).await.token;
        for route in guarded_routes() {
            let reaches = route.environment == Some(own) || FILTERED.contains(&route.line.as_str());
            let status = route.call(&api, Some(&token)).await.status;
            assert!(status != 401 && (status == 403) != reaches, "a token of {own} got {status} for {}", route.line);
        }
    }
}
