//! What the model sees of a conversation, and how that is cut down to fit its window.

use reeve_models::{Message, Request, Speech, Tool};
use reeve_wire::runner::{MessageSource, Turn};

/// Real tokenizers give about 4 for prose, and nearer 3 for code and JSON.
const BYTES_PER_TOKEN: u64 = 3;
/// What a protocol puts around a message or a call.
const FRAME_TOKENS: u64 = 6;
const BLANK: &str = "[output removed to save room]";

pub(super) fn tokens(text: &str) -> u64 {
    (text.len() as u64).div_ceil(BYTES_PER_TOKEN) + FRAME_TOKENS
}

pub(super) fn speech_tokens(speech: &Speech) -> u64 {
    let calls = speech.calls.iter().map(|call| tokens(&call.tool) + tokens(&call.arguments.to_string()));
    tokens(&speech.text) + speech.thinking().len() as u64 / BYTES_PER_TOKEN + calls.sum::<u64>()
}

/// Of a system prompt and tools.
pub(super) fn head_tokens(system: &str, tools: &[Tool]) -> u64 {
    let tool = |it: &Tool| tokens(&it.name) + tokens(&it.description) + tokens(&it.schema.to_string());
    tokens(system) + tools.iter().map(tool).sum::<u64>()
}

pub(super) fn request_tokens(request: &Request) -> u64 {
    let message = |it: &Message| match it {
        Message::Assistant(speech) => speech_tokens(speech),
        Message::User { text } | Message::Tool { text, .. } => tokens(text),
    };
    head_tokens(&request.system, &request.tools) + request.messages.iter().map(message).sum::<u64>()
}

/// Keeps the head and the tail of a text, in at most about that many tokens.
pub(super) fn clipped(text: &str, tokens: u64) -> String {
    const MARK: &str = "\n[… cut to save room …]\n";
    let bytes = usize::try_from(tokens.saturating_mul(BYTES_PER_TOKEN)).unwrap_or(usize::MAX);
    if text.len() <= bytes.max(MARK.len()) {
        return text.to_owned();
    }
    let half = bytes.saturating_sub(MARK.len()) / 2;
    format!("{}{MARK}{}", &text[..text.floor_char_boundary(half)], &text[text.ceil_char_boundary(text.len() - half)..])
}

#[derive(Debug, Clone, Default)]
pub(super) struct History {
    items: Vec<Item>,
    /// Stands for all that was dropped.
    summary: Option<String>,
    /// The place of that, among the items, if any was.
    gap_after: Option<u64>,
}

#[derive(Debug, Clone)]
struct Item {
    sequence: u64,
    body: Body,
}

/// A call and its result are in one item, so nothing can part them.
#[derive(Debug, Clone)]
enum Body {
    Told(MessageSource, String),
    Round { speech: Speech, speech_tokens: u64, results: Vec<String> },
}

/// The numbers are those of the transcript's entries.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Cut {
    pub(super) blanked_through: u64,
    pub(super) dropped_through: u64,
    pub(super) clipped_to: Option<u64>,
}

impl Cut {
    pub(super) fn entry(self, summary: Option<String>) -> Turn {
        let Self { blanked_through, dropped_through, clipped_to } = self;
        Turn::Trimmed { blanked_through, dropped_through, clipped_to, summary }
    }
}

impl History {
    pub(super) fn tell(&mut self, sequence: u64, source: MessageSource, text: String) {
        self.items.push(Item { sequence, body: Body::Told(source, text) });
    }

    pub(super) fn reply(&mut self, sequence: u64, speech: Speech) {
        let body = Body::Round { speech_tokens: speech_tokens(&speech), speech, results: Vec::new() };
        self.items.push(Item { sequence, body });
    }

    /// Of the first call that has none.
    pub(super) fn result(&mut self, text: String) {
        if let Some(Item { body: Body::Round { results, .. }, .. }) = self.items.last_mut() {
            results.push(text);
        }
    }

    pub(super) fn ends_with_reply(&self) -> bool {
        self.items.last().is_some_and(|item| matches!(item.body, Body::Round { .. }))
    }

    pub(super) fn tokens(&self) -> u64 {
        self.items.iter().map(Item::tokens).sum::<u64>() + self.gap().map_or(0, |it| tokens(&it))
    }

    /// Of what no cut takes away.
    pub(super) fn fixed_tokens(&self) -> u64 {
        self.items.iter().filter(|item| item.is_fixed()).map(Item::tokens).sum()
    }

    /// The least cut that leaves a third of the room free, so that the prompt's start then stays cached for a while.
    /// `room` is for what is not fixed.
    pub(super) fn cut_to(&self, room: u64) -> Cut {
        let (mut cut, target) = (Cut::default(), room * 2 / 3);
        let mut size = self.tokens() - self.fixed_tokens();
        let newest = self.items.iter().rposition(|item| matches!(item.body, Body::Round { .. })).unwrap_or(0);
        let (in_hand, old) = (self.in_hand(), &self.items[..newest]);
        for item in old {
            if size > target && item.blank_saving() > 0 {
                (size, cut.blanked_through) = (size - item.blank_saving(), item.sequence);
            }
        }
        for item in old.iter().filter(|item| item.may_drop(in_hand)) {
            if size > target {
                (size, cut.dropped_through) = (size - (item.tokens() - item.blank_saving()), item.sequence);
            }
        }
        if size > room {
            let mut rest = self.clone();
            rest.apply(cut, None);
            let texts: Vec<u64> = rest.items.iter_mut().flat_map(Item::clippable).map(|text| tokens(text)).collect();
            match target.checked_sub(size.saturating_sub(texts.iter().sum())) {
                Some(left) => cut.clipped_to = Some((left / texts.len().max(1) as u64).saturating_sub(FRAME_TOKENS)),
                // The model's own last words are too long.
                None => (cut.dropped_through, cut.clipped_to) = (self.items[newest].sequence, Some(target)),
            }
        }
        cut
    }

