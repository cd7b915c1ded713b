//! Which model plays an agent, and how: from the request, the side file and the agent's own file.

use reeve_engine::Error;
use reeve_models::{Api, Model, Provider, Usage};
use reeve_sdl::{Scenario, project, side_file};
use reeve_wire::{
    agents::Join,
    runner::{ModelApi, ModelEndpoint, ModelPrices, ModelStatus, RunnerStart},
};

use super::mask::Mask;
use crate::{Agent, gateway::settings_of};

const USUAL_WINDOW: u64 = 32_768;
const USUAL_MAX_TOKENS: u64 = 4096;
const MILLION: u128 = 1_000_000;

pub(super) struct Setup {
    pub(super) start: RunnerStart,
    pub(super) file: Option<project::Agent>,
    pub(super) voice: Voice,
    pub(super) reviewer: Option<Reviewer>,
    pub(super) pattern: side_file::AgentPattern,
    pub(super) listens: bool,
    /// None if nothing is anonymised.
    hidden_terms: Option<Vec<String>>,
}

pub(super) struct Reviewer {
    pub(super) character: String,
    pub(super) voice: Voice,
    pub(super) cycles: u32,
}

/// A model, and the terms on which it is called.
pub(super) struct Voice {
    pub(super) name: String,
    pub(super) model: Box<dyn Model>,
    pub(super) window: u64,
    pub(super) max_tokens: u64,
    pub(super) temperature: Option<f64>,
    pub(super) prices: Option<ModelPrices>,
}

/// A delegate uses the endpoint that was named for its delegator, if one was.
pub(crate) fn start_of(join: &Join, delegator: Option<&Agent>) -> RunnerStart {
    let mut start = join.runner.clone().unwrap_or_default();
    let mut above = delegator.into_iter().flat_map(Agent::lineage).filter_map(|it| it.client().runner.as_ref());
    if let Some(inherited) = above.find(|it| it.endpoint.is_some() && start.endpoint.is_none()) {
        (start.model, start.endpoint) = (inherited.model.clone(), inherited.endpoint.clone());
    }
    start
}

/// Where a check looks for the models' keys.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Keys {
    InThisProcess,
    /// Another process has them, so they are taken to be there.
    Elsewhere,
}

/// Fails as joining would, if the runner could not play `participant` so. It needs no lab, and dials nothing.
pub fn foresee(scenario: &Scenario, participant: &str, start: &RunnerStart, keys: Keys) -> Result<(), Error> {
    let settings = settings_of(scenario, participant);
    Setup::resolve(scenario, participant, settings, start.clone(), keys).map(drop).map_err(Error::Malformed)
}

/// Fails if `participant` has a budget that only the runner can keep.
pub fn check_outsider(participant: &str, budget: &side_file::Budget) -> Result<(), Error> {
    if budget.tokens.is_some() || budget.usd.is_some() || budget.model_calls.is_some() {
        let why = "has a budget of `model_calls`, `tokens` or `usd`, and Reeve cannot see an external driver's model";
        return Err(Error::Malformed(format!("`{participant}` {why}")));
    }
    Ok(())
}

impl Setup {
    pub(super) fn of_agent(agent: &Agent) -> Result<Self, Error> {
        Self::of(agent.scene().scenario(), agent.name(), agent.settings(), start_of(agent.client(), agent.parent()))
    }

    pub(super) fn of(
        scenario: &Scenario,
        participant: &str,
        settings: &side_file::Participant,
        start: RunnerStart,
    ) -> Result<Self, Error> {
        Self::resolve(scenario, participant, settings.clone(), start, Keys::InThisProcess).map_err(Error::Malformed)
    }

