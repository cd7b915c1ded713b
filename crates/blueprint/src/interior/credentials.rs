//! The credentials that are bound to an account.

use reeve_backend::{
    Intent, ResourceType,
    model::{Account, AuthMethod, CredentialMaterial},
    planned_account,
};

use crate::Shortfalls;

const CONCERN: &str = "account-feature.credential_bindings";

#[derive(PartialEq, Eq)]
#[allow(missing_debug_implementations, reason = "it is a secret")]
pub enum Credential {
    Password(String),
    /// One line of `authorized_keys`.
    PublicKey(String),
}

impl Credential {
    /// Those of an account's intent. Any other has none.
    pub fn of(intent: &Intent) -> Vec<Self> {
        let (resource, unheard) = (&intent.resource, &mut Vec::new());
        let is_account = resource.resource_type == ResourceType::AccountPlacement;
        let account = is_account.then(|| planned_account(resource).ok()).flatten();
        account.map_or(Vec::new(), |it| Self::all_of(&it.spec, &mut Shortfalls::new(&resource.address, unheard)))
    }

    pub fn all_of(account: &Account, shortfalls: &mut Shortfalls<'_>) -> Vec<Self> {
        if account.auth_method != AuthMethod::Password && account.credential_bindings.is_empty() {
            shortfalls.disclose("account-feature.auth_method", "no credential is bound, and none is invented");
        }
        let mut all = Vec::new();
        for binding in &account.credential_bindings {
            let id = &binding.credential_id;
            let CredentialMaterial::Fixture(secret) = &binding.material else {
                shortfalls.disclose(CONCERN, format!("the operator holds `{id}`"));
                continue;
            };
            let line = secret.value.trim();
            let is_public_key =
                ["ssh-", "ecdsa-", "sk-"].iter().any(|kind| line.starts_with(kind)) && !line.contains('\n');
            match binding.auth_method.known() {
                Some(AuthMethod::Password) if !all.iter().any(|it| matches!(it, Self::Password(_))) => {
                    all.push(Self::Password(secret.value.clone()));
                }
                Some(AuthMethod::Key) if is_public_key => all.push(Self::PublicKey(line.to_owned())),
                _ => shortfalls.disclose(CONCERN, format!("`{id}` is neither the first password nor a public SSH key")),
            }
        }
        all
    }
}
