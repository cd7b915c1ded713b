//! A backend that strays fails the operation, and what it made is still cleaned up.

use reeve_backend::{
    Backend, Change, Decision, Effect, Error, Holding, Intent, Observed, Prepared, Proposal, Realized, Scope,
    async_trait,
};
use reeve_backend_sim::{
    Call::{self, Apply, Start},
    Fault::{self, Claim, SeenAs, SeenSystem},
    SimBackend,
};
use reeve_contracts::{
    Domain, Json, Observation, ObservationStrength as Strength, ObservedValue, OperationState, Status, Target,
    VerificationScope,
};
use reeve_engine::{Actor, Config, Happening};
use serde_json::{Value, json};

use crate::lab::*;

const BREACH: &str = "runtime.backend-contract-invalid";

fn exact() -> Value {
    shop_with(&["nodes", "cache", "runtime"], json!({"environment": [{"name": "MODE", "value": "planned"}]}))
}

/// `cache` runs Debian 12, or 13 if the backend likes.
fn constrained() -> Value {
    let node = json!({"type": "compute", "os": "linux", "os_distribution": "debian", "os_version": "${release}"});
    let mut scenario = shop_with(&["nodes", "cache"], node);
    scenario["variables"] = json!({"release": {"type": "string", "default": "12", "allowed_values": ["12", "13"]}});
    scenario
}

fn open() -> Value {
    shop_with(&["realization"], json!({"default": "open"}))
}

fn with_credentials() -> Value {
    let material = json!({"classification": "secret_fixture", "value": "hunter2"});
    let binding = json!({"credential_id": "login", "purpose": "primary_authentication", "auth_method": "password", "material": material});
    let mut scenario = shop_with(&["accounts", "admin", "credential_bindings"], json!([binding]));
    scenario["accounts"]["admin"]["auth_method"] = json!("password");
    scenario
}

/// Checks that `address` was refused for `rule` though it was made, that the rest was kept, and that `down` removes all.
async fn assert_refused(lab: &Lab, sim: &SimBackend, status: Status, address: &str, rule: &str) {
    let breach = &status.diagnostics[0];
    assert_eq!((status.state, breach.code.as_str()), (OperationState::Failed, BREACH), "{rule}: {breach:?}");
    assert!(breach.address == format!("/{address}") && breach.message.contains(rule), "{rule}: {breach:?}");

    let snapshot = lab.env.snapshot().await.unwrap().1;
    assert_eq!(snapshot.entries.keys().cloned().collect::<Vec<_>>(), status.changed_addresses);
    assert!(snapshot.entries.contains_key(&at(LAN)) && !snapshot.entries.contains_key(&at(address)));
    assert!(snapshot.realization_provenance.iter().all(|provenance| provenance.address != at(address)));
    assert!(snapshot.realization_observations.iter().all(|seen| seen.address != at(address)));
    assert!(sim.existing().contains(&at(address)));
    succeeded(lab.down().await);
    assert_eq!(sim.existing(), []);
}

async fn assert_each_is_refused(cases: &[(Value, Call, &str, Fault, &str)]) {
    let lab = Lab::new().await;
    for (scenario, call, address, fault, rule) in cases {
        lab.sim.inject(*call, &at(address), *fault);
        assert_refused(&lab, &lab.sim, lab.try_up(scenario).await, address, rule).await;
    }
}

/// Each concern of `cache` as `KIND EXPLICITNESS ORIGIN`.
async fn provenance(lab: &Lab) -> Vec<String> {
    let all = lab.env.snapshot().await.unwrap().1.realization_provenance.into_iter();
    let own = all.filter(|it| it.address == at(CACHE));
    own.map(|it| format!("{} {} {}", it.requirement_kind, it.explicitness, it.provenance)).collect()
}

