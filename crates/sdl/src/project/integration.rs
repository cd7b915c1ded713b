//! `integrations/NAME.integration.yaml`: what a `[webhook]` table need not repeat about an outside service.

use crate::{
    model::prelude::*,
    report::{Code, Findings},
    side_file::{HEADER, VARIABLE, WebhookEvent},
};

record! {
    pub struct Integration {
        name?: String,
        description?: String,
        version?: Json,
        config: IntegrationConfig = defaults::<IntegrationConfig>(),
        webhook: IntegrationWebhook = defaults::<IntegrationWebhook>(),
        events: IntegrationEvents = defaults::<IntegrationEvents>(),
        on_failure?: Json,
        /// What `reeve webhook test` sends.
        test?: Option<TestRequest>,
    }

    pub struct IntegrationConfig {
        /// The names that a table must give values for.
        required?: Vec<String> [one_or_many()],
        /// Other names, with their defaults.
        optional?: Map<Json> [empty_if_null()],
    }

    pub struct IntegrationWebhook {
        hmac: Hmac = defaults::<Hmac>(),
        handler?: Json,
    }

    pub struct Hmac {
        header?: Option<String> [HEADER],
        secret_env?: Option<String> [VARIABLE],
    }

    pub struct IntegrationEvents {
        emits?: Vec<String> [one_or_many()],
    }

    /// In each text, `${NAME}` stands for a value of the table's `config`.
    pub struct TestRequest {
        url?: Option<String>,
        /// The same as `url`.
        endpoint?: Option<String>,
        /// By default `POST` with a body, and `GET` without.
        method?: Option<String>,
        headers?: Map<String>,
        /// `bearer:TOKEN` or `basic:USER:PASSWORD`.
        auth?: Option<String>,
        /// Sent as JSON. A text is taken to be JSON already.
        body?: Json,
        expect: Expectation = defaults::<Expectation>(),
    }

    pub struct Expectation {
        /// By default, any success.
        status?: Option<i64> [min(100), max(599)],
    }
}

fn event(name: &str) -> Option<WebhookEvent> {
    WebhookEvent::ALL.iter().copied().find(|event| event.as_str() == name.replace('_', "."))
}

impl Integration {
    /// Those of `events.emits` that Reeve has.
    pub(crate) fn emitted(&self) -> Vec<WebhookEvent> {
        self.events.emits.iter().filter_map(|name| event(name)).collect()
    }
}

pub(super) fn warn_of_unused(tree: &Tree, findings: &mut Findings) {
    for handler in ["webhook/handler", "on_failure/handler"].into_iter().filter_map(|pointer| tree.at(pointer)) {
        findings
            .warning(Code::Project, handler.key_span, "Reeve has no handlers of vendors")
            .hint("a `[webhook]` table does that work, with `when`, `input` and the event `pipeline.failed`");
    }
    for (_, name) in tree.select("events/emits").into_iter().filter(|(_, it)| it.text().and_then(event).is_none()) {
        let meant = findings.nearest(name.text().unwrap_or_default(), WebhookEvent::ALL.iter().map(|it| it.as_str()));
        findings.warning(Code::Project, name.span, "Reeve never sends this event").suggest(meant);
    }
}
