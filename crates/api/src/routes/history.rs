//! Following an environment, and looking back at one address.

use std::{convert::Infallible, future::ready};

use axum::{
    Json,
    extract::State,
    response::sse::{self, KeepAlive, Sse},
};
use futures_util::{Stream, StreamExt, stream};
use reeve_contracts::Address;
use reeve_engine::Environment;
use reeve_wire::{EnvironmentEvent, PageQuery, ResourceHistory};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    Server,
    auth::{Caller, may},
    error::Answer,
    extract::{LastEventId, Path, Query},
    reply::{Format, Formatted},
    route::Routes,
};

pub(super) fn routes() -> Routes {
    Routes::tagged("history")
        .get("/events", events, "follow_events", "Follow every operation of the environment, as server-sent events")
        .may_fail(&[409])
        .at_owner_given("agents=true")
        .get("/resources/{address}/history", versions, "get_resource_history", "Page through one address's versions")
}

#[derive(Deserialize, JsonSchema)]
struct Resource {
    address: Address,
}

async fn versions(
    caller: Caller<may::Read>,
    Path(Resource { address }): Path<Resource>,
    Query(page): Query<PageQuery>,
) -> Answer<Json<ResourceHistory>> {
    Ok(Json(caller.environment.history_of(&address, &page).await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Start {
    /// Begin after the event of this number, unless `Last-Event-ID` is sent; 0 for all. By default, begin now.
    after: Option<u64>,
    /// Also the live events of the runners at this server, which have names and no `id`. It needs the operator role.
    #[serde(default)]
    agents: bool,
}

struct EventStream;

impl Format for EventStream {
    const MEDIA_TYPE: Option<&str> = Some("text/event-stream");
    const DESCRIPTION: &str = "Each event's `id` is its `sequence`, and its `data` is this document";
    type Item = EnvironmentEvent;
}

async fn events(
    State(server): State<Server>,
    Caller { actor, environment, .. }: Caller<may::Read>,
    LastEventId { seen }: LastEventId,
    Query(start): Query<Start>,
) -> Answer<Formatted<EventStream>> {
    let after = environment.resume_after(seen.or(start.after)).await?;
    // An id with no data is no event, but lets a client that loses the stream before its first one miss nothing.
    let opening = stream::once(ready(sse::Event::default().id(after.to_string())));
    let agents =
        if start.agents { Some(super::runner::watch(&server, &actor, &environment, None).await?) } else { None };
    // When theirs ends, for a reader that is too slow, so does the whole.
    let agents = stream::iter(agents).flat_map(|events| events.map(Some).chain(stream::once(ready(None))));
    let events = stream::select(follow(environment, after).map(Some).chain(stream::once(ready(None))), agents);
    let events = events.take_while(|event| ready(event.is_some())).filter_map(ready);
    let events = events.take_until(async move { server.dismissal(&actor).await });
    Ok(Formatted::new(Sse::new(opening.chain(events).map(Ok::<_, Infallible>)).keep_alive(KeepAlive::new())))
}

/// It reads the journal only as fast as the client does, so a slow one costs no memory and loses nothing.
fn follow(environment: Environment, after: u64) -> impl Stream<Item = sse::Event> {
    let pages = stream::unfold((environment, after), async |(environment, after)| {
        let page = environment.next_events(after).await;
        let page = page.inspect_err(|error| tracing::warn!(%error, "a stream of events has ended")).ok()?;
        let next = page.last().map_or(after, |(_, event)| event.sequence);
        Some((stream::iter(page), (environment, next)))
    });
    pages.flatten().map(|(operation_id, event)| {
        let (id, document) = (event.sequence.to_string(), EnvironmentEvent { operation_id, event: event.into() });
        sse::Event::default().id(id).data(reeve_contracts::Json::new(&document).as_str())
    })
}
