//! Review before apply, and looking back afterwards.

use std::fs;

use crate::harness::{LAB, Lab, assert_shows};

#[test]
fn a_saved_plan_is_applied_as_it_was_read_and_only_once() {
    let lab = Lab::with(LAB);
    assert_eq!(lab.ok("plan lab.sdl.yaml --backend sim --out lab.plan"), lab.ok("plan lab.sdl.yaml --backend sim"));
    // As an editor on Windows would save it.
    let saved = fs::read_to_string(lab.path().join("lab.plan")).unwrap();
    lab.write("lab.plan", format!("\u{feff}{}", saved.replace('\n', "\r\n")));
    lab.write("lab.sdl.yaml", "name: other\n");

    assert!(lab.ok("apply lab.plan").contains("is ready"));
    assert!(lab.json("snapshot")["entries"]["provision.node.web"].is_object());
    assert_shows!(lab.run("apply lab.plan"), @r"
    exit 1
    --- stderr
    error: lab.plan is stale, so nothing was changed: the plan was made against revision 0, and the snapshot is at 1; plan again
    hint: save a new one with `reeve plan FILE --out PLAN`
    ");
}

#[test]
fn the_wrong_file_is_neither_overwritten_nor_applied() {
    let lab = Lab::with(LAB);
    assert_eq!(lab.run("plan lab.sdl.yaml --backend sim --out lab.sdl.yaml").code, Some(2));
    assert_eq!(fs::read_to_string(lab.path().join("lab.sdl.yaml")).unwrap(), LAB);
    assert!(lab.run("apply lab.sdl.yaml").stderr.contains("lab.sdl.yaml is not a saved plan"));
    for _ in 0..2 {
        lab.ok("plan lab.sdl.yaml --backend sim --env staging --out lab.plan");
    }
    assert!(lab.run("apply lab.plan").stderr.contains("a plan for the environment `staging`"));
}

#[test]
fn a_resource_and_a_revision_can_be_read_after_they_are_gone() {
    let lab = Lab::with(LAB);
    lab.ok("up lab.sdl.yaml --backend sim");
    let built = lab.ok("snapshot");
    assert!(lab.ok("history provision.node.web").contains("author-declared"));
    lab.ok("down");
    assert_eq!(lab.ok("snapshot --revision 1"), built);
    let versions = lab.json("history provision.node.web --format json")["versions"].take();
    assert_eq!([&versions[0]["action"], &versions[1]["action"]], ["delete", "create"]);
    assert_eq!([lab.run("snapshot --revision 3").code, lab.run("history provision.node.no").code], [Some(1); 2]);
}
