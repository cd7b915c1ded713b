use reeve_sdl::{Bundle, Severity, Style};

use crate::support::*;

const TOOLS: &str = "\
name: ledger
commands:
  - name: ledger.check
    parameters:
      book: {type: string, default: main}
    execute: {type: shell, command: 'audit {{book}}'}
  - name: ledger-web
    execute: {type: builtin}
constraints: {requires_binaries: [audit]}
";
const AGENT: &str =
    "system_prompt: Mend it.\ntools: [exec, ledger-check, repo_manager]\nskills: [care]\nplugins: [kit]\n";

fn bundle(tools: &str, agent: &str) -> Bundle {
    Bundle::new("range.sdl.yaml", RANGE)
        .with_side_file("project = './crew/'")
        .with_file("crew/tools/ledger.tool.yaml", tools)
        .with_file("crew/agents/fixer.agent.yaml", agent)
        .with_file("crew/skills/care.skill.md", "\u{feff}Look\r\nfirst.")
        .with_file("crew/plugins/kit/skills/undo.md", "Keep a copy.")
        .with_file("crew/context-packs/site.yaml", "inline: [{title: Hours, content: 9 to 5}]")
        .with_file("crew/invariants.md", "Never delete.")
}

#[test]
fn a_project_is_typed_whatever_its_line_endings() {
    let scenario = load_bundle(&bundle(TOOLS, AGENT));
    let project = scenario.project();
    let skills: Vec<_> = project.skills_of(&project.agents["fixer"]).collect();
    assert_eq!(skills, [("care", "Look\nfirst."), ("kit/undo", "Keep a copy.")]);
    assert_eq!(project.expand("ledger"), ["ledger-check", "ledger-web"]);
    assert_eq!(
        (project.expand("shell"), project.expand("a.b")),
        (vec!["shell-run_command".into()], vec!["a-b".into()])
    );
    assert_eq!(
        (&*project.packs["site"].inline[0].content, project.invariants.as_deref()),
        ("9 to 5", Some("Never delete."))
    );
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    assert_eq!(load_bundle(&bundle(&windows(TOOLS), &windows(AGENT))).project(), project);
}

#[test]
fn a_mistake_is_reported_at_its_place() {
    for (old, new, place, words) in [
        ("{{book}}", "{{bok}}", "'audit {{bok}}'", "did you mean `book`?"),
        ("'audit", "'eval", "'eval {{book}}'", "as shell code"),
        ("default: main", "default: 3", "3", "not a value that it takes"),
        ("type: string", "type: text", "text", "`type` must be"),
        ("ledger-web", "ledger-check", "ledger-check", "declared twice"),
        ("ledger-web", "exec", "exec", "the gateway has a tool of this name"),
        ("type: builtin", "type: shell", "execute", "needs a `command`"),
    ] {
        let tools = TOOLS.replacen(old, new, 1);
        let problem = only(&reeve_sdl::validate(&bundle(&tools, AGENT)), Severity::Error, words);
        assert_eq!((&*problem.place.file, &*marked(&tools, &problem)), ("crew/tools/ledger.tool.yaml", place));
    }
    for (old, new, severity, words) in [
        ("exec", "exek", Severity::Error, "did you mean `exec`?"),
        ("exec", "ledger-web", Severity::Error, "a builtin that Reeve does not have"),
        ("care", "cure", Severity::Error, "no `skills/cure.skill.md`"),
        ("system_prompt", "system_promt", Severity::Warning, "did you mean `system_prompt`?"),
    ] {
        let agent = AGENT.replacen(old, new, 1);
        assert_eq!(marked(&agent, &only(&reeve_sdl::validate(&bundle(TOOLS, &agent)), severity, words)), new);
    }
    for (folder, words) in [("crow", "no agents, tools or skills in `crow`"), ("../crew", "inside the scenario's")] {
        let bundle = bundle(TOOLS, AGENT).with_side_file(format!("project = '{folder}'"));
        assert_eq!(only(&reeve_sdl::validate(&bundle), Severity::Error, words).place.file, "range.reeve.toml");
    }
}

#[test]
fn an_excerpt_hides_only_the_values_of_what_is_named_like_a_secret() {
    for (parameter, shown) in [
        ("n: {type: integer, default: 2}", "n: {type: integer, default: 2}"),
        ("text: {type: string, requird: true}", "text: {type: string, requird: true}"),
        ("n:\n        default: 2", "default: 2"),
        ("api_key: {type: integer, default: x8675309}", "api_key: {type: integer, default: ***"),
        ("api_key: {defualt: x8675309}", "api_key: {defualt: ***"),
        ("api_key: x8675309", "api_key: ***"),
        ("token:\n        default: 8675309", "default: ***"),
        ("token:\n        default:\n          - !odd x8675309", "- ***"),
    ] {
        let bundle = bundle(&TOOLS.replacen("book: {", &format!("{parameter}\n      book: {{"), 1), AGENT);
        let rendered = reeve_sdl::validate(&bundle).render(&bundle, Style::default());
        assert!(rendered.contains(shown) && !rendered.contains("8675309"), "{rendered}");
    }
}

#[test]
fn what_a_broken_file_declares_is_not_said_to_be_missing() {
    let side_file = "project = 'crew'\n[[hook]]\non = 'pre_tool'\nmatch = 'ledger-check'\nrun = 'true'";
    let broken = bundle(&TOOLS.replace("type: string", "type: integer"), AGENT).with_side_file(side_file);
    only(&reeve_sdl::validate(&broken), Severity::Error, "`type` must be");
}

#[test]
fn a_hook_names_only_what_its_event_has() {
    let report = |on: &str, tools: &str, path: &str| {
        let hook = format!("project = 'crew'\n[[hook]]\non = '{on}'\nmatch = '{tools}'\nrun = 'test {{{{{path}}}}}'");
        reeve_sdl::validate(&bundle(TOOLS, AGENT).with_side_file(hook))
    };
    for (on, tools, path, words) in [
        ("pre_tool", "exec", "tool.comand", "did you mean `command`?"),
        ("pre_tool", "*", "arguments.comand", "did you mean `command`?"),
        ("pre_tool", "read_file", "tool.command", "takes the argument `command`"),
        ("pre_tool", "ledger", "tool.bok", "did you mean `book`?"),
        ("pre_tool", "exec", "tol.command", "did you mean `tool`?"),
        ("pre_tool", "exec", "output.stdout", "a `pre_tool` hook has no `output`"),
        ("post_tool", "exec", "output.stdot", "did you mean `stdout`?"),
        ("pre_model", "*", "tool.command", "has no `tool`"),
    ] {
        only(&report(on, tools, path), Severity::Error, words);
    }
    for (on, tools, path) in [
        ("pre_tool", "*", "tool.book"),
        ("pre_tool", "shell", "tool.env.HOME"),
        ("post_tool", "*", "output.content"),
        ("pre_inbound", "cli", "payload.anything"),
    ] {
        assert!(report(on, tools, path).is_empty(), "{path}");
    }
}
