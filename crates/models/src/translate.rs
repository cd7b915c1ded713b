//! Between our conversations and `genai`'s.

use genai::chat::{
    self, CacheControl, ChatMessage, ChatRequest, ContentPart, CustomPart, MessageContent, StopReason, StreamEnd,
    ToolCall, ToolResponse,
};
use serde_json::{Value, json};

use crate::{Api, Call, Message, Reasoning, Reply, Request, Speech, Usage};

/// Stands for an empty message, which Anthropic's protocol refuses.
const NOTHING: &str = "(empty)";

pub(crate) fn request(api: Api, request: &Request) -> ChatRequest {
    let system = (!request.system.is_empty()).then(|| ChatMessage::system(&request.system));
    let mut messages = Vec::from_iter(system);
    let is_result = |message: &Message| matches!(message, Message::Tool { .. });
    // The results of one turn's calls make one message.
    for group in request.messages.chunk_by(|a, b| is_result(a) && is_result(b)) {
        let content: MessageContent = group.iter().flat_map(|message| parts(api, message)).collect();
        messages.push(match group[0] {
            Message::User { .. } => ChatMessage::user(content),
            Message::Assistant(_) => ChatMessage::assistant(content),
            Message::Tool { .. } => ChatMessage::tool(content),
        });
    }
    // OpenAI's servers cache unasked.
    if api == Api::Anthropic {
        messages.first_mut().into_iter().for_each(end_cached_prefix);
        messages.last_mut().into_iter().for_each(end_cached_prefix);
    }
    let tool =
        |it: &crate::Tool| chat::Tool::new(&*it.name).with_description(&it.description).with_schema(it.schema.clone());
    let mut translated = ChatRequest::new(messages);
    translated.tools = (!request.tools.is_empty()).then(|| request.tools.iter().map(tool).collect());
    translated
}

fn end_cached_prefix(message: &mut ChatMessage) {
    message.options = Some(CacheControl::Ephemeral.into());
}

fn parts(api: Api, message: &Message) -> Vec<ContentPart> {
    let filled = |text: &str| if text.trim().is_empty() { NOTHING } else { text }.to_owned();
    let speech = match message {
        Message::User { text } => return vec![filled(text).into()],
        Message::Tool { call, text } => return vec![ToolResponse::new(call, filled(text)).into()],
        Message::Assistant(speech) => speech,
    };
    let mut parts = Vec::new();
    for reasoning in &speech.reasoning {
        match reasoning {
            Reasoning::Text { signature: None, .. } if api == Api::Anthropic => {}
            Reasoning::Text { text, signature } => {
                parts.extend(signature.clone().map(ContentPart::ThoughtSignature));
                parts.push(ContentPart::ReasoningContent(text.clone()));
            }
            Reasoning::Opaque { block } => parts.push(CustomPart { model_iden: None, data: block.clone() }.into()),
        }
    }
    if speech.calls.is_empty() || !speech.text.trim().is_empty() {
        parts.push(filled(&speech.text).into());
    }
    parts.extend(speech.calls.iter().map(|Call { id, tool, arguments }| {
        // Servers refuse a history with arguments that are no object, even if their own model wrote them.
        let fn_arguments = if arguments.is_object() { arguments.clone() } else { json!({ "malformed": arguments }) };
        ToolCall { call_id: id.clone(), fn_name: tool.clone(), fn_arguments, thought_signatures: None }.into()
    }));
    parts
}

pub(crate) fn reply(end: StreamEnd) -> Reply {
    let (mut speech, mut signature) = (Speech::default(), None);
    for part in end.captured_content.into_iter().flatten() {
        match part {
            ContentPart::Text(text) => speech.text.push_str(&text),
            ContentPart::ThoughtSignature(it) => signature = Some(it),
            ContentPart::ReasoningContent(text) => {
                speech.reasoning.push(Reasoning::Text { text, signature: signature.take() });
            }
            ContentPart::Custom(custom) => speech.reasoning.push(Reasoning::Opaque { block: custom.data }),
            ContentPart::ToolCall(call) => speech.calls.push(self::call(call, &speech.calls)),
            ContentPart::Binary(_) | ContentPart::ToolResponse(_) => {}
        }
    }
    if speech.reasoning.is_empty() {
        speech.reasoning.extend(end.captured_reasoning_content.map(|text| Reasoning::Text { text, signature: None }));
    }
    let is_cut_short = matches!(end.captured_stop_reason, Some(StopReason::MaxTokens(_)));
    Reply { speech, usage: end.captured_usage.and_then(usage), is_cut_short }
}

fn call(ToolCall { call_id, fn_name, fn_arguments, .. }: ToolCall, earlier: &[Call]) -> Call {
    // Some servers give no ids, or the same one twice, and results could then not be told apart.
    let is_distinct = !call_id.is_empty() && earlier.iter().all(|it| it.id != call_id);
    let id = if is_distinct { call_id } else { format!("call_{:016x}", fastrand::u64(..)) };
    let is_absent = matches!(&fn_arguments, Value::String(text) if text.trim().is_empty());
    Call { id, tool: fn_name, arguments: if is_absent { json!({}) } else { fn_arguments } }
}

fn usage(usage: chat::Usage) -> Option<Usage> {
    let count = |tokens: Option<i32>| u64::try_from(tokens?).ok();
    let details = usage.prompt_tokens_details.unwrap_or_default();
    let [cached, cache_write] = [details.cached_tokens, details.cache_creation_tokens].map(|it| count(it).unwrap_or(0));
    // No prompt is empty, so a zero is a server's way of not counting.
    let input = count(usage.prompt_tokens).filter(|&it| it > 0)?.saturating_sub(cached + cache_write);
    Some(Usage { input, cached, cache_write, output: count(usage.completion_tokens)? })
}
