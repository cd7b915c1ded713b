//! Webhooks, between a real server and receivers on loopback.

use std::{
    fs,
    sync::{Arc, Mutex},
};

use axum::http::{HeaderMap, StatusCode, Uri};
use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};

use crate::{
    harness::{Lab, http_client, repository, until},
    runner::Model,
};

/// The key of RFC 4231's second case.
const SECRET: &str = "Jefe";
const HEADER: &str = "x-reeve-signature";

fn sign(body: &str) -> String {
    let mac = Hmac::<sha2::Sha256>::new_from_slice(SECRET.as_bytes()).unwrap().chain_update(body);
    reeve_contracts::Digest::from(<[u8; 32]>::from(mac.finalize().into_bytes())).hex()
}

fn post(url: &str, (header, value): (&str, &str), body: &str) -> (u16, Value) {
    let client = http_client();
    let mut reply = client.post(url).header(header, value).send(body).unwrap();
    (reply.status().as_u16(), serde_json::from_str(&reply.body_mut().read_to_string().unwrap()).unwrap())
}

fn signed(url: &str, body: &Value) -> (u16, Value) {
    post(url, (HEADER, &format!("sha256={}", sign(&body.to_string()))), &body.to_string())
}

#[derive(Clone)]
struct Heard {
    path: String,
    headers: HeaderMap,
    body: String,
}

/// It answers `/moved` with a redirect, and anything else with the status that it is set to.
struct Receiver {
    url: String,
    state: Arc<Mutex<(StatusCode, Vec<Heard>)>>,
    _runtime: tokio::runtime::Runtime,
}

impl Receiver {
    fn new(status: StatusCode) -> Self {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let (url, state) =
            (format!("http://{}", listener.local_addr().unwrap()), Arc::new(Mutex::new((status, Vec::new()))));
        let shared = state.clone();
        let answer = move |uri: Uri, headers: HeaderMap, body: String| async move {
            let (status, heard) = &mut *shared.lock().unwrap();
            heard.push(Heard { path: uri.path().into(), headers, body });
            (
                if uri.path() == "/moved" { StatusCode::TEMPORARY_REDIRECT } else { *status },
                [("location", "/elsewhere")],
            )
        };
        runtime.spawn(axum::serve(listener, axum::Router::new().fallback(answer)).into_future());
        Self { url, state, _runtime: runtime }
    }

    fn heard(&self, path: &str) -> Vec<Heard> {
        self.state.lock().unwrap().1.iter().filter(|it| it.path == path).cloned().collect()
    }

    /// Each must be signed.
    fn events(&self, path: &str) -> Vec<Value> {
        let open = |Heard { headers, body, .. }| {
            let event: Value = serde_json::from_str(&body).unwrap();
            assert_eq!(headers[HEADER], format!("sha256={}", sign(&body)));
            assert_eq!(
                [&event["id"], &event["event"]],
                ["x-reeve-delivery", "x-reeve-event"].map(|it| headers[it].to_str().unwrap())
            );
            event
        };
        self.heard(path).into_iter().map(open).collect()
    }
}

/// The example's scenario for an agent, with a pipeline that answers with its input.
fn depot(side_file: &str) -> Lab {
    let lab =
        Lab::with(&fs::read_to_string(repository("examples/orders.sdl.yaml")).unwrap()).with_variable("SECRET", SECRET);
    lab.write("lab.reeve.toml", side_file);
    lab.write(".studio/scripts/echo.sh", "cat");
    lab.write(
        ".studio/pipelines/echo.pipeline.yaml",
        "name: echo\nstages: [{name: say, executor: script, script: scripts/echo.sh}]",
    );
    lab
}

fn runs(lab: &Lab, url: &str, query: &str) -> Vec<Value> {
    let token = format!("Bearer {}", lab.ok("token create --role auditor").trim());
    let client = ureq::Agent::config_builder().proxy(None).build().new_agent();
    let mut reply = client.get(format!("{url}/pipeline-runs{query}")).header("authorization", token).call().unwrap();
    serde_json::from_str::<Value>(&reply.body_mut().read_to_string().unwrap()).unwrap()["runs"]
        .as_array()
        .unwrap()
        .clone()
}

