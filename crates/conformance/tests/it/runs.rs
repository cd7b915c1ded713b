//! What a run makes of skips, hangs and interrupts, and how it reports them.

use std::{sync::Arc, time::Duration};

use reeve_backend_sim::SimBackend;
use reeve_conformance::{Error, Outcome, Profile, Suite, Verdict};
use serde_json::json;

use crate::{
    flawed::{Flaw, Flawed},
    support::{ids, judge},
};

#[tokio::test]
async fn sim_passes_all_that_needs_neither_a_shell_nor_a_component() {
    let sim = SimBackend::new();
    let report = judge(sim.clone(), Suite::new()).await;
    report.assert_passed();
    for case in report.cases.iter().filter(|case| case.outcome == Outcome::Skipped) {
        let reason = case.reason().unwrap();
        assert!(reason.ends_with("cannot be run in a node") || reason.ends_with("of its own"), "{case}");
    }
    assert_eq!(sim.existing(), []);
}

#[tokio::test]
async fn a_free_choice_is_no_fault_where_the_scenario_leaves_it_open() {
    let chooser = Flawed::new(Flaw::SetsArchitecture("\"aarch64\""));
    judge(chooser, Suite::new().only("authority/open")).await.assert_passed();
}

#[tokio::test]
async fn a_backend_cannot_pass_by_refusing_everything() {
    let report =
        judge(Flawed::new(Flaw::RefusesEverything), Suite::new().only("profile").only("lifecycle/apply")).await;
    assert_eq!(report.verdict(), Verdict::Incomplete);
    assert_eq!(ids(&report, Outcome::Unsupported), ["lifecycle/apply/node"]);
    assert!(ids(&report, Outcome::Passed).iter().all(|id| id.starts_with("profile/")), "{report}");
}

#[tokio::test]
async fn skipped_cases_alone_are_no_pass() {
    let report = judge(SimBackend::new(), Suite::new().only("claims/text")).await;
    assert_eq!((report.verdict(), report.count(Outcome::Skipped)), (Verdict::Incomplete, 1));
    assert_eq!(json!(report)["passed"], false);
}

#[tokio::test]
async fn after_a_hang_what_was_made_is_removed_and_nothing_more_is_run() {
    let hangs = Flawed::new(Flaw::Hangs);
    let sim = hangs.sim.clone();
    let report = judge(hangs, Suite::new().only("lifecycle/apply").timeout(Duration::from_secs(1))).await;
    assert_eq!(ids(&report, Outcome::Failed), ["lifecycle/apply/node"]);
    assert_eq!(report.cases[0].diagnostics[0].code, "conformance.call-hung");
    assert_eq!(
        report.cases[0].reason().unwrap(),
        "step 2, up: `apply` of provision.node.subject did not end within 1s"
    );
    assert_eq!(report.count(Outcome::Unsupported), report.cases.len() - 1);
    assert_eq!(sim.existing(), []);
}

#[tokio::test]
async fn an_interrupt_in_the_middle_of_a_build_still_cleans_up() {
    let sim = SimBackend::new().with_latency(Duration::from_millis(1));
    let suite = Suite::new().only("lifecycle/apply");
    let interrupt = suite.interrupter();
    let press = async {
        while sim.existing().iter().all(|address| address.as_str() != "provision.content.subject") {
            tokio::task::yield_now().await;
        }
        interrupt();
    };
    let (report, ()) = tokio::join!(judge(sim.clone(), suite), press);
    assert_eq!(ids(&report, Outcome::Passed), ["lifecycle/apply/node", "lifecycle/apply/network"]);
    assert_eq!((report.verdict(), sim.existing()), (Verdict::Incomplete, vec![]));
}

#[tokio::test]
async fn what_the_host_lacks_is_no_verdict_on_the_backend() {
    let stopped = Suite::new().judge_backend(Arc::new(Flawed::new(Flaw::NeedsMoreOfTheHost))).await;
    assert!(matches!(stopped, Err(Error::Host(error)) if error.hint() == Some("install one")));
}

#[tokio::test]
async fn a_name_must_be_that_of_a_whole_group_or_case() {
    for name in ["life", "lifecycle/appl", "wire", ""] {
        let stopped = Suite::new().only(name).judge_backend(Arc::new(SimBackend::new())).await;
        assert!(matches!(stopped, Err(Error::UnknownCase(unknown)) if unknown == name));
    }
}

#[tokio::test]
async fn each_format_tells_a_pass_a_failure_and_a_skip_apart() {
    let suite = Suite::new().profile(Profile::ProvisioningOnly).only("profile/contracts").only("authority/closed");
    let report = judge(Flawed::new(Flaw::DeclaresNoSnapshots), suite.only("claims/made")).await;

    let text = report.to_string();
    for line in [
        "FAIL  profile/contracts: provisioning-only takes contracts that the manifest lacks: runtime-snapshot-v1\n",
        "ok    authority/closed\n",
        "skip  claims/made: this backend cannot run commands in a node\n",
        concat!("Corpus       reeve ", env!("CARGO_PKG_VERSION"), " (sha256:"),
        "Not covered  the fixtures that RAES publishes\n",
        "Verdict      failed: 1 passed, 1 failed, 1 skipped",
    ] {
        assert!(text.contains(line), "{line:?} is not in\n{text}");
    }

    let document = json!(report);
    let cases = document["cases"].as_array().unwrap().iter().map(|case| json!([case["passed"], case["outcome"]]));
    assert_eq!(json!(cases.collect::<Vec<_>>()), json!([[false, "failed"], [true, "passed"], [false, "skipped"]]));
    assert_eq!(document["unsupported_contract_gaps"], json!(["runtime-snapshot-v1"]));

    let junit = report.to_junit();
    for part in
        [r#"tests="3""#, r#"failures="1""#, "<skipped", r#"type="conformance.unsupported-contract-declaration""#]
    {
        assert!(junit.contains(part), "{part} is not in\n{junit}");
    }
}
