//! Who is asking, and what each may do where.

mod quota;
mod tokens;

use std::sync::Arc;

use reeve_contracts::Role;
use reeve_wire::{ControlBinding, Quota, TokenInfo};

pub use self::tokens::InvalidToken;
use crate::{Engine, EnvironmentName, Error};

const OWNER: &str = "owner";
const RECONCILER: &str = "reconciler";
const RUNNER: &str = "runner";
/// What RAES's summary calls a caller who had no valid token.
pub(crate) const STRANGER: &str = "anonymous";

/// A caller whose identity has been established.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Actor {
    id: String,
    role: Role,
    /// None for the owner, and for the engine itself.
    token: Option<Arc<TokenInfo>>,
}

reeve_contracts::vocabulary! {
    #[non_exhaustive]
    pub enum Permission {
        Read = "read",
        Submit = "submit operations",
        /// Also to set or take down a scenario, which plans it.
        Plan = "plan, change or take down a lab",
        /// A node's output may hold secrets, so reading it takes as much as running a command there.
        Enter = "enter nodes, direct agents, or read what may hold a lab's secrets, such as output and evidence",
        Administer = "administer the server",
        /// Whoever may could have any variable of the server's sent anywhere.
        NameEndpoints = "name a model's endpoint, or any other URL or variable for the server to use",
    }
}

impl Permission {
    pub fn is_granted_to(self, role: Role) -> bool {
        match self {
            Self::Read => true,
            Self::Submit => matches!(role, Role::Operator | Role::Backend),
            Self::Plan | Self::Enter | Self::Administer | Self::NameEndpoints => role == Role::Operator,
        }
    }

    /// Whether it is a power over the whole server, in whichever environment it is used.
    fn is_server_wide(self) -> bool {
        matches!(self, Self::Administer | Self::NameEndpoints)
    }
}

impl Actor {
    /// The names that no token may bear, so that none can pass for these in the record.
    pub(crate) const RESERVED: &[&str] = &[OWNER, RECONCILER, RUNNER, STRANGER];

    /// The user who owns the state directory.
    pub fn owner() -> Self {
        Self { id: OWNER.into(), role: Role::Operator, token: None }
    }

    pub(crate) fn holding(token: TokenInfo) -> Self {
        Self { id: token.name.clone(), role: token.role, token: Some(token.into()) }
    }

    /// The engine itself, when it acts unasked.
    pub(crate) fn reconciler() -> Self {
        Self { id: RECONCILER.into(), ..Self::owner() }
    }

    /// The engine itself, when a run or an agent needs an operation.
    pub fn runner() -> Self {
        Self { id: RUNNER.into(), ..Self::owner() }
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn role(&self) -> Role {
        self.role
    }

    /// Whether they may address this environment or, with none, the server itself.
    pub fn reaches(&self, environment: Option<&str>) -> bool {
        self.confinement().is_none_or(|only| Some(only) == environment)
    }

    /// The controller that they act as for a participant, if their token is bound to it.
    pub(crate) fn controller_of(&self, participant: &str) -> Option<&str> {
        self.binding().filter(|it| it.participant.as_str() == participant).map(|it| it.controller.as_str())
    }

    /// The `authorization_scope` of what they are admitted to do, which is sorted.
    pub(crate) fn authorization_scope(&self) -> Vec<String> {
        self.binding().map(control_scope).into_iter().chain([format!("role:{}", self.role)]).collect()
    }

    pub(crate) fn token_id(&self) -> Option<&str> {
        Some(&self.token.as_ref()?.id)
    }

    pub(crate) fn quota(&self) -> Option<Quota> {
        self.token.as_ref()?.quota
    }

    /// The one environment that they may address, if they may not address all.
    pub fn confinement(&self) -> Option<&str> {
        self.token.as_ref()?.environment.as_deref()
    }

    fn binding(&self) -> Option<&ControlBinding> {
        self.token.as_ref()?.controls.as_ref()
    }

    /// Why they may not do this there, if they may not.
    fn objection(&self, permission: Permission, environment: Option<&EnvironmentName>) -> Option<Error> {
        if permission.is_server_wide() {
            if let Some(only) = self.confinement() {
                let why = format!("a token that holds only for the environment `{only}` may not {permission}");
                return Some(Error::Denied(why));
            }
            // It could make itself a token that has none.
            if self.quota().is_some() {
                return Some(Error::Denied(format!("a token that has a quota may not {permission}")));
            }
        }
        if !self.reaches(environment.map(EnvironmentName::as_str)) {
            return Some(Error::Denied(format!("the token holds only for the environment `{}`", self.confinement()?)));
        }
        (!permission.is_granted_to(self.role)).then_some(Error::Forbidden { role: self.role, permission })
    }
}

fn control_scope(binding: &ControlBinding) -> String {
    format!("participant-control:{}:{}", binding.participant, binding.controller)
}

impl Engine {
    /// Fails, and audits the denial under the name `action`, unless the actor has the permission in that
    /// environment or, with none, for the whole server.
    pub async fn authorize(
        &self,
        actor: &Actor,
        permission: Permission,
        environment: Option<&EnvironmentName>,
        action: &str,
    ) -> Result<(), Error> {
        let Some(denial) = actor.objection(permission, environment) else { return Ok(()) };
        self.record_denial(Some(actor), environment, action, &denial.to_string()).await?;
        Err(denial)
    }
}
