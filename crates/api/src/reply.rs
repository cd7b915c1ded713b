//! Replies that are more than a JSON document.

use std::{future::ready, marker::PhantomData};

use aide::{
    OperationOutput,
    generate::GenContext,
    openapi::{self, Operation},
};
use axum::{
    Json,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use futures_util::{Stream, StreamExt, stream};
use schemars::JsonSchema;
use serde::Serialize;

use crate::openapi::{Replies, media, with_header};

const REVISION: &str = "x-raes-snapshot-revision";

/// A JSON document, with the snapshot revision that it was read at.
pub(crate) struct AtRevision<T>(pub(crate) u64, pub(crate) T);

impl<T: Serialize> IntoResponse for AtRevision<T> {
    fn into_response(self) -> Response {
        ([(REVISION, self.0)], Json(self.1)).into_response()
    }
}

impl<T: JsonSchema> OperationOutput for AtRevision<T> {
    type Inner = T;

    fn inferred_responses(context: &mut GenContext, operation: &mut Operation) -> Replies {
        let replies = Json::<T>::inferred_responses(context, operation);
        with_header::<u64>(context, replies, REVISION, "The snapshot revision that this was read at")
    }
}

/// A JSON document about work that is on record, and goes on.
pub(crate) struct Accepted<T>(pub(crate) T);

impl<T: Serialize> IntoResponse for Accepted<T> {
    fn into_response(self) -> Response {
        (StatusCode::ACCEPTED, Json(self.0)).into_response()
    }
}

impl<T: JsonSchema> OperationOutput for Accepted<T> {
    type Inner = T;

    fn inferred_responses(context: &mut GenContext, operation: &mut Operation) -> Replies {
        let reply = Json::<T>::operation_response(context, operation).into_iter();
        reply.map(|reply| (Some(openapi::StatusCode::Code(StatusCode::ACCEPTED.as_u16())), reply)).collect()
    }
}

/// A kind of reply that is not one JSON document.
pub(crate) trait Format {
    const STATUS: u16 = 200;
    /// None if it has no body.
    const MEDIA_TYPE: Option<&'static str>;
    const DESCRIPTION: &'static str;
    /// The body or, for a stream, each item of it.
    type Item: JsonSchema;
}

/// A reply in the format `F`, which gives it its content type and its description.
pub(crate) struct Formatted<F>(Response, PhantomData<fn() -> F>);

impl<F: Format> Formatted<F> {
    pub(crate) fn new(reply: impl IntoResponse) -> Self {
        let content_type = F::MEDIA_TYPE.map(|media_type| [("content-type", media_type)]);
        Self((content_type, reply).into_response(), PhantomData)
    }
}

impl<F> IntoResponse for Formatted<F> {
    fn into_response(self) -> Response {
        self.0
    }
}

impl<F: Format> OperationOutput for Formatted<F> {
    type Inner = F::Item;

    fn inferred_responses(context: &mut GenContext, _: &mut Operation) -> Replies {
        let content = F::MEDIA_TYPE.map(|name| (name.to_owned(), media(context.schema.subschema_for::<F::Item>())));
        let (description, content) = (F::DESCRIPTION.into(), content.into_iter().collect());
        vec![(
            Some(openapi::StatusCode::Code(F::STATUS)),
            openapi::Response { description, content, ..Default::default() },
        )]
    }
}

/// `items`, unless `why` resolves first: they then end with that error, so that a part cannot pass for the whole.
pub(crate) fn broken_off<T, E>(
    items: impl Stream<Item = Result<T, E>>,
    why: impl Future<Output = E>,
) -> impl Stream<Item = Result<T, E>> {
    let items = items.map(Some).chain(stream::once(ready(None)));
    stream::select(items, stream::once(why).map(|why| Some(Err(why)))).scan((), |(), item| ready(item))
}
