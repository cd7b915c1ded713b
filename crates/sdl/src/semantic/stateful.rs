//! Generated artifacts, volumes, and all that consumes them.

use std::collections::{HashMap, HashSet};

use super::Checker;
use crate::{
    model::{
        ArtifactOutput, GeneratedValue, OsFamily, OutputDisposition, OutputSensitivity, Predicate, PropositionBasis,
    },
    name::is_variable,
    reference::Section,
};

const STATEFUL: [Section; 2] = [Section::GeneratedArtifacts, Section::PersistentVolumes];

struct Consumption<'a, 'b> {
    checker: &'b mut Checker<'a>,
    /// The place of what is mounted at each node and path.
    mounts: HashMap<(&'a str, &'a str), String>,
    /// The artifacts whose values are used other than by a mount.
    used: HashSet<&'a str>,
}

pub(super) fn check(checker: &mut Checker<'_>) {
    let document = checker.document;
    let mut consumption = Consumption { checker, mounts: HashMap::new(), used: HashSet::new() };
    for (name, it) in &document.generated_artifacts {
        let place = format!("/generated_artifacts/{name}");
        consumption.mount(it.consumers.iter().map(|consumer| (&*consumer.node, &*consumer.mount_destination)), &place);
        consumption.depend(&it.ordering_dependencies, &it.refresh_dependencies, &place);
    }
    for (name, it) in &document.persistent_volumes {
        let place = format!("/persistent_volumes/{name}");
        consumption.mount(it.consumers.iter().map(|consumer| (&*consumer.node, &*consumer.mount_destination)), &place);
        consumption.depend(&it.ordering_dependencies, &it.refresh_dependencies, &place);
    }
    consumption.by_nodes();
    consumption.by_content();
    consumption.by_propositions();
    for (name, artifact) in &document.generated_artifacts {
        if artifact.consumers.is_empty() && !consumption.used.contains(&**name) {
            let finding =
                consumption.checker.refuse(&format!("/generated_artifacts/{name}"), format!("nothing uses `{name}`"));
            finding.hint("give it `consumers`, or name it in a `value_from` or `text_from`");
        }
    }
}

impl<'a> Consumption<'a, '_> {
    fn mount(&mut self, consumers: impl Iterator<Item = (&'a str, &'a str)>, place: &str) {
        for (index, (node, path)) in consumers.enumerate() {
            let place = format!("{place}/consumers/{index}");
            let Some(node) = self.name_in(Section::Nodes, node, &format!("{place}/node")) else { continue };
            if self.checker.document.nodes[node].os.as_ref().is_some_and(|os| *os == OsFamily::Windows) {
                self.checker.refuse(&format!("{place}/node"), format!("`{node}` runs Windows, which has no such path"));
            }
            let place = format!("{place}/mount_destination");
            self.refuse_if_mounted(node, path, &place);
            self.mounts.entry((node, path)).or_insert(place);
        }
    }

    fn refuse_if_mounted(&mut self, node: &str, path: &str, place: &str) {
        if let Some(first) = self.mounts.get(&(node, path)).map(|first| self.checker.span(first)) {
            self.checker
                .refuse(place, format!("`{node}` already has something mounted here"))
                .also(first, "the other mount");
        }
    }

    fn depend(&mut self, ordering: &[String], refresh: &[String], place: &str) {
        for (field, references) in [("ordering_dependencies", ordering), ("refresh_dependencies", refresh)] {
            for (index, reference) in references.iter().enumerate() {
                let place = format!("{place}/{field}/{index}");
                self.refuse_variable(reference, &place);
                self.checker.resolve_among(|it| STATEFUL.contains(&it.section()), reference, format_args!("{place}"));
            }
        }
    }

    fn by_nodes(&mut self) {
        for (name, node) in &self.checker.document.nodes {
            let Some(runtime) = &node.runtime else { continue };
            let place = format_args!("/nodes/{name}/runtime");
            for (index, variable) in runtime.environment.iter().enumerate() {
                let Some(value) = &variable.value_from else { continue };
                let place = format!("{place}/environment/{index}");
                if self.is_secret(value, &format!("{place}/value_from"))
                    && variable.value_classification.as_str() != "redacted"
                {
                    let message = "a variable that holds a generated secret needs `value_classification: redacted`";
                    self.checker.refuse(&format!("{place}/value_classification"), message);
                }
            }
            for (index, file) in runtime.environment_files.iter().enumerate() {
                self.output(&file.value_from, &format!("{place}/environment_files/{index}/value_from"));
            }
            for (index, mount) in runtime.mounts.iter().enumerate() {
                self.refuse_if_mounted(name, &mount.target, &format!("{place}/mounts/{index}/target"));
            }
        }
    }

    fn by_content(&mut self) {
        for (name, content) in &self.checker.document.content {
            let Some(value) = &content.text_from else { continue };
            let place = format!("/content/{name}/text_from");
            if self.is_secret(value, &place) && content.sensitive == false {
                self.checker.refuse(&place, "content that holds a generated secret needs `sensitive: true`");
            }
        }
    }

    fn by_propositions(&mut self) {
        for (name, proposition) in &self.checker.document.propositions {
            let Predicate::String(predicate) = &proposition.predicate else { continue };
            let Some(value) = &predicate.expected_from else { continue };
            let place = format!("/propositions/{name}/predicate/expected_from");
            self.output(value, &place);
            if proposition.basis != PropositionBasis::ObservedState {
                self.checker.refuse(&place, "`expected_from` needs `basis: observed_state`");
            }
        }
    }

    fn is_secret(&mut self, value: &'a GeneratedValue, place: &str) -> bool {
        self.output(value, place).is_some_and(|output| output.sensitivity == OutputSensitivity::Secret)
    }

    fn output(&mut self, value: &'a GeneratedValue, place: &str) -> Option<&'a ArtifactOutput> {
        let name = self.name_in(
            Section::GeneratedArtifacts,
            &value.generated_artifact,
            &format!("{place}/generated_artifact"),
        )?;
        self.used.insert(name);
        let message = match self.checker.document.generated_artifacts[name].output(&value.output) {
            Some(output) if output.disposition != OutputDisposition::ProducerPrivate => return Some(output),
            Some(_) => format!("`{}` is `producer_private`, so nothing can use it", value.output),
            None => format!("`{}` is not an output of `{name}`", value.output),
        };
        self.checker.refuse(&format!("{place}/output"), message);
        None
    }

    /// The declared `NAME` of `NAME` or `SECTION.NAME`.
    fn name_in(&mut self, section: Section, reference: &'a str, place: &str) -> Option<&'a str> {
        self.refuse_variable(reference, place);
        let name = section.strip_from(reference).filter(|name| !is_variable(name)).unwrap_or(reference);
        self.checker.declared(section, name, format_args!("{place}")).then_some(name)
    }

    fn refuse_variable(&mut self, reference: &str, place: &str) {
        if is_variable(reference) {
            self.checker.refuse(place, "this must be a name, and cannot be a variable");
        }
    }
}
