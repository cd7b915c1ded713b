//! A run's report in each shape.

use std::fs;

use crate::{
    harness::{Lab, Run, assert_shows, host_has, repository},
    local_runs::written,
};

/// One objective of each outcome. The one that fails prints markup, an escape code and a control.
fn mixed() -> Lab {
    let noisy = r#"echo 2; printf '<script>alert("&")</script>]]>\033[31m\001' >&2"#;
    written(&[("good", "echo 1"), ("noisy", noisy), ("broken", "exit 127")], &[("act", "true")])
}

fn read(lab: &Lab, name: &str) -> String {
    fs::read_to_string(lab.path().join(name)).unwrap()
}

#[test]
fn text_says_why_each_objective_did_not_pass() {
    let run = mixed().run("run lab.sdl.yaml");
    assert_shows!(Run { stderr: String::new(), ..run }, @r#"
    exit 4
    --- stdout
    WORKFLOW  RESULT     WHY
    w         succeeded  1 of 1 step succeeded

    OBJECTIVE  RESULT      WHY
    broken     no verdict  broken is unknown: `broken` on app was not found (exit 127)
    good       passed      good is true: `good` on app printed 1, as expected
    noisy      failed      noisy is false: `noisy` on app printed 2, which is not 1, "<script>alert("&")</script>]]>"

    lab has no verdict: of 3 objectives, 1 passed, 1 failed, 1 without verdict. Run 1, [SECONDS].
    "#);
}

#[test]
fn what_a_node_prints_stays_text_in_every_shape() {
    let lab = mixed();
    let run = lab.run("run lab.sdl.yaml --report r.html --report r.xml --report r.json --report r.txt");
    assert_eq!((run.code, read(&lab, "r.txt")), (Some(4), run.stdout));
    for name in ["r.html", "r.xml", "r.json", "r.txt"] {
        assert!(!read(&lab, name).contains(['\u{1b}', '\u{1}']), "{name}");
    }

    let page = read(&lab, "r.html");
    assert!(page.contains("alert(") && !page.contains("<script") && !page.contains("src="), "{page}");
    assert!(page.contains("<td>good is true: <code>good</code> on app") && !page.contains("<li class"), "{page}");
    let links = Vec::from_iter(page.split("href=\"").skip(1).filter_map(|rest| rest.split('"').next()));
    assert!(links.len() >= 3);
    for link in links {
        assert!(page.contains(&format!("id=\"{}\"", link.strip_prefix('#').unwrap())), "{link}");
    }

    if host_has("python3") {
        let script = "import xml.etree.ElementTree as x\n\
                      for case in x.parse('r.xml').iter('testcase'): print(case.get('name'), *(it.tag for it in case))";
        let cases = Run::from(lab.program("python3").args(["-c", script]).output().unwrap());
        assert_eq!(cases.stdout, "w\nbroken error\ngood\nnoisy failure\noutcome error\n", "{cases}");
    }
}

#[test]
fn each_output_is_beside_its_own_command() {
    let probes = [("first", "echo one; exit 1"), ("second", "echo on-$(hostname); exit 2")];
    let lab = written(&probes, &[("act", "echo acted; exit 1")]);
    let mut scenario: serde_json::Value = serde_json::from_str(&read(&lab, "lab.sdl.yaml")).unwrap();
    scenario["nodes"]["db"] = serde_json::json!({"type": "compute", "conditions": ["second"]});
    scenario["propositions"]["second"]["subjects"] = ["nodes.app", "nodes.db"].into();
    scenario["objectives"]["first"]["success"]["assertions"] = ["first", "second"].into();
    lab.write("lab.sdl.yaml", scenario.to_string());
    let run = lab.run("run lab.sdl.yaml");
    let objective = r#"`first` on app exited 1, "one"; second is unknown: `second` on app exited 2, "on-app"; `second` on db exited 2, "on-db""#;
    assert!(run.stdout.contains(objective) && run.stdout.contains(r#"command on app exited 1, "acted""#), "{run}");
}

#[test]
fn the_chain_that_the_docs_show_passes() {
    let page = fs::read_to_string(repository("docs/running.md")).unwrap();
    let (_, section) = page.split_once("## Evaluation").unwrap();
    let (scenario, _) = section.split_once("```yaml\n").unwrap().1.split_once("```").unwrap();
    assert!(Lab::with(scenario).ok("run lab.sdl.yaml").contains("1 passed"));
}
