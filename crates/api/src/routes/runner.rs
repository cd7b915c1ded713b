//! The runner, its models, and what agents did.

use std::convert::Infallible;

use axum::{
    Json,
    extract::State,
    response::sse::{self, KeepAlive, Sse},
};
use futures_util::{Stream, StreamExt, future::ready, stream};
use reeve_engine::{Actor, Environment};
use reeve_wire::{
    agents::AgentInfo,
    runner::{AgentEvent, Conversations, Models, RunnerStart, Transcript, TranscriptQuery},
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    Server,
    auth::{Caller, may},
    error::Answer,
    extract::{OptionalDocument, Path, Query},
    reply::{Format, Formatted},
    route::Routes,
};

pub(super) fn routes() -> Routes {
    Routes::tagged("runner")
        .post("/agents/{agent}/run", run, "run_agent", "Have the runner play an agent's live episode, or a new one")
        .may_fail(&[404, 409])
        .at_owner()
        .get("/agents/{agent}/transcript", transcript, "get_transcript", "Read a page of an episode's transcript")
        .at_owner()
        .get("/agents/{agent}/trajectory", trajectory, "get_trajectory", "Read an episode's transcript as ATIF")
        .at_owner()
        .get("/agents/{agent}/conversations", conversations, "list_conversations", "List the runner's conversations")
        .at_owner()
        .get("/agents/{agent}/events", events, "follow_agent", "Stream what the runner does as an agent")
        .at_owner()
        .get("/models", models, "list_models", "List the side file's models, and whether each answers")
        .at_owner()
}

#[derive(Deserialize, JsonSchema)]
struct Named {
    /// Its name in the scenario.
    agent: String,
}

async fn run(
    State(server): State<Server>,
    Caller { actor, environment, .. }: Caller<may::Enter>,
    Path(Named { agent }): Path<Named>,
    OptionalDocument(start): OptionalDocument<RunnerStart>,
) -> Answer<Json<AgentInfo>> {
    Ok(Json(server.gateway.run(&actor, &environment, &agent, start).await?.info()))
}

async fn transcript(
    State(server): State<Server>,
    Caller { actor, environment, .. }: Caller<may::Enter>,
    Path(Named { agent }): Path<Named>,
    Query(query): Query<TranscriptQuery>,
) -> Answer<Json<Transcript>> {
    Ok(Json(server.gateway.transcript(&actor, &environment, &agent, &query).await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Episode {
    /// The agent id of an episode. By default the latest.
    agent: Option<String>,
}

async fn trajectory(
    State(server): State<Server>,
    Caller { actor, environment, .. }: Caller<may::Enter>,
    Path(Named { agent }): Path<Named>,
    Query(episode): Query<Episode>,
) -> Answer<Json<Value>> {
    Ok(Json(server.gateway.trajectory(&actor, &environment, &agent, episode.agent.as_deref()).await?))
}

async fn conversations(
    State(server): State<Server>,
    Caller { actor, environment, .. }: Caller<may::Enter>,
    Path(Named { agent }): Path<Named>,
) -> Answer<Json<Conversations>> {
    Ok(Json(server.gateway.conversations(&actor, &environment, &agent).await?))
}

async fn models(State(server): State<Server>, caller: Caller<may::Enter>) -> Answer<Json<Models>> {
    Ok(Json(server.gateway.models(&caller.actor, &caller.environment).await?))
}

struct AgentEvents;

impl Format for AgentEvents {
    const MEDIA_TYPE: Option<&str> = Some("text/event-stream");
    const DESCRIPTION: &str = "Each event is named as its `event` field says, and its `data` is this document";
    type Item = AgentEvent;
}

async fn events(
    State(server): State<Server>,
    Caller { actor, environment, .. }: Caller<may::Enter>,
    Path(Named { agent }): Path<Named>,
) -> Answer<Formatted<AgentEvents>> {
    let events = watch(&server, &actor, &environment, Some(agent)).await?;
    let events = events.take_until(async move { server.dismissal(&actor).await });
    // A first line sends the head at once, so the client knows from when it misses nothing.
    let events = stream::once(ready(sse::Event::default().comment(""))).chain(events);
    Ok(Formatted::new(Sse::new(events.map(Ok::<_, Infallible>)).keep_alive(KeepAlive::new())))
}

/// The events of one agent, or of all. They have names and no ids, so they mix with the journal's and disturb no cursor.
pub(super) async fn watch(
    server: &Server,
    actor: &Actor,
    environment: &Environment,
    agent: Option<String>,
) -> Answer<impl Stream<Item = sse::Event> + use<>> {
    let mut events = server.gateway.watch(actor, environment).await?;
    let events = stream::poll_fn(move |context| events.poll_recv(context));
    Ok(events.filter(move |event| ready(agent.as_ref().is_none_or(|name| *name == event.participant))).map(|event| {
        let document = json!(event);
        sse::Event::default().event(document["event"].as_str().unwrap_or_default()).data(document.to_string())
    }))
}
