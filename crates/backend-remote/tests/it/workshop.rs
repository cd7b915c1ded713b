//! A backend that uses every part of the SDK, and the way to run it as a program.

use std::{fs, process::Stdio};

use reeve_backend::{
    contracts::plan::OrchestrationPlan,
    futures_util::{StreamExt, stream},
    serde_json::json,
    *,
};
use reeve_backend_remote::Program;
use tokio::sync::Barrier;

/// How many calls must be in flight at once before any `meet-…` node is made.
pub(crate) const PARTY: usize = 8;

/// This test binary, running [`as_a_program`]. The harness has its say on stderr, and the protocol gets descriptor 3.
pub(crate) fn program(options: &[(&str, &str)]) -> Program {
    let script = r#"exec 3>&1 1>&2; PROTOCOL=/dev/fd/3 exec "$0" --ignored --exact workshop::as_a_program --nocapture"#;
    crate::support::program(&["sh", "-c", script, std::env::current_exe().unwrap().to_str().unwrap()], options)
}

#[test]
#[ignore = "not a test: the others run it as their program"]
fn as_a_program() {
    let Some(protocol) = std::env::var_os("PROTOCOL") else { return };
    rustix::stdio::dup2_stdout(fs::File::options().write(true).open(protocol).unwrap()).unwrap();
    serve(|options| Ok(Workshop::new(options.parse("lines")?.unwrap_or(0))));
}

pub(crate) struct Workshop {
    lines: usize,
    party: Barrier,
}

impl Workshop {
    pub(crate) fn new(lines: usize) -> Self {
        Self { lines, party: Barrier::new(PARTY) }
    }
}

/// Leaves a file behind when it is dropped.
struct Witness(std::path::PathBuf);

impl Drop for Witness {
    fn drop(&mut self) {
        std::thread::sleep(std::time::Duration::from_millis(100));
        fs::write(&self.0, "").unwrap();
    }
}

#[async_trait]
impl Backend for Workshop {
    fn target(&self) -> Target {
        assert!(self.lines != 13, "{} is unlucky", self.lines);
        Offer::new("workshop", "1", "x-test:none").content_types(["file"]).disclosing(["acls"]).build().unwrap()
    }

    async fn prepare(&self, scope: &Scope, proposal: &Proposal<'_>) -> Result<Prepared, Error> {
        let mut prepared = Prepared::default();
        for Wanted { resource, .. } in proposal.wanted {
            let effect = if proposal.held.contains_key(&resource.address) { Effect::Replace } else { Effect::Create };
            prepared.decisions.insert(resource.address.clone(), Decision::new(Json::new(&scope.fence), effect));
            prepared.shortfalls.push(Shortfall::Refused(Waiver::new(&resource.address, "ram", "none is left")));
        }
        Ok(prepared)
    }

    async fn apply(&self, scope: &Scope, change: &Change) -> Result<Realized, Error> {
        let name = change.intent.resource.address.as_str().rsplit('.').next().unwrap();
        match name {
            "refused" => return Err(Error::host("no hypervisor", "install one").without_effect().transient()),
            "panic" => panic!("with a secret"),
            "chatty" => println!("a stray line"),
            "slow" => {
                let _witness = Witness(scope.directory.join(name));
                change.progress.waiting("for ever");
                std::future::pending::<()>().await;
            }
            _ if name.starts_with("meet-") => _ = self.party.wait().await,
            _ => {}
        }
        let seen = Observation::new(name, VerificationScope::Presence, ObservationStrength::GuestObserved);
        Ok(Realized::observed(vec![seen]).with_payload(change.intent.resource.payload.clone()))
    }

    async fn delete(&self, _: &Scope, _: &Holding) -> Result<(), Error> {
        Ok(())
    }

    async fn observe(&self, scope: &Scope, intent: &Intent) -> Observed {
        let name = intent.resource.address.as_str().rsplit('.').next().unwrap();
        if scope.directory.join(name).exists() { Presence::Different(name.into()) } else { Presence::Absent }.into()
    }

    async fn exec(&self, _: &Scope, node: &str, command: Command) -> Result<Process, Error> {
        if node != "web" {
            return Err(Error::not_found("there is no such node"));
        }
        let mut child = tokio::process::Command::new(&command.argv[0]);
        child.args(&command.argv[1..]).envs(command.environment).kill_on_drop(true);
        let mut child = child.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (stdin, stdout) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
        let stderr = child.stderr.take().unwrap();
        Ok(Process::new(
            stdin,
            stdout,
            stderr,
            async move { Ok(Exit::Code(child.wait().await.unwrap().code().unwrap())) },
        ))
    }

    async fn logs(&self, _: &Scope, _: Option<&str>) -> Result<LogStream, Error> {
        let lines = (0..self.lines).map(|number| Ok(LogLine::new("web", "http", number.to_string().into())));
        Ok(stream::iter(lines.chain([Err(Error::failed("the log is cut short"))])).boxed())
    }

    async fn watch(&self, _: &Scope) -> Result<Hints, Error> {
        Ok(stream::iter([Hint::Resource("provision.node.web".parse().unwrap()), Hint::Anything]).boxed())
    }

    fn operator_options(&self) -> Vec<String> {
        vec!["zone".into()]
    }

    fn builds_outages(&self) -> bool {
        true
    }

    fn hints_at_all_drift(&self) -> bool {
        true
    }

    fn orchestrator(&self) -> Option<&dyn Orchestrator> {
        Some(self)
    }
}

#[async_trait]
impl Orchestrator for Workshop {
    async fn start(&self, scope: &Scope, plan: &OrchestrationPlan) -> Result<Reports, Error> {
        self.reports(scope, &plan.startup_order).await
    }

    async fn reports(&self, _: &Scope, workflows: &[Address]) -> Result<Reports, Error> {
        let report = |address: &Address| Report::new(Json::new(&json!({ "of": address })), vec![Json::new(&1)]);
        Ok(workflows.iter().map(|address| (address.clone(), report(address))).collect())
    }
}
