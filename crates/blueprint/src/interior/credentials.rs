//! The credentials that are bound to an account.

use reeve_backend::model::{Account, AuthMethod, CredentialMaterial};
use reeve_blueprint::Shortfalls;

const CONCERN: &str = "account-feature.credential_bindings";

#[derive(PartialEq, Eq)]
pub(crate) enum Credential {
    Password(String),
    /// One line of `authorized_keys`.
    PublicKey(String),
}

impl Credential {
    pub(crate) fn all_of(account: &Account, shortfalls: &mut Shortfalls<'_>) -> Vec<Self> {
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
