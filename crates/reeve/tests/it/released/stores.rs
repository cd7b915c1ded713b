//! A store that a release wrote opens whole, and its labs go on.

use std::fs;

use serde_json::Value;

use super::{json_file, releases};
use crate::{
    database::Schema,
    harness::{Lab, Run, http_client},
};

#[test]
fn a_released_sqlite_store_opens() {
    for release in releases() {
        goes_on(&release);
    }
}

#[test]
fn a_released_backup_is_restored() {
    for release in releases() {
        release.ok("restore store.backup --force");
        goes_on(&release);
    }
}

#[test]
fn a_released_postgres_store_opens() {
    for release in releases() {
        let Some(schema) = Schema::new() else { return };
        let dump = fs::read_to_string(release.path().join("postgres.sql")).unwrap();
        release.write("postgres.sql", dump.replace("released_schema", &schema.name));
        let load = ["--set", "ON_ERROR_STOP=1", "--single-transaction", "--file", "postgres.sql", &schema.url()];
        let loaded = Run::from(release.program("psql").args(load).output().unwrap());
        assert_eq!(loaded.code, Some(0), "{loaded}");
        fs::remove_file(release.state().join("reeve.db")).unwrap();
        goes_on(&release.with_variable("REEVE_DATABASE_URL", &schema.url()));
    }
}

fn goes_on(release: &Lab) {
    // The engine stays until the run has ended.
    release.ok("runs resume --env paused");
    release.wait_for_engine_to_leave();

    let (_server, url) = release.serve("");
    let token = fs::read_to_string(release.path().join("token")).unwrap();
    let client = http_client();
    let ask = |path: &str| -> Value {
        let reply = client.get(format!("{url}{path}")).header("Authorization", format!("Bearer {token}")).call();
        serde_json::from_reader(reply.unwrap().into_body().into_reader()).unwrap()
    };
    for (path, then) in json_file(release.path().join("answers.json")).as_object().unwrap() {
        let now = ask(path);
        assert_eq!(first_loss(then, &now), None, "in GET {path}, which gives {now:.300}");
    }

    assert_eq!(ask("/environments/paused/runs/1")["summary"]["state"], "finished");

    // A secret that could not be unsealed, or a digest that is now taken in another way, would show as a change.
    release.ok("apply lab.plan --env kept");
    release.ok("plan lab.sdl.yaml --env kept --check");
    release.ok("down --env kept");

    if cfg!(target_os = "linux") {
        release.ok("up examples/crew/crew.sdl.yaml");
        assert_eq!(release.ok("exec depot -- cat /srv/stock/list"), "nuts 40\nbolts 4\n");
    }
}

/// The place of the first value of `then` that `now` lacks. Maps may have gained keys, and lists items.
fn first_loss(then: &Value, now: &Value) -> Option<String> {
    match (then, now) {
        (Value::Object(then), Value::Object(now)) => then.iter().find_map(|(key, then)| {
            let loss = now.get(key).map_or(Some(String::new()), |now| first_loss(then, now));
            loss.map(|rest| format!("/{key}{rest}"))
        }),
        (Value::Array(then), Value::Array(all)) => {
            let mut rest = all.iter();
            let lost = then.iter().position(|then| !rest.any(|now| first_loss(then, now).is_none()))?;
            let within = all.get(lost).and_then(|now| first_loss(&then[lost], now));
            Some(format!("/{lost}{}", within.unwrap_or_default()))
        }
        _ => (then != now).then(|| format!(": {then} became {now}")),
    }
}

#[test]
fn an_answer_may_gain_but_not_lose() {
    let loss = |then: &str, now: &str| first_loss(&then.parse().unwrap(), &now.parse().unwrap());
    assert_eq!(loss(r#"{"a": [1, {"b": 2}]}"#, r#"{"a": [0, 1, {"b": 2, "c": 3}], "d": 4}"#), None);
    assert_eq!(loss(r#"{"a": [{"b": 2}]}"#, r#"{"a": [{"b": 3}]}"#).unwrap(), "/a/0/b: 2 became 3");
    assert_eq!(loss(r#"{"a": null}"#, "{}").unwrap(), "/a");
    assert!(loss("[1, 2]", "[2, 1]").is_some());
}
