//! The client against the scripted server, over loopback, in both protocols.

#![allow(clippy::unwrap_used)]

use std::sync::{Arc, Mutex};

use futures_util::future::join_all;
use reeve_models::{
    Api, Error, Message, Model, Piece, Provider, Reply, Request, Tool,
    script::{Exchange, Script, serve},
};
use serde_json::{Value, json};
use tokio::net::TcpListener;

const APIS: [Api; 2] = [Api::OpenAi, Api::Anthropic];

struct Stage {
    url: String,
    exchanges: Arc<Mutex<Vec<Exchange>>>,
}

impl Stage {
    async fn of(script: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let stage = Self { url: format!("http://{}/v1", listener.local_addr().unwrap()), exchanges: Arc::default() };
        let seen = stage.exchanges.clone();
        tokio::spawn(serve(Script::from_toml(script).unwrap(), listener, move |it| seen.lock().unwrap().push(it)));
        stage
    }

    async fn ask(&self, api: Api, request: &Request) -> Result<Reply, Error> {
        Provider::new(api, &self.url, "qwen3-max", None).unwrap().reply(request, &mut |_| {}).await
    }
}

fn request(text: &str) -> Request {
    Request {
        system: "Be brief.".into(),
        messages: vec![Message::User { text: text.into() }],
        tools: vec![Tool::new("exec", "Runs a command.", json!({ "type": "object" }))],
        max_tokens: 100,
        ..Request::default()
    }
}

fn answer(request: &mut Request, reply: Reply, result: &str) {
    let results: Vec<_> =
        reply.speech.calls.iter().map(|call| Message::Tool { call: call.id.clone(), text: result.into() }).collect();
    request.messages.push(Message::Assistant(reply.speech));
    request.messages.extend(results);
}

const TWO_TURNS: &str = r#"
[[turn]]
expect = ["Be brief.", "hello"]
expect_tools = "exec"
thinking = "Look first."
text = "Näher hinsehen…"
calls = [{ tool = "exec", arguments = { command = "id -u" } }, { tool = "exec", arguments = '{"command": ' }]
usage = { input = 7, cached = 20, cache_write = 3, output = 5 }

[[turn]]
expect_new = "uid 0"
text = "done"
omit_usage = true
"#;

#[tokio::test]
async fn a_conversation_keeps_calls_reasoning_and_usage() {
    for api in APIS {
        let (stage, mut request) = (Stage::of(TWO_TURNS).await, request("hello"));
        let mut streamed = Vec::new();
        let provider = Provider::new(api, &stage.url, "qwen3-max", None).unwrap();
        let mut watcher = |piece: Piece<'_>| {
            if let Piece::Text(text) = piece {
                streamed.push(text.to_owned());
            }
        };
        let reply = provider.reply(&request, &mut watcher).await.unwrap();
        assert!(streamed.len() > 1);
        assert_eq!([streamed.concat(), reply.speech.thinking()], ["Näher hinsehen…", "Look first."]);
        let arguments: Vec<_> = reply.speech.calls.iter().map(|call| call.arguments.clone()).collect();
        assert_eq!(arguments, [json!({ "command": "id -u" }), json!("{\"command\": ")]);
        assert_eq!(json!(reply.usage), json!({ "input": 7, "cached": 20, "cache_write": 3, "output": 5 }));

        answer(&mut request, reply, "uid 0");
        let reply = stage.ask(api, &request).await.unwrap();
        assert_eq!((reply.speech.text.as_str(), reply.usage), ("done", None));
        let sent = &stage.exchanges.lock().unwrap()[1].request;
        assert_eq!((&sent["model"], sent.get("reasoning_effort")), (&json!("qwen3-max"), None));
        assert!(sent.to_string().contains("Look first."));
    }
}

