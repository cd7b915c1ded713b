//! A scenario or its plan as a graph, in DOT or Mermaid.

use std::collections::HashMap;

use reeve_contracts::ResourceType;
use reeve_sdl::{Scenario, Section, model::InfraNode};

use crate::Compiled;

/// Boxes and arrows. A scenario's text appears only in labels, escaped; boxes are known by number.
#[derive(Debug, Clone, Default)]
pub struct Diagram {
    title: String,
    vertices: Vec<Vertex>,
    edges: Vec<Edge>,
}

#[derive(Debug, Clone)]
struct Vertex {
    lines: Vec<String>,
    is_network: bool,
}

#[derive(Debug, Clone)]
struct Edge {
    from: usize,
    to: usize,
    line: Line,
    label: String,
}

#[derive(Debug, Clone, Copy)]
enum Line {
    Link,
    Arrow,
    Dashed,
}

impl Diagram {
    /// Hosts and switches, with their links, what each waits for, and the relationships between them.
    pub fn of_network(scenario: &Scenario) -> Self {
        let mut diagram = Self { title: scenario.name.clone(), ..Self::default() };
        for (name, node) in &scenario.nodes {
            let wiring = scenario.infrastructure.get(name);
            let count = wiring.and_then(|it| it.count.value()).filter(|count| *count > 1);
            let mut lines = vec![count.map_or_else(|| name.clone(), |count| format!("{name} ({count})"))];
            lines.extend(wiring.and_then(InfraNode::subnet).map(|subnet| subnet.cidr.clone()));
            let ports = node.services.iter().filter_map(|it| Some((it, it.port.value()?)));
            lines.extend(ports.map(|(it, port)| format!("{} {port}/{}", it.name, it.protocol).trim().to_owned()));
            diagram.vertices.push(Vertex { lines, is_network: node.is_switch() });
        }
        let node = |name: &str| scenario.nodes.get_index_of(name);
        for (name, wiring) in &scenario.infrastructure {
            let addresses: HashMap<_, _> = wiring.addresses().collect();
            for link in &wiring.links {
                diagram.join(node(name), node(link), Line::Link, addresses.get(link.as_str()).unwrap_or(&""));
            }
            wiring.dependencies.iter().for_each(|first| diagram.join(node(name), node(first), Line::Dashed, "after"));
        }
        let end = |reference: &str| {
            let mut meant = scenario.declarations().resolve(reference);
            node(meant.find(|it| matches!(it.section(), Section::Nodes | Section::Infrastructure))?.name())
        };
        for relationship in scenario.relationships.values() {
            diagram.join(
                end(&relationship.source),
                end(&relationship.target),
                Line::Arrow,
                relationship.r#type.as_str(),
            );
        }
        diagram
    }

    /// Every resource, with an arrow to each that must exist before it.
    pub fn of_plan(plan: &Compiled) -> Self {
        let mut diagram = Self { title: plan.scenario_name.clone(), ..Self::default() };
        for (position, resource) in plan.resources.iter().enumerate() {
            let is_network = resource.resource_type == ResourceType::Network;
            diagram.vertices.push(Vertex { lines: vec![resource.address.to_string()], is_network });
            for first in &resource.ordering_dependencies {
                diagram.join(Some(position), plan.positions.get(first).copied(), Line::Arrow, "");
            }
        }
        diagram
    }

    /// For Graphviz.
    pub fn to_dot(&self) -> String {
        let vertices = self.vertices.iter().enumerate().map(|(number, Vertex { lines, is_network })| {
            let label: Vec<_> = lines.iter().map(|line| for_dot(line)).collect();
            let shape = if *is_network { "hexagon" } else { "box" };
            format!("  n{number} [shape={shape}, label=\"{}\"];\n", label.join("\\n"))
        });
        let edges = self.edges.iter().map(|Edge { from, to, line, label }| {
            let style = match line {
                Line::Link => "dir=none",
                Line::Arrow => "style=solid",
                Line::Dashed => "style=dashed",
            };
            format!("  n{from} -> n{to} [{style}, label=\"{}\"];\n", for_dot(label))
        });
        format!(
            "digraph \"{}\" {{\n  rankdir=LR;\n{}}}",
            for_dot(&self.title),
            vertices.chain(edges).collect::<String>()
        )
    }

    pub fn to_mermaid(&self) -> String {
        let vertices = self.vertices.iter().enumerate().map(|(number, Vertex { lines, is_network })| {
            let label: Vec<_> = lines.iter().map(|line| for_mermaid(line)).collect();
            let (open, close) = if *is_network { ("{{", "}}") } else { ("[", "]") };
            format!("\n  n{number}{open}\"{}\"{close}", label.join("<br>"))
        });
        let edges = self.edges.iter().map(|Edge { from, to, line, label }| {
            let arrow = match line {
                Line::Link => "---",
                Line::Arrow => "-->",
                Line::Dashed => "-.->",
            };
            let label = if label.is_empty() { String::new() } else { format!("|\"{}\"|", for_mermaid(label)) };
            format!("\n  n{from} {arrow}{label} n{to}")
        });
        format!("flowchart LR{}", vertices.chain(edges).collect::<String>())
    }

    /// An edge with an end outside the diagram is left out.
    fn join(&mut self, from: Option<usize>, to: Option<usize>, line: Line, label: &str) {
        self.edges.extend(from.zip(to).map(|(from, to)| Edge { from, to, line, label: label.to_owned() }));
    }
}

fn for_dot(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;").replace(char::is_control, " ")
}

/// A label may be read as HTML or Markdown, so all but plain characters go by number.
fn for_mermaid(text: &str) -> String {
    let escaped = |c: char| match c {
        _ if c.is_alphanumeric() || " .-/()".contains(c) => c.to_string(),
        _ if c.is_control() => " ".to_owned(),
        _ => format!("#{};", u32::from(c)),
    };
    text.chars().map(escaped).collect()
}
