//! The limits that this host can put on a node and on its processes.

use reeve_backend::{
    PlannedNode,
    model::runtime::{Limit, LimitedResource, ResourceLimits},
};
use reeve_blueprint::{Shortfalls, started_programs};

use crate::{
    protocol::{Limited, Limits, ProcessLimit},
    warden::cgroups::Limiter,
};

/// With less, the node's init and a shell do not fit.
const LEAST_MEMORY: i64 = 6 << 20;

const NO_CGROUP: &str = "Reeve's user may make no cgroup for that";

/// Those that a cgroup can enforce here.
pub(super) fn of_node(planned: &PlannedNode, limiters: &[Limiter], shortfalls: &mut Shortfalls<'_>) -> Limits {
    let (wanted, authored) = (Limits::of(planned), planned.runtime().and_then(|it| it.resource_limits()));
    let lack = |limiter| (!limiters.contains(&limiter)).then_some(NO_CGROUP);
    let mut unmet_resources = Vec::new();
    // A limit that `runtime` does not give comes from the node's `resources`.
    let mut judge =
        |limit: Option<i64>, concern, is_own: fn(&ResourceLimits) -> bool, obstacle, amount: fn(i64) -> String| {
            let (Some(limit), Some::<&str>(why)) = (limit, obstacle) else { return limit };
            if authored.is_some_and(is_own) {
                shortfalls.disclose(concern, format!("it is not limited to {}: {why}", amount(limit)));
            } else {
                unmet_resources.push((amount(limit), why.to_owned()));
            }
            None
        };
    let too_little = wanted.memory_bytes.filter(|bytes| *bytes < LEAST_MEMORY).map(|_| "a node needs 6 MiB");
    let memory_bytes = judge(
        wanted.memory_bytes,
        "runtime-node-memory-limit",
        |it| it.memory.is_some(),
        lack(Limiter::Memory).or(too_little),
        |bytes| format!("{} of RAM", size(bytes)),
    );
    let is_apart = memory_bytes.is_none_or(|memory| Some(memory) > wanted.memory_and_swap_bytes);
    let memory_and_swap_bytes = judge(
        wanted.memory_and_swap_bytes,
        "runtime-node-memory-swap-limit",
        |_| true,
        lack(Limiter::Swap).or(is_apart.then_some("that takes a limit on memory which is no higher")),
        |bytes| format!("{} of RAM and swap", size(bytes)),
    );
    let cpus = |nanos| format!("{} CPU", nanos as f64 / 1e9);
    let nano_cpus = judge(wanted.nano_cpus, "runtime-node-cpu-limit", |it| it.cpu.is_some(), lack(Limiter::Cpu), cpus);
    let pids =
        judge(wanted.pids, "runtime-node-pids-limit", |_| true, lack(Limiter::Pids), |most| format!("{most} pids"));

    let (amounts, mut reasons): (Vec<_>, Vec<_>) = unmet_resources.into_iter().unzip();
    reasons.dedup();
    if !amounts.is_empty() {
        shortfalls.disclose(
            "resources",
            format!("it is not limited to {}: {}", amounts.join(" and "), reasons.join(", and ")),
        );
    }
    Limits { memory_bytes, memory_and_swap_bytes, nano_cpus, pids }
}

/// In the largest unit that divides it, which is the one that its author most likely wrote.
fn size(bytes: i64) -> String {
    let decimal = ["kB", "MB", "GB", "TB"].into_iter().zip((1..).map(|power| 1000_i64.pow(power)));
    let binary = ["KiB", "MiB", "GiB", "TiB"].into_iter().zip((1..).map(|power| 1024_i64.pow(power)));
    let exact = decimal.chain(binary).filter(|(_, unit)| bytes % unit == 0).max_by_key(|(_, unit)| *unit);
    exact.map_or_else(|| format!("{bytes} bytes"), |(name, unit)| format!("{} {name}", bytes / unit))
}

/// A limit binds the started process that its subject names. Any other subject cannot be told apart, so the first such
/// limit of each kind binds the whole node.
pub(super) fn of_processes(planned: &PlannedNode, shortfalls: &mut Shortfalls<'_>) -> Vec<ProcessLimit> {
    const CONCERN: &str = "process-resource-limits";
    let authored = planned.runtime().and_then(|it| it.resource_limits()).map_or(&[][..], |it| &it.process_limits);
    let programs = if authored.is_empty() { Vec::new() } else { started_programs(planned) };
    let number = |limit: Option<Limit>| if let Limit::At(number) = limit? { u64::try_from(number).ok() } else { None };
    let mut limits = Vec::<ProcessLimit>::new();
    for each in authored {
        let (of, unit) = match each.resource {
            LimitedResource::OpenFileDescriptors => (Limited::OpenFiles, "open files"),
            LimitedResource::LockedMemoryBytes => (Limited::LockedMemory, "bytes of locked memory"),
            other => {
                shortfalls.disclose(CONCERN, format!("`{}` is not limited", other.as_str()));
                continue;
            }
        };
        let program = programs.iter().find(|it| it.name == each.subject.name).map(|it| it.name.clone());
        let limit = ProcessLimit { of, soft: number(each.soft.value()), hard: number(each.hard.value()), program };
        let most = rustix::process::getrlimit(of.resource()).maximum;
        if let Some(most) = most.filter(|most| limit.hard.is_none_or(|hard| hard > *most)) {
            shortfalls.disclose(CONCERN, format!("Reeve's own hard limit holds it to {most} {unit}"));
        }
        match limits.iter().find(|first| (first.of, &first.program) == (of, &limit.program)) {
            None => limits.push(limit),
            Some(first) if *first == limit => {}
            Some(_) => {
                shortfalls.disclose(CONCERN, format!("two limits on {unit} bind the same processes; the first holds"))
            }
        }
    }
    limits
}
