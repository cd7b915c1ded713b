//! OTLP traces, as a receiver on loopback gets them.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::mpsc,
};

use opentelemetry_proto::tonic::{collector::trace::v1::ExportTraceServiceRequest, trace::v1::Span};
use prost::Message;
use rustix::process::Signal;

use crate::harness::{LAB, Lab};

/// Gives its URL, and the head and body of each request.
fn receiver(status: u16) -> (String, mpsc::Receiver<(String, Vec<u8>)>) {
    let (listener, (sender, requests)) = (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten().map(BufReader::new) {
            let mut head = String::new();
            while stream.read_line(&mut head).unwrap() > 2 {}
            let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
            let mut body = vec![0; length.parse().unwrap()];
            stream.read_exact(&mut body).unwrap();
            let _ = sender.send((head, body));
            write!(stream.get_mut(), "HTTP/1.1 {status} \r\ncontent-length: 0\r\nconnection: close\r\n\r\n").unwrap();
        }
    });
    (url, requests)
}

fn attribute(span: &Span, key: &str) -> String {
    format!("{:?}", span.attributes.iter().find(|attribute| attribute.key == key).unwrap().value)
}

#[test]
fn a_request_its_operation_and_each_backend_call_are_traced_without_a_secret() {
    let (endpoint, requests) = receiver(200);
    let lab = Lab::with(&LAB.replace("hello", "hunter2"));
    let lab = lab.with_variable("OTEL_EXPORTER_OTLP_ENDPOINT", &endpoint);
    let lab = lab.with_variable("OTEL_EXPORTER_OTLP_HEADERS", "x-tenant=class");
    let (server, url) = lab.serve("--backend sim");
    let token = lab.ok("token create --role operator");
    lab.ok("up lab.sdl.yaml");
    let mut caller = TcpStream::connect(url.trim_start_matches("http://")).unwrap();
    let parent = format!("traceparent: 00-{}-{}-01", "ab".repeat(16), "cd".repeat(8));
    let bearer = format!("authorization: Bearer {}", token.trim());
    write!(caller, "GET /snapshot HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\n{parent}\r\n{bearer}\r\n\r\n")
        .unwrap();
    caller.read_to_end(&mut Vec::new()).unwrap();
    server.signal(Signal::TERM);
    server.finish();

    let mut spans = Vec::new();
    for (head, body) in requests.try_iter() {
        assert!(head.starts_with("POST /v1/traces ") && head.contains("x-tenant: class"), "{head}");
        let text = String::from_utf8_lossy(&body);
        assert!(!text.contains("hunter2") && !text.contains(token.trim()));
        for batch in ExportTraceServiceRequest::decode(&*body).unwrap().resource_spans {
            assert!(format!("{:?}", batch.resource).contains("StringValue(\"reeve\")"));
            spans.extend(batch.scope_spans.into_iter().flat_map(|scope| scope.spans));
        }
    }
    let named =
        |name: &str| spans.iter().find(|span| span.name.ends_with(name)).unwrap_or_else(|| panic!("{spans:#?}"));
    let (admission, operation, read) = (named("admission"), named("operation"), named("GET /snapshot"));
    let request = spans.iter().find(|span| span.span_id == admission.parent_span_id).unwrap();
    assert!(request.name.starts_with("PUT ") && request.name.ends_with("/scenario"), "{}", request.name);
    assert_eq!(attribute(admission, "operation"), attribute(operation, "id"));
    let calls = spans.iter().filter(|span| span.parent_span_id == operation.span_id && span.name == "apply");
    assert_eq!(calls.filter(|call| attribute(call, "address").contains("provision.")).count(), 3);
    assert_eq!((&*read.trace_id, &*read.parent_span_id), (&[0xab; 16][..], &[0xcd; 8][..]));
    assert!(attribute(read, "http.response.status_code").contains("200"));
}

#[test]
fn a_receiver_that_refuses_or_a_setting_that_cannot_be_met_is_logged_and_stops_nothing() {
    let cases = [
        ("OTEL_SERVICE_NAME", "lab", "the OTLP receiver did not take these", true),
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc", "no traces are sent: OTEL_EXPORTER_OTLP_PROTOCOL", false),
        ("OTEL_SDK_DISABLED", "true", "", false),
    ];
    for (name, value, logged, is_sent) in cases {
        let (endpoint, requests) = receiver(400);
        let lab = Lab::with(LAB).with_variable("OTEL_EXPORTER_OTLP_ENDPOINT", &endpoint).with_variable(name, value);
        lab.ok("up lab.sdl.yaml --backend sim");
        crate::harness::until(|| std::fs::read_to_string(lab.state().join("engine.log")).unwrap().contains(logged));
        lab.wait_for_engine_to_leave();
        assert_eq!(requests.try_recv().is_ok(), is_sent, "{name}");
    }
}
