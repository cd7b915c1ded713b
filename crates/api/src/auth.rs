//! Who is calling, and whether they may. A handler gets its caller only by naming the permission that it needs.

use std::marker::PhantomData;

use aide::{OperationInput, generate::GenContext, openapi::Operation};
use axum::{
    extract::{FromRequestParts, MatchedPath, RawPathParams, Request, State},
    http::{HeaderMap, StatusCode, header, request::Parts},
    middleware::Next,
    response::Response,
};
use reeve_contracts::Role;
use reeve_engine::{Actor, Environment, EnvironmentName, Error, Permission};

use crate::{Server, error::ApiError, forwarding::Ticket, openapi};

/// How a listener knows its callers.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Gate {
    Token,
    /// The listener admits nobody else.
    Owner,
}

/// What a request addresses. The router knows, and the path does not say: `/snapshot` is an environment's.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Subject {
    Server,
    Environment,
}

pub(crate) async fn authenticate(
    State((server, gate, subject)): State<(Server, Gate, Subject)>,
    request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    let (mut parts, body) = request.into_parts();
    let actor = match gate {
        Gate::Owner => Actor::owner(),
        Gate::Token if parts.extensions.get() == Some(&Ticket::ForOwner) => Actor::owner(),
        Gate::Token => holder(&server, subject, &mut parts).await?,
    };
    parts.extensions.insert(actor);
    Ok(next.run(Request::from_parts(parts, body)).await)
}

/// A token that this store has signed for an agent.
#[derive(Clone)]
pub(crate) struct AgentToken(pub(crate) String);

/// On the owner's socket too, since only the token says which agent is calling.
pub(crate) async fn authenticate_agent(
    State((server, gate)): State<(Server, Gate)>,
    request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    let (mut parts, body) = request.into_parts();
    let token = bearer_token(&parts.headers).unwrap_or_default().to_owned();
    let Ok((environment, agent)) = server.gateway.holder_of(&token) else {
        let why =
            "this route needs the header `Authorization: Bearer TOKEN`, with the token that joining gives an agent";
        return Err(turn_away(&server, None, &parts, why.into()).await);
    };
    if let Gate::Token = gate {
        server.throttle.pass(agent)?;
    }
    parts.extensions.insert(environment);
    parts.extensions.insert(AgentToken(token));
    Ok(next.run(Request::from_parts(parts, body)).await)
}

async fn holder(server: &Server, subject: Subject, parts: &mut Parts) -> Result<Actor, ApiError> {
    let why = match bearer_token(&parts.headers) {
        None => "this route needs the header `Authorization: Bearer TOKEN`".to_owned(),
        Some(token) => match server.engine.authenticate(token).await {
            Ok(actor) => return server.throttle.pass(actor.id()).map(|()| actor),
            Err(Error::InvalidToken(why)) => why.to_string(),
            Err(error) => return Err(error.into()),
        },
    };
    let environment = match subject {
        Subject::Server => None,
        Subject::Environment => environment_name(parts).await.ok(),
    };
    Err(turn_away(server, environment, parts, why).await)
}

async fn turn_away(server: &Server, environment: Option<EnvironmentName>, parts: &Parts, why: String) -> ApiError {
    let recorded = record_stranger(server, environment, parts, &why).await;
    recorded.err().unwrap_or_else(|| ApiError::new(StatusCode::UNAUTHORIZED, why))
}

pub(crate) async fn record_stranger(
    server: &Server,
    environment: Option<EnvironmentName>,
    parts: &Parts,
    why: &str,
) -> Result<(), ApiError> {
    // Only here, so that a flood of strangers shuts out nobody who has a token.
    server.throttle.pass_stranger()?;
    Ok(server.engine.record_denial(None, environment.as_ref(), &action(parts), why).await?)
}

fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token.trim())
}

/// What the audit trail calls a request. It names the route, since the path is the caller's own text.
fn action(parts: &Parts) -> String {
    let route = parts.extensions.get::<MatchedPath>().map_or("an unknown route", MatchedPath::as_str);
    format!("{:.16} {route}", parts.method.as_str())
}

