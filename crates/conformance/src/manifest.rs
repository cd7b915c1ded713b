//! The cases that read only a manifest: does it have what its profile and its own claims take?

use reeve_contracts::BackendManifest;
use serde_json::json;

use crate::{
    Basis, Case, Profile, Report, documents,
    halt::{Fault, Judged},
};

pub(crate) const GROUP: &str = "profile";
pub(crate) const NAMES: [&str; 4] = ["manifest", "contracts", "components", "claims"];
const CONTRACT: &str = "backend-manifest-v2";

/// Enters the gaps in `report`, and returns the cases that judge them.
pub(crate) fn judge(manifest: &BackendManifest, report: &mut Report) -> impl Iterator<Item = Case> + use<> {
    let profile = report.profile;
    let declared = |contract: &&str| manifest.supported_contract_versions.iter().any(|ours| ours == contract);
    let contracts: Vec<_> = profile.contracts().filter(|contract| !declared(contract)).map(str::to_owned).collect();
    let (components, claims) = (missing_components(profile, manifest), manifest.capability_gaps());
    let none = |fault: Fault, gaps: &[String], why: String| -> Judged {
        fault.unless(gaps.is_empty(), format!("{why}: {}", gaps.join(", ")))
    };
    let endings = [
        documents::obeys(CONTRACT, "the manifest", &json!(manifest)),
        none(Fault::ContractUndeclared, &contracts, format!("{profile} takes contracts that the manifest lacks")),
        none(Fault::ComponentMissing, &components, format!("{profile} takes components that the manifest lacks")),
        none(Fault::ClaimUnbacked, &claims, "the manifest claims more than its contracts bear".into()),
    ];
    report.unsupported_contract_gaps = contracts;
    report.unsupported_capability_gaps = [components, claims].concat();
    NAMES.into_iter().zip(endings).map(|(name, ending)| {
        let mut case = Case::new(GROUP, name, CONTRACT, Basis::FixtureOnly);
        ending.err().into_iter().for_each(|halt| case.record(&halt));
        case
    })
}

fn missing_components(profile: Profile, manifest: &BackendManifest) -> Vec<String> {
    let can = &manifest.capabilities;
    let all = [
        ("orchestrator", can.orchestrator.is_some()),
        ("evaluator", can.evaluator.is_some()),
        ("participant_runtime", can.participant_runtime.is_some()),
        ("observation", can.observation.is_some()),
    ];
    let needed = match profile {
        Profile::ProvisioningOnly => &all[..0],
        Profile::OrchestrationCapable => &all[..1],
        Profile::OrchestrationEvaluation => &all[..2],
        Profile::FullRemoteControlPlane => &all[..3],
        Profile::ObservabilityEvidence => &all[3..],
    };
    needed.iter().filter(|(_, present)| !present).map(|(name, _)| (*name).to_owned()).collect()
}
