//! What `prepare` decides. Nothing is built here.

use reeve_backend::{Effect, Instance, Prepared, Presence, Realized, Shortfall, Wanted};
use reeve_blueprint::Design;
use serde_json::{Value, json};

use crate::lab::{Lab, account, address, file, lan, node, plain_node, running, switch, tests};

tests![
    addresses_are_the_lowest_free_and_never_move,
    a_switch_without_properties_gets_a_free_subnet_and_keeps_it,
    uids_start_at_1000_and_are_not_handed_on,
    claims_that_cannot_both_hold_are_errors,
    each_edit_has_the_mildest_effect_that_will_do,
    what_is_not_built_is_disclosed_or_refused,
    no_binding_holds_a_secret_and_no_rule_holds_a_name,
    a_node_is_present_only_if_each_instance_is,
];

fn binding(prepared: &Prepared, tail: &str) -> Value {
    prepared.decisions[&address(tail)].binding.parse().unwrap()
}

fn addresses(prepared: &Prepared, node: &str) -> Vec<String> {
    let instances = binding(prepared, &format!("node.{node}"))["layout"]["instances"].take();
    instances.as_array().unwrap().iter().map(|it| it["links"][0]["address"].as_str().unwrap().to_owned()).collect()
}

fn at(name: &str, address: &str) -> Wanted {
    node(name, json!({}), json!({ "links": ["lan"], "properties": [{ "lan": address }] }))
}

fn counted(name: &str, count: u64) -> Wanted {
    node(name, json!({}), json!({ "links": ["lan"], "count": count }))
}

fn addresses_are_the_lowest_free_and_never_move() {
    let mut lab = Lab::new();
    let (first, _) = lab.record(&[lan(), counted("web", 2), at("db", "10.1.0.3")]);
    assert_eq!(addresses(&first, "web"), ["10.1.0.2/24", "10.1.0.4/24"]);

    let second = lab.prepare(&[lan(), plain_node("added"), counted("web", 3), at("db", "10.1.0.3")]);
    assert_eq!(addresses(&second, "added"), ["10.1.0.5/24"]);
    assert_eq!(addresses(&second, "web"), ["10.1.0.2/24", "10.1.0.4/24", "10.1.0.6/24"]);
    assert!(!lab.scope.directory.exists());
}

fn a_switch_without_properties_gets_a_free_subnet_and_keeps_it() {
    let mut lab = Lab::new();
    let wide = || switch("wide", json!({ "properties": { "cidr": "10.0.0.0/23", "gateway": "10.0.0.1" } }));
    let (first, _) = lab.record(&[switch("free", json!(null)), wide()]);
    assert_eq!(binding(&first, "network.free")["gateway"], "10.0.2.1/24");

    let second = lab.prepare(&[switch("added", json!({})), switch("free", json!({}))]);
    assert_eq!(binding(&second, "network.free")["gateway"], "10.0.2.1/24");
    assert_eq!(binding(&second, "network.added")["gateway"], "10.0.0.1/24");
}

fn uids_start_at_1000_and_are_not_handed_on() {
    let uid = |prepared: &Prepared, name: &str| {
        binding(prepared, &format!("account.{name}"))["identities"]["users"][0]["uid"].take()
    };
    let mut lab = Lab::new();
    let (first, _) = lab.record(&[lan(), plain_node("a"), account("ann", "a", &["ops"]), account("bob", "a", &[])]);
    assert_eq!([uid(&first, "ann"), uid(&first, "bob")], [1000, 1001]);

    let second = lab.prepare(&[lan(), plain_node("a"), account("cy", "a", &[]), account("bob", "a", &[])]);
    assert_eq!([uid(&second, "cy"), uid(&second, "bob")], [1002, 1001]);
}

fn claims_that_cannot_both_hold_are_errors() {
    let wide = switch("lan", json!({ "properties": { "cidr": "10.1.0.0/16", "gateway": "10.1.0.1" } }));
    let cases = [
        (vec![lan(), at("a", "10.1.0.9"), at("b", "10.1.0.9")], "10.1.0.9 on `lan` is claimed by both `a` and `b`"),
        (vec![lan(), at("a", "10.1.0.1")], "claimed by both the gateway and `a`"),
        (vec![lan(), at("a", "10.1.0.255")], "it is no host address of `lan`"),
        (vec![lan(), counted("a", 300)], "has no address left for `a-254`"),
        (vec![lan(), counted("a", 1 << 40)], "more than 65536 instances"),
        (vec![wide, counted("a", 1024)], "`lan` has 1024 links, and a Linux bridge takes 1023"),
        (vec![lan(), counted("a", 2), plain_node("a-2")], "would have the name of the node `a-2`"),
        (vec![lan(), plain_node("a"), file("x", "a", "/f", ""), file("y", "a", "/d/../f", "")], "already the file of"),
        (vec![lan(), plain_node("a"), file("x", "a", "/d/f", ""), file("y", "a", "/d", "")], "already a directory"),
    ];
    for (scenario, expected) in cases {
        let errors = Lab::new().prepare(&scenario).errors;
        assert!(matches!(&errors[..], [only] if only.message.contains(expected)), "{expected}: {errors:?}");
    }
}

