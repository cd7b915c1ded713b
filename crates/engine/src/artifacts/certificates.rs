//! The `certificate_bundle` generator: a private CA and the certificates that it signs, as P-256 in PEM.
//!
//! None expires, so a lab that is left up never breaks by itself.

use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair, KeyUsagePurpose,
};
use reeve_backend::Output;
use reeve_sdl::model::{ArtifactOutput, GeneratedArtifact, OutputSensitivity};

use super::{
    Stocktaking, armoured, failed,
    naming::{key_of, says},
    random_bytes,
};
use crate::Error;

/// Every certificate is good for a client on the node itself.
const LOOPBACK: [&str; 3] = ["localhost", "127.0.0.1", "::1"];
/// X.509 allows a common name no more.
const MAX_COMMON_NAME: usize = 64;

#[derive(PartialEq)]
enum Role {
    AuthorityKey,
    AuthorityCertificate,
    Key,
    PublicKey,
    Certificate,
    FullChain,
    Unknown,
}

fn role(output: &ArtifactOutput) -> Role {
    let names_key = says(output, "key privkey pubkey cakey");
    let is_key = match output.sensitivity {
        OutputSensitivity::Public => false,
        OutputSensitivity::Secret => names_key || !says(output, "cert certificate crt cer cacert chain fullchain"),
        _ => names_key,
    };
    match (says(output, "ca cacert cakey rootca root authority"), is_key) {
        _ if says(output, "p12 pfx jks der keystore truststore password passphrase csr crl dhparam") => Role::Unknown,
        (true, true) => Role::AuthorityKey,
        (true, false) => Role::AuthorityCertificate,
        (false, true) => Role::Key,
        _ if names_key => Role::PublicKey,
        _ if says(output, "fullchain chain") => Role::FullChain,
        _ => Role::Certificate,
    }
}

/// `names_of` gives the names and addresses of the nodes that are given an output.
pub(super) fn outputs(
    name: &str,
    artifact: &GeneratedArtifact,
    names_of: impl Fn(&str) -> Vec<String>,
    stock: &mut Stocktaking,
) -> Result<Vec<(String, Output)>, Error> {
    let authority = Authority::of(name, stock)?;
    let keys: Vec<_> = artifact.outputs.iter().filter(|output| role(output) == Role::Key).collect();
    let mut outputs = Vec::new();
    for output in &artifact.outputs {
        let own = key_of(output, &keys);
        let names = || Some(names_of(&own.name)).filter(|it| !it.is_empty()).unwrap_or_else(|| names_of(&output.name));
        let text = match role(output) {
            Role::AuthorityKey => authority.key.clone(),
            Role::AuthorityCertificate => authority.certificate.clone(),
            Role::Key => key(&output.name, stock)?,
            Role::PublicKey => pair(&key(&own.name, stock)?)?.public_key_pem(),
            Role::Certificate => authority.certify(&own.name, names(), stock)?,
            Role::FullChain => authority.certify(&own.name, names(), stock)? + &authority.certificate,
            Role::Unknown => continue,
        };
        outputs.push((output.name.clone(), armoured(text)));
    }
    Ok(outputs)
}

fn key(owner: &str, stock: &mut Stocktaking) -> Result<String, Error> {
    stock.part(format!("key {owner}"), || Ok(KeyPair::generate().map_err(failed)?.serialize_pem()))
}

fn pair(key: &str) -> Result<KeyPair, Error> {
    KeyPair::from_pem(key).map_err(failed)
}

fn subject(common_name: &str, names: Vec<String>) -> Result<CertificateParams, Error> {
    let mut subject = CertificateParams::new(names).map_err(failed)?;
    let common_name = &common_name[..common_name.floor_char_boundary(MAX_COMMON_NAME)];
    subject.distinguished_name.push(DnType::CommonName, common_name);
    // By default it follows from the key, and a key is certified again when its node's names change.
    subject.serial_number = Some(random_bytes::<16>()?.to_vec().into());
    Ok(subject)
}

struct Authority {
    key: String,
    certificate: String,
    issuer: Issuer<'static, KeyPair>,
}

impl Authority {
    fn of(artifact: &str, stock: &mut Stocktaking) -> Result<Self, Error> {
        let mut subject = subject(&format!("CA of {artifact}"), Vec::new())?;
        subject.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        subject.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
        let key = key("of the CA", stock)?;
        let pair = pair(&key)?;
        let certificate = stock.part("CA".into(), || Ok(subject.self_signed(&pair).map_err(failed)?.pem()))?;
        Ok(Self { key, certificate, issuer: Issuer::new(subject, pair) })
    }

    fn certify(&self, owner: &str, mut names: Vec<String>, stock: &mut Stocktaking) -> Result<String, Error> {
        let pair = pair(&key(owner, stock)?)?;
        names.extend(LOOPBACK.map(str::to_owned));
        stock.part(format!("certificate {owner} for {}", names.join(" ")), || {
            let mut subject = subject(&names[0], names.clone())?;
            subject.is_ca = IsCa::ExplicitNoCa;
            subject.use_authority_key_identifier_extension = true;
            subject.key_usages = vec![KeyUsagePurpose::DigitalSignature];
            subject.extended_key_usages =
                vec![ExtendedKeyUsagePurpose::ServerAuth, ExtendedKeyUsagePurpose::ClientAuth];
            Ok(subject.signed_by(&pair, &self.issuer).map_err(failed)?.pem())
        })
    }
}
