//! Passing a request on to the replica that owns its environment. A route opts in with `at_owner`.
//!
//! The request goes as it came, with its caller's token, so the owner judges it as one of its own. Nothing here knows
//! what it says: bodies flow through in both directions, and an upgraded connection becomes a tunnel.

mod dial;
mod ticket;

use std::time::Duration;

use axum::{
    body::Body,
    extract::{OriginalUri, Request, State},
    http::{HeaderMap, StatusCode, header, request::Parts},
    middleware::Next,
    response::Response,
};
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use reeve_engine::{Actor, Environment, EnvironmentName, Error, Owner, Peer};
use tokio::time::Instant;

use self::dial::Link;
pub(crate) use self::ticket::Ticket;
use crate::{
    Server, auth,
    error::{Answer, ApiError},
    reply::broken_off,
};

const REDIAL_PAUSE: Duration = Duration::from_millis(200);

/// Sees every request before it is authenticated, and refuses one that only claims to come from a replica.
pub(crate) async fn receive(State(server): State<Server>, request: Request, next: Next) -> Answer<Response> {
    let (mut parts, body) = request.into_parts();
    if let Some(ticket) = Ticket::shown_in(&parts, &server.engine)? {
        parts.extensions.insert(ticket);
    }
    parts.extensions.insert(server);
    Ok(next.run(Request::from_parts(parts, body)).await)
}

/// Sees an authenticated request. Its environment is the `EnvironmentName` among its extensions, or else its path's.
pub(crate) async fn to_owner(request: Request, next: Next) -> Answer<Response> {
    let (mut parts, body) = request.into_parts();
    let server: Server = parts.extensions.remove().ok_or_else(|| ApiError::bug("a route is outside forwarding"))?;
    let name = match parts.extensions.get::<EnvironmentName>() {
        Some(name) => name.clone(),
        None => auth::environment_name(&mut parts).await?,
    };
    // A caller who may not know of the environment is refused here, and learns nothing of its owner.
    let is_stranger = parts.extensions.get::<Actor>().is_some_and(|actor| !actor.reaches(Some(name.as_str())));
    let was_forwarded = parts.extensions.get::<Ticket>().is_some();
    if !is_stranger && let Some((peer, link)) = reach(&server.engine.environment(name), &server, was_forwarded).await? {
        return relay(server, peer, link, parts, body).await;
    }
    let lapse = server.engine.lapse();
    tokio::select! {
        biased;
        response = next.run(Request::from_parts(parts, body)) => Ok(response),
        () = lapse => Err(Error::TakenOver.into()),
    }
}

pub(crate) async fn to_owner_given(State(pair): State<&'static str>, request: Request, next: Next) -> Answer<Response> {
    let is_given = request.uri().query().is_some_and(|query| query.split('&').any(|given| given == pair));
    if is_given { to_owner(request, next).await } else { Ok(next.run(request).await) }
}

/// A connection to the owner, unless that is this replica. Nothing has been sent, so it may wait for a takeover.
async fn reach(environment: &Environment, server: &Server, was_forwarded: bool) -> Answer<Option<(Peer, Link)>> {
    let deadline = Instant::now() + server.engine.takeover_time();
    loop {
        let Owner::Elsewhere(peer) = environment.owner().await? else { return Ok(None) };
        if was_forwarded {
            return Err(Error::TakenOver.into());
        }
        let why = tokio::select! {
            link = tokio::time::timeout_at(deadline, dial::dial(&peer)) => match link {
                Ok(Ok(link)) => return Ok(Some((peer, link))),
                Ok(Err(error)) => error.to_string(),
                Err(_) => "it does not answer".into(),
            },
            () = server.engine.departure_of(&peer) => "it has left".into(),
        };
        if Instant::now() >= deadline || server.engine.is_shutting_down() {
            return Err(unavailable(format!("the environment's owner cannot be reached at {}: {why}", peer.url)));
        }
        tokio::time::sleep(REDIAL_PAUSE).await;
    }
}

async fn relay(server: Server, peer: Peer, mut link: Link, mut parts: Parts, body: Body) -> Answer<Response> {
    let caller = parts.extensions.remove::<OnUpgrade>();
    let mut request = Request::new(body);
    *request.method_mut() = parts.method.clone();
    *request.uri_mut() =
        target(&parts).parse().map_err(|_| ApiError::bug("a request's target cannot be read again"))?;
    *request.headers_mut() = parts.headers.clone();
    // This replica has answered that itself, as soon as the body is read.
    request.headers_mut().remove(header::EXPECT);
    Ticket::issue(&parts, &peer, &server.engine, request.headers_mut())?;

    let lost = |why: &dyn std::fmt::Display| {
        unavailable(format!("the environment's owner gave no answer, and may have acted on the request: {why}"))
    };
    let mut response = tokio::select! {
        biased;
        response = link.send_request(request) => response.map_err(|error| lost(&error))?,
        why = end_of_relay(&server, &peer) => return Err(lost(&why)),
    };
    if let (StatusCode::SWITCHING_PROTOCOLS, Some(caller)) = (response.status(), caller) {
        let presence = server.connections.admit().ok_or(Error::ShuttingDown)?;
        let owner = hyper::upgrade::on(&mut response);
        tokio::spawn(async move {
            tokio::select! {
                () = tunnel(caller, owner) => {}
                _ = end_of_relay(&server, &peer) => {}
            }
            drop(presence);
        });
        return Ok(response.map(|_| Body::empty()));
    }
    drop_hop_headers(response.headers_mut());
    let end = async move { axum::Error::new(end_of_relay(&server, &peer).await) };
    Ok(response.map(|body| Body::from_stream(broken_off(Body::new(body).into_data_stream(), end))))
}

/// An owner that is paused or cut off closes no connection, so the end of its lease does that.
async fn end_of_relay(server: &Server, peer: &Peer) -> Error {
    let departure = server.connections.closing().run_until_cancelled(server.engine.departure_of(peer));
    departure.await.map_or(Error::ShuttingDown, |()| Error::TakenOver)
}

async fn tunnel(caller: OnUpgrade, owner: OnUpgrade) {
    if let Ok((caller, owner)) = tokio::try_join!(caller, owner)
        && let Err(error) = tokio::io::copy_bidirectional(&mut TokioIo::new(caller), &mut TokioIo::new(owner)).await
    {
        tracing::debug!(%error, "a forwarded connection broke");
    }
}

/// The path and query as the caller sent them, before a nested router took its prefix off.
fn target(parts: &Parts) -> &str {
    let uri = parts.extensions.get::<OriginalUri>().map_or(&parts.uri, |original| &original.0);
    uri.path_and_query().map_or("/", |target| target.as_str())
}

fn drop_hop_headers(headers: &mut HeaderMap) {
    headers.remove(header::CONNECTION);
    headers.remove(header::TRANSFER_ENCODING);
}

fn unavailable(detail: String) -> ApiError {
    ApiError::new(StatusCode::SERVICE_UNAVAILABLE, detail)
}
