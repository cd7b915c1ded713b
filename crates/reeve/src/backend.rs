//! From `--backend` and `--backend-option` to a backend.
//!
//! A command never travels in a request. It is written into the state directory, and the request carries its name.

use std::{collections::BTreeMap, path::Path, sync::Arc};

use reeve_backend::{Backend, Error, async_trait};
use reeve_backend_docker::DockerBackend;
use reeve_backend_kubernetes::KubernetesBackend;
use reeve_backend_local::LocalBackend;
use reeve_backend_remote::{PREFIX, Program, Registry, Remote};
use reeve_backend_sim::SimBackend;
use reeve_client::Client;
use reeve_engine::{Catalogue, Config};

use crate::{
    cli::Place,
    exit::{Exit, Failure},
    patience::awaiting,
    terminal,
};

const LOCAL: &str = "local";
pub(crate) const SIM: &str = "sim";
const DOCKER: &str = "docker";
const KUBERNETES: &str = "kubernetes";
pub(crate) const DEFAULT: &str = if cfg!(target_os = "linux") { LOCAL } else { DOCKER };
const PRIVILEGES: [&str; 6] = ["capabilities", "devices", "egress", "host-mounts", "host-namespaces", "privileged"];

#[derive(Debug, Clone, Default, clap::Args)]
pub(crate) struct BackendArgs {
    /// What to build on: `local` (Linux namespaces), `docker`, `kubernetes`, `sim` (a simulation) or `remote:COMMAND`
    /// (another program). An environment remembers it
    #[arg(id = "backend", long, value_name = "BACKEND", value_parser = named)]
    named: Option<Named>,
    /// Give `docker`, `kubernetes` or a `remote:` backend an option; may be repeated
    #[arg(long = "backend-option", value_name = "KEY=VALUE", value_parser = crate::cli::assignment)]
    options: Vec<(String, String)>,
    /// Use the image REF for nodes whose source is NAME, or with `*` for every source; may be repeated
    #[arg(long = "image", value_name = "NAME=REF", value_parser = crate::cli::assignment)]
    images: Vec<(String, String)>,
    /// Let nodes that ask for it have this of the host; may be repeated
    #[arg(long, value_name = "PRIVILEGE", value_delimiter = ',', value_parser = PRIVILEGES)]
    allow: Vec<String>,
}

#[derive(Debug, Clone)]
enum Named {
    BuiltIn(&'static str),
    Command(String),
}

fn named(text: &str) -> Result<Named, String> {
    let built_in = [LOCAL, DOCKER, KUBERNETES, SIM].into_iter().find(|name| *name == text).map(Named::BuiltIn);
    let command =
        || text.strip_prefix(PREFIX).filter(|rest| !rest.trim().is_empty()).map(|it| Named::Command(it.into()));
    built_in
        .or_else(command)
        .ok_or_else(|| format!("write `{LOCAL}`, `{DOCKER}`, `{KUBERNETES}`, `{SIM}` or `{PREFIX}COMMAND`"))
}

/// What the flags ask for, with any program found.
#[derive(Debug)]
pub(crate) enum Choice {
    Unnamed,
    /// Options alone, which are for the backend that the environment remembers.
    Remembered(BackendArgs),
    BuiltIn(&'static str),
    Remote(Program),
}

/// A backend that is ready for calls in this process.
pub(crate) struct Opened {
    pub(crate) name: String,
    pub(crate) backend: Arc<dyn Backend>,
}

impl BackendArgs {
    pub(crate) fn is_named(&self) -> bool {
        self.named.is_some()
    }

    /// Whether any of its options is.
    pub(crate) fn is_given(&self) -> bool {
        self.is_named() || !self.options.is_empty() || !self.images.is_empty() || !self.allow.is_empty()
    }

    /// The options that go with each scenario. A `remote:` program gets its own as it starts.
    pub(crate) fn for_scenarios(&self) -> BTreeMap<String, String> {
        let goes_along = !matches!(self.named, Some(Named::BuiltIn(SIM) | Named::Command(_)));
        let own = self.options.iter().filter(|_| goes_along).cloned();
        let images = self.images.iter().map(|(name, image)| (format!("image:{name}"), image.clone()));
        let allowed = (!self.allow.is_empty()).then(|| ("allow".to_owned(), self.allow.join(",")));
        own.chain(images).chain(allowed).collect()
    }