#[tokio::test]
async fn identity_and_all_that_is_no_concern_must_be_as_planned() {
    let rule = "no authority over";
    assert_each_is_refused(&[
        (shop(), Start, CACHE, Claim { pointer: "/name", json: "other" }, rule),
        (shop(), Start, CACHE, Claim { pointer: "/spec/node/resources", json: r#"{"ram": 1, "cpu": 9}"# }, rule),
        (shop(), Apply, CACHE, Claim { pointer: "/spec/infrastructure/links", json: "[]" }, rule),
        (shop(), Apply, PAGE, Claim { pointer: "/spec/text", json: "closed" }, rule),
        (shop(), Apply, PAGE, Claim { pointer: "/profile_bindings", json: r#"[{"binding_id": "own"}]"# }, rule),
        (shop(), Apply, PAGE, Claim { pointer: "/artifact_satisfaction", json: "{}" }, rule),
        (
            with_credentials(),
            Apply,
            ADMIN,
            Claim { pointer: "/spec/credential_bindings/0/material/value", json: "x" },
            rule,
        ),
    ])
    .await;
}

#[tokio::test]
async fn each_authority_mode_refuses_what_lies_outside_it() {
    let variable = "/spec/node/runtime/environment/0/value";
    assert_each_is_refused(&[
        (shop(), Start, CACHE, Claim { pointer: "/architecture", json: "aarch64" }, "`nodes.cache.architecture`"),
        (exact(), Start, CACHE, Claim { pointer: variable, json: "other" }, "`nodes.cache.runtime.environment`"),
        (
            exact(),
            Start,
            CACHE,
            Claim { pointer: "/spec/node/runtime/environment", json: "[]" },
            "as the scenario allows",
        ),
        (shop(), Apply, PAGE, Claim { pointer: "/spec/type", json: "directory" }, "`content.page.type`"),
        (constrained(), Start, CACHE, SeenSystem(["linux", "debian", "11"]), "`nodes.cache.os_version`"),
        (constrained(), Start, CACHE, SeenSystem(["linux", "ubuntu", "12"]), "`nodes.cache.os_distribution`"),
        (constrained(), Start, CACHE, Claim { pointer: "/os_version", json: r#""13""# }, "not what was seen"),
        (open(), Start, CACHE, Claim { pointer: "/architecture", json: "7" }, "`nodes.cache.architecture`"),
    ])
    .await;
}

#[tokio::test]
async fn equal_values_need_an_observation_of_the_strength_that_the_manifest_claims() {
    assert_each_is_refused(&[
        (exact(), Start, CACHE, SeenAs(Strength::None), "must have a strength"),
        (constrained(), Start, CACHE, SeenAs(Strength::DaemonObserved), "seen from inside"),
    ])
    .await;
    let forgetful: Edit = |_, account| account.observations.clear();
    let hearsay: Edit = |_, account| {
        account.observations =
            vec![Observation::new("runtime-environment", VerificationScope::Configuration, Strength::DriverReported)];
    };
    for edit in [forgetful, hearsay] {
        Wayward::editing(edit).assert_refuses(&exact(), "no observation that corroborates it").await;
    }
}

#[tokio::test]
async fn a_choice_within_authority_is_recorded_as_the_backends() {
    let lab = Lab::new().await;
    lab.sim.inject(Start, &at(CACHE), SeenSystem(["linux", "debian", "13"]));
    lab.up(&constrained()).await;
    assert!(provenance(&lab).await.contains(&"os-version constrained backend-realized".into()));

    let lab = Lab::new().await;
    lab.sim.inject(Start, &at(CACHE), Claim { pointer: "/architecture", json: "aarch64" });
    lab.up(&open()).await;
    assert!(provenance(&lab).await.contains(&"node-architecture open backend-realized".into()));
    let payload = lab.env.snapshot().await.unwrap().1.entries[&at(CACHE)].payload.parse::<Value>().unwrap();
    assert_eq!(payload["architecture"], "aarch64");
    assert_eq!(lab.up(&open()).await, []);
}

#[tokio::test]
async fn observations_are_disclosed_by_concern_and_go_with_their_resource() {
    let (lab, mut scenario) = (Lab::new().await, constrained());
    scenario["nodes"]["cache"]["runtime"] = exact()["nodes"]["cache"]["runtime"].take();
    let status = succeeded(lab.try_up(&scenario).await);
    let snapshot = json!(lab.env.snapshot().await.unwrap().1);
    let [system, variables] = snapshot["realization_observations"].as_array().unwrap().as_slice() else {
        panic!("{:#}", snapshot["realization_observations"]);
    };
    assert_eq!(system["field_path"], "nodes.cache.operating-system");
    assert_eq!(system["operating_system"], json!({"family": "linux", "distribution": "debian", "version": "12"}));
    assert_eq!(system["operation_id"], json!(status.operation_id));
    assert_eq!(system["envelope_digest"], snapshot["realization_envelope"]["digest"]);
    assert_eq!(variables["field_path"], "nodes.cache.runtime.environment");
    assert_eq!(
        (&variables["observation_strength"], &variables["operation_id"]),
        (&json!("guest-observed"), &Value::Null)
    );

    succeeded(lab.down().await);
    let after = lab.env.snapshot().await.unwrap().1;
    assert_eq!((after.realization_observations.len(), after.realization_provenance.len()), (0, 0));
    assert_eq!(json!(lab.env.snapshot_at(1).await.unwrap()), snapshot);
}

type Edit = fn(&Intent, &mut Realized);

/// The simulation, with its account of `cache` edited.
struct Wayward {
    sim: SimBackend,
    target: Target,
    edit: Edit,
    prepare: fn(&Proposal<'_>, &mut Prepared),
    /// What every `apply` of `admin` fails with.
    complaint: Option<String>,
}

impl Wayward {
    fn editing(edit: Edit) -> Self {
        let sim = SimBackend::new();
        Self { target: sim.target(), sim, edit, prepare: |_, _| {}, complaint: None }
    }

    async fn lab(self) -> Lab {
        Lab::configured(|_| Config::new("wayward", self)).await
    }

    async fn assert_refuses(self, scenario: &Value, rule: &str) {
        let (sim, lab) = (self.sim.clone(), self.lab().await);
        assert_refused(&lab, &sim, lab.try_up(scenario).await, CACHE, rule).await;
    }
}

#[async_trait]
impl Backend for Wayward {
    fn target(&self) -> Target {
        self.target.clone()
    }

    async fn prepare(&self, _: &Scope, proposal: &Proposal<'_>) -> Result<Prepared, Error> {
        let mut prepared = Prepared::default();
        (self.prepare)(proposal, &mut prepared);
        Ok(prepared)
    }

    async fn apply(&self, scope: &Scope, change: &Change) -> Result<Realized, Error> {
        match &self.complaint {
            Some(complaint) if change.intent.resource.address == at(ADMIN) => Err(Error::failed(complaint)),
            _ => self.sim.apply(scope, change).await.map(|_| Realized::default()),
        }
    }

    async fn start(&self, scope: &Scope, change: &Change) -> Result<Realized, Error> {
        let mut account = self.sim.start(scope, change).await?;
        if change.intent.resource.address == at(CACHE) {
            (self.edit)(&change.intent, &mut account);
        }
        Ok(account)
    }

    async fn delete(&self, scope: &Scope, holding: &Holding) -> Result<(), Error> {
        self.sim.delete(scope, holding).await
    }

    async fn observe(&self, scope: &Scope, intent: &Intent) -> Observed {
        self.sim.observe(scope, intent).await
    }
}

fn payload_with(payload: &Json, member: &str, value: Value) -> Json {
    let mut payload: Value = payload.parse().unwrap();
    payload[member] = value;
    Json::new(&payload)
}

fn substrate(mechanism: &str) -> Observation {
    let seen = Observation::new("compute-substrate", VerificationScope::Presence, Strength::DaemonObserved);
    seen.with_value(ObservedValue::ComputeSubstrate(mechanism.into()))
}

#[tokio::test]
async fn a_result_is_bounded_by_resource() {
    let many: Edit = |_, account| account.observations = vec![substrate("x-reeve:simulated"); 1025];
    Wayward::editing(many).assert_refuses(&shop(), "1,024 observations").await;
    let long: Edit = |intent, account| {
        account.payload = Some(payload_with(&intent.resource.payload, "architecture", json!("x".repeat(2 << 20))));
    };
    Wayward::editing(long).assert_refuses(&open(), "more than 1 MiB").await;

    let lab = Wayward { complaint: Some("é".repeat(1 << 20)), ..Wayward::editing(|_, _| {}) }.lab().await;
    let events = lab.follow(lab.try_up(&shop()).await.operation_id, |_| false).await;
    let lengths = events.iter().filter_map(|event| match &event.happening {
        Happening::Failed(failure) => Some(failure.message.len()),
        _ => None,
    });
    assert_eq!(lengths.collect::<Vec<_>>(), [64 << 10]);
}

#[tokio::test]
async fn a_substrate_is_the_one_that_the_envelope_declares() {
    let other: Edit = |_, account| account.observations.push(substrate("physical-device"));
    Wayward::editing(other).assert_refuses(&shop(), "the backend declares").await;
    let both: Edit = |_, account| account.observations.extend(["x-reeve:simulated", "virtual-machine"].map(substrate));
    Wayward::editing(both).assert_refuses(&shop(), "disagree").await;

    let lab = Wayward::editing(|_, account| account.observations.push(substrate("x-reeve:simulated"))).lab().await;
    succeeded(lab.try_up(&shop()).await);
    let seen = json!(lab.env.snapshot().await.unwrap().1.realization_observations);
    assert_eq!((&seen[0]["observed_value"], &seen[0]["binding_verified"]), (&json!("x-reeve:simulated"), &json!(true)));
}

#[tokio::test]
async fn nothing_that_a_backend_says_of_an_account_with_credentials_is_kept() {
    // The password in Base64, which no mask would find.
    let lab = Wayward { complaint: Some("bad aHVudGVyMg==".into()), ..Wayward::editing(|_, _| {}) }.lab().await;
    let status = lab.try_up(&with_credentials()).await;
    assert_eq!(status.diagnostics[0].code, "runtime.backend-call-failed");
    assert!(!format!("{status:?} {:?}", lab.follow(status.operation_id, |_| false).await).contains("aHVudGVyMg"));
    assert!(lab.try_up(&shop()).await.diagnostics[0].message.contains("aHVudGVyMg"));
}

fn choose(proposal: &Proposal<'_>, prepared: &mut Prepared, member: &str, value: &str) {
    let cache = proposal.wanted.iter().find(|wanted| wanted.resource.address == at(CACHE)).unwrap();
    let choice = payload_with(&cache.resource.payload, member, json!(value));
    prepared.decisions.insert(at(CACHE), Decision::new(Json::default(), Effect::RecordOnly).with_choice(choice));
}

#[tokio::test]
async fn a_preparation_outside_the_plan_stops_the_build_before_any_effect() {
    type Prepare = fn(&Proposal<'_>, &mut Prepared);
    let invents: Prepare = |_, prepared| {
        prepared.decisions.insert(at("provision.node.extra"), Decision::new(Json::default(), Effect::Create));
    };
    let cases: [(Prepare, Value, &str); 3] = [
        (invents, open(), "the plan does not have"),
        (
            |proposal, prepared| choose(proposal, prepared, "architecture", "aarch64"),
            shop(),
            "`nodes.cache.architecture`",
        ),
        (
            |proposal, prepared| choose(proposal, prepared, "os_distribution", "sles"),
            open(),
            "its manifest does not have",
        ),
    ];
    for (prepare, scenario, rule) in cases {
        let backend = Wayward { prepare, ..Wayward::editing(|_, _| {}) };
        let (sim, lab) = (backend.sim.clone(), backend.lab().await);
        let refused = lab.env.up(&Actor::owner(), desired(&scenario), None, None).await;
        let Err(reeve_engine::Error::Unbuildable(preview)) = refused else { panic!("{rule}: {refused:?}") };
        let breach = &preview.obstacles[0].diagnostic;
        assert!(breach.code == "runtime.backend-preparation-invalid" && breach.message.contains(rule), "{breach:?}");
        assert_eq!(sim.existing(), []);
    }
}

#[tokio::test]
async fn what_was_chosen_in_preparation_must_be_delivered() {
    let choosing = |edit| Wayward {
        prepare: |proposal, prepared| choose(proposal, prepared, "architecture", "aarch64"),
        ..Wayward::editing(edit)
    };
    let lab = choosing(|_, _| {}).lab().await;
    succeeded(lab.try_up(&open()).await);
    assert!(provenance(&lab).await.contains(&"node-architecture open backend-realized".into()));

    let other: Edit = |intent, account| {
        account.payload = Some(payload_with(&intent.resource.payload, "architecture", json!("x86_64")));
    };
    choosing(other).assert_refuses(&open(), "what it had chosen").await;
    // The simulation builds the planned 12.
    let prepare: fn(&Proposal<'_>, &mut Prepared) = |proposal, prepared| choose(proposal, prepared, "os_version", "13");
    Wayward { prepare, ..Wayward::editing(|_, _| {}) }.assert_refuses(&constrained(), "not what was seen").await;
}

fn image(digit: char) -> Value {
    let digest = format!("sha256:{}", digit.to_string().repeat(64));
    json!({"artifact_id": "cache", "version": "1", "digest": digest, "media_type": "application/x-tar"})
}

fn mechanism() -> Value {
    json!({"mechanism": "exact-artifact", "profile": "registry", "version": "1", "digest": image('0')["digest"]})
}

fn disclose(intent: &Intent, account: &mut Realized, artifact: Value) {
    let satisfaction = json!({
        "requirement_id": "cache-image", "mechanism": mechanism(), "acquisition": "pull", "timing": "realization",
        "backend": SimBackend::new().target().manifest().identity, "integrity_refs": [artifact["digest"]],
        "provenance_refs": ["build-7"], "artifact": artifact,
    });
    account.payload = Some(payload_with(&intent.resource.payload, "artifact_satisfaction", satisfaction));
}

#[tokio::test]
async fn a_backend_with_a_route_to_an_artifact_must_show_that_it_used_that_one() {
    let requirement = json!({
        "requirement_id": "cache-image", "explicitness": "exact", "exact_artifact": image('a'),
        "permitted_routes": [{"mechanism": mechanism(), "acquisition": "pull", "timing": "realization"}],
    });
    let source = json!({"name": "cache", "version": "1", "artifact_requirement": requirement});
    let scenario = shop_with(&["nodes", "cache", "source"], source);
    let pulling = |edit| {
        let mut target = json!(SimBackend::new().target());
        target["manifest"]["realization_support"][0]["artifact_mechanisms"] = json!([{
            "mechanism": mechanism(), "supported_requirement_kinds": ["source-artifact"],
            "supported_routes": [{"acquisition": "pull", "timing": "realization"}],
        }]);
        Wayward { target: Json::new(&target).parse().unwrap(), ..Wayward::editing(edit) }
    };
    pulling(|_, _| {}).assert_refuses(&scenario, "no `artifact_satisfaction`").await;
    pulling(|intent, account| disclose(intent, account, image('b')))
        .assert_refuses(&scenario, "another artifact")
        .await;

    let lab = pulling(|intent, account| disclose(intent, account, image('a'))).lab().await;
    succeeded(lab.try_up(&scenario).await);
    assert!(provenance(&lab).await.contains(&"source-artifact exact author-declared".into()));
    assert!(json!(lab.env.snapshot().await.unwrap().1.realization_provenance).to_string().contains("build-7"));
    assert_eq!(succeeded(lab.try_up(&scenario).await).changed_addresses, []);

    let routeless = Lab::new().await.env.up(&Actor::owner(), desired(&scenario), None, None).await;
    assert!(matches!(routeless, Err(reeve_engine::Error::Unbuildable(_))));
}

#[tokio::test]
async fn a_plan_cannot_bring_profile_authority_of_its_own() {
    let lab = Lab::new().await;
    let claimed =
        json!({"realization_authority": [], "profile_authority": {"contract_id": "plan-realization-profiles-v1"}});
    let receipt = lab.submit(&plan(Domain::Provisioning, &claimed)).await;
    assert_eq!((receipt.accepted, codes(&receipt.diagnostics)), (false, vec!["runtime.backend-preparation-invalid"]));
}
