//! Result fields: records, histories and the revisions that they make.

use reeve_contracts::{
    episode,
    workflow::{WorkflowEvent, WorkflowEventType::StepStarted, WorkflowResult},
};
use reeve_store::{HistoryField, RecordField, ResultWrite};

use super::*;

const DRILL: &str = "orchestration.workflow.drill";
const ANN: &str = "participant.behavior.ann";

fn result(run_id: &str) -> Json {
    Json::new(&WorkflowResult::pending(run_id, NOW, []))
}

fn put(field: RecordField, key: &str, text: &str) -> ResultWrite {
    let first = episode::Request::Initialize(Default::default());
    let document = match field {
        RecordField::Episode => {
            Json::new(&episode::advance(&key.parse().unwrap(), None, &first, NOW, &|_| false).unwrap().episode)
        }
        _ => result(text),
    };
    ResultWrite::Put(field, key.into(), document)
}

fn append(field: HistoryField, key: &str, text: &str) -> ResultWrite {
    ResultWrite::Append(field, key.into(), Json::new(&WorkflowEvent::new(StepStarted, NOW).with_step(text)))
}

/// Creates, updates or deletes the workflow's entry in an operation of its own.
async fn change(store: &Store, id: u128, action: ChangeAction, results: Vec<ResultWrite>) -> Lease {
    let (address, resource_type): (Address, _) = (DRILL.parse().unwrap(), ResourceType::Workflow);
    let entry = SnapshotEntry::new(Resource::new(address.clone(), resource_type, Json::new(&id.to_string())), "bound");
    let published = Published {
        entry,
        sealed_payload: None,
        holding: None,
        authority: None,
        provenance: vec![],
        observations: vec![],
    };
    let published = (action != ChangeAction::Delete).then_some(published);
    let outcomes = vec![Outcome { address, resource_type, action, mark: 0, published }];
    let conclusion =
        Conclusion { batch: Batch { outcomes, ..Batch::default() }, ..Conclusion::succeeded(vec![], results) };
    let run = Running::start(store, id).await;
    store.conclude(&run.lease, run.number, NOW, conclusion).await.unwrap();
    run.lease
}

async fn history(store: &Store, after: u64, limit: u64) -> Vec<(u64, String)> {
    let page = store.result_history(LAB, HistoryField::Workflow, DRILL, after, limit).await.unwrap();
    page.into_iter()
        .map(|event| (event.position, event.document.parse::<WorkflowEvent>().unwrap().step_name.unwrap()))
        .collect()
}

#[tokio::test]
async fn a_change_of_results_is_one_revision_that_changes_no_entry_and_a_repeat_is_none() {
    let (_folder, store) = open().await;
    let lease = change(&store, 1, ChangeAction::Create, vec![put(RecordField::Workflow, DRILL, "pending")]).await;
    let running = put(RecordField::Workflow, DRILL, "running");
    let writes = vec![running.clone(), append(HistoryField::Workflow, DRILL, "started")];
    assert_eq!(store.write_results(&lease, writes).await.unwrap(), Some(2));
    assert_eq!(store.write_results(&lease, vec![running.clone()]).await.unwrap(), None);

    assert_eq!(store.result(LAB, RecordField::Workflow, DRILL).await.unwrap(), Some(result("running")));
    assert_eq!(store.changed_since(LAB, 1).await.unwrap(), [].into());
    let environment = store.environment(LAB).await.unwrap().unwrap();
    assert_eq!((environment.revision, environment.entries_since), (2, 1));
    store.take_over().await.unwrap();
    assert!(matches!(store.write_results(&lease, vec![running]).await, Err(Error::Fenced)));
}

#[tokio::test]
async fn a_history_is_read_in_pages_whose_positions_survive_a_clear() {
    let (_folder, store) = open().await;
    let events = ["a", "b", "b"].map(|text| append(HistoryField::Workflow, DRILL, text));
    let lease = change(&store, 1, ChangeAction::Create, events.into()).await;
    assert_eq!(history(&store, 1, 1).await, [(2, "b".into())]);
    let clear = ResultWrite::Clear(HistoryField::Workflow, DRILL.into());
    store.write_results(&lease, vec![clear, append(HistoryField::Workflow, DRILL, "c")]).await.unwrap();
    assert_eq!(history(&store, 0, 10).await, [(4, "c".into())]);
}

#[tokio::test]
async fn results_go_with_their_entry_and_every_revision_stays_readable() {
    let (_folder, store) = open().await;
    let mut seen = vec![store.snapshot(LAB).await.unwrap()];
    let lease = change(&store, 1, ChangeAction::Create, vec![put(RecordField::Workflow, DRILL, "first")]).await;
    seen.push(store.snapshot(LAB).await.unwrap());
    let writes = vec![append(HistoryField::Workflow, DRILL, "started"), put(RecordField::Episode, ANN, "running")];
    store.write_results(&lease, writes).await.unwrap();
    seen.push(store.snapshot(LAB).await.unwrap());
    change(&store, 2, ChangeAction::Update, vec![put(RecordField::Workflow, DRILL, "second")]).await;
    seen.push(store.snapshot(LAB).await.unwrap());
    change(&store, 3, ChangeAction::Delete, vec![]).await;
    seen.push(store.snapshot(LAB).await.unwrap());

    let sizes = seen.iter().map(|(revision, snapshot)| {
        let events: Vec<_> = snapshot.orchestration_history.values().map(Vec::len).collect();
        (*revision, snapshot.orchestration_results.len(), events, snapshot.participant_episode_results.len())
    });
    let expected = [(0, 0, vec![], 0), (1, 1, vec![0], 0), (2, 1, vec![1], 1), (3, 1, vec![0], 1), (4, 0, vec![], 1)];
    assert_eq!(sizes.collect::<Vec<_>>(), expected);
    for (revision, snapshot) in seen {
        assert_eq!(store.snapshot_at(LAB, revision).await.unwrap(), Some(snapshot));
    }
    assert_eq!(store.snapshot_at(LAB, 5).await.unwrap(), None);

    let late = vec![put(RecordField::Workflow, DRILL, "late"), append(HistoryField::Workflow, DRILL, "late")];
    assert_eq!(store.write_results(&lease, late).await.unwrap(), None);
}

#[tokio::test]
async fn an_episode_is_found_by_its_id_however_long_that_is() {
    let (_folder, store) = open().await;
    let lease = Running::start(&store, 1).await.lease;
    let id: String = (0..200_u8).map(|n| Digest::of(&[n]).to_string()).collect();
    let mut first = episode::Initialize::default();
    first.episode_id = Some(id.clone());
    let first = episode::Request::Initialize(first);
    let begun = episode::advance(&ANN.parse().unwrap(), None, &first, NOW, &|_| false).unwrap();
    let events = begun.events.iter().map(|it| ResultWrite::Append(HistoryField::Episode, ANN.into(), Json::new(it)));
    store.write_results(&lease, events.collect()).await.unwrap();
    let (_, found) = store.participant(LAB, ANN, Some(&id)).await.unwrap();
    assert_eq!(found.participant_episode_history.into_values().flatten().count(), 2);
}