    /// The same for one of a server's backends, of which only the one that is named gets the `--backend-option`s.
    fn options_of(&self, backend: &str) -> BTreeMap<String, String> {
        let is_named = matches!(self.named, Some(Named::BuiltIn(name)) if name == backend);
        let mut options = self.for_scenarios();
        options.retain(|key, _| is_named || self.options.iter().all(|(own, _)| own != key));
        options
    }

    fn kubernetes(&self) -> Result<KubernetesBackend, Failure> {
        KubernetesBackend::new().with_options(&self.options_of(KUBERNETES)).map_err(misused)
    }

    fn docker(&self) -> Result<DockerBackend, Failure> {
        DockerBackend::new().with_options(&self.options_of(DOCKER)).map_err(misused)
    }

    fn local(&self) -> Result<LocalBackend, Failure> {
        LocalBackend::new().with_options(&self.options_of(LOCAL)).map_err(misused)
    }

    /// Its one option is `worlds`, a directory that replicas share.
    fn sim(&self) -> Result<SimBackend, Failure> {
        let mut options = self.options.iter().filter(|_| matches!(self.named, Some(Named::BuiltIn(SIM))));
        options.try_fold(SimBackend::new(), |sim, (key, directory)| match std::path::absolute(directory) {
            Ok(directory) if key == "worlds" => Ok(sim.with_worlds_in(directory)),
            _ => Err(Failure::new(Exit::Usage, format!("the only option of `{SIM}` is `worlds=DIRECTORY`"))),
        })
    }

    fn built_in(&self, name: &str) -> Result<Opened, Failure> {
        let backend: Arc<dyn Backend> = match name {
            DOCKER => Arc::new(self.docker()?),
            KUBERNETES => Arc::new(self.kubernetes()?),
            SIM => Arc::new(SimBackend::new()),
            _ => Arc::new(self.local()?),
        };
        Ok(Opened { name: name.to_owned(), backend })
    }

    /// For a command that talks to the engine at `place`.
    pub(crate) fn choice(&self, place: &Place) -> Result<Choice, Failure> {
        if place.server.is_some() && matches!(self.named, Some(Named::Command(_))) {
            return Err(Failure::new(Exit::Usage, "a server runs no command that a client names").with_hint(format!(
                "start it with `reeve serve --backend {PREFIX}COMMAND`, and leave --backend out here"
            )));
        }
        self.resolve()
    }

    /// The backend itself, with no state directory.
    pub(crate) async fn open(&self) -> Result<Opened, Failure> {
        Ok(match self.resolve()? {
            Choice::Unnamed => self.built_in(DEFAULT)?,
            Choice::Remembered(_) => return Err(options_without_backend()),
            Choice::BuiltIn(name) => self.built_in(name)?,
            Choice::Remote(program) => {
                Opened { name: program.name(), backend: Arc::new(Remote::start(program).await.map_err(unable)?) }
            }
        })
    }

    /// For the engine of a state directory that exists, whose new environments get this backend.
    pub(crate) async fn serving(&self, state: &Path) -> Result<Config, Failure> {
        let registry = Registry::of(state);
        let choice = if let Some(Named::BuiltIn(SIM)) = self.named { Choice::BuiltIn(SIM) } else { self.resolve()? };
        let name = match choice {
            Choice::Unnamed => DEFAULT.to_owned(),
            Choice::Remembered(_) => return Err(options_without_backend()),
            Choice::BuiltIn(name) => name.to_owned(),
            Choice::Remote(program) => register(&registry, &program)?,
        };
        // A program that cannot start should stop the server now, and not its first request.
        awaiting("the backend to start", registry.open(&name)).await.map_err(unable)?;
        // It is read again for each new environment, so it may still be mended.
        if name == KUBERNETES
            && let Err(error) = self.kubernetes()?.check_configuration().await
        {
            terminal::warn(format!("{error}; nothing can be built until that is mended"));
            error.hint().into_iter().for_each(terminal::hint);
        }
        Ok(with_every_backend(registry, self.local()?, self.docker()?, self.kubernetes()?, self.sim()?)
            .with_default(&name))
    }

