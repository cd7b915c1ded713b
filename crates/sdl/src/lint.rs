//! What the language allows, but its author cannot have meant or no backend can build.

use std::{
    collections::{HashMap, HashSet},
    net::IpAddr,
};

use ipnet::IpNet;

use crate::{
    compose::Unit,
    graph, limits,
    model::{Document, Subnet, parse_address, parse_network, usable_range},
    name,
    report::{Code, Finding, Findings, Severity, and_others},
    sources::Sources,
    tree::{Span, Tree, Value},
};

/// No host runs in less.
const LEAST_RAM: i64 = 1 << 20;

struct Linter<'a> {
    document: &'a Document,
    tree: &'a Tree,
    findings: &'a mut Findings,
}

/// A switch that has addresses.
struct Network<'a> {
    name: &'a str,
    subnet: &'a Subnet,
    range: IpNet,
}

pub(crate) fn check(unit: &Unit, findings: &mut Findings) {
    let mut linter = Linter { document: &unit.document, tree: &unit.tree, findings };
    let networks = unit.document.infrastructure.iter().filter_map(|(name, entry)| {
        let subnet = entry.subnet().filter(|_| unit.document.nodes.get(name).is_some_and(|node| node.is_switch()))?;
        Some(Network { name, subnet, range: subnet.network()? })
    });
    let networks: Vec<_> = networks.collect();
    linter.tiny_ram();
    linter.unwired_nodes();
    linter.unplayed_scripts();
    linter.dependency_cycle();
    linter.huge_counts();
    linter.host_bits(&networks);
    linter.overlaps(&networks);
    linter.claims(&networks);
    linter.crowding(&networks);
}

/// Warns of each mode such as `0750`, which looks octal and is decimal in YAML 1.2. Variables must still be in place.
pub(crate) fn check_modes(unit: &Unit, sources: &Sources, findings: &mut Findings) {
    let nodes = unit.tree.get("nodes").into_iter().flat_map(Tree::children);
    let mut seen = HashSet::new();
    for (_, mode) in nodes.flat_map(|node| node.select("runtime/filesystem_inventory/mode")) {
        let variable = mode.text().and_then(name::variable_name);
        let given = variable.and_then(|name| unit.tree.get("variables")?.get(name)?.get("default")).unwrap_or(mode);
        let bits = match &given.value {
            Value::Int(bits) => Some(*bits),
            _ => given.text().and_then(|digits| i64::from_str_radix(digits, 8).ok()),
        };
        let Span { file, start, end } = given.span;
        let written = sources.get(file).text().get(start as usize..end as usize).unwrap_or_default();
        if let (Some(bits), Ok(meant)) = (bits, i64::from_str_radix(written, 8))
            && bits != meant
            && seen.insert(given.span)
        {
            let message = format!("without quotes this is a decimal number, and gives the mode {bits:04o}");
            let meant = if variable.is_some() { format!("0o{meant:o}") } else { format!("\"{meant:04o}\"") };
            findings.warning(Code::DecimalMode, given.span, message).suggest(Some(meant));
        }
    }
}

