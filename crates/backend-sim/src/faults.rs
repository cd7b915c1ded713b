use std::collections::HashMap;

use reeve_backend::{Intent, Realized};
use reeve_contracts::{Address, Json, ObservationStrength, ObservedValue};
use serde_json::{Value, json};

/// A [`Backend`](reeve_backend::Backend) call that concerns one resource, by the name of its method.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Call {
    Apply,
    Start,
    Delete,
    /// Under any fault it answers "unknown".
    Observe,
}

/// How a call goes wrong. "Before" and "after" are relative to its effect.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fault {
    /// It fails, and vouches that it changed nothing.
    FailBefore,
    /// It has its effect, and then fails.
    FailAfter,
    /// It fails before its effect, and says that this will pass.
    Transient,
    /// It has no effect, and never returns.
    HangBefore,
    /// It has its effect, and never returns.
    HangAfter,
    /// It has its effect, and then panics.
    Panic,
    /// It has its effect, and reports a payload that is not the planned one.
    Stray,
    /// It has its effect, and reports the planned payload with this JSON at this JSON Pointer.
    Claim { pointer: &'static str, json: &'static str },
    /// It has its effect, and says that its observations are of this strength.
    SeenAs(ObservationStrength),
    /// It has its effect, and says that it saw this family, distribution and version in the node.
    SeenSystem([&'static str; 3]),
}

impl Fault {
    /// A faithful account of `intent`, as this fault tells it.
    pub(crate) fn distort(self, intent: &Intent, mut account: Realized) -> Realized {
        match self {
            Self::Stray => account.payload = Some(Json::new(&json!({}))),
            Self::Claim { pointer, json } => {
                let mut payload: Value = intent.resource.payload.parse().unwrap_or_default();
                let place = pointer.split('/').skip(1).fold(&mut payload, |part, step| match step.parse::<usize>() {
                    Ok(index) => &mut part[index],
                    Err(_) => &mut part[step],
                });
                *place = serde_json::from_str(json).unwrap_or_else(|_| json.into());
                account.payload = Some(Json::new(&payload));
            }
            Self::SeenAs(strength) => account.observations.iter_mut().for_each(|seen| seen.strength = strength),
            Self::SeenSystem(system) => {
                let [family, distribution, version] = system.map(str::to_owned);
                let system = ObservedValue::OperatingSystem { family, distribution, version };
                account
                    .observations
                    .iter_mut()
                    .flat_map(|seen| &mut seen.value)
                    .for_each(|seen| *seen = system.clone());
            }
            _ => {}
        }
        account
    }
}

#[derive(Debug, Default)]
pub(crate) struct Script {
    faults: HashMap<(Call, Address), Fault>,
    calls: Option<Vec<(Call, Address)>>,
}

impl Script {
    pub(crate) fn inject(&mut self, call: Call, address: Address, fault: Fault) {
        self.faults.insert((call, address), fault);
    }

    pub(crate) fn take_calls(&mut self) -> Vec<(Call, Address)> {
        self.calls.replace(Vec::new()).unwrap_or_default()
    }

    /// Records a call, and returns its fault.
    pub(crate) fn begin(&mut self, call: Call, address: &Address) -> Option<Fault> {
        if let Some(calls) = &mut self.calls {
            calls.push((call, address.clone()));
        }
        self.fault(call, address)
    }

    pub(crate) fn fault(&mut self, call: Call, address: &Address) -> Option<Fault> {
        self.faults.remove(&(call, address.clone()))
    }
}
