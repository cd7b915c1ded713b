//! A conversation's state, as a fold over its entries. A live runner and a resumed one take the same path through it.

use std::collections::VecDeque;

use reeve_models::{Call, Request, Speech, Tool};
use reeve_sdl::side_file::AgentPattern as Choice;
use reeve_wire::runner::{MessageSource, ModelCall, ModelReply, ToolOffer, Turn};
use serde_json::{Value, json};

use super::{
    history::{Cut, History, head_tokens},
    mask::Mask,
    pattern::{Pattern, PlanExecute, React, Reflect, Round, SinglePass},
};

pub(super) const SUBMIT: &str = "submit";
/// This many replies in a row that make the same calls are a stall. As many that are cut short are an answer.
const PATIENCE: u32 = 3;

#[derive(Debug)]
pub(super) struct Conversation {
    choice: Choice,
    pattern: Box<dyn Pattern>,
    /// The instruction of the pattern's that the model was last given.
    instruction: Option<String>,
    pub(super) mask: Mask,
    system: String,
    /// As the gateway offers them.
    pub(super) offers: Vec<ToolOffer>,
    tools: Vec<Tool>,
    /// Of the system prompt and the tools.
    head_tokens: u64,
    pub(super) history: History,
    /// The provider's count of the last prompt, in thousandths of ours, and never under 1,000.
    pub(super) scale: u64,
    /// The last reply's entry, its calls, and those of them that have no result yet.
    reply: u64,
    calls: Vec<ModelCall>,
    unmade: VecDeque<usize>,
    answer: Answer,
    /// A hook's to the last reply, until the model is told.
    objection: Option<String>,
    /// The cursor of the mail that it is answering.
    pub(super) letter: u64,
    repeats: u32,
    cuts: u32,
    pub(super) reviews: u32,
    standing: Standing,
}

/// What the model last put forward as its answer.
#[derive(Debug, Clone)]
pub(super) enum Answer {
    Text(String),
    /// The arguments of its own call of `submit`.
    Submission(Value),
}

impl Answer {
    pub(super) fn arguments(self) -> Value {
        match self {
            Self::Text(text) => json!({ "answer": text }),
            Self::Submission(arguments) => arguments,
        }
    }

