//! The server as an editor sees it. `.ci/editor.lua` has Neovim drive the real binary.
#![allow(clippy::unwrap_used)]

use std::{fs, io::ErrorKind, net::TcpListener, thread};

use lsp_server::{Connection, Message, Notification, Request};
use serde_json::{Value, json};
use tempfile::TempDir;

const KIT: &str =
    "name: kit\nmodule: {id: acme/kit, version: '1', exports: {nodes: [db]}}\nnodes:\n  db: {type: compute}\n";
const IMPORTER: &str = "\
name: lab
imports: [{source: 'local:kit.yaml', namespace: k}]
accounts:
  ann: {username: ann, node: k.db}
";

struct Editor {
    connection: Connection,
    server: thread::JoinHandle<Result<(), reeve_lsp::Error>>,
    folder: TempDir,
}

impl Editor {
    fn start() -> Self {
        let (connection, far_end) = Connection::memory();
        let folder = TempDir::with_prefix("a lab").unwrap();
        let editor = Self { connection, server: thread::spawn(|| reeve_lsp::serve(far_end)), folder };
        assert_eq!(editor.ask("initialize", json!({"capabilities": {}})).unwrap()["serverInfo"]["name"], "reeve");
        editor.tell("initialized", json!({}));
        editor
    }

    fn uri(&self, name: &str) -> String {
        format!("file://{}/{name}", self.folder.path().display()).replace(' ', "%20")
    }

    fn save(&self, name: &str, text: &str) {
        fs::write(self.folder.path().join(name), text).unwrap();
    }

    fn tell(&self, method: &str, params: Value) {
        self.connection.sender.send(Notification::new(method.into(), params).into()).unwrap();
    }

    fn ask(&self, method: &str, params: Value) -> Result<Value, i32> {
        self.connection.sender.send(Request::new(1.into(), method.into(), params).into()).unwrap();
        let answer = |message| if let Message::Response(it) = message { Some(it.response_result) } else { None };
        self.connection.receiver.iter().find_map(answer).unwrap().map_err(|error| error.code)
    }

    fn open(&self, name: &str, text: &str) {
        let document = json!({"uri": self.uri(name), "languageId": "yaml", "version": 1, "text": text});
        self.tell("textDocument/didOpen", json!({"textDocument": document}));
    }

    fn change(&self, name: &str, text: &str) {
        let document = json!({"uri": self.uri(name), "version": 2});
        self.tell("textDocument/didChange", json!({"textDocument": document, "contentChanges": [{"text": text}]}));
    }

    fn at(&self, what: &str, name: &str, line: u32, character: u32) -> Value {
        let place =
            json!({"textDocument": {"uri": self.uri(name)}, "position": {"line": line, "character": character}});
        self.ask(&format!("textDocument/{what}"), place).unwrap()
    }

    /// The next that are published for a file.
    fn diagnostics(&self, name: &str) -> Vec<Value> {
        let of_file = |message| match message {
            Message::Notification(it) if it.params["uri"] == self.uri(name) => {
                it.params["diagnostics"].as_array().cloned()
            }
            _ => None,
        };
        self.connection.receiver.iter().find_map(of_file).unwrap()
    }
}

fn on_line(line: u32, from: u32, to: u32) -> Value {
    json!({"start": {"line": line, "character": from}, "end": {"line": line, "character": to}})
}

#[test]
fn a_mistake_is_marked_in_utf_16_units_until_it_is_mended() {
    let editor = Editor::start();
    let text = "name: lab\r\nnodes: {web: {description: 😀é, type: compte}}\r\n";
    editor.open("lab.sdl.yaml", &format!("\u{feff}{text}"));
    let [mistake] = &editor.diagnostics("lab.sdl.yaml")[..] else { panic!() };
    assert_eq!((&mistake["range"], &mistake["severity"]), (&on_line(1, 38, 44), &json!(1)));
    assert!(mistake["message"].as_str().unwrap().ends_with("did you mean `compute`?"), "{mistake}");

    let offered = editor.at("completion", "lab.sdl.yaml", 1, 40);
    assert_eq!(offered[0]["textEdit"], json!({"range": on_line(1, 38, 44), "newText": "compute"}));
    assert_eq!(editor.at("hover", "lab.sdl.yaml", 1, 33)["range"], on_line(1, 32, 36));
    editor.change("lab.sdl.yaml", "name: lab\n");
    assert!(editor.diagnostics("lab.sdl.yaml").is_empty());
}

