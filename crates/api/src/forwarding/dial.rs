//! One connection to another replica.

use std::{io, sync::Arc};

use axum::{body::Body, http::Uri};
use hyper::client::conn::http1;
use hyper_util::rt::TokioIo;
use reeve_engine::Peer;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, SignatureScheme,
    client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature},
    pki_types::{CertificateDer, ServerName, UnixTime},
};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpStream,
};
use tokio_rustls::TlsConnector;

use crate::tls;

pub(super) type Link = http1::SendRequest<Body>;

pub(super) async fn dial(peer: &Peer) -> io::Result<Link> {
    let url: Uri = peer.url.parse().map_err(io::Error::other)?;
    let host = url.host().unwrap_or_default().trim_matches(['[', ']']);
    let usual_port = if peer.certificate.is_some() { 443 } else { 80 };
    let stream = TcpStream::connect((host, url.port_u16().unwrap_or(usual_port))).await?;
    stream.set_nodelay(true)?;
    let Some(fingerprint) = peer.certificate.clone() else { return speak(stream).await };

    let provider = tls::provider();
    let pinned = Pinned { fingerprint, algorithms: provider.signature_verification_algorithms };
    let config = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let config = config.map_err(io::Error::other)?.dangerous().with_custom_certificate_verifier(Arc::new(pinned));
    let name = ServerName::try_from(host.to_owned()).map_err(io::Error::other)?;
    speak(TlsConnector::from(Arc::new(config.with_no_client_auth())).connect(name, stream).await?).await
}

async fn speak(stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static) -> io::Result<Link> {
    let (link, driver) = http1::handshake(TokioIo::new(stream)).await.map_err(io::Error::other)?;
    // Its errors also reach the request that they concern.
    tokio::spawn(driver.with_upgrades());
    Ok(link)
}

/// Trusts the one certificate that the replica has named in the database, which is usually for the public name.
#[derive(Debug)]
struct Pinned {
    fingerprint: String,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Pinned {
    fn verify_server_cert(
        &self,
        shown: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let is_it = tls::fingerprint(shown) == self.fingerprint;
        is_it.then(ServerCertVerified::assertion).ok_or(CertificateError::UnknownIssuer.into())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
