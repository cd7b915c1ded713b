//! What the suite makes of a server before its first case.

use reeve_backend::Backend;
use reeve_backend_sim::SimBackend;
use reeve_client::Client;
use reeve_conformance::{Error, Report, Suite};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::UnixListener,
};

/// Judges the manifest of a server that has these replies, by path, and no other route.
async fn judge_manifest(replies: Value) -> Result<Report, Error> {
    let folder = tempfile::tempdir().unwrap();
    let socket = folder.path().join("socket");
    let listener = UnixListener::bind(&socket).unwrap();
    tokio::spawn(async move {
        loop {
            let (mut stream, mut line) = (BufReader::new(listener.accept().await.unwrap().0), String::new());
            stream.read_line(&mut line).await.unwrap();
            let body = &replies[line.split(' ').nth(1).unwrap()];
            let (status, body) = (if body.is_null() { 404 } else { 200 }, body.to_string());
            let head =
                format!("HTTP/1.1 {status} X\r\ncontent-type: application/json\r\ncontent-length: {}", body.len());
            stream.write_all(format!("{head}\r\n\r\n{body}").as_bytes()).await.unwrap();
            // Closing with the request unread would reset the connection.
            tokio::spawn(async move { stream.read_to_end(&mut Vec::new()).await });
        }
    });
    Suite::new().only("profile/manifest").judge_server(Client::socket(socket)).await
}

#[tokio::test]
async fn a_server_whose_backend_has_no_envelope_is_judged() {
    let mut manifest = SimBackend::new().target().manifest().clone();
    manifest.realization_envelope = None;
    manifest.supported_contract_versions.retain(|contract| contract != "realization-envelope-v1");
    let replies = json!({
        "/snapshot": {"entries": {}},
        "/apparatus/operational-summary": {},
        "/plans": {"manifest": manifest, "realization_envelope": null},
    });
    judge_manifest(replies).await.unwrap().assert_passed();
}

#[tokio::test]
async fn a_snapshot_that_is_no_object_is_an_error() {
    let stopped = judge_manifest(json!({"/snapshot": []})).await;
    assert!(matches!(stopped, Err(Error::NoManifest(why)) if why == "its snapshot has no `entries`"));
}
