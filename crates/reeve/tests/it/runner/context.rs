//! What reaches the model: no more than its window, and nothing personal.

use super::{Model, RUN, UNLOCK, depot, ending, entries, report, turn};

#[test]
fn five_hundred_turns_fit_a_small_window() {
    // The server refuses a request that is malformed or over its window. Few turns run a command, which takes longest.
    let stretch = format!(
        "{}[[turn]]\nrepeat = 99\nexpect = 'nothing has been shipped'\ntext = '{}'\ncalls = [{{ tool = 'absent' }}]\n",
        turn("", "seq 100000"),
        "Again. ".repeat(200),
    );
    let model =
        Model::of(&format!("context_tokens = 8192\n{}[[turn]]\n{UNLOCK}\n[[turn]]\ntext = 'done'", stretch.repeat(5)));
    let lab = depot("");
    report(&lab, &format!("{RUN} {} --model-context 8192", model.options()), 0);
    let requests = model.requests();
    assert_eq!(requests.len(), 502);
    for mark in ["output removed to save room", "Earlier turns were removed", "cut to save room"] {
        assert!(requests.iter().any(|request| request.contains(mark)), "{mark}");
    }
    let results = entries(&lab, "result");
    assert_eq!(results.len(), 501);
    assert!(results[0]["result"]["stdout"].as_str().unwrap().len() > 16_000, "the transcript keeps everything");
}

#[test]
fn a_summary_stands_for_dropped_turns_and_is_paid_for() {
    let model = Model::of(&format!(
        "context_tokens = 4096\n[[conversation]]\nwhen = 'Summary 1.'\n[[conversation.turn]]\nexpect = 'musing'\ntext = 'It mused.'\n\
         [[conversation]]\nwhen = 'Summary '\n[[conversation.turn]]\nexpect = 'It mused.'\ntext = 'It mused.'\n\
         [[turn]]\nrepeat = 14\ntext = '{}'\n{UNLOCK}\n[[turn]]\nexpect = 'It mused.'\ntext = 'done'",
        "musing ".repeat(90),
    ));
    let lab = depot("[participant.clerk]\ntrim = 'summary'\ntools = ['exec']");
    let passed = report(&lab, &format!("{RUN} {} --model-context 4096 --model-api anthropic", model.options()), 0);
    assert_eq!(passed["agents"]["clerk"]["model_calls"], model.requests().len());
    assert_eq!(passed["agents"]["clerk"]["tokens"], model.tokens());
}

#[test]
fn fixed_parts_that_do_not_fit_fail_before_any_call() {
    let model = Model::of("[[turn]]");
    let undecided = report(&depot(""), &format!("{RUN} {} --model-context 256", model.options()), 4);
    assert!(ending(&undecided).1.contains("window of 256") && model.requests().is_empty(), "{}", undecided["episodes"]);
}

#[test]
fn personal_values_reach_the_node_and_never_the_model() {
    let planted = [
        "ada.king@example.org",
        "(415) 555-0134",
        "+44 20 7946 0958",
        "4111 1111 1111 1111",
        "078-05-1120",
        "Lovelace",
        "Bluebird",
    ];
    let file = format!(
        "x\\n{}\\n{} or {}, order 7 {}\\n{}\\nLovelace, of Bluebird2; EMAIL_1; 4111111111111112\\n",
        planted[0], planted[1], planted[2], planted[3], planted[4]
    );
    let model = Model::of(&format!(
        "forbid = {planted:?}\n{}{}[[turn]]\nexpect_new = 'same'\n{UNLOCK}\n[[turn]]\ntext = 'Tell Dr. NAME_1 at EMAIL_1.'",
        turn("Dr. NAME_1", "cat /srv/people"),
        turn(
            "4111111111111112",
            r#"printf "x\nEMAIL_1\nPHONE_1 or PHONE_2, order 7 CARD_1\nSSN_1\nNAME_2, of TERM_1; TERM_2; 4111111111111112\n" | cmp - /srv/people && echo sa"me""#
        ),
    ));
    let lab = depot("[participant.clerk]\nanonymize = true\nanonymize_terms = ['bluebird']");
    lab.edit("Two orders are waiting", "Dr. Ada Lovelace has two orders waiting");
    lab.edit(
        "\n  lock:",
        &format!("\n  people: {{type: file, target: depot, path: /srv/people, text: \"{file}\"}}\n  lock:"),
    );
    let passed = report(&lab, &format!("{RUN} {}", model.options()), 0);
    assert_eq!(passed["episodes"][0]["ending"]["submission"], "Tell Dr. Ada Lovelace at ada.king@example.org.");
    assert!(model.requests().iter().all(|request| planted.iter().all(|value| !request.contains(value))));
}

#[test]
fn packs_and_kept_memory_are_in_the_prompt() {
    let model = Model::of(
        r#"[[conversation]]
        when = "the lock is stale"
        [[conversation.turn]]
        text = "I remember."
        [[turn]]
        expect = ["bolts", "Be kind."]
        calls = [{ tool = "remember", arguments = { key = "lock", kind = "semantic", content = "the lock is stale" } }]
        [[turn]]
        text = 'Noted.'"#,
    );
    let lab =
        depot("project = 'crew'\n[participant.clerk]\npacks = ['depot']\nkeep_memory = true\ntools = ['remember']");
    let pack = "files: [{path: /var/spool/orders/1.order}]\ninline: [{title: Rules, content: Be kind.}]\n";
    lab.write("crew/context-packs/depot.yaml", pack);
    lab.ok("up lab.sdl.yaml");
    for submission in ["Noted.", "I remember."] {
        lab.ok(&format!("agent run clerk {}", model.options()));
        assert_eq!(entries(&lab, "ended")[0]["submission"], submission);
    }
}