    fn resolve(
        scenario: &Scenario,
        participant: &str,
        settings: side_file::Participant,
        start: RunnerStart,
        keys: Keys,
    ) -> Result<Self, String> {
        let read = |name: &String| {
            scenario.project().agents.get(name).ok_or_else(|| format!("the project has no agents/{name}.agent.yaml"))
        };
        let file = settings.agent.as_ref().map(read).transpose()?;
        if let Some(pack) = settings.packs.iter().find(|name| !scenario.project().packs.contains_key(*name)) {
            return Err(format!("the project has no context-packs/{pack}.yaml"));
        }
        let table = settings.model.as_ref().or(file.and_then(|file| file.provider.as_ref()));
        let voice = Voice::of(scenario, &start, table, file, keys)?;
        let reviewer = |it: &side_file::Reviewer| {
            let (file, mut start) = (read(&it.agent)?, start.clone());
            // To compare models is to change the agent's, and to keep its judge.
            start.model = start
                .model
                .filter(|_| start.endpoint.is_some() || file.provider.as_ref().or(file.model.as_ref()).is_none());
            let voice = Voice::of(scenario, &start, file.provider.as_ref().or(table), Some(file), keys)?;
            Ok::<_, String>(Reviewer { character: file.system_prompt.clone(), voice, cycles: it.cycles as u32 })
        };
        let reviewer = settings.reviewer.as_ref().map(reviewer).transpose()?;

        let pays_for = |(name, it): (&String, &side_file::Participant)| {
            name == participant || it.delegates_to.iter().any(|to| to == participant)
        };
        let payers = scenario.side_file().participant.iter().filter(|it| pays_for(*it)).map(|(_, it)| &it.budget);
        let has_usd = payers.chain([&scenario.side_file().budget, &settings.budget]).any(|budget| budget.usd.is_some());
        if let Some(unpriced) =
            reviewer.iter().map(|it| &it.voice).chain([&voice]).find(|it| has_usd && it.prices.is_none())
        {
            let name = &unpriced.name;
            return Err(format!(
                "a budget of `usd` needs the prices of `{name}`: give `usd_per_mtok`, or --model-price"
            ));
        }
        let terms =
            [settings.anonymize_terms, file.map(|file| file.anonymize_terms.clone()).unwrap_or_default()].concat();
        let anonymizes = settings.anonymize || file.is_some_and(|file| file.anonymize) || !terms.is_empty();
        let (listens, hidden_terms) = (start.listen || settings.listen, anonymizes.then_some(terms));
        Ok(Self { start, file: file.cloned(), voice, reviewer, pattern: settings.pattern, listens, hidden_terms })
    }

    /// Each conversation has its own, so that no contact's tokens mean anything to another.
    pub(super) fn new_mask(&self) -> Mask {
        self.hidden_terms.as_deref().map(Mask::hiding).unwrap_or_default()
    }
}

impl Voice {
    fn of(
        scenario: &Scenario,
        start: &RunnerStart,
        table: Option<&String>,
        file: Option<&project::Agent>,
        keys: Keys,
    ) -> Result<Self, String> {
        let (tables, own) = (&scenario.side_file().model, file.and_then(|file| file.model.as_ref()));
        let (endpoint, name, max_tokens) =
            match (&start.endpoint, start.model.as_ref().and_then(|name| tables.get(name))) {
                (Some(endpoint), _) => {
                    (endpoint.clone(), start.model.as_ref().or(own).ok_or("an endpoint needs a `model`")?, None)
                }
                (None, Some(named)) => (endpoint_of(named), &named.model, named.max_tokens),
                (None, None) => {
                    let table = choose(scenario, table)?;
                    (endpoint_of(table), start.model.as_ref().or(own).unwrap_or(&table.model), table.max_tokens)
                }
            };
        let window = endpoint.context_tokens.unwrap_or(USUAL_WINDOW).clamp(1, u32::MAX.into());
        let max_tokens = file.and_then(|file| file.max_tokens).or(max_tokens).map(i64::unsigned_abs);
        Ok(Self {
            name: name.clone(),
            model: Box::new(provider(&endpoint, name, keys)?),
            window,
            max_tokens: max_tokens.unwrap_or(USUAL_MAX_TOKENS.min(window / 5)),
            temperature: file.and_then(|file| file.temperature),
            prices: endpoint.prices,
        })
    }

