//! `pipelines/NAME.pipeline.yaml`.

use super::{Condition, InputTemplate};
use crate::{
    decode::{Cx, Decode, Shape},
    model::prelude::*,
    project::set_aside_unknown,
    side_file::{self, HookPoint, OnFailure},
    template::Template,
};

const NAME: Rule = pattern!("[A-Za-z0-9_][A-Za-z0-9_-]{0,63}", "1 to 64 letters, digits, `_` or `-`");
const DAY_MS: i64 = 86_400_000;

words! {
    pub enum InputType { Text = "text", Array = "array" }
    pub enum Executor { Script = "script" }
    pub enum Runtime { Shell = "shell", Python = "python", Node = "node" }
    pub enum RetryStrategy { Exponential = "exponential", Fixed = "fixed", None = "none", PromptEscalation = "prompt_escalation" }
    pub enum Mode { Sequential = "sequential", Parallel = "parallel" }
    /// What the failure of one of several things that run side by side does to the others.
    pub enum FanFailure { FailFast = "fail-fast", CollectAll = "collect-all" }
    pub enum CallFailure { Fail = "fail", Continue = "continue" }

    /// A part of a stage's context.
    pub enum Include {
        Input = "input",
        PreviousStageOutput = "previous_stage_output",
        AllStageOutputs = "all_stage_outputs",
        PreviousStageToolResults = "previous_stage_tool_results",
        AllStageToolResults = "all_stage_tool_results",
        PipelineStartContext = "pipeline_start_context",
        GroupFeedback = "group_feedback",
        StageName = "stage_name",
        RepoFiles = "repo_files",
        RepoStructure = "repo_structure",
    }
}

record! {
    pub struct Pipeline {
        name?: String,
        description?: String,
        version?: Json,
        input_schema: InputSchema = defaults::<InputSchema>(),
        /// The command line clones it, to be the workspace.
        repo?: Option<Repo>,
        on_pipeline_start?: Vec<Startup>,
        stages: Vec<Entry> [min_items(1)],
    }

    pub struct InputSchema {
        r#type?: Json,
        fields?: Vec<InputField> [unique_by("name")],
    }

    pub struct InputField {
        name: String [non_blank()],
        r#type: InputType = InputType::Text,
        required?: bool,
        default?: Json,
        /// What a terminal asks for it.
        prompt?: Option<String>,
    }

    pub struct Repo {
        url: String [non_blank()],
        branch?: Option<String> [non_blank()],
    }

    pub struct Startup {
        command: String [non_blank()],
        /// The name that its output has in the context.
        inject_as: String [non_blank()],
    }

    /// The work of an agent or of a script.
    pub struct Stage {
        name: String [NAME],
        /// A label.
        kind?: String,
        description?: String,
        condition?: Option<Condition>,
        agent?: Option<String>,
        executor?: Option<Executor>,
        /// A file of the project's `scripts`, or else a path in the workspace.
        script?: Option<String> [non_blank()],
        /// By default, what the script's ending says.
        runtime?: Option<Runtime>,
        timeout_ms: i64 [min(1), max(DAY_MS)] = 30_000,
        /// Where it runs, and as whom. By default, as its run does.
        node?: Option<String>,
        user?: Option<String> [non_empty()],
        contract?: Option<String>,
        context: Context = defaults::<Context>(),
        ralph: Ralph = defaults::<Ralph>(),
        tools: StageTools = defaults::<StageTools>(),
        hooks: Hooks = defaults::<Hooks>(),
    }
    check = Stage::check;

    pub struct Context {
        include: Vec<Include> = [Include::Input],
        packs?: Vec<String>,
    }

    /// How a stage is tried again.
    pub struct Ralph {
        max_attempts: i64 [min(1), max(100)] = 3,
        /// The rounds of calls in one attempt.
        max_tool_calls: i64 [min(0), max(10_000)] = 20,
        retry_strategy: RetryStrategy = RetryStrategy::Exponential,
    }

    pub struct StageTools {
        /// Each must be called with success.
        required?: Vec<String>,
    }

