//! The loop: it does what a conversation says is due, and logs what came of it.

use std::time::Duration;

use reeve_contracts::episode::TerminalReason;
use reeve_sdl::side_file::Trim;
use reeve_wire::{
    gateway::{Answer as CallAnswer, RefusalCode, ToolInfo},
    runner::{Activity, AgentEvent, MessageSource, ModelCall, ToolOffer, Turn},
};
use serde_json::{Value, json};

use super::{
    context::{self, Opening},
    conversation::{Answer, Conversation, Due, SUBMIT, is_submission},
    history::clipped,
    log::{Contact, Log},
    post, review,
    setup::{Reviewer, Setup},
    trimmer::{Forget, Summarise, Trimmer},
};
use crate::{Agent, Failure, gateway::mask_within};

/// Of an episode whose budget does not say. Refused calls are free, so nothing else would end a model that makes only those.
const USUAL_MODEL_CALLS: u64 = 1000;
const THROTTLED_PAUSE: Duration = Duration::from_secs(2);

pub(super) struct Driver<'a> {
    pub(super) agent: &'a Agent,
    setup: &'a Setup,
    pub(super) log: Log<'a>,
}

/// It only ever fails: with a refusal once the episode is ending, or with a fault.
pub(super) async fn drive(agent: &Agent) -> Result<(), Failure> {
    let setup = Setup::of_agent(agent)?;
    let mut driver = Driver { agent, setup: &setup, log: Log::read(agent, &setup).await? };
    loop {
        agent.unpaused().await?;
        match driver.step().await {
            Err(Failure::Refused(refusal)) if agent.ending().is_none() => {
                return Err(driver.cannot_go_on(refusal.to_string()));
            }
            stepped => stepped?,
        }
    }
}

