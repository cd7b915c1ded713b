//! Finds a project's files, and reads them. Nothing else in its folder is opened, for Studio keeps keys there.

use std::collections::{HashMap, HashSet};

use super::{Agent, Plugin, Project, canonical};
use crate::{
    Bundle,
    decode::{Decode, ROOT_LABEL, Shape, decode},
    limits::Usage,
    model::Map,
    pipeline::{self, MAX_SCRIPT_BYTES},
    read::yaml,
    registry::Supplier,
    report::{Code, Findings},
    side_file::Unchecked,
    sources::{Sources, without_bom},
    tree::{Span, Tree},
};

const DEFAULT_FOLDER: &str = ".studio";
const INVARIANTS: &str = "invariants.md";
const MAX_FILES: usize = 1024;

#[derive(Clone, Copy)]
enum Kind {
    Agent,
    Plugin,
    Skill,
    Pack,
    Pipeline,
    Contract,
    Script,
    Integration,
}

/// Each kind's folder, and how its files' names end.
const KINDS: &[(Kind, &str, &str)] = &[
    (Kind::Agent, "agents", ".agent.yaml"),
    (Kind::Plugin, "tools", ".tool.yaml"),
    (Kind::Skill, "skills", ".skill.md"),
    (Kind::Pack, "context-packs", ".yaml"),
    (Kind::Pipeline, "pipelines", ".pipeline.yaml"),
    (Kind::Contract, "contracts", ".contract.yaml"),
    (Kind::Script, "scripts", ""),
    (Kind::Integration, "integrations", ".integration.yaml"),
];

pub(crate) fn is_folder(path: &str) -> bool {
    !path.is_empty()
        && !path.starts_with('/')
        && !path.contains(['\\', '\0'])
        && path.split('/').all(|part| part != "..")
}

/// What the paths of a project's files start with, given the side file's `project`.
pub fn prefix(folder: Option<&str>) -> String {
    let parts = folder.unwrap_or(DEFAULT_FOLDER).split('/').filter(|part| !["", "."].contains(part));
    parts.flat_map(|part| [part, "/"]).collect()
}

/// What the file at `path` in the folder is, and its name.
fn classify(path: &str) -> Option<(Kind, String)> {
    match path.split('/').collect::<Vec<_>>()[..] {
        [.., file] if file.starts_with('.') => None,
        ["plugins", plugin, "skills", file] => Some((Kind::Skill, format!("{plugin}/{}", file.strip_suffix(".md")?))),
        ["scripts", file] => {
            [".sh", ".py", ".js"].iter().any(|ending| file.ends_with(ending)).then(|| (Kind::Script, path.to_owned()))
        }
        [folder, file] => {
            let (kind, _, ending) = KINDS.iter().find(|(_, name, _)| *name == folder)?;
            let file = file.strip_suffix(".yml").map_or_else(|| file.to_owned(), |stem| format!("{stem}.yaml"));
            Some((*kind, file.strip_suffix(ending)?.to_owned()))
        }
        _ => None,
    }
}

/// Adds the files of the project that the bundle's side file names.
pub(crate) fn gather<E>(mut bundle: Bundle, supplier: &mut dyn Supplier<Error = E>) -> Result<Bundle, E> {
    let side_file = Unchecked::read(without_bom(bundle.side_file().unwrap_or_default()), &mut Findings::default());
    let prefix = prefix(side_file.as_ref().and_then(Unchecked::project).map(|(folder, _)| folder));
    let plugins = supplier.list(&format!("{prefix}plugins"))?.into_iter().map(|name| format!("plugins/{name}/skills"));
    let mut paths = vec![INVARIANTS.to_owned()];
    for folder in KINDS.iter().map(|(_, folder, _)| (*folder).to_owned()).chain(plugins) {
        let files = supplier.list(&format!("{prefix}{folder}"))?.into_iter().map(|name| format!("{folder}/{name}"));
        paths.extend(files.filter(|path| classify(path).is_some()));
    }
    // One file past the limit is enough for validation to refuse them all.
    for path in paths.iter().take(MAX_FILES + 2).map(|path| format!("{prefix}{path}")) {
        if let Some(text) = supplier.read(&path)? {
            bundle = bundle.with_file(path, text);
        }
    }
    Ok(bundle)
}

