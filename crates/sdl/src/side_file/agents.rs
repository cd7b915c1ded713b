//! The side file's tables about agents: their models, rights, hooks and budgets.

use std::time::Duration;

use super::{
    LONGEST, duration,
    webhooks::{URL, VARIABLE},
};
use crate::{model::prelude::*, project::canonical, template::Template};

const HOUR: i64 = 3600;
/// The largest count that JSON carries exactly.
const MOST: i64 = 1 << 53;
const READ_ONLY: &str = ":read";

const TOOL_NAME: Rule = pattern!("[A-Za-z0-9_.*-]{1,128}", "a tool's name, in which `*` stands for any text");

words! {
    pub enum ModelApi { OpenAi = "openai", Anthropic = "anthropic" }

    pub enum Driver { External = "external", Runner = "runner" }

    pub enum AgentPattern { React = "react", SinglePass = "single_pass", PlanExecute = "plan_execute", Reflect = "reflect" }

    pub enum Trim { Drop = "drop", Summary = "summary" }

    pub enum HookPoint {
        PreTool = "pre_tool", PostTool = "post_tool", PreModel = "pre_model", PostModel = "post_model",
        PreInbound = "pre_inbound", PostInbound = "post_inbound", PreControl = "pre_control",
        PostControl = "post_control",
    }

    pub enum OnFailure { Warn = "warn", Reject = "reject", Fail = "fail" }
}

record! {
    /// An endpoint that serves a language model.
    pub struct Model {
        api: ModelApi,
        base_url: String [URL],
        model: String [non_blank()],
        /// The variable in the engine's environment that holds the key.
        key_env?: Option<String> [VARIABLE],
        context_tokens: i64 [min(256), max(MOST)] = 32_768,
        /// The most that one reply may take.
        max_tokens?: Option<i64> [min(1), max(MOST)],
        usd_per_mtok?: Option<Prices>,
    }

    /// Dollars for a million tokens.
    pub struct Prices [min(0), max(1_000_000)] {
        input: f64,
        output: f64,
        /// Input that is read from the provider's cache. By default as `input`.
        cached?: Option<f64>,
        /// Input that is written to the provider's cache. By default as `input`.
        cache_write?: Option<f64>,
    }

    /// What drives one of the scenario's agents, and what it may do.
    pub struct Participant {
        driver: Driver = Driver::External,
        /// An agent file of the project, for the runner.
        agent?: Option<String> [non_blank()],
        /// The `[model]` table that the runner uses.
        model?: Option<String> [non_blank()],
        pattern: AgentPattern = AgentPattern::React,
        trim: Trim = Trim::Drop,
        /// The project's context packs that go in the runner's prompt.
        packs?: Vec<String> [unique()],
        /// Where its commands run; the first is the default. If absent, the agent's `interactive_access`.
        shell?: Option<Vec<Shell>> [unique_by("node")],
        /// If absent, the node tools.
        tools?: Option<Vec<String>> [TOOL_NAME],
        /// The participants that it may mail, and `human`, `reviewer` or `parent`.
        talks_to?: Vec<String> [unique()],
        delegates_to?: Vec<String> [unique()],
        /// Spaces of shared state: `NAME`, or `NAME:read` for reading only.
        state?: Vec<String> [pattern!("[a-z0-9][a-z0-9_-]{0,63}(?::read)?", "a name, or a name and `:read`"), unique()],
        /// The tools whose calls wait for a person's approval.
        approve?: Vec<String> [TOOL_NAME],
        reviewer?: Option<Reviewer>,
        budget: Budget = defaults::<Budget>(),
        limits: Limits = defaults::<Limits>(),
        /// By action contract, the tools that carry it out.
        action?: Map<ActionBinding>,
        /// Whether its memory outlasts an episode.
        keep_memory?: bool,
        /// Whether the runner waits for mail and answers it.
        listen?: bool,
        anonymize?: bool,
        anonymize_terms?: Vec<String> [non_blank()],
        /// Seconds of silence after which its episode ends.
        lost_after?: Option<f64> [above(0), max(LONGEST)],
    }

    pub struct Shell {
        node: String,
        user: String [non_empty()],
        /// The working directory. By default the user's home.
        directory?: Option<String> [absolute_path()],
    }

    pub struct Reviewer {
        agent: String [non_blank()],
        cycles: i64 [min(1), max(100)] = 2,
    }

