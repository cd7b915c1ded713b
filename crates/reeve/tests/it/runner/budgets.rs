//! A model that would go on for ever.

use super::{Model, RUN, depot, ending, entries, report};

const LOOP: &str = "[[turn]]\nrepeat = 100000\ncalls = [{ tool = 'exec', arguments = { command = 'true' } }]\n";

#[test]
fn a_loop_ends_within_each_kind_of_budget() {
    for (budget, field, most) in [
        ("[participant.clerk.budget]\ncalls = 3", "calls", 3.0),
        ("[participant.clerk.budget]\nmodel_calls = 3", "model_calls", 3.0),
        ("[participant.clerk.budget]\ntokens = 9000", "tokens", 9000.0),
        ("[participant.clerk.budget]\nusd = 0.03", "usd", 0.03),
        ("[budget]\ntokens = 9000", "tokens", 9000.0),
    ] {
        let model = Model::of(&format!("{LOOP}usage = {{ input = 900, output = 3000 }}"));
        let cut = report(&depot(budget), &format!("{RUN} {} --model-price 3,3", model.options()), 5);
        let spent = cut["agents"]["clerk"][field].as_f64().unwrap();
        assert!(ending(&cut).0 == "truncated" && spent <= most && spent > most * 0.7, "{budget}: {}", cut["episodes"]);
        assert_eq!(cut["agents"]["clerk"]["tokens"], model.tokens());
    }
}

#[test]
fn seconds_end_a_model_call_that_hangs() {
    let model = Model::of("[[turn]]\ndelay_ms = 600000");
    let late = report(&depot("[participant.clerk.budget]\nseconds = 1"), &format!("{RUN} {}", model.options()), 5);
    assert_eq!(ending(&late).0, "timed_out");
}

#[test]
fn what_the_provider_does_not_count_is_estimated_and_money_needs_prices() {
    let model = Model::of(&format!("{LOOP}omit_usage = true"));
    let lab = depot("[participant.clerk.budget]\ntokens = 9000\nusd = 1");
    let unpriced = lab.run(&format!("{RUN} {}", model.options()));
    assert!(unpriced.code == Some(1) && unpriced.stderr.contains("prices"), "{unpriced}");

    assert_eq!(ending(&report(&lab, &format!("{RUN} {} --model-price 1,1", model.options()), 5)).0, "truncated");
    assert_eq!(entries(&lab, "reply")[0]["usage"]["is_estimated"], true);
}
