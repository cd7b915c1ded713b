//! Who plays the scenario's agents in `reeve run`, and when.

pub(crate) mod model;
mod player;
mod program;
mod relay;
pub(crate) mod transcript;

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use futures_util::future::try_join_all;
use reeve_agents::runner::{self, Keys};
use reeve_client::{Client, wire::agents::AgentInfo};
use reeve_contracts::{Digest, Json, Timestamp, run::RunReport, workflow::StepLifecycle};
use reeve_sdl::{Scenario, side_file::Driver};
use tokio_util::sync::CancellationToken;

use self::{model::Chosen, player::Player};
use crate::{
    cli,
    exit::{Exit, Failure},
};

const RUNNER: &str = "runner";
/// The name under which a part joins. Its version is the part's `signature`.
pub(crate) const CLIENT: &str = "reeve-run";
const USUAL_TIMEOUT: Duration = Duration::from_secs(3600);

#[derive(Debug, clap::Args)]
#[group(id = "cast")]
pub(crate) struct Args {
    /// Have Reeve's `runner`, or a shell command of yours, play one of the scenario's agents; may be repeated
    #[arg(long = "agent", value_name = "NAME=runner|COMMAND", value_parser = cli::assignment)]
    agents: Vec<(String, String)>,
    /// End an episode that takes longer [default: 1h, unless the side file has a budget of seconds]
    #[arg(long, value_name = "TIME", value_parser = cli::lifetime)]
    agent_timeout: Option<Duration>,
    #[command(flatten)]
    model: model::Choice,
}

/// It may be empty, and may play in any number of labs at once.
#[derive(Debug)]
pub(crate) struct Cast {
    parts: Vec<Part>,
    model: Chosen,
    /// The steps, each with its workflow, that wait for one of the cast.
    cues: Vec<(String, String)>,
    /// Whether the scenario has nothing that would keep a run going while they work.
    plays_before_the_run: bool,
    /// The agents for which a step would wait, and which nobody plays.
    pub(crate) uncast: BTreeSet<String>,
    /// By objective, the agent whose it is.
    pub(crate) owners: BTreeMap<String, String>,
}

#[derive(Debug)]
struct Part {
    name: String,
    /// None for the runner.
    command: Option<String>,
    timeout: Option<Duration>,
    /// A digest of its command or model, by which a later command knows whether an episode is its own to take up.
    signature: String,
}

impl Part {
    fn plays(&self, episode: &AgentInfo) -> bool {
        episode.participant == self.name
            && episode.name.as_deref() == Some(CLIENT)
            && episode.version.as_ref() == Some(&self.signature)
    }
}

/// Whether each turn is told as it happens.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Voice {
    Aloud,
    Silent,
}

impl Cast {
    /// Finds what is wrong before anything is built.
    pub(crate) async fn gather(args: &Args, scenario: &Scenario) -> Result<Self, Failure> {
        let side_file = scenario.side_file();
        let owners: BTreeMap<_, _> = scenario
            .objectives
            .iter()
            .filter_map(|(name, it)| Some((name.clone(), it.agent_name()?.to_owned())))
            .collect();
        let mut players = BTreeMap::new();
        for (name, player) in &args.agents {
            check_name(name, scenario)?;
            if player.trim().is_empty() || players.insert(name.as_str(), player.as_str()).is_some() {
                return Err(Failure::new(Exit::Usage, format!("give `{name}` one player: `runner`, or a command")));
            }
        }
        let is_only_a_delegate = |name: &String| {
            !owners.values().any(|it| it == name)
                && side_file.participant.values().any(|it| it.delegates_to.contains(name))
        };
        for (name, _) in
            side_file.participant.iter().filter(|(name, it)| it.driver == Driver::Runner && !is_only_a_delegate(name))
        {
            players.entry(name).or_insert(RUNNER);
        }

        let model = args.model.settle().await?;
        let has_model = model.start.endpoint.is_some() || !side_file.model.is_empty();
        if let Some((name, _)) = players.iter().find(|(_, player)| **player == RUNNER && !has_model) {
            return Err(Failure::new(Exit::Usage, format!("the runner has no model with which to play `{name}`"))
                .with_hint(model::HOW_TO_NAME));
        }
        let steps = scenario.workflows.iter().flat_map(|(name, it)| it.steps.iter().map(move |step| (name, step)));
        let (cued, uncued): (Vec<_>, Vec<_>) = steps
            .filter(|(workflow, (step, _))| side_file.step.get(*workflow).is_none_or(|it| !it.contains_key(*step)))
            .filter_map(|(workflow, (name, step))| {
                Some((owners.get(&step.objective)?, (workflow.clone(), name.clone())))
            })
            .partition(|(owner, _)| players.contains_key(owner.as_str()));
        let cues = cued.into_iter().map(|(_, cue)| cue).collect();
        let uncast = uncued.into_iter().map(|(owner, _)| owner.clone()).collect();
        let part = |(name, player): (&str, &str)| {
            let has_budget = side_file.participant.get(name).is_some_and(|it| it.budget.seconds.is_some());
            let timeout = args.agent_timeout.or((!has_budget).then_some(USUAL_TIMEOUT));
            let command = (player != RUNNER).then(|| player.to_owned());
            let who = Json::new(&(player, command.is_none().then(|| model.identity())));
            let signature = format!("{:.12}", Digest::of(who.as_str().as_bytes()).hex());
            Part { name: name.to_owned(), command, timeout, signature }
        };
        let plays_before_the_run = scenario.workflows.is_empty() && scenario.stories.is_empty();
        let cast =
            Self { parts: players.into_iter().map(part).collect(), model, cues, plays_before_the_run, uncast, owners };
        cast.check(scenario, Keys::Elsewhere).map(|()| cast)
    }