    pub struct ActionBinding {
        tools: Vec<String> [min_items(1), TOOL_NAME],
        /// The preconditions that are taken to hold.
        assume?: Vec<String> [unique()],
        /// By precondition, the shell command that must succeed before each call.
        check?: Map<String> [non_blank()],
    }

    /// What may be spent. An absent amount has no limit, except that an episode has 1,000 calls.
    pub struct Budget {
        calls?: Option<i64> [min(0), max(MOST)],
        calls_per_minute?: Option<i64> [min(1), max(1_000_000)],
        model_calls?: Option<i64> [min(0), max(MOST)],
        tokens?: Option<i64> [min(0), max(MOST)],
        usd?: Option<f64> [min(0), max(1_000_000_000)],
        seconds?: Option<f64> [above(0), max(LONGEST)],
    }

    pub struct Limits {
        /// How long a call's command may run, unless the call says otherwise.
        call_seconds: f64 [above(0), max(HOUR)] = 60.0,
        /// How long a call waits for a person, or for the end of a pause.
        person_seconds: f64 [above(0), max(LONGEST)] = 900.0,
        /// How long after its last call it counts as healthy.
        healthy_seconds: f64 [above(0), max(LONGEST)] = 30.0,
        calls_at_once: i64 [min(1), max(1024)] = 8,
        /// Of each stream of output, in a result.
        shown_bytes: i64 [min(64), max(64 << 20)] = 16 << 10,
        /// Of each stream of output, for `read_output`; and of a file, in one call.
        kept_bytes: i64 [min(64), max(256 << 20)] = 10 << 20,
        argument_bytes: i64 [min(1024), max(256 << 20)] = 1 << 20,
        /// Of a message, a shared value or an item of memory.
        item_bytes: i64 [min(1), max(16 << 20)] = 256 << 10,
        /// Messages in a mailbox, values in a space, or items of memory.
        items: i64 [min(1), max(1_000_000)] = 10_000,
        /// How long a lock is held, unless the call says otherwise.
        lock_seconds: f64 [above(0), max(HOUR)] = 60.0,
        checkpoint_bytes: i64 [min(1024), max(4 << 30)] = 256 << 20,
        /// How many delegates deep its work may go.
        depth: i64 [min(0), max(16)] = 3,
    }

    /// A command that sees an event as JSON on its standard input, and objects by failing.
    pub struct Hook {
        on: HookPoint,
        /// The tool, model, source of mail or kind of control that it is about.
        r#match: String [non_blank()] = "*",
        /// A shell command, in which `{{tool.ARGUMENT}}` and `{{output.FIELD}}` stand for values.
        run: Template,
        /// By default the call's own node, where the agent could tamper with it.
        node?: Option<String>,
        user: String [non_empty()] = "root",
        /// By default `reject` before a tool, and `warn` elsewhere.
        on_failure?: Option<OnFailure>,
        /// Seconds.
        timeout: f64 [above(0), max(HOUR)] = 30.0,
    }
}

/// Whether `name` fits `pattern`, in which `*` stands for any text and a dot equals a dash.
pub fn fits(pattern: &str, name: &str) -> bool {
    let (pattern, name) = (canonical(pattern), canonical(name));
    let Some((first, others)) = pattern.split_once('*') else { return pattern == name };
    let (middle, last) = others.rsplit_once('*').unwrap_or(("", others));
    let between = name.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    between.is_some_and(|rest| middle.split('*').try_fold(rest, |rest, part| Some(rest.split_once(part)?.1)).is_some())
}

impl Default for Participant {
    fn default() -> Self {
        defaults()
    }
}

impl Participant {
    /// The mailboxes that are no participant's.
    pub(super) const MAILBOXES: [&str; 3] = ["human", "reviewer", "parent"];

    pub fn may_write(&self, space: &str) -> bool {
        !space.ends_with(READ_ONLY) && self.state.iter().any(|grant| grant == space)
    }
}

impl Limits {
    pub fn call_time(&self) -> Duration {
        duration(self.call_seconds)
    }

    pub fn person_time(&self) -> Duration {
        duration(self.person_seconds)
    }
}

impl HookPoint {
    pub fn is_about_tools(self) -> bool {
        matches!(self, Self::PreTool | Self::PostTool)
    }
}

impl Hook {
    pub fn time_limit(&self) -> Duration {
        duration(self.timeout)
    }

    pub fn consequence(&self) -> OnFailure {
        self.on_failure.unwrap_or(if self.on == HookPoint::PreTool { OnFailure::Reject } else { OnFailure::Warn })
    }
}
