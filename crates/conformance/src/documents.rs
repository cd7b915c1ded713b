//! What must hold of any document that a subject produces.

use std::fmt::Display;

use serde_json::Value;

use crate::{
    fixtures,
    halt::{Fault, Judged},
    script::SECRET,
};

pub(crate) fn obeys(contract: &str, what: impl Display, document: &Value) -> Judged {
    let unknown = || Fault::CaseInvalid.because(format!("Reeve does not speak {contract}"));
    let breaches = fixtures::diagnose(contract, document.to_string().as_bytes()).ok_or_else(unknown)?;
    breaches.first().map_or(Ok(()), |breach| {
        Err(Fault::ContractBroken.because(format!("{what} is no {contract}: {}: {}", breach.address, breach.message)))
    })
}

pub(crate) fn keeps_secret(what: impl Display, said: &str) -> Judged {
    Fault::SecretDisclosed.unless(!said.contains(SECRET), format!("{what} holds a secret value"))
}
