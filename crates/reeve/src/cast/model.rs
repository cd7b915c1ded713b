//! The options that tell the runner which model to use.

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use reeve_client::wire::runner::{ModelApi, ModelEndpoint, ModelPrices, RunnerStart};
use reeve_models::script::{self, Script};
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use crate::{
    exit::{Exit, Failure},
    source,
};

pub(crate) const HOW_TO_NAME: &str = "name one with --model NAME --model-url URL, or in the side file's [model.default]; \
    --model-script FILE rehearses with a scripted model";

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "The runner's model")]
pub(crate) struct Choice {
    /// A [model] table of the side file, or the name of a model at the endpoint
    #[arg(long, value_name = "NAME", env = "REEVE_MODEL")]
    model: Option<String>,
    /// The endpoint, in place of the side file's: what comes before chat/completions or messages
    #[arg(long, value_name = "URL", env = "REEVE_MODEL_URL", hide_env_values = true)]
    model_url: Option<String>,
    /// Serve this script as the model, for as long as the command runs
    #[arg(long, value_name = "FILE", conflicts_with = "model_key_env")]
    model_script: Option<PathBuf>,
    /// The endpoint's protocol [default: openai]
    #[arg(long, value_name = "API", value_enum)]
    model_api: Option<Api>,
    /// The variable, in the engine's environment, that holds the endpoint's key
    #[arg(long, value_name = "VARIABLE")]
    model_key_env: Option<String>,
    /// The size of the model's window [default: 32768]
    #[arg(long, value_name = "TOKENS", value_parser = clap::value_parser!(u64).range(256..1 << 32))]
    model_context: Option<u64>,
    /// Dollars for a million tokens
    #[arg(long, value_name = "INPUT,OUTPUT[,CACHED]", value_parser = prices)]
    model_price: Option<ModelPrices>,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
enum Api {
    Openai,
    Anthropic,
}

/// How to start the runner. A scripted model is served until this is dropped.
#[derive(Debug)]
pub(crate) struct Chosen {
    pub(crate) start: RunnerStart,
    server: Option<AbortOnDropHandle<std::io::Result<()>>>,
}

impl Chosen {
    pub(crate) fn is_scripted(&self) -> bool {
        self.server.is_some()
    }

    /// What tells it from another model. A scripted one has a new port each time.
    pub(super) fn identity(&self) -> (Option<&str>, Option<&str>) {
        let endpoint = self.start.endpoint.as_ref().filter(|_| !self.is_scripted());
        (self.start.model.as_deref(), endpoint.map(|it| it.base_url.as_str()))
    }
}

impl Choice {
    pub(crate) async fn settle(&self) -> Result<Chosen, Failure> {
        let (mut start, mut endpoint, mut server) = (RunnerStart::default(), ModelEndpoint::default(), None);
        start.model.clone_from(&self.model);
        endpoint.api =
            if matches!(self.model_api, Some(Api::Anthropic)) { ModelApi::Anthropic } else { ModelApi::OpenAi };
        (endpoint.context_tokens, endpoint.prices) = (self.model_context, self.model_price);
        endpoint.key_env.clone_from(&self.model_key_env);
        if let Some(file) = &self.model_script {
            let script = read_script(file)?.without_key();
            let (listener, url) = listen(([127, 0, 0, 1], 0).into()).await?;
            (endpoint.base_url, endpoint.context_tokens) = (url, endpoint.context_tokens.or(script.context_tokens()));
            start.model.get_or_insert_with(|| "scripted".into());
            server = Some(AbortOnDropHandle::new(tokio::spawn(script::serve(script, listener, drop))));
        } else if let Some(url) = &self.model_url {
            let unnamed = || Failure::new(Exit::Usage, "--model-url needs the model's name, in --model");
            let name = self.model.as_deref().ok_or_else(unnamed)?;
            reeve_models::Provider::new(reeve_models::Api::OpenAi, url, name, None)
                .map_err(|error| Failure::because(Exit::Usage, "--model-url", &error))?;
            endpoint.base_url.clone_from(url);
        } else if self.model_api.is_some() || endpoint != ModelEndpoint::default() {
            return Err(Failure::new(Exit::Usage, "the --model-… options describe an endpoint, and none is named")
                .with_hint(
                    "add --model-url URL or --model-script FILE; a [model] table of the side file has its own",
                ));
        }
        start.endpoint = (!endpoint.base_url.is_empty()).then_some(endpoint);
        Ok(Chosen { start, server })
    }
}

pub(crate) fn read_script(file: &Path) -> Result<Script, Failure> {
    let refused = |error: &dyn std::error::Error| {
        Failure::because(Exit::Refused, format!("{} is no script", file.display()), error)
    };
    let text = String::from_utf8(source::read_named(file)?).map_err(|error| refused(&error))?;
    Script::from_toml(&text).map_err(|error| refused(&error))
}

/// Also gives the base URL of a scripted model there.
pub(crate) async fn listen(address: std::net::SocketAddr) -> Result<(TcpListener, String), Failure> {
    let unable = |error: std::io::Error| Failure::because(Exit::Unable, format!("cannot listen on {address}"), &error);
    let listener = TcpListener::bind(address).await.map_err(unable)?;
    let url = format!("http://{}/v1/", listener.local_addr().map_err(unable)?);
    Ok((listener, url))
}

fn prices(text: &str) -> Result<ModelPrices, &'static str> {
    let micro_usd = |dollars: &str| {
        let dollars = dollars.trim().parse::<f64>().ok().filter(|dollars| (0.0..=1e6).contains(dollars))?;
        Some((dollars * 1e6).round() as u64)
    };
    let mut prices = ModelPrices::default();
    (prices.input, prices.output, prices.cached) = match text.split(',').map(micro_usd).collect::<Vec<_>>()[..] {
        [Some(input), Some(output)] => (input, output, input),
        [Some(input), Some(output), Some(cached)] => (input, output, cached),
        _ => return Err("write two or three amounts of dollars, such as 3,15 or 3,15,0.3"),
    };
    prices.cache_write = prices.input;
    Ok(prices)
}
