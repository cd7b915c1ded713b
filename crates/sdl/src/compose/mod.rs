//! Reads a file and merges its imports into it.

mod gather;
pub mod lock;
mod namespace;
pub mod registry;
pub(crate) mod resolution;
mod resolve;

use std::collections::HashSet;

use gather::Policies;
use indexmap::IndexSet;
use lock::{LOCK_FILE, TRUST_FILE};
use resolve::Request;

use crate::{
    Designations, Parameters,
    bind::{Giver, bind},
    decode::{Decode, ROOT_LABEL, decode, decode_composed},
    limits::{self, Usage},
    model::{Document, Import, ModuleDescriptor},
    name, read,
    reference::Section,
    report::{Code, Findings},
    semantic,
    sources::{ROOT, Sources},
    tree::{Span, Tree, Value},
};

/// A scenario whose every field is valid, as a tree and as types.
pub(crate) struct Unit {
    pub(crate) tree: Tree,
    pub(crate) document: Document,
    pub(crate) designations: Designations,
}

/// Each method gives `None` only after reporting why.
pub(crate) struct Composer<'a> {
    sources: &'a Sources,
    /// The files that are being imported, outermost first.
    chain: Vec<u32>,
    imports: usize,
    usage: &'a mut Usage,
    findings: &'a mut Findings,
}

/// What governs the imports of one file.
struct Importer<'a> {
    path: &'a str,
    policies: Policies,
}

impl<'a> Composer<'a> {
    pub(crate) fn new(sources: &'a Sources, usage: &'a mut Usage, findings: &'a mut Findings) -> Self {
        Self { sources, chain: Vec::new(), imports: 0, usage, findings }
    }

    /// One file, without its imports.
    pub(crate) fn read(&mut self, file: u32) -> Option<Unit> {
        let errors = self.findings.errors();
        let mut tree = read::scenario(self.sources.get(file).text(), file, self.usage, self.findings)?;
        let document: Option<Document> = decode(&mut tree, ROOT_LABEL, self.findings);
        let Some(document) = document.filter(|_| self.findings.errors() == errors) else {
            semantic::check_malformed(&tree, self.findings);
            return None;
        };
        Some(Unit { designations: Designations::of(document.realization.as_ref(), &tree), tree, document })
    }

    /// Merges the imports of `unit`, which was read from `file`.
    pub(crate) fn expand(&mut self, mut unit: Unit, file: u32) -> Option<Unit> {
        if unit.document.imports.is_empty() {
            return Some(unit);
        }
        let errors = self.findings.errors();
        let importer = self.importer(file)?;
        let declarations = unit.tree.remove("imports")?;
        self.chain.push(file);
        for (import, declaration) in std::mem::take(&mut unit.document.imports).iter().zip(declarations.children()) {
            self.imports += 1;
            if self.imports > limits::IMPORTS || self.chain.len() > limits::IMPORT_DEPTH {
                let message =
                    format!("a scenario has at most {} imports, {} deep", limits::IMPORTS, limits::IMPORT_DEPTH);
                self.findings.error(Code::Limit, declaration.span, message);
                break;
            }
            self.import(&mut unit, &importer, import, declaration);
        }
        self.chain.pop();
        (self.findings.errors() == errors).then_some(())?;
        unit.document = decode_composed(&mut unit.tree, self.findings)?;
        Some(unit)
    }