    /// In millionths of a dollar, rounded up.
    pub(super) fn cost(&self, usage: Usage) -> Option<u64> {
        let prices = self.prices?;
        let heads = [
            (usage.input, prices.input),
            (usage.cached, prices.cached),
            (usage.cache_write, prices.cache_write),
            (usage.output, prices.output),
        ];
        let total = heads
            .iter()
            .fold(0, |total: u128, &(tokens, price)| total.saturating_add(u128::from(tokens) * u128::from(price)));
        Some(total.div_ceil(MILLION).try_into().unwrap_or(u64::MAX))
    }

    /// The most that a call may cost, however its input is cached.
    pub(super) fn ceiling(&self, input: u64, output: u64) -> u64 {
        let (plain, written) = (Usage::new(input, output), Usage { cache_write: input, ..Usage::new(0, output) });
        self.cost(plain).max(self.cost(written)).unwrap_or(0)
    }

    /// How many tokens of output that much money buys.
    pub(super) fn output_for(&self, micro_usd: u64) -> u64 {
        let tokens = self.prices.and_then(|prices| (u128::from(micro_usd) * MILLION).checked_div(prices.output.into()));
        tokens.and_then(|tokens| tokens.try_into().ok()).unwrap_or(u64::MAX)
    }
}

fn choose<'a>(scenario: &'a Scenario, table: Option<&String>) -> Result<&'a side_file::Model, String> {
    let tables = &scenario.side_file().model;
    match (table, tables.len()) {
        (_, 0) => Err("the runner has no model: name one with --model NAME --model-url URL, or in the side file's [model.default]".into()),
        (Some(name), _) => tables.get(name).ok_or_else(|| format!("the side file has no [model.{name}]")),
        (None, count) => (tables.get("default").or(tables.values().next().filter(|_| count == 1)))
            .ok_or_else(|| "the side file has several models and no [model.default]: choose one with --model".into()),
    }
}

fn endpoint_of(table: &side_file::Model) -> ModelEndpoint {
    let mut endpoint = ModelEndpoint::default();
    endpoint.api = if table.api == side_file::ModelApi::Anthropic { ModelApi::Anthropic } else { ModelApi::OpenAi };
    (endpoint.base_url, endpoint.key_env) = (table.base_url.clone(), table.key_env.clone());
    endpoint.context_tokens = Some(table.context_tokens.unsigned_abs());
    endpoint.prices = table.usd_per_mtok.as_ref().map(|dollars| {
        let (micro_usd, mut prices) =
            (|it: Option<f64>| (it.unwrap_or(dollars.input) * 1e6).round() as u64, ModelPrices::default());
        [prices.input, prices.cached, prices.cache_write, prices.output] =
            [None, dollars.cached, dollars.cache_write, Some(dollars.output)].map(micro_usd);
        prices
    });
    endpoint
}

fn provider(endpoint: &ModelEndpoint, model: &str, keys: Keys) -> Result<Provider, String> {
    let read = |name: &String| {
        let key = std::env::vars_os().find(|(it, _)| it == name.as_str()).and_then(|(_, key)| key.into_string().ok());
        key.filter(|key| !key.trim().is_empty())
            .ok_or_else(|| format!("the model's key is to be in {name}, which is not set where Reeve runs"))
    };
    let key = endpoint.key_env.as_ref().filter(|_| keys == Keys::InThisProcess).map(read).transpose()?;
    let api = if endpoint.api == ModelApi::Anthropic { Api::Anthropic } else { Api::OpenAi };
    Provider::new(api, &endpoint.base_url, model, key.as_deref()).map_err(|error| error.to_string())
}

/// Whether the endpoint of a `[model]` table answers, with the key that this process has for it.
pub async fn probe(name: &str, table: &side_file::Model) -> ModelStatus {
    let endpoint = endpoint_of(table);
    let problem = match provider(&endpoint, &table.model, Keys::InThisProcess) {
        Ok(provider) => provider.check().await.err().map(|error| error.to_string()),
        Err(why) => Some(why),
    };
    // A query may hold a key.
    let base_url = endpoint.base_url.split('?').next().unwrap_or_default().to_owned();
    ModelStatus { name: name.to_owned(), api: endpoint.api, base_url, model: table.model.clone(), problem }
}
