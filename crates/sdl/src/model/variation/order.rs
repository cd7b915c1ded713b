//! Whether members can be ordered, given which precede which and which are pinned to a position.

use std::collections::{BTreeSet, HashMap};

use super::OrderPoint;

/// Fills each free position with the ready member that is due first, which finds an order whenever there is one.
///
/// The point must name only its own members, and have no cycle.
pub(super) fn exists(point: &OrderPoint) -> bool {
    let count = point.members.len();
    let index = |id: &String| point.members.get_index_of(id).unwrap_or_default();
    let (mut followers, mut waits) = (vec![Vec::new(); count], vec![0; count]);
    for edge in &point.precedence {
        followers[index(&edge.before)].push(index(&edge.after));
        waits[index(&edge.after)] += 1;
    }
    let pinned: HashMap<_, _> = point.fixed_positions.iter().map(|(id, position)| (index(id), *position)).collect();
    let holders: HashMap<_, _> = pinned.iter().map(|(member, position)| (*position, *member)).collect();
    let due = deadlines(&followers, waits.clone(), &pinned);
    let unpinned = |member: usize| (!pinned.contains_key(&member)).then_some((due[member], member));

    let mut ready: BTreeSet<_> = (0..count).filter(|member| waits[*member] == 0).filter_map(unpinned).collect();
    (0..count as i64).all(|position| {
        let next = holders.get(&position).copied().or_else(|| Some(ready.pop_first()?.1));
        let Some(member) = next.filter(|member| waits[*member] == 0) else { return false };
        ready.extend(release(&followers[member], &mut waits).filter_map(unpinned));
        true
    })
}

/// Counts one predecessor of each follower as placed, and gives those that now wait for none.
fn release(followers: &[usize], waits: &mut [usize]) -> impl Iterator<Item = usize> {
    followers.iter().copied().filter(|follower| {
        waits[*follower] -= 1;
        waits[*follower] == 0
    })
}

/// The last position that each member can take and still come before the pinned ones that follow it.
fn deadlines(followers: &[Vec<usize>], mut waits: Vec<usize>, pinned: &HashMap<usize, i64>) -> Vec<i64> {
    let mut order: Vec<_> = (0..waits.len()).filter(|member| waits[*member] == 0).collect();
    for placed in 0..waits.len() {
        let Some(&member) = order.get(placed) else { break };
        order.extend(release(&followers[member], &mut waits));
    }
    let mut due = vec![i64::MAX; waits.len()];
    for &member in order.iter().rev() {
        let latest = followers[member].iter().map(|follower| due[*follower] - 1);
        due[member] = latest.chain(pinned.get(&member).copied()).min().unwrap_or(i64::MAX);
    }
    due
}
