//! A node's files, as tar archives.

use std::io;

use aide::{
    OperationInput,
    generate::GenContext,
    openapi::{Operation, ReferenceOr, RequestBody},
};
use axum::{
    body::Body,
    extract::{FromRequest, Request, State},
    http::StatusCode,
};
use futures_util::TryStreamExt;
use schemars::JsonSchema;
use serde::Deserialize;

use super::exec::Node;
use crate::{
    Server,
    auth::{Caller, may},
    error::{Answer, ApiError, BACKEND_FAILURES},
    extract::{Path, Query},
    openapi,
    reply::{Format, Formatted},
    route::Routes,
};

const TAR: &str = "application/x-tar";

pub(super) fn routes() -> Routes {
    Routes::tagged("nodes")
        .get("/nodes/{node}/files", read, "read_files", "Read a file of a node, or all that is in a directory")
        .at_owner()
        .may_fail(BACKEND_FAILURES)
        .put("/nodes/{node}/files", write, "write_files", "Unpack an archive in a directory of a node")
        .at_owner()
        .may_fail(BACKEND_FAILURES)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Place {
    /// An absolute path in the node.
    path: String,
}

/// A tar archive that is read as it comes.
struct Archive(Body);

impl Format for Archive {
    const MEDIA_TYPE: Option<&str> = Some(TAR);
    const DESCRIPTION: &str = "The one file, or `./` and all that is below it. The node made the archive, so treat it \
        as hostile. If the node fails on the way, the reply is broken off";
    type Item = String;
}

impl FromRequest<Server> for Archive {
    type Rejection = ApiError;

    async fn from_request(request: Request, _: &Server) -> Result<Self, ApiError> {
        Ok(Self(request.into_body()))
    }
}

impl OperationInput for Archive {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        operation.request_body = Some(ReferenceOr::Item(RequestBody {
            description: Some(
                "An uncompressed tar archive. It may be larger than the server's limit if it is sent in chunks".into(),
            ),
            content: [(TAR.to_owned(), openapi::media(context.schema.subschema_for::<String>()))].into(),
            required: true,
            ..Default::default()
        }));
    }
}

struct Unpacked;

impl Format for Unpacked {
    const STATUS: u16 = 204;
    const MEDIA_TYPE: Option<&str> = None;
    const DESCRIPTION: &str = "All of it is in the node";
    type Item = ();
}

async fn read(
    State(server): State<Server>,
    Caller { actor, environment, .. }: Caller<may::Enter>,
    Path(Node { node }): Path<Node>,
    Query(Place { path }): Query<Place>,
) -> Answer<Formatted<Archive>> {
    let archive = environment.read_files(&actor, &node, &path).await?;
    let archive = archive.inspect_err(|error| tracing::warn!(%error, "a copy was broken off"));
    Ok(Formatted::new(Body::from_stream(server.until_dismissal(actor, archive))))
}

async fn write(
    State(server): State<Server>,
    Caller { actor, environment, .. }: Caller<may::Enter>,
    Path(Node { node }): Path<Node>,
    Query(Place { path }): Query<Place>,
    Archive(body): Archive,
) -> Answer<Formatted<Unpacked>> {
    tokio::select! {
        written = environment.write_files(&actor, &node, &path, body.into_data_stream().map_err(io::Error::other)) => written?,
        why = server.dismissal(&actor) => return Err(why.into()),
    }
    Ok(Formatted::new(StatusCode::NO_CONTENT))
}
