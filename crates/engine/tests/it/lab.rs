//! A lab to test in.

use std::{collections::BTreeMap, path::Path};

use reeve_backend_sim::{Call, SimBackend};
use reeve_contracts::{Address, Domain, Json, OperationId, OperationState, Plan, Receipt, Status};
use reeve_engine::{Actor, Config, Desired, Engine, Environment, EnvironmentName, Event, Happening, StateDirectory};
use reeve_sdl::Bundle;
use serde_json::{Value, json};
use sqlx::{AnyConnection, Connection, SqliteConnection};

use crate::home::{Home, sqlite_url};

pub(crate) const LAN: &str = "provision.network.lan";
pub(crate) const WEB: &str = "provision.node.web";
pub(crate) const DB: &str = "provision.node.db";
pub(crate) const CACHE: &str = "provision.node.cache";
pub(crate) const ADMIN: &str = "provision.account.admin";
pub(crate) const PAGE: &str = "provision.content.page";
pub(crate) const ROWS: &str = "provision.content.rows";
pub(crate) const ALL: [&str; 7] = [ADMIN, PAGE, ROWS, LAN, CACHE, DB, WEB];

pub(crate) fn at(address: &str) -> Address {
    address.parse().unwrap()
}

pub(crate) fn names(addresses: &[Address]) -> Vec<&str> {
    addresses.iter().map(Address::as_str).collect()
}

/// `web` depends on `db`; `cache` on nothing.
pub(crate) fn shop() -> Value {
    json!({
        "name": "shop",
        "nodes": {
            "lan": {"type": "switch"},
            "web": {"type": "compute"}, "db": {"type": "compute"}, "cache": {"type": "compute"},
        },
        "infrastructure": {
            "lan": {"properties": {"cidr": "10.1.0.0/24", "gateway": "10.1.0.1"}},
            "web": {"links": ["lan"], "dependencies": ["db"]}, "db": {"links": ["lan"]}, "cache": {"links": ["lan"]},
        },
        "accounts": {"admin": {"username": "admin", "node": "web"}},
        "content": {
            "page": {"type": "file", "target": "web", "path": "/srv/page", "text": "open"},
            "rows": {"type": "file", "target": "db", "path": "/srv/rows", "text": "1,2"},
        },
    })
}

/// The shop with one value set.
pub(crate) fn shop_with(path: &[&str], value: Value) -> Value {
    let mut scenario = shop();
    *path.iter().fold(&mut scenario, |part, key| &mut part[*key]) = value;
    scenario
}

pub(crate) fn desired(scenario: &Value) -> Desired {
    Desired::new(Bundle::from_text(serde_json::to_string_pretty(scenario).unwrap()))
}

pub(crate) struct Lab {
    pub(crate) engine: Engine,
    pub(crate) env: Environment,
    pub(crate) sim: SimBackend,
    /// `None` in a lab that was opened on a directory of the test's own.
    home: Option<Home>,
}

impl Lab {
    pub(crate) async fn new() -> Self {
        Self::configured(|config| config).await
    }

    pub(crate) async fn configured(configure: impl FnOnce(Config) -> Config) -> Self {
        let home = Home::of_this_run().await;
        let configure = |mut config: Config| {
            config.postgres = home.database();
            configure(config)
        };
        let lab = Self::open_with(home.path(), SimBackend::new(), configure).await;
        Self { home: Some(home), ..lab }
    }

    pub(crate) async fn open(state: &Path, sim: SimBackend) -> Self {
        Self::open_with(state, sim, |config| config).await
    }

    pub(crate) async fn open_with(state: &Path, sim: SimBackend, configure: impl FnOnce(Config) -> Config) -> Self {
        sim.take_calls();
        let config = configure(Config::new("sim", sim.clone()));
        let engine = Engine::open(StateDirectory::claim(state).unwrap(), config).await.unwrap();
        Self { env: engine.environment(EnvironmentName::default()), engine, sim, home: None }
    }

    pub(crate) async fn begin_up(&self, scenario: &Value) -> OperationId {
        let receipt = self.env.up(&Actor::owner(), desired(scenario), None, None).await.unwrap();
        assert!(receipt.accepted, "{receipt:?}");
        receipt.operation_id
    }

    pub(crate) async fn try_up(&self, scenario: &Value) -> Status {
        self.env.wait(self.begin_up(scenario).await).await.unwrap()
    }

    /// Brings a scenario up, and returns the backend calls that it took.
    pub(crate) async fn up(&self, scenario: &Value) -> Vec<(Call, String)> {
        self.calls();
        succeeded(self.try_up(scenario).await);
        self.calls()
    }

    pub(crate) async fn down(&self) -> Status {
        self.settle(self.env.down(&Actor::owner(), None).await.unwrap()).await
    }

