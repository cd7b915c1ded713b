//! The subjects of limits and capability overrides, against a node's processes.

use std::collections::{HashMap, HashSet};

use super::{Checker, Host, concrete};
use crate::model::runtime::{Process, Selector};

pub(super) fn check(checker: &mut Checker<'_>, host: &Host<'_>) {
    let names: HashSet<_> = host.runtime.processes.iter().filter_map(|process| concrete(&process.name)).collect();
    for (place, name) in host.references("linux_capabilities/process_overrides/subject/name") {
        if !names.is_empty() && !names.contains(name) {
            checker.refuse(&place, format!("`{name}` is not one of this node's `processes`"));
        }
    }
    // The processes as each combination of fields sees them, so that many limits do not each search them all.
    let mut views: HashMap<Vec<&str>, HashSet<Selector>> = HashMap::new();
    let limits = host.runtime.resource_limits().into_iter().flat_map(|limits| &limits.process_limits);
    for (at, limit) in limits.enumerate() {
        let subject = selector(&limit.subject);
        let view = views.entry(subject.iter().map(|(field, _)| *field).collect()).or_insert_with_key(|fields| {
            let seen = |process| selector(process).into_iter().filter(|(field, _)| fields.contains(field)).collect();
            host.runtime.processes.iter().map(seen).collect()
        });
        if !view.contains(&subject) {
            let place = host.place(format_args!("operational_policy/resource_limits/process_limits/{at}/subject"));
            checker.refuse(&place, "`subject` fits none of this node's `processes`");
        }
    }
}

fn selector(process: &Process) -> Selector {
    let mut selector = process.selector();
    selector.extend((process.command_redacted == true).then(|| ("command_redacted", true.into())));
    selector
}
