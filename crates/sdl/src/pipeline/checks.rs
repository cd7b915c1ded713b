//! Holds the names in pipelines and contracts to their project, its scenario and its side file.

use std::{collections::HashMap, sync::LazyLock};

use regex_lite::Regex;

use super::{Entry, InputTemplate, MAX_STEPS, Mode, Pipeline, Stage, Step};
use crate::{
    model::{Document, Map},
    project::Project,
    report::{Code, Findings},
    side_file::SideFile,
    tree::{Span, Tree},
};

static NEEDS_NETWORK: LazyLock<Regex> = LazyLock::new(|| {
    let programs =
        r"git +(?:push|pull|fetch|clone)|(?:npm|pnpm|yarn|pip3?|cargo|apt-get) +(?:install|publish)|curl|wget|gh";
    Regex::new(&format!(r"(?:^|[\s;&|(])({programs})(?:\s|$)")).expect("the expression is valid")
});

/// What a project asks of its scenario and its side file, which are read after it.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Claims {
    nodes: Vec<(String, Span)>,
    providers: Vec<(String, Span)>,
    ways_out: Vec<(String, Span)>,
}

/// `trees` are the project's YAML files, by their folder and their name.
pub(crate) fn check(project: &Project, trees: &Map<Map<Tree>>, findings: &mut Findings) -> Claims {
    let files = |folder: &str| trees.get(folder).into_iter().flatten();
    let mut checker = Checker { project, findings, claims: Claims::default() };
    for (name, tree) in files("pipelines") {
        checker.pipeline(&project.pipelines[name], tree);
    }
    for (_, tree) in files("contracts") {
        checker.contract(tree);
    }
    let stages = || project.pipelines.values().flat_map(Pipeline::steps).filter_map(Step::as_stage);
    for (_, tree) in files("agents").filter(|(name, _)| stages().any(|stage| stage.agent.as_ref() == Some(*name))) {
        checker.claims.providers.extend(texts(tree, "provider"));
    }
    for (_, tree) in files("tools").filter(|_| !project.pipelines.is_empty()) {
        checker.note_ways_out(tree, "commands/execute/command");
    }
    checker.claims
}

fn texts(tree: &Tree, pattern: &str) -> Vec<(String, Span)> {
    tree.select(pattern).into_iter().filter_map(|(_, it)| Some((it.text()?.to_owned(), it.span))).collect()
}

fn name_of(entry: &Tree) -> &Tree {
    ["group", "call", "map", "name"].into_iter().find_map(|key| entry.get(key)).unwrap_or(entry)
}

/// At most as many as it compiles to.
fn count_steps(entry: &Entry) -> usize {
    let hooks = |stage: &Stage| stage.hooks.on_stage_start.len() + stage.hooks.on_stage_complete.len();
    let of_step = |step: &Step| 2 + usize::from(step.condition().is_some()) + step.as_stage().map_or(0, hooks);
    let own: usize = entry.steps().iter().map(of_step).sum();
    match entry {
        Entry::Step(_) => own,
        Entry::Group(group) => (own + 6) * group.iterations() as usize,
    }
}

struct Checker<'a> {
    project: &'a Project,
    findings: &'a mut Findings,
    claims: Claims,
}

