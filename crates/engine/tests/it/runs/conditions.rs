use reeve_contracts::evaluation::{EvaluationResult, EvaluationStatus};

use super::*;

async fn result(lab: &Lab, name: &str) -> EvaluationResult {
    lab.results().await.evaluation_results.remove(&*format!("evaluation.condition.app.{name}")).unwrap()
}

#[tokio::test]
async fn up_ends_with_a_result_for_each_binding_whatever_it_is() {
    let lab = Lab::new().await;
    let nodes = Nodes::of(&lab.sim);
    nodes.set("a", true);
    let mut scenario = drill(&["a", "b", "broken", "packaged", "slow"]);
    scenario["conditions"]["broken"]["command"] = "missing".into();
    scenario["conditions"]["packaged"] = json!({"source": "some-package"});
    scenario["conditions"]["slow"]["start_period"] = 1.into();
    lab.stage(&scenario, "").await;

    for (name, passed, detail) in [
        ("a", Some(true), ""),
        ("b", Some(false), "exited 1"),
        ("broken", None, "unknown"),
        ("packaged", None, "unsupported"),
        ("slow", Some(false), ""),
    ] {
        let result = result(&lab, name).await;
        assert!(result.passed == passed && result.detail.clone().unwrap_or_default().starts_with(detail), "{result:?}");
        assert_eq!(result.status, if passed.is_some() { EvaluationStatus::Ready } else { EvaluationStatus::Failed });
    }
    let disclosed = lab.env.disclosures().await.unwrap();
    assert_eq!(
        disclosed.iter().map(|it| it.address.as_str()).collect::<Vec<_>>(),
        ["evaluation.condition.app.packaged"]
    );
    let cited = result(&lab, "b").await.evidence_refs[0].parse().unwrap();
    lab.env.evidence(&Actor::owner(), cited).await.unwrap();

    let revision = lab.env.revision().await.unwrap();
    lab.stage(&scenario, "").await;
    assert_eq!(lab.env.revision().await.unwrap(), revision);
    nodes.set("b", true);
    lab.stage(&scenario, "").await;
    assert_eq!(result(&lab, "b").await.passed, Some(true), "each `up` probes again");
}

#[tokio::test]
async fn probes_go_on_without_being_work_and_write_only_changes() {
    let lab = Lab::new().await;
    let nodes = Nodes::of(&lab.sim);
    let mut scenario = drill(&["a"]);
    scenario["conditions"]["a"]["interval"] = 1.into();
    lab.stage(&scenario, "").await;
    lab.engine.idle().await;
    let revision = lab.env.revision().await.unwrap();

    // A probe begins only once the one before it is on record.
    nodes.until_begun("has a", 3).await;
    assert_eq!((lab.env.revision().await.unwrap(), lab.rows("SELECT COUNT(*) FROM evidence").await), (revision, 1));
    nodes.set("a", true);
    nodes.until_begun("has a", nodes.count("has a") + 2).await;
    assert_eq!((result(&lab, "a").await.passed, lab.env.revision().await.unwrap()), (Some(true), revision + 1));
}
