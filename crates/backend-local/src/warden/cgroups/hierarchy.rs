//! Where this process may make cgroups, and what they can limit.

use std::{
    fs,
    path::{Path, PathBuf},
};

use rustix::fs::Access;
use serde::{Deserialize, Serialize};

use crate::protocol::Limits;

const MOUNT: &str = "/sys/fs/cgroup";

/// The microseconds in which a node gets its share of CPU. The kernel takes no quota outside [`QUOTAS`].
const PERIOD: i64 = 100_000;
const QUOTAS: (i64, i64) = (1_000, 1 << 43);
const MOST_PIDS: i64 = 4 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Limiter {
    Memory,
    Swap,
    Cpu,
    Pids,
}

const CONTROLLERS: [(Limiter, &str); 3] = [(Limiter::Memory, "memory"), (Limiter::Cpu, "cpu"), (Limiter::Pids, "pids")];

/// A cgroup in which to make ours. Version 2 has one for all its controllers, and version 1 has one for each.
#[derive(Debug)]
pub(super) struct Parent {
    pub path: PathBuf,
    unified: bool,
    pub limiters: Vec<Limiter>,
}

impl Parent {
    pub(super) fn all() -> Vec<Self> {
        let own = read(Path::new("/proc/self/cgroup"));
        let lines = own.lines().filter_map(|line| line.split_once(':')?.1.split_once(":/"));
        lines
            .filter_map(|(names, own)| if names.is_empty() { Self::unified(own) } else { Self::legacy(names, own) })
            .collect()
    }

    fn legacy(names: &str, own: &str) -> Option<Self> {
        let path = Path::new(MOUNT).join(names).join(own);
        let mut limiters = limiters_of(names.split(','));
        limiters.extend(path.join("memory.memsw.limit_in_bytes").exists().then_some(Limiter::Swap));
        (!limiters.is_empty() && is_writable(&path)).then_some(Self { path, unified: false, limiters })
    }

    /// A cgroup that holds a process hands no controller down, so ours is made beside it: in the nearest that hands
    /// down the most. That is never above a limit on Reeve's own memory or CPU, which nodes would then escape.
    fn unified(own: &str) -> Option<Self> {
        let own = Path::new(MOUNT).join(own);
        let is_set = |file: PathBuf| read(&file).starts_with(|first: char| first.is_ascii_digit());
        let is_limited = |path: &Path| ["memory.max", "cpu.max"].into_iter().any(|file| is_set(path.join(file)));
        let all: Vec<_> = own.ancestors().take_while(|path| path.starts_with(MOUNT)).collect();
        let within_limits = all.split_inclusive(|path| is_limited(path)).next()?;
        let candidates = within_limits.iter().filter(|path| is_writable(path));
        let offers =
            candidates.map(|path| (path, limiters_of(read(&path.join("cgroup.subtree_control")).split_whitespace())));
        let (path, mut limiters) = offers.rev().max_by_key(|(_, limiters)| limiters.len())?;
        let counts_swap = limiters.contains(&Limiter::Memory) && Self::counts_swap(path);
        limiters.extend(counts_swap.then_some(Limiter::Swap));
        (!limiters.is_empty()).then(|| Self { path: path.into(), unified: true, limiters })
    }

    /// The root has no such file of its own.
    fn counts_swap(path: &Path) -> bool {
        let children = fs::read_dir(path).into_iter().flatten().flatten().map(|child| child.path());
        [path.to_owned()].into_iter().chain(children).any(|path| path.join("memory.swap.max").exists())
    }

    /// What to write to the environment's cgroup, for those of its nodes to have these limiters.
    pub(super) fn delegation(&self) -> Option<(&'static str, String)> {
        let names = CONTROLLERS.iter().filter(|(limiter, _)| self.limiters.contains(limiter));
        self.unified.then(|| ("cgroup.subtree_control", names.map(|(_, name)| format!("+{name} ")).collect()))
    }

    /// The files to write, in order, for a node to have these limits and no others. Unless it is given swap, a node
    /// whose memory is limited has none.
    pub(super) fn settings(&self, limits: Limits) -> Vec<(&'static str, String)> {
        use Limiter::{Cpu, Memory, Pids, Swap};
        let text = |limit: Option<i64>, none: &str| limit.map_or_else(|| none.to_owned(), |limit| limit.to_string());
        let memory = limits.memory_bytes;
        let with_swap = memory.map(|memory| limits.memory_and_swap_bytes.unwrap_or(memory).max(memory));
        let quota = limits.nano_cpus.map(|nanos| (nanos / (1_000_000_000 / PERIOD)).clamp(QUOTAS.0, QUOTAS.1));
        let pids = (Pids, "pids.max", text(limits.pids.map(|pids| pids.min(MOST_PIDS)), "max"));
        let all = if self.unified {
            let swap = with_swap.zip(memory).map(|(both, memory)| both - memory);
            vec![
                (Memory, "memory.max", text(memory, "max")),
                (Swap, "memory.swap.max", text(swap, "max")),
                (Cpu, "cpu.max", format!("{} {PERIOD}", text(quota, "max"))),
                pids,
            ]
        } else {
            vec![
                // The two together may never be less than memory alone.
                (Swap, "memory.memsw.limit_in_bytes", "-1".into()),
                (Memory, "memory.limit_in_bytes", text(memory, "-1")),
                (Swap, "memory.memsw.limit_in_bytes", text(with_swap, "-1")),
                (Cpu, "cpu.cfs_period_us", PERIOD.to_string()),
                (Cpu, "cpu.cfs_quota_us", text(quota, "-1")),
                pids,
            ]
        };
        all.into_iter()
            .filter(|(limiter, ..)| self.limiters.contains(limiter))
            .map(|(_, file, text)| (file, text))
            .collect()
    }
}

fn limiters_of<'a>(controllers: impl Iterator<Item = &'a str>) -> Vec<Limiter> {
    controllers.filter_map(|name| Some(CONTROLLERS.iter().find(|(_, known)| *known == name)?.0)).collect()
}

fn is_writable(cgroup: &Path) -> bool {
    [cgroup.to_owned(), cgroup.join("cgroup.procs")]
        .iter()
        .all(|path| rustix::fs::access(path, Access::WRITE_OK).is_ok())
}

pub(super) fn read(file: &Path) -> String {
    fs::read_to_string(file).unwrap_or_default()
}
