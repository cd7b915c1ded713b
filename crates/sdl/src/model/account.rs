use super::{ProfileBinding, prelude::*};

words! {
    pub enum PasswordStrength { Weak = "weak", Medium = "medium", Strong = "strong", None = "none" }

    pub enum AuthMethod { Password = "password", Key = "key", Certificate = "certificate" }

    pub enum CredentialPurpose {
        PrimaryAuthentication = "primary_authentication",
        AdministrativeAuthentication = "administrative_authentication",
    }
}

tagged! {
    /// The secret of a [`CredentialBinding`], or the name under which the operator holds it.
    pub enum CredentialMaterial by "classification" {
        Fixture(FixtureSecret) = "secret_fixture",
        Operator(OperatorSecret) = "operator_secret",
    }
}

record! {
    /// A user of a node.
    pub struct Account {
        username: String,
        node?: String [refers(Section::Nodes)],
        groups?: Vec<String>,
        password_strength: Var<PasswordStrength> = PasswordStrength::Medium,
        auth_method: Governed<AuthMethod> [lower_case()] = AuthMethod::Password,
        credential_bindings?: Vec<CredentialBinding>,
        materialization_profile?: Option<Box<ProfileBinding>> [omit_blank()],
        description?: String,
        mail?: String,
        spn?: String,
        domain_ref?: String [refers(Section::IdentityDomains)],
        shell?: String,
        home?: String,
        disabled?: Var<bool>,
    }
    check = Self::check;

    /// One way to sign in to an [`Account`].
    pub struct CredentialBinding {
        credential_id: String [identifier()],
        purpose: Governed<CredentialPurpose> [lower_case()],
        auth_method: Governed<AuthMethod> [lower_case()],
        material: CredentialMaterial,
    }

    /// A secret that is part of the scenario.
    pub struct FixtureSecret {
        classification: String,
        value: String,
    }

    /// A secret that the operator holds.
    pub struct OperatorSecret {
        classification: String,
        reference_id: String [
            pattern!("[a-z][a-z0-9]*(?:[._-][a-z0-9]+)*", "lower-case words joined by `.`, `_` or `-`").or_variable(),
            length(0, 256),
        ],
    }
}

impl Account {
    fn check(&self, check: &mut Check<'_>) {
        check.require(!self.node.is_empty(), "node", "an account needs a `node`");
    }
}
