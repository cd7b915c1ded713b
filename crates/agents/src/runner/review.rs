//! What a reviewer is asked, and what is made of its answer.

use reeve_models::{Message, Request, Tool};
use reeve_wire::runner::{ModelReply, Review};
use serde_json::{Value, json};

const VERDICT: &str = "verdict";
const DUTY: &str = "You review another agent's work, as the person who asked for it would. You cannot run anything. \
    Judge only by what its calls and their results show, and not by what it claims. Answer by calling `verdict`.";

/// `occasion` says why there is a review, and `story` is the conversation so far.
pub(super) fn request(character: &str, heading: &str, occasion: &str, story: &str) -> Request {
    let modes = schemars::schema_for!(reeve_wire::runner::ExhaustionMode);
    let schema = json!({
        "type": "object",
        "required": ["accepted", "rationale"],
        "properties": {
            "accepted": { "type": "boolean", "description": "False sends the agent back to work." },
            "rationale": { "type": "string" },
            "required_artifacts": { "type": "array", "items": { "type": "string" }, "description": "What must exist before you accept." },
            "exhaustion_mode": { "type": "string", "enum": modes.get("enum"), "description": "Why the agent stopped short." },
        },
    });
    Request {
        system: format!("{character}\n\n{DUTY}").trim().to_owned(),
        messages: vec![Message::User { text: format!("{heading}\n\n{story}\n\n{occasion}") }],
        tools: vec![Tool::new(VERDICT, "Accepts the work, or sends it back.", schema)],
        ..Request::default()
    }
}

/// An answer that cannot be read is no acceptance.
pub(super) fn verdict(reply: &ModelReply, cycle_iteration: u32) -> Review {
    let called = reply.calls.iter().find(|call| call.tool == VERDICT).map(|call| call.arguments.clone());
    let written = || serde_json::from_str(reply.text.get(reply.text.find('{')?..=reply.text.rfind('}')?)?).ok();
    let said: Value = called.or_else(written).unwrap_or_default();
    let artifacts = said["required_artifacts"].as_array().into_iter().flatten();
    Review {
        cycle_iteration,
        accepted: said["accepted"] == true,
        rationale: said["rationale"].as_str().unwrap_or(&reply.text).to_owned(),
        required_artifacts: artifacts.filter_map(|it| Some(it.as_str()?.to_owned())).collect(),
        exhaustion_mode: serde_json::from_value(said["exhaustion_mode"].clone()).unwrap_or_default(),
    }
}

pub(super) fn steering(review: &Review) -> String {
    let Review { cycle_iteration, required_artifacts, rationale, exhaustion_mode, .. } = review;
    let fields = json!({
        "cycle_iteration": cycle_iteration,
        "rationale": rationale,
        "required_artifacts": required_artifacts,
        "exhaustion_mode": exhaustion_mode,
    });
    format!("A reviewer sends your work back. Carry on until this is met: {fields}")
}
