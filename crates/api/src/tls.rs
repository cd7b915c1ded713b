use std::{fmt, sync::Arc};

use reeve_contracts::Digest;
use rustls::{
    ServerConfig,
    crypto::CryptoProvider,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use tokio_rustls::TlsAcceptor;

/// The identity under which a listener speaks TLS 1.2 and 1.3.
#[derive(Clone)]
pub struct Tls {
    pub(crate) acceptor: TlsAcceptor,
    fingerprint: String,
}

/// A certificate or a key that cannot be served. No part of either is quoted.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum InvalidTls {
    #[error("the certificate's file holds no certificate in PEM form")]
    Certificate,
    #[error("the key's file holds no unencrypted private key in PEM form")]
    Key,
    #[error("the key is not the certificate's, or either is of a kind that is not supported")]
    Unusable(#[source] rustls::Error),
}

impl Tls {
    /// From PEM texts: the server's certificate followed by any intermediates, and its private key.
    pub fn from_pem(chain: &[u8], key: &[u8]) -> Result<Self, InvalidTls> {
        let [chain, key] = [chain, key].map(|pem| pem.strip_prefix("\u{feff}".as_bytes()).unwrap_or(pem));
        let chain = CertificateDer::pem_slice_iter(chain).collect::<Result<Vec<_>, _>>();
        let chain = chain.ok().filter(|chain| !chain.is_empty()).ok_or(InvalidTls::Certificate)?;
        let key = PrivateKeyDer::from_pem_slice(key).map_err(|_| InvalidTls::Key)?;
        let fingerprint = fingerprint(&chain[0]);
        let config = ServerConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()
            .and_then(|config| config.with_no_client_auth().with_single_cert(chain, key))
            .map_err(InvalidTls::Unusable)?;
        Ok(Self { acceptor: Arc::new(config).into(), fingerprint })
    }

    /// The digest of the server's certificate, by which other replicas know it.
    pub fn fingerprint(&self) -> &str {
        &self.fingerprint
    }
}

pub(crate) fn fingerprint(certificate: &CertificateDer<'_>) -> String {
    Digest::of(certificate).to_string()
}

#[expect(deprecated, reason = "it lacks post-quantum key exchange, but the other provider needs a long C build")]
pub(crate) fn provider() -> Arc<CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}

impl fmt::Debug for Tls {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tls").finish_non_exhaustive()
    }
}
