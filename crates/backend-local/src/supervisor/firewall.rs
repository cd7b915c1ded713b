//! The nftables rules of one network namespace. Every function here acts on the namespace that is current.

use std::{
    fs::File,
    io::{self, Seek, Write},
    process::{Command, Stdio},
};

use reeve_backend::layout::NO_RULES;
use rustix::{
    fs::{MemfdFlags, memfd_create},
    process::{Pid, Signal, WaitId, WaitIdOptions, WaitStatus},
};

use super::netlink::ruleset_generation;
use crate::{
    fault::{Context, Fault, Result},
    protocol::Ruleset,
};

#[derive(Default)]
pub(super) struct Firewall {
    /// The rules that were last loaded, with the kernel's count of changes just after.
    loaded: Option<(Ruleset, u32)>,
    loading: Option<Load>,
}

struct Load {
    nft: Pid,
    rules: Ruleset,
    stderr: File,
}

impl Firewall {
    /// Whether these rules were loaded, and nothing has touched them since.
    pub(super) fn enforces(&self, rules: Option<&Ruleset>) -> bool {
        match &self.loaded {
            None => rules.is_none(),
            Some((loaded, generation)) => {
                loaded.text == rules.map_or(NO_RULES, |rules| &rules.text)
                    && ruleset_generation().is_ok_and(|now| now == *generation)
            }
        }
    }

    /// Starts to swap the rules in one transaction, unless they are in force. `nft` is slow, so it is not awaited.
    pub(super) fn load(&mut self, rules: Option<Ruleset>) -> Result<Option<Pid>> {
        if let Some(overtaken) = self.loading.take() {
            let _ = rustix::process::kill_process(overtaken.nft, Signal::KILL);
            let _ = rustix::process::waitid(WaitId::Pid(overtaken.nft), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT);
            // It may have got through, so whatever is wanted now has to be loaded.
            self.loaded = Some((Ruleset { text: String::new(), ..overtaken.rules }, 0));
        }
        if self.enforces(rules.as_ref()) {
            return Ok(None);
        }
        let cleared = self.loaded.as_ref().map(|(old, _)| Ruleset { nft: old.nft.clone(), text: NO_RULES.into() });
        let Some(rules) = rules.or(cleared) else { return Ok(None) };
        Ok(Some(self.loading.insert(Load::start(rules).doing("run nft")?).nft))
    }

    pub(super) fn finish(&mut self, nft: Pid, status: WaitStatus) -> Result<()> {
        let Some(Load { rules, mut stderr, .. }) = self.loading.take_if(|load| load.nft == nft) else {
            return Err(Fault::Failed("a later call has replaced these ACLs".into()));
        };
        if status.exit_status() != Some(0) {
            let complaint = stderr.rewind().and_then(|()| io::read_to_string(stderr)).unwrap_or_default();
            return Err(Fault::Host {
                message: format!(
                    "nft could not load the ACLs: {}",
                    complaint.lines().next().unwrap_or("it was killed")
                ),
                remedy: "load the kernel's modules with `sudo modprobe -a nf_tables nft_ct`".into(),
            });
        }
        self.loaded = Some((rules, ruleset_generation().doing("read the rules back")?));
        Ok(())
    }
}

impl Load {
    fn start(rules: Ruleset) -> io::Result<Self> {
        let scratch = || memfd_create("nft", MemfdFlags::CLOEXEC).map(File::from);
        let (mut stdin, stderr) = (scratch()?, scratch()?);
        stdin.write_all(rules.text.as_bytes())?;
        stdin.rewind()?;
        let mut nft = Command::new(&rules.nft);
        nft.args(["-f", "-"]).env_clear().stdin(stdin).stdout(Stdio::null()).stderr(stderr.try_clone()?);
        Ok(Self { nft: Pid::from_child(&nft.spawn()?), rules, stderr })
    }
}