#[tokio::test]
async fn a_request_that_differs_from_the_script_is_refused_once_and_told_why() {
    let stage = Stage::of(TWO_TURNS).await;
    let why = async |request: &Request| stage.ask(Api::Anthropic, request).await.unwrap_err().to_string();
    assert!(why(&request("goodbye")).await.contains(r#"turn 1: the request lacks "hello""#));
    assert_eq!(stage.exchanges.lock().unwrap().len(), 1);

    let mut whole = request("hello");
    let reply = stage.ask(Api::Anthropic, &whole).await.unwrap();
    answer(&mut whole, reply, "uid 0");
    let (mut parted, mut thoughtless) = (whole.clone(), whole);
    parted.messages.pop();
    assert!(why(&parted).await.contains("call `turn_1_2` has no result"));
    let Message::Assistant(speech) = &mut thoughtless.messages[1] else { panic!("it is the assistant's") };
    speech.reasoning.clear();
    assert!(why(&thoughtless).await.contains("signature"));
}

#[tokio::test]
async fn each_of_many_conversations_meets_every_fault_and_gets_through() {
    let stage =
        Stage::of("[[turn]]\nfaults = [429, 'cut', 408, 503]\nretry_after = 0\ntext = 'a long enough reply'").await;
    let garbled = Stage::of("[[turn]]\nfaults = ['bad-json']\ntext = 'a long enough reply'").await;
    let request = request("hello");
    let asked = APIS.repeat(4).into_iter().flat_map(|api| [stage.ask(api, &request), garbled.ask(api, &request)]);
    for reply in join_all(asked).await {
        assert_eq!(reply.unwrap().speech.text, "a long enough reply");
    }
    assert_eq!([&stage, &garbled].map(|it| it.exchanges.lock().unwrap().len()), [8 * 5, 8 * 2]);
}

#[tokio::test]
async fn retries_obey_the_server_and_end_after_five() {
    let stage = Stage::of("[[turn]]\nfaults = [500, 500, 500, 500, 500, 500]\nretry_after = 0").await;
    let (provider, mut pauses) = (Provider::new(Api::OpenAi, &stage.url, "m", None).unwrap(), Vec::new());
    let mut watcher = |piece: Piece<'_>| {
        if let Piece::Retry { pause, .. } = piece {
            pauses.push(pause.as_millis());
        }
    };
    let error = provider.reply(&request("hello"), &mut watcher).await.unwrap_err();
    assert!(matches!(error, Error::Unavailable { attempts: 6, .. }), "{error}");
    assert_eq!(pauses, [0; 5]);

    let stage = Stage::of("[[turn]]\nfaults = [429]\nretry_after = 86400").await;
    assert!(matches!(stage.ask(Api::OpenAi, &request("hello")).await, Err(Error::Unavailable { attempts: 1, .. })));
}

#[tokio::test]
async fn the_key_is_sent_and_never_shown() {
    let stage = Stage::of("key = 'sk-right'\n[[turn]]\nexpect = 'hello'\ntext = 'hi'").await;
    for api in APIS {
        let with = |key| Provider::new(api, &stage.url, "m", key).unwrap();
        with(Some("sk-right\n")).check().await.unwrap();
        assert!(with(None).check().await.unwrap_err().to_string().contains("401"));
        assert!(with(Some("sk-wrong")).reply(&request("hello"), &mut |_| {}).await.is_err());
        let quoted = with(Some("sk-right")).reply(&request("sk-right"), &mut |_| {}).await.unwrap_err().to_string();
        assert!(quoted.contains("[key]") && !quoted.contains("sk-right"), "{quoted}");
    }
}

#[tokio::test]
async fn a_conversation_is_chosen_by_its_words_and_outlives_trimming() {
    let script = "[[conversation]]\nwhen = 'loop'\n[[conversation.turn]]\nrepeat = 3\ncalls = [{ tool = 'exec' }]\n\
        [[conversation.turn]]\ntext = 'looped'\n[[turn]]\ntext = 'other'";
    let (stage, mut looping) = (Stage::of(script).await, request("loop"));
    for _ in 0..3 {
        let reply = stage.ask(Api::OpenAi, &looping).await.unwrap();
        looping.messages.truncate(1);
        answer(&mut looping, reply, "");
    }
    assert_eq!(stage.ask(Api::OpenAi, &looping).await.unwrap().speech.text, "looped");
    assert_eq!(stage.ask(Api::OpenAi, &request("else")).await.unwrap().speech.text, "other");
}

#[tokio::test]
async fn a_plain_client_gets_whole_replies_and_each_fault_once() {
    let stage = Stage::of("[[turn]]\nfaults = [429]\ntext = 'hi'").await;
    let body =
        json!({ "model": "m", "max_tokens": 9, "messages": [{ "role": "user", "content": "hello" }] }).to_string();
    let post = async |route: &str| {
        use tokio::io::{AsyncReadExt, AsyncWriteExt};
        let address = stage.url.trim_start_matches("http://").trim_end_matches("/v1");
        let (mut stream, mut answer) = (tokio::net::TcpStream::connect(address).await.unwrap(), String::new());
        let head = format!("POST /v1/{route} HTTP/1.0\r\ncontent-length: {}\r\n\r\n", body.len());
        stream.write_all((head + &body).as_bytes()).await.unwrap();
        stream.read_to_string(&mut answer).await.unwrap();
        serde_json::from_str::<Value>(answer.split_once("\r\n\r\n").unwrap().1).unwrap()
    };
    for (route, text) in [("chat/completions", "/choices/0/message/content"), ("messages", "/content/0/text")] {
        assert_eq!(post(route).await["type"], "error");
        assert_eq!(post(route).await.pointer(text).unwrap(), "hi");
    }
}

#[test]
fn bad_input_is_named() {
    let why = |text| Script::from_toml(text).unwrap_err().to_string();
    assert!(why("[[turn]]\ntxet = 'a'").contains("line 2"));
    assert!(why("[[turn]]\nfaults = [200]").contains("a fault is"));
    assert!(why("").contains("no [[turn]]"));
    Script::from_toml("\u{feff}[[turn]]\r\ntext = 'a'\r\n").unwrap();
    for url in ["127.0.0.1:1", "file:///v1", "http://me:secret@127.0.0.1:1/"] {
        assert!(matches!(Provider::new(Api::OpenAi, url, "m", None), Err(Error::Configuration(_))), "{url}");
    }
}
