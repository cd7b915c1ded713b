//! Holds a hook's placeholders to what its event has. One that leads nowhere is empty, and a policy would check nothing.

use super::{Hook, HookPoint, SideFile};
use crate::{
    project::{Builtin, Project},
    report::{Code, Findings},
    tree::Tree,
};

const OF_EVERY_EVENT: &str = "on participant episode_id";
/// What `exec` and a declared tool answer.
const OF_A_COMMANDS_OUTPUT: &str =
    "exit_code signal stdout stderr stdout_bytes stderr_bytes truncated started_at ended_at env output parse_error";

fn fields(point: HookPoint) -> &'static str {
    match point {
        HookPoint::PreTool => "call_id tool arguments",
        HookPoint::PostTool => "call_id tool arguments output refusal",
        HookPoint::PreModel => "model request",
        HookPoint::PostModel => "model reply",
        HookPoint::PreInbound => "message payload correlation_id source contact",
        HookPoint::PostInbound => "message payload correlation_id source contact id cursor timestamp sender recipient",
        HookPoint::PreControl | HookPoint::PostControl => "control actor",
    }
}

/// Of one of the gateway's own tools. A test holds this to the schemas that the gateway serves.
fn builtin_arguments(tool: &str) -> &'static str {
    match (tool, Builtin::named(tool)) {
        ("exec", _) | (_, Some(Builtin::RunCommand)) => "command argv stdin stdin_encoding cwd env timeout node",
        ("read_file", _) | (_, Some(Builtin::ReadFile)) => "path offset limit encoding node",
        ("write_file", _) | (_, Some(Builtin::WriteFile)) => "path content offset encoding node",
        ("edit_file", _) | (_, Some(Builtin::ApplyPatch)) => "path old_text new_text replace_all patch node",
        ("list_files", _) | (_, Some(Builtin::ListFiles)) => "path recursive node",
        ("search", _) | (_, Some(Builtin::SearchCodebase)) => "pattern path glob ignore_case max_results node",
        ("read_output", _) => "call_id stream offset limit encoding",
        ("delegate", _) => "to task timeout",
        ("run_pipeline" | "studio_run-run_pipeline", _) => "pipeline input",
        ("escalate", _) => "error_type description recovery_attempts is_fatal",
        ("submit", _) => "answer",
        ("wait", _) => "call_id",
        ("send", _) => "to message payload correlation_id contact",
        ("receive", _) => "after wait limit",
        ("state_get", _) => "key prefix from space",
        ("state_set", _) => "key value delete if_revision fence lock space",
        ("state_watch", _) => "prefix after wait space",
        ("lock", _) => "key ttl wait fence space",
        ("unlock", _) => "key fence space",
        ("remember", _) => "content key kind tags",
        ("recall", _) => "key tag query kind limit",
        ("progress", _) => "status summary milestone next_steps",
        ("critique", _) => "hypothesis category severity evidence judgement",
        _ => "",
    }
}

pub(super) fn check(tree: &Tree, side_file: &SideFile, project: &Project, findings: &mut Findings) {
    for (hook, table) in side_file.hook.iter().zip(tree.get("hook").into_iter().flat_map(Tree::children)) {
        let tools: Vec<_> = project.tool_names().filter(|tool| project.selects(&hook.r#match, tool)).collect();
        for path in hook.run.names() {
            if let Some((message, name, known)) = unknown(path, hook, &tools, project) {
                let meant = findings.nearest(name, known);
                findings.error(Code::SideFile, table.nearest("run").span, message).suggest(meant);
            }
        }
    }
}

/// What is wrong with `path`, the step of it that leads nowhere, and the names that would.
fn unknown<'a>(
    path: &'a str,
    hook: &Hook,
    tools: &[&str],
    project: &'a Project,
) -> Option<(String, &'a str, Vec<&'a str>)> {
    let mut steps = path.split('.');
    let (root, member) = (steps.next()?, steps.next());
    let roots: Vec<_> = OF_EVERY_EVENT.split(' ').chain(fields(hook.on).split(' ')).collect();
    if !roots.contains(&root) {
        return Some((format!("the event of a `{}` hook has no `{root}`", hook.on), root, roots));
    }
    // A `match` that covers no tool has its own error.
    let member = member.filter(|_| !tools.is_empty())?;
    let declared = |tool: &str| {
        project.commands().map(|(_, command)| command).find(|it| it.name == tool && it.execute.command.is_some())
    };
    let is_command = |tool: &&str| ["exec", Builtin::RunCommand.as_str()].contains(tool) || declared(tool).is_some();
    let (noun, known): (_, Vec<&str>) = match root {
        "tool" | "arguments" => {
            let own = tools.iter().filter_map(|tool| declared(tool)).flat_map(|it| it.parameters.keys());
            let builtin = tools.iter().flat_map(|tool| builtin_arguments(tool).split_whitespace());
            ("takes the argument", own.map(String::as_str).chain(builtin.map(|name| -> &str { name })).collect())
        }
        "output" if tools.iter().all(is_command) => ("answers with", OF_A_COMMANDS_OUTPUT.split(' ').collect()),
        _ => return None,
    };
    (!known.contains(&member)).then(|| (format!("no tool that this hook matches {noun} `{member}`"), member, known))
}
