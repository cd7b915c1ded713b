//! A cgroup for each node that has limits, inside one for its environment.

mod hierarchy;

use std::{
    collections::HashMap,
    fs, io,
    path::{Path, PathBuf},
    thread,
    time::{Duration, Instant, SystemTime},
};

pub(crate) use self::hierarchy::Limiter;
use self::hierarchy::{Parent, read};
use crate::{
    fault::{Context, Result},
    protocol::Limits,
};

/// In the environment's directory. It lists the environment's cgroups before they are made, for whoever comes after a
/// warden that was killed.
const RECORD: &str = "cgroups";
const PREFIX: &str = "reeve-";

/// How long the processes of a killed environment may take to leave its cgroups.
const PATIENCE: Duration = Duration::from_secs(30);

pub(crate) struct Cgroups {
    parents: Vec<Parent>,
    /// That of the environment's cgroup in each.
    name: String,
    /// For each node, its files of limits with what the kernel made of what was written.
    written: HashMap<u64, Vec<(PathBuf, String)>>,
}

impl Cgroups {
    pub(crate) fn find() -> Self {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros();
        Self {
            parents: Parent::all(),
            name: format!("{PREFIX}{}-{now:x}", std::process::id()),
            written: HashMap::new(),
        }
    }

    pub(crate) fn limiters(&self) -> Vec<Limiter> {
        self.parents.iter().flat_map(|parent| &parent.limiters).copied().collect()
    }

    fn of_node(&self, node: u64) -> impl Iterator<Item = PathBuf> {
        self.parents.iter().map(move |parent| parent.path.join(&self.name).join(format!("node-{node}")))
    }

    pub(super) fn limit(&mut self, node: u64, init: u32, limits: Limits) -> Result<()> {
        if !Path::new(RECORD).exists() {
            let lines = self.parents.iter().map(|parent| format!("{}\n", parent.path.join(&self.name).display()));
            fs::write(RECORD, lines.collect::<String>()).doing("note the environment's cgroups")?;
        }
        let mut files = Vec::new();
        for (parent, cgroup) in self.parents.iter().zip(self.of_node(node)) {
            fs::create_dir_all(&cgroup).doing(format_args!("make the cgroup {}", cgroup.display()))?;
            if let Some((file, text)) = parent.delegation() {
                write(&cgroup.with_file_name(file), &text)?;
            }
            for (file, text) in parent.settings(limits) {
                write(&cgroup.join(file), &text)?;
                files.push(cgroup.join(file));
            }
            if !has_member(&cgroup, init) {
                write(&cgroup.join("cgroup.procs"), &init.to_string())?;
            }
        }
        self.written.insert(node, files.into_iter().map(|file| (file.clone(), read(&file))).collect());
        Ok(())
    }

    pub(super) fn holds(&self, node: u64, init: u32) -> bool {
        self.written.get(&node).is_some_and(|files| files.iter().all(|(file, text)| read(file) == *text))
            && self.of_node(node).all(|cgroup| has_member(&cgroup, init))
    }

    pub(super) fn remove(&mut self, node: u64) -> Result<()> {
        self.written.remove(&node);
        self.of_node(node).try_for_each(|cgroup| remove_tree(&cgroup)).doing("remove a node's cgroup")
    }
}

fn write(file: &Path, text: &str) -> Result<()> {
    fs::write(file, text).doing(format_args!("set {} to {text}", file.display()))
}

fn has_member(cgroup: &Path, pid: u32) -> bool {
    read(&cgroup.join("cgroup.procs")).lines().any(|member| member.parse() == Ok(pid))
}

/// Removes the cgroups of the environment in `directory`, whose supervisor has been killed.
pub(crate) fn sweep(directory: &Path) -> Result<()> {
    let (record, deadline) = (directory.join(RECORD), Instant::now() + PATIENCE);
    let is_ours = |path: &&Path| path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(PREFIX));
    for cgroup in read(&record).lines().map(Path::new).filter(is_ours) {
        while let Err(error) = remove_tree(cgroup) {
            if error.kind() != io::ErrorKind::ResourceBusy || Instant::now() > deadline {
                return Err(error).doing(format_args!("remove the cgroup {}", cgroup.display()));
            }
            thread::sleep(Duration::from_millis(5));
        }
    }
    let _ = fs::remove_file(record);
    Ok(())
}

/// A cgroup's files go with it.
fn remove_tree(cgroup: &Path) -> io::Result<()> {
    let entries = fs::read_dir(cgroup).into_iter().flatten().flatten();
    let mut children = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    children.try_for_each(|child| remove_tree(&child.path()))?;
    fs::remove_dir(cgroup).or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}
