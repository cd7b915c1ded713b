//! Nodes, content, accounts, artifacts and volumes that a provisioner cannot build.

use std::fmt::Display;

use reeve_contracts::{Address, manifest::Provisioner};
use reeve_sdl::{
    Scenario,
    model::{Account, AuthMethod, GeneratedArtifact, Generator},
};
use serde_json::json;

use super::lists;
use crate::{
    address,
    authority::{Authority, OPERATING_SYSTEM},
    choices::{Choices, InvalidChoice},
    compile::Deliveries,
    finding::Finding,
};

pub(super) fn findings(
    scenario: &Scenario,
    provisioner: &Provisioner,
    deliveries: &Deliveries<'_>,
    authority: &Authority,
) -> Vec<Finding> {
    let all = scenario.nodes.iter().map(|(name, node)| Choices { scenario, name, node });
    let (networks, nodes): (Vec<_>, Vec<_>) = all.partition(|choices| choices.node.is_switch());
    let both =
        || networks.iter().chain(&nodes).map(|choices| (address::node_or_network(scenario, choices.name), *choices));
    let mut admission = Admission { scenario, provisioner, findings: Vec::new() };
    if !provisioner.supports_acls {
        both().for_each(|(address, choices)| admission.acls(&address, choices.name));
    }
    for (address, choices) in both() {
        admission.node_type(&address, choices.node.r#type.as_str());
        if !choices.node.is_switch() {
            admission.family(&address, choices);
            // An open posture asks for some release just as a written `os` does.
            if authority
                .entries_of(&address)
                .take(4)
                .any(|entry| entry.concern.is_operating_system() && entry.is_demand())
            {
                admission.release(&address, choices);
            }
            admission.architecture(&address, choices);
        }
    }
    if let Some(most) = provisioner.max_total_nodes {
        admission.total(most.get(), both());
    }
    admission.content();
    admission.accounts();
    admission.artifacts(deliveries);
    admission.volumes();
    admission.findings
}

struct Admission<'a> {
    scenario: &'a Scenario,
    provisioner: &'a Provisioner,
    findings: Vec<Finding>,
}

fn lacks(code: &str, address: impl Display, concern: impl Into<String>, what: impl Display) -> Finding {
    let message = format!("this backend does not build {what}");
    Finding::unsupported(&format!("provisioner.{code}"), "provisioning", address, concern, message)
}

fn invalid(address: &Address, InvalidChoice { code, field }: InvalidChoice) -> Finding {
    Finding::fault(
        code,
        "provisioning",
        address,
        format!("the variable in `{field}` allows a value that `{field}` cannot have"),
    )
}

