//! The conversation with an editor.

use std::{io, time::Duration};

use gen_lsp_types::{
    DidChangeTextDocumentParams, DidCloseTextDocumentParams, DidOpenTextDocumentParams, PublishDiagnosticsParams,
    TextDocumentContentChangeEvent, TextDocumentPositionParams, Uri,
};
use lsp_server::{Connection, ErrorCode, Message, Notification, ProtocolError, Request, Response};
use serde::Serialize;
use serde_json::{from_value, json};

use crate::{
    answers,
    diagnostics::{self, Diagnostics},
    positions,
    workspace::{Gathered, Workspace},
};

/// How long typing must pause before the documents are checked again.
const LULL: Duration = Duration::from_millis(100);

/// Why a conversation did not end as the protocol asks.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("it left without asking for a shutdown")]
    Deserted,
    #[error(transparent)]
    Protocol(#[from] ProtocolError),
    #[error(transparent)]
    Streams(#[from] io::Error),
}

/// Serves an editor until it leaves.
///
/// # Errors
/// If it does not begin or end as the protocol asks.
pub fn serve(connection: Connection) -> Result<(), Error> {
    let (id, _) = connection.initialize_start()?;
    let capabilities = json!({
        "positionEncoding": "utf-16",
        "textDocumentSync": {"openClose": true, "change": 1, "save": true},
        "completionProvider": {"triggerCharacters": ["{", "[", "."]},
        "hoverProvider": true,
        "definitionProvider": true,
    });
    let about = json!({"name": "reeve", "version": env!("CARGO_PKG_VERSION")});
    connection.initialize_finish(id, json!({"capabilities": capabilities, "serverInfo": about}))?;
    Session { connection, workspace: Workspace::new(), published: Diagnostics::new(), is_stale: false }.run()
}

struct Session {
    connection: Connection,
    workspace: Workspace,
    published: Diagnostics,
    is_stale: bool,
}

impl Session {
    fn run(mut self) -> Result<(), Error> {
        loop {
            match self.next()? {
                Message::Request(request) if self.connection.handle_shutdown(&request)? => return Ok(()),
                Message::Request(request) => self.send(self.answer(request))?,
                Message::Notification(notification) if notification.method == "exit" => return Err(Error::Deserted),
                // A notification cannot be answered, so one that is malformed or unknown is dropped.
                Message::Notification(notification) => self.is_stale |= self.note(notification).is_some(),
                Message::Response(_) => {}
            }
        }
    }

    fn next(&mut self) -> Result<Message, Error> {
        if self.is_stale {
            if let Ok(message) = self.connection.receiver.recv_timeout(LULL) {
                return Ok(message);
            }
            self.publish()?;
        }
        self.connection.receiver.recv().map_err(|_| Error::Deserted)
    }

    fn note(&mut self, Notification { method, params }: Notification) -> Option<()> {
        match method.as_str() {
            "textDocument/didOpen" => {
                let opened = from_value::<DidOpenTextDocumentParams>(params).ok()?.text_document;
                self.workspace.set(opened.uri, opened.text);
            }
            "textDocument/didChange" => {
                let mut changed: DidChangeTextDocumentParams = from_value(params).ok()?;
                let TextDocumentContentChangeEvent::TextDocumentContentChangeWholeDocument(whole) =
                    changed.content_changes.pop()?
                else {
                    return None;
                };
                self.workspace.set(changed.text_document.text_document_identifier.uri, whole.text);
            }
            "textDocument/didClose" => {
                self.workspace.close(&from_value::<DidCloseTextDocumentParams>(params).ok()?.text_document.uri);
            }
            "textDocument/didSave" | "workspace/didChangeWatchedFiles" => {}
            _ => return None,
        }
        Some(())
    }

    fn answer(&self, request: Request) -> Response {
        match request.method.as_str() {
            "textDocument/completion" => self.at_position(request, answers::completion),
            "textDocument/hover" => self.at_position(request, answers::hover),
            "textDocument/definition" => self.at_position(request, answers::definition),
            _ => Response::new_err(request.id, ErrorCode::MethodNotFound as i32, "there is no such method".into()),
        }
    }

    fn at_position<T: Serialize>(&self, request: Request, answer: fn(&Gathered<'_>, usize) -> Option<T>) -> Response {
        match from_value(request.params) {
            Ok(TextDocumentPositionParams { text_document, position }) => {
                let scenario = self.workspace.scenario(&text_document.uri.0);
                let found = scenario.and_then(|it| answer(&it, positions::offset(it.bundle.root_text(), position)));
                Response::new_ok(request.id, found)
            }
            Err(error) => Response::new_err(request.id, ErrorCode::InvalidParams as i32, error.to_string()),
        }
    }

    /// An editor keeps a file's diagnostics until it is sent others, so one that has none left is sent none.
    fn publish(&mut self) -> Result<(), Error> {
        let found = diagnostics::of(&self.workspace);
        let mended = self.published.keys().filter(|uri| !found.contains_key(*uri)).map(|uri| (uri.clone(), Vec::new()));
        for (uri, diagnostics) in found.clone().into_iter().chain(mended) {
            let params = PublishDiagnosticsParams { uri: Uri(uri), version: None, diagnostics };
            self.send(Notification::new("textDocument/publishDiagnostics".into(), params))?;
        }
        (self.published, self.is_stale) = (found, false);
        Ok(())
    }

    fn send(&self, message: impl Into<Message>) -> Result<(), Error> {
        self.connection.sender.send(message.into()).map_err(|_| Error::Deserted)
    }
}
