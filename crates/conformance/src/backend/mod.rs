//! The steps of a case, as calls to a backend.

mod calls;
mod components;
mod draft;
mod lab;
mod looks;
mod work;

use std::{
    collections::BTreeMap,
    panic::{AssertUnwindSafe, catch_unwind},
    path::Path,
    sync::Arc,
};

use reeve_backend::{Backend, Change, Report, Scope, WholePlan};
use reeve_contracts::{Address, Domain, Target};
use serde::Deserialize;

use self::{calls::Calls, lab::Lab, looks::Sight, work::Nodes};
use crate::{
    Error,
    halt::{Fault, Halt, Judged, Patience, succeeds},
    script::{Edition, Move, NOTHING, Probe, Stage, Wish},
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
    Again,
    Repair,
    Crash { after: Moment, edition: Option<u8> },
    Lose,
    Discard,
    See { it: Sight, edition: Option<u8> },
    TakeOver,
    ActAsFormerOwner,
    Enter { scope: Neighbour },
    Run(Probe),
    Need { on: String, program: String },
    NeedOwn { component: Domain },
    Verdict { objective: Address, is_not: bool },
    Episode(Move),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Moment {
    Intent,
    Apply,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Neighbour {
    Own,
    /// Another environment of the same store.
    Sibling,
    /// The environment of the same name in another store.
    Stranger,
}

pub(crate) fn target_of(backend: &dyn Backend) -> Result<Target, Error> {
    catch_unwind(AssertUnwindSafe(|| backend.target())).map_err(|_| Error::NoManifest("`target` panicked".into()))
}

/// One case's scopes of a backend.
pub(crate) struct Bench<'a> {
    stage: Stage<'a>,
    backend: Arc<dyn Backend>,
    scratch: &'a Path,
    patience: Patience,
    labs: BTreeMap<Neighbour, Lab>,
    current: Neighbour,
    /// The last report on the case's participant.
    episode: Option<Report>,
}

impl<'a> Bench<'a> {
    pub(crate) fn new(stage: Stage<'a>, backend: Arc<dyn Backend>, scratch: &'a Path, patience: Patience) -> Self {
        Self { stage, backend, scratch, patience, labs: BTreeMap::new(), current: Neighbour::Own, episode: None }
    }
}

impl Trial for Bench<'_> {
    type Step = Step;

    async fn perform(&mut self, step: Step) -> Judged {
        let Self { stage, backend, scratch, patience, labs, current, episode } = self;
        let lab = labs.entry(*current).or_insert_with(|| {
            let store = format!("{}{:x}", stage.nonce, u8::from(*current == Neighbour::Stranger));
            let environment = if *current == Neighbour::Sibling { "sibling" } else { "conformance" };
            let scope = Scope::new(&store, environment, 1, scratch.join(&store).join(environment));
            Lab::new(Calls { backend: backend.clone(), scope, patience: patience.clone() })
        });
        let wish = |edition: Edition| stage.wish(&edition).map(Arc::new);
        match step {
            Step::Plan(edition) => plan(lab, wish(edition)?).await?,
            Step::Up(edition) => lab.up(wish(edition)?, None).await?,
            Step::TryUp(edition) => _ = succeeds(lab.up(wish(edition)?, None).await)?,
            Step::Down => lab.up(wish(Edition::of(NOTHING))?, None).await?,
            Step::Settled => settled(lab).await?,
            Step::Again => lab.converge(lab.latest()?).await?,
            Step::Repair => lab.up(lab.latest()?.wish.clone(), Some("the suite asks for a repair")).await?,
            Step::Crash { after, edition } => crash(lab, wish(Edition::numbered(edition))?, after).await?,
            Step::Lose => _ = lab.calls.provision(&lab.latest()?.deletion_of(lab.subject()?), Nodes::Started).await?,
            Step::Discard => discard(lab).await?,
            Step::See { it, edition: None } => lab.expect(lab.subject()?.latest(), it, "was tampered with").await?,
            Step::See { it, edition } => see_other(lab, wish(Edition::numbered(edition))?, it).await?,
            Step::TakeOver => lab.calls.scope.fence += 1,
            Step::ActAsFormerOwner => act_as_former_owner(lab).await?,
            Step::Enter { scope } => *current = scope,
            Step::Run(probe) => {
                Wish::need_whole(&lab.latest()?.waivers)?;
                probe.judge(async |probe| lab.calls.run(probe).await).await?;
            }
            Step::Need { on, program } => Probe::need(&on, &program, async |probe| lab.calls.run(probe).await).await?,
            Step::NeedOwn { component } => lab.need_own(component)?,
            Step::Verdict { objective, is_not } => lab.check_verdict(objective, is_not).await?,
            Step::Episode(step) => lab.make_move(stage.participant(), episode, &step).await?,
        }
        Ok(())
    }

    async fn clean_up(mut self) -> Judged {
        let (nothing, mut judged) = (Arc::new(self.stage.wish(&Edition::of(NOTHING))?), Ok(()));
        for lab in self.labs.values_mut() {
            judged = judged.and(lab.clean_up(nothing.clone()).await);
        }
        judged
    }
}