impl Admission<'_> {
    fn acls(&mut self, address: &Address, name: &str) {
        if self.scenario.infrastructure.get(name).is_some_and(|entry| !entry.acls.is_empty()) {
            self.findings.push(lacks("acls-unsupported", address, "acls", "ACLs"));
        }
    }

    fn node_type(&mut self, address: &Address, kind: &str) {
        if !lists(&self.provisioner.supported_node_types, kind) {
            self.findings.push(lacks("unsupported-node-type", address, "node-type", format_args!("{kind} nodes")));
        }
    }

    /// One supported family is enough, since the backend may choose.
    fn family(&mut self, address: &Address, choices: Choices<'_>) {
        match choices.families() {
            Ok(Some(families)) if !families.iter().any(|it| lists(&self.provisioner.supported_os_families, it)) => {
                let what = format!("`{}` nodes", families.join("` or `"));
                self.findings.push(lacks("unsupported-os-family", address, OPERATING_SYSTEM, what));
            }
            Ok(_) => {}
            Err(choice) => self.findings.push(invalid(address, choice)),
        }
    }

    fn release(&mut self, address: &Address, choices: Choices<'_>) {
        match choices.systems(self.provisioner) {
            Ok([families, ..]) if families.is_empty() => {
                let node = choices.node;
                let parts =
                    [node.os.as_ref().map(|os| os.as_str()), node.os_distribution.as_ref().map(|it| it.as_str())];
                let asked: Vec<&str> = parts.into_iter().flatten().chain([node.os_version.as_str()]).collect();
                let what = match asked.join(" ").trim() {
                    "" => "any named operating system".to_owned(),
                    asked => format!("the operating system `{asked}`"),
                };
                self.findings.push(lacks("unsupported-operating-system", address, OPERATING_SYSTEM, what));
            }
            Ok(_) => {}
            Err(choice) => self.findings.push(invalid(address, choice)),
        }
    }

    fn architecture(&mut self, address: &Address, choices: Choices<'_>) {
        let supported = &self.provisioner.supported_node_architectures;
        self.findings.extend(match choices.architectures() {
            Ok(allowed) => allowed.into_iter().flatten().find(|it| !lists(supported, it)).map(|missing| {
                lacks("unsupported-node-architecture", address, "node-architecture", format_args!("`{missing}` nodes"))
            }),
            Err(choice) => Some(invalid(address, choice)),
        });
    }

    fn total<'a>(&mut self, most: u64, all: impl Iterator<Item = (Address, Choices<'a>)>) {
        let mut total = 0_u64;
        for (address, choices) in all {
            match choices.count() {
                Ok(count) => total = total.saturating_add_signed(count),
                Err(choice) => self.findings.push(invalid(&address, choice)),
            }
        }
        if total > most {
            let message =
                format!("the scenario has {total} nodes and networks, and this backend builds at most {most}");
            self.findings.push(Finding::fault(
                "provisioner.max-total-nodes-exceeded",
                "provisioning",
                "provision",
                message,
            ));
        }
    }

    fn content(&mut self) {
        for (name, content) in &self.scenario.content {
            let kind = content.r#type.as_str();
            if !lists(&self.provisioner.supported_content_types, kind) {
                let (concern, what) = (format!("content-type.{kind}"), format!("content of type `{kind}`"));
                self.findings.push(lacks("unsupported-content-type", address::content(name), concern, what));
            }
        }
    }

    fn accounts(&mut self) {
        let accounts = &self.scenario.accounts;
        if !self.provisioner.supports_accounts {
            let finding = lacks("accounts-unsupported", "provision.accounts", "accounts", "accounts");
            return self.whole_section(finding, address::each(accounts.keys(), address::account));
        }
        for (name, account) in accounts {
            for feature in
                account_features(account).filter(|it| !lists(&self.provisioner.supported_account_features, it))
            {
                let (concern, what) = (format!("account-feature.{feature}"), format!("an account's `{feature}`"));
                self.findings.push(lacks("unsupported-account-feature", address::account(name), concern, what));
            }
        }
    }

    fn artifacts(&mut self, deliveries: &Deliveries<'_>) {
        let artifacts = &self.scenario.generated_artifacts;
        if !self.provisioner.supports_generated_artifacts {
            let at = "provision.generated-artifacts";
            let finding = lacks("generated-artifacts-unsupported", at, "generated-artifact", "generated artifacts");
            return self.whole_section(finding, address::each(artifacts.keys(), address::artifact));
        }
        for (name, artifact) in artifacts {
            self.findings.extend(self.artifact(name, artifact, deliveries));
        }
    }

    fn artifact(&self, name: &str, artifact: &GeneratedArtifact, deliveries: &Deliveries<'_>) -> Option<Finding> {
        let Provisioner {
            supported_generated_artifact_delivery_modes: modes,
            supported_regeneration_scopes: scopes,
            ..
        } = self.provisioner;
        let (kind, term) = match &artifact.generator {
            Generator::Kind(kind) => (kind.as_str(), json!(kind)),
            Generator::Profile(profile) => ("profile", json!(profile.coordinate)),
            other => ("other", json!(other)),
        };
        let address = address::artifact(name);
        // A manifest that names no delivery mode means mounts.
        let delivers = |mode: &str| lists(modes, mode) || (modes.is_empty() && mode == "mount");
        if !self.provisioner.supported_generated_artifact_kinds.contains(&term) {
            let (concern, what) = (format!("generated-artifact.{kind}"), format!("`{kind}` artifacts"));
            Some(lacks("unsupported-generated-artifact-kind", address, concern, what))
        } else if let Some(mode) = deliveries.modes(name, artifact).filter(|mode| !delivers(mode)).min() {
            let (concern, what) =
                (format!("delivery-mode.{mode}"), format!("artifacts that are delivered by `{mode}`"));
            Some(lacks("unsupported-generated-artifact-delivery-mode", address, concern, what))
        } else {
            let scope = artifact.regeneration_scope.filter(|scope| !lists(scopes, scope.as_str()))?;
            Some(lacks(
                "unsupported-regeneration-scope",
                address,
                "regeneration-scope",
                format_args!("`{scope}` values"),
            ))
        }
    }

    fn volumes(&mut self) {
        if !self.provisioner.supports_persistent_volumes {
            let at = "provision.persistent-volumes";
            let finding = lacks("persistent-volumes-unsupported", at, "persistent-volume", "persistent volumes");
            self.whole_section(finding, address::each(self.scenario.persistent_volumes.keys(), address::volume));
        }
    }

    fn whole_section(&mut self, finding: Finding, members: Vec<Address>) {
        if !members.is_empty() {
            self.findings.push(finding.covering(members));
        }
    }
}

/// In alphabetical order.
fn account_features(account: &Account) -> impl Iterator<Item = &'static str> {
    let features = [
        ("auth_method", account.auth_method != AuthMethod::Password),
        ("credential_bindings", !account.credential_bindings.is_empty()),
        ("disabled", account.disabled != false),
        ("groups", !account.groups.is_empty()),
        ("home", !account.home.is_empty()),
        ("mail", !account.mail.is_empty()),
        ("shell", !account.shell.is_empty()),
        ("spn", !account.spn.is_empty()),
    ];
    features.into_iter().filter_map(|(feature, used)| used.then_some(feature))
}
