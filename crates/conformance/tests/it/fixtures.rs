//! The judge of published fixtures, on small corpora of our own.

use std::{fs, path::Path};

use reeve_conformance::{Outcome, Profile, Report, Verdict, fixtures::judge};
use serde_json::json;

fn corpus(root: &Path, required: &[&str], files: &[(&str, &str)]) -> Report {
    let profile = json!({"required_contracts": required}).to_string();
    for (path, text) in [("profiles/backend/provisioning-only.json", profile.as_str())].iter().chain(files) {
        let path = root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    judge(root, Profile::ProvisioningOnly).unwrap()
}

fn outcomes(report: &Report) -> Vec<(&str, Outcome)> {
    report.cases.iter().map(|case| (case.name.as_str(), case.outcome)).collect()
}

#[test]
fn a_fixture_is_judged_by_what_it_says_and_not_by_where_it_is() {
    let (folder, broken) = (tempfile::tempdir().unwrap(), r#"{"startup_order": ["evaluation.objective.a"]}"#);
    let files = [
        ("fixtures/plans/evaluation-plan-v1/valid/broken.json", broken),
        ("fixtures/plans/evaluation-plan-v1/valid/sound.json", "\u{feff}{}\r\n"),
        ("fixtures/plans/evaluation-plan-v1/invalid/broken.json", broken),
        ("fixtures/plans/evaluation-plan-v1/invalid/sound.json", "{}"),
    ];
    let report = corpus(folder.path(), &["evaluation-plan-v1"], &files);
    let expected = [
        ("broken", Outcome::Failed),
        ("sound", Outcome::Passed),
        ("broken", Outcome::Passed),
        ("sound", Outcome::Failed),
    ];
    assert_eq!((outcomes(&report), report.verdict()), (expected.into(), Verdict::Failed));
}

#[test]
fn an_unspoken_contract_never_passes_and_a_missing_one_fails() {
    let folder = tempfile::tempdir().unwrap();
    let files = [("fixtures/a/novel-v1/valid/yes.json", "{}"), ("fixtures/a/novel-v1/invalid/no.json", "{}")];
    let report = corpus(folder.path(), &["novel-v1"], &files);
    assert_eq!(outcomes(&report), [("yes", Outcome::Unsupported), ("no", Outcome::Unsupported)]);
    assert_eq!(report.verdict(), Verdict::Incomplete);

    let report = corpus(folder.path(), &["evaluation-plan-v1"], &[]);
    assert_eq!(
        (report.diagnostics[0].code.as_str(), report.verdict()),
        ("conformance.fixture-missing", Verdict::Failed)
    );
    assert!(judge(&folder.path().join("nowhere"), Profile::ProvisioningOnly).unwrap_err().path.ends_with("nowhere"));
}

#[test]
fn a_transformation_is_carried_out_and_compared() {
    let case = |source: &str, after: &str| {
        let renamed = json!([{"before": "nodes.web", "after": after}]);
        let case = json!({
            "operation": "rename-sdl-declaration/v1", "source_path": source, "policy": {},
            "request": {"target_address": "nodes.web", "new_local_name": "shop"},
            "expected": {"status": "success", "identity_map": renamed},
        });
        case.to_string()
    };
    let files = [
        ("lab.yaml", "{name: lab, nodes: {web: {type: compute}}}"),
        ("fixtures/lab.yaml", "{name: lab, nodes: {web: {type: compute}}}"),
        ("fixtures/artifact-transformations-v1/cases/outside.json", &case("../lab.yaml", "nodes.shop")),
        ("fixtures/artifact-transformations-v1/cases/right.json", &case("lab.yaml", "nodes.shop")),
        ("fixtures/artifact-transformations-v1/cases/wrong.json", &case("lab.yaml", "nodes.store")),
    ];
    let report = corpus(tempfile::tempdir().unwrap().path(), &[], &files);
    assert_eq!(
        outcomes(&report),
        [("outside", Outcome::Failed), ("right", Outcome::Passed), ("wrong", Outcome::Failed)]
    );
}

#[test]
fn a_report_names_the_installed_version_and_the_files_that_it_read() {
    let packages = tempfile::tempdir().unwrap();
    fs::create_dir(packages.path().join("raes-1.2.3.dist-info")).unwrap();
    let root = packages.path().join("raes_contracts/_corpus");
    let named = |text| {
        corpus(&root, &["evaluation-plan-v1"], &[("fixtures/evaluation-plan-v1/valid/a.json", text)]).corpora.remove(0)
    };
    let (first, changed) = (named("{}"), named("{ }"));
    assert_eq!((first.version.as_deref(), &changed.version), (Some("1.2.3"), &first.version));
    assert_ne!(first.digest, changed.digest);
}
