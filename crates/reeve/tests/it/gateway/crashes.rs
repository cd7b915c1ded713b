//! Retries, and `kill -9`.

use serde_json::{Value, json};

use super::{Caller, Site, column};
use crate::harness::until;

#[test]
fn after_a_kill_in_mid_call_the_effect_happened_at_most_once_and_no_mail_is_lost() {
    let site = Site::with(
        "participant.ann = { tools = ['exec', 'send', 'escalate'], talks_to = ['bob'], budget.calls = 50 }
         participant.bob.tools = ['receive']",
    );
    let (ann, bob) = (site.join("ann"), site.join("bob"));
    let keyed = |by: &Caller, key, tool: &str, arguments: &Value| {
        by.send(&format!("POST /gateway/tools/{tool}"), &[("idempotency-key", key)], arguments)
    };
    let (quick, slow) =
        (json!({"command": "echo quick >>/tmp/ran"}), json!({"command": "echo slow >>/tmp/ran; sleep 60"}));
    let letter = json!({"to": "bob", "message": "hello"});
    let first = keyed(&ann, "quick", "exec", &quick).ok();
    keyed(&ann, "quick", "exec", &slow).refused(409, "conflict");
    keyed(&ann, "letter", "send", &letter).ok();
    let cut = keyed(&ann, "slow", "exec?wait=0", &slow).pending();
    assert_eq!(keyed(&ann, "slow", "exec?wait=0", &slow).pending(), cut);
    until(|| site.sh("app", "cat /tmp/ran").contains("slow"));
    ann.begin("escalate", json!({"error_type": "stuck", "description": "Help."}));
    site.question();
    site.control("ann", json!({"action": "steer", "text": "Go on."})).ok();
    site.control("bob", json!({"action": "pause"})).ok();

    let site = site.crash();
    let [ann, bob] = [ann, bob].map(|caller| Caller { url: site.operator.url.clone(), ..caller });
    assert_eq!(keyed(&ann, "quick", "exec", &quick).ok(), first);
    keyed(&ann, "slow", "exec", &slow).refused(409, "indeterminate");
    ann.outcome(&cut).refused(409, "indeterminate");
    keyed(&ann, "letter", "send", &letter).ok();
    assert_eq!(site.sh("app", "cat /tmp/ran"), "quick\nslow\n");
    let task = ann.call("task", Value::Null).ok();
    assert_eq!((&task["budget_left"]["calls"], &task["notices"]), (&json!(45), &json!(["Go on."])));
    assert_eq!(
        (&site.operator.get("/inbox").ok()["items"], &site.agent("bob")["status"]),
        (&json!([]), &json!("paused"))
    );
    site.control("bob", json!({"action": "resume"})).ok();
    assert_eq!(column(&bob.call("receive", json!({})).ok()["messages"], "message"), ["hello"]);
}
