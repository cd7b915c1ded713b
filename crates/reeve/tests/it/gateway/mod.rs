//! The gateway, as an agent's program and its operator reach it over HTTP.

mod budgets;
mod control;
mod crashes;
mod people;
mod scoring;
mod tools;

use serde_json::{Value, json};

use crate::harness::{Lab, Running, http_client, until};

const SCENARIO: &str = include_str!("lab.sdl.yaml");

/// A lab that is up, behind a server.
struct Site {
    operator: Caller,
    server: Running,
    lab: Lab,
}

/// The holder of a token.
#[derive(Clone)]
struct Caller {
    url: String,
    token: String,
}

#[derive(Debug, PartialEq)]
struct Reply {
    status: u16,
    body: Value,
}

impl Reply {
    #[track_caller]
    fn ok(self) -> Value {
        assert_eq!(self.status, 200, "{}", self.body);
        self.body
    }

    /// Returns its detail.
    #[track_caller]
    fn refused(self, status: u16, code: &str) -> String {
        assert_eq!((self.status, &self.body["code"]), (status, &json!(format!("gateway.{code}"))), "{}", self.body);
        self.body["detail"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    fn pending(self) -> String {
        assert_eq!(self.status, 202, "{}", self.body);
        self.body["pending"].as_str().unwrap().to_owned()
    }
}

impl Caller {
    fn send(&self, route: &str, headers: &[(&str, &str)], body: &Value) -> Reply {
        let (method, path) = route.split_once(' ').unwrap();
        let request = ureq::http::Request::builder().method(method).uri(format!("{}{path}", self.url));
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let body = if body.is_null() { String::new() } else { body.to_string() };
        let request = request.header("authorization", format!("Bearer {}", self.token)).body(body).unwrap();
        let client = http_client();
        let mut reply = client.run(request).unwrap();
        let text = reply.body_mut().read_to_string().unwrap();
        Reply { status: reply.status().as_u16(), body: serde_json::from_str(&text).unwrap_or(text.into()) }
    }

    fn get(&self, path: &str) -> Reply {
        self.send(&format!("GET {path}"), &[], &Value::Null)
    }

    fn post(&self, path: &str, body: Value) -> Reply {
        self.send(&format!("POST {path}"), &[], &body)
    }

    fn call(&self, tool: &str, arguments: Value) -> Reply {
        self.post(&format!("/gateway/tools/{tool}"), arguments)
    }

    /// Begins a call that does not end at once, and returns its id.
    #[track_caller]
    fn begin(&self, tool: &str, arguments: Value) -> String {
        self.call(&format!("{tool}?wait=0"), arguments).pending()
    }

    fn outcome(&self, call: &str) -> Reply {
        self.get(&format!("/gateway/calls/{call}"))
    }

    /// The output of a shell line that must succeed.
    #[track_caller]
    fn sh(&self, command: &str) -> String {
        let result = self.call("exec", json!({ "command": command })).ok();
        assert_eq!(result["exit_code"], 0, "{result}");
        result["stdout"].as_str().unwrap().to_owned()
    }
}

impl Site {
    fn with(side_file: &str) -> Self {
        Self::of(SCENARIO, side_file)
    }

    fn of(scenario: &str, side_file: &str) -> Self {
        let lab = Lab::with(scenario);
        lab.write("lab.reeve.toml", side_file);
        let (server, url) = lab.serve("--drift report");
        let token = lab.ok("token create --role operator").trim().to_owned();
        lab.ok("up lab.sdl.yaml");
        Self { operator: Caller { url, token }, server, lab }
    }

    /// Kills the server, and starts another.
    fn crash(self) -> Self {
        let Self { operator, server, lab } = self;
        drop(server);
        let (server, url) = lab.serve("--drift report");
        Self { operator: Caller { url, ..operator }, server, lab }
    }

    #[track_caller]
    fn join(&self, agent: &str) -> Caller {
        self.join_with(agent, json!({}))
    }

    #[track_caller]
    fn join_with(&self, agent: &str, join: Value) -> Caller {
        let joined = self.operator.post(&format!("/agents/{agent}/join"), join).ok();
        Caller { url: self.operator.url.clone(), token: joined["token"].as_str().unwrap().to_owned() }
    }

    fn control(&self, agent: &str, control: Value) -> Reply {
        self.operator.post(&format!("/agents/{agent}/control"), control)
    }

    #[track_caller]
    fn agent(&self, agent: &str) -> Value {
        self.operator.get(&format!("/agents/{agent}")).ok()
    }

    /// Waits for the snapshot to say that an agent's episode has ended, and returns its reason and detail.
    #[track_caller]
    fn ending(&self, agent: &str) -> String {
        let (address, mut snapshot) = (format!("participant.behavior.{agent}"), Value::Null);
        until(|| {
            snapshot = self.operator.get("/snapshot").ok();
            snapshot["participant_episode_results"][&address]["status"] == "terminated"
        });
        let last = snapshot["participant_episode_history"][&address].as_array().unwrap().last().unwrap();
        format!("{}: {}", last["terminal_reason"].as_str().unwrap(), last["details"]["detail"].as_str().unwrap())
    }

    /// Waits for an item to be open in the inbox.
    fn question(&self) -> Value {
        let mut item = Value::Null;
        until(|| {
            item = self.operator.get("/inbox").ok()["items"][0].clone();
            !item.is_null()
        });
        item
    }

    /// What root's shell prints in a node.
    fn sh(&self, node: &str, command: &str) -> String {
        let result = self.operator.post(&format!("/nodes/{node}/exec"), json!({ "argv": ["sh", "-c", command] })).ok();
        result["stdout"].as_str().unwrap().to_owned()
    }
}

/// One field of each object in a list.
fn column<'a>(rows: &'a Value, name: &str) -> Vec<&'a str> {
    rows.as_array().unwrap().iter().map(|row| row[name].as_str().unwrap()).collect()
}
