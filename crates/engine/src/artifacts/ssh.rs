//! The `ssh_key_bundle` generator: Ed25519 keys, in OpenSSH's formats.

use base64::{Engine as _, prelude::BASE64_STANDARD};
use reeve_backend::Output;
use reeve_sdl::model::{ArtifactOutput, GeneratedArtifact, OutputSensitivity};
use ring::signature::{Ed25519KeyPair, KeyPair};

use super::{
    Stocktaking, armoured, failed,
    naming::{key_of, says},
    random_bytes,
};
use crate::Error;

const ALGORITHM: &str = "ssh-ed25519";

#[derive(PartialEq)]
enum Role {
    PrivateKey,
    PublicKey,
    AuthorizedKeys,
    Unknown,
}

fn role(output: &ArtifactOutput) -> Role {
    match () {
        () if says(output, "authorized authorised") => Role::AuthorizedKeys,
        () if says(output, "known config cert passphrase") => Role::Unknown,
        () if says(output, "pub pubkey public") || output.sensitivity == OutputSensitivity::Public => Role::PublicKey,
        () => Role::PrivateKey,
    }
}

pub(super) fn outputs(artifact: &GeneratedArtifact, stock: &mut Stocktaking) -> Result<Vec<(String, Output)>, Error> {
    let keys: Vec<_> = artifact.outputs.iter().filter(|output| role(output) == Role::PrivateKey).collect();
    let mut outputs = Vec::new();
    for output in &artifact.outputs {
        let text = match role(output) {
            Role::PrivateKey => Key::of(output, stock)?.private(),
            Role::PublicKey => Key::of(key_of(output, &keys), stock)?.public(),
            Role::AuthorizedKeys => {
                let users = keys.iter().filter(|key| !says(key, "host"));
                users.map(|key| Ok(Key::of(key, stock)?.public())).collect::<Result<_, Error>>()?
            }
            Role::Unknown => continue,
        };
        outputs.push((output.name.clone(), armoured(text)));
    }
    Ok(outputs)
}

struct Key<'a> {
    comment: &'a str,
    seed: Vec<u8>,
    point: Vec<u8>,
}

impl<'a> Key<'a> {
    fn of(output: &'a ArtifactOutput, stock: &mut Stocktaking) -> Result<Self, Error> {
        let seed = stock.part(format!("SSH key {}", output.name), || Ok(hex::encode(random_bytes::<32>()?)))?;
        let seed = hex::decode(seed).map_err(failed)?;
        let point = Ed25519KeyPair::from_seed_unchecked(&seed).map_err(failed)?.public_key().as_ref().to_vec();
        Ok(Self { comment: &output.name, seed, point })
    }

    fn blob(&self) -> Vec<u8> {
        strings(&[ALGORITHM.as_bytes(), &self.point])
    }

    fn public(&self) -> String {
        format!("{ALGORITHM} {} {}\n", BASE64_STANDARD.encode(self.blob()), self.comment)
    }

    /// As OpenSSH's PROTOCOL.key has it. With no cipher, the two check numbers need only be equal.
    fn private(&self) -> String {
        let pair = [&self.seed[..], &self.point].concat();
        let mut secret = [vec![0; 8], self.blob(), strings(&[&pair, self.comment.as_bytes()])].concat();
        secret.extend((1..).take(secret.len().next_multiple_of(8) - secret.len()).collect::<Vec<u8>>());
        let (no_cipher, one_key) = (strings(&[b"none", b"none", b""]), 1_u32.to_be_bytes());
        let file = [&b"openssh-key-v1\0"[..], &no_cipher, &one_key, &strings(&[&self.blob(), &secret])].concat();
        let encoded = BASE64_STANDARD.encode(file);
        let lines = Vec::from_iter(encoded.as_bytes().chunks(70).map(String::from_utf8_lossy)).join("\n");
        format!("-----BEGIN OPENSSH PRIVATE KEY-----\n{lines}\n-----END OPENSSH PRIVATE KEY-----\n")
    }
}

/// Each after its length, as SSH writes strings.
fn strings(all: &[&[u8]]) -> Vec<u8> {
    all.iter().flat_map(|string| [&(string.len() as u32).to_be_bytes(), *string].concat()).collect()
}
