//! The project folder beside a scenario: agents' prompts, declared tools and skills, in Studio's file formats.

mod files;
mod integration;
mod names;
mod reading;

pub use files::{
    Agent, Command, Constraints, Execute, ExecuteKind, Output, Pack, PackFile, Parameter, ParameterType, Plugin,
    Section,
};
pub use integration::{
    Expectation, Hmac, Integration, IntegrationConfig, IntegrationEvents, IntegrationWebhook, TestRequest,
};
use names::GATEWAY_TOOLS;
pub use names::{Builtin, canonical};
pub use reading::prefix;
pub(crate) use reading::{gather, is_folder, set_aside_unknown};

use crate::{
    model::Map,
    pipeline::{Claims, Contract, Pipeline},
};

/// What a project folder holds, each thing by the name of its file. `Debug` shows none of it.
#[derive(Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Project {
    /// A file of it has an error and is left out, so a name that is not found may well be declared.
    pub(crate) is_partial: bool,
    /// `agents/NAME.agent.yaml`.
    pub agents: Map<Agent>,
    /// `tools/NAME.tool.yaml`.
    pub plugins: Map<Plugin>,
    /// `skills/NAME.skill.md`, and `plugins/PLUGIN/skills/NAME.md` as `PLUGIN/NAME`.
    pub skills: Map<String>,
    /// `context-packs/NAME.yaml`.
    pub packs: Map<Pack>,
    /// `invariants.md`.
    pub invariants: Option<String>,
    /// `pipelines/NAME.pipeline.yaml`.
    pub pipelines: Map<Pipeline>,
    /// `contracts/NAME.contract.yaml`.
    pub contracts: Map<Contract>,
    /// `scripts/NAME.sh`, `.py` and `.js`, by that path.
    pub scripts: Map<String>,
    /// `integrations/NAME.integration.yaml`.
    pub integrations: Map<Integration>,
    pub(crate) claims: Claims,
}

impl Project {
    /// Every declared tool, with the file that declares it.
    pub fn commands(&self) -> impl Iterator<Item = (&Plugin, &Command)> {
        self.plugins.values().flat_map(|plugin| plugin.commands.iter().map(move |command| (plugin, command)))
    }

    /// The tools that `name` stands for in a list of tools: a plugin's commands, or else itself with dashes for dots.
    ///
    /// The gateway's own `search` is not Studio's plugin of that name, unless the project declares that.
    pub fn expand(&self, name: &str) -> Vec<String> {
        let name = canonical(name);
        let declared = self.commands().filter(|(plugin, _)| plugin.name == name);
        let mut names: Vec<_> = declared.map(|(_, command)| command.name.clone()).collect();
        if names.is_empty() && !GATEWAY_TOOLS.contains(&name.as_str()) {
            names.extend(Builtin::ALL.iter().filter(|it| it.plugin() == name).map(|it| it.as_str().to_owned()));
        }
        if names.is_empty() { vec![name] } else { names }
    }

    /// The name of each tool that could be offered: the gateway's, their aliases and the declared ones.
    pub(crate) fn tool_names(&self) -> impl Iterator<Item = &str> {
        let declared = self.commands().filter(|(_, command)| command.execute.command.is_some());
        let builtin = GATEWAY_TOOLS.iter().copied().chain(Builtin::ALL.iter().map(|it| it.as_str()));
        declared.map(|(_, command)| command.name.as_str()).chain(builtin.map(|name| -> &str { name }))
    }

    /// The name and text of each skill that an agent has, by itself or through its plugins.
    pub fn skills_of<'a>(&'a self, agent: &'a Agent) -> impl Iterator<Item = (&'a str, &'a str)> {
        let own = agent.skills.iter().filter_map(|name| self.skills.get_key_value(name));
        let is_plugged_in =
            |name: &str| name.split_once('/').is_some_and(|(it, _)| agent.plugins.iter().any(|p| p == it));
        let plugged_in = self.skills.iter().filter(move |(name, _)| is_plugged_in(name));
        own.chain(plugged_in).map(|(name, text)| (name.as_str(), text.as_str()))
    }
}

impl std::fmt::Debug for Project {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Project").finish_non_exhaustive()
    }
}
