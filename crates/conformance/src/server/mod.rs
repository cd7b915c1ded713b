//! The steps of a case, as requests to a server that has RAES's routes and `POST /plans`.

mod http;
mod operations;
mod plans;
mod send;
mod site;

use std::collections::BTreeMap;

use futures_util::future::try_join_all;
use reeve_client::wire::{ExecRequest, Exit};
use reeve_contracts::{OperationState, Receipt};
use serde::Deserialize;
use serde_json::{Value, json};

pub(crate) use self::site::Site;
use self::{
    http::{Http, Request},
    operations::{Ended, RECEIPT, typed},
    plans::Planned,
    send::Exchange,
};
use crate::{
    halt::{Fault, Halt, Judged, succeeds},
    script::{Edition, Move, NOTHING, Probe, Ran, Stage, Wish},
    suite::Trial,
};

/// `docs/conformance.md` says what each does.
#[derive(Debug, Deserialize)]
#[serde(tag = "do", rename_all = "kebab-case", deny_unknown_fields)]
pub(crate) enum Step {
    Plan(Edition),
    Up(Edition),
    TryUp(Edition),
    Down,
    Settled,
    Run(Probe),
    Need { on: String, program: String },
    Episode(Move),
    Send(Box<Exchange>),
}

/// One case's use of a server.
pub(crate) struct Session<'a> {
    stage: Stage<'a>,
    http: Http,
    is_reeve: bool,
    planned: Option<Planned>,
    /// Each operation that was admitted. One that has no status has not been seen to end.
    operations: Vec<Ended>,
    first_receipts: BTreeMap<String, Receipt>,
}

impl Trial for Session<'_> {
    type Step = Step;

    async fn perform(&mut self, step: Step) -> Judged {
        match step {
            Step::Plan(edition) => self.planned = Some(self.plan(self.stage.wish(&edition)?).await?),
            Step::Up(edition) => self.up(self.stage.wish(&edition)?).await?,
            Step::TryUp(edition) => _ = succeeds(self.up(self.stage.wish(&edition)?).await)?,
            // A case may send its earlier plans again afterwards.
            Step::Down => {
                let earlier = self.planned.take();
                self.up(self.stage.wish(&Edition::of(NOTHING))?).await?;
                self.planned = earlier;
            }
            Step::Settled => self.settled(self.stage.wish(&Edition::default())?).await?,
            Step::Run(probe) => {
                Wish::need_whole(&self.planned.as_ref().map(Planned::waivers).unwrap_or_default())?;
                probe.judge(async |probe| self.run(probe).await).await?;
            }
            Step::Need { on, program } => Probe::need(&on, &program, async |probe| self.run(probe).await).await?,
            Step::Episode(step) => self.make_move(&step).await?,
            Step::Send(step) => self.exchange(*step).await?,
        }
        Ok(())
    }

    async fn clean_up(mut self) -> Judged {
        self.http.patience = self.http.patience.deaf();
        let unchanged = self.recheck_endings().await;
        let emptied = self.empty().await;
        unchanged.and(emptied)
    }
}

impl<'a> Session<'a> {
    pub(crate) fn new(stage: Stage<'a>, site: &Site) -> Self {
        let (planned, operations, first_receipts) = Default::default();
        Self { stage, http: site.http.clone(), is_reeve: site.is_reeve, planned, operations, first_receipts }
    }

    /// Sends a mutation, follows it to its end, and accounts for what it changed.
    async fn mutate(&mut self, request: &Request, copies: usize) -> Judged<Ended> {
        let before = self.http.snapshot().await?;
        let ended = self.submit(request, copies).await?;
        plans::account_for(request, &ended, &before, &self.http.snapshot().await?)?;
        Ok(ended)
    }

    async fn submit(&mut self, request: &Request, copies: usize) -> Judged<Ended> {
        let receipts = try_join_all((0..copies).map(|_| self.http.fetch(request, RECEIPT))).await?;
        let are_one = receipts.iter().all(|receipt| *receipt == receipts[0]);
        Fault::WrongAnswer.unless(are_one, format!("copies of {request} with one key got different receipts"))?;
        let mut ended = Ended { receipt: typed("a receipt", &receipts[0])?, status: None };
        if !ended.receipt.accepted {
            return self.http.check_refusal(&ended.receipt).await.map(|()| ended);
        }
        let is_new = self.operations.iter().all(|earlier| earlier.receipt.operation_id != ended.receipt.operation_id);
        Fault::WrongAnswer.unless(is_new, format!("{request} is a new request, and got an earlier operation's id"))?;
        self.first_receipts.extend(request.key.clone().map(|key| (key, ended.receipt.clone())));
        let recorded = self.operations.push_mut(ended.clone());
        ended.status = Some(self.http.follow(&ended.receipt).await?);
        recorded.clone_from(&ended);
        Ok(ended)
    }