impl Checker<'_> {
    fn pipeline(&mut self, pipeline: &Pipeline, tree: &Tree) {
        if pipeline.stages.iter().map(count_steps).sum::<usize>() + pipeline.on_pipeline_start.len() + 4 > MAX_STEPS {
            let message = format!("with its groups unrolled, this pipeline has more than {MAX_STEPS} steps");
            self.findings
                .error(Code::Limit, tree.nearest("stages").key_span, message)
                .hint("move some to a pipeline that it calls");
            return;
        }
        self.note_ways_out(tree, "on_pipeline_start/command");
        let mut taken = HashMap::new();
        for name in ["stages", "stages/stages"].into_iter().flat_map(|it| tree.select(it)).map(|(_, it)| name_of(it)) {
            let first = *taken.entry(name.text()).or_insert(name.span);
            if first != name.span {
                self.findings.error(Code::Project, name.span, "this name is given twice").also(first, "also here");
            }
        }
        let mut earlier = Vec::new();
        for (entry, tree) in pipeline.stages.iter().zip(tree.nearest("stages").children()) {
            let (trees, is_parallel) = match entry {
                Entry::Step(_) => (std::slice::from_ref(tree), false),
                Entry::Group(group) => {
                    (tree.nearest("stages").items().unwrap_or_default(), group.mode == Mode::Parallel)
                }
            };
            let before = earlier.len();
            for (step, tree) in entry.steps().iter().zip(trees) {
                self.step(step, tree, if is_parallel { &earlier[..before] } else { &earlier });
                earlier.push(step.name());
            }
        }
    }

    fn step(&mut self, step: &Step, tree: &Tree, earlier: &[&str]) {
        if let Some(condition) = step.condition() {
            self.path(condition.path(), tree.nearest("condition").span, earlier, &[]);
        }
        let (target, input, own) = match step {
            Step::Stage(_) => return self.stage(tree),
            Step::Call(call) => (call.target(), &call.input, Vec::new()),
            Step::Map(map) => {
                self.path(map.path(), tree.nearest("over").span, earlier, &[]);
                (map.target(), &map.input, ["item", "index"].into_iter().chain(map.item_name.as_deref()).collect())
            }
        };
        let (project, named) = (self.project, tree.get("pipeline").unwrap_or(name_of(tree)));
        self.require(&project.pipelines, (target.into(), named.span), "pipelines/NAME.pipeline.yaml");
        for path in input.iter().flat_map(InputTemplate::paths) {
            self.path(path, tree.nearest("input").focus(), earlier, &own);
        }
    }

    fn stage(&mut self, tree: &Tree) {
        let project = self.project;
        for named in texts(tree, "agent") {
            self.require(&project.agents, named, "agents/NAME.agent.yaml");
        }
        for named in texts(tree, "contract") {
            self.require(&project.contracts, named, "contracts/NAME.contract.yaml");
        }
        for named in texts(tree, "context/packs") {
            self.require(&project.packs, named, "context-packs/NAME.yaml");
        }
        self.tools(tree, &["tools/required", "hooks/pre_tool_use/matcher", "hooks/post_tool_use/matcher"]);
        for hooks in tree.get("hooks").into_iter().flat_map(Tree::children) {
            self.note_ways_out(hooks, "command");
        }
        self.claims.nodes.extend(texts(tree, "node"));
    }

    fn contract(&mut self, tree: &Tree) {
        self.tools(tree, &["tool_calls/required_tools", "tool_calls/required_tool_groups", "tool_calls/counted_tools"]);
        if let Some(rules) = tree.get("custom_rules").filter(|rules| rules.children().next().is_some()) {
            self.findings
                .warning(Code::Project, rules.key_span, "`custom_rules` go in the prompt, and nothing checks them")
                .hint("what must hold belongs in `schema` or `validators`");
        }
    }

    fn require<T>(&mut self, declared: &Map<T>, (name, span): (String, Span), file: &str) {
        if !declared.contains_key(&name) {
            let meant = self.findings.nearest(&name, declared.keys().map(String::as_str));
            let message = format!("the project has no `{}`", file.replace("NAME", &name));
            self.findings.error(Code::Project, span, message).suggest(meant);
        }
    }

    /// A rule about a tool that does not exist could never be met, and a hook on one would guard nothing.
    fn tools(&mut self, tree: &Tree, patterns: &[&str]) {
        for (name, span) in patterns.iter().flat_map(|pattern| texts(tree, pattern)) {
            if !self.project.tool_names().any(|tool| self.project.selects(&name, tool)) {
                let meant = self.findings.nearest(&name, self.project.tool_names());
                self.findings.error(Code::Project, span, format!("there is no tool `{name}`")).suggest(meant);
            }
        }
    }

    /// `own` are the further words that it may begin with.
    fn path(&mut self, path: &str, span: Span, earlier: &[&str], own: &[&str]) {
        match path.split('.').collect::<Vec<_>>()[..] {
            ["stages", name, "output", ..] if !earlier.contains(&name) => {
                let meant = self.findings.nearest(name, earlier.iter().copied());
                self.findings
                    .error(Code::Project, span, format!("no stage `{name}` ends before this one"))
                    .suggest(meant);
            }
            ["input", ..] | ["stages", _, "output", ..] => {}
            [root, ..] if own.contains(&root) => {}
            _ => {
                self.findings
                    .error(Code::Project, span, format!("`{path}` names no value"))
                    .hint("write `input.PATH` or `stages.NAME.output.PATH`");
            }
        }
    }

    fn note_ways_out(&mut self, tree: &Tree, pattern: &str) {
        let found = |(command, span): (String, Span)| Some((NEEDS_NETWORK.captures(&command)?[1].to_owned(), span));
        self.claims.ways_out.extend(texts(tree, pattern).into_iter().filter_map(found));
    }
}

impl Claims {
    /// `is_one_node` says that the scenario is [the one that Reeve makes](super::ONE_NODE).
    pub(crate) fn check(&self, document: &Document, side_file: &SideFile, is_one_node: bool, findings: &mut Findings) {
        for (name, span) in &self.nodes {
            if document.nodes.get(name).is_none_or(|node| node.is_switch()) {
                let meant = findings.nearest(name, document.nodes.keys().map(String::as_str));
                findings
                    .error(Code::Project, *span, format!("the scenario has no compute node `{name}`"))
                    .suggest(meant);
            }
        }
        for (name, span) in self.providers.iter().filter(|(name, _)| !side_file.model.contains_key(name)) {
            findings
                .warning(Code::Project, *span, format!("the side file has no `[model.{name}]`"))
                .hint("without one, this agent runs only with --model-url or --model-script");
        }
        for (program, span) in self.ways_out.iter().filter(|_| is_one_node) {
            findings
                .warning(Code::Project, *span, format!("`{program}` needs a way out, and the pipeline's node has none"))
                .hint(format!("describe a node that has one in {}", super::SCENARIO_FILE));
        }
    }
}
