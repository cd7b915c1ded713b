//! Episodes, their views, and the bodies of participant routes.

use proptest::prelude::*;
use reeve_contracts::{
    Address, RuntimeSnapshot,
    episode::{self, EpisodeEventType, Rejected, Request},
    participant::{
        context::{ContextQuery, ContextView},
        control::ControlIntent,
        execution::ExecutionControl,
        view::{HistoryView, StatusView, Viewpoint},
    },
};
use serde_json::{Value, json};

use crate::support::{read, second, with};

const ANN: &str = "participant.behavior.ann";
const VERBS: [&str; 4] = ["initialize", "reset", "restart", "terminate"];

fn ann() -> Address {
    ANN.parse().unwrap()
}

fn ask(snapshot: &mut RuntimeSnapshot, verb: &str, body: Value) -> Result<(), Rejected> {
    let request: Request = read(&json!({verb: body})).unwrap();
    let history = snapshot.participant_episode_history.get(ANN);
    let was_used = |id: &str| history.into_iter().flatten().any(|event| event.episode_id == id);
    let made = episode::advance(&ann(), snapshot.participant_episode_results.get(ANN), &request, second(1), &was_used)?;
    snapshot.participant_episode_results.insert(ANN.into(), made.episode);
    snapshot.participant_episode_history.entry(ANN.into()).or_default().extend(made.events);
    Ok(())
}

fn after(verbs: &[&str]) -> RuntimeSnapshot {
    let mut snapshot = RuntimeSnapshot::default();
    verbs.iter().for_each(|verb| ask(&mut snapshot, verb, json!({})).unwrap());
    snapshot
}

#[test]
fn each_state_allows_its_own_moves() {
    use Rejected::*;
    let table = [
        (&[][..], [Ok(()), Err(NoEpisode), Err(NoEpisode), Err(NoEpisode)]),
        (&["initialize"], [Err(AlreadyInitialized), Ok(()), Err(NotEnded), Ok(())]),
        (&["initialize", "terminate"], [Err(AlreadyInitialized), Err(Ended), Ok(()), Err(Ended)]),
    ];
    for (past, expected) in table {
        assert_eq!(VERBS.map(|verb| ask(&mut after(past), verb, json!({}))), expected, "after {past:?}");
    }
}

#[test]
fn ids_are_numbered_and_never_used_twice() {
    let mut snapshot = after(&["initialize"]);
    let id = |number: u8| format!("{ANN}-episode-{number}");
    ask(&mut snapshot, "reset", json!({"episode_id": id(3)})).unwrap();
    assert_eq!(ask(&mut snapshot, "reset", json!({"episode_id": id(1)})), Err(Rejected::IdInUse));
    ask(&mut snapshot, "reset", json!({})).unwrap();
    let episode = &snapshot.participant_episode_results[ANN];
    assert_eq!((&episode.episode_id, episode.sequence_number, &episode.previous_episode_id), (&id(4), 2, &Some(id(3))));
}

proptest! {
    #[test]
    fn whatever_is_asked_the_snapshot_stays_valid(asked in prop::collection::vec((0..4_usize, 0..4_u8), 0..12)) {
        let mut snapshot = RuntimeSnapshot::default();
        for (verb, id) in asked {
            let named = VERBS[verb] != "terminate" && id > 0;
            let body = if named { json!({"episode_id": format!("{ANN}-episode-{id}")}) } else { json!({}) };
            _ = ask(&mut snapshot, VERBS[verb], body);
            prop_assert_eq!(snapshot.violations(), []);
        }
        prop_assert_eq!(read::<RuntimeSnapshot>(&json!(snapshot)).unwrap(), snapshot);
    }
}

#[test]
fn a_history_that_skips_or_stops_short_is_refused() {
    let snapshot = after(&["initialize", "reset", "terminate"]);
    let (episode, history) = (&snapshot.participant_episode_results[ANN], &snapshot.participant_episode_history[ANN]);
    let place = |who, events: &[_]| episode::check(who, Some(episode), events).unwrap_err().at;
    assert_eq!(place(ANN, &history[..4]), "history");
    assert_eq!(place(ANN, &[&history[..2], &history[3..]].concat()), "history[2].sequence_number");
    assert_eq!(place("participant.behavior.bob", history), "history[0].participant_address");
}

#[test]
fn views_exist_from_the_first_episode_and_show_only_the_one_asked_for() {
    let (who, query) = (ann(), || ContextQuery::new("views.desk".parse().unwrap()));
    let empty = RuntimeSnapshot::default();
    let nobody = Viewpoint::new(&empty, 0, &who, second(9));
    assert_eq!((nobody.status(&[]), nobody.history("any"), nobody.context(query())), (None, None, None));

    let snapshot = after(&["initialize", "reset"]);
    let viewpoint = Viewpoint::new(&snapshot, 7, &who, second(9));
    let status = json!(viewpoint.status(&[]).unwrap());
    assert_eq!(status["source_snapshot_ref"], "runtime.snapshot.revision.7");
    assert_eq!(
        (&status["episode_state"]["sequence_number"], status["episode_state"].get("episode_id")),
        (&json!(1), None)
    );
    assert_eq!(read::<StatusView>(&status).ok(), viewpoint.status(&[]));

    let history = viewpoint.history(&format!("{ANN}-episode-2")).unwrap();
    let kinds: Vec<_> = history.episode_history.iter().map(|event| event.event_type).collect();
    assert_eq!(kinds, [EpisodeEventType::Reset, EpisodeEventType::Running]);
    assert_eq!(read::<HistoryView>(&json!(history)).unwrap(), history);
    assert_eq!(viewpoint.history("another"), None);

    let context = viewpoint.context(query()).unwrap();
    assert_eq!(read::<ContextView>(&json!(context)).unwrap(), context);
}

#[test]
fn an_intent_has_the_fields_of_its_kind_and_no_others() {
    let handoff = json!({
        "kind": "handoff", "completion_evidence_ref": "log", "declaration_ref": "swap", "episode_id": "one",
        "client_correlation_id": "a", "policy_revision": "1", "expected_state_revision": 0, "provenance_refs": ["p"],
        "evidence_refs": ["e"], "object_marking_refs": ["m"], "limitation_refs": ["l"],
    });
    assert_eq!(read::<ControlIntent>(&handoff).unwrap().committed(), handoff);
    let cases = [
        ("/kind", json!("approval"), "unknown field `completion_evidence_ref`"),
        ("/kind", json!("shrug"), "expected one of `proposal`"),
        ("/evidence_refs", json!([]), "`evidence_refs`: expected at least one"),
        ("/completion_evidence_ref", json!(""), "`completion_evidence_ref`: expected some text"),
    ];
    for (pointer, value, words) in cases {
        let error = read::<ControlIntent>(&with(&handoff, pointer, value)).unwrap_err().to_string();
        assert!(error.contains(words), "{pointer}: {error}");
    }
}

#[test]
fn only_a_drain_has_a_timeout() {
    let valid = |action, timeout: Option<u8>| {
        read::<ExecutionControl>(&json!({"action": action, "expected_generation": 0, "timeout_seconds": timeout}))
            .is_ok()
    };
    assert_eq!([valid("drain", Some(5)), valid("pause", None)], [true; 2]);
    assert_eq!([valid("drain", None), valid("drain", Some(0)), valid("pause", Some(5))], [false; 3]);
}