    async fn run(&self, probe: &Probe) -> Judged<Ran> {
        let no_exec = || Halt::Skipped("the server cannot run commands in a node".into());
        if !self.is_reeve {
            return Err(no_exec());
        }
        let (call, mut command) = (format!("`exec` in `{}`", probe.on), ExecRequest::new(probe.argv()));
        command.user.clone_from(&probe.user);
        match self.http.patience.wait(&call, self.http.client.exec_to_end(&probe.on, &command)).await? {
            Ok(ran) => {
                let code = if let Exit::Code(code) = ran.exit { Some(code) } else { None };
                Ok(Ran { code, stdout: ran.stdout.into(), stderr: ran.stderr.into() })
            }
            Err(reeve_client::Error::Refused { status, .. }) if status.as_u16() == 501 => Err(no_exec()),
            Err(error) => Err(http::lost(call, error)),
        }
    }

    /// The state and the history of the case's participant.
    async fn episode(&self) -> Judged<(Value, Vec<Value>)> {
        let (snapshot, participant) = (self.http.snapshot().await?.document, self.stage.participant());
        let history = snapshot["participant_episode_history"][participant.as_str()].as_array().cloned();
        Ok((snapshot["participant_episode_results"][participant.as_str()].clone(), history.unwrap_or_default()))
    }

    fn episode_request(&self, action: &str, body: &Value) -> Request {
        Request::post(format!("/participants/{}/episodes/{action}", self.stage.participant()), body)
    }

    async fn make_move(&mut self, step: &Move) -> Judged {
        // Reeve keeps episodes on every backend, with none of the behaviour that a manifest would have to claim.
        if !self.is_reeve && self.stage.target.manifest().capabilities.participant_runtime.is_none() {
            return Err(Halt::Skipped("the manifest has no participant runtime".into()));
        }
        let (_, before) = self.episode().await?;
        let request = self.episode_request(&step.action, &step.body(&before));
        let ended = self.mutate(&request, 1).await?;
        const REJECTED: &str = "runtime.participant-runtime.rejected";
        if !step.rejected {
            ended.success(&request)?;
        } else if ended.state() != Some(OperationState::Failed) || ended.codes().all(|code| code != REJECTED) {
            return Err(ended.unexpected(Fault::WrongAnswer, &request, &format!("fail with {REJECTED}")));
        }
        let (episode, after) = self.episode().await?;
        step.judge(&before, &episode, &after)
    }

    /// A terminal status never changes, whatever has happened since.
    async fn recheck_endings(&self) -> Judged {
        for Ended { receipt, status } in &self.operations {
            let Some(then) = status else { continue };
            let why = format!("the status of an operation changed after it had ended `{}`", then.state);
            Fault::IllegalTransition.unless(self.http.status(receipt).await? == *then, why)?;
        }
        Ok(())
    }

    async fn empty(&mut self) -> Judged {
        if self.is_reeve {
            // Unlike a plan, this also stops what is under way, and removes what a failed build left.
            let request = Request::new(::http::Method::DELETE, "/scenario");
            self.end_episode().await?;
            self.submit(&request, 1).await?.success(&request)?;
        } else {
            for open in self.operations.iter().filter(|operation| operation.status.is_none()) {
                self.http.follow(&open.receipt).await?;
            }
            self.up(self.stage.wish(&Edition::of(NOTHING))?).await?;
            self.end_episode().await?;
        }
        let snapshot = self.http.snapshot().await?;
        let left = snapshot.payloads().into_keys().next();
        left.map_or(Ok(()), |address| Err(Fault::Leftover.because(format!("the snapshot still holds {address}"))))
    }

    /// RAES has no way to remove an episode.
    async fn end_episode(&mut self) -> Judged {
        if self.episode().await?.0["status"] == "running" {
            self.submit(&self.episode_request("terminate", &json!({})), 1).await?;
        }
        Ok(())
    }
}
