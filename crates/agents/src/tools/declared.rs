//! The tools of a project's `tools/*.tool.yaml`.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use futures_util::future::BoxFuture;
use reeve_engine::{Error, Exit, Process, Scene};
use reeve_sdl::{
    project::{Command, Output, Parameter, ParameterType, Project},
    template::{Script, Template},
};
use reeve_wire::gateway::{Refusal, ToolInfo};
use serde_json::{Map, Value, json};
use tokio::io::AsyncReadExt;

use super::bad;
use crate::{Agent, Call, Failure, Job, Shell, Tool, gateway::Grants};

const CHECK_TIME: Duration = Duration::from_secs(30);

struct Declared {
    info: ToolInfo,
    command: Command,
    template: Template,
}

pub(super) fn all(project: &Project) -> impl Iterator<Item = Arc<dyn Tool>> {
    project.commands().filter_map(|(plugin, command)| {
        let properties: Map<_, _> = command.parameters.iter().map(|(name, it)| (name.clone(), schema(it))).collect();
        let required = command.parameters.iter().filter(|(_, it)| it.required && it.default.is_null());
        let required: Vec<_> = required.map(|(name, _)| name).collect();
        let info = ToolInfo {
            name: command.name.clone(),
            description: command.description.clone(),
            input_schema: json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false}),
            prompt_snippet: plugin.prompt_snippet.clone(),
        };
        Some(Arc::new(Declared { info, template: command.execute.command.clone()?, command: command.clone() }) as Arc<dyn Tool>)
    })
}

fn schema(parameter: &Parameter) -> Value {
    // Some providers refuse an array without `items`.
    let items = parameter.items.as_deref().map_or_else(|| json!({}), schema);
    let fields = [
        ("type", Some(json!(parameter.r#type))),
        ("description", (!parameter.description.is_empty()).then(|| json!(parameter.description))),
        ("default", Some(parameter.default.clone()).filter(|default| !default.is_null())),
        ("enum", (!parameter.r#enum.is_empty()).then(|| json!(parameter.r#enum))),
        ("items", (parameter.r#type == ParameterType::Array).then_some(items)),
    ];
    fields.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
}

impl Declared {
    fn script(&self, arguments: &Value) -> Result<Script, Refusal> {
        let parameters = &self.command.parameters;
        if let Some(name) =
            arguments.as_object().into_iter().flat_map(Map::keys).find(|name| !parameters.contains_key(*name))
        {
            return Err(bad(format!("`{}` has no parameter `{name:.128}`", self.info.name)));
        }
        let mut values = Map::new();
        for (name, parameter) in parameters {
            match Some(&arguments[name]).filter(|given| !given.is_null()).unwrap_or(&parameter.default) {
                Value::Null if parameter.required => return Err(bad(format!("`{name}` is required"))),
                Value::Null => {}
                value if parameter.takes(value) => _ = values.insert(name.clone(), value.clone()),
                _ => return Err(bad(format!("`{name}` must fit {}", schema(parameter)))),
            }
        }
        self.template.bind(&values.into()).map_err(|why| bad(why.to_string()))
    }
}

impl Tool for Declared {
    fn info(&self) -> &ToolInfo {
        &self.info
    }

    fn route(&self, agent: &Agent, arguments: &Value) -> Result<Option<Shell>, Refusal> {
        self.script(arguments)?;
        agent.shell(None).map(Some)
    }

    fn run<'a>(&'a self, call: &'a mut Call) -> BoxFuture<'a, Result<Value, Failure>> {
        Box::pin(async move {
            let (script, execute) = (self.script(&call.arguments)?, &self.command.execute);
            let usual = call.agent.settings().limits.call_time();
            let mut job =
                Job::new(script.argv(), execute.timeout_ms.map_or(usual, |ms| Duration::from_millis(ms as u64)));
            job.env = script.env;
            let ran = call.run(job).await?;
            let mut result = call.report(&ran)?;
            if execute.parse_output == Output::Json && ran.exit == Exit::SUCCESS {
                match serde_json::from_slice(&ran.stdout.kept) {
                    _ if result["truncated"] == true => {
                        result["parse_error"] = "it is too long; page it with `read_output`".into()
                    }
                    Ok(output) => result["output"] = output,
                    Err(why) => result["parse_error"] = format!("`stdout` is not JSON: {why}").into(),
                }
            }
            Ok(result)
        })
    }
}

/// A missing program is the environment's fault, so it stops the episode from beginning, and never counts against the agent.
pub(crate) async fn check_binaries(scene: &Scene, grants: &Grants) -> Result<(), Error> {
    let is_offered = |command: &Command| grants.tools.iter().any(|tool| tool.info().name == command.name);
    let plugins =
        scene.scenario().project().commands().filter(|(_, command)| is_offered(command)).map(|(plugin, _)| plugin);
    let wanted: BTreeMap<_, _> =
        plugins.flat_map(|it| it.constraints.requires_binaries.iter().map(|name| (name.as_str(), &it.name))).collect();
    let Some(shell) = grants.shells.first().filter(|_| !wanted.is_empty()) else { return Ok(()) };
    let look = r#"for name; do command -v -- "$name" >/dev/null || { printf %s "$name"; exit 1; }; done"#;
    let (command, _) = Job::script(look, &wanted.keys().copied().collect::<Vec<_>>(), CHECK_TIME).command(shell);
    let (Process { stdout, exit, .. }, mut missing) = (scene.exec(&shell.node, command).await?, String::new());
    let (_, exit) = tokio::join!(async { stdout.take(4096).read_to_string(&mut missing).await }, exit);
    match (exit?, wanted.get(missing.as_str())) {
        (Exit::SUCCESS, _) => Ok(()),
        (_, Some(plugin)) => {
            Err(Error::Conflict(format!("the tools of `{plugin}` need `{missing}`, which `{}` lacks", shell.node)))
        }
        (exit, None) => {
            Err(Error::Conflict(format!("cannot look for the tools' programs in `{}`: the shell {exit}", shell.node)))
        }
    }
}
