//! HMAC-SHA256 of a raw body, in hexadecimal.

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

const PREFIX: &str = "sha256=";

pub(crate) struct Secret(Hmac<Sha256>);

impl Secret {
    /// An empty one is refused, since anyone could sign with it.
    pub(crate) fn from_variable(name: &str) -> Result<Self, String> {
        let secret = std::env::var_os(name).filter(|secret| !secret.is_empty());
        let secret = secret
            .ok_or_else(|| format!("the webhook's secret is to be in {name}, which is not set where Reeve runs"))?;
        Ok(Self(Hmac::new_from_slice(secret.as_encoded_bytes()).expect("HMAC takes a key of any length")))
    }

    pub(crate) fn sign(self, body: &[u8]) -> String {
        format!("{PREFIX}{}", hex::encode(self.0.chain_update(body).finalize().into_bytes()))
    }

    /// It compares in constant time.
    pub(crate) fn has_signed(self, body: &[u8], signature: &[u8]) -> bool {
        let digits = signature.strip_prefix(PREFIX.as_bytes()).unwrap_or(signature);
        hex::decode(digits).is_ok_and(|claimed| self.0.chain_update(body).verify_slice(&claimed).is_ok())
    }
}
