//! How one replica proves to another that a request comes through it. Only the store's key can sign one.

use std::time::{Duration, SystemTime};

use axum::http::{HeaderMap, StatusCode, request::Parts};
use reeve_contracts::Digest;
use reeve_engine::{Actor, Engine, Error, Peer};

use super::target;
use crate::error::{Answer, ApiError};

const HEADER: &str = "reeve-replica";
/// It is used at once. This much allows for hosts whose clocks differ.
const LIFETIME: Duration = Duration::from_mins(5);

/// It holds for one method and target, at one replica, under one lease.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ticket {
    /// The request carries its caller's own token.
    ForBearer,
    /// The caller came by the other replica's socket, as the owner of its state directory.
    ForOwner,
}

impl Ticket {
    fn word(self) -> &'static str {
        match self {
            Self::ForBearer => "bearer",
            Self::ForOwner => "owner",
        }
    }

    pub(super) fn issue(request: &Parts, to: &Peer, engine: &Engine, headers: &mut HeaderMap) -> Answer<()> {
        let is_owner = request.extensions.get::<Actor>() == Some(&Actor::owner());
        let ticket = if is_owner { Self::ForOwner } else { Self::ForBearer };
        let terms = format!("{} {} {}", to.id, ticket.word(), seconds());
        let value = format!("{terms} {}", signature(&terms, request, engine));
        headers.insert(HEADER, value.try_into().map_err(|_| ApiError::bug("a replica's id is not text"))?);
        Ok(())
    }

    pub(super) fn shown_in(request: &Parts, engine: &Engine) -> Answer<Option<Self>> {
        let Some(value) = request.headers.get(HEADER) else { return Ok(None) };
        let refused = |why: &str| ApiError::new(StatusCode::UNAUTHORIZED, format!("the header `{HEADER}` {why}"));
        let (terms, shown) = value.to_str().ok().and_then(|value| value.rsplit_once(' ')).unwrap_or_default();
        // Digests are compared, so the time that it takes tells nothing of the right signature.
        if Digest::of(shown.as_bytes()) != Digest::of(signature(terms, request, engine).as_bytes()) {
            return Err(refused("was not signed by a replica of this store"));
        }
        let [replica, word, issued] = terms.split(' ').collect::<Vec<_>>()[..] else {
            return Err(refused("is of another version of Reeve"));
        };
        if !issued.parse().is_ok_and(|issued| seconds().abs_diff(issued) <= LIFETIME.as_secs()) {
            return Err(refused("has expired; the clocks of two replicas may be minutes apart"));
        }
        if engine.replica_id().as_deref() != Some(replica) {
            return Err(Error::TakenOver.into());
        }
        Ok(Some(if word == Self::ForOwner.word() { Self::ForOwner } else { Self::ForBearer }))
    }
}

fn signature(terms: &str, request: &Parts, engine: &Engine) -> String {
    engine.vouch(&format!("{terms}\n{} {}", request.method, target(request))).to_string()
}

fn seconds() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}
