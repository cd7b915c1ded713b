use super::{ARTIFACTS, EVIDENCE, refuses_each};

#[test]
fn evidence_says_what_when_and_how() {
    refuses_each(
        EVIDENCE,
        &[
            ("    source_class: apparatus\n", "", "needs `source_refs` or `source_class`"),
            ("    boundary_kind: perimeter\n", "", "needs `window`"),
            ("    output_contract: log-lines\n", "", "go together"),
            ("field_selectors: [/line]", "field_selectors: [line]", "a JSON pointer"),
            ("trigger_ref: ops", "trigger_ref: load", "cannot be named here"),
        ],
    );
}

#[test]
fn an_observation_rule_selects_what_exists() {
    refuses_each(
        EVIDENCE,
        &[
            ("scope: /nodes/db", "scope: /nodes/cache", "nothing at this pointer"),
            ("excluded_scopes: [/nodes/lan", "excluded_scopes: [/content", "a part of `semantic_scope`"),
            (
                "        coverage_profile: sampled\n        max_items: 100\n",
                "",
                "needs a selector with a `coverage_profile`",
            ),
            (", export: forbid, prohibited_stages: [export]", "", "decides nothing"),
            ("purpose: operational", "purpose: Operational", "`purpose` must be"),
        ],
    );
}

#[test]
fn an_artifact_requirement_is_as_narrow_as_it_says() {
    refuses_each(
        ARTIFACTS,
        &[
            ("name: web-image", "name: other-image", "those of its `exact_artifact`"),
            ("mechanism: exact-artifact", "mechanism: published-candidate", "permits only"),
            ("explicitness: constrained", "explicitness: open", "takes no constraints"),
            ("explicitness: open", "explicitness: constrained", "needs a constraint"),
            ("locked_input_ids: [base]", "locked_input_ids: [top]", "one of the `locked_inputs`"),
            ("x-shop:mirror", "mirror", "`x-OWNER:TERM`"),
        ],
    );
}