    fn importer(&mut self, file: u32) -> Option<Importer<'a>> {
        let sources = self.sources;
        let path = |file: u32| if file == ROOT { "" } else { sources.get(file).path.as_str() };
        // A module from a registry cannot bring policies of its own.
        let governor = self.chain.iter().copied().chain([file]).map(path).rfind(|path| !registry::is_pulled(path))?;
        let policies = Policies { trust: self.policy(governor, TRUST_FILE)?, lock: self.policy(governor, LOCK_FILE)? };
        Some(Importer { path: path(file), policies })
    }

    /// The file called `name` beside `path`, if there is one.
    fn policy<T: Decode>(&mut self, path: &str, name: &str) -> Option<Option<T>> {
        let Some(file) = self.sources.find(&resolve::beside(path, name)?) else { return Some(None) };
        lock::read(name, self.sources.get(file).text(), file, self.usage, self.findings).map(Some)
    }

    fn import(&mut self, unit: &mut Unit, importer: &Importer<'_>, import: &Import, declaration: &Tree) -> Option<()> {
        let source = declaration.get("source").or(declaration.get("path")).unwrap_or(declaration).span;
        let request = self.require(Request::new(import, importer.path, &importer.policies), source)?;
        let file = self.require(self.locate(&request), source)?;
        self.findings.note_import(file, source);
        let module = self.read(file)?;
        let descriptor = self.require(descriptor(&module.document, &unit.document, &request), source)?;
        self.require(request.check_version(&descriptor), declaration.get("version").map_or(source, |it| it.span))?;
        self.check_parameters(&descriptor, declaration)?;
        let mut module = self.expand(module, file)?;
        self.bind(&mut module, import, declaration)?;
        let renames = namespace::renames(&module.tree, &descriptor, &import.namespace, self.findings);
        namespace::rename(&mut module.tree, &renames);
        unit.designations.import(module.designations, &import.namespace, &renames);
        self.merge(&mut unit.tree, module.tree, declaration.nearest("namespace").span);
        Some(())
    }

    fn locate(&self, request: &Request) -> Result<u32, String> {
        let file = self.sources.find(&request.path).ok_or_else(|| format!("there is no file `{}`", request.path))?;
        if let Some(first) = self.chain.iter().position(|importer| *importer == file) {
            let cycle = self.chain[first..].iter().chain([&file]).map(|file| &*self.sources.get(*file).path);
            return Err(format!("imports form a cycle: {}", cycle.collect::<Vec<_>>().join(" -> ")));
        }
        request.check_digest(&self.sources.get(file).raw).map(|()| file)
    }

    fn check_parameters(&mut self, module: &ModuleDescriptor, declaration: &Tree) -> Option<()> {
        let listed: IndexSet<_> = module.parameters.iter().map(String::as_str).collect();
        let mut given = declaration.get("parameters").and_then(Tree::entries).into_iter().flatten();
        let Some((name, value)) = given.find(|(name, _)| !listed.contains(name.as_str())) else { return Some(()) };
        let message = format!("`{}` has no parameter `{name}`", module.id);
        self.findings.error(Code::Import, value.key_span, message).suggest(name::nearest(name, listed));
        None
    }

    /// Replaces a module's variables with their values, but for those that its variation points decide.
    fn bind(&mut self, module: &mut Unit, import: &Import, declaration: &Tree) -> Option<()> {
        let points = module.tree.get("variation_points").into_iter().flat_map(Tree::children);
        let kept: HashSet<_> =
            points.filter_map(|point| Some(point.at("target/variable")?.text()?.to_owned())).collect();
        let parameters: Parameters = import.parameters.clone().into_iter().collect();
        let giver = Giver::Import { declaration, kept: &kept };
        let has_changed =
            bind(&mut module.tree, &module.document.variables, &parameters, giver, self.usage, self.findings)?;
        if let Some(variables) = module.tree.get_mut("variables").and_then(Tree::entries_mut) {
            variables.retain(|name, _| kept.contains(name));
        }
        if has_changed {
            module.document = decode_composed(&mut module.tree, self.findings)?;
        }
        Some(())
    }

    fn merge(&mut self, tree: &mut Tree, mut module: Tree, namespace: Span) {
        for section in Section::ALL {
            let Some(mut incoming) = module.remove(section.as_str()) else { continue };
            match (tree.get_mut(section.as_str()).map(|ours| &mut ours.value), &mut incoming.value) {
                (Some(Value::List(ours)), Value::List(theirs)) => ours.append(theirs),
                (Some(Value::Map(ours)), Value::Map(theirs)) => {
                    for (name, entry) in theirs.drain(..) {
                        if ours.insert(name.clone(), entry).is_some() {
                            let message = format!("`{section}.{name}` is imported twice");
                            self.findings.error(Code::Import, namespace, message).hint("use another namespace");
                            return;
                        }
                    }
                }
                _ => tree.insert(section.as_str(), incoming),
            }
        }
    }

    fn require<T>(&mut self, result: Result<T, String>, span: Span) -> Option<T> {
        result.map_err(|message| _ = self.findings.error(Code::Import, span, message)).ok()
    }
}

fn descriptor(module: &Document, importer: &Document, request: &Request) -> Result<ModuleDescriptor, String> {
    if module.semantic_revision != importer.semantic_revision {
        return Err(format!("`{}` must have the `semantic_revision` of the file that imports it", request.path));
    }
    module.module.clone().ok_or_else(|| format!("`{}` has no `module` section, so it cannot be imported", request.path))
}