impl Project {
    /// Whether a file of a bundle is named as only a project's are. A pack's name could be a module's.
    pub(crate) fn owns(path: &str) -> bool {
        let start = path.rmatch_indices('/').nth(1).map_or(0, |(slash, _)| slash + 1);
        classify(&path[start..]).is_some_and(|(kind, _)| !matches!(kind, Kind::Pack))
    }

    /// `named` is the side file's `project`. A file with an error is reported, and left out.
    pub(crate) fn read(
        named: Option<(&str, Span)>,
        sources: &Sources,
        usage: &mut Usage,
        findings: &mut Findings,
    ) -> Self {
        let (prefix, errors) = (prefix(named.map(|(folder, _)| folder)), findings.errors());
        let (mut project, mut commands, mut count) = (Self::default(), HashMap::new(), 0);
        let (mut trees, mut named_files) = (Map::<Map<Tree>>::new(), HashMap::new());
        for (file, source) in sources.others() {
            let Some(path) = source.path.strip_prefix(&prefix) else { continue };
            let prose = || source.text().replace("\r\n", "\n");
            if path == INVARIANTS {
                project.invariants = Some(prose());
            }
            let Some((kind, name)) = classify(path) else { continue };
            count += 1;
            if count > MAX_FILES {
                findings.error(Code::Limit, Span::new(file, 0..0), format!("a project has at most {MAX_FILES} files"));
                break;
            }
            let text = source.text();
            let folder = path.split('/').next().unwrap_or_default();
            if let Some(twin) = named_files.insert((folder, name.clone()), path) {
                findings.error(Code::Project, Span::new(file, 0..0), format!("`{twin}` has the same name"));
            }
            let mut keep =
                |name: &String, tree| _ = trees.entry(folder.to_owned()).or_default().insert(name.clone(), tree);
            match kind {
                Kind::Skill => _ = project.skills.insert(name, prose()),
                Kind::Pack => project.packs.extend(read(text, file, usage, findings).map(|(pack, _)| (name, pack))),
                Kind::Agent => {
                    let Some((agent, tree)) = read::<Agent>(text, file, usage, findings) else { continue };
                    keep(&name, tree);
                    project.agents.insert(name, agent);
                }
                Kind::Pipeline => {
                    let Some((pipeline, tree)) = read(text, file, usage, findings) else { continue };
                    keep(&name, tree);
                    project.pipelines.insert(name, pipeline);
                }
                Kind::Contract => {
                    let Some((contract, tree)) = read(text, file, usage, findings) else { continue };
                    keep(&name, tree);
                    project.contracts.insert(name, contract);
                }
                Kind::Script if text.len() > MAX_SCRIPT_BYTES || text.contains('\0') => {
                    let message = format!("a project's script is at most {} KiB of text", MAX_SCRIPT_BYTES >> 10);
                    findings
                        .error(Code::Limit, Span::new(file, 0..0), message)
                        .hint("keep it in the workspace instead");
                }
                Kind::Script => _ = project.scripts.insert(name, prose()),
                Kind::Integration => {
                    let Some((integration, tree)) = read(text, file, usage, findings) else { continue };
                    super::integration::warn_of_unused(&tree, findings);
                    project.integrations.insert(name, integration);
                }
                Kind::Plugin => {
                    let Some((plugin, tree)) = read::<Plugin>(text, file, usage, findings) else { continue };
                    refuse_taken_names(&tree, &mut commands, findings);
                    keep(&name, tree);
                    project.plugins.insert(name, plugin);
                }
            }
        }
        project.is_partial = findings.errors() > errors;
        if let Some((folder, span)) = named.filter(|_| count == 0 && project.invariants.is_none()) {
            findings
                .error(Code::Project, span, format!("there are no agents, tools or skills in `{folder}`"))
                .hint("they are `agents/NAME.agent.yaml`, `tools/NAME.tool.yaml` and `skills/NAME.skill.md` in it");
        }
        // What a broken file declares would be reported again, as missing.
        if findings.errors() == errors {
            let tools = project.tool_names().collect();
            let agents = trees.get("agents").into_iter().flat_map(Map::values);
            agents.for_each(|agent| project.check_agent(agent, &tools, findings));
            project.claims = pipeline::check(&project, &trees, findings);
        }
        project
    }