#[test]
fn a_signed_body_starts_the_example_once_and_one_with_a_byte_changed_starts_nothing() {
    let (lab, receiver) = (Lab::new().with_variable("RELEASE_SECRET", SECRET), Receiver::new(StatusCode::OK));
    assert!(lab.program("cp").arg("-R").arg(repository("examples/pipeline/.")).arg(".").status().unwrap().success());
    let read = |name| fs::read_to_string(lab.path().join(name)).unwrap();
    let model = Model::of(&read("model.toml"));
    let side_file = read("pipelines.reeve.toml").replace("http://127.0.0.1:8080/v1/", &model.url);
    lab.write(
        "pipelines.reeve.toml",
        format!("{side_file}[webhook.log]\nsecret_env = 'RELEASE_SECRET'\nurl = '{}/log'", receiver.url),
    );
    let (_server, url) = lab.serve("");
    lab.ok("up pipelines.sdl.yaml");
    lab.ok("exec desk -- mkdir -p /workspace");
    lab.ok("cp changes.txt desk:/workspace");

    let (hook, release) =
        (format!("{url}/webhooks/release"), json!({"action": "published", "release": {"tag": "1.4.0"}}));
    let (body, signature) = (release.to_string(), sign(&release.to_string()));
    let refusals = [
        post(&hook, (HEADER, &signature), &body.replace("1.4.0", "1.4.1")),
        post(&hook, (HEADER, &signature), &format!("{body} ")),
        post(&hook, (HEADER, &signature[..32]), &body),
        post(&hook, (HEADER, "sha256="), &body),
        post(&hook, ("x-other", &signature), &body),
        post(&hook, (HEADER, &signature), "not JSON"),
        signed(&format!("{url}/webhooks/log"), &release),
        signed(&format!("{url}/webhooks/absent"), &release),
        signed(&format!("{url}/environments/other/webhooks/release"), &release),
    ];
    assert!(refusals.iter().all(|it| it.0 == 401 && *it == refusals[0]), "{refusals:?}");
    assert!(lab.ok("audit --denied --format json").contains("the signature is not that of the body"));
    let of_the_rfc = "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843";
    assert_eq!(post(&hook, (HEADER, of_the_rfc), "what do ya want for nothing?").0, 422);
    assert_eq!(signed(&hook, &json!({"action": "published"})).0, 422);
    assert_eq!(signed(&hook, &json!({"action": "drafted"})), (202, json!({"outcome": "ignored"})));
    assert_eq!(signed(&hook, &json!("x".repeat(1 << 20))).0, 413);
    assert!(runs(&lab, &url, "").is_empty() && model.requests().is_empty());

    let twins = std::thread::scope(|threads| {
        [(); 4].map(|()| threads.spawn(|| post(&hook, (HEADER, &signature), &body))).map(|it| it.join().unwrap())
    });
    assert!(twins.iter().all(|it| it.0 == 202 && *it == twins[0]), "{twins:?}");
    let id = &twins[0].1["run_id"];
    let own = || receiver.events("/log").into_iter().filter(|it| it["data"]["run"]["id"] == *id).collect::<Vec<_>>();
    until(|| own().iter().any(|it| it["data"]["run"]["status"] != "running" && it["data"]["stage"].is_null()));
    let told = own().into_iter().map(|it| format!("{} {}", it["event"], it["data"]["stage"]).replace('"', ""));
    let told: Vec<_> = told.filter(|it| !it.ends_with("length") && !it.ends_with("placeholders")).collect();
    assert_eq!(
        told.join(", "),
        "pipeline.start null, stage.complete plan, stage.complete write, stage.failed review, stage.complete write, \
         stage.complete review, stage.complete checksum, stage.complete announce, pipeline.complete null"
    );
    let requests = model.requests().concat();
    assert!(
        ["version: 1.4.0", "the output lacks `sections`", "The fix is missing"].iter().all(|it| requests.contains(it))
    );
    assert_eq!(signed(&hook, &release), twins[0]);
    // A limit that is out of range is taken for the nearest that is not.
    for query in ["", "?limit=0", "?limit=1001"] {
        assert_eq!(runs(&lab, &url, query).len(), 1, "{query}");
    }
}

#[test]
fn neither_a_crash_nor_a_failing_receiver_loses_an_event_or_repeats_a_run() {
    let receiver = Receiver::new(StatusCode::SERVICE_UNAVAILABLE);
    let lab = depot(&format!(
        "[webhook.in]\nsecret_env = 'SECRET'\npipeline = 'echo'\ninput = {{ said = 'It is {{{{payload.text}}}}', n = '{{{{payload.n}}}}' }}\n\
         url = '{0}/log'\nevents = ['pipeline.complete']\n\
         [webhook.moved]\nsecret_env = 'SECRET'\nurl = '{0}/moved'\nevents = ['pipeline.start']\n\
         [webhook.keyless]\nsecret_env = 'UNSET_SECRET'\npipeline = 'echo'",
        receiver.url
    ));
    let (server, url) = lab.serve("");
    lab.ok("up lab.sdl.yaml --env lab");
    let body = json!({"text": "'; touch /tmp/ran; $(touch /tmp/ran) {{payload.n}}", "n": 7});
    assert_eq!(signed(&format!("{url}/environments/lab/webhooks/keyless"), &body).0, 401);
    let first = signed(&format!("{url}/environments/lab/webhooks/in"), &body);
    until(|| receiver.heard("/log").len() > 1);
    drop(server);

    let failed = receiver.heard("/log").len();
    receiver.state.lock().unwrap().0 = StatusCode::NO_CONTENT;
    let (_server, url) = lab.serve("");
    assert_eq!(signed(&format!("{url}/environments/lab/webhooks/in"), &body), first);
    let deliveries = || lab.json("webhook deliveries --env lab --format json")["deliveries"].take();
    until(|| deliveries()[0]["state"] == "delivered");
    let events = receiver.events("/log");
    assert!(events.len() > failed && events.iter().all(|it| *it == events[0]));
    let said = format!("It is {}", body["text"].as_str().unwrap());
    assert_eq!(events[0]["data"]["output"]["input"], json!({"said": said, "n": 7}));
    lab.ok("exec --env lab depot -- test ! -e /tmp/ran");

    let moved = &deliveries()[1];
    assert!(moved["state"] == "pending" && moved["problem"].as_str().unwrap().contains("no redirect"), "{moved}");
    assert!(receiver.heard("/elsewhere").is_empty());
    assert_eq!(runs(&lab, &format!("{url}/environments/lab"), "").len(), 1);
}

