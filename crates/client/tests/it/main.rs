//! What the client makes of a wrong URL, and of answers that are not Reeve's.
#![allow(clippy::unwrap_used)]

use reeve_client::{
    Client, Error, ToolReply,
    wire::{
        agents::{InboxItem, Question},
        runner::{Activity, TranscriptEntry, Turn},
    },
};
use serde_json::json;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpListener,
};

/// A client of a server that gives one request this answer.
async fn answered(status: u16, body: &str) -> Client {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let reply = format!("HTTP/1.1 {status} X\r\ncontent-length: {}\r\n\r\n{body}", body.len());
    tokio::spawn(async move {
        let (mut stream, _) = listener.accept().await.unwrap();
        stream.read_u8().await.unwrap();
        stream.write_all(reply.as_bytes()).await.unwrap();
        // Closing with the request unread would reset the connection.
        let _ = stream.read_to_end(&mut Vec::new()).await;
    });
    Client::http(&url, "token").unwrap()
}

#[test]
fn a_port_that_is_no_port_is_not_taken_for_the_usual_one() {
    for url in ["http://lab.test:73380", "http://lab.test:7338x", "http://[::1]:99999"] {
        assert!(matches!(Client::http(url, "token"), Err(Error::Configuration(_))), "{url}");
    }
    for url in ["http://lab.test", "http://lab.test:", "http://lab.test:7338/reeve", "http://[::1]", "http://[::1]:1"] {
        assert!(Client::http(url, "token").is_ok(), "{url}");
    }
}

#[tokio::test]
async fn a_tool_call_keeps_the_status_of_an_answer_that_is_not_the_gateways() {
    let call = async |status, body| answered(status, body).await.call_tool("shell", &json!({}), None).await;
    for (body, detail) in [("<html>", "the server said 502 Bad Gateway"), (r#"{"detail": "no"}"#, "no")] {
        let Err(Error::Refused { status, problem, .. }) = call(502, body).await else { panic!("{body} is no refusal") };
        assert_eq!((status.as_u16(), problem.detail.as_str()), (502, detail));
    }
    let refusal = call(409, r#"{"code": "gateway.paused"}"#).await.unwrap();
    assert_eq!(refusal, ToolReply::Refused(json!({"code": "gateway.paused"})));
}

#[test]
fn a_kind_from_a_newer_server_is_passed_over() {
    let at = "2026-03-01T14:05:09Z";
    let entry = json!({"sequence": 7, "at": at, "kind": "dreamt", "text": 1});
    let entry: TranscriptEntry = serde_json::from_value(entry).unwrap();
    assert_eq!((entry.sequence, entry.turn), (7, Turn::Other));

    let activity = serde_json::from_value::<Activity>(json!({"event": "agent.dream", "text": 1}));
    assert_eq!(activity.unwrap(), Activity::Other);

    let question = json!({"kind": "poll", "choices": ["a", "b"]});
    let item =
        json!({"id": "i", "participant": "ann", "agent": "a", "call_id": "c", "question": question, "opened_at": at});
    assert_eq!(serde_json::from_value::<InboxItem>(item).unwrap().question, Question::Other);

    // A known kind that is malformed is still an error.
    assert!(serde_json::from_value::<Turn>(json!({"kind": "started"})).is_err());
}
