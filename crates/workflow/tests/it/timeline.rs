use reeve_contracts::{
    run::{FiringState::*, RunOutcome, RunState},
    truth::Truth,
};
use reeve_workflow::Input;

use crate::world::*;

/// A story at speed 2 of one script at speed 5, so that 10 written seconds take one.
fn story(events: &str, times: &str) -> String {
    let rest = format!(
        "injects: {{one: {{}}, two: {{}}}}\nevents: {events}\n\
         scripts: {{day: {{start_time: 10, end_time: 100, speed: 5, events: {times}}}}}\n\
         stories: {{week: {{speed: 2, scripts: [day]}}}}"
    );
    scenario("ready", "", &rest)
}

#[test]
fn times_count_from_the_start_and_all_three_speeds_divide_them() {
    let mut world = World::start_at_speed(4.0, &story("{bell: {}}", "{bell: 20}"), "ready", &[]);
    let summary = world.finish().summary;
    assert_eq!(world.firings(), [("bell".into(), Fired, Some(0.5))]);
    assert_eq!((summary.ended_at, summary.outcome), (Some(second(2.5)), Some(RunOutcome::Passed)));
}

#[test]
fn an_event_waits_for_its_assertions_and_holds_up_no_other() {
    let events = "{early: {assertions: [if-ready], injects: [two]}, late: {injects: [one]}}";
    let deeds = [("one", takes(0.5).setting("ready", 0)), ("two", takes(0.0))];
    let mut world = World::start(&story(events, "{early: 10, late: 40}"), "", &deeds);
    world.finish();
    assert_eq!(world.firings(), [("early".into(), Fired, Some(5.0)), ("late".into(), Fired, Some(4.0))]);
    assert_eq!(world.acts(), ["one", "two"]);
}

#[test]
fn an_event_is_skipped_when_its_script_ends_but_one_due_then_gets_its_try() {
    let text = story("{bell: {assertions: [if-ready]}}", "{bell: 100}");
    for (passing, state) in [("ready", Fired), ("", Skipped)] {
        let mut world = World::start(&text, passing, &[]);
        let report = world.finish();
        assert_eq!((report.events[0].state, report.summary.ended_at), (state, Some(second(10.0))));
        assert_eq!(
            report.events[0].why.as_ref().is_some_and(|why| why.contains("if-ready is false")),
            state == Skipped
        );
    }
}

#[test]
fn events_due_together_start_in_name_order_and_injects_in_listed_order() {
    let text = story("{b: {injects: [one]}, a: {injects: [two, one]}}", "{b: 10, a: 10}");
    let mut world = World::start(&text, "", &[("one", takes(30.0)), ("two", takes(1.0))]);
    let report = world.finish();
    assert_eq!(world.acts(), ["two", "one", "one"]);
    assert_eq!(report.summary.ended_at, Some(second(32.0)), "a script waits for what it has begun");
}

#[test]
fn a_failed_inject_fails_its_event_and_leaves_no_verdict() {
    let deeds = [("one", Deed { fails: true, ..takes(1.0) }), ("two", takes(1.0))];
    let mut world = World::start(&story("{bell: {injects: [one, two]}}", "{bell: 10}"), "ready", &deeds);
    let report = world.finish();
    assert_eq!((report.events[0].state, world.acts()), (Failed, vec!["one"]));
    assert_eq!((report.summary.outcome, world.truth("ready")), (Some(RunOutcome::NoVerdict), Some(Truth::True)));
}

#[test]
fn a_pause_stops_the_clock_and_only_a_hand_fires_meanwhile() {
    let text = story("{bell: {assertions: [if-ready]}, gong: {}}", "{bell: 10, gong: 30}");
    let mut world = World::start(&text, "", &[("one", takes(1.0).setting("ready", 0))]);
    world.until(2.5);
    world.tell(Input::Pause);
    world.tell(Input::Fire(world.run.program().inject("one").unwrap().clone()));
    world.until(52.5);
    assert_eq!(world.run.summary().state, RunState::Paused);
    assert_eq!(world.firings(), [("bell".into(), Waiting, None), ("gong".into(), Pending, None)]);
    world.tell(Input::Resume);
    let report = world.finish();
    assert_eq!(world.firings(), [("bell".into(), Fired, Some(2.5)), ("gong".into(), Fired, Some(3.0))]);
    assert_eq!((report.by_hand[0].state, report.summary.ended_at), (Fired, Some(second(60.0))));
}

#[test]
fn after_a_crash_the_clock_goes_on_from_its_last_record_and_no_inject_is_repeated() {
    let text = story("{bell: {injects: [one]}, gong: {}}", "{bell: 10, gong: 30}");
    let mut world = World::start(&text, "", &[("one", takes(5.0))]);
    world.until(1.5);
    world.crash(100.0);
    let report = world.finish();
    assert_eq!(world.firings(), [("bell".into(), Failed, Some(1.0)), ("gong".into(), Fired, Some(3.0))]);
    assert_eq!((world.acts(), report.events[1].fired_at), (vec!["one"], Some(second(103.5))));
}

#[test]
fn a_script_plays_once_whatever_lists_it_and_never_if_nothing_does() {
    let rest = "events: {bell: {}}
scripts:
  both: {start_time: 0, end_time: 8, speed: 1, events: {bell: 4}}
  loose: {start_time: 0, end_time: 99, speed: 1, events: {bell: 1}}
stories: {fast: {speed: 4, scripts: [both]}, slow: {speed: 2, scripts: [both]}}";
    let mut world = World::start(&scenario("ready", "", rest), "", &[]);
    assert_eq!(world.finish().summary.ended_at, Some(second(4.0)));
    assert_eq!(world.firings(), [("bell".into(), Fired, Some(1.0))]);
}