async fn plan(lab: &Lab, wish: Arc<Wish>) -> Judged {
    for intent in lab.draft(wish, None).await?.intents() {
        lab.expect(intent, Sight::Absent, "was never made").await?;
    }
    lab.inspect_vacant("before any `begin` or `apply`").await
}

async fn settled(lab: &Lab) -> Judged {
    let latest = lab.latest()?;
    lab.inspect(&latest).await?;
    let draft = lab.draft(latest.wish.clone(), None).await?;
    draft.intents().next().map_or(Ok(()), |intent| {
        let address = &intent.resource.address;
        Err(Fault::Unstable.because(format!("nothing was edited, yet `prepare` changes {address} or its binding")))
    })
}

async fn crash(lab: &mut Lab, wish: Arc<Wish>, after: Moment) -> Judged {
    let draft = lab.draft(wish, None).await?;
    lab.intend(&draft);
    if after == Moment::Apply {
        lab.begin(&draft).await?;
        lab.calls.provision(&draft.work, Nodes::LeftUnstarted).await?;
    }
    Ok(())
}

async fn discard(lab: &Lab) -> Judged {
    for _twice in 0..2 {
        let address = lab.subject()?.latest().resource.address.clone();
        let call = format!("`discard` of {address}");
        lab.calls.ask(call, async move |backend, scope| backend.discard(&scope, &address).await).await?.or_skip()?;
    }
    Ok(())
}

/// Asks about the subject as another edition would have it.
async fn see_other(lab: &Lab, other: Arc<Wish>, sight: Sight) -> Judged {
    let draft = lab.draft(other, None).await?;
    let subject = draft.wish.subject()?;
    let intent = draft.intents().find(|intent| intent.resource.address == *subject);
    let intent = intent.ok_or_else(|| Fault::CaseInvalid.because("the two editions have the same subject"))?;
    lab.expect(intent, sight, "was built otherwise").await
}

/// Builds and deletes must be refused. `release` may have nothing to do, so only what it leaves is judged.
async fn act_as_former_owner(lab: &Lab) -> Judged {
    let (latest, mut former) = (lab.latest()?, lab.calls.clone());
    former.scope.fence -= 1;
    let alone = |change: &Change| WholePlan::new(latest.work.plan.clone(), Vec::new(), vec![change.clone()]);
    let builds = latest.work.builds.iter().map(|change| ("a build", alone(change)));
    for (what, work) in builds.chain([("a delete", latest.deletion_of(lab.subject()?))]) {
        let obeyed = succeeds(former.provision(&work, Nodes::Started).await)?;
        Fault::FenceIgnored.unless(!obeyed, format!("{what} under an older fence succeeded"))?;
    }
    succeeds(former.release().await)?;
    lab.inspect(&latest).await.map_err(|halt| match halt {
        Halt::Broke(Fault::Misobserved, why) => {
            Fault::FenceIgnored.because(format!("after an older owner's calls, {why}"))
        }
        other => other,
    })
}
