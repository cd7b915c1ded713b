//! What the author's own text says about each concern.

use reeve_contracts::{
    AuthorityBound, AuthorityMode, Digest, ObservationStrength, VerificationScope,
    constraint::{ConstraintDocument, Posture},
};
use reeve_sdl::{
    Explicitness, Scenario,
    model::{
        Node, RuntimeConfiguration,
        runtime::{ForwardingAgent, MailService, Mailbox},
    },
};
use serde_json::{Value, json};

use super::{
    commitment::is_blank,
    concern::{CONCERNS, Concern, Family},
    document::{self, Obstacle, Source},
    limits, projection,
};

/// One concern that the author wrote on one node.
#[derive(Debug)]
pub(crate) struct Written {
    /// The index in [`CONCERNS`].
    pub concern: usize,
    /// False if all that is written belongs to other resources, so that the plan has no entry for it.
    pub listed: bool,
    pub mode: AuthorityMode,
    /// Whether a variable gave some part of it.
    pub derived: bool,
    pub scope: Option<VerificationScope>,
    pub strength: Option<ObservationStrength>,
    /// The document and its binding.
    pub constraint: Result<(ConstraintDocument, Digest), Obstacle>,
    pub bounds: Vec<AuthorityBound>,
    pub(super) limits: Vec<limits::Demand>,
}

/// The written concerns of one node, in the table's order. `is_open` gives the posture at a pointer into the scenario.
pub(crate) fn written(scenario: &Scenario, name: &str, node: &Node, is_open: &dyn Fn(&str) -> bool) -> Vec<Written> {
    let base = format!("/nodes/{name}/runtime");
    let (Some(runtime), Some(text)) = (node.runtime.as_deref(), scenario.written().at(&base)) else {
        return Vec::new();
    };
    let dump = json!(runtime);
    let concerns = CONCERNS.iter().enumerate().filter_map(|(index, concern)| {
        let text = concern.path.split('.').try_fold(text, |owner, field| owner.get(field))?;
        let pointer = concern.pointer();
        let value = dump.pointer(&pointer)?;
        let source = Source { concern, runtime, value, text, pointer: format!("{base}{pointer}"), is_open };
        Some(Written::new(index, &source, scope(scenario, name, runtime, concern)))
    });
    concerns.collect()
}

impl Written {
    fn new(index: usize, source: &Source<'_>, scope: Option<VerificationScope>) -> Self {
        let Source { concern, value, text, .. } = *source;
        let members = value.as_array().filter(|members| !members.is_empty());
        let leaves = leaves(concern, text);
        let derived = leaves.iter().any(|leaf| leaf.has_variable());
        let constraint = document::build(source);
        let mut scopes = constraint.iter().flat_map(|(document, _)| &document.scopes);
        let mode = match leaves.iter().map(|leaf| leaf.explicitness()).min() {
            _ if scopes.any(|scope| scope.closure.posture == Posture::Open) => AuthorityMode::Open,
            Some(Explicitness::Open) => AuthorityMode::Open,
            Some(Explicitness::Constrained) => AuthorityMode::Constrained,
            Some(Explicitness::Exact) | None => AuthorityMode::Exact,
        };
        let limits = if concern.family == Family::ProcessLimits { limits::demands(source) } else { Vec::new() };
        let bounded = limits.iter().filter(|_| mode == AuthorityMode::Constrained);
        Self {
            concern: index,
            listed: members.is_none_or(|members| members.iter().any(|member| projection::covers(concern, member))),
            mode,
            derived,
            scope,
            strength: concern.strength,
            constraint,
            bounds: bounded.flat_map(limits::Demand::bounds).collect(),
            limits,
        }
    }
}

/// The written values that have nothing below them that the concern cares about.
fn leaves<'a>(concern: &Concern, text: reeve_sdl::Written<'a>) -> Vec<reeve_sdl::Written<'a>> {
    let fields = text.entries().filter(|(name, _)| !concern.ignores(name)).map(|(_, field)| field);
    let below: Vec<_> = fields.chain(text.items()).flat_map(|child| leaves(concern, child)).collect();
    if below.is_empty() { vec![text] } else { below }
}

fn scope(
    scenario: &Scenario,
    node: &str,
    runtime: &RuntimeConfiguration,
    concern: &Concern,
) -> Option<VerificationScope> {
    let mail = &runtime.mail_services;
    match concern.family {
        Family::Forwarding if runtime.forwarding_agents.iter().any(is_configured) => {
            Some(VerificationScope::Configuration)
        }
        Family::Mail if !mail.is_empty() && mail.iter().all(|service| is_made_by_accounts(scenario, node, service)) => {
            None
        }
        _ => concern.scope,
    }
}

fn is_configured(agent: &ForwardingAgent) -> bool {
    let ForwardingAgent { sources, transforms, ship_targets, reload_channels, settings, buffer_policy, .. } = agent;
    buffer_policy.is_some()
        || sources.len() + transforms.len() + ship_targets.len() + reload_channels.len() + settings.len() > 0
}

/// Whether a mail service is nothing but mailboxes that accounts' own profiles make, and so verify.
fn is_made_by_accounts(scenario: &Scenario, node: &str, service: &MailService) -> bool {
    let is_made = |mailbox: &Mailbox| {
        let profile = scenario.accounts.get(&mailbox.account_ref).and_then(|it| it.materialization_profile.as_ref());
        let name =
            format!("nodes.{node}.runtime.mail_services.{}.mailboxes.{}", service.mail_service_id, mailbox.mailbox_id);
        profile.is_some_and(|it| it.owner.context == "account-materialization" && it.value["mailbox_ref"] == name)
    };
    let says_nothing_else = || {
        let Value::Object(fields) = json!(service) else { return false };
        fields
            .iter()
            .all(|(name, value)| is_blank(value) || ["mail_service_id", "mailboxes", "description"].contains(&&**name))
    };
    !service.mailboxes.is_empty() && service.mailboxes.iter().all(is_made) && says_nothing_else()
}
