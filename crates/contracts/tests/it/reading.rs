//! Rules that hold however a document is read.

use proptest::prelude::*;
use reeve_contracts::{DateTime, Diagnostic, plan::OrchestrationPlan, strict};
use serde_json::{Value, json};

#[test]
fn a_plan_keeps_its_invariants_when_plain_serde_reads_it() {
    let error = serde_json::from_value::<OrchestrationPlan>(json!({"startup_order": ["orchestration.story.a"]}));
    assert_eq!(error.unwrap_err().to_string(), "`startup_order`: an address has no operation");
}

#[test]
fn an_integer_too_large_for_a_digest_is_refused_and_a_float_or_a_string_is_not() {
    let reads = |number: &str| strict::from_slice::<Value>(format!(r#"{{"n": [{number}]}}"#).as_bytes()).is_ok();
    for number in ["9007199254740992", "100000000000000000000000", "-9223372036854775809"] {
        assert!(!reads(number), "{number}");
    }
    let quoted = r#""\"100000000000000000000000\\", "100000000000000000000000""#;
    for number in ["9007199254740991", "1e23", "100000000000000000000000.0", "0.100000000000000000000001", quoted] {
        assert!(reads(number), "{number}");
    }
}

#[test]
fn a_date_and_time_is_rfc_3339_and_no_other_iso_form() {
    for text in ["2026-01-02T03:04:05Z", "2026-01-02t03:04:05.25+01:00"] {
        assert_eq!(text.parse::<DateTime>().unwrap().as_str(), text);
    }
    for text in
        ["", "2026-01-02", "2026-01-02T03:04:05", "2026-01-02 03:04:05Z", "2026-01-02T03:04Z", "20260102T030405Z"]
    {
        assert!(text.parse::<DateTime>().is_err(), "{text}");
    }
}

proptest! {
    #[test]
    fn any_diagnostic_can_be_made_portable(name in ".{0,200}", address in "[a/~.é]{0,9}", message in ".{0,600}") {
        let portable = Diagnostic::error(&name, &name, address, message).portable();
        prop_assert_eq!(portable.check_portable(), Ok(()));
        prop_assert_eq!(portable.clone().portable(), portable);
    }
}