    fn check_agent(&self, agent: &Tree, tools: &HashSet<&str>, findings: &mut Findings) {
        let listed = |key| agent.select(key).into_iter().filter_map(|(_, item)| Some((item.text()?, item.span)));
        for (name, span) in listed("skills").filter(|(name, _)| !self.skills.contains_key(*name)) {
            let meant = findings.nearest(name, self.skills.keys().map(String::as_str));
            findings.error(Code::Project, span, format!("there is no `skills/{name}.skill.md`")).suggest(meant);
        }
        for (plugin, span) in listed("plugins") {
            if !self.skills.keys().any(|name| name.split_once('/').is_some_and(|(it, _)| it == plugin)) {
                let message = format!("`plugins/{plugin}` has no skills, and Reeve takes nothing else from a plugin");
                findings.warning(Code::Project, span, message);
            }
        }
        for (name, span) in listed("tools") {
            for name in self.expand(name).iter().filter(|name| !tools.contains(name.as_str())) {
                if self.commands().any(|(_, command)| command.name == *name) {
                    findings.error(Code::Project, span, format!("`{name}` is a builtin that Reeve does not have"));
                } else {
                    let meant = findings.nearest(name, self.tool_names());
                    findings.error(Code::Project, span, format!("there is no tool `{name}`")).suggest(meant);
                }
            }
        }
    }
}

fn read<T: Decode>(text: &str, file: u32, usage: &mut Usage, findings: &mut Findings) -> Option<(T, Tree)> {
    let mut tree = yaml::parse(text, file, usage, findings)?;
    if tree.entries().is_none() {
        findings.error(Code::Project, tree.span, format!("the file must hold a mapping, and is {}", tree.kind()));
        return None;
    }
    set_aside_unknown(&mut tree, T::shape(), findings);
    Some((decode(&mut tree, ROOT_LABEL, findings)?, tree))
}

/// Studio's later versions have more keys, and a project that uses them should still load.
pub(crate) fn set_aside_unknown(tree: &mut Tree, shape: Shape, findings: &mut Findings) {
    match shape {
        Shape::Nullable(inner) => set_aside_unknown(tree, inner(), findings),
        Shape::List(item) | Shape::Map(item) => {
            tree.children_mut().for_each(|it| set_aside_unknown(it, item(), findings))
        }
        Shape::Record(record) => {
            let Some(entries) = tree.entries_mut() else { return };
            entries.retain(|key, entry| {
                let field = record.fields.iter().find(|field| field.name == key);
                if let Some(field) = field {
                    set_aside_unknown(entry, (field.shape)(), findings);
                } else {
                    let meant = findings.nearest(key, record.fields.iter().map(|field| field.name));
                    findings
                        .warning(Code::Project, entry.key_span, format!("Reeve does not read `{key}`"))
                        .suggest(meant);
                }
                field.is_some()
            });
        }
        _ => {}
    }
}

fn refuse_taken_names(plugin: &Tree, taken: &mut HashMap<String, Span>, findings: &mut Findings) {
    for (_, name) in plugin.select("commands/name") {
        let tool = canonical(name.text().unwrap_or_default());
        let message = format!("the tool `{tool}` is declared twice");
        let first = *taken.entry(tool).or_insert(name.span);
        if first != name.span {
            findings.error(Code::Project, name.span, message).also(first, "first here");
        }
    }
}
