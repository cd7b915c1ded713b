//! What the ACLs come to for one pair of nodes, for a substrate that has no router to run them in order.

use std::{collections::BTreeSet, ops::RangeInclusive};

use super::{
    Layout, Node, Rule,
    acl::{Direction, Protocol, Subnet},
};

/// The connections that one node may open to another.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Traffic {
    /// Destination ports, in order and apart.
    pub tcp: Vec<RangeInclusive<u16>>,
    /// As `tcp`.
    pub udp: Vec<RangeInclusive<u16>>,
    pub icmp: bool,
    /// Every protocol that a rule cannot name.
    pub others: bool,
}

impl Traffic {
    /// Whether nothing is stopped, so that no rule is needed.
    pub fn is_everything(&self) -> bool {
        self.icmp && self.others && [&self.tcp, &self.udp].iter().all(|ports| ports[..] == [1..=u16::MAX])
    }

    /// What passes on any of the routes.
    fn along(routes: &[Route<'_>]) -> Self {
        let passes = |protocol, port| routes.iter().any(|route| route.passes(protocol, port));
        // A verdict can change only at a port that a rule names, or just after it.
        let rules = routes.iter().flat_map(|route| &route.lists).flat_map(|(rules, _)| *rules);
        let named = rules.flat_map(|rule| &rule.ports).flat_map(|port| [*port, port.saturating_add(1)]);
        let starts = Vec::from_iter(named.chain([1]).filter(|port| *port > 0).collect::<BTreeSet<_>>());
        let ports = |protocol| {
            let mut open = Vec::<RangeInclusive<u16>>::new();
            for (index, &start) in starts.iter().enumerate().filter(|(_, start)| passes(Some(protocol), **start)) {
                let end = starts.get(index + 1).map_or(u16::MAX, |next| next - 1);
                let adjoining = open.pop_if(|last| *last.end() == start - 1);
                open.push(adjoining.map_or(start, |last| *last.start())..=end);
            }
            open
        };
        let (icmp, others) = (passes(Some(Protocol::Icmp), 0), passes(None, 0));
        Self { tcp: ports(Protocol::Tcp), udp: ports(Protocol::Udp), icmp, others }
    }
}

/// The lists that a connection meets on its way from one network to another, or with no `to` out of the scenario.
struct Route<'a> {
    from: &'a str,
    to: Option<&'a str>,
    lists: Vec<(&'a [Rule], Direction)>,
}

impl Route<'_> {
    fn passes(&self, protocol: Option<Protocol>, port: u16) -> bool {
        let is = |end: &Option<Subnet>, network: Option<&str>| end.as_ref().is_none_or(|it| Some(&*it.name) == network);
        let first = |(rules, direction): &(&[Rule], Direction)| {
            let rule = rules.iter().find(|rule| {
                rule.direction.is_none_or(|only| only == *direction)
                    && is(&rule.from, Some(self.from))
                    && is(&rule.to, self.to)
                    && (rule.protocol.is_none() || rule.protocol == protocol)
                    && (rule.ports.is_empty() || rule.ports.binary_search(&port).is_ok())
            });
            rule.map(|rule| rule.allow)
        };
        let verdicts: Vec<_> = self.lists.iter().filter_map(first).collect();
        let crosses = self.to.is_some_and(|to| to != self.from);
        !verdicts.contains(&false) && (!crosses || !verdicts.is_empty())
    }
}

impl Node {
    /// The names of the switches that it is linked to, in link order.
    pub fn networks(&self) -> impl Iterator<Item = &str> {
        self.instances.iter().take(1).flat_map(|instance| &instance.links).map(|link| link.network.as_str())
    }
}

impl Layout {
    /// What `from` may send to any of the addresses of `to`.
    pub fn traffic(&self, from: &Node, to: &Node) -> Traffic {
        let route = |target| {
            let source = from.networks().find(|shared| *shared == target).or(from.networks().next())?;
            let mut lists = vec![(&from.rules[..], Direction::Out), (&to.rules[..], Direction::In)];
            if source != target {
                lists.extend([(self.rules_of(source), Direction::Out), (self.rules_of(target), Direction::In)]);
            }
            Some(Route { from: source, to: Some(target), lists })
        };
        Traffic::along(&to.networks().filter_map(route).collect::<Vec<_>>())
    }

    /// What a node may send out of the scenario, if its first network has a way out.
    pub fn traffic_out(&self, from: &Node) -> Traffic {
        let route = |source| {
            let lists = vec![(&from.rules[..], Direction::Out), (self.rules_of(source), Direction::Out)];
            Route { from: source, to: None, lists }
        };
        Traffic::along(from.networks().next().map(route).as_slice())
    }

    fn rules_of(&self, name: &str) -> &[Rule] {
        self.networks.values().find(|network| network.name == name).map_or(&[], |network| &network.rules)
    }
}
