//! The server's side of messages.

use serde_json::{Value, json};

use super::{
    heard::{Heard, Line, items, string, text_of},
    performance::{Performance, pieces, signature, written},
};
use crate::Usage;

const ENDINGS: [&str; 3] = ["max_tokens", "tool_use", "end_turn"];

pub(super) fn hear(body: &Value) -> Result<Heard, String> {
    let (mut heard, messages) = Heard::begin(body, "/name")?;
    heard.max_tokens.ok_or("it has no `max_tokens`")?;
    heard.system = text_of(&body["system"]);
    for message in messages {
        let content = &message["content"];
        let of_type = |kind: &'static str| items(content).iter().filter(move |block| block["type"] == kind);
        let mut text = text_of(content);
        if text.trim().is_empty() && of_type("tool_use").chain(of_type("tool_result")).next().is_none() {
            return Err("a message is empty".into());
        }
        match message["role"].as_str() {
            Some("user") => {
                let result =
                    |it: &Value| Line::Result { call: string(&it["tool_use_id"]), text: text_of(&it["content"]) };
                heard.lines.extend(of_type("tool_result").map(result));
                heard.lines.extend((!text.is_empty()).then_some(Line::User(text)));
            }
            Some("assistant") => {
                if of_type("tool_use").any(|call| !call["input"].is_object()) {
                    return Err("a call's `input` is not an object".into());
                }
                text.extend(of_type("tool_use").map(|call| call["input"].to_string()));
                let calls: Vec<_> = of_type("tool_use").map(|call| string(&call["id"])).collect();
                // The thinking behind a call has to come back. That behind a plain answer may be left out.
                let signature = of_type("thinking").next().map(|block| string(&block["signature"]));
                let signature = signature.or_else(|| (!calls.is_empty()).then(String::new));
                heard.lines.push(Line::Assistant { text, calls, signature });
            }
            _ => return Err(format!("a message has the role {}", message["role"])),
        }
    }
    Ok(heard)
}

pub(super) fn whole(it: &Performance<'_>) -> Value {
    message(it, blocks(it), Some(it.ending(ENDINGS)), it.usage)
}

pub(super) fn stream(it: &Performance<'_>) -> Vec<String> {
    let opening = message(it, Vec::new(), None, it.usage.map(|usage| Usage { output: 0, ..usage }));
    let mut events = vec![json!({ "type": "message_start", "message": opening })];
    for (index, mut block) in blocks(it).into_iter().enumerate() {
        let mut deltas = Vec::new();
        for (field, kind, key, empty) in [
            ("thinking", "thinking_delta", "thinking", json!("")),
            ("signature", "signature_delta", "signature", json!("")),
            ("text", "text_delta", "text", json!("")),
            ("input", "input_json_delta", "partial_json", json!({})),
        ] {
            let Some(value) = block.get_mut(field) else { continue };
            let text = written(&std::mem::replace(value, empty));
            let pieces = if field == "signature" { vec![text] } else { pieces(&text) };
            deltas.extend(pieces.into_iter().map(|piece| json!({ "type": kind, key: piece })));
        }
        events.push(json!({ "type": "content_block_start", "index": index, "content_block": block }));
        events.extend(deltas.iter().map(|it| json!({ "type": "content_block_delta", "index": index, "delta": it })));
        events.push(json!({ "type": "content_block_stop", "index": index }));
    }
    let usage = it.usage.map(|usage| json!({ "output_tokens": usage.output }));
    events.push(json!({ "type": "message_delta", "delta": { "stop_reason": it.ending(ENDINGS) }, "usage": usage }));
    events.push(json!({ "type": "message_stop" }));
    events.iter().map(|event| format!("event: {}\ndata: {event}\n\n", string(&event["type"]))).collect()
}

fn blocks(it: &Performance<'_>) -> Vec<Value> {
    let thinking = it.turn.thinking.iter();
    let thinking =
        thinking.map(|text| json!({ "type": "thinking", "thinking": text, "signature": signature(it.number) }));
    let text = (!it.turn.text.is_empty()).then(|| json!({ "type": "text", "text": it.turn.text }));
    let calls =
        it.calls().map(|(id, tool, input)| json!({ "type": "tool_use", "id": id, "name": tool, "input": input }));
    thinking.chain(text).chain(calls).collect()
}

fn message(it: &Performance<'_>, content: Vec<Value>, ending: Option<&str>, usage: Option<Usage>) -> Value {
    let usage = usage.map(|usage| {
        json!({
            "input_tokens": usage.input,
            "cache_read_input_tokens": usage.cached,
            "cache_creation_input_tokens": usage.cache_write,
            "output_tokens": usage.output,
        })
    });
    json!({
        "id": it.id(),
        "type": "message",
        "role": "assistant",
        "model": it.model,
        "content": content,
        "stop_reason": ending,
        "usage": usage,
    })
}
