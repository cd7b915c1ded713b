use super::{VARIATION, changed, errors, refuses_each};

#[test]
fn a_domain_fits_what_it_varies() {
    refuses_each(
        VARIATION,
        &[
            (", upper_closed: false", "", "not all among the variable's `allowed_values`"),
            ("lower: 1, upper: 4", "lower: 3, lower_closed: false, upper: 4", "is empty"),
            ("values: [light, dark]", "values: [light, 2]", "not of the variable's type"),
            ("unit: multiplier", "unit: seconds", "is `multiplier`"),
        ],
    );
}

#[test]
fn every_candidate_gives_a_valid_scenario() {
    refuses_each(
        VARIATION,
        &[
            ("allowed_refs: [web, spare]", "allowed_refs: [web, ops]", "not declared in `nodes`"),
            ("reference: spare", "reference: lan", "with this choice the scenario is invalid"),
            ("reference: spare", "reference: web", "another member has this reference"),
        ],
    );
}

#[test]
fn every_member_can_be_chosen() {
    refuses_each(
        VARIATION,
        &[
            ("members: [cached]}]}", "members: [cached, proxied]}]}", "no valid set of choices has this member"),
            ("members: [cached]}]}", "members: [stale]}]}", "has no member `stale`"),
            (
                "a: {reference: morning}",
                "a: {reference: morning, excludes: [{point: agenda, members: [b]}]}",
                "no set of choices",
            ),
            ("maximum: 1", "maximum: 3", "more than there are members"),
        ],
    );
}

#[test]
fn an_order_is_accepted_exactly_when_some_permutation_fits() {
    const PERMUTATIONS: [&str; 6] = ["abc", "acb", "bac", "bca", "cab", "cba"];
    const EDGES: [(char, char); 4] = [('a', 'b'), ('b', 'c'), ('c', 'a'), ('c', 'b')];
    for subset in 0..1 << EDGES.len() {
        let edges: Vec<_> = (0..EDGES.len()).filter(|bit| subset >> bit & 1 == 1).map(|bit| EDGES[bit]).collect();
        let precedence: Vec<_> = edges.iter().map(|(x, y)| format!("{{before: {x}, after: {y}}}")).collect();
        let text = changed(VARIATION, "{before: a, after: b}", &precedence.join(", "));
        for position in 0..3 {
            let fits = |order: &&str| {
                order.find('b') == Some(position) && edges.iter().all(|(x, y)| order.find(*x) < order.find(*y))
            };
            let found = errors(&changed(&text, "{b: 1}", &format!("{{b: {position}}}")));
            assert_eq!(found.is_empty(), PERMUTATIONS.iter().any(fits), "{edges:?}, b at {position}: {found:?}");
        }
    }
}
