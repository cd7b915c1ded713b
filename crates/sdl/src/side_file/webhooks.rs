//! The side file's `[webhook]` tables.

use super::{
    SideFile,
    unchecked::{check_pipeline, find},
};
use crate::{
    model::{Document, prelude::*},
    pipeline::{Condition, InputTemplate},
    project::{Integration, Project},
    report::{Code, Findings},
};

pub(crate) const VARIABLE: Rule = pattern!("[A-Za-z_][A-Za-z0-9_]*", "the name of an environment variable");
pub(crate) const HEADER: Rule = pattern!("[A-Za-z0-9_-]{1,128}", "the name of an HTTP header");
pub(super) const URL: Rule =
    pattern!("https?://[^/@\\s]+(?:/\\S*)?", "an `http` or `https` URL with no password in it");
const USUAL_HEADER: &str = "X-Reeve-Signature";

/// A key, and the keys that mean something only beside it.
const COMPANIONS: [(&str, &[&str]); 3] = [
    ("pipeline", &["input", "node", "user", "directory"]),
    ("participant", &["message", "contact"]),
    ("url", &["events"]),
];

words! {
    pub enum WebhookEvent {
        PipelineStart = "pipeline.start", PipelineComplete = "pipeline.complete", PipelineFailed = "pipeline.failed",
        StageComplete = "stage.complete", StageFailed = "stage.failed", InboxOpened = "inbox.opened", Mail = "mail",
    }
}

record! {
    /// Takes signed requests, sends signed events, or both. Once loaded, it has its integration's defaults.
    pub struct Webhook {
        /// An integration file of the project. By default the one with this table's name, if there is one.
        integration?: Option<String>,
        /// The variable in the engine's environment that holds the shared secret.
        secret_env?: String [VARIABLE],
        /// The header that has the signature. By default `X-Reeve-Signature`.
        header?: String [HEADER],
        /// Conditions on `payload.`, all of which must hold.
        when?: Vec<Condition> [one_or_many()],
        /// What a request starts.
        pipeline?: Option<String>,
        /// The pipeline's, with `{{payload.PATH}}`. By default the payload.
        input?: Option<InputTemplate>,
        /// Where the pipeline runs. It may be left out if the scenario has one compute node.
        node?: Option<String>,
        user?: Option<String> [non_empty()],
        directory?: Option<String> [absolute_path()],
        /// Whom a request is mailed to.
        participant?: Option<String>,
        /// The mail's text, with `{{payload.PATH}}`. Without it, the mail carries the whole payload.
        message?: Option<InputTemplate>,
        /// Whom the mail is from, with `{{payload.PATH}}`. By default the webhook's name.
        contact?: Option<InputTemplate>,
        /// Where events go.
        url?: Option<String> [URL],
        /// By default those that its integration emits, or else all.
        events?: Vec<WebhookEvent> [min_items(1), unique()],
        /// Values for the integration's `config`.
        config?: Map<Json>,
        /// The environment variables that give it further values, each under its own name.
        config_env?: Vec<String> [VARIABLE],
    }
    check = Self::check;
}

impl Webhook {
    pub fn takes_requests(&self) -> bool {
        self.pipeline.is_some() || self.participant.is_some()
    }

