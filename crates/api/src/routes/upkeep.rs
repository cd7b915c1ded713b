//! Drift, repair, expiry, orphans and retention.

use std::time::Duration;

use axum::{Json, extract::State};
use reeve_wire::{Drift, Orphans, Period, PolicyChoice, Removed, Retention, Upkeep};

use crate::{
    Server,
    auth::{Caller, ServerCaller, may},
    error::{Answer, BACKEND_FAILURES},
    extract::Document,
    mutation::{Admitted, Mutation},
    route::Routes,
};

pub(super) fn routes() -> Routes {
    Routes::tagged("upkeep")
        .get("/drift", drift, "get_drift", "Have the backend look for drift now")
        .at_owner()
        .may_fail(BACKEND_FAILURES)
        .get("/upkeep", upkeep, "get_upkeep", "Read how the environment is being kept")
        .at_owner()
        .put("/upkeep/policy", set_policy, "set_repair_policy", "Say what is done about drift here")
        .at_owner()
        .post("/upkeep/pause", pause, "pause_repair", "Begin no repair until it is resumed")
        .at_owner()
        .post("/upkeep/resume", resume, "resume_repair", "End a pause, the restraint after a cancel, and any backoff")
        .at_owner()
        .post("/upkeep/attend", attend, "attend", "Have drift repaired for the next five seconds")
        .at_owner()
        .put("/upkeep/ttl", set_ttl, "set_ttl", "Have the environment taken down this long from now")
        .at_owner()
        .delete("/upkeep/ttl", clear_ttl, "clear_ttl", "Let the environment live until it is taken down")
        .at_owner()
        .get("/orphans", orphans, "list_orphans", "List what has the environment's labels and no record")
        .at_owner()
        .may_fail(BACKEND_FAILURES)
        .post("/orphans/collect", collect, "collect_orphans", "Remove those of these that are still orphans")
        .delete("/record", remove, "remove_environment", "Forget an environment that is down, with its history")
        .may_fail(&[409])
}

pub(super) fn server_routes() -> Routes {
    Routes::tagged("upkeep").get("/server/retention", retention, "get_retention", "Read how long history is kept").put(
        "/server/retention",
        set_retention,
        "set_retention",
        "Say how long history is kept, and forget what is older",
    )
}

async fn drift(caller: Caller<may::Read>) -> Answer<Json<Drift>> {
    Ok(Json(caller.environment.drift().await?))
}

async fn upkeep(caller: Caller<may::Read>) -> Answer<Json<Upkeep>> {
    Ok(Json(caller.environment.upkeep().await?))
}

async fn set_policy(caller: Caller<may::Plan>, Document(choice): Document<PolicyChoice>) -> Answer<Json<Upkeep>> {
    Ok(Json(caller.environment.set_repair_policy(&caller.actor, choice.policy).await?))
}

async fn pause(caller: Caller<may::Plan>) -> Answer<Json<Upkeep>> {
    Ok(Json(caller.environment.pause_repair(&caller.actor).await?))
}

async fn resume(caller: Caller<may::Plan>) -> Answer<Json<Upkeep>> {
    Ok(Json(caller.environment.resume_repair(&caller.actor).await?))
}

async fn attend(caller: Caller<may::Plan>) -> Answer<Json<Upkeep>> {
    Ok(Json(caller.environment.attend(&caller.actor).await?))
}

async fn set_ttl(caller: Caller<may::Plan>, Document(ttl): Document<Period>) -> Answer<Json<Upkeep>> {
    Ok(Json(caller.environment.set_ttl(&caller.actor, Some(Duration::from_secs(ttl.seconds))).await?))
}

async fn clear_ttl(caller: Caller<may::Plan>) -> Answer<Json<Upkeep>> {
    Ok(Json(caller.environment.set_ttl(&caller.actor, None).await?))
}

async fn orphans(caller: Caller<may::Read>) -> Answer<Json<Orphans>> {
    Ok(Json(Orphans::new(caller.environment.orphans().await?)))
}

async fn collect(caller: Caller<may::Plan>, how: Mutation, Document(asked): Document<Orphans>) -> Answer<Admitted> {
    let receipt = caller.environment.collect(&caller.actor, asked.addresses, how.key()).await?;
    Ok(how.answer(&caller.environment, receipt).await)
}

async fn remove(caller: Caller<may::Plan>) -> Answer<Json<Removed>> {
    caller.environment.remove(&caller.actor).await?;
    Ok(Json(Removed { environment: caller.environment.name().to_string() }))
}

async fn retention(State(server): State<Server>, _: ServerCaller<may::Read>) -> Answer<Json<Retention>> {
    Ok(Json(Retention { seconds: server.engine.retention().await?.as_secs(), forgotten: 0 }))
}

async fn set_retention(
    State(server): State<Server>,
    caller: ServerCaller<may::Administer>,
    Document(Period { seconds, .. }): Document<Period>,
) -> Answer<Json<Retention>> {
    let forgotten = server.engine.set_retention(&caller.actor, Duration::from_secs(seconds)).await?;
    Ok(Json(Retention { seconds, forgotten }))
}