    pub(crate) async fn settle(&self, receipt: Receipt) -> Status {
        assert!(receipt.accepted, "{receipt:?}");
        self.env.wait(receipt.operation_id).await.unwrap()
    }

    /// The plans of `POST /plans`, as a client would read and send them back.
    pub(crate) async fn plans(&self, scenario: &Value) -> BTreeMap<Domain, Plan> {
        let plans = self.env.record_plans(&Actor::owner(), desired(scenario)).await.unwrap();
        assert!(plans.is_authorized());
        let reply: Value = Json::new(&plans).parse().unwrap();
        let read = |domain: Domain| (domain, plan(domain, &reply[domain.as_str()]));
        [Domain::Provisioning, Domain::Orchestration, Domain::Evaluation].into_iter().map(read).collect()
    }

    pub(crate) async fn submit(&self, plan: &Plan) -> Receipt {
        self.env.submit(&Actor::owner(), plan.clone(), None).await.unwrap()
    }

    pub(crate) fn calls(&self) -> Vec<(Call, String)> {
        self.sim.take_calls().into_iter().map(|(call, address)| (call, address.to_string())).collect()
    }

    pub(crate) async fn entries(&self) -> Vec<String> {
        self.env.snapshot().await.unwrap().1.entries.keys().map(ToString::to_string).collect()
    }

    /// An operation's events up to the first that `is_last`, or to its end.
    pub(crate) async fn follow(&self, id: OperationId, is_last: impl Fn(&Event) -> bool) -> Vec<Event> {
        let mut events: Vec<Event> = Vec::new();
        loop {
            let page = self.env.events(id, events.last().map_or(0, |event| event.sequence)).await.unwrap();
            let done = page.is_empty() || page.iter().any(&is_last);
            events.extend(page);
            if done {
                return events;
            }
        }
    }

    /// Returns once the backend has been given `call` for `address`, and has had its effect unless it hangs first.
    pub(crate) async fn until_called(&self, id: OperationId, call: Call, address: &str) {
        let begun = |event: &Event| matches!(event.happening, Happening::Begun { .. });
        self.follow(id, |event| event.address == Some(at(address)) && begun(event)).await;
        // Tests run on one thread, so a call that is on record has run up to its first wait.
        while !self.calls().contains(&(call, address.into())) {
            tokio::time::sleep(std::time::Duration::from_millis(1)).await;
        }
    }

    pub(crate) async fn database(&self) -> SqliteConnection {
        let options = sqlx::sqlite::SqliteConnectOptions::new().filename(self.engine.directory().join("reeve.db"));
        SqliteConnection::connect_with(&options).await.unwrap()
    }

    pub(crate) async fn column(&self, query: &'static str) -> Vec<String> {
        sqlx::query_scalar(query).fetch_all(&mut self.either_database().await).await.unwrap()
    }

    /// For SQL that holds on PostgreSQL too.
    pub(crate) async fn either_database(&self) -> AnyConnection {
        AnyConnection::connect(
            &self.home.as_ref().and_then(Home::url).unwrap_or_else(|| sqlite_url(self.engine.directory())),
        )
        .await
        .unwrap()
    }
}

/// Runs `life` in a runtime of its own and then drops that, which ends every task where it stands.
pub(crate) fn engine_life<T>(state: &Path, sim: SimBackend, life: impl AsyncFnOnce(&Lab) -> T) -> T {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async { life(&Lab::open(state, sim).await).await })
}

pub(crate) fn plan(domain: Domain, document: &Value) -> Plan {
    Plan::from_json(domain, document.to_string().as_bytes()).unwrap()
}

#[track_caller]
pub(crate) fn succeeded(status: Status) -> Status {
    assert_eq!(status.state, OperationState::Succeeded, "{:#?}", status.diagnostics);
    status
}

pub(crate) fn codes(diagnostics: &[reeve_contracts::Diagnostic]) -> Vec<&str> {
    diagnostics.iter().map(|diagnostic| diagnostic.code.as_str()).collect()
}

pub(crate) fn calls(expected: &[(Call, &str)]) -> Vec<(Call, String)> {
    expected.iter().map(|(call, address)| (*call, (*address).to_owned())).collect()
}

/// Waits until `look` has an answer. The limit only turns a hang into a failure.
pub(crate) async fn eventually<T>(mut look: impl AsyncFnMut() -> Option<T>) -> T {
    let answer = async {
        loop {
            match look().await {
                Some(answer) => return answer,
                None => tokio::time::sleep(std::time::Duration::from_millis(3)).await,
            }
        }
    };
    tokio::time::timeout(std::time::Duration::from_secs(120), answer).await.expect("it never happened")
}
