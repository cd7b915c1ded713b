//! A module's configuration blob: what it says it is, and who vouches for that.

use base64::prelude::*;
use reeve_contracts::Digest;
use reeve_sdl::{FromJson, lock::RegistryPolicy, model::ModuleDescriptor, registry::Wanted};
use ring::signature::{ED25519, UnparsedPublicKey};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{PullError, parse};

pub(super) struct Config {
    pub(super) module: ModuleDescriptor,
    /// The module's file, among those of its archive.
    pub(super) root_file: String,
    signatures: Vec<Signature>,
}

#[derive(Deserialize)]
struct Written {
    module: Value,
    root_file: Option<String>,
    #[serde(default)]
    signatures: Vec<Signature>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Signature {
    signer_id: String,
    /// Ed25519, in base64.
    signature: String,
}

impl Config {
    pub(super) fn parse(bytes: &[u8]) -> Result<Self, PullError> {
        let Written { module, root_file, signatures } = parse(bytes, "configuration")?;
        let module = ModuleDescriptor::from_json(&module)
            .map_err(|error| PullError::Malformed(format!("its configuration is malformed: {error}")))?;
        Ok(Self { module, root_file: root_file.unwrap_or_else(|| "module.yaml".into()), signatures })
    }

    /// `content` is the digest of the archive.
    pub(super) fn check_pins(&self, wanted: &Wanted, content: Digest) -> Result<(), PullError> {
        let differs = |pin: &str| !pin.is_empty() && pin.strip_prefix("sha256:").unwrap_or(pin) != content.hex();
        if let Some((_, who)) = wanted.digests.iter().find(|(pin, _)| differs(pin)) {
            return Err(PullError::Untrusted(format!("it is not the module that {who} pins: its digest is {content}")));
        }
        match &wanted.locked {
            Some(locked) if locked.module_id != self.module.id || locked.export_hash != self.module.export_hash() => {
                Err(PullError::Untrusted("its id or its exports are not those in the lock file".into()))
            }
            _ => Ok(()),
        }
    }

    /// The first trusted signer whose signature holds, or `""` if the policy asks for none.
    pub(super) fn signer(&self, policy: &RegistryPolicy, content: Digest) -> Result<String, PullError> {
        if !policy.require_signatures {
            return Ok(String::new());
        }
        let statement = self.statement(content);
        let holds = |signature: &Signature| {
            let key = BASE64_STANDARD.decode(policy.trusted_signers.get(&signature.signer_id)?.trim()).ok()?;
            let bytes = BASE64_STANDARD.decode(&signature.signature).ok()?;
            UnparsedPublicKey::new(&ED25519, key).verify(statement.as_bytes(), &bytes).ok()
        };
        let signature = self.signatures.iter().find(|signature| holds(signature).is_some());
        let refusal = || PullError::Untrusted("it has no valid signature by one of the `trusted_signers`".into());
        signature.map(|signature| signature.signer_id.clone()).ok_or_else(refusal)
    }

    /// What is signed: compact JSON with sorted keys, in ASCII.
    fn statement(&self, content: Digest) -> String {
        let mut statement = json!({
            "module_id": self.module.id,
            "module_version": self.module.version,
            "exports": self.module.exports,
            "content_digest": content,
            "root_file": self.root_file,
        });
        statement.sort_all_objects();
        let escaped = |unit: u16| match u8::try_from(unit) {
            Ok(ascii @ ..0x7f) => char::from(ascii).to_string(),
            _ => format!("\\u{unit:04x}"),
        };
        statement.to_string().encode_utf16().map(escaped).collect()
    }
}
