//! From a project to a scenario.

mod container;
mod environment;
mod fields;
mod health;
mod image;
mod names;
mod networks;
mod ports;
mod service;
mod storage;

use std::{
    collections::HashMap,
    hash::Hash,
    path::{Component, Path, PathBuf},
};

use indexmap::{IndexMap, IndexSet};
use reeve_sdl::{Bundle, Parameters, Severity};
use serde_json::{Map, Value, json};

use self::{
    fields::{Fields, Notes},
    names::Names,
    networks::Network,
};
use crate::{
    Imported, Place, Request, Result, emit,
    interpolate::Variables,
    project::Project,
    tree::{Entries, Node},
};

/// A scenario in the making, and what its services may refer to.
struct Translation<'a> {
    notes: &'a Notes,
    folder: PathBuf,
    variables: Variables,
    name: String,
    /// The node of each service, by the service's name.
    services: IndexMap<String, String>,
    networks: IndexMap<String, Network>,
    /// The top-level `volumes`, `secrets` and `configs`.
    declared: HashMap<&'static str, Entries>,
    /// The persistent volume of each volume that a service mounts.
    volumes: HashMap<String, String>,
    /// The other names that `links` give a service.
    aliases: HashMap<String, Vec<String>>,
    names: Names,
    /// By section and name.
    sections: Map<String, Value>,
    names_files: bool,
}

pub(crate) fn scenario(project: Project, request: &Request) -> Result<Imported> {
    let Project { root, folder, variables, notes } = project;
    let (notes, start) = (Notes::new(notes), root.place.clone());
    let mut top = Fields::of(root, "", &notes)?;
    top.take("version");
    let written = top.text("name")?;
    let name = request.name.clone().or(written).or(variables.get("COMPOSE_PROJECT_NAME").cloned());
    let services = top.take("services").map_or(Ok(Entries::new()), Node::into_entries)?;
    if services.is_empty() {
        return Err(start.error("the file has no `services`, so it is no Compose file, or one in the format of 2015"));
    }
    let profiles = variables.get("COMPOSE_PROFILES").into_iter().flat_map(|names| names.split(',').map(str::to_owned));
    let profiles = if request.profiles.is_empty() { profiles.collect() } else { request.profiles.clone() };
    let services = service::enabled(services, &profiles, &notes)?;

    let sections = ["nodes", "infrastructure", "persistent_volumes", "content", "conditions"];
    let mut it = Translation {
        notes: &notes,
        folder,
        variables,
        name: names::identifier(&name.unwrap_or_default()),
        services: IndexMap::new(),
        networks: IndexMap::new(),
        declared: HashMap::new(),
        volumes: HashMap::new(),
        aliases: service::link_aliases(&services),
        names: Names::default(),
        sections: sections.into_iter().map(|section| (section.to_owned(), json!({}))).collect(),
        names_files: false,
    };
    for section in ["volumes", "secrets", "configs"] {
        it.declared.insert(section, top.take(section).map_or(Ok(Entries::new()), Node::into_entries)?);
    }
    it.name_services(&services);
    it.read_networks(top.take("networks"), &start)?;
    for (name, service) in services {
        it.service(&name, service)?;
    }
    top.finish();
    let (scenario, names_files) = (it.write(&start)?, it.names_files);
    Ok(Imported { scenario, names_files, notes: notes.into_list() })
}

impl Translation<'_> {
    /// Those whose names a scenario can have keep them.
    fn name_services(&mut self, services: &Entries) {
        let (plain, odd): (Vec<_>, Vec<_>) = services.iter().partition(|(name, _)| names::fits_a_node(name));
        for (name, service) in plain.into_iter().chain(odd) {
            let node = self.names.claim_node(name, &service.place);
            if node != *name {
                self.notes.add(&service.place, format!("services.{name}"), format!("its node is called `{node}`"));
            }
            self.services.insert(name.clone(), node);
        }
    }

    fn declare(&mut self, section: &str, name: &str, declaration: Value) {
        self.sections[section][name] = declaration;
    }

    /// The name of a path in the scenario, if the scenario's folder holds it.
    fn inside_folder(&self, path: &Path) -> Option<String> {
        let real = path.join(".").components().collect::<PathBuf>().canonicalize().unwrap_or_else(|_| absolute(path));
        let below = real.strip_prefix(&self.folder).ok()?.to_str()?;
        Some(if below.is_empty() { ".".into() } else { below.to_owned() })
    }

    /// A fault that only shows in the whole is blamed on what its declaration was made from.
    fn write(&mut self, start: &Place) -> Result<String> {
        let mut document = json!({ "name": self.name });
        for (section, declarations) in std::mem::take(&mut self.sections) {
            document[section] = declarations;
        }
        emit::prune(&mut document);
        let text = emit::yaml(&document);
        let report = match reeve_sdl::load(&Bundle::from_text(text.as_str()), &Parameters::new()) {
            Ok(scenario) => scenario.warnings().clone(),
            Err(report) => report,
        };
        let Some(problem) = report.problems.iter().find(|it| it.severity >= Severity::Stop) else { return Ok(text) };
        let above: Vec<_> = text.lines().take(problem.place.line).collect();
        let declared = above.iter().rev().find_map(|line| line.strip_prefix("  ").filter(|it| !it.starts_with(' ')));
        let name = declared.and_then(|line| line.split(':').next()).unwrap_or_default().trim_matches('"');
        Err(self.names.origin(name).unwrap_or(start).error(format!("no scenario can say this: {}", problem.message)))
    }
}

/// With no `.` or `..`, whether or not it exists.
fn absolute(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in std::env::current_dir().unwrap_or_default().join(path).components() {
        match part {
            Component::ParentDir => _ = plain.pop(),
            part => plain.push(part),
        }
    }
    plain
}

/// Each item once, in the order in which they first come.
fn distinct<T: Eq + Hash>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    items.into_iter().collect::<IndexSet<_>>().into_iter().collect()
}
