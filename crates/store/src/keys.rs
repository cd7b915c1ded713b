//! The store's secret key, which lives in a file and never in the database.

use std::{fmt, fs, io::Write, path::Path};

use chacha20poly1305::{
    KeyInit, XChaCha20Poly1305,
    aead::{Aead, Payload},
};
use hmac::{Hmac, Mac};
use reeve_contracts::Digest;
use sha2::Sha256;

use crate::Error;

const NONCE_BYTES: usize = 24;
const SHORTEST_KEY: usize = 32;

pub(crate) struct Keys {
    digests: Hmac<Sha256>,
    cipher: XChaCha20Poly1305,
}

pub(crate) fn random<const N: usize>() -> Result<[u8; N], Error> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes)?;
    Ok(bytes)
}

fn keyed(key: &[u8]) -> Hmac<Sha256> {
    Hmac::new_from_slice(key).expect("HMAC takes a key of any length")
}

fn bare(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text).trim_ascii()
}

impl Keys {
    /// Makes a key in `path`, which only its owner can read, unless one is there. It is durable on return.
    pub(crate) fn create(path: &Path) -> Result<Self, Error> {
        if !path.exists() {
            let key = hex::encode(random::<32>()?);
            let folder = &std::path::absolute(path).map_err(Error::file(path))?.with_file_name("");
            let write = || {
                let mut file = tempfile::NamedTempFile::new_in(folder)?;
                writeln!(file, "{key}")?;
                file.as_file().sync_all()?;
                file.persist_noclobber(path)?;
                fs::File::open(folder)?.sync_all()
            };
            write().map_err(Error::file(path))?;
        }
        let text = fs::read(path).map_err(Error::file(path))?;
        if bare(&text).len() < SHORTEST_KEY {
            let why = format!("has under {SHORTEST_KEY} characters; make a key with `openssl rand -hex 32`");
            return Err(Error::Setup(format!("{} {why}", path.display())));
        }
        Ok(Self::of(&text))
    }

    pub(crate) fn read(path: &Path) -> Result<Self, Error> {
        let text = fs::read(path).map_err(Error::file(path))?;
        Ok(Self::of(&text))
    }

    /// From the text of a key file.
    pub(crate) fn of(text: &[u8]) -> Self {
        let master = keyed(bare(text));
        let derive = |purpose: &str| master.clone().chain_update(purpose).finalize().into_bytes();
        Self { digests: keyed(&derive("digest")), cipher: XChaCha20Poly1305::new(&derive("seal")) }
    }

    pub(crate) fn digest(&self, bytes: &[u8]) -> Digest {
        <[u8; 32]>::from(self.digests.clone().chain_update(bytes).finalize().into_bytes()).into()
    }

    /// The nonce, then the ciphertext. It opens only under the same `label`, so rows cannot be swapped.
    pub(crate) fn seal(&self, label: &str, plain: &[u8]) -> Result<Vec<u8>, Error> {
        let nonce = random::<NONCE_BYTES>()?;
        let sealed = self.cipher.encrypt(&nonce.into(), Payload { msg: plain, aad: label.as_bytes() });
        Ok([nonce.as_slice(), &sealed.expect("the cipher takes 256 GiB")].concat())
    }

    pub(crate) fn unseal(&self, label: &str, sealed: &[u8]) -> Option<Vec<u8>> {
        let (nonce, ciphertext) = sealed.split_first_chunk::<NONCE_BYTES>()?;
        self.cipher.decrypt(nonce.into(), Payload { msg: ciphertext, aad: label.as_bytes() }).ok()
    }
}

impl fmt::Debug for Keys {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Keys")
    }
}
