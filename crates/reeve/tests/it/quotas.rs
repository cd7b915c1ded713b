//! A token's quota, as its holder meets it.

use serde_json::json;

use crate::harness::{LAB, Lab, Run, assert_shows, until};

fn holder<'a>(lab: &'a Lab, url: &'a str, limits: &str) -> impl Fn(&str) -> Run + use<'a> {
    let token = lab.ok(&format!("token create --role operator {limits}"));
    move |line| lab.run_as(token.trim(), &format!("{line} --server {url}"))
}

#[test]
fn a_token_is_refused_past_its_environments_or_nodes_until_it_makes_room() {
    let lab = Lab::with(LAB);
    lab.write("three.sdl.yaml", LAB.replace("web: {links", "web: {count: 3, links"));
    let (_server, url) = lab.serve("--backend sim");
    let student = holder(&lab, &url, "--max-environments 2 --max-nodes 3");
    for line in ["up lab.sdl.yaml --env a", "up lab.sdl.yaml --env b", "up lab.sdl.yaml --env b"] {
        assert_eq!(student(line).code, Some(0));
    }
    assert_shows!(student("up lab.sdl.yaml --env c"), @"
    exit 1
    --- stderr
    error: the token's quota does not allow this: its limit on environments is 2, and it has 2 up; take one down first
    ");
    assert!(student("up three.sdl.yaml --env b").stderr.contains("is 3, and this environment would have 3 beside 1"));
    assert!(student("token create --role operator").stderr.contains("has a quota may not administer"));
    assert!(lab.ok("token list").contains("environments 2/2, nodes 2/3"));
    assert!(lab.ok("audit --denied").contains("its limit on nodes is 3"));

    lab.ok("down --env a");
    assert_eq!(student("up three.sdl.yaml --env b --yes").code, Some(0));
    assert_eq!(lab.json("token list --format json")["tokens"][0]["used"], json!({"environments": 1, "nodes": 3}));
}

#[test]
fn what_a_token_brings_up_ends_with_its_lifetime_unless_another_extends_it() {
    let lab = Lab::with(LAB);
    let (_server, url) = lab.serve("--backend sim");
    let student = holder(&lab, &url, "--max-lifetime 2h");
    let expiry = || lab.json("env ttl --format json")["expires_at"].take();
    assert_eq!(student("up lab.sdl.yaml").code, Some(0));
    let first = expiry();
    assert!(first.is_string());
    assert_eq!(student("up lab.sdl.yaml").code, Some(0));
    for line in ["env ttl 3h", "env ttl 2h", "env ttl off"] {
        assert!(student(line).stderr.contains("its limit on lifetime ends this environment by"), "{line}");
    }
    assert_eq!(expiry(), first);
    assert_eq!(["env ttl 10m", "env ttl 1h"].map(|line| student(line).code), [Some(0); 2]);
    lab.ok("env ttl off");
    assert_eq!((student("up lab.sdl.yaml").code, expiry()), (Some(0), json!(null)));

    holder(&lab, &url, "--max-lifetime 1s")("up lab.sdl.yaml --env brief");
    until(|| lab.json("token list --format json")["tokens"][1]["used"]["environments"] == 0);
    assert!(lab.ok("audit --env brief").contains("expire"));
}