impl Driver<'_> {
    async fn step(&mut self) -> Result<(), Failure> {
        let mut dues = self.log.conversations.iter().filter_map(|(contact, it)| Some((contact.clone(), it.due()?)));
        let Some((contact, due)) = dues.next() else { return self.take_up_work().await };
        let contact = &contact;
        if let Due::Call { key, reply, call } = due {
            return self.call(contact, &key, reply, call).await;
        }
        let steering = self.agent.steering(self.log.steered as usize).into_iter().zip(self.log.steered + 1..);
        let steering: Vec<_> = steering
            .map(|(text, read)| Turn::Message { source: MessageSource::Steering, text, cursor: Some(read) })
            .collect();
        let conversation = self.conversation(contact);
        let reviewer = self.setup.reviewer.as_ref().filter(|reviewer| conversation.reviews <= reviewer.cycles);
        match (due, reviewer) {
            _ if !steering.is_empty() => Ok(self.log.append(contact, steering).await?),
            (Due::Tell(source, text), _) => Ok(self.log.append(contact, vec![Turn::message(source, text)]).await?),
            (Due::Answer { is_accepted: false, .. }, Some(reviewer)) => {
                self.review(contact, reviewer, "The agent wants to submit that.").await
            }
            (Due::Answer { answer, .. }, _) => self.hand_in(contact, answer).await,
            (_, Some(reviewer)) if conversation.is_stalled() => {
                self.review(contact, reviewer, "The agent keeps making the same calls.").await
            }
            (due, _) => self.take_turn(contact, matches!(due, Due::Ask { may_call: true })).await,
        }
    }

    /// The task, or else the next mail.
    async fn take_up_work(&mut self) -> Result<(), Failure> {
        let (agent, setup) = (self.agent, self.setup);
        let letter = if setup.listens { Some(post::next_letter(agent).await?) } else { None };
        let (contact, mut turns) = (letter.as_ref().map(|letter| letter.contact.clone()), Vec::new());
        if !self.log.conversations.contains_key(&contact) {
            let tools = self.tools().await?;
            turns.push(Turn::Opened {
                parts: agent.while_live(context::assemble(Opening { agent, setup, tools: &tools })).await??,
            });
            turns.push(Turn::Tools { tools: tools.into_iter().map(offer).collect() });
            turns.push(Turn::message(MessageSource::Task, context::task(agent, setup)));
        }
        let mut writes = Vec::from_iter(letter.as_ref().map(|letter| agent.mark_read(letter.cursor)));
        turns.extend(letter.map(|it| Turn::Message {
            source: MessageSource::Mail,
            text: it.text,
            cursor: Some(it.cursor),
        }));
        writes.extend(self.log.stage(&contact, turns)?);
        Ok(agent.write(writes).await?)
    }

    /// A listener's answers go to its contacts, and none of them may end its episode. A stage's answer is its last reply.
    async fn tools(&self) -> Result<Vec<ToolInfo>, Failure> {
        let hidden: &[&str] = match self.agent.assignment() {
            Some(_) => &[SUBMIT, "task"],
            None if self.setup.listens => &[SUBMIT],
            None => &[],
        };
        Ok(self.agent.tools().await?.into_iter().filter(|tool| !hidden.contains(&tool.name.as_str())).collect())
    }

    async fn take_turn(&mut self, contact: &Contact, may_call: bool) -> Result<(), Failure> {
        if self.agent.left().model_calls.is_none() && self.log.replies >= USUAL_MODEL_CALLS {
            let why = format!("it has made {USUAL_MODEL_CALLS} model calls, the most without a `model_calls` budget");
            self.agent.cut_short(TerminalReason::Truncated, why);
        }
        // A workflow's step may narrow them.
        let tools: Vec<_> = self.tools().await?.into_iter().map(offer).collect();
        if tools != self.conversation(contact).offers {
            self.log.append(contact, vec![Turn::Tools { tools }]).await?;
        }
        self.trim(contact).await?;
        let mut request = self.conversation(contact).request();
        request.forbids_calls = !may_call;
        request.json = self.agent.assignment().is_some() && request.tools.is_empty();
        let asked = self.ask(contact, &self.setup.voice, request, None).await?;
        Ok(self.commit(contact, asked, Vec::new()).await?)
    }

    async fn trim(&mut self, contact: &Contact) -> Result<(), Failure> {
        let (conversation, voice) = (self.conversation(contact), &self.setup.voice);
        let (history, fixed) =
            (&conversation.history, conversation.head_tokens() + conversation.history.fixed_tokens());
        let limit = voice.window * 4 / 5 * 1000 / conversation.weigh(1000);
        let Some(room) = limit.checked_sub(fixed) else {
            let (fixed, window) = (conversation.weigh(fixed), voice.window);
            return Err(self.cannot_go_on(format!(
                "its prompt, tools and task take {fixed} tokens, over 80% of a window of {window}"
            )));
        };
        if history.tokens() - history.fixed_tokens() <= room {
            return Ok(());
        }
        let cut = history.cut_to(room);
        let trimmer: &dyn Trimmer = if self.agent.settings().trim == Trim::Summary { &Summarise } else { &Forget };
        let heading = format!("Summary {}.", self.log.summaries + 1);
        let story = (cut.dropped_through > 0).then(|| clipped(&history.narrate(cut.dropped_through), limit * 2 / 3));
        let Some(request) = story.and_then(|story| trimmer.condense(&heading, &story)) else {
            return Ok(self.log.append(contact, vec![cut.entry(None)]).await?);
        };
        let asked = self.ask(contact, voice, request, Some(heading)).await?;
        let trimmed = cut.entry(Some(clipped(&asked.reply.text, room / 4)));
        Ok(self.commit(contact, asked, vec![trimmed]).await?)
    }

    async fn call(&mut self, contact: &Contact, key: &str, reply: u64, call: ModelCall) -> Result<(), Failure> {
        let (ids, mut arguments) =
            ((format!("{}/{key}", self.agent.id()), self.model_call_id(reply)), call.arguments.clone());
        let show = |driver: &Self, activity| driver.show(contact, (&ids.0, &ids.1), activity);
        mask_within(self.agent.scene(), &mut arguments);
        let milestone = (call.tool == "progress").then(|| arguments["summary"].as_str().unwrap_or_default().to_owned());
        show(self, Activity::ToolStart { tool: call.tool.clone(), arguments });
        let (is_error, result) = match is_submission(&call) {
            true => (false, json!({ "note": "Your answer is noted." })),
            false => {
                self.use_tool(&call.tool, call.arguments, key).await.map(|it| (it.refusal().is_some(), it.shown()))?
            }
        };
        self.log
            .append(contact, vec![Turn::Result { call_id: call.id, tool: call.tool.clone(), is_error, result }])
            .await?;
        show(self, Activity::ToolComplete { tool: call.tool, is_error });
        milestone.filter(|_| !is_error).into_iter().for_each(|text| show(self, Activity::Progress { text }));
        Ok(())
    }

    /// Waiting costs less than telling a model to wait.
    async fn use_tool(&self, tool: &str, arguments: Value, key: &str) -> Result<CallAnswer, Failure> {
        loop {
            let answer = self.agent.call(tool, arguments.clone(), Some(key)).await?;
            match answer.refusal().map(|refusal| refusal.code) {
                Some(RefusalCode::Paused) => self.agent.unpaused().await?,
                Some(RefusalCode::RateLimited) => self.agent.while_live(tokio::time::sleep(THROTTLED_PAUSE)).await?,
                _ => return Ok(answer),
            }
        }
    }

    async fn hand_in(&mut self, contact: &Contact, answer: Answer) -> Result<(), Failure> {
        if contact.is_some() {
            let writes = self.log.stage(contact, vec![Turn::Delivered])?;
            return post::answer(self.agent, self.conversation(contact).letter, &answer.text(), writes).await;
        }
        let submitted = self.use_tool(SUBMIT, answer.arguments(), &format!("submit-{}", self.log.next())).await?;
        self.agent.check_live()?;
        let refused =
            Turn::message(MessageSource::Runner, format!("Your submission was refused: {}", submitted.shown()));
        Ok(self.log.append(contact, vec![refused]).await?)
    }

    async fn review(&mut self, contact: &Contact, reviewer: &Reviewer, occasion: &str) -> Result<(), Failure> {
        let conversation = self.log.conversations.get_mut(contact).expect("it is the one that is due");
        let cycle = conversation.reviews + 1;
        let (heading, story) =
            (format!("Review {cycle}."), clipped(&conversation.history.narrate(u64::MAX), reviewer.voice.window / 2));
        // A copy, since only the log may add to the map.
        let character = conversation.mask.clone().hide(&reviewer.character);
        let asked = self
            .ask(contact, &reviewer.voice, review::request(&character, &heading, occasion, &story), Some(heading))
            .await?;
        let verdict = review::verdict(&asked.reply, cycle);
        self.commit(contact, asked, Vec::new()).await?;
        let steering = match verdict.accepted {
            true => None,
            false if cycle <= reviewer.cycles => {
                // The agent is sent back even if its directory is too large to save.
                if let Err(error) = self.agent.checkpoint().await {
                    tracing::warn!(agent = self.agent.id(), "cannot take a checkpoint for its reviewer: {error}");
                }
                Some(review::steering(&verdict))
            }
            false => {
                let trouble = format!("The reviewer still refuses the work: {}", verdict.rationale);
                let answer = self.agent.escalate("review_cycles_exhausted", &trouble).await?;
                answer.map(|text| format!("A person has looked at your work, and says: {text}"))
            }
        };
        let steering = steering.map(|text| Turn::message(MessageSource::Reviewer, text));
        Ok(self.log.append(contact, [Turn::Review(verdict)].into_iter().chain(steering).collect()).await?)
    }

    pub(super) fn conversation(&self, contact: &Contact) -> &Conversation {
        &self.log.conversations[contact]
    }

    /// Ends the episode with no verdict.
    pub(super) fn cannot_go_on(&self, why: String) -> Failure {
        super::give_up(self.agent, why.clone());
        RefusalCode::Unavailable.because(why).into()
    }

    pub(super) fn model_call_id(&self, entry: u64) -> String {
        format!("{}/turn-{entry}", self.agent.id())
    }

    pub(super) fn show(&self, contact: &Contact, (id, parent_id): (&str, &str), activity: Activity) {
        let (agent, id, parent_id) = (self.agent, id.to_owned(), parent_id.to_owned());
        let event =
            AgentEvent { participant: agent.name().to_owned(), contact: contact.clone(), id, parent_id, activity };
        agent.gateway().runners().audience.show(agent.venue().name(), &event);
    }
}

fn offer(tool: ToolInfo) -> ToolOffer {
    ToolOffer { name: tool.name, description: tool.description, schema: tool.input_schema }
}
