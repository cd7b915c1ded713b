use reeve_contracts::Role;
use serde_json::{Value, json};

use crate::support::{ASYNC, Api, LAB, Reply, keys};

async fn save(api: &Api, text: &str) -> Value {
    api.send("POST /saved-plans", &[], text).await.ok()
}

async fn apply(api: &Api, plan: &Value) -> Reply {
    api.json("POST /saved-plans/apply", plan).await
}

#[track_caller]
fn assert_stale(receipt: Value) {
    assert_eq!(
        (&receipt["accepted"], &receipt["diagnostics"][0]["code"]),
        (&json!(false), &json!("runtime.plan-stale"))
    );
}

#[tokio::test]
async fn a_backend_token_applies_what_an_operator_saved_once() {
    let api = Api::new().await;
    let (plan, ci) = (save(&api, LAB).await, api.token(Role::Backend).await);
    assert_eq!(api.get("/environments").await.ok()["environments"], json!([]));

    let keyed =
        async || api.send_as(&ci, "POST /saved-plans/apply", &[("idempotency-key", "k")], &plan.to_string()).await;
    let first = keyed().await;
    assert_eq!(api.status_of(&first).await["state"], "succeeded");
    assert_eq!(keys(&api.get("/snapshot").await.ok()["entries"]).len(), 3);
    assert_eq!(keyed().await.ok(), first.ok());
    assert_stale(apply(&api, &plan).await.ok());
}

#[tokio::test]
async fn a_plan_that_was_edited_or_is_another_environments_is_not_applied() {
    let api = Api::new().await;
    let (plan, other) = (save(&api, LAB).await, save(&api, &LAB.replace("hello", "bye")).await);
    assert_eq!(plan["preview"], other["preview"]);
    let (mut shortened, mut moved) = (plan.clone(), plan.clone());
    shortened["preview"]["changes"].as_array_mut().unwrap().pop();
    moved["environment"] = json!("lab");
    assert!(apply(&api, &shortened).await.refused(403).contains("edited"));
    for plan in [&plan, &moved] {
        api.json("POST /environments/lab/saved-plans/apply", plan).await.refused(403);
    }
    apply(&api, &plan).await.ok();
    assert_eq!(
        api.get("/snapshot").await.ok()["entries"]["provision.content.motd"]["payload"]["spec"]["text"],
        "hello"
    );
}

#[tokio::test]
async fn drift_since_the_review_makes_a_plan_stale() {
    let api = Api::new().await;
    api.send("PUT /scenario", &[], LAB).await.ok();
    let plan = save(&api, &LAB.replace("hello", "bye")).await;
    api.sim.destroy(&"provision.node.web".parse().unwrap()).unwrap();
    assert_stale(apply(&api, &plan).await.ok());
}

#[tokio::test]
async fn of_two_plans_that_race_one_takes_effect() {
    let api = Api::new().await;
    let plans = [save(&api, LAB).await.to_string(), save(&api, &LAB.replace("hello", "bye")).await.to_string()];
    let replies = plans.iter().map(|plan| api.send("POST /saved-plans/apply", &[ASYNC], plan));
    let mut succeeded = 0;
    for reply in futures_util::future::join_all(replies).await.iter().filter(|it| it.body["accepted"] == true) {
        let status = api.get(&format!("{}?wait=60", reply.header("location"))).await.ok();
        succeeded += u32::from(status["state"] == "succeeded");
    }
    assert_eq!((succeeded, api.get("/snapshot").await.header("x-raes-snapshot-revision")), (1, "1"));
}

#[tokio::test]
async fn neither_a_saved_plan_nor_a_history_holds_a_secret() {
    let api = Api::new().await;
    let secret = |value: &str| {
        let variable = format!("{{name: KEY, value: {value}, value_classification: secret_fixture}}");
        LAB.replace("{type: compute}", &format!("{{type: compute, runtime: {{environment: [{variable}]}}}}"))
    };
    api.send("PUT /scenario", &[], &secret("hunter2-old")).await.ok();
    let plan = save(&api, &secret("hunter2-new")).await;
    assert_eq!(api.status_of(&apply(&api, &plan).await).await["state"], "succeeded");
    let history = api.get("/resources/provision.node.web/history").await.ok();
    assert!(plan.to_string().contains("KEY") && !format!("{plan} {history}").contains("hunter2"), "{plan}");
}
