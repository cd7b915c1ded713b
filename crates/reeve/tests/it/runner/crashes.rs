//! The turn log is the state.

use std::{
    collections::BTreeSet,
    fs,
    sync::{Arc, Mutex},
};

use rustix::process::{Pid, Signal, kill_process};

use super::{Model, RUN, UNLOCK, depot, report, turn};
use crate::harness::until;

#[test]
fn killed_between_any_two_turns_it_goes_on_and_repeats_no_call() {
    for api in ["openai", "anthropic"] {
        let lab = depot("[participant.clerk]\nanonymize = true");
        let script = format!(
            "{}thinking = 'Hm.'\n{}[[turn]]\nexpect_new = '1,EMAIL_2,2,.'\n{UNLOCK}\n[[turn]]\ntext = 'done'",
            turn("", r#"printf "1,%s@example.org," a >>/tmp/log; cat /tmp/log"#),
            turn("EMAIL_2", "printf 2, >>/tmp/log; cat /tmp/log; echo ."),
        );
        let (lock, killed) = (lab.state().join("engine.lock"), Arc::new(Mutex::new(BTreeSet::new())));
        let kills = killed.clone();
        let model = Model::watched(&script, move |exchange| {
            if kills.lock().unwrap().insert(exchange.turn) {
                let engine = Pid::from_raw(fs::read_to_string(&lock).unwrap().trim().parse().unwrap()).unwrap();
                kill_process(engine, Signal::KILL).unwrap();
            }
        });
        let line = format!("{RUN} {} --model-api {api}", model.options());
        let is_lost = |_: &u8| lab.run(&line).code != Some(0);
        assert!((0..8).take_while(is_lost).count() < 8, "{:?}", model.requests().len());
        assert_eq!((killed.lock().unwrap().len(), model.requests().len()), (4, 8));
    }
}

#[test]
fn a_call_that_a_crash_cut_off_is_told_as_such_and_not_run_again() {
    let model = Model::of(&format!(
        "{}{}[[turn]]\nexpect_new = 'ran 1.'\n{UNLOCK}\n[[turn]]\ntext = 'done'",
        turn("", "echo >>/tmp/runs; sleep 600"),
        turn("gateway.indeterminate", "echo ran $(wc -l </tmp/runs)."),
    ));
    let (lab, line) = (depot(""), format!("{RUN} {}", model.options()));
    let mut first = lab.start(&line);
    first.wait_for("sleep 600");
    until(|| lab.run("exec depot -- test -s /tmp/runs").code == Some(0));
    kill_process(lab.engine(), Signal::KILL).unwrap();
    first.finish();
    report(&lab, &line, 0);
    assert_eq!(model.requests().len(), 4);
}