pub(crate) async fn environment_name(parts: &mut Parts) -> Result<EnvironmentName, ApiError> {
    let not_found = |why: String| ApiError::new(StatusCode::NOT_FOUND, why);
    let params = RawPathParams::from_request_parts(parts, &()).await.map_err(|error| not_found(error.body_text()))?;
    match params.iter().find(|(key, _)| *key == "environment") {
        Some((_, name)) => name.parse().map_err(|error: Error| not_found(error.to_string())),
        None => Ok(EnvironmentName::default()),
    }
}

/// A [`Permission`], as a type.
pub(crate) trait Needs {
    const PERMISSION: Permission;
}

pub(crate) mod may {
    macro_rules! permissions {
        ($($name:ident),+) => {$(
            pub(crate) struct $name;

            impl super::Needs for $name {
                const PERMISSION: super::Permission = super::Permission::$name;
            }
        )+};
    }

    permissions!(Read, Submit, Plan, Enter, Administer);
}

/// A caller who has the permission `P`, and the environment that they address. It is extracted before any body is read.
pub(crate) struct Caller<P> {
    pub(crate) actor: Actor,
    pub(crate) environment: Environment,
    permission: PhantomData<fn() -> P>,
}

impl<P: Needs> FromRequestParts<Server> for Caller<P> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, server: &Server) -> Result<Self, ApiError> {
        let (actor, environment) = permit(parts, server, P::PERMISSION).await?;
        Ok(Self { actor, environment, permission: PhantomData })
    }
}

impl<P: Needs> OperationInput for Caller<P> {
    fn operation_input(_: &mut GenContext, operation: &mut Operation) {
        describe(operation, P::PERMISSION);
        openapi::may_fail(operation, &[403, 404]);
    }
}

/// A caller who has the permission `P` for the whole server.
pub(crate) struct ServerCaller<P> {
    pub(crate) actor: Actor,
    permission: PhantomData<fn() -> P>,
}

impl<P: Needs> FromRequestParts<Server> for ServerCaller<P> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, server: &Server) -> Result<Self, ApiError> {
        let actor = actor(parts)?;
        server.engine.authorize(&actor, P::PERMISSION, None, &action(parts)).await?;
        Ok(Self { actor, permission: PhantomData })
    }
}

impl<P: Needs> OperationInput for ServerCaller<P> {
    fn operation_input(_: &mut GenContext, operation: &mut Operation) {
        describe(operation, P::PERMISSION);
        openapi::may_fail(operation, &[403]);
    }
}

/// The holder of any valid token. The route shows them only what they [reach](Actor::reaches).
pub(crate) struct AnyCaller(pub(crate) Actor);

impl FromRequestParts<Server> for AnyCaller {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &Server) -> Result<Self, ApiError> {
        actor(parts).map(Self)
    }
}

impl OperationInput for AnyCaller {
    fn operation_input(_: &mut GenContext, operation: &mut Operation) {
        describe(operation, Permission::Read);
    }
}

fn actor(parts: &mut Parts) -> Result<Actor, ApiError> {
    parts.extensions.remove().ok_or_else(|| ApiError::bug("a route is outside authentication"))
}

async fn permit(parts: &mut Parts, server: &Server, permission: Permission) -> Result<(Actor, Environment), ApiError> {
    let actor = actor(parts)?;
    let environment = server.engine.environment(environment_name(parts).await?);
    environment.authorize(&actor, permission, &action(parts)).await?;
    Ok((actor, environment))
}

fn describe(operation: &mut Operation, permission: Permission) {
    let roles = Role::ALL.iter().filter(|role| permission.is_granted_to(**role));
    operation.extensions.insert("x-roles".into(), roles.map(|role| role.as_str()).collect());
    operation.security.push([("token".to_owned(), Vec::new())].into());
    openapi::may_fail(operation, &[401, 429, 503]);
}