    pub struct Hooks {
        on_stage_start?: Vec<Hook>,
        on_stage_complete?: Vec<Hook>,
        pre_tool_use?: Vec<Hook>,
        post_tool_use?: Vec<Hook>,
    }

    pub struct Hook {
        /// The tool that it is about.
        matcher?: Option<String> [non_blank()],
        command: Template,
        /// By default `reject` before a tool, and `warn` elsewhere.
        on_failure?: Option<OnFailure>,
    }

    /// One run of another pipeline.
    pub struct Call {
        name as "call": String [NAME],
        description?: String,
        condition?: Option<Condition>,
        /// By default, the one of the stage's name.
        pipeline?: Option<String>,
        /// By default, the caller's.
        input?: Option<InputTemplate>,
        on_failure: CallFailure = CallFailure::Fail,
    }

    /// A run of another pipeline for each item of a list.
    pub struct MapStage {
        name as "map": String [NAME],
        description?: String,
        condition?: Option<Condition>,
        /// The path of the list.
        over: String [non_blank()],
        pipeline?: Option<String>,
        /// By default, the item, under its `as` if there is one.
        input?: Option<InputTemplate>,
        item_name as "as"?: Option<String> [NAME],
        concurrency: i64 [min(1), max(256)] = 1,
        on_item_failure: FanFailure = FanFailure::FailFast,
        /// Whether an earlier run's success with the same input is used again.
        resume?: bool,
    }

    pub struct Group {
        name as "group": String [NAME],
        description?: String,
        stages: Vec<Step> [min_items(1)],
        mode: Mode = Mode::Sequential,
        max_iterations: i64 [min(1), max(20)] = 3,
        on_failure: FanFailure = FanFailure::FailFast,
    }
}

/// An item of a pipeline's `stages`.
#[derive(Debug, Clone, PartialEq, serde::Serialize)]
#[serde(untagged)]
pub enum Entry {
    Step(Step),
    Group(Group),
}

/// A stage of any kind.
#[derive(Debug, Clone, PartialEq, serde::Serialize)]
#[serde(untagged)]
pub enum Step {
    Stage(Box<Stage>),
    Call(Box<Call>),
    Map(Box<MapStage>),
}

fn leniently<T: Decode>(tree: &mut Tree, cx: &mut Cx<'_>) -> Option<T> {
    set_aside_unknown(tree, T::shape(), cx.findings);
    T::decode(tree, cx)
}

impl Decode for Entry {
    fn shape() -> Shape {
        Shape::Any
    }

    fn decode(tree: &mut Tree, cx: &mut Cx<'_>) -> Option<Self> {
        if tree.get("group").is_some() {
            leniently(tree, cx).map(Self::Group)
        } else {
            Step::decode(tree, cx).map(Self::Step)
        }
    }
}

impl Decode for Step {
    fn shape() -> Shape {
        Shape::Any
    }

    fn decode(tree: &mut Tree, cx: &mut Cx<'_>) -> Option<Self> {
        let has = |key: &&str| tree.get(key).is_some();
        let (why, hint) = match ["group", "call", "map", "name", "agent", "executor"].into_iter().find(has) {
            Some("call") => return leniently(tree, cx).map(Self::Call),
            Some("map") => return leniently(tree, cx).map(Self::Map),
            Some("group") => ("a group cannot hold a group", "put it in a pipeline of its own, and `call` that"),
            Some(_) => return leniently(tree, cx).map(Self::Stage),
            None => (
                "this is no kind of stage that Reeve knows",
                "a stage has a `name`, or is a `group`, a `call` or a `map`",
            ),
        };
        cx.refuse(tree.focus(), why).hint(hint);
        None
    }
}

impl Pipeline {
    /// Each stage once, be it in a group.
    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.stages.iter().flat_map(Entry::steps)
    }

    pub fn stage(&self, name: &str) -> Option<&Stage> {
        self.steps().filter_map(Step::as_stage).find(|stage| stage.name == name)
    }
}

