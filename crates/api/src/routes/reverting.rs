//! An operator's ways to go back: reset, rollback, and the resolution of an unknown outcome.

use reeve_wire::{Preview, PreviewDetail, Resolution, Rollback};

use super::{exec::Node, operations::Operation};
use crate::{
    auth::{Caller, may},
    error::{Answer, BACKEND_FAILURES},
    extract::{Document, Path},
    mutation::{Admitted, Mutation},
    reply::AtRevision,
    route::Routes,
};

pub(super) fn routes() -> Routes {
    Routes::tagged("scenarios")
        .post("/nodes/{node}/reset", reset, "reset_node", "Delete one node and make it again")
        .may_fail(BACKEND_FAILURES)
        .post("/scenario/rollback", rollback, "rollback", "Go back to the scenario of an earlier revision")
        .may_fail(BACKEND_FAILURES)
        .post("/scenario/rollback/preview", preview, "preview_rollback", "Say what going back would do")
        .at_owner()
        .may_fail(&[409])
        .may_fail(BACKEND_FAILURES)
        .and(Routes::tagged("operations").post(
            "/operations/{id}/resolution",
            resolve,
            "resolve_operation",
            "Accept the snapshot after an indeterminate operation",
        ))
}

async fn reset(caller: Caller<may::Plan>, how: Mutation, Path(Node { node }): Path<Node>) -> Answer<Admitted> {
    let receipt = caller.environment.reset(&caller.actor, &node, how.key()).await?;
    Ok(how.answer(&caller.environment, receipt).await)
}

async fn rollback(caller: Caller<may::Plan>, how: Mutation, Document(to): Document<Rollback>) -> Answer<Admitted> {
    let receipt = caller.environment.rollback(&caller.actor, to.revision, to.base_revision, how.key()).await?;
    Ok(how.answer(&caller.environment, receipt).await)
}

async fn preview(caller: Caller<may::Plan>, Document(to): Document<Rollback>) -> Answer<AtRevision<Preview>> {
    let preview = caller.environment.preview_rollback(&caller.actor, to.revision).await?;
    Ok(AtRevision(preview.revision, preview.in_detail(PreviewDetail::Changes)))
}

async fn resolve(
    caller: Caller<may::Plan>,
    how: Mutation,
    Path(Operation { id }): Path<Operation>,
    Document(resolution): Document<Resolution>,
) -> Answer<Admitted> {
    let receipt = caller.environment.resolve(&caller.actor, id, resolution, how.key()).await?;
    Ok(how.answer(&caller.environment, receipt).await)
}
