//! What this host offers: ids for the nodes, and the programs that the backend borrows.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use rustix::process::{Pid, getegid, geteuid};
use serde::{Deserialize, Serialize};

use crate::fault::{Context, Fault, Result};

pub(crate) use reeve_blueprint::ID_COUNT;

/// Where root's nodes live: above what `useradd` and systemd hand out, and below 2^31.
const ROOT_BASE: u32 = 0x7A00_0000;

/// Which of the host's ids the nodes' ids are.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum IdMap {
    /// Reeve is root, and lends ids that belong to nobody.
    Root { uid: u32, gid: u32 },
    /// The user's subordinate ids.
    Range { uid: u32, gid: u32 },
    /// The user's own id is all there is.
    Single,
}

impl IdMap {
    pub(crate) fn of_host() -> Self {
        let map = if geteuid().is_root() { Self::for_root() } else { Self::for_user() };
        map.unwrap_or(Self::Single)
    }

    fn for_root() -> Option<Self> {
        Some(Self::Root { uid: spare_ids("/proc/self/uid_map")?, gid: spare_ids("/proc/self/gid_map")? })
    }

    fn for_user() -> Option<Self> {
        find_program("newuidmap").and(find_program("newgidmap"))?;
        Some(Self::Range { uid: subordinate_ids("/etc/subuid")?, gid: subordinate_ids("/etc/subgid")? })
    }

    pub(crate) fn separates_accounts(self) -> bool {
        self != Self::Single
    }

    /// What a node's root is on the host, unless that is the user.
    pub(crate) fn stranger(self) -> Option<u32> {
        match self {
            Self::Root { uid, .. } | Self::Range { uid, .. } => Some(uid),
            Self::Single => None,
        }
    }

    /// Gives a process that has just made a user namespace its ids.
    pub(crate) fn install(self, pid: Pid) -> Result<()> {
        let write = |file: &str, text: String| {
            fs::write(format!("/proc/{pid}/{file}"), text).doing(format_args!("write the nodes' {file}"))
        };
        match self {
            Self::Root { uid, gid } => {
                write("uid_map", format!("0 {uid} {ID_COUNT}"))?;
                write("gid_map", format!("0 {gid} {ID_COUNT}"))
            }
            Self::Range { uid, gid } => map_with("newuidmap", pid, uid).and_then(|()| map_with("newgidmap", pid, gid)),
            Self::Single => {
                write("setgroups", "deny".into())?;
                write("uid_map", format!("0 {} 1", geteuid().as_raw()))?;
                write("gid_map", format!("0 {} 1", getegid().as_raw()))
            }
        }
    }
}

/// The start of a block of ids, never id 0, that exists where Reeve runs: it may itself be in a container.
fn spare_ids(map: &str) -> Option<u32> {
    fs::read_to_string(map).ok()?.lines().find_map(|line| {
        let mut numbers = line.split_whitespace().map(|number| number.parse::<u32>().ok());
        let (first, count) = (numbers.next()??, numbers.nth(1)??);
        let last_block = first.saturating_add(count).checked_sub(ID_COUNT)?;
        Some(last_block.min(ROOT_BASE.max(first))).filter(|&start| start >= first.max(1))
    })
}

fn subordinate_ids(file: &str) -> Option<u32> {
    let uid = geteuid().as_raw().to_string();
    let passwd = fs::read_to_string("/etc/passwd").unwrap_or_default();
    let entry = passwd.lines().find(|line| line.split(':').nth(2) == Some(&uid));
    let name = entry.and_then(|line| line.split(':').next()).map(str::to_owned).or_else(|| env::var("USER").ok());
    fs::read_to_string(file).ok()?.lines().find_map(|line| {
        let [user, first, count] = line.trim().split(':').collect::<Vec<_>>()[..] else { return None };
        let ours = user == uid || Some(user) == name.as_deref();
        (ours && count.parse::<u32>().ok()? >= ID_COUNT).then(|| first.parse().ok())?
    })
}

fn map_with(program: &str, pid: Pid, first: u32) -> Result<()> {
    let path = find_program(program).unwrap_or_else(|| program.into());
    let arguments = [pid.to_string(), "0".into(), first.to_string(), ID_COUNT.to_string()];
    let output = Command::new(path).args(arguments).output().doing(format_args!("run {program}"))?;
    if output.status.success() {
        return Ok(());
    }
    Err(Fault::Host {
        message: format!("{program} failed: {}", String::from_utf8_lossy(&output.stderr).trim()),
        remedy: "check your lines in /etc/subuid and /etc/subgid, and that `newuidmap` may gain privilege here".into(),
    })
}

/// Looks in the system's own directories, which a user's `PATH` may lack, and then in `PATH`.
pub(crate) fn find_program(name: &str) -> Option<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let system = ["/usr/sbin", "/usr/bin", "/sbin", "/bin"].map(PathBuf::from);
    let directories = system.into_iter().chain(env::split_paths(&path)).filter(|directory| directory.is_absolute());
    directories.map(|directory| directory.join(name)).find(|program| program.is_file())
}

pub(crate) fn nft() -> Result<PathBuf> {
    find_program("nft").ok_or_else(|| Fault::Host {
        message: "this scenario has ACLs, and the host has no `nft` program to enforce them".into(),
        remedy: "install nftables: `sudo apt install nftables` or `sudo dnf install nftables`".into(),
    })
}

/// Nodes see the host's `/usr`, and with a single uid they may read whatever in it the user may.
pub(crate) fn check_hidden(directory: &Path) -> Result<()> {
    match directory.ancestors().find_map(|ancestor| ancestor.canonicalize().ok()) {
        Some(real) if real.starts_with("/usr") => Err(Fault::Host {
            message: "the state directory is under /usr, where the nodes could read it".into(),
            remedy: "put it elsewhere with `--state DIR`".into(),
        }),
        _ => Ok(()),
    }
}

/// What to do when the kernel refuses a user namespace, or what should be allowed inside one.
pub(crate) fn namespace_remedy(reeve: &Path) -> String {
    let setting = |name: &str| fs::read_to_string(format!("/proc/sys/{name}")).unwrap_or_default().trim().to_owned();
    if setting("kernel/apparmor_restrict_unprivileged_userns") == "1" && !geteuid().is_root() {
        let profile = format!("abi <abi/4.0>,\nprofile reeve {reeve:?} flags=(unconfined) {{\n  userns,\n}}");
        format!(
            "AppArmor keeps this program from user namespaces. Allow them with:\n\
             sudo tee /etc/apparmor.d/reeve <<'END'\n{profile}\nEND\n\
             sudo apparmor_parser --replace /etc/apparmor.d/reeve"
        )
    } else if setting("kernel/unprivileged_userns_clone") == "0" {
        "allow user namespaces with `sudo sysctl kernel.unprivileged_userns_clone=1`".into()
    } else if setting("user/max_user_namespaces") == "0" {
        "allow user namespaces with `sudo sysctl user.max_user_namespaces=15000`".into()
    } else {
        "`local` needs Linux 5.12 or later and user namespaces. In a container, start it with `--security-opt \
         seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined`"
            .into()
    }
}
