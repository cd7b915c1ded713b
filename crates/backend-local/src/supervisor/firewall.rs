//! The nftables rules of one network namespace. Every function here acts on the namespace that is current.

use std::{
    fs::File,
    io::{self, Seek, Write},
    ops::Range,
    process::{Command, Stdio},
    vec,
};

use reeve_backend::layout::Ruleset;
use rustix::{
    fs::{MemfdFlags, memfd_create},
    process::{Pid, Signal, WaitId, WaitIdOptions, WaitStatus},
};

use super::netlink::ruleset_generation;
use crate::{
    fault::{Context, Fault, Result},
    protocol::Rules,
};

#[derive(Default)]
pub(super) struct Firewall {
    /// The rules that were last asked for, if any ever were.
    wanted: Option<Rules>,
    state: State,
    /// The numbers of the tables that may exist.
    tables: Range<u64>,
}

#[derive(Default)]
enum State {
    #[default]
    Unknown,
    Loading {
        nft: Pid,
        stderr: File,
        rest: vec::IntoIter<String>,
    },
    /// With the kernel's count of changes just after the load.
    Loaded(u32),
}

/// How far a load has come. `nft` is slow, so the supervisor does not wait for it.
pub(super) enum Load {
    Awaiting(Pid),
    Done,
}

impl Firewall {
    /// Whether these rules were loaded, and nothing has touched them since.
    pub(super) fn enforces(&self, rules: Option<&Rules>) -> bool {
        let Some(wanted) = &self.wanted else { return rules.is_none() };
        wanted.ruleset == *rules.map_or(&Ruleset::default(), |rules| &rules.ruleset)
            && matches!(self.state, State::Loaded(then) if ruleset_generation().is_ok_and(|now| now == then))
    }

    /// Starts to swap the rules, unless they are in force, and gives up any swap that is under way.
    pub(super) fn load(&mut self, rules: Option<Rules>) -> Result<Load> {
        if self.enforces(rules.as_ref()) {
            return Ok(Load::Done);
        }
        if let State::Loading { nft, .. } = std::mem::take(&mut self.state) {
            let _ = rustix::process::kill_process(nft, Signal::KILL);
            let _ = rustix::process::waitid(WaitId::Pid(nft), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT);
        }
        self.wanted = rules.or_else(|| Some(Rules { ruleset: Ruleset::default(), ..self.wanted.take()? }));
        let scripts = self.wanted.iter().flat_map(|wanted| wanted.ruleset.scripts(self.tables.clone()));
        let scripts = scripts.collect::<Vec<_>>().into_iter();
        self.tables.end += 1;
        self.run_next(scripts)
    }

    /// Goes on with a load, now that its `nft` has ended.
    pub(super) fn resume(&mut self, ended: Pid, status: WaitStatus) -> Result<Load> {
        match std::mem::take(&mut self.state) {
            State::Loading { nft, rest, .. } if nft == ended && status.exit_status() == Some(0) => self.run_next(rest),
            State::Loading { nft, stderr, .. } if nft == ended => Err(complaint(stderr)),
            later => {
                self.state = later;
                Err(Fault::Failed("a later call has replaced these ACLs".into()))
            }
        }
    }

    fn run_next(&mut self, mut rest: vec::IntoIter<String>) -> Result<Load> {
        let Some((script, wanted)) = rest.next().zip(self.wanted.as_ref()) else {
            self.tables.start = self.tables.end - 1;
            self.state = State::Loaded(ruleset_generation().doing("read the rules back")?);
            return Ok(Load::Done);
        };
        let (nft, stderr) = start_nft(wanted, &script).doing("run nft")?;
        self.state = State::Loading { nft, stderr, rest };
        Ok(Load::Awaiting(nft))
    }
}

fn start_nft(rules: &Rules, script: &str) -> io::Result<(Pid, File)> {
    let scratch = || memfd_create("nft", MemfdFlags::CLOEXEC).map(File::from);
    let (mut stdin, stderr) = (scratch()?, scratch()?);
    stdin.write_all(script.as_bytes())?;
    stdin.rewind()?;
    let mut nft = Command::new(&rules.nft);
    nft.args(["-f", "-"]).env_clear().stdin(stdin).stdout(Stdio::null()).stderr(stderr.try_clone()?);
    Ok((Pid::from_child(&nft.spawn()?), stderr))
}

fn complaint(mut stderr: File) -> Fault {
    let text = stderr.rewind().and_then(|()| io::read_to_string(stderr)).unwrap_or_default();
    Fault::Host {
        message: format!("nft could not load the ACLs: {}", text.lines().next().unwrap_or("it was killed")),
        remedy: "load the kernel's modules with `sudo modprobe -a nf_tables nft_ct`".into(),
    }
}