    pub(super) fn text(self) -> String {
        let arguments = self.arguments();
        shown(arguments.get("answer").unwrap_or(&arguments))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Standing {
    Open,
    Accepted,
    Delivered,
}

/// What is to happen next.
#[derive(Debug)]
pub(super) enum Due {
    /// `key` is the same after a restart, so the gateway never runs it twice.
    Call {
        key: String,
        reply: u64,
        call: ModelCall,
    },
    Tell(MessageSource, String),
    Ask {
        may_call: bool,
    },
    Answer {
        answer: Answer,
        is_accepted: bool,
    },
}

impl Conversation {
    pub(super) fn new(choice: Choice, mask: Mask) -> Self {
        Self {
            choice,
            pattern: pattern(choice),
            instruction: None,
            mask,
            system: String::new(),
            offers: Vec::new(),
            tools: Vec::new(),
            head_tokens: 0,
            history: History::default(),
            scale: 1000,
            reply: 0,
            calls: Vec::new(),
            unmade: VecDeque::new(),
            answer: Answer::Text(String::new()),
            objection: None,
            letter: 0,
            repeats: 0,
            cuts: 0,
            reviews: 0,
            standing: Standing::Open,
        }
    }

    pub(super) fn absorb(&mut self, sequence: u64, turn: &Turn) {
        match turn {
            Turn::Opened { parts } => {
                self.system = parts.iter().map(|part| self.mask.hide(&part.text)).collect::<Vec<_>>().join("\n\n");
                self.measure_head();
            }
            Turn::Tools { tools } => {
                let tool = |it: &ToolOffer| {
                    Tool::new(&it.name, self.mask.hide(&it.description), self.mask.hide_json(&it.schema))
                };
                (self.tools, self.offers) = (tools.iter().map(tool).collect(), tools.clone());
                self.measure_head();
            }
            Turn::Message { source, text, cursor } => {
                self.letter = cursor.filter(|_| *source == MessageSource::Mail).unwrap_or(self.letter);
                self.hear(sequence, *source, text);
            }
            Turn::Reply(reply) if reply.aside.is_none() => self.say(sequence, reply),
            Turn::Result { result, .. } => {
                self.history.result(shown(&self.mask.hide_json(result)));
                self.unmade.pop_front();
                if self.unmade.is_empty() {
                    self.end_round_of_calls();
                }
            }
            Turn::Trimmed { blanked_through, dropped_through, clipped_to, summary } => {
                let cut = Cut {
                    blanked_through: *blanked_through,
                    dropped_through: *dropped_through,
                    clipped_to: *clipped_to,
                };
                self.history.apply(cut, summary.as_deref().map(|summary| self.mask.hide(summary)));
            }
            Turn::Review(review) => {
                (self.reviews, self.repeats) = (review.cycle_iteration, 0);
                self.standing = if review.accepted { Standing::Accepted } else { Standing::Open };
            }
            Turn::Delivered => (self.standing, self.reviews) = (Standing::Delivered, 0),
            _ => {}
        }
    }

    /// None once its answer is delivered.
    pub(super) fn due(&self) -> Option<Due> {
        if let Some(&index) = self.unmade.front() {
            let key = format!("turn-{}-{index}", self.reply);
            return Some(Due::Call { key, reply: self.reply, call: self.calls[index].clone() });
        }
        if let Some(objection) = &self.objection {
            return Some(Due::Tell(MessageSource::Runner, format!("Your last reply met an objection: {objection}")));
        }
        let prompt = self.pattern.next();
        Some(match self.standing {
            Standing::Delivered => return None,
            Standing::Accepted => Due::Answer { answer: self.answer.clone(), is_accepted: true },
            Standing::Open if self.pattern.done() => Due::Answer { answer: self.answer.clone(), is_accepted: false },
            Standing::Open if self.cuts > 0 && self.history.ends_with_reply() => {
                Due::Tell(MessageSource::Runner, "Your reply was cut off at its limit of tokens. Be briefer.".into())
            }
            Standing::Open => match prompt.instruction.filter(|it| Some(it) != self.instruction.as_ref()) {
                Some(instruction) => Due::Tell(MessageSource::Pattern, instruction),
                None => Due::Ask { may_call: prompt.may_call },
            },
        })
    }

    /// The calls of the last reply that have no result.
    pub(super) fn unmade(&self) -> impl Iterator<Item = &ModelCall> {
        self.unmade.iter().map(|&index| &self.calls[index])
    }

    pub(super) fn is_stalled(&self) -> bool {
        self.repeats >= PATIENCE
    }

    /// That many of our tokens, as the model's window counts them. No tokenizer makes more than one of a byte.
    pub(super) fn weigh(&self, tokens: u64) -> u64 {
        (tokens * self.scale.min(3000)).div_ceil(1000)
    }

    pub(super) fn head_tokens(&self) -> u64 {
        self.head_tokens
    }

    pub(super) fn request(&self) -> Request {
        Request {
            system: self.system.clone(),
            messages: self.history.messages(),
            tools: self.tools.clone(),
            ..Request::default()
        }
    }

    fn measure_head(&mut self) {
        self.head_tokens = head_tokens(&self.system, &self.tools);
    }

    fn hear(&mut self, sequence: u64, source: MessageSource, text: &str) {
        self.history.tell(sequence, source, self.mask.hide(text));
        match source {
            MessageSource::Pattern => self.instruction = Some(text.to_owned()),
            MessageSource::Task | MessageSource::Mail => {
                (self.pattern, self.instruction) = (pattern(self.choice), None);
                self.pattern.start();
            }
            // Whoever sends an agent back to work has not asked for a new plan.
            _ if self.pattern.done() => self.pattern = Box::new(React::default()),
            _ => {}
        }
        self.objection.take_if(|_| source == MessageSource::Runner);
        self.standing = Standing::Open;
    }

    fn say(&mut self, sequence: u64, reply: &ModelReply) {
        let reasoning = reply.reasoning.iter().filter_map(|it| serde_json::from_value(it.clone()).ok()).collect();
        let text = self.mask.hide(&reply.text);
        let calls =
            reply.calls.iter().map(|it| Call::new(&it.id, &it.tool, self.mask.hide_json(&it.arguments))).collect();
        self.history.reply(sequence, Speech { reasoning, text, calls });
        if let Some(usage) = reply.usage.filter(|usage| !usage.is_estimated) {
            self.scale = (usage.prompt().saturating_mul(1000) / reply.context_tokens.max(1)).max(1000);
        }

        let what = |call: &ModelCall| (call.tool.clone(), call.arguments.clone());
        let is_repeat = !reply.calls.is_empty() && reply.calls.iter().map(what).eq(self.calls.iter().map(what));
        self.repeats = if is_repeat { self.repeats + 1 } else { 1 };
        self.cuts = if reply.is_cut_short && reply.calls.is_empty() { self.cuts + 1 } else { 0 };
        (self.reply, self.calls, self.unmade) = (sequence, reply.calls.clone(), (0..reply.calls.len()).collect());
        (self.answer, self.objection) = (Answer::Text(reply.text.clone()), reply.objection.clone());
        if reply.calls.is_empty() && self.cuts.is_multiple_of(PATIENCE) {
            self.cuts = 0;
            self.pattern.on_result(Round::Answered(&reply.text));
        }
    }

    fn end_round_of_calls(&mut self) {
        match self.calls.iter().rfind(|call| is_submission(call)) {
            Some(call) => {
                self.answer = Answer::Submission(call.arguments.clone());
                self.pattern.on_result(Round::Submitted);
            }
            None => self.pattern.on_result(Round::Acted),
        }
    }
}

/// The runner holds such a call back, since the pattern and the reviewer have their say first.
pub(super) fn is_submission(call: &ModelCall) -> bool {
    call.tool == SUBMIT && call.arguments.is_object()
}

/// A result, as the model reads it.
pub(super) fn shown(result: &Value) -> String {
    result.as_str().map_or_else(|| result.to_string(), str::to_owned)
}

fn pattern(choice: Choice) -> Box<dyn Pattern> {
    match choice {
        Choice::SinglePass => Box::new(SinglePass::default()),
        Choice::PlanExecute => Box::new(PlanExecute::default()),
        Choice::Reflect => Box::new(Reflect::default()),
        _ => Box::new(React::default()),
    }
}
