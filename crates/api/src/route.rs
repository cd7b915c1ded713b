//! Declaring routes, so that the router and the OpenAPI document cannot disagree.
//!
//! A handler's signature says what it takes, what permission it needs, what it answers, and how each of those can
//! fail. Its declaration adds the rest:
//!
//! ```text
//! Routes::tagged("operations")
//!     .post("/operations/{id}/cancel", cancel, "cancel", "Ask an operation to start nothing new")
//!     .may_fail(&[409])
//! ```

use aide::{
    OperationInput, OperationOutput,
    generate::GenContext,
    openapi::{Operation, ReferenceOr},
    operation::OperationHandler,
};
use axum::{
    Router,
    handler::Handler,
    http::Method,
    middleware,
    routing::{self, MethodRouter},
};

use crate::{Server, forwarding, openapi};

#[derive(Default)]
#[must_use]
pub(crate) struct Routes {
    tag: &'static str,
    routes: Vec<Route>,
}

struct Route {
    method: Method,
    path: &'static str,
    handler: MethodRouter<Server>,
    /// What the declaration says. `infer` adds what the signature says.
    declared: Operation,
    infer: fn(&mut GenContext, &mut Operation),
}

macro_rules! methods {
    ($($name:ident: $method:ident),+) => {$(
        /// `id` is the operation's name in generated clients; `summary` is one imperative line.
        pub(crate) fn $name<H, I, O, T>(mut self, path: &'static str, handler: H, id: &str, summary: &str) -> Self
        where
            H: Handler<T, Server> + OperationHandler<I, O>,
            I: OperationInput,
            O: OperationOutput,
            T: 'static,
        {
            let (tags, operation_id, summary) = (vec![self.tag.into()], Some(id.into()), Some(summary.into()));
            let declared = Operation { tags, operation_id, summary, ..Default::default() };
            let handler = routing::$name(handler);
            self.routes.push(Route { method: Method::$method, path, handler, declared, infer: infer::<I, O> });
            self
        }
    )+};
}

impl Routes {
    pub(crate) fn tagged(tag: &'static str) -> Self {
        Self { tag, routes: Vec::new() }
    }

    methods!(get: GET, post: POST, put: PUT, delete: DELETE);

    /// The last route may also fail with these statuses, which its signature does not imply.
    pub(crate) fn may_fail(mut self, statuses: &[u16]) -> Self {
        if let Some(route) = self.routes.last_mut() {
            openapi::may_fail(&mut route.declared, statuses);
        }
        self
    }

    /// The last route needs the backend or an owner's memory, so a replica that is not the owner passes it on.
    pub(crate) fn at_owner(mut self) -> Self {
        if let Some(route) = self.routes.last_mut() {
            route.handler = std::mem::take(&mut route.handler).route_layer(middleware::from_fn(forwarding::to_owner));
        }
        self
    }

    /// [`at_owner`](Self::at_owner), only for a request whose query has this `NAME=VALUE`.
    pub(crate) fn at_owner_given(mut self, pair: &'static str) -> Self {
        if let Some(route) = self.routes.last_mut() {
            let layer = middleware::from_fn_with_state(pair, forwarding::to_owner_given);
            route.handler = std::mem::take(&mut route.handler).route_layer(layer);
        }
        self
    }

    pub(crate) fn and(mut self, more: Self) -> Self {
        self.routes.extend(more.routes);
        self
    }

    pub(crate) fn into_router(self) -> Router<Server> {
        self.routes.into_iter().fold(Router::new(), |router, route| router.route(route.path, route.handler))
    }

    pub(crate) fn describe(self, context: &mut GenContext) -> impl Iterator<Item = (Method, &'static str, Operation)> {
        self.routes.into_iter().map(|Route { method, path, mut declared, infer, .. }| {
            infer(context, &mut declared);
            (method, path, declared)
        })
    }
}

fn infer<I: OperationInput, O: OperationOutput>(context: &mut GenContext, operation: &mut Operation) {
    I::operation_input(context, operation);
    let replies = O::inferred_responses(context, operation).into_iter();
    openapi::may_fail(operation, &[413]);
    let responses = &mut operation.responses.get_or_insert_default().responses;
    responses.extend(replies.filter_map(|(status, reply)| Some((status?, ReferenceOr::Item(reply)))));
    responses.sort_by_cached_key(|status, _| status.to_string());
}
