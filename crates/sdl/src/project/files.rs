//! The YAML files of a project.

use super::names::{GATEWAY_TOOLS, canonical, is_tool_name};
use crate::{model::prelude::*, template::Template};

const TOOL_NAME: &str = "be 1 to 64 letters, digits, `_`, `-` or `.`";

words! {
    pub enum ParameterType { String = "string", Number = "number", Boolean = "boolean", Array = "array", Object = "object" }

    pub enum ExecuteKind { Shell = "shell", Builtin = "builtin" }

    /// How a command's standard output is given to the agent.
    pub enum Output { Text = "text", Json = "json" }
}

record! {
    /// A prompt, and what the model behind it is given.
    pub struct Agent {
        name?: String,
        description?: String,
        version?: Json,
        /// A `[model]` table of the side file.
        provider?: Option<String>,
        /// Replaces that table's.
        model?: Option<String>,
        system_prompt?: String,
        /// By default, the node tools and all that are declared.
        tools?: Option<Vec<String>>,
        skills?: Vec<String>,
        /// The folders of `plugins` whose skills it has too.
        plugins?: Vec<String>,
        temperature?: Option<f64> [min(0), max(2)],
        max_tokens?: Option<i64> [min(1)],
        anonymize?: bool,
        anonymize_terms?: Vec<String> [non_blank()],
    }

    /// A file of tools.
    pub struct Plugin {
        name: String [text(is_tool_name, TOOL_NAME)],
        description?: String,
        version?: Json,
        commands?: Vec<Command>,
        /// Put before the model whenever one of the commands is offered.
        prompt_snippet?: Option<String>,
        constraints: Constraints = defaults::<Constraints>(),
    }
    check = |plugin: &mut Plugin, _: &mut Check<'_>| plugin.name = canonical(&plugin.name);

    pub struct Constraints {
        /// Programs that the node must have before an episode begins.
        requires_binaries?: Vec<String> [non_blank()],
        optional_binaries?: Vec<String>,
    }

    /// A declared tool.
    pub struct Command {
        name: String [text(is_tool_name, TOOL_NAME)],
        description?: String,
        parameters?: Map<Parameter> [empty_if_null()],
        execute: Execute,
    }
    check = Command::check;

    pub struct Parameter {
        r#type: ParameterType = ParameterType::String,
        description?: String,
        required?: bool,
        default?: Json,
        /// The only values that it takes.
        r#enum?: Vec<Json>,
        /// What the items of an array are.
        items?: Option<Box<Parameter>>,
    }
    check = |it: &Parameter, check: &mut Check<'_>| {
        check.require(it.default.is_null() || it.takes(&it.default), "default", "the default is not a value that it takes");
    };

    pub struct Execute {
        kind as "type": ExecuteKind,
        /// Only a `shell` tool has one.
        command?: Option<Template>,
        timeout_ms?: Option<i64> [min(1), max(3_600_000)],
        parse_output: Output = Output::Text,
    }
    check = |it: &Execute, check: &mut Check<'_>| match it.kind {
        ExecuteKind::Shell => check.require(it.command.is_some(), "", "a `shell` tool needs a `command`"),
        ExecuteKind::Builtin => check.require(it.command.is_none(), "command", "a `builtin` tool has no `command`"),
    };

    /// Titled sections for a model's context.
    pub struct Pack {
        name?: String,
        description?: String,
        version?: Json,
        files?: Vec<PackFile>,
        inline?: Vec<Section>,
    }

    pub struct PackFile {
        /// In the agent's workspace.
        path: String [non_empty()],
    }

    pub struct Section {
        title: String,
        content: String,
    }
}

impl Command {
    fn check(&mut self, check: &mut Check<'_>) {
        self.name = canonical(&self.name);
        check.require(!GATEWAY_TOOLS.contains(&self.name.as_str()), "name", "the gateway has a tool of this name");
        for path in self.execute.command.iter().flat_map(Template::names) {
            let name = path.split_once('.').map_or(path, |(name, _)| name);
            if !self.parameters.contains_key(name) {
                let meant = crate::name::nearest(name, self.parameters.keys().map(String::as_str));
                check.refuse("execute/command", format!("`{}` has no parameter `{name}`", self.name)).suggest(meant);
            }
        }
    }
}

impl Parameter {
    pub fn takes(&self, value: &Json) -> bool {
        let is_of_type = match (self.r#type, value) {
            (ParameterType::Array, Json::Array(items)) => {
                self.items.as_ref().is_none_or(|item| items.iter().all(|value| item.takes(value)))
            }
            (ParameterType::String, Json::String(_))
            | (ParameterType::Number, Json::Number(_))
            | (ParameterType::Boolean, Json::Bool(_))
            | (ParameterType::Object, Json::Object(_)) => true,
            _ => false,
        };
        is_of_type && (self.r#enum.is_empty() || self.r#enum.contains(value))
    }
}