    pub(super) fn apply(&mut self, cut: Cut, summary: Option<String>) {
        for item in self.items.iter_mut().filter(|item| item.sequence <= cut.blanked_through) {
            if let Body::Round { results, .. } = &mut item.body {
                results.iter_mut().filter(|it| it.len() > BLANK.len()).for_each(|it| *it = BLANK.into());
            }
        }
        let (in_hand, before) = (self.in_hand(), self.items.len());
        self.items.retain(|item| item.sequence > cut.dropped_through || !item.may_drop(in_hand));
        if self.items.len() < before {
            (self.gap_after, self.summary) = (Some(cut.dropped_through), summary.or(self.summary.take()));
        }
        if let Some(tokens) = cut.clipped_to {
            self.items.iter_mut().flat_map(Item::clippable).for_each(|text| *text = clipped(text, tokens));
        }
    }

    pub(super) fn messages(&self) -> Vec<Message> {
        let mut messages = Vec::new();
        let (before, after) = self.items.split_at(self.items.partition_point(|it| Some(it.sequence) <= self.gap_after));
        let gap = self.gap().map(|text| Body::Told(MessageSource::Runner, text));
        for body in before.iter().map(|it| &it.body).chain(&gap).chain(after.iter().map(|it| &it.body)) {
            match (body, messages.last_mut()) {
                // Some servers refuse two messages of the user's in a row.
                (Body::Told(_, more), Some(Message::User { text })) => text.extend(["\n\n", more]),
                (Body::Told(_, text), _) => messages.push(Message::User { text: text.clone() }),
                (Body::Round { speech, results, .. }, _) => {
                    messages.push(Message::Assistant(speech.clone()));
                    let answered = speech.calls.iter().zip(results);
                    messages.extend(
                        answered.map(|(call, text)| Message::Tool { call: call.id.clone(), text: text.clone() }),
                    );
                }
            }
        }
        messages
    }

    /// As prose, up to that entry, for another model to read.
    pub(super) fn narrate(&self, through: u64) -> String {
        let mut lines = Vec::from_iter(self.summary.as_ref().map(|summary| format!("Earlier, in summary: {summary}")));
        for item in self.items.iter().take_while(|item| item.sequence <= through) {
            match &item.body {
                Body::Told(_, text) => lines.push(format!("Told: {text}")),
                Body::Round { speech, results, .. } => {
                    lines.extend((!speech.text.is_empty()).then(|| format!("Agent: {}", speech.text)));
                    let calls = speech.calls.iter().zip(results);
                    lines.extend(
                        calls.map(|(it, result)| format!("Call: {} {}\nResult: {result}", it.tool, it.arguments)),
                    );
                }
            }
        }
        lines.join("\n\n")
    }

    fn gap(&self) -> Option<String> {
        self.gap_after.map(|_| match &self.summary {
            Some(summary) => format!("[Earlier turns were removed to save room. In summary:]\n{summary}"),
            None => "[Earlier turns were removed to save room.]".into(),
        })
    }

    /// The entries of the mail and the instruction that are being acted on.
    fn in_hand(&self) -> [Option<u64>; 2] {
        let last = |wanted| self.items.iter().rfind(|it| matches!(it.body, Body::Told(source, _) if source == wanted));
        [MessageSource::Mail, MessageSource::Pattern].map(|source| last(source).map(|item| item.sequence))
    }
}

impl Item {
    fn tokens(&self) -> u64 {
        match &self.body {
            Body::Told(_, text) => tokens(text),
            Body::Round { speech_tokens, results, .. } => {
                speech_tokens + results.iter().map(|it| tokens(it)).sum::<u64>()
            }
        }
    }

    fn blank_saving(&self) -> u64 {
        match &self.body {
            Body::Told(..) => 0,
            Body::Round { results, .. } => results.iter().map(|it| tokens(it).saturating_sub(tokens(BLANK))).sum(),
        }
    }

    fn is_fixed(&self) -> bool {
        matches!(self.body, Body::Told(MessageSource::Task | MessageSource::Steering | MessageSource::Reviewer, _))
    }

    fn may_drop(&self, in_hand: [Option<u64>; 2]) -> bool {
        !self.is_fixed() && !in_hand.contains(&Some(self.sequence))
    }

    fn clippable(&mut self) -> &mut [String] {
        match &mut self.body {
            Body::Told(MessageSource::Mail, text) => std::slice::from_mut(text),
            Body::Told(..) => &mut [],
            Body::Round { results, .. } => results,
        }
    }
}