    /// Checks the options as if `--backend` had named the one that is `in_use`.
    fn check_for(&self, in_use: &str) -> Result<(), Failure> {
        if in_use.starts_with(PREFIX) {
            let why = format!("a `{PREFIX}` backend gets its options with its command, and remembers them");
            return Err(Failure::new(Exit::Usage, why)
                .with_hint(format!("leave --backend-option out, or give `--backend {PREFIX}COMMAND` too")));
        }
        let named = named(in_use).map_err(|_| options_without_backend())?;
        Self { named: Some(named), ..self.clone() }.resolve().map(drop)
    }

    fn resolve(&self) -> Result<Choice, Failure> {
        match &self.named {
            None if self.options.is_empty() => Ok(Choice::Unnamed),
            None => Ok(Choice::Remembered(self.clone())),
            Some(Named::BuiltIn(DOCKER)) => self.docker().map(|_| Choice::BuiltIn(DOCKER)),
            Some(Named::BuiltIn(KUBERNETES)) => self.kubernetes().map(|_| Choice::BuiltIn(KUBERNETES)),
            Some(Named::BuiltIn(name)) if self.options.is_empty() => Ok(Choice::BuiltIn(name)),
            Some(Named::BuiltIn(name)) => Err(Failure::new(Exit::Usage, format!("`{name}` takes no --backend-option"))),
            Some(Named::Command(command)) => {
                Program::new(command, BTreeMap::from_iter(self.options.clone())).map(Choice::Remote).map_err(unable)
            }
        }
    }
}

impl Choice {
    /// The name for a request to `client`, the engine at `place`.
    pub(crate) async fn name_for(&self, place: &Place, client: &Client) -> Result<Option<String>, Failure> {
        let program = match self {
            Self::Unnamed => return Ok(None),
            Self::Remembered(args) => {
                let standing = client.standing().await?;
                let in_use = standing.backend.filter(|_| standing.scenario_name.is_some());
                let in_use = in_use.ok_or_else(options_without_backend)?;
                return args.check_for(&in_use).map(|()| Some(in_use));
            }
            Self::BuiltIn(name) => return Ok(Some((*name).to_owned())),
            Self::Remote(program) => program,
        };
        let (registry, standing) = (Registry::of(&place.state), client.standing().await?);
        // The same flags from another directory or shell must not look like a change of backend.
        let is_same = |name: &String| registry.program(name).is_ok_and(|it| it.is_some_and(|it| it.is_like(program)));
        let in_use = standing.backend.filter(|_| standing.scenario_name.is_some()).filter(is_same);
        in_use.map_or_else(|| register(&registry, program), Ok).map(Some)
    }
}

impl Opened {
    /// For an engine that has this backend alone.
    pub(crate) fn config(self) -> Config {
        Config::sharing(&self.name, self.backend)
    }
}

/// For the engine of a state directory, with the usual default.
pub(crate) fn config(state: &Path) -> Config {
    with_every_backend(
        Registry::of(state),
        LocalBackend::new(),
        DockerBackend::new(),
        KubernetesBackend::new(),
        SimBackend::new(),
    )
}

fn with_every_backend(
    registry: Registry,
    local: LocalBackend,
    docker: DockerBackend,
    kubernetes: KubernetesBackend,
    sim: SimBackend,
) -> Config {
    let config =
        Config::new(LOCAL, local).with_backend(DOCKER, docker).with_backend(SIM, sim.undisturbed()).with_roaming(SIM);
    let config = config.with_backend(KUBERNETES, kubernetes).with_roaming(KUBERNETES);
    config.with_catalogue(Remembered(registry)).with_default(DEFAULT)
}

fn register(registry: &Registry, program: &Program) -> Result<String, Failure> {
    registry.register(program).map_err(|error| Failure::because(Exit::Unable, "cannot remember the backend", &error))
}

fn options_without_backend() -> Failure {
    Failure::new(Exit::Usage, "--backend-option needs a backend, and none is remembered here")
        .with_hint("name one with --backend")
}

fn misused(error: Error) -> Failure {
    Failure::new(Exit::Usage, error.to_string())
}

fn unable(error: Error) -> Failure {
    Failure { hint: error.hint().map(str::to_owned), ..Failure::new(Exit::Unable, error.to_string()) }
}

struct Remembered(Registry);

#[async_trait]
impl Catalogue for Remembered {
    async fn open(&self, name: &str) -> Result<Option<Arc<dyn Backend>>, Error> {
        Ok(self.0.open(name).await?.map(|remote| Arc::new(remote) as _))
    }
}
