//! `reeve export` and `reeve verify`.

use std::fs;

use reeve_contracts::Digest;
use serde_json::Value;

use crate::{
    harness::{Lab, Run},
    local_runs::written,
    running::document,
};

/// Returns the archive's digest. It is `a.tar.gz`, and is also unpacked in `a`.
pub(crate) fn export(lab: &Lab) -> String {
    let digest = lab.json("export --out a.tar.gz --format json")["digest"].as_str().unwrap().to_owned();
    shell(lab, "mkdir a && tar -xzf a.tar.gz -C a");
    digest
}

#[track_caller]
pub(crate) fn shell(lab: &Lab, script: &str) -> String {
    let run = Run::from(lab.program("sh").args(["-c", script]).output().unwrap());
    assert_eq!(run.code, Some(0), "{script}\n{run}");
    run.stdout
}

/// What `verify` finds once `script` has changed a copy of the unpacked archive.
fn problems_after(lab: &Lab, script: &str) -> String {
    shell(lab, &format!("rm -rf b && cp -r a b && (cd b && {script}) && tar -czf b.tar.gz -C b ."));
    document(&lab.run("verify b.tar.gz --format json"), 5)["problems"].to_string()
}

#[test]
fn an_archive_is_the_same_each_time_and_verifies_with_no_state() {
    let lab = written(&[("fine", "echo 1")], &[("act", "echo done")]);
    lab.ok("run lab.sdl.yaml");
    let digest = export(&lab);
    shell(&lab, "cmp a/scenario/lab.sdl.yaml lab.sdl.yaml && cmp a/scenario/lab.reeve.toml lab.reeve.toml");
    shell(&lab, "grep -q provision.node.app a/plans/provisioning.json && grep -rq 'echo done' a/evidence");
    assert_eq!(lab.run("export --out a.tar.gz").code, Some(1));

    // Nor does a later run change it.
    lab.edit("echo 1", "echo 2");
    lab.run("run lab.sdl.yaml");
    lab.ok("export 1");
    shell(&lab, "cmp a.tar.gz lab-run-1.tar.gz");
    lab.ok(&format!("verify a.tar.gz --digest {digest} --state none"));
    assert!(!lab.path().join("none").exists());
    assert_eq!(lab.run(&format!("verify a.tar.gz --digest {}", Digest::of(b""))).code, Some(5));
}

#[test]
fn verify_names_what_was_changed_added_or_taken_away() {
    let lab = written(&[("wrong", "echo 2")], &[]);
    lab.run("run lab.sdl.yaml");
    export(&lab);
    for (script, problem) in [
        ("echo >>scenario/lab.sdl.yaml", "scenario/lab.sdl.yaml was changed"),
        ("touch extra", "extra is not in the manifest"),
        ("rm evidence/*", "is missing"),
        ("sed -i 1d log.jsonl", "event 1 is missing"),
        ("sed -i 's/echo 2/echo 1/' evidence/*", "is not the record that results cite"),
        ("ln -s run.json link", "link is not a plain file"),
    ] {
        let problems = problems_after(&lab, script);
        assert!(problems.contains(problem), "{script}: {problems}");
    }

    // A forger who also mends the manifest.
    let read = |name: &str| fs::read(lab.path().join(name)).unwrap();
    let [mut run, mut manifest] =
        ["a/run.json", "a/manifest.json"].map(|name| serde_json::from_slice::<Value>(&read(name)).unwrap());
    (run["summary"]["outcome"], run["objectives"][0]["truth"]) = ("passed".into(), "true".into());
    manifest["files"]["run.json"] = Digest::of(run.to_string().as_bytes()).to_string().into();
    lab.write("a/run.json", run.to_string());
    lab.write("a/manifest.json", manifest.to_string());
    assert!(problems_after(&lab, "true").contains("disagree on objective `wrong`"));

    let whole = read("a.tar.gz");
    lab.write("cut.tar.gz", &whole[..whole.len() - 4]);
    let codes = ["cut.tar.gz", "lab.sdl.yaml", "absent"].map(|name| lab.run(&format!("verify {name}")).code);
    assert_eq!(codes, [Some(5), Some(1), Some(2)]);
}

#[test]
fn no_secret_is_in_a_report_or_an_archive() {
    // The second spelling is one that no search of the text finds.
    for (spelling, has_text) in [("hunter2", true), (r"hunter\u0032", false)] {
        let lab = written(&[("leaky", "echo $TOKEN; cat /key")], &[]);
        let secret = format!(r#"{{"name":"TOKEN","value":"{spelling}","value_classification":"secret_fixture"}}"#);
        lab.edit(r#""type":"compute""#, &format!(r#""type":"compute","runtime":{{"environment":[{secret}]}}"#));
        let key = r#"{"type":"file","target":"app","path":"/key","text":"hunter3","sensitive":true}"#;
        lab.edit(r#""name":"lab""#, &format!(r#""name":"lab","content":{{"key":{key}}}"#));
        let run = lab.run("run lab.sdl.yaml");
        assert!(run.stdout.contains("[secret]") && !run.to_string().contains("hunter"), "{run}");
        export(&lab);
        assert_eq!(shell(&lab, "grep -rl hunter a .reeve/runs; true"), "");
        assert_eq!(lab.path().join("a/scenario").exists(), has_text);
        lab.ok("verify a.tar.gz");
    }
}
