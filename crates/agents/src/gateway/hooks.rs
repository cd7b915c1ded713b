//! The side file's hooks. Each runs in a node, and one that cannot be run has failed.

use reeve_contracts::episode::TerminalReason;
use reeve_sdl::side_file::{Hook, HookPoint, OnFailure, fits};
use serde_json::{Value, json};

use super::{Agent, Job, Shell, tools};

const MAX_MESSAGE_CHARS: usize = 2000;

/// What the hooks at one point made of an event.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[must_use]
pub(crate) struct Hooked {
    /// The message of the hook that rejected it, or that ended the episode. Later hooks did not run.
    pub(crate) objection: Option<String>,
    pub(crate) warnings: Vec<String>,
}

impl Agent {
    /// Runs the hooks at `point` that match `subject`, in order. `event` gives an object, and only if one matches.
    pub(crate) async fn hooks(&self, point: HookPoint, subject: &str, event: impl FnOnce() -> Value) -> Hooked {
        self.hooks_in(None, point, subject, event).await
    }

    pub(super) async fn hooks_in(
        &self,
        shell: Option<&Shell>,
        point: HookPoint,
        subject: &str,
        event: impl FnOnce() -> Value,
    ) -> Hooked {
        let scenario = self.scene().scenario();
        let matches = |entry: &str| {
            if point.is_about_tools() {
                tools::selects(scenario.project(), entry, subject)
            } else {
                fits(entry, subject)
            }
        };
        let hooks = scenario.side_file().hook.iter().chain(&self.0.grants.hooks).enumerate();
        let hooks: Vec<_> = hooks.filter(|(_, hook)| hook.on == point && matches(&hook.r#match)).collect();
        let mut hooked = Hooked::default();
        if hooks.is_empty() {
            return hooked;
        }
        let mut whole = json!({ "on": point, "participant": self.name(), "episode_id": self.episode_id() });
        if let (Some(whole), Value::Object(fields)) = (whole.as_object_mut(), event()) {
            whole.extend(fields);
        }
        for (index, hook) in hooks {
            let is_its_stages = index >= scenario.side_file().hook.len();
            let directory = if is_its_stages {
                self.shells().first().and_then(|it| it.directory.clone())
            } else {
                Some("/".into())
            };
            let Err(why) = self.run_hook(hook, shell, directory, &whole).await else { continue };
            let message = format!("hook {} ({point}) {:.MAX_MESSAGE_CHARS$}", index + 1, self.scene().mask(&why));
            match hook.consequence() {
                OnFailure::Warn => hooked.warnings.push(message),
                consequence => {
                    if consequence == OnFailure::Fail {
                        let detail = format!("hook {} ({point}) failed on `{subject}`", index + 1);
                        self.cut_short(TerminalReason::Interrupted, detail);
                    }
                    hooked.objection = Some(message);
                    break;
                }
            }
        }
        hooked
    }

    async fn run_hook(
        &self,
        hook: &Hook,
        own: Option<&Shell>,
        directory: Option<String>,
        event: &Value,
    ) -> Result<(), String> {
        let node = hook.node.as_ref().or(own.or(self.shells().first()).map(|shell| &shell.node));
        let node = node.ok_or("has no node to run in; give it a `node`")?.clone();
        // In a template, `tool` is the arguments.
        let mut values = if hook.run.names().is_empty() { json!({}) } else { event.clone() };
        values["tool"] = values["arguments"].clone();
        let script = hook.run.bind(&values).map_err(|error| format!("cannot be given this event: {error}"))?;
        let mut job = Job::new(script.argv(), hook.time_limit());
        (job.env, job.stdin) = (script.env, event.to_string().into());
        let shell = Shell { node, user: hook.user.clone(), directory };
        let ran = self.run_in(&shell, job).await.map_err(|error| format!("could not run: {error}"))?;
        ran.complaint().map_or(Ok(()), Err)
    }
}
