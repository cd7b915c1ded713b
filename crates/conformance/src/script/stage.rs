//! One case on one subject: its scenarios and steps, with their `{{blanks}}` filled in.

use reeve_contracts::{Address, Json, PlanScope, Target, Waiver};
use reeve_planner::{Compiled, StandIn};
use reeve_sdl::{Bundle, Parameters};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use super::Script;
use crate::halt::{Fault, Halt, Judged};

/// The scenario of an empty environment.
pub(crate) const NOTHING: &str = "nothing";

/// What `{{secret}}` stands for. Nothing that a subject says may hold it.
pub(crate) const SECRET: &str = "canary-7f3a9c1e5b";

/// Which scenario a step means: by default, the case's own.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Edition {
    pub(crate) scenario: Option<String>,
    /// What `{{edition}}` stands for; by default 1.
    pub(crate) edition: Option<u8>,
}

impl Edition {
    pub(crate) fn of(scenario: &str) -> Self {
        Self { scenario: Some(scenario.into()), edition: None }
    }

    pub(crate) fn numbered(edition: Option<u8>) -> Self {
        Self { scenario: None, edition }
    }
}

/// A scenario that the subject's manifest admits.
#[derive(Debug)]
pub(crate) struct Wish {
    pub(crate) text: String,
    pub(crate) compiled: Compiled,
    pub(crate) waivers: Vec<Waiver>,
}

impl Wish {
    /// The resource that a scenario is about is named `subject`.
    pub(crate) fn subject(&self) -> Judged<&Address> {
        let mut addresses = self.compiled.resources().iter().map(|resource| &resource.address);
        let subject = addresses.find(|address| is_subject(address.as_str()));
        subject.ok_or_else(|| Fault::CaseInvalid.because("the scenario has nothing named `subject`"))
    }

    /// Skips a case if these waivers say that a part of its subject is not built.
    pub(crate) fn need_whole(waivers: &[Waiver]) -> Judged {
        let waiver = waivers.iter().find(|waiver| is_subject(&waiver.address));
        waiver.map_or(Ok(()), |it| Err(Halt::Skipped(format!("it discloses `{}`: {}", it.concern, it.reason))))
    }
}

fn is_subject(address: &str) -> bool {
    address.ends_with(".subject")
}

#[derive(Debug, Clone)]
pub(crate) struct Stage<'a> {
    script: &'a Script,
    pub(crate) target: &'a Target,
    /// Random hexadecimal digits, so that no two runs share a name.
    pub(crate) nonce: String,
}

impl<'a> Stage<'a> {
    pub(crate) fn new(script: &'a Script, target: &'a Target) -> Self {
        Self { script, target, nonce: format!("{:016x}", fastrand::u64(..)) }
    }

    pub(crate) fn participant(&self) -> Address {
        format!("participant.behavior.conformance-{}", self.nonce).parse().expect("its segments are canonical")
    }

    pub(crate) fn step<T: DeserializeOwned>(&self, written: &Value) -> Judged<T> {
        serde_json::from_str(&self.fill(&written.to_string(), None)?).map_err(|error| Fault::CaseInvalid.because(error))
    }

    /// A case whose scenario the planner does not admit for this manifest is skipped, with the planner's reason.
    pub(crate) fn wish(&self, Edition { scenario, edition }: &Edition) -> Judged<Wish> {
        let name = scenario.as_ref().unwrap_or(&self.script.scenario);
        let invalid = |why: String| Fault::CaseInvalid.because(format!("the scenario `{name}` {why}"));
        let text = self.fill(super::scenario(name).ok_or_else(|| invalid("does not exist".into()))?, *edition)?;
        let scenario = reeve_sdl::load(&Bundle::from_text(text.as_str()), &Parameters::new());
        let scenario = scenario.map_err(|report| invalid(format!("is not valid: {report}")))?;
        let compiled = reeve_planner::compile(&scenario, self.target, &PlanScope::default());
        let waived = compiled.waive(StandIn::Refused);
        if let Some(error) = waived.errors.first() {
            return Err(Halt::Skipped(error.message.clone()));
        }
        if !self.script.even_if_disclosed {
            Wish::need_whole(&waived.waivers)?;
        }
        Ok(Wish { text, compiled, waivers: waived.waivers })
    }

    fn fill(&self, template: &str, edition: Option<u8>) -> Judged<String> {
        let mut parts = template.split("{{");
        let mut text = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let (name, rest) = part.split_once("}}").unwrap_or((part, ""));
            // A blank stands inside double quotes, where JSON and YAML escape alike.
            let quoted = Json::new(&self.blank(name, edition)?);
            text += &quoted.as_str()[1..quoted.as_str().len() - 1];
            text += rest;
        }
        Ok(text)
    }

    fn blank(&self, name: &str, edition: Option<u8>) -> Judged<String> {
        let offer = &self.target.manifest().capabilities.provisioner;
        let system = offer.operating_systems.first();
        let (offered, what) = match name {
            "edition" => return Ok(edition.unwrap_or(1).to_string()),
            "secret" => return Ok(SECRET.into()),
            "participant" => return Ok(self.participant().to_string()),
            "architecture" => (offer.supported_node_architectures.first(), "architecture"),
            "os_family" => (system.map(|it| &it.family), "operating system"),
            "os_distribution" => (system.map(|it| &it.distribution), "operating system"),
            "os_version" => (system.and_then(|it| it.versions.first()), "operating system"),
            _ => return Err(Fault::CaseInvalid.because(format!("there is no blank named `{name}`"))),
        };
        offered.cloned().ok_or_else(|| Halt::Skipped(format!("the manifest names no {what}")))
    }
}
