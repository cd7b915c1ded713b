use std::collections::HashMap;

use reeve_contracts::Address;

/// A backend call that concerns one resource.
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
    FailBefore,
    FailAfter,
    /// It fails before its effect, and says that this will pass.
    Transient,
    HangBefore,
    HangAfter,
    /// It has its effect, and then panics.
    Panic,
    /// It has its effect, and reports a payload that is not the planned one.
    Stray,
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
