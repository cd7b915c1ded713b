use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use reeve_api::{InvalidTls, Tls};
use reeve_client::{Client, Error, Trust, wire::Scenario};
use reeve_contracts::OperationState;
use tokio::net::TcpListener;

use crate::support::{Api, LAB};

struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    fn new() -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        Self(CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap())
    }

    /// A certificate and its key.
    fn certify(&self, host: &str) -> [String; 2] {
        let key = KeyPair::generate().unwrap();
        let certificate = CertificateParams::new([host.to_owned()]).unwrap().signed_by(&key, &self.0).unwrap();
        [certificate.pem(), key.serialize_pem()]
    }

    fn trust(&self) -> Trust {
        Trust::from_pem(self.0.pem().as_bytes()).unwrap()
    }
}

/// Returns the address.
async fn serve(api: &Api, [chain, key]: [String; 2]) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    api.server.listen_with_tls(listener, Tls::from_pem(chain.as_bytes(), key.as_bytes()).unwrap());
    address
}

#[tokio::test]
async fn a_client_builds_over_tls_with_files_as_windows_saves_them() {
    let (api, authority) = (Api::new().await, Authority::new());
    let saved = authority.certify("127.0.0.1").map(|pem| format!("\u{feff}{}", pem.replace('\n', "\r\n")));
    let url = format!("https://{}", serve(&api, saved).await);
    let client = Client::https(&url, &api.operator, authority.trust()).unwrap();
    let receipt = client.up(&Scenario::new(LAB)).await.unwrap();
    assert_eq!(client.wait(receipt.operation_id).await.unwrap().state, OperationState::Succeeded);
}

#[tokio::test]
async fn no_token_is_sent_to_a_server_that_is_not_vouched_for() {
    let (api, authority) = (Api::new().await, Authority::new());
    let (right, misnamed) =
        (serve(&api, authority.certify("127.0.0.1")).await, serve(&api, authority.certify("other.test")).await);
    for client in [
        Client::https(&format!("https://{right}"), &api.operator, Authority::new().trust()),
        Client::https(&format!("https://{misnamed}"), &api.operator, authority.trust()),
        Client::http(&format!("https://{right}"), &api.operator),
    ] {
        assert!(matches!(client.unwrap().standing().await, Err(Error::Connect { .. })));
    }
    let plain = format!("http://{right}");
    assert!(Client::http(&plain, &api.operator).unwrap().standing().await.is_err());
    assert!(matches!(Client::https(&plain, &api.operator, authority.trust()), Err(Error::Configuration(_))));
}

#[test]
fn files_that_are_swapped_or_do_not_belong_together_are_refused() {
    let authority = Authority::new();
    let ([chain, key], [_, other_key]) = (authority.certify("a.test"), authority.certify("a.test"));
    let load = |chain: &str, key: &str| Tls::from_pem(chain.as_bytes(), key.as_bytes()).unwrap_err();
    assert!(matches!(load(&key, &chain), InvalidTls::Certificate));
    assert!(matches!(load(&chain, &chain), InvalidTls::Key));
    assert!(matches!(load(&chain, &other_key), InvalidTls::Unusable(_)));
    assert!(Trust::from_pem(key.as_bytes()).is_err());
}
