//! Finds an empty environment to work in, and learns what its backend offers.

use reeve_client::Client;
use reeve_contracts::{InvalidDocument, Target, strict};
use serde_json::{Value, json};

use super::http::{Http, Request};
use crate::{
    Error,
    halt::{Fault, Halt, Judged, Patience},
};

#[derive(Debug)]
pub(crate) struct Site {
    pub(super) http: Http,
    pub(crate) target: Target,
    /// Whether it has Reeve's routes too, and with them `down` and `exec`.
    pub(super) is_reeve: bool,
    /// Whether the suite made the environment.
    is_scratch: bool,
}

impl Site {
    pub(crate) async fn open(client: Client, patience: Patience) -> Result<Self, Error> {
        Self::survey(Http { client, patience }).await.map_err(|halt| match halt {
            Halt::Unable(error) => error,
            Halt::Broke(_, why) | Halt::Skipped(why) => Error::NoManifest(why),
            Halt::Interrupted => Error::Interrupted,
        })
    }

    async fn survey(mut http: Http) -> Judged<Self> {
        // Below one environment there is no such route, so one that the caller names is the one that is used.
        let is_scratch = http.send(&Request::get("/environments")).await?.status.is_success();
        if is_scratch {
            http.client = http.client.in_environment(&format!("conformance-{:08x}", fastrand::u32(..)));
        }
        let snapshot = read(&http, &Request::get("/snapshot")).await?;
        let entries = snapshot["entries"]
            .as_object()
            .ok_or_else(|| Fault::WrongAnswer.because("its snapshot has no `entries`"))?;
        let summary = read(&http, &Request::get("/apparatus/operational-summary")).await?;
        let is_busy =
            ["accepted", "running"].iter().any(|state| summary["operations"]["by_state"][state].as_u64() > Some(0));
        let standing = http.send(&Request::get("/scenario")).await?.expect(200).ok();
        let desired = standing.as_ref().and_then(|standing| standing["scenario_name"].as_str());
        let occupant = match (entries.keys().next(), desired) {
            (Some(first), _) => Some(format!("its snapshot holds {first}, of {} in all", entries.len())),
            (None, Some(scenario)) => Some(format!("it has the scenario `{scenario}`")),
            (None, None) => is_busy.then(|| "an operation is under way".to_owned()),
        };
        if let Some(occupant) = occupant {
            return Err(Halt::Unable(Error::Occupied(occupant)));
        }

        let reply = read(&http, &Request::post("/plans", &json!({ "sdl": "name: conformance" }))).await?;
        let invalid =
            |why| Fault::ContractBroken.because(format!("the manifest or the envelope of POST /plans: {why}"));
        Ok(Self { http, target: target_of(&reply).map_err(invalid)?, is_reeve: standing.is_some(), is_scratch })
    }

    /// Has the server forget an environment that the suite made. Each case has already judged that it is empty.
    pub(crate) async fn close(mut self) {
        if self.is_scratch {
            self.http.patience = self.http.patience.deaf();
            let _ = self.http.send(&Request::new(http::Method::DELETE, "/record")).await;
        }
    }
}

fn target_of(plans: &Value) -> Result<Target, InvalidDocument> {
    let manifest = strict::from_slice(plans["manifest"].to_string().as_bytes())?;
    let envelope = Some(&plans["realization_envelope"]).filter(|envelope| !envelope.is_null());
    Target::new(manifest, envelope.map(|envelope| strict::from_slice(envelope.to_string().as_bytes())).transpose()?)
}

async fn read(http: &Http, request: &Request) -> Judged<Value> {
    let reply = http.send(request).await?;
    match reply.status.as_u16() {
        status @ (401 | 403) => Err(Halt::Unable(Error::Unauthorized(status))),
        _ => reply.expect(200),
    }
}
