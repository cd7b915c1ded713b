//! Nodes and links that are down on purpose.

use reeve_backend_sim::{
    Call::{Apply, Start},
    Fault, SimBackend,
};
use reeve_engine::{Actor, Error, Outage, Position, Switch};
use serde_json::json;
use tempfile::TempDir;

use crate::lab::*;

fn stop_db() -> Switch {
    Switch::node("db".into(), Position::Down)
}

async fn outages(lab: &Lab) -> Vec<Outage> {
    lab.env.status().await.unwrap().resources.into_iter().flat_map(|resource| resource.outages).collect()
}

#[test]
fn a_stop_that_a_crash_interrupts_is_finished_and_outlasts_an_edit_and_a_rebuild() {
    for (call, fault) in [(Apply, Fault::HangBefore), (Apply, Fault::HangAfter), (Start, Fault::HangBefore)] {
        let state = TempDir::new().unwrap();
        engine_life(state.path(), SimBackend::new(), async |lab| {
            lab.up(&shop()).await;
            lab.sim.inject(call, &at(DB), fault);
            let receipt = lab.env.switch(&Actor::owner(), stop_db(), None).await.unwrap();
            lab.until_called(receipt.operation_id, call, DB).await;
        });
        engine_life(state.path(), SimBackend::new(), async |lab| {
            lab.engine.idle().await;
            assert_eq!(lab.up(&shop()).await, []);
            lab.sim.destroy(&at(DB)).unwrap();
            lab.up(&shop_with(&["nodes", "db", "description"], json!("edited"))).await;
            assert_eq!(outages(lab).await, [Outage::Stopped { instance: "db".into() }]);
        });
    }
}

#[tokio::test]
async fn it_calls_the_backend_for_its_node_alone_and_builds_none() {
    let (lab, owner) = (Lab::new().await, Actor::owner());
    lab.up(&shop()).await;
    lab.sim.destroy(&at(ROWS)).unwrap();
    lab.sim.destroy(&at(WEB)).unwrap();
    let receipt = lab.env.switch(&owner, stop_db(), Some("key")).await.unwrap();
    assert_eq!(lab.env.switch(&owner, stop_db(), Some("key")).await.unwrap(), receipt);
    succeeded(lab.settle(receipt).await);
    assert_eq!(lab.calls(), calls(&[(Apply, DB), (Start, DB)]));

    let missing = lab.env.switch(&owner, Switch::node("web".into(), Position::Down), None).await;
    assert!(matches!(missing, Err(Error::Conflict(_))), "{missing:?}");
    lab.down().await;
    lab.up(&shop()).await;
    assert_eq!(outages(&lab).await, []);
}
