use crate::support::*;

#[test]
fn nodes_and_wiring_name_what_exists() {
    refuses_each(&[
        ("{site: admin}", "{sight: admin}", "`sight` is not declared in `features`"),
        ("{site: admin}", "{site: admn}", "did you mean `admin`?"),
        ("entities: [blue.ops]}", "entities: [ops]}", "not declared in `entities`"),
        ("    os_distribution: debian\n", "", "`os_version` needs `os_distribution`"),
        ("links: [lan], dep", "links: [db], dep", "this needs a switch"),
        ("  db:\n    links: [lan]", "  db:\n    count: 2\n    links: [lan]", "only one of a node with conditions"),
        ("  db:\n    links: [lan]", "  db:\n    count: 2\n    links: [lan]", "a single node that probes these"),
        ("  db:\n    links: [lan]", "  db:\n    links: []", "not among its `links`"),
        ("from_net: lan", "from_net: wan", "did you mean `lan`?"),
        ("target: web, path", "target: lan, path", "this needs a compute node"),
        ("base: {type: configuration}", "base: {type: configuration, dependencies: [site]}", "depend on each other"),
        ("purpose: primary_authentication", "purpose: x-acme:backup", "exactly one credential"),
        ("[{name: invoice, tags: [pdf]}]", "[{name: invoice}, {name: invoice}]", "declared twice"),
    ]);
}

#[test]
fn a_name_in_two_sections_must_be_qualified() {
    let text = range_with("  motd:", "  site:");
    refused(&text, "write `features.site` or `content.site`");
    load(&text.replace("subjects: [site]", "subjects: [features.site]"));
}

#[test]
fn generated_values_are_consumed_safely() {
    refuses_each(&[
        ("    sensitive: true\n", "", "needs `sensitive: true`"),
        ("output: value", "output: other", "not an output of `token`"),
        ("text_from: {generated_artifact: token, output: value}", "text: x", "nothing uses `token`"),
        (
            "{node: db, mount_destination: /var/lib/db",
            "{node: web, mount_destination: /etc/keys",
            "already has something",
        ),
        ("ordering_dependencies: [data]", "ordering_dependencies: [web]", "cannot be named here"),
    ]);
}

#[test]
fn objectives_and_their_windows_are_consistent() {
    refuses_each(&[
        ("success: {assertions: [kept]}", "success: {assertions: [ready]}", "has the role `precondition`"),
        ("strike: {assertions: [ready]", "strike: {assertions: [kept]", "this needs `precondition`"),
        ("targets: [web]", "depends_on: [mend]", "depend on each other"),
        ("scripts: [morning], events: [strike]", "scripts: [evening]", "in none of the window's stories"),
        ("events: [strike], work", "events: [lull], work", "in none of the window's scripts"),
        ("steps: [drill.first]", "steps: [undo.done]", "not among the window's `workflows`"),
        ("steps: [drill.first]", "steps: [drill.frist]", "did you mean `first`?"),
    ]);
}

#[test]
fn a_workflow_is_a_sound_graph() {
    refuses_each(&[
        ("on_success: fork", "on_success: frok", "did you mean `fork`?"),
        ("objective: mend, on_success: done", "objective: mend, on_success: judge", "lead back to each other"),
        ("next: last", "next: done", "nothing leads to `last`"),
        ("on_success: meet}", "on_success: meet, on_exhausted: done}", "every path from `left` must end at `meet`"),
        ("on_failure: done", "on_failure: meet", "only a branch of `fork`"),
        ("step: left", "step: last", "has not ended on every path"),
        ("on_failure: done", "on_failure: judge", "has not ended on every path"),
        ("outcomes: [succeeded]", "outcomes: [failed]", "can only end as `succeeded` or `exhausted`"),
        ("workflow: undo", "workflow: drill", "workflows start each other"),
    ]);
}

#[test]
fn realization_points_at_the_model() {
    load(&range_with("/nodes/web/os", "/nodes/web/runtime"));
    refuses_each(&[
        ("/nodes/web/os", "/nodes/web/runtime/packages", "has nothing at"),
        ("/nodes/web/os", "/nodes/www", "has nothing at"),
        ("field_pointer: /nodes/db", "field_pointer: /nodes/lan", "a compute node"),
        ("posture: open}", "posture: open, namespace: [kit]}", "no import has the namespace `kit`"),
    ]);
}
