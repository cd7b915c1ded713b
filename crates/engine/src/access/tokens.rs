//! Issuing tokens, recognising them, and ending them.

use std::time::Duration;

use reeve_contracts::{Digest, Json, Timestamp};
use reeve_store::{Charged, TokenRecord};
use reeve_wire::{NewToken, QuotaUse, Token, TokenInfo, TokenState};

use crate::{Actor, Engine, EnvironmentName, Error, Permission, audit::audit_record, error::decode, now};

/// The longest string of an admission context.
const MAX_CONTEXT_CHARS: usize = 256;
const MAX_LIFETIME_SECONDS: u64 = 100 * 366 * 24 * 60 * 60;
const ID_DIGITS: usize = 12;

/// Why a token is of no use.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum InvalidToken {
    #[error("the token is not known")]
    Unknown,
    #[error("the token {id} expired at {at}")]
    Expired { id: String, at: Timestamp },
    #[error("the token {id} was revoked at {at}")]
    Revoked { id: String, at: Timestamp },
}

fn lapse(token: &TokenRecord, now: Timestamp) -> Option<InvalidToken> {
    match (token.revoked_at, token.expires_at) {
        (Some(at), _) => Some(InvalidToken::Revoked { id: token.id.clone(), at }),
        (None, Some(at)) if at <= now => Some(InvalidToken::Expired { id: token.id.clone(), at }),
        (None, _) => None,
    }
}

fn describe(token: TokenRecord) -> Result<TokenInfo, Error> {
    let state = match lapse(&token, now()) {
        None => TokenState::Valid,
        Some(InvalidToken::Expired { .. }) => TokenState::Expired,
        Some(_) => TokenState::Revoked,
    };
    let TokenRecord { id, actor: name, role, environment, controls, quota, created_at, expires_at, revoked_at } = token;
    let controls = controls.map(|binding| decode(&binding, "token")).transpose()?;
    let quota = quota.map(|quota| decode(&quota, "token")).transpose()?;
    Ok(TokenInfo {
        id,
        name,
        role,
        environment,
        controls,
        quota,
        used: None,
        state,
        created_at,
        expires_at,
        revoked_at,
    })
}

fn check(token: &NewToken) -> Result<(), Error> {
    let require = |holds: bool, rule: &str| if holds { Ok(()) } else { Err(Error::Malformed(rule.into())) };
    let fits = |text: &str| (1..=MAX_CONTEXT_CHARS).contains(&text.chars().count()) && !text.contains(char::is_control);
    if let Some(name) = &token.name {
        require(fits(name), "a token's name is 1 to 256 printable characters")?;
        require(!Actor::RESERVED.contains(&name.as_str()), "that name is one of Reeve's own")?;
    }
    if let Some(binding) = &token.controls {
        let rule = "a controller is printable, not empty, and at most 235 characters together with its participant";
        require(!binding.controller.is_empty() && fits(&super::control_scope(binding)), rule)?;
        require(Permission::Submit.is_granted_to(token.role), "a token that only reads cannot control a participant")?;
    }
    token.environment.as_deref().map(str::parse::<EnvironmentName>).transpose()?;
    token.quota.as_ref().map(super::quota::check).transpose()?;
    let lifetime = token.expires_in_seconds.unwrap_or(1);
    require((1..=MAX_LIFETIME_SECONDS).contains(&lifetime), "a token lasts from a second to 100 years, or for ever")
}

impl Engine {
    /// The holder of `token`, if this store issued it and it still holds.
    pub async fn authenticate(&self, token: &str) -> Result<Actor, Error> {
        let token = self.store().token(Digest::of(token.as_bytes())).await?.ok_or(InvalidToken::Unknown)?;
        match lapse(&token, now()) {
            Some(lapse) => Err(lapse.into()),
            None => Ok(Actor::holding(describe(token)?)),
        }
    }

    /// Resolves, with the reason, when the actor's token no longer holds, so that a stream does not outlast it.
    pub async fn lapse_of(&self, actor: &Actor) -> Error {
        let Some(id) = actor.token_id() else { return std::future::pending().await };
        let mut revocations = self.revocations().subscribe();
        loop {
            // A client that stops reading stops this future too, which must not then be holding a connection.
            let (engine, id) = (self.clone(), id.to_owned());
            let token = match self.spawn(async move { engine.store().token_by_id(&id).await }).await {
                Ok(Ok(Some(token))) => token,
                Ok(Ok(None)) => return InvalidToken::Unknown.into(),
                Ok(Err(error)) => return error.into(),
                Err(error) => return error.into(),
            };
            let now = now();
            if let Some(lapse) = lapse(&token, now) {
                return lapse.into();
            }
            let left = token.expires_at.map_or(Duration::MAX, |at| at.saturating_duration_since(now));
            let _ = tokio::time::timeout(left, revocations.changed()).await;
        }
    }

    /// Issues a token. Only its digest is kept, so this is the one time that it is seen.
    pub async fn create_token(&self, actor: &Actor, wanted: NewToken) -> Result<Token, Error> {
        self.authorize(actor, Permission::Administer, None, "create-token").await?;
        check(&wanted)?;
        let mut random = [0; 32];
        getrandom::fill(&mut random).map_err(reeve_store::Error::from)?;
        let token = format!("reeve_{}", hex::encode(random));
        let digest = Digest::of(token.as_bytes());
        let id = format!("{:.ID_DIGITS$}", digest.hex());
        let audit = audit_record(Some(actor), None, &format!("create-token {id}"), None);
        let record = TokenRecord {
            actor: wanted.name.unwrap_or_else(|| format!("{}-{id}", wanted.role)),
            id,
            role: wanted.role,
            environment: wanted.environment,
            controls: wanted.controls.as_ref().map(Json::new),
            quota: wanted.quota.as_ref().map(Json::new),
            created_at: audit.at,
            expires_at: wanted.expires_in_seconds.map(|seconds| audit.at.saturating_add(Duration::from_secs(seconds))),
            revoked_at: None,
        };
        self.store().add_token(digest, &record, audit).await?;
        Ok(Token { token, info: describe(record)? })
    }

    /// Every token that was ever issued, oldest first.
    pub async fn tokens(&self, actor: &Actor) -> Result<Vec<TokenInfo>, Error> {
        self.authorize(actor, Permission::Administer, None, "list-tokens").await?;
        let charged = self.store().charged().await?;
        let with_use = |token: TokenInfo| {
            let Charged { environments, nodes } = charged.get(&token.id).copied().unwrap_or_default();
            TokenInfo { used: token.quota.map(|_| QuotaUse { environments, nodes }), ..token }
        };
        self.store().tokens().await?.into_iter().map(|token| describe(token).map(with_use)).collect()
    }

    /// Ends a token, and the streams that were opened with it. What it admitted goes on. It may be repeated.
    pub async fn revoke_token(&self, actor: &Actor, id: &str) -> Result<TokenInfo, Error> {
        self.authorize(actor, Permission::Administer, None, "revoke-token").await?;
        let (engine, id) = (self.clone(), id.to_owned());
        let audit = audit_record(Some(actor), None, &format!("revoke-token {id}"), None);
        // The streams must hear of it even if the caller hangs up.
        let revoked = self.spawn(async move {
            engine.store().revoke_token(&id, audit).await?;
            engine.revocations().send_replace(());
            engine.store().token_by_id(&id).await
        });
        // What was given for an id may be a token, so it is not repeated.
        describe(revoked.await??.ok_or_else(|| Error::NotFound("no token has that id".into()))?)
    }
}