fn each_edit_has_the_mildest_effect_that_will_do() {
    let before = json!({
        "node": { "runtime": {
            "processes": [{ "name": "nap", "command": ["sleep", "9"] }],
            "environment": [{ "name": "A", "value": "1" }],
            "operational_policy": {},
            "network": {},
        } },
        "infrastructure": { "links": ["lan"] },
    });
    let web = |spec: &Value| node("web", spec["node"].clone(), spec["infrastructure"].clone());
    let mut lab = Lab::new();
    lab.record(&[lan(), web(&before)]);
    for (parent, key, value, expected) in [
        ("/node", "description", json!("new"), Effect::RecordOnly),
        ("/node/runtime/processes/0", "description", json!("new"), Effect::RecordOnly),
        ("/node/runtime/operational_policy", "restart", json!("always"), Effect::InPlace),
        ("/infrastructure", "properties", json!([{ "lan": "10.1.0.77" }]), Effect::InPlace),
        ("/node/runtime/environment/0", "value", json!("2"), Effect::Restart),
        ("/node/runtime/processes/0", "command", json!(["sleep 8"]), Effect::Restart),
        ("/node/runtime/network", "hostname", json!("www"), Effect::Replace),
    ] {
        let mut after = before.clone();
        after.pointer_mut(parent).unwrap()[key] = value;
        let decisions = lab.prepare(&[lan(), web(&after), plain_node("added")]).decisions;
        assert_eq!(decisions[&address("node.web")].effect, expected, "{parent}/{key}");
        assert_eq!(decisions[&address("network.lan")].effect, Effect::RecordOnly);
    }
}

fn what_is_not_built_is_disclosed_or_refused() {
    let host = |fields| node("a", fields, json!({}));
    let guarded = |rule| node("a", json!({}), json!({ "acls": [rule] }));
    let on_a = |placed| vec![host(json!({})), placed];
    let cases = [
        (vec![host(json!({ "source": { "name": "nginx" } }))], "refused source"),
        (vec![host(json!({ "resources": { "ram": 1024, "cpu": 1 } }))], "disclosed resources"),
        (vec![host(json!({ "roles": { "admin": "ghost" } }))], "refused roles"),
        (
            vec![host(json!({ "runtime": { "container": { "privileged": true } } }))],
            "refused runtime-container-privileged",
        ),
        (vec![host(json!({ "runtime": { "processes": [{ "command": "echo 'open" }] } }))], "refused runtime-processes"),
        (
            vec![host(json!({ "runtime": { "mounts": [{ "target": "/x", "source_kind": "bind" }] } }))],
            "refused runtime-mounts",
        ),
        (
            vec![host(json!({ "runtime": { "filesystem_inventory": [{ "path": "/x" }] } }))],
            "disclosed runtime-filesystem-inventory",
        ),
        (
            vec![switch("out", json!({ "properties": { "cidr": "10.0.0.0/24", "gateway": "10.0.0.1" } }))],
            "disclosed internal",
        ),
        (vec![guarded(json!({ "ports": [80] }))], "refused acls.1"),
        (vec![guarded(json!({ "name": "r", "direction": "sideways" }))], "refused acls.r"),
        (vec![guarded(json!({ "protocol": "tcp; flush ruleset" }))], "refused acls.1"),
        (on_a(file("x", "a", r"C:\Support\x.ini", "")), "refused path"),
        (on_a(file("x", "a", "/srv/../proc/sys/x", "")), "refused path"),
        (on_a(account("x:x", "a", &[])), "refused account"),
    ];
    for (scenario, expected) in cases {
        let named = Lab::new().prepare(&scenario).shortfalls.into_iter().map(|shortfall| match shortfall {
            Shortfall::Disclosed(waiver) => format!("disclosed {}", waiver.concern),
            Shortfall::Refused(waiver) => format!("refused {}", waiver.concern),
        });
        assert_eq!(named.filter(|name| !name.ends_with("account-separation")).collect::<Vec<_>>(), [expected]);
    }
}

fn no_binding_holds_a_secret_and_no_rule_holds_a_name() {
    let secret =
        json!({ "environment": [{ "name": "KEY", "value": "hunter2", "value_classification": "secret_fixture" }] });
    let prepared = Lab::new().prepare(&[lan(), running("a", secret), file("x", "a", "/x", "hunter2")]);
    let mut stored = prepared.decisions.values().map(|decision| &decision.binding).chain([&prepared.shared]);
    assert!(stored.all(|json| !json.as_str().contains("hunter2")));

    let guarded = switch("accept", json!({ "acls": [{ "name": "flush", "from_net": "ruleset", "description": "}" }] }));
    let planned = [guarded, switch("ruleset", json!({}))].map(|it| reeve_backend::planned_node(&it.resource).unwrap());
    let layout = reeve_backend::layout::Layout::new(&planned, &Default::default(), &mut Prepared::default());
    let rules = layout.router_ruleset().unwrap().scripts(0..0).concat();
    assert!(!rules.contains("flush") && !rules.contains("ruleset"), "{rules}");
}

fn a_node_is_present_only_if_each_instance_is() {
    let (_, changes) = Lab::new().record(&[lan(), counted("web", 2)]);
    let Ok(Design::Node(web)) = Design::of(&changes[1].intent) else { panic!("it is a node") };
    let there = |how: Option<&str>| Some((Instance::default(), how.map(str::to_owned)));
    for (seen, expected) in [
        ([there(None), there(None)], Presence::Present(Realized::default())),
        ([there(None), there(Some("it is idle"))], Presence::Different("in web-2, it is idle".into())),
        ([None, there(None)], Presence::Different("web-1 is gone".into())),
        ([None, None], Presence::Absent),
    ] {
        assert_eq!(web.verdict(seen.into(), Realized::default).presence, expected);
    }
}
