//! The server's side of chat completions.

use serde_json::{Value, json};

use super::{
    heard::{Heard, Line, items, string, text_of},
    performance::{Performance, pieces, written},
};
use crate::Usage;

const ENDINGS: [&str; 3] = ["length", "tool_calls", "stop"];

pub(super) fn hear(body: &Value) -> Result<Heard, String> {
    let (mut heard, messages) = Heard::begin(body, "/function/name")?;
    for message in messages {
        let mut text = text_of(&message["content"]);
        match message["role"].as_str() {
            Some("system" | "developer") => heard.system.push_str(&text),
            Some("user") => heard.lines.push(Line::User(text)),
            Some("tool") => heard.lines.push(Line::Result { call: string(&message["tool_call_id"]), text }),
            Some("assistant") => {
                let calls = items(&message["tool_calls"]);
                text.extend(calls.iter().map(|call| string(&call["function"]["arguments"])));
                let calls = calls.iter().map(|call| string(&call["id"])).collect();
                heard.lines.push(Line::Assistant { text, calls, signature: None });
            }
            _ => return Err(format!("a message has the role {}", message["role"])),
        }
    }
    Ok(heard)
}

pub(super) fn whole(it: &Performance<'_>) -> Value {
    let mut message = json!({ "role": "assistant", "content": it.turn.text });
    if let Some(thinking) = &it.turn.thinking {
        message["reasoning_content"] = json!(thinking);
    }
    if !it.turn.calls.is_empty() {
        message["tool_calls"] = it.calls().map(|(id, tool, arguments)| call(&id, tool, &written(arguments))).collect();
    }
    let choice = json!({ "index": 0, "message": message, "finish_reason": it.ending(ENDINGS) });
    envelope(it, "chat.completion", json!([choice]), it.usage)
}

pub(super) fn stream(it: &Performance<'_>) -> Vec<String> {
    let mut deltas = vec![json!({ "role": "assistant" })];
    let thinking = pieces(it.turn.thinking.as_deref().unwrap_or_default());
    deltas.extend(thinking.iter().map(|piece| json!({ "reasoning_content": piece })));
    deltas.extend(pieces(&it.turn.text).iter().map(|piece| json!({ "content": piece })));
    for (index, (id, tool, arguments)) in it.calls().enumerate() {
        let rest = pieces(&written(arguments)).into_iter().map(|piece| json!({ "function": { "arguments": piece } }));
        for mut part in [call(&id, tool, "")].into_iter().chain(rest) {
            part["index"] = json!(index);
            deltas.push(json!({ "tool_calls": [part] }));
        }
    }
    let chunk = |choices, usage| format!("data: {}\n\n", envelope(it, "chat.completion.chunk", choices, usage));
    let choice = |delta, ending: Option<&str>| json!([{ "index": 0, "delta": delta, "finish_reason": ending }]);
    let mut events: Vec<_> = deltas.into_iter().map(|delta| chunk(choice(delta, None), None)).collect();
    events.push(chunk(choice(json!({}), Some(it.ending(ENDINGS))), None));
    events.extend(it.usage.map(|usage| chunk(json!([]), Some(usage))));
    events.push("data: [DONE]\n\n".into());
    events
}

fn call(id: &str, tool: &str, arguments: &str) -> Value {
    json!({ "id": id, "type": "function", "function": { "name": tool, "arguments": arguments } })
}

fn envelope(it: &Performance<'_>, object: &str, choices: Value, usage: Option<Usage>) -> Value {
    let usage = usage.map(|usage| {
        json!({
            "prompt_tokens": usage.prompt(),
            "completion_tokens": usage.output,
            "total_tokens": usage.total(),
            "prompt_tokens_details": { "cached_tokens": usage.cached, "cache_write_tokens": usage.cache_write },
        })
    });
    json!({ "id": it.id(), "object": object, "created": 0, "model": it.model, "choices": choices, "usage": usage })
}
