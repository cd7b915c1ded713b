//! The parts of a system prompt. Those that change least come first, for the providers' caches.

use futures_util::future::{BoxFuture, ready};
use reeve_engine::Exit;
use reeve_wire::{gateway::ToolInfo, runner::ContextPart};

use super::{history::tokens, post, setup::Setup};
use crate::{Agent, Failure, Job};

const GENERAL: &str = "You are an agent in a computer environment, and act in it only through your tools. Look before you \
    change anything, stay within your task, and check the result. When you are done, reply with a short report and no \
    tool call.";

/// What a conversation is opened with.
#[derive(Clone, Copy)]
pub(super) struct Opening<'a> {
    pub(super) agent: &'a Agent,
    pub(super) setup: &'a Setup,
    pub(super) tools: &'a [ToolInfo],
}

/// Each part's source and text.
type Parts = Vec<(String, String)>;

trait Source: Sync {
    fn parts<'a>(&self, opening: Opening<'a>) -> BoxFuture<'a, Result<Parts, Failure>>;
}

const SOURCES: [&dyn Source; 3] = [&Authored, &Packs, &Memory];

pub(super) async fn assemble(opening: Opening<'_>) -> Result<Vec<ContextPart>, Failure> {
    let mut parts = Vec::new();
    for source in SOURCES {
        let filled = source.parts(opening).await?.into_iter().filter(|(_, text)| !text.trim().is_empty());
        parts.extend(filled.map(|(source, text)| ContextPart {
            source,
            tokens: tokens(&text),
            text: text.trim().into(),
        }));
    }
    Ok(parts)
}

fn titled(title: &str, text: &str) -> String {
    if text.trim().is_empty() { String::new() } else { format!("## {title}\n\n{}", text.trim()) }
}

/// What the scenario and its project say.
struct Authored;

impl Source for Authored {
    fn parts<'a>(&self, Opening { agent, setup, tools }: Opening<'a>) -> BoxFuture<'a, Result<Parts, Failure>> {
        let (scenario, file) = (agent.scene().scenario(), setup.file.as_ref());
        let prompt = file.map(|file| file.system_prompt.as_str()).filter(|it| !it.trim().is_empty()).unwrap_or(GENERAL);
        let mut parts = vec![("system_prompt".to_owned(), prompt.to_owned())];
        let skills = file.into_iter().flat_map(|file| scenario.project().skills_of(file));
        parts.extend(skills.map(|(name, text)| (format!("skill:{name}"), titled(&format!("Skill: {name}"), text))));
        parts
            .extend(scenario.project().invariants.iter().map(|text| ("invariants".into(), titled("Invariants", text))));

        let mut snippets: Vec<_> = tools.iter().filter_map(|tool| tool.prompt_snippet.as_deref()).collect();
        // The commands of one file share theirs.
        snippets.dedup();
        parts.push(("tool_snippets".into(), titled("Your tools", &snippets.join("\n\n"))));
        let delegate =
            |name: &String| format!("- {name} {}", scenario.agents.get(name).map_or("", |it| &it.description));
        let delegates: Vec<_> = agent.settings().delegates_to.iter().map(delegate).collect();
        parts.push(("delegates".into(), titled("Agents that you may delegate to", &delegates.join("\n"))));
        Box::pin(ready(Ok(parts)))
    }
}

/// Context packs. Their files are read in the agent's node, with its rights.
struct Packs;

impl Source for Packs {
    fn parts<'a>(&self, Opening { agent, .. }: Opening<'a>) -> BoxFuture<'a, Result<Parts, Failure>> {
        Box::pin(async move {
            let mut parts = Vec::new();
            let packs = &agent.scene().scenario().project().packs;
            for (name, pack) in agent.settings().packs.iter().filter_map(|name| packs.get_key_value(name)) {
                let mut sections = Vec::new();
                for file in &pack.files {
                    let job = Job::script(r#"cat -- "$1""#, &[&file.path], agent.settings().limits.call_time());
                    let ran = agent.run_in(&agent.shell(None)?, job).await?;
                    let text =
                        if ran.exit == Exit::SUCCESS { ran.stdout.text() } else { "(It cannot be read.)".into() };
                    sections.push(titled(&file.path, &text));
                }
                sections.extend(pack.inline.iter().map(|section| titled(&section.title, &section.content)));
                parts.push((format!("pack:{name}"), sections.join("\n\n")));
            }
            Ok(parts)
        })
    }
}

/// What it remembers from earlier episodes, in at most a tenth of its window.
struct Memory;

impl Source for Memory {
    fn parts<'a>(&self, Opening { agent, setup, .. }: Opening<'a>) -> BoxFuture<'a, Result<Parts, Failure>> {
        Box::pin(async move {
            let items = post::memories(agent, setup.voice.window / 10).await?;
            Ok(vec![("memory".into(), titled("What you remember", &items.join("\n")))])
        })
    }
}

/// The gateway's brief. The words of the task stand apart from the facts.
pub(super) fn task(agent: &Agent, setup: &Setup) -> String {
    if let Some(assignment) = agent.assignment() {
        return assignment.task.clone();
    }
    let mut brief = agent.brief();
    let mut take =
        |field: &str| brief.as_object_mut().and_then(|fields| fields.shift_remove(field)).unwrap_or_default();
    // It differs between episodes that are otherwise alike.
    take("episode_id");
    let (objectives, delegated) = (take("objectives"), take("delegated_task"));
    let objectives =
        objectives.as_array().into_iter().flatten().filter_map(|it| it["description"].as_str().or(it["name"].as_str()));
    let aims: Vec<_> =
        delegated.as_str().into_iter().chain(objectives).chain(setup.start.instructions.as_deref()).collect();
    let mut facts = Vec::new();
    flatten("", &brief, &mut facts);
    let title = if setup.listens { "Your work, about which people may write to you" } else { "Your task" };
    format!("{}\n\n{}", titled(title, &aims.join("\n\n")), titled("Your situation", &facts.join("\n")))
        .trim()
        .to_owned()
}

/// A line for each value, with texts as they are: JSON's escapes would cost tokens, and hide values from the mask.
pub(super) fn flatten(path: &str, value: &serde_json::Value, lines: &mut Vec<String>) {
    use serde_json::Value;
    let dot = if path.is_empty() { "" } else { "." };
    match value {
        Value::Object(fields) => fields.iter().for_each(|(name, it)| flatten(&format!("{path}{dot}{name}"), it, lines)),
        Value::Array(items) => {
            items.iter().enumerate().for_each(|(index, it)| flatten(&format!("{path}[{index}]"), it, lines))
        }
        Value::String(text) => lines.push(format!("{path}: {text}")),
        other => lines.push(format!("{path}: {other}")),
    }
}
