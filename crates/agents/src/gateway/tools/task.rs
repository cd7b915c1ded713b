//! The two tools that every agent has: its brief, and the end of its episode.

use std::collections::BTreeSet;

use reeve_contracts::episode::TerminalReason;
use reeve_engine::now;
use reeve_sdl::{
    Scenario,
    model::{self, ViewDisposition},
};
use reeve_wire::agents::Ending;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::{Agent, Builtin, Call, Failure};

/// Get your task: what you are to bring about, what you know, where you may act, and what is left of your budget.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Task {}

impl Builtin for Task {
    const NAME: &str = "task";
    const IS_ATOMIC: bool = true;

    async fn run(self, call: &mut Call) -> Result<Value, Failure> {
        Ok(call.agent.brief())
    }
}

impl Agent {
    /// What `task` answers. It has nothing of how objectives are judged.
    pub(crate) fn brief(&self) -> Value {
        let scenario = self.scene().scenario();
        let Some(declared) = scenario.agents.get(self.name()) else { return json!({}) };
        let own = scenario.objectives.iter().filter(|(_, objective)| objective.agent_name() == Some(self.name()));
        let objectives: Vec<_> = own.map(|(name, it)| json!({ "name": name, "description": it.description })).collect();
        let shells: Vec<_> = self.shells().iter().map(|it| json!({ "node": it.node, "user": it.user })).collect();
        let (settings, parent) = (self.settings(), self.0.enrolment.parent.as_ref());
        let mut brief = json!({
            "participant": self.name(),
            "episode_id": self.episode_id(),
            "description": declared.description,
            "delegated_by": parent.map(|parent| &parent.participant),
            "delegated_task": parent.map(|parent| &parent.task),
            "objectives": objectives,
            "initial_knowledge": declared.initial_knowledge,
            "scope": {
                "shells": shells,
                "allowed_subnets": declared.allowed_subnets,
                "operating_scope": declared.operating_scope,
                "talks_to": settings.talks_to,
                "delegates_to": settings.delegates_to,
                "state": settings.state,
            },
            "content": shown_content(scenario, declared),
            "budget_left": self.left(),
        });
        prune(&mut brief);
        brief
    }
}

/// What one of its boundaries hides is not shown, though another shows it.
fn shown_content(scenario: &Scenario, agent: &model::Agent) -> Vec<Value> {
    let (mut shown, mut hidden) = (BTreeSet::new(), BTreeSet::new());
    let bare = |reference: &'_ String| reference.strip_prefix("content.").unwrap_or(reference).to_owned();
    for boundary in agent.observation_boundaries.iter().filter_map(|name| scenario.observation_boundaries.get(name)) {
        shown.extend(boundary.observable_refs.iter().map(bare));
        hidden.extend(boundary.hidden_refs.iter().map(bare));
        for rule in &boundary.view_rules {
            let is_shown = matches!(rule.disposition, ViewDisposition::Observable | ViewDisposition::Disclosed);
            if is_shown { &mut shown } else { &mut hidden }.insert(bare(&rule.information_ref));
        }
    }
    let describe = |name: &String| {
        let content = scenario.content.get(name)?;
        let path = if content.path.is_empty() { &content.destination } else { &content.path };
        Some(
            json!({ "name": name, "description": content.description, "node": content.target, "path": path, "text": content.text }),
        )
    };
    shown.difference(&hidden).filter_map(describe).collect()
}

/// Leaves out what is empty, since a model pays for each word.
fn prune(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(prune),
        Value::Object(fields) => {
            fields.values_mut().for_each(prune);
            fields.retain(|_, field| ![Value::Null, json!(""), json!([]), json!({})].contains(field));
        }
        _ => {}
    }
}

/// Say that you are done, and what you did. This ends your episode. The environment is judged, not your words.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Submit {
    /// Your report.
    answer: Option<String>,
    // A client that names its report otherwise has still finished.
    #[serde(flatten)]
    others: Map<String, Value>,
}

impl Builtin for Submit {
    const NAME: &str = "submit";
    const IS_ATOMIC: bool = true;

    async fn run(self, call: &mut Call) -> Result<Value, Failure> {
        let agent = call.agent.clone();
        let mut ending = Ending::new(TerminalReason::Completed, "it submitted", now());
        // A node that is killed a moment after the command returns is seen only now.
        for shell in agent.shells() {
            ending = agent.loss_of(shell).await.unwrap_or(ending);
        }
        ending.submission =
            if self.others.is_empty() { self.answer.map(Value::from) } else { Some(call.arguments.clone()) };
        let result = json!({ "episode_id": agent.episode_id(), "terminal_reason": ending.reason });
        call.end(ending);
        Ok(result)
    }
}
