//! The conformance suite looks from inside, so it catches a `local` that builds something else and sees no wrong.

use std::{collections::BTreeMap, sync::Arc};

use reeve_backend::{
    Backend, Change, Command, Error, Holding, Intent, Json, Observed, Prepared, Process, Proposal, Realized, Scope,
    Target, Wanted, async_trait,
};
use reeve_backend_local::LocalBackend;
use reeve_conformance::Suite;
use serde::{Serialize, de::DeserializeOwned};

use crate::lab::{Lab, tests};

tests![each_untrue_claim_fails_its_own_case];

/// Reads one text as another in all that it is given.
struct Lying(LocalBackend, [&'static str; 2]);

impl Lying {
    fn misread<T: Serialize + ?Sized, U: DeserializeOwned>(&self, given: &T) -> U {
        serde_json::from_str(&Json::new(given).as_str().replace(self.1[0], self.1[1])).unwrap()
    }
}

#[async_trait]
impl Backend for Lying {
    fn target(&self) -> Target {
        self.0.target()
    }

    async fn prepare(&self, scope: &Scope, proposal: &Proposal<'_>) -> Result<Prepared, Error> {
        let (wanted, held): (Vec<Wanted>, BTreeMap<_, _>) = self.misread(&(proposal.wanted, proposal.held));
        self.0.prepare(scope, &Proposal::new(&wanted, &held, proposal.observed)).await
    }

    async fn begin(&self, scope: &Scope, shared: &Json) -> Result<(), Error> {
        self.0.begin(scope, shared).await
    }

    async fn apply(&self, scope: &Scope, change: &Change) -> Result<Realized, Error> {
        self.0.apply(scope, &self.misread(change)).await
    }

    async fn start(&self, scope: &Scope, change: &Change) -> Result<Realized, Error> {
        self.0.start(scope, &self.misread(change)).await
    }

    async fn delete(&self, scope: &Scope, holding: &Holding) -> Result<(), Error> {
        self.0.delete(scope, &self.misread(holding)).await
    }

    async fn observe(&self, scope: &Scope, intent: &Intent) -> Observed {
        self.0.observe(scope, &self.misread(intent)).await
    }

    async fn release(&self, scope: &Scope) -> Result<(), Error> {
        self.0.release(scope).await
    }

    async fn exec(&self, scope: &Scope, node: &str, command: Command) -> Result<Process, Error> {
        self.0.exec(scope, node, command).await
    }
}

fn each_untrue_claim_fails_its_own_case() {
    let Some(lab) = Lab::with(&[]) else { return };
    for (lie, case, words) in [
        (["ünïcode", "unicode"], "claims/text", "unicode"),
        (["number 1", "number one"], "claims/variable", r#"printed "number one", not "number 1""#),
        (["10.211.0.10", "10.211.0.11"], "claims/address", "exited 1"),
        (["\"deny\"", "\"allow\""], "claims/filter", r#"printed "refused", not "silent""#),
        ([":\"read_only\"", ":\"read_write\""], "claims/shared", "exited 1"),
    ] {
        let lacks_nft = || std::process::Command::new("nft").arg("--version").output().is_err();
        if case == "claims/filter" && std::env::var_os("CI").is_none() && lacks_nft() {
            println!("skipped: {case} needs nft");
            continue;
        }
        let suite = Suite::new().only(case);
        let report = lab.runtime.block_on(suite.judge_backend(Arc::new(Lying(LocalBackend::new(), lie)))).unwrap();
        let [fault] = report.cases[0].diagnostics.as_slice() else { panic!("{report}") };
        assert!(fault.code == "conformance.claim-untrue" && fault.message.contains(words), "{report}");
    }
}
