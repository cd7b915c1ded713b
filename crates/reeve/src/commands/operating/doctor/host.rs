//! What the default backend can do here. Nothing is inferred from versions: a small lab is built, in a directory of its own.

use reeve_contracts::{OperationState, Receipt};
use reeve_engine::{Actor, Bundle, Desired, Engine, Environment, Error, Happening, StateDirectory};
use serde_json::{Value, json};

use super::{Finding, Verdict};
use crate::backend;

/// A step in growing the lab, and what its success shows.
struct Trial {
    check: &'static str,
    shows: &'static str,
    /// What its failure means.
    otherwise: Verdict,
    grow: fn(&mut Value),
}

const TRIALS: [Trial; 4] = [
    Trial {
        check: "nodes",
        shows: "namespaces, mounts, files and processes work",
        otherwise: Verdict::Failed,
        grow: |lab| {
            lab["nodes"]["a"] =
                json!({"type": "compute", "runtime": {"processes": [{"name": "idle", "command": ["sleep", "600"]}]}});
            lab["content"]["note"] = json!({"type": "file", "target": "a", "path": "/usr/local/note", "text": "hello"});
        },
    },
    Trial {
        check: "networks",
        shows: "bridges and links carry traffic",
        otherwise: Verdict::Failed,
        grow: |lab| {
            lab["nodes"]["lan"] = json!({"type": "switch"});
            lab["infrastructure"]["lan"]["properties"] =
                json!({"cidr": "10.0.0.0/24", "gateway": "10.0.0.1", "internal": true});
            lab["infrastructure"]["a"]["links"] = json!(["lan"]);
        },
    },
    Trial {
        check: ACCOUNTS,
        shows: "each account has an id of its own",
        otherwise: Verdict::Warning,
        grow: |lab| lab["accounts"]["guest"] = json!({"node": "a", "username": "guest"}),
    },
    Trial {
        check: "acls",
        shows: "nft loads rules",
        otherwise: Verdict::Warning,
        grow: |lab| {
            lab["infrastructure"]["a"]["acls"] =
                json!([{"name": "shut", "direction": "in", "protocol": "tcp", "ports": [23], "action": "deny"}]);
        },
    },
];

const ACCOUNTS: &str = "accounts";
const MORE_IDS: &str = "install `newuidmap` (the package uidmap or shadow-utils), and give your user 65,536 ids in \
                        /etc/subuid and /etc/subgid: `sudo usermod --add-subuids 100000-165535 --add-subgids 100000-165535 $USER`";

/// Why a step was not built, with the backend's remedy if it gave one.
struct Trouble(String, Option<String>);

impl From<Error> for Trouble {
    fn from(error: Error) -> Self {
        match &error {
            Error::Backend(cause) => Self(error.to_string(), cause.hint().map(str::to_owned)),
            Error::Unbuildable(preview) => {
                Self(preview.obstacles.first().map_or(error.to_string(), |it| it.diagnostic.message.clone()), None)
            }
            _ => Self(error.to_string(), None),
        }
    }
}

pub(super) async fn examine() -> Vec<Finding> {
    let opened = async {
        let folder = tempfile::TempDir::with_prefix("reeve-doctor-")?;
        let engine = Engine::open(StateDirectory::claim(folder.path())?, backend::config(folder.path())).await?;
        Ok::<_, Box<dyn std::error::Error>>((folder, engine))
    };
    let (_folder, engine) = match opened.await {
        Ok(opened) => opened,
        Err(error) => {
            let detail = format!("there is no place for a trial lab: {error}");
            return vec![Finding::amiss(
                "nodes",
                Verdict::Failed,
                detail,
                "set TMPDIR to a directory that you can write",
            )];
        }
    };
    let environment = engine.environment(Default::default());
    let findings = try_each(&environment).await;
    if let Ok(receipt) = environment.down(&Actor::owner(), None).await {
        let _ = environment.wait(receipt.operation_id).await;
    }
    engine.shutdown().await;
    findings
}

async fn try_each(environment: &Environment) -> Vec<Finding> {
    let (mut lab, mut findings) = (json!({"name": "doctor"}), Vec::new());
    for Trial { check, shows, otherwise, grow } in TRIALS {
        let mut grown = lab.clone();
        grow(&mut grown);
        match build(environment, &grown, check).await {
            Ok(()) => {
                lab = grown;
                findings.push(Finding::ok(check, shows));
            }
            Err(Trouble(detail, remedy)) => {
                findings.push(Finding { check, verdict: otherwise, detail, remedy });
                if otherwise == Verdict::Failed {
                    break;
                }
            }
        }
    }
    findings
}

async fn build(environment: &Environment, lab: &Value, check: &str) -> Result<(), Trouble> {
    let disclosed = environment.disclosures().await?;
    let desired = Desired::new(Bundle::from_text(lab.to_string()));
    let Receipt { operation_id, .. } = environment.up(&Actor::owner(), desired, None, None).await?;
    let state = environment.wait(operation_id).await?.state;
    if state != OperationState::Succeeded {
        let failure = environment.events(operation_id, 0).await?.into_iter().find_map(|event| match event.happening {
            Happening::Failed(failure) => Some(Trouble(failure.message, failure.hint)),
            _ => None,
        });
        return Err(failure.unwrap_or_else(|| Trouble(format!("the trial ended {state}"), None)));
    }
    match environment.disclosures().await?.into_iter().find(|waiver| !disclosed.contains(waiver)) {
        Some(waiver) => {
            Err(Trouble(waiver.reason, (check == ACCOUNTS && cfg!(target_os = "linux")).then(|| MORE_IDS.into())))
        }
        None => Ok(()),
    }
}
