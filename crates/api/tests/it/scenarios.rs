use serde_json::json;

use crate::support::{Api, LAB, keys};

#[tokio::test]
async fn a_bare_file_means_what_its_json_form_does_however_it_was_saved() {
    let api = Api::new().await;
    let expected = api.json("POST /plans", &json!({"sdl": LAB})).await.ok();
    let from_windows = format!("\u{feff}{}", LAB.replace('\n', "\r\n"));
    for media_type in ["application/yaml", "application/x-www-form-urlencoded"] {
        assert_eq!(api.send("POST /plans", &[("content-type", media_type)], &from_windows).await.ok(), expected);
    }
}

#[tokio::test]
async fn an_invalid_scenario_is_refused_with_each_place_and_makes_no_environment() {
    let api = Api::new().await;
    let reply = api.json("PUT /scenario", &json!({"sdl": LAB.replace("[lan]", "[lam]"), "path": "lab.sdl.yaml"})).await;
    reply.refused(422);
    assert_eq!(reply.body["obstacles"][0]["place"], "lab.sdl.yaml:7:17");
    assert_eq!(api.get("/environments").await.ok(), json!({"environments": []}));
}

#[tokio::test]
async fn imports_come_from_the_request_and_never_from_the_servers_disk() {
    let api = Api::new().await;
    let root = "name: lab\nvariables: {cpus: {type: integer}}\nimports: [{source: 'local:Cargo.toml', namespace: kit}]\n\
                nodes: {web: {type: compute, resources: {ram: 1 GiB, cpu: '${cpus}'}}}";
    let module =
        "name: kit\nmodule: {id: example/kit, version: '1.0', exports: {nodes: [db]}}\nnodes: {db: {type: compute}}";
    let mut request = json!({"sdl": root, "parameters": {"cpus": 3}});
    let without = api.json("PUT /scenario", &request).await;
    without.refused(422);
    assert!(without.body["obstacles"][0]["place"].as_str().unwrap().starts_with("scenario.sdl.yaml:3:"));

    request["files"] = json!({"Cargo.toml": module});
    api.json("PUT /scenario", &request).await.ok();
    let entries = api.get("/snapshot").await.ok()["entries"].take();
    assert_eq!(keys(&entries), ["provision.node.kit.db", "provision.node.web"]);
    assert_eq!(entries["provision.node.web"]["payload"]["spec"]["node"]["resources"]["cpu"], 3);
}

#[tokio::test]
async fn a_preview_says_why_and_changes_nothing() {
    let api = Api::new().await;
    api.send("PUT /scenario", &[], LAB).await.ok();
    let before = api.get("/operations").await.ok();

    let preview = api.send("POST /scenario/preview", &[], &LAB.replace("/etc/motd", "/etc/issue")).await.ok();
    let change = &preview["changes"][0];
    assert_eq!((&change["address"], &change["effect"]), (&json!("provision.content.motd"), &json!("in-place")));
    assert_eq!(change["cause"]["fields"][0]["path"], "path");
    assert_eq!((&preview["unchanged"], preview.get("plans")), (&json!(2), None));
    assert_eq!(api.get("/operations").await.ok(), before);
}

#[tokio::test]
async fn environments_are_separate_and_the_root_is_the_default_one() {
    let api = Api::new().await;
    let blue = api.send("PUT /environments/blue/scenario", &[], LAB).await.ok();
    assert_eq!(blue["context"]["target_scope"], "target:blue");
    assert_eq!(api.get("/snapshot").await.ok()["entries"], json!({}));
    api.get(&format!("/operations/{}", blue["operation_id"].as_str().unwrap())).await.refused(404);

    api.send("PUT /scenario", &[], "name: empty").await.ok();
    assert_eq!(api.get("/environments/default/scenario").await.ok()["scenario_name"], "empty");
    assert_eq!(api.get("/environments/blue/status").await.ok()["nodes"][0]["condition"], "ready");
}

#[tokio::test]
async fn a_malformed_request_does_not_have_its_values_repeated() {
    let api = Api::new().await;
    for request in [json!({"sdl": "name: lab", "stand_in": "hunter2"}), json!({"sdl": ["hunter2"]})] {
        let reply = api.json("PUT /scenario", &request).await;
        assert!(!reply.refused(422).contains("hunter2"), "{}", reply.body);
    }
}

#[tokio::test]
async fn the_files_of_a_source_must_stay_inside_it() {
    let api = Api::new().await;
    let send = async |files| api.json("PUT /scenario", &json!({"sdl": LAB, "sources": {"site": files}})).await;
    let file = json!({"bytes": "aGk="});
    let faults = [
        (json!({"../up": file}), "not a plain relative path"),
        (json!({"/etc/top": file}), "not a plain relative path"),
        (json!({"": file, "beside": file}), "not a plain relative path"),
        (json!({"page": file, "page/below": file}), "lies inside a file"),
        (json!({"page": {"bytes": "not base64!"}}), "not base64"),
    ];
    for (files, words) in faults {
        let reply = send(files).await;
        reply.refused(422);
        assert!(reply.body.to_string().contains(words), "{}", reply.body);
    }
    send(json!({"pages": {}, "pages/first": file})).await.ok();
}

#[tokio::test]
async fn a_side_file_among_the_other_files_is_refused_and_not_ignored() {
    let api = Api::new().await;
    let mut request = json!({"sdl": LAB, "files": {"lab.reeve.toml": ""}});
    for route in ["PUT /scenario", "POST /scenario/preview", "POST /plans", "POST /saved-plans"] {
        assert!(api.json(route, &request).await.refused(422).contains("`side_file`"), "{route}");
    }
    request["side_file"] = json!("");
    api.json("PUT /scenario", &request).await.ok();
}

#[tokio::test]
async fn json_that_is_not_declared_is_told_of_the_header_unless_it_is_a_scenario_file() {
    let api = Api::new().await;
    let reply = api.send("PUT /scenario", &[], &json!({"sdl": LAB}).to_string()).await;
    assert!(reply.refused(422).contains("`Content-Type: application/json`"));
    api.send("PUT /scenario", &[], r#"{"name": "lab"}"#).await.ok();
}
