//! One call of a model: hooked, paid for, shown as it streams, and recorded.

use reeve_contracts::episode::TerminalReason;
use reeve_engine::Error;
use reeve_models::{Piece, Reply, Request, Usage};
use reeve_sdl::side_file::HookPoint;
use reeve_wire::{
    gateway::RefusalCode,
    runner::{Activity, ModelCall, ModelReply, ModelUsage, Turn},
};
use serde_json::json;

use super::{
    driver::Driver,
    history::{request_tokens, speech_tokens},
    log::Contact,
    setup::Voice,
};
use crate::{Failure, Reservation};

/// A budget that leaves less for the reply is spent.
const FEWEST_TOKENS: u64 = 16;

/// A reply that is not yet on record.
pub(super) struct Asked {
    pub(super) reply: ModelReply,
    reservation: Reservation,
}

impl Driver<'_> {
    /// `aside` is the heading of a request that is no turn of the conversation.
    pub(super) async fn ask(
        &self,
        contact: &Contact,
        voice: &Voice,
        mut request: Request,
        aside: Option<String>,
    ) -> Result<Asked, Failure> {
        let (agent, conversation) = (self.agent, self.conversation(contact));
        let context_tokens = request_tokens(&request);
        let scale = if aside.is_none() { conversation.scale } else { 1000 };
        let input = context_tokens.saturating_mul(scale).div_ceil(1000);
        let room =
            voice.window.saturating_sub(if aside.is_none() { conversation.weigh(context_tokens) } else { input });
        let left = agent.left();
        let affordable = [
            left.tokens.map(|tokens| tokens.saturating_sub(input)),
            left.micro_usd.map(|money| voice.output_for(money.saturating_sub(voice.ceiling(input, 0)))),
        ];
        let wanted = voice.max_tokens.min(room).max(1);
        let max_tokens = affordable.into_iter().flatten().fold(wanted, u64::min).max(FEWEST_TOKENS.min(wanted));
        (request.max_tokens, request.temperature) = (max_tokens.try_into().unwrap_or(u32::MAX), voice.temperature);

        let before = agent
            .while_live(agent.hooks(
                HookPoint::PreModel,
                &voice.name,
                || json!({ "model": voice.name, "request": request }),
            ))
            .await?;
        if let Some(objection) = before.objection {
            agent.cut_short(TerminalReason::Interrupted, format!("its prompt was withheld: {objection}"));
            return Err(RefusalCode::HookRejected.because(objection).into());
        }
        let reservation = agent.reserve(input.saturating_add(max_tokens), voice.ceiling(input, max_tokens)).await?;
        let Reply { speech, usage: counted, is_cut_short } =
            self.stream(contact, voice, &request, aside.is_none()).await?;

        let usage = counted.unwrap_or_else(|| Usage::new(input, speech_tokens(&speech).min(max_tokens)));
        let (Usage { input, cached, cache_write, output }, mask) = (usage, &conversation.mask);
        let call =
            |it: reeve_models::Call| ModelCall { arguments: mask.reveal_json(&it.arguments), id: it.id, tool: it.tool };
        let mut reply = ModelReply {
            aside,
            model: voice.name.clone(),
            reasoning: speech.reasoning.iter().map(|block| json!(block)).collect(),
            text: mask.reveal(&speech.text),
            calls: speech.calls.into_iter().map(call).collect(),
            is_cut_short,
            context_tokens,
            usage: Some(ModelUsage {
                input,
                cached,
                cache_write,
                output,
                is_estimated: counted.is_none(),
                micro_usd: voice.cost(usage),
            }),
            objection: None,
            warnings: before.warnings,
        };
        // The reply is paid for, so it is recorded even if the episode ends during the hooks.
        let after = agent
            .while_live(agent.hooks(
                HookPoint::PostModel,
                &voice.name,
                || json!({ "model": voice.name, "reply": reply }),
            ))
            .await;
        let after = after.unwrap_or_default();
        reply.objection = after.objection;
        reply.warnings.extend(after.warnings);
        Ok(Asked { reply, reservation })
    }

    /// Charges the reply and logs it, with what follows from it, in one transaction.
    pub(super) async fn commit(
        &mut self,
        contact: &Contact,
        Asked { reply, reservation }: Asked,
        then: Vec<Turn>,
    ) -> Result<(), Error> {
        let usage = reply.usage.unwrap_or_default();
        let activity = Activity::Model {
            model: reply.model.clone(),
            text: self.agent.scene().mask(&reply.text),
            usage: reply.usage,
        };
        let id = self.model_call_id(self.log.next());
        let writes = self.log.stage(contact, [Turn::Reply(reply)].into_iter().chain(then).collect())?;
        reservation.commit(usage.prompt().saturating_add(usage.output), usage.micro_usd.unwrap_or(0), writes).await?;
        self.show(contact, (&id, self.agent.episode_id()), activity);
        Ok(())
    }

    async fn stream(
        &self,
        contact: &Contact,
        voice: &Voice,
        request: &Request,
        is_shown: bool,
    ) -> Result<Reply, Failure> {
        let (id, mask, scene) =
            (self.model_call_id(self.log.next()), &self.conversation(contact).mask, self.agent.scene());
        let show = |activity| self.show(contact, (&id, self.agent.episode_id()), activity);
        let show_text = |text: String, wrap: fn(String) -> Activity| {
            if is_shown && !text.is_empty() {
                show(wrap(scene.mask(&text)));
            }
        };
        let (token, thinking): (fn(_) -> _, fn(_) -> _) =
            (|text| Activity::Token { text }, |text| Activity::Thinking { text });
        let (mut said, mut thought) = (String::new(), String::new());
        let mut watcher = |piece: Piece<'_>| match piece {
            Piece::Text(piece) => {
                show_text(mask.reveal(&std::mem::take(&mut thought)), thinking);
                show_text(mask.reveal_piece(&mut said, piece), token);
            }
            Piece::Thinking(piece) => show_text(mask.reveal_piece(&mut thought, piece), thinking),
            Piece::Retry { pause, why } => {
                (said, thought) = Default::default();
                show(Activity::Progress { text: scene.mask(&format!("trying the model again in {pause:.1?}: {why}")) });
            }
        };
        let reply = self.agent.while_live(voice.model.reply(request, &mut watcher)).await?;
        show_text(mask.reveal(&thought), thinking);
        show_text(mask.reveal(&said), token);
        reply.map_err(|error| self.cannot_go_on(scene.mask(&error.to_string())))
    }
}