    /// Fails as joining would, but with no lab.
    pub(crate) fn check(&self, scenario: &Scenario, keys: Keys) -> Result<(), Failure> {
        self.parts.iter().try_for_each(|Part { name, command, .. }| {
            let checked = match (command, scenario.side_file().participant.get(name)) {
                (None, _) => runner::foresee(scenario, name, &self.model.start, keys),
                (Some(_), Some(settings)) => runner::check_outsider(name, &settings.budget),
                (Some(_), None) => Ok(()),
            };
            checked.map_err(|error| Failure::because(Exit::Refused, format!("`{name}` cannot begin"), &error))
        })
    }

    /// Whether a command with the same player and model began that episode.
    pub(crate) fn plays(&self, episode: &AgentInfo) -> bool {
        self.parts.iter().any(|part| part.plays(episode))
    }

    /// Of a run that began then, the episode of each part. The error names a part that had another player, or none.
    pub(crate) fn episodes_in<'a>(
        &self,
        episodes: &'a [AgentInfo],
        started_at: Timestamp,
    ) -> Result<Vec<&'a AgentInfo>, &str> {
        let is_of_the_run =
            |it: &&AgentInfo| self.plays_before_the_run || it.ending.as_ref().is_none_or(|end| end.at >= started_at);
        let mut own = Vec::new();
        for part in &self.parts {
            let mut of_the_run = episodes.iter().filter(is_of_the_run);
            let latest = of_the_run.rfind(|it| it.participant == part.name && it.parent.is_none());
            own.push(latest.filter(|it| part.plays(it)).ok_or(part.name.as_str())?);
        }
        Ok(own)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.parts.is_empty()
    }

    /// Begins their episodes, so that the run's steps will wait for them. If the run would not, they play here and now.
    pub(crate) async fn enter<'a>(
        &'a self,
        client: &'a Client,
        voice: Voice,
        interrupted: &CancellationToken,
    ) -> Result<Troupe<'a>, Failure> {
        let mut troupe = Troupe { cast: self, client, voice, players: Vec::new() };
        for part in &self.parts {
            match Player::join(client, part, &self.model.start).await {
                Ok(player) => troupe.players.push(player),
                Err(failure) => return Err(troupe.call_off(failure).await),
            }
        }
        if self.plays_before_the_run {
            troupe.play(interrupted, "it was interrupted").await?;
            for player in &troupe.players {
                player.check_verdict(client).await?;
            }
        }
        Ok(troupe)
    }

    /// Goes on with the episodes of a run that an earlier command began.
    pub(crate) async fn take_up<'a>(&'a self, client: &'a Client, voice: Voice) -> Result<Troupe<'a>, Failure> {
        let players =
            try_join_all(self.parts.iter().map(|part| Player::rejoin(client, part, &self.model.start))).await?;
        Ok(Troupe { cast: self, client, voice, players: players.into_iter().flatten().collect() })
    }

    fn is_cued(&self, report: &RunReport) -> bool {
        self.cues.iter().any(|(workflow, step)| {
            let workflow = report.workflows.iter().find(|it| it.name == *workflow);
            workflow.and_then(|it| it.result.steps.get(step)).is_some_and(|it| it.lifecycle != StepLifecycle::Pending)
        })
    }
}

fn check_name(name: &str, scenario: &Scenario) -> Result<(), Failure> {
    if scenario.agents.contains_key(name) {
        return Ok(());
    }
    let names: Vec<_> = scenario.agents.keys().map(|name| format!("`{name}`")).collect();
    let hint = if names.is_empty() { "it declares no `agents`".into() } else { format!("it has {}", names.join(", ")) };
    Err(Failure::new(Exit::Usage, format!("the scenario has no agent `{name}`")).with_hint(hint))
}

/// The cast in one lab.
#[derive(Debug)]
pub(crate) struct Troupe<'a> {
    cast: &'a Cast,
    client: &'a Client,
    voice: Voice,
    players: Vec<Player<'a>>,
}

impl Troupe<'_> {
    /// When the first of them joined.
    pub(crate) fn since(&self) -> Option<Timestamp> {
        self.players.iter().map(|player| player.agent.joined_at).min()
    }

    /// Plays beside `following`, which ends when the run does. No episode and no program outlasts this.
    pub(crate) async fn accompany(
        &self,
        run: u64,
        following: impl Future<Output = Result<(), Failure>>,
    ) -> Result<(), Failure> {
        if self.players.is_empty() || self.cast.plays_before_the_run {
            return following.await;
        }
        let over = CancellationToken::new();
        let following = async { following.await.map(|()| over.cancel()) };
        let playing = async {
            over.run_until_cancelled(self.cue(run)).await.transpose()?;
            self.play(&over, "the run ended first").await
        };
        tokio::try_join!(following, playing).map(drop)
    }

    /// Ends the episodes, since there will be no run.
    pub(crate) async fn call_off(&self, failure: Failure) -> Failure {
        for player in &self.players {
            // What is told is the first failure.
            let _ = player.abort(self.client, "the run did not start", false).await;
        }
        failure
    }

    /// They all start with the first step that waits for any of them, so that earlier steps can set the scene.
    async fn cue(&self, run: u64) -> Result<(), Failure> {
        let mut after = 0;
        while !self.cast.cues.is_empty() && !self.cast.is_cued(&self.client.run(run).await?) {
            let page = self.client.run_events(run, after).await?;
            if page.ended {
                return std::future::pending().await;
            }
            after = page.next;
        }
        Ok(())
    }

    async fn play(&self, stop: &CancellationToken, why: &str) -> Result<(), Failure> {
        try_join_all(self.players.iter().map(|player| player.play(self.client, self.voice, stop, why))).await.map(drop)
    }
}
