//! A registry on loopback that demands a token, and pages its tags.

use std::{
    collections::HashMap,
    io::{self, BufRead, BufReader, Write},
    net::{SocketAddr, TcpListener, TcpStream},
    sync::{Arc, Mutex, MutexGuard},
    thread::{self, JoinHandle},
};

use base64::prelude::*;
use reeve_contracts::Digest;
use ring::signature::{Ed25519KeyPair, KeyPair};
use serde_json::json;

pub(crate) struct Registry {
    pub(crate) address: SocketAddr,
    state: Arc<Mutex<State>>,
    thread: Option<JoinHandle<()>>,
}

#[derive(Default)]
pub(crate) struct State {
    /// By what follows `/v2/acme/kit/`.
    pub(crate) documents: HashMap<String, Vec<u8>>,
    /// The `USER:PASSWORD` that a token needs, if any.
    pub(crate) login: Option<&'static str>,
    pub(crate) requests: Vec<String>,
    tags: Vec<String>,
    is_closing: bool,
}

pub(crate) fn key(seed: u8) -> Ed25519KeyPair {
    Ed25519KeyPair::from_seed_unchecked(&[seed; 32]).unwrap()
}

pub(crate) fn public(key: &Ed25519KeyPair) -> String {
    BASE64_STANDARD.encode(key.public_key())
}

/// A `.tar.gz`, with paths exactly as given.
pub(crate) fn archive(entries: &[(&str, tar::EntryType, &str)]) -> Vec<u8> {
    let mut builder = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast()));
    for (path, kind, text) in entries {
        let mut header = tar::Header::new_old();
        header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
        header.set_entry_type(*kind);
        header.set_size(text.len() as u64);
        header.set_cksum();
        builder.append(&header, text.as_bytes()).unwrap();
    }
    builder.into_inner().unwrap().finish().unwrap()
}

impl Registry {
    pub(crate) fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (address, state) = (listener.local_addr().unwrap(), Arc::<Mutex<State>>::default());
        let shared = state.clone();
        let serve = move || {
            for stream in listener.incoming().flatten().take_while(|_| !shared.lock().unwrap().is_closing) {
                let _ = shared.lock().unwrap().serve(stream, address);
            }
        };
        Self { address, state, thread: Some(thread::spawn(serve)) }
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Publishes `acme/kit`, which exports the node `db` from `src/kit.yaml`. Gives the digest of the archive.
    pub(crate) fn publish(&self, version: &str, archive: Vec<u8>, key: &Ed25519KeyPair) -> Digest {
        let content = Digest::of(&archive);
        let statement = format!(
            r#"{{"content_digest":"{content}","exports":{{"nodes":["db"]}},"module_id":"acme/kit","module_version":"{version}","root_file":"src/kit.yaml"}}"#
        );
        let config = json!({
            "module": {"id": "acme/kit", "version": version, "exports": {"nodes": ["db"]}},
            "root_file": "src/kit.yaml",
            "signatures": [{"signer_id": "release", "signature": BASE64_STANDARD.encode(key.sign(statement.as_bytes()))}],
        });
        let mut state = self.state();
        let mut blob = |kind: &str, bytes: Vec<u8>| {
            let descriptor = json!({"mediaType": kind, "digest": Digest::of(&bytes), "size": bytes.len()});
            state.documents.insert(format!("blobs/{}", Digest::of(&bytes)), bytes);
            descriptor
        };
        let config = blob("application/vnd.raes.module.config.v1+json", config.to_string().into());
        let layer = blob("application/vnd.raes.module.bundle.v1+tar+gzip", archive);
        let manifest = json!({"config": config, "layers": [layer]}).to_string().into_bytes();
        state.documents.insert(format!("manifests/{}", Digest::of(&manifest)), manifest.clone());
        state.documents.insert(format!("manifests/{version}"), manifest);
        state.tags.push(version.into());
        content
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        self.state().is_closing = true;
        let _ = TcpStream::connect(self.address);
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

impl State {
    fn serve(&mut self, mut stream: TcpStream, address: SocketAddr) -> io::Result<()> {
        let head: Vec<_> =
            BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let path = head.first().and_then(|line| line.split(' ').nth(1)).unwrap_or_default();
        let has = |credentials: &str| head.iter().any(|line| line.ends_with(credentials));
        self.requests.push(path.to_owned());
        let (status, header, body) = match path.strip_prefix("/v2/acme/kit/") {
            None if self.login.is_some_and(|login| !has(&BASE64_STANDARD.encode(login))) => {
                (401, String::new(), Vec::new())
            }
            None => (200, String::new(), br#"{"token": "granted"}"#.to_vec()),
            Some(_) if !has("Bearer granted") => (
                401,
                format!("WWW-Authenticate: Bearer realm=\"http://{address}/token\",service=\"test\"\r\n"),
                Vec::new(),
            ),
            Some(list) if list.starts_with("tags/list") => {
                let page = list.split_once("?page=").map_or(0, |(_, page)| page.parse().unwrap());
                let next = format!("Link: </v2/acme/kit/tags/list?page={}>; rel=\"next\"\r\n", page + 1);
                let tags = json!({"tags": self.tags.get(page..=page)}).to_string();
                (200, if page + 1 < self.tags.len() { next } else { String::new() }, tags.into())
            }
            Some(name) => {
                self.documents.get(name).map_or((404, String::new(), Vec::new()), |it| (200, String::new(), it.clone()))
            }
        };
        write!(stream, "HTTP/1.1 {status} -\r\n{header}Connection: close\r\nContent-Length: {}\r\n\r\n", body.len())?;
        stream.write_all(&body)
    }
}