    fn check(&self, check: &mut Check<'_>) {
        let is_ambiguous = self.pipeline.is_some() && self.participant.is_some();
        check.require(!is_ambiguous, "participant", "a webhook has `pipeline` or `participant`, not both");
        check.require(
            self.takes_requests() || self.url.is_some(),
            "",
            "a webhook needs `pipeline`, `participant` or `url`",
        );
        check.require(
            self.takes_requests() || self.when.is_empty(),
            "when",
            "`when` needs `pipeline` or `participant`",
        );
        for (key, companions) in COMPANIONS {
            for companion in companions {
                let is_stray = check.wrote(companion) && !check.wrote(key);
                check.require(!is_stray, companion, &format!("`{companion}` needs `{key}`"));
            }
        }
        let templates = [("input", &self.input), ("message", &self.message), ("contact", &self.contact)];
        let mut paths: Vec<_> =
            self.when.iter().enumerate().map(|(at, it)| (format!("when/{at}"), it.path())).collect();
        for (key, template) in templates {
            paths.extend(template.iter().flat_map(InputTemplate::paths).map(|path| (key.to_owned(), path)));
        }
        for (key, path) in paths.into_iter().filter(|(_, path)| path.split('.').next() != Some("payload")) {
            check.refuse(&key, format!("`{path}` is not in the request")).hint(format!("write `payload.{path}`"));
        }
    }

    fn take_defaults(&mut self, integration: Option<&Integration>) {
        let hmac = integration.map(|it| &it.webhook.hmac);
        if self.secret_env.is_empty() {
            self.secret_env = hmac.and_then(|it| it.secret_env.clone()).unwrap_or_default();
        }
        if self.header.is_empty() {
            self.header = hmac.and_then(|it| it.header.clone()).unwrap_or_else(|| USUAL_HEADER.into());
        }
        if self.events.is_empty() {
            let emitted = integration.map(Integration::emitted).filter(|events| !events.is_empty());
            self.events = emitted.unwrap_or_else(|| WebhookEvent::ALL.into());
        }
        for (name, value) in integration.into_iter().flat_map(|it| &it.config.optional) {
            self.config.entry(name.clone()).or_insert_with(|| value.clone());
        }
    }
}

/// Holds each table's names to the scenario and its project, and gives it its defaults.
pub(super) fn settle(
    tree: &Tree,
    side_file: &mut SideFile,
    document: &Document,
    project: &Project,
    findings: &mut Findings,
) {
    let tables = tree.get("webhook").into_iter().flat_map(Tree::children);
    for ((name, webhook), table) in side_file.webhook.iter_mut().zip(tables) {
        let place = |key| table.nearest(key).focus();
        let integration = project.integrations.get_key_value(webhook.integration.as_ref().unwrap_or(name));
        if let Some(name) = webhook.integration.as_ref().filter(|_| integration.is_none()) {
            if project.is_partial {
                continue;
            }
            let meant = findings.nearest(name, project.integrations.keys().map(String::as_str));
            let message = format!("the project has no `integrations/{name}.integration.yaml`");
            findings.error(Code::SideFile, place("integration"), message).suggest(meant);
            continue;
        }
        webhook.integration = integration.map(|(name, _)| name.clone());
        webhook.take_defaults(integration.map(|(_, it)| it));
        if webhook.secret_env.is_empty() {
            findings.error(
                Code::SideFile,
                table.key_span,
                "a webhook needs `secret_env`, since all that it carries is signed",
            );
        }
        for needed in integration.into_iter().flat_map(|(_, it)| &it.config.required) {
            if !(webhook.config.contains_key(needed)
                || webhook.config_env.contains(needed)
                || webhook.secret_env == *needed)
            {
                let hint = "give it in `config` or, if it is a secret, name it in `config_env`";
                findings
                    .error(Code::SideFile, table.key_span, format!("its integration requires `{needed}`"))
                    .hint(hint);
            }
        }
        if let Some(name) = &webhook.participant {
            find(&document.agents, "agent", name, place("participant"), findings);
        }
        let Some(pipeline) = table.get("pipeline") else { continue };
        check_pipeline(pipeline, None, document, project, findings);
        let is_placed = match &webhook.node {
            Some(node) => find(&document.nodes, "node", node, place("node"), findings).is_none_or(|it| !it.is_switch()),
            None => document.nodes.values().filter(|node| !node.is_switch()).count() == 1,
        };
        if !is_placed {
            findings.error(
                Code::SideFile,
                place("node"),
                "`node` must name the compute node that the pipeline runs in",
            );
        }
    }
}