#[test]
fn a_definition_may_be_in_a_module_whose_unsaved_text_counts() {
    let editor = Editor::start();
    editor.save("kit.yaml", KIT);
    editor.open("lab.sdl.yaml", IMPORTER);
    let declared = |line| json!({"uri": editor.uri("kit.yaml"), "range": on_line(line, 2, 4)});
    assert_eq!(editor.at("definition", "lab.sdl.yaml", 3, 31), declared(3));
    editor.open("kit.yaml", &format!("\n{KIT}"));
    assert_eq!(editor.at("definition", "lab.sdl.yaml", 3, 31), declared(4));

    editor.change("kit.yaml", &KIT.replace("compute", "compte"));
    // The first may be those of the importer and the module as they were.
    let is_mistake = |it: &&Value| it["severity"] == 1;
    let counts = std::iter::repeat_with(|| editor.diagnostics("kit.yaml").iter().filter(is_mistake).count());
    assert_eq!(counts.into_iter().find(|count| *count > 0), Some(1));
}

#[test]
fn a_side_file_is_checked_against_the_scenario_beside_it() {
    let editor = Editor::start();
    editor.save("lab.sdl.yaml", "name: lab\n");
    editor.open("lab.reeve.toml", "[run]\nrepiar = true\n");
    assert_eq!(editor.diagnostics("lab.reeve.toml")[0]["range"], on_line(1, 0, 6));
    editor.tell("textDocument/didClose", json!({"textDocument": {"uri": editor.uri("lab.reeve.toml")}}));
    assert!(editor.diagnostics("lab.reeve.toml").is_empty());
}

#[test]
fn no_registry_is_dialled() {
    let (editor, registry) = (Editor::start(), TcpListener::bind("127.0.0.1:0").unwrap());
    let address = registry.local_addr().unwrap();
    editor.save("raes-trust.yaml", &format!("registries: {{'{address}': {{}}}}"));
    editor.open("lab.sdl.yaml", &format!("name: lab\nimports: [{{source: 'oci:{address}/acme/kit', namespace: k}}]"));
    let [advice] = &editor.diagnostics("lab.sdl.yaml")[..] else { panic!() };
    assert!(advice["message"].as_str().unwrap().contains("`reeve lock`"), "{advice}");
    assert_eq!(advice["range"]["start"]["line"], 1);
    registry.set_nonblocking(true).unwrap();
    assert_eq!(registry.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
fn what_makes_no_sense_is_answered_and_ends_nothing() {
    let editor = Editor::start();
    editor.tell("textDocument/didOpen", json!({"textDocument": 7}));
    assert_eq!(editor.ask("textDocument/hover", json!([])), Err(-32602));
    assert_eq!(editor.ask("textDocument/rename", json!({})), Err(-32601));
    assert_eq!(editor.at("hover", "unopened.sdl.yaml", 0, 0), Value::Null);
    editor.open("lab.sdl.yaml", "name: lab\r");
    assert_eq!(editor.at("completion", "lab.sdl.yaml", 99, 99)[0]["textEdit"]["range"], on_line(1, 0, 0));

    assert_eq!(editor.ask("shutdown", Value::Null), Ok(Value::Null));
    editor.tell("exit", Value::Null);
    editor.server.join().unwrap().unwrap();
}

#[test]
fn leaving_without_a_shutdown_is_an_error() {
    let editor = Editor::start();
    editor.tell("exit", Value::Null);
    assert!(matches!(editor.server.join().unwrap(), Err(reeve_lsp::Error::Deserted)));
}

#[test]
fn a_stream_that_is_not_the_protocol_is_refused_with_the_reason() {
    for (input, reason) in [
        ("junk\n".to_owned(), "malformed header"),
        ("Content-Length: 2\r\n\r\n{}".to_owned(), "malformed LSP payload"),
        (format!("Content-Length: {}\r\n\r\n", u64::MAX), "too long"),
        ("Padding: x\r\n".repeat(1000), "too long"),
    ] {
        let error = reeve_lsp::serve_streams(std::io::Cursor::new(input), Vec::new()).unwrap_err();
        assert!(error.to_string().contains(reason), "{error}");
    }
}