impl Entry {
    pub fn name(&self) -> &str {
        match self {
            Self::Step(step) => step.name(),
            Self::Group(group) => &group.name,
        }
    }

    pub fn steps(&self) -> &[Step] {
        match self {
            Self::Step(step) => std::slice::from_ref(step),
            Self::Group(group) => &group.stages,
        }
    }
}

impl Step {
    pub fn name(&self) -> &str {
        match self {
            Self::Stage(it) => &it.name,
            Self::Call(it) => &it.name,
            Self::Map(it) => &it.name,
        }
    }

    pub fn condition(&self) -> Option<&Condition> {
        match self {
            Self::Stage(it) => it.condition.as_ref(),
            Self::Call(it) => it.condition.as_ref(),
            Self::Map(it) => it.condition.as_ref(),
        }
    }

    pub fn as_stage(&self) -> Option<&Stage> {
        if let Self::Stage(stage) = self { Some(stage) } else { None }
    }
}

impl Call {
    pub fn target(&self) -> &str {
        self.pipeline.as_ref().unwrap_or(&self.name)
    }
}

impl MapStage {
    pub fn target(&self) -> &str {
        self.pipeline.as_ref().unwrap_or(&self.name)
    }

    /// `over`, without the braces that it may have.
    pub fn path(&self) -> &str {
        self.over.trim().trim_start_matches("{{").trim_end_matches("}}").trim()
    }
}

impl Group {
    /// The most times that its stages run.
    pub fn iterations(&self) -> u64 {
        if self.mode == Mode::Parallel { 1 } else { self.max_iterations.unsigned_abs() }
    }
}

impl Stage {
    fn check(&self, check: &mut Check<'_>) {
        match (&self.agent, self.executor, &self.script) {
            (None, None, _) => _ = check.refuse("name", "a stage needs an `agent`, or `executor: script`"),
            (Some(_), Some(_), _) => _ = check.refuse("agent", "a stage that runs a script has no `agent`"),
            (Some(_), None, Some(_)) => _ = check.refuse("script", "a stage that an agent does has no `script`"),
            (None, Some(_), None) => _ = check.refuse("executor", "`executor: script` needs a `script`"),
            _ => {}
        }
        let Hooks { on_stage_start, on_stage_complete, pre_tool_use, post_tool_use } = &self.hooks;
        let points: [(_, _, &[&str]); 4] = [
            ("on_stage_start", on_stage_start, &["input"]),
            ("on_stage_complete", on_stage_complete, &["output", "input"]),
            ("pre_tool_use", pre_tool_use, &["tool"]),
            ("post_tool_use", post_tool_use, &["tool", "output"]),
        ];
        for (point, hooks, roots) in points {
            for (index, hook) in hooks.iter().enumerate() {
                let is_foreign = |path: &&str| !roots.contains(&path.split('.').next().unwrap_or_default());
                if let Some(path) = hook.command.names().into_iter().find(is_foreign) {
                    check
                        .refuse(
                            &format!("hooks/{point}/{index}/command"),
                            format!("`{{{{{path}}}}}` has no value in `{point}`"),
                        )
                        .hint(format!("a placeholder here begins with `{}.`", roots.join(".` or `")));
                }
            }
        }
    }

    /// Its hooks on tools, as the gateway runs them.
    pub fn tool_hooks(&self, user: &str) -> Vec<side_file::Hook> {
        let points = [(HookPoint::PreTool, &self.hooks.pre_tool_use), (HookPoint::PostTool, &self.hooks.post_tool_use)];
        let convert = |on, hook: &Hook| side_file::Hook {
            on,
            r#match: hook.matcher.clone().unwrap_or_else(|| "*".into()),
            run: hook.command.clone(),
            node: None,
            user: user.to_owned(),
            on_failure: hook.on_failure,
            timeout: Hook::TIME_LIMIT.as_secs_f64(),
        };
        points.into_iter().flat_map(|(on, hooks)| hooks.iter().map(move |hook| convert(on, hook))).collect()
    }
}

impl Hook {
    pub const TIME_LIMIT: std::time::Duration = std::time::Duration::from_secs(30);
}