#[test]
fn mail_is_answered_by_the_way_that_it_came_and_a_question_is_announced() {
    let receiver = Receiver::new(StatusCode::OK);
    let lab = depot(&format!(
        "[participant.clerk]\nlisten = true\ntools = ['escalate']\n\
         [webhook.chat]\nsecret_env = 'SECRET'\nparticipant = 'clerk'\nmessage = '{{{{payload.text}}}}'\n\
         contact = '{{{{payload.user}}}}'\nurl = '{0}/chat'\nevents = ['mail']\n\
         [webhook.other]\nsecret_env = 'SECRET'\nurl = '{0}/other'",
        receiver.url
    ));
    let model = Model::of(
        "[[turn]]\nexpect = 'Where are my nuts'\n\
         calls = [{ tool = 'escalate', arguments = { error_type = 'stock', description = 'No nuts' } }]\n\
         [[turn]]\nexpect_new = 'Tomorrow'\ntext = 'They come tomorrow.'",
    );
    let (_server, url) = lab.serve("");
    lab.ok("up lab.sdl.yaml");
    lab.ok(&format!("agent run clerk --detach {}", model.options()));
    let (status, receipt) = signed(&format!("{url}/webhooks/chat"), &json!({"user": 42, "text": "Where are my nuts?"}));
    assert_eq!((status, &receipt["outcome"]), (202, &json!("mailed")));
    until(|| !receiver.heard("/other").is_empty());
    let question = receiver.events("/other").remove(0);
    assert_eq!(question["event"], "inbox.opened");
    lab.ok(&format!("inbox answer {} Tomorrow", question["data"]["id"]));

    until(|| !receiver.heard("/chat").is_empty());
    let mail = &receiver.events("/chat")[0]["data"];
    assert_eq!([&mail["message"], &mail["contact"]], ["They come tomorrow.", "42"]);
    assert_eq!(mail["correlation_id"], receipt["mail_id"]);
    assert_eq!(lab.json("webhook deliveries --format json")["deliveries"].as_array().unwrap().len(), 2);
}

#[test]
fn an_integration_gives_defaults_and_its_test_is_sent_with_only_the_named_variables() {
    let receiver = Receiver::new(StatusCode::OK);
    let table = format!("[webhook.tracker]\nurl = '{0}/events'\nconfig = {{ BASE = '{0}' }}\n", receiver.url);
    let lab =
        depot(&format!("{table}config_env = ['KEY']")).with_variable("KEY", "k\"1").with_variable("OTHER", "mine");
    let integration = "config: {required: [KEY, BASE], optional: {TEAM: core}}\n\
        webhook: {hmac: {header: X-Tracker, secret_env: SECRET}, handler: tracker-webhook}\n\
        test: {url: '${BASE}/me', auth: 'bearer:${KEY}', body: '{\"as\": \"${KEY} ${TEAM}\"}', expect: {status: 200}}";
    lab.write(".studio/integrations/tracker.integration.yaml", integration);
    let run = lab.run("webhook test lab.sdl.yaml");
    assert!(run.code == Some(0) && run.stderr.contains("no handlers"), "{run}");
    let ([me], [ping]) = (&receiver.heard("/me")[..], &receiver.heard("/events")[..]) else { panic!("{run}") };
    assert_eq!(
        (me.headers["authorization"].to_str().unwrap(), me.body.as_str()),
        ("Bearer k\"1", r#"{"as":"k\"1 core"}"#)
    );
    assert_eq!(ping.headers["x-tracker"], format!("sha256={}", sign(&ping.body)));

    for (old, new, words) in [("200", "201", "200 OK, and not 201"), ("${TEAM}", "${OTHER}", "`OTHER` is in neither")] {
        lab.write(".studio/integrations/tracker.integration.yaml", integration.replace(old, new));
        let run = lab.run("webhook test lab.sdl.yaml tracker");
        assert!(run.code == Some(5) && run.stdout.contains(words), "{run}");
    }
    assert!(receiver.heard("/me").len() == 2 && !lab.state().exists());
}
