//! An environment's published entries, read for running.

use std::{collections::BTreeMap, sync::Arc};

use reeve_contracts::{Digest, Domain, Resource};
use reeve_workflow::{Action, Measures, Probe, Program, Unreadable};
use tokio::sync::Semaphore;

use super::{
    command::{self, Ran},
    deeds::{self, Deed},
};
use crate::{Environment, Error, generation::Generation, off_thread, substrate::Substrate};

/// The most probes that a run, or the monitor, has in flight.
const CONCURRENT_PROBES: usize = 64;

#[derive(Debug)]
pub(super) struct Setting {
    /// The desired scenario and the revision of the entries that it was read from.
    pub(super) basis: (Digest, u64),
    pub(super) program: Program,
    pub(super) deeds: BTreeMap<Action, Deed>,
    pub(super) instruments: Instruments,
}

/// What it takes to run a scenario's commands and to read its probes.
#[derive(Debug)]
pub(super) struct Instruments {
    pub(super) generation: Arc<Generation>,
    pub(super) substrate: Substrate,
    pub(super) measures: Measures,
    probing: Semaphore,
}

impl From<Unreadable> for Error {
    fn from(error: Unreadable) -> Self {
        Self::Internal(error.to_string())
    }
}

impl Instruments {
    pub(super) fn new(generation: Arc<Generation>, substrate: Substrate, plan: &[Resource]) -> Result<Self, Error> {
        let shown = |it: &Resource| generation.compiled.recorded(&it.address).unwrap_or(&it.payload).clone();
        let measures = Measures::read(plan, generation.backend(), shown)?;
        let measures = measures.exposed_on(deeds::exposed_nodes(generation.scenario()));
        Ok(Self { generation, substrate, measures, probing: Semaphore::new(CONCURRENT_PROBES) })
    }

    /// `None` if it has no command.
    pub(super) async fn probe(&self, probe: &Probe) -> Option<Ran> {
        let command = deeds::probe_command(self.generation.scenario(), probe)?;
        let _turn = self.probing.acquire().await;
        Some(self.run(&probe.node, command).await)
    }

    pub(super) async fn run(&self, node: &str, command: reeve_backend::Command) -> Ran {
        command::run(&self.substrate, self.generation.secrets(), node, command).await
    }
}

impl Environment {
    /// Fails with [`Error::NotFound`] if nothing is up.
    pub(super) async fn setting(&self) -> Result<Arc<Setting>, Error> {
        let stored = self.stored().await?;
        let basis = stored.record.as_ref().and_then(|record| Some((record.desired?, record.entries_since)));
        let basis = basis.ok_or_else(|| self.nothing_up())?;
        let (generation, substrate) = (Arc::new(self.generation(basis.0).await?), self.substrate(&stored, None).await?);
        off_thread(move || {
            // Between the plans that RAES's routes apply one by one, the entries are not all the desired scenario's.
            // A result must fit its entry, but a declared state is read from what is planned, secrets included.
            let planned = |entry: Resource| match generation.compiled.resource(&entry.address) {
                Some(planned) if entry.domain() == Domain::Provisioning => planned.clone(),
                _ => entry,
            };
            let mut plan: Vec<_> = stored.entries.into_values().map(planned).collect();
            if substrate.evaluates() {
                plan.retain(|entry| entry.domain() != Domain::Evaluation);
            }
            let deeds = deeds::deeds(generation.scenario(), &plan);
            let program = Program::read(&plan, |action| deeds.get(action).map(Deed::terms))?;
            Ok(Arc::new(Setting {
                basis,
                program,
                deeds,
                instruments: Instruments::new(generation, substrate, &plan)?,
            }))
        })
        .await
    }
}
