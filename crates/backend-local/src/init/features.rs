//! The commands that install features.
//!
//! One runs to its end even if its caller has gone, and its outcome is kept, so that the outcome is never in doubt.

use std::{collections::BTreeMap, os::unix::net::UnixStream, time::Instant};

use reeve_contracts::Address;
use rustix::process::Pid;

use super::{
    family::{self, Family},
    log::Log,
    spawn::{Input, Life, Spawner},
};
use crate::{
    fault::{Fault, Result},
    protocol::{Difference, Exit, Failure, Feature, Launch, wire},
};

#[derive(Default)]
pub(super) struct Features {
    pub installs: BTreeMap<Address, Install>,
}

pub(super) struct Install {
    launch: Launch,
    life: Life,
    family: Family,
    deadline: Option<Instant>,
    callers: Vec<UnixStream>,
}

impl Install {
    fn is_running(&self) -> bool {
        matches!(self.life, Life::Running(_))
    }

    fn answer_if_ended(&mut self, log: &mut Log) {
        let Life::Ended(exit) = self.life else { return };
        let failure = (exit != Exit::SUCCESS).then(|| Failure { exit, stderr: log.stderr_tail(self.family) });
        self.callers.drain(..).for_each(|caller| wire::answer(caller, &Ok(&failure)));
    }
}

impl Features {
    /// Runs the command, unless it is running or has succeeded, and answers when it has ended.
    pub(super) fn install(
        &mut self,
        resource: Address,
        feature: Feature,
        caller: UnixStream,
        spawner: &mut Spawner,
        log: &mut Log,
    ) {
        let serves = |install: &Install| {
            install.launch == feature.launch && (install.is_running() || install.life == Life::Ended(Exit::SUCCESS))
        };
        if !self.installs.get(&resource).is_some_and(serves) {
            self.remove(&resource);
            let child = match spawner.unveiled(|spawner| spawner.spawn(&feature.launch, Input::Empty)) {
                Ok(child) => child,
                Err(fault) => return wire::answer::<()>(caller, &Err(fault)),
            };
            let (life, family, deadline) = (child.life, child.family, Instant::now().checked_add(feature.timeout));
            log.follow(&feature.launch.name, child);
            self.installs.insert(
                resource.clone(),
                Install { launch: feature.launch, life, family, deadline, callers: Vec::new() },
            );
        }
        if let Some(install) = self.installs.get_mut(&resource) {
            install.callers.push(caller);
            install.answer_if_ended(log);
        }
    }

    /// Forgets a feature. What its command has done cannot be undone.
    pub(super) fn remove(&mut self, resource: &Address) {
        if let Some(install) = self.installs.remove(resource).filter(Install::is_running) {
            family::kill(&[install.family]);
        }
    }

    pub(super) fn check(&self, resource: &Address, feature: &Feature) -> Result<Difference> {
        let install = self.installs.get(resource).ok_or_else(|| Fault::Absent("its command has not run".into()))?;
        Ok(match install.life {
            _ if install.launch != feature.launch => Some("another command was run".into()),
            Life::Running(_) => Some("its command is still running".into()),
            Life::Ended(Exit::SUCCESS) => None,
            Life::Ended(exit) => Some(format!("its command {}", exit)),
        })
    }

    pub(super) fn exited(&mut self, pid: Pid, exit: Exit, log: &mut Log) {
        if let Some(install) = self.installs.values_mut().find(|install| install.life == Life::Running(pid)) {
            install.life = Life::Ended(exit);
            install.answer_if_ended(log);
        }
    }

    pub(super) fn next_deadline(&self) -> Option<Instant> {
        self.installs.values().filter(|install| install.is_running()).filter_map(|install| install.deadline).min()
    }

    pub(super) fn expire(&mut self, log: &mut Log) {
        let now = Instant::now();
        for install in self.installs.values_mut() {
            if install.is_running() && install.deadline.is_some_and(|deadline| deadline <= now) {
                family::kill(&[install.family]);
                install.life = Life::Ended(Exit::TimedOut);
                install.answer_if_ended(log);
            }
        }
    }
}