impl Linter<'_> {
    fn span(&self, place: &str) -> Span {
        self.tree.nearest(place).focus()
    }

    fn cidr_span(&self, network: &Network<'_>) -> Span {
        self.span(&format!("/infrastructure/{}/properties/cidr", network.name))
    }

    fn warn(&mut self, code: Code, span: Span, message: String) -> &mut Finding {
        self.findings.add(Severity::Warning, code, span, message)
    }

    fn stop(&mut self, code: Code, span: Span, message: String) -> &mut Finding {
        self.findings.add(Severity::Stop, code, span, message)
    }

    fn tiny_ram(&mut self) {
        for (name, node) in &self.document.nodes {
            if let Some(ram) = node.resources.as_ref().and_then(|it| it.ram.value()).filter(|ram| *ram < LEAST_RAM) {
                let span = self.span(&format!("/nodes/{name}/resources/ram"));
                self.warn(Code::TinyRam, span, format!("`{name}` has {ram} bytes of memory"))
                    .suggest(Some(format!("{ram} MiB")));
            }
        }
    }

    /// A scenario with no network at all has left nothing out.
    fn unwired_nodes(&mut self) {
        let Document { nodes, infrastructure, .. } = self.document;
        if infrastructure.is_empty() && !nodes.values().any(|node| node.is_switch()) {
            return;
        }
        let unwired: Vec<_> = nodes.iter().filter(|(name, _)| !infrastructure.contains_key(*name)).collect();
        let Some((name, node)) = unwired.first() else { return };
        let message = format!("`{name}` has no entry in `infrastructure`{}", and_others(unwired.len(), "node"));
        let hint =
            if node.is_switch() { "it is built, but nothing can link to it" } else { "one is built, on no network" };
        self.warn(Code::Unwired, self.span(&format!("/nodes/{name}")), message).hint(hint);
    }

    fn unplayed_scripts(&mut self) {
        let Document { scripts, stories, .. } = self.document;
        let played: HashSet<_> = stories.values().flat_map(|story| &story.scripts).collect();
        let unplayed: Vec<_> = scripts.keys().filter(|name| !played.contains(name)).collect();
        let Some(name) = unplayed.first() else { return };
        let message = format!("no story lists `{name}`, so it never plays{}", and_others(unplayed.len(), "script"));
        self.warn(Code::NeverRuns, self.span(&format!("/scripts/{name}")), message)
            .hint("add it to a story's `scripts`");
    }

    fn dependency_cycle(&mut self) {
        let entries = self.document.infrastructure.iter();
        let edges =
            entries.flat_map(|(name, it)| it.dependencies.iter().chain(&it.links).map(move |on| (&**name, &**on)));
        if let Some(cycle) = graph::cycle(edges) {
            let span = self.span(&format!("/infrastructure/{}/dependencies", cycle.first()));
            self.stop(Code::DependencyCycle, span, format!("nodes wait for each other: {}", cycle.plain()));
        }
    }

    fn huge_counts(&mut self) {
        for (name, entry) in &self.document.infrastructure {
            if entry.count.value().is_some_and(|count| count > limits::COUNT) {
                let span = self.span(&format!("/infrastructure/{name}/count"));
                self.stop(Code::Limit, span, format!("at most {} of one node can be built", limits::COUNT));
            }
        }
    }

    fn host_bits(&mut self, networks: &[Network<'_>]) {
        for network in networks.iter().filter(|it| parse_network(&it.subnet.cidr) != Some(it.range)) {
            let message = format!("`{}` is an address in a network, and not the network", network.subnet.cidr);
            self.warn(Code::HostBits, self.cidr_span(network), message).hint(format!("{} is built", network.range));
        }
    }

    fn overlaps(&mut self, networks: &[Network<'_>]) {
        let mut sorted: Vec<_> = networks.iter().collect();
        sorted.sort_by_key(|network| network.range);
        let mut widest: Option<&Network<'_>> = None;
        for network in sorted {
            let Some(outer) = widest.filter(|outer| outer.range.contains(&network.range)) else {
                widest = Some(network);
                continue;
            };
            let message = format!("`{}` ({}) overlaps `{}` ({})", network.name, network.range, outer.name, outer.range);
            let (span, other) = (self.cidr_span(network), self.cidr_span(outer));
            let hint = "both are built, but traffic cannot be routed between them";
            self.warn(Code::Overlap, span, message).hint(hint).also(other, "the other network");
        }
    }

    /// An address has one holder, and some are the network's own.
    fn claims(&mut self, networks: &[Network<'_>]) {
        let mut claims: HashMap<(&str, IpAddr), (String, Span)> = HashMap::new();
        for network @ &Network { name, subnet, range } in networks {
            if range.addr().is_ipv4() && range.prefix_len() < 31 {
                claims.insert((name, range.network()), ("the network's own".into(), self.cidr_span(network)));
                claims.insert((name, range.broadcast()), ("the broadcast address".into(), self.cidr_span(network)));
            }
            if let Some(gateway) = subnet.gateway_address() {
                let span = self.span(&format!("/infrastructure/{name}/properties/gateway"));
                self.claim(&mut claims, (name, gateway), "the gateway's".into(), span);
            }
        }
        for (name, entry) in &self.document.infrastructure {
            for (index, link, address) in entry.indexed_addresses() {
                let Some(address) = parse_address(address) else { continue };
                let span = self.span(&format!("/infrastructure/{name}/properties/{index}/{link}"));
                self.claim(&mut claims, (link, address), format!("that of `{name}`"), span);
            }
        }
    }

    fn claim<'k>(
        &mut self,
        claims: &mut HashMap<(&'k str, IpAddr), (String, Span)>,
        key: (&'k str, IpAddr),
        holder: String,
        span: Span,
    ) {
        let Some((first_holder, first)) = claims.get(&key) else {
            claims.insert(key, (holder, span));
            return;
        };
        let (link, address) = key;
        let range = self.document.infrastructure.get(link).and_then(|entry| entry.subnet()?.network());
        let finding = self.stop(Code::AddressClash, span, format!("{address} on `{link}` is already {first_holder}"));
        finding.also(*first, "the first claim").hint = range.map(usable_range);
    }

    fn crowding(&mut self, networks: &[Network<'_>]) {
        let mut free: HashMap<_, _> =
            networks.iter().map(|network| (network.name, (network, capacity(network.range)))).collect();
        for (name, entry) in &self.document.infrastructure {
            for link in &entry.links {
                let Some((network, left)) = free.get_mut(&**link).filter(|(_, left)| *left >= 0) else { continue };
                *left -= entry.count.value().unwrap_or(1);
                if *left < 0 {
                    let (span, cidr) = (self.span(&format!("/infrastructure/{name}/count")), self.cidr_span(network));
                    let message = format!(
                        "`{name}` does not fit on `{link}`, which has room for {} hosts",
                        capacity(network.range)
                    );
                    self.stop(Code::NetworkFull, span, message).hint("use a larger network").also(cidr, "the network");
                }
            }
        }
    }
}

/// The addresses that hosts can have, beside the gateway's.
fn capacity(range: IpNet) -> i64 {
    let all = 1i64 << (range.max_prefix_len() - range.prefix_len()).min(62);
    if range.addr().is_ipv4() && all > 2 { all - 3 } else { all - 1 }
}
