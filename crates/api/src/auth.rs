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
use reeve_engine::{Actor, Environment, EnvironmentName, Permission};

use crate::{Server, error::ApiError, openapi};

/// How a listener knows its callers.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Gate {
    Token,
    /// The listener admits nobody else.
    Owner,
}

pub(crate) async fn authenticate(
    State((server, gate)): State<(Server, Gate)>,
    request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    let (mut parts, body) = request.into_parts();
    let actor = match (gate, bearer_token(&parts.headers)) {
        (Gate::Owner, _) => Ok(Actor::owner()),
        (Gate::Token, Some(token)) => server.engine.authenticate(token).await?.ok_or("the token is not known"),
        (Gate::Token, None) => Err("this route needs the header `Authorization: Bearer TOKEN`"),
    };
    match actor {
        Ok(actor) => {
            parts.extensions.insert(actor);
            Ok(next.run(Request::from_parts(parts, body)).await)
        }
        Err(why) => {
            let environment = environment_name(&mut parts).await.ok();
            server.engine.record_denial(None, environment.as_ref(), &action(&parts), why).await?;
            Err(ApiError::new(StatusCode::UNAUTHORIZED, why))
        }
    }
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

async fn environment_name(parts: &mut Parts) -> Result<EnvironmentName, ApiError> {
    let not_found = |why: String| ApiError::new(StatusCode::NOT_FOUND, why);
    let params = RawPathParams::from_request_parts(parts, &()).await.map_err(|error| not_found(error.body_text()))?;
    match params.iter().find(|(key, _)| *key == "environment") {
        Some((_, name)) => name.parse().map_err(|error: reeve_engine::Error| not_found(error.to_string())),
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
    openapi::may_fail(operation, &[401, 403, 404, 429, 503]);
}
