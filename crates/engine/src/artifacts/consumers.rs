//! Who is given which output of which artifact.

use std::collections::{BTreeMap, BTreeSet};

use reeve_backend::layout::is_host_name;
use reeve_sdl::{
    Scenario,
    model::{GeneratedValue, OutputDisposition},
};

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Recipient {
    Node(String),
    Content(String),
}

/// An artifact, and one of its outputs.
type Want = (String, String);

#[derive(Default)]
pub(super) struct Consumers(BTreeMap<Recipient, BTreeSet<Want>>);

/// `NAME` for a reference that is `NAME` or `SECTION.NAME`.
fn short<'a>(reference: &'a str, section: &str) -> &'a str {
    reference.strip_prefix(section).unwrap_or(reference)
}

fn node_name<'a>(scenario: &Scenario, reference: &'a str) -> &'a str {
    if scenario.nodes.contains_key(reference) { reference } else { short(reference, "nodes.") }
}

fn want(value: &GeneratedValue) -> Want {
    (short(&value.generated_artifact, "generated_artifacts.").to_owned(), value.output.clone())
}

impl Consumers {
    pub(super) fn of(scenario: &Scenario) -> Self {
        let mut wants = Vec::new();
        for (name, artifact) in &scenario.generated_artifacts {
            for consumer in &artifact.consumers {
                let (node, selected) = (node_name(scenario, &consumer.node), &consumer.selected_outputs);
                let offered = artifact.outputs.iter().filter(|it| it.disposition != OutputDisposition::ProducerPrivate);
                let given = offered.filter(|output| selected.is_empty() || selected.contains(&output.name));
                wants.extend(given.map(|it| (Recipient::Node(node.into()), (name.to_string(), it.name.clone()))));
            }
        }
        for (node, runtime) in scenario.nodes.iter().filter_map(|(name, node)| Some((name, node.runtime.as_ref()?))) {
            let variables = runtime.environment.iter().filter_map(|variable| variable.value_from.as_ref());
            let values = variables.chain(runtime.environment_files.iter().map(|file| &file.value_from));
            wants.extend(values.map(|value| (Recipient::Node(node.to_string()), want(value))));
        }
        for (name, content) in &scenario.content {
            wants.extend(content.text_from.as_ref().map(|value| (Recipient::Content(name.to_string()), want(value))));
        }
        let mut consumers = Self::default();
        for (recipient, want) in wants {
            consumers.0.entry(recipient).or_default().insert(want);
        }
        consumers
    }

    pub(super) fn wants_of(&self, recipient: &Recipient) -> impl Iterator<Item = &Want> {
        self.0.get(recipient).into_iter().flatten()
    }

    /// The names, and the authored addresses, of the nodes that are given an output.
    pub(super) fn host_names(&self, scenario: &Scenario, artifact: &str, output: &str) -> Vec<String> {
        let want = (artifact.to_owned(), output.to_owned());
        let recipients = self.0.iter().filter(|(_, wants)| wants.contains(&want));
        let nodes = recipients.filter_map(|(recipient, _)| match recipient {
            Recipient::Node(name) => Some(name.as_str()),
            Recipient::Content(name) => Some(node_name(scenario, &scenario.content.get(name.as_str())?.target)),
        });
        let mut seen = BTreeSet::new();
        nodes.flat_map(|node| names_of(scenario, node)).filter(|name| seen.insert(name.clone())).collect()
    }
}

fn names_of(scenario: &Scenario, node: &str) -> Vec<String> {
    let mut names = vec![node.to_owned()];
    let network = scenario.nodes.get(node).and_then(|node| node.runtime.as_ref()?.network.as_ref());
    if let Some(network) = network {
        let aliases = network.endpoints.iter().flat_map(|endpoint| endpoint.aliases.iter().chain(&endpoint.dns_names));
        names.extend(aliases.chain([&network.hostname]).cloned());
    }
    if let Some(infrastructure) = scenario.infrastructure.get(node) {
        let count = infrastructure.count.value().filter(|count| *count > 1).unwrap_or(0);
        names.extend((1..=count.min(MOST_INSTANCE_NAMES)).map(|number| format!("{node}-{number}")));
        names.extend(infrastructure.addresses().map(|(_, address)| address.to_string()));
    }
    names.retain(|name| is_host_name(name) || name.parse::<std::net::IpAddr>().is_ok());
    names
}

/// A certificate with more would outgrow what TLS libraries accept.
const MOST_INSTANCE_NAMES: i64 = 1024;
