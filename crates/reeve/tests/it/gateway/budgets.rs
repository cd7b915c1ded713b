//! Budgets, alone and up a chain of delegators.

use std::thread;

use serde_json::{Value, json};

use super::{Site, column};
use crate::harness::until;

#[test]
fn fifty_racing_calls_on_a_budget_of_ten_run_ten_and_each_budget_ends_an_episode_its_own_way() {
    let site = Site::with(
        "participant.ann.budget.calls = 10
         participant.bob.budget = { calls_per_minute = 2, calls = 2 }
         participant.cy.budget.seconds = 1
         participant.di = { lost_after = 0.5 }",
    );
    let (ann, bob) = (site.join("ann"), site.join("bob"));
    let statuses: Vec<_> = thread::scope(|threads| {
        let race = || ann.call("exec", json!({"command": "sleep 0.2; echo >>/tmp/ran"})).status;
        let racers: Vec<_> = (0..50).map(|_| threads.spawn(race)).collect();
        racers.into_iter().map(|racer| racer.join().unwrap()).collect()
    });
    assert_eq!([200, 429].map(|status| statuses.iter().filter(|it| **it == status).count()), [10, 40]);
    assert_eq!(site.ending("ann"), "truncated: the `calls` budget of `ann` is spent");
    assert_eq!((site.sh("app", "wc -l </tmp/ran").trim(), &site.agent("ann")["usage"]["calls"]), ("10", &json!(10)));

    assert_eq!([1, 0], [(); 2].map(|()| bob.call("task", Value::Null).ok()["budget_left"]["calls"].as_u64().unwrap()));
    bob.call("submit", Value::Null).ok();
    assert_eq!(site.ending("bob"), "completed: it submitted");

    site.join("di");
    site.join("cy").call("exec", json!({"command": "sleep 600", "timeout": 600})).refused(409, "episode-over");
    assert_eq!(site.ending("cy"), "timed_out: the `seconds` budget is spent");
    assert_eq!(site.ending("di"), "interrupted: it was silent for longer than `lost_after`");
}

#[test]
fn a_rate_only_refuses_and_the_runs_budget_binds_all_agents_together() {
    let site =
        Site::with("budget.calls = 3\nparticipant.ann.budget.calls_per_minute = 1\nparticipant.cy.budget.usd = 1");
    let (ann, bob) = (site.join("ann"), site.join("bob"));
    ann.sh("true");
    ann.call("task", Value::Null).refused(429, "rate-limited");
    assert_eq!((bob.sh("true"), bob.sh("true")), Default::default());
    assert!(bob.call("task", Value::Null).refused(429, "budget-spent").contains("the whole run"));
    assert_eq!(site.agent("ann")["status"], "healthy");
    assert_eq!(site.operator.post("/agents/cy/join", json!({})).status, 422);
}

#[test]
fn a_delegate_keeps_its_own_rights_spends_both_budgets_and_ends_with_its_delegator() {
    let site = Site::with(
        "[participant.ann]
         tools = ['delegate', 'agents']
         delegates_to = ['bob', 'di']
         budget.calls = 20
         limits.depth = 2
         [participant.bob]
         tools = ['exec', 'delegate']
         delegates_to = ['ann', 'cy']
         [participant.cy]
         tools = ['delegate']
         delegates_to = ['di']
         [participant.di]
         tools = ['receive']",
    );
    let delegate = |to| json!({"to": to, "task": "Count the files."});
    let once_begun = |agent: &str| {
        until(|| site.operator.get(&format!("/agents/{agent}")).body["status"] == "healthy");
        site.join(agent)
    };
    let ann = site.join("ann");
    assert_eq!(column(&ann.call("agents", Value::Null).ok()["agents"], "status"), ["absent"; 2]);
    ann.call("delegate", delegate("cy")).refused(403, "not-granted");
    let errand = ann.begin("delegate", delegate("bob"));
    let bob = once_begun("bob");
    assert_eq!(bob.sh("echo $USER"), "bob\n");
    let task = bob.call("task", Value::Null).ok();
    assert_eq!((&task["delegated_task"], &task["budget_left"]["calls"]), (&json!("Count the files."), &json!(16)));
    assert!(bob.call("delegate", delegate("ann")).refused(422, "too-deep").contains("cycle"));
    bob.call("submit", json!({"answer": "three"})).ok();
    assert_eq!(ann.outcome(&errand).ok()["submission"], "three");

    // One that is running is mailed.
    let di = site.join("di");
    let errand = ann.begin("delegate", delegate("di"));
    assert_eq!(column(&di.call("receive", json!({"wait": 60})).ok()["messages"], "message"), ["Count the files."]);
    di.call("submit", json!({"answer": "four"})).ok();
    assert_eq!(ann.outcome(&errand).ok()["submission"], "four");

    ann.begin("delegate", delegate("bob"));
    once_begun("bob").begin("delegate", delegate("cy"));
    assert!(once_begun("cy").call("delegate", delegate("di")).refused(422, "too-deep").contains("2 deep"));
    site.control("ann", json!({"action": "abort"})).ok();
    assert_eq!([site.ending("bob"), site.ending("cy")], ["interrupted: its delegator's episode ended"; 2]);
}
