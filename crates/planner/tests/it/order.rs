use std::collections::BTreeSet;

use proptest::{collection::vec, prelude::*, test_runner::RngSeed};
use reeve_contracts::ChangeAction;
use reeve_planner::{Compiled, StandIn};

use crate::support::*;

/// Nodes `n0`, `n1` and so on, each depending on the nodes that its list numbers.
fn graph(dependencies: &[Vec<usize>]) -> Compiled {
    let nodes: String = (0..dependencies.len()).map(|node| format!("  n{node}: {{type: compute}}\n")).collect();
    let infrastructure: String = (dependencies.iter().enumerate())
        .map(|(node, on)| {
            let names: Vec<String> = on.iter().map(|other| format!("n{other}")).collect();
            format!("  n{node}: {{dependencies: [{}]}}\n", names.join(", "))
        })
        .collect();
    compile(&format!("name: g\nnodes:\n{nodes}infrastructure:\n{infrastructure}"))
}

fn order(compiled: &Compiled) -> Vec<&str> {
    compiled
        .resources()
        .iter()
        .map(|resource| resource.address.as_str().trim_start_matches("provision.node."))
        .collect()
}

#[test]
fn what_is_freed_queues_behind_what_was_free_already() {
    assert_eq!(order(&graph(&[vec![1], vec![], vec![]])), ["n1", "n2", "n0"]);
}

#[test]
fn each_cycle_is_reported_once_at_its_least_address_and_never_waived() {
    let compiled = graph(&[vec![2], vec![2], vec![1], vec![], vec![5, 0], vec![4]]);
    assert_eq!(order(&compiled), ["n3", "n0", "n1", "n2", "n4", "n5"]);
    assert_eq!(
        diagnostics(&compiled),
        ["provisioning.ordering-cycle provision.node.n1", "provisioning.ordering-cycle provision.node.n4"]
    );
    assert_eq!(compiled.waive(StandIn::Allowed).errors.len(), 2);
}

#[test]
fn a_long_cycle_needs_no_deep_stack() {
    let ring: Vec<Vec<usize>> = (0..3000).map(|node| vec![(node + 1) % 3000]).collect();
    assert_eq!(diagnostics(&graph(&ring)), ["provisioning.ordering-cycle provision.node.n0"]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn the_order_respects_every_dependency_unless_a_cycle_is_reported(mut edges in vec(vec(0..12_usize, 0..2), 12)) {
        edges.iter_mut().enumerate().for_each(|(node, on)| on.retain(|other| *other != node));
        let compiled = graph(&edges);
        let resources = compiled.resources();
        let respected = resources.iter().enumerate().all(|(at, resource)| {
            resource.ordering_dependencies.iter().all(|on| resources[..at].iter().any(|earlier| earlier.address == *on))
        });
        prop_assert_eq!(resources.len(), 12);
        prop_assert_eq!(respected, !compiled.has_errors());
    }

    #[test]
    fn applying_a_plan_to_any_snapshot_leaves_nothing_to_plan(
        before in vec(vec(0..8_usize, 0..3), 1..8),
        after in vec(vec(0..8_usize, 0..3), 1..8),
    ) {
        let [before, after] = [before, after].map(|mut edges| {
            edges.iter_mut().enumerate().for_each(|(node, on)| {
                *on = on.iter().copied().filter(|other| *other < node).collect::<BTreeSet<_>>().into_iter().collect();
            });
            graph(&edges)
        });
        let mut snapshot = applied(&before);
        let diff = after.diff(&snapshot.iter().collect(), &BTreeSet::new());
        for step in diff.changes() {
            snapshot.retain(|entry| entry.address != step.resource.address);
            snapshot.extend((step.action != ChangeAction::Delete).then(|| step.resource.clone()));
        }
        prop_assert_eq!(after.diff(&snapshot.iter().collect(), &BTreeSet::new()).changes().count(), 0);
    }
}
