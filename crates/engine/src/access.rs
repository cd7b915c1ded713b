//! Who is asking, what each role may do, and the tokens that stand for them.

use reeve_contracts::{Digest, Role};
use reeve_store::{AuditRecord, TokenRecord};

use crate::{Engine, EnvironmentName, Error, now};

const OWNER: &str = "owner";
const MAX_NAME_CHARS: usize = 256;

/// A caller whose identity has been established.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Actor {
    id: String,
    role: Role,
}

reeve_contracts::vocabulary! {
    #[non_exhaustive]
    pub enum Permission {
        Read = "read",
        Submit = "submit operations",
        /// Also to set or take down a scenario, which plans it.
        Plan = "plan scenarios",
        /// A node's output may hold secrets, so reading it takes as much as running a command there.
        Enter = "enter nodes",
        Administer = "make tokens",
    }
}

impl Actor {
    /// The user who owns the state directory.
    pub fn owner() -> Self {
        Self { id: OWNER.into(), role: Role::Operator }
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn role(&self) -> Role {
        self.role
    }

    pub fn may(&self, permission: Permission) -> bool {
        permission.is_granted_to(self.role)
    }
}

impl Permission {
    pub fn is_granted_to(self, role: Role) -> bool {
        match self {
            Self::Read => true,
            Self::Submit => matches!(role, Role::Operator | Role::Backend),
            Self::Plan | Self::Enter | Self::Administer => role == Role::Operator,
        }
    }
}

/// The audit record of a request that makes no operation. It is a denial if there is a `reason`.
pub(crate) fn audit_record(
    actor: Option<&Actor>,
    environment: Option<&EnvironmentName>,
    action: &str,
    reason: Option<String>,
) -> AuditRecord {
    AuditRecord {
        at: now(),
        environment: environment.map(ToString::to_string),
        actor: actor.map(|actor| actor.id.clone()),
        action: action.to_owned(),
        allowed: reason.is_none(),
        operation_id: None,
        reason,
    }
}

impl Engine {
    /// The holder of `token`, if it is one that this store issued.
    pub async fn authenticate(&self, token: &str) -> Result<Option<Actor>, Error> {
        let found = self.store().token(Digest::of(token.as_bytes())).await?;
        Ok(found.map(|TokenRecord { actor, role }| Actor { id: actor, role }))
    }

    /// Fails, and audits the denial under the name `action`, unless the actor has the permission.
    pub async fn authorize(
        &self,
        actor: &Actor,
        permission: Permission,
        environment: Option<&EnvironmentName>,
        action: &str,
    ) -> Result<(), Error> {
        if actor.may(permission) {
            return Ok(());
        }
        let denial = Error::Forbidden { role: actor.role, permission };
        self.record_denial(Some(actor), environment, action, &denial.to_string()).await?;
        Err(denial)
    }

    /// Audits a request that was turned away, such as one with no valid token.
    pub async fn record_denial(
        &self,
        actor: Option<&Actor>,
        environment: Option<&EnvironmentName>,
        action: &str,
        reason: &str,
    ) -> Result<(), Error> {
        Ok(self.store().audit(audit_record(actor, environment, action, Some(reason.to_owned()))).await?)
    }

    /// Issues a token. Only its digest is kept, so this is the one time that it is seen.
    ///
    /// `name` is the `actor_id` of what its holder does; by default the role and a few digits.
    pub async fn create_token(&self, actor: &Actor, role: Role, name: Option<&str>) -> Result<String, Error> {
        const ACTION: &str = "create-token";
        self.authorize(actor, Permission::Administer, None, ACTION).await?;
        let fits =
            |name: &str| (1..=MAX_NAME_CHARS).contains(&name.chars().count()) && !name.contains(char::is_control);
        if name.is_some_and(|name| name == OWNER || !fits(name)) {
            let rule = format!("a token's name is 1 to {MAX_NAME_CHARS} printable characters, and is not `{OWNER}`");
            return Err(Error::Malformed(rule));
        }
        let mut random = [0; 32];
        getrandom::fill(&mut random).map_err(reeve_store::Error::from)?;
        let token = format!("reeve_{}", hex::encode(random));
        let digest = Digest::of(token.as_bytes());
        let holder = name.map_or_else(|| format!("{role}-{:.8}", digest.hex()), str::to_owned);
        let audit = audit_record(Some(actor), None, ACTION, None);
        self.store().add_token(digest, TokenRecord { actor: holder, role }, audit).await?;
        Ok(token)
    }
}
