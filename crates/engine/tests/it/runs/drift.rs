//! Drift during a run.

use reeve_engine::{RepairPolicy, Restraint, UpkeepConfig};

use super::*;
use crate::lab::{at, eventually};

#[tokio::test]
async fn drift_during_a_run_is_recorded_and_is_repaired_only_if_the_side_file_asks() {
    for repair in [false, true] {
        let (lab, mut config) = (Lab::new().await, UpkeepConfig::new(Some(RepairPolicy::Repair)));
        config.interval = Duration::from_millis(5);
        lab.engine.start_upkeep(config).await.unwrap();
        let nodes = Nodes::of(&lab.sim);
        let side_file = format!("[inject.knock]\nrun = 'make noise'\n[run]\nrepair = {repair}\n");
        lab.stage(&with_story(drill(&["a"]), "knock"), &side_file).await;
        let run = lab.start(1.0).await;
        nodes.until_begun("make noise", 1).await;

        lab.sim.destroy(&at("provision.node.app")).unwrap();
        let repaired = async || eventually(async || lab.env.upkeep().await.unwrap().last_repair).await;
        if repair {
            repaired().await;
        } else {
            eventually(async || lab.env.upkeep().await.unwrap().restraint.filter(|it| *it == Restraint::Run)).await;
        }
        let drift = lab.env.drift().await.unwrap();
        assert_eq!((drift.recorded.len(), drift.drifted.is_empty()), (1, repair));
        assert_eq!(lab.env.run(run).await.unwrap().summary.outcome, None, "the run goes on");
        succeeded(lab.steer(run, Steer::Stop).await);
        repaired().await;
    }
}
