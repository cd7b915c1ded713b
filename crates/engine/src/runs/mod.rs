//! Runs and probes: all that the engine does with commands in nodes.
//!
//! `reeve-workflow` decides, and this module carries out. An environment has at most one run, whose [`Driver`]
//! journals each input before it acts on what follows from it. Whoever has something to tell the run, be it a
//! command that ended, a timer, a request or a new plan, first takes the [`Podium`].

mod act;
mod agents;
mod basis;
mod books;
mod command;
mod conditions;
mod contractor;
mod deeds;
mod driver;
mod judging;
mod performer;
mod plans;
mod podium;
mod publisher;
mod reading;
mod redaction;
mod requests;
mod setting;

use std::{
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    },
    time::Duration,
};

pub(crate) use self::{
    act::RunAct,
    conditions::first_results,
    deeds::disclosures,
    judging::first_untrue,
    plans::{attend, make_way, probe, take_up},
    podium::Podium,
};
pub use self::{
    act::Steer,
    contractor::{Contractor, Errand, ErrandDone},
};
use self::{conditions::Monitor, driver::Driver};

/// What an environment's runs keep in memory. All of it can be had again from the store.
#[derive(Debug, Default)]
pub(crate) struct Stand {
    driver: Arc<tokio::sync::Mutex<Option<Driver>>>,
    monitor: Monitor,
    /// How often in a row the run has stalled.
    faults: AtomicU32,
}

impl Stand {
    pub(crate) fn is_in_use(&self) -> bool {
        let is_vacant = Arc::strong_count(&self.driver) == 1 && self.driver.try_lock().is_ok_and(|it| it.is_none());
        !is_vacant || self.monitor.is_probing() || self.faults.load(Ordering::Relaxed) > 0
    }

    fn count_fault(&self) -> u32 {
        self.faults.fetch_add(1, Ordering::Relaxed).saturating_add(1)
    }

    fn clear_faults(&self) {
        self.faults.store(0, Ordering::Relaxed);
    }
}

/// A scenario may ask for a longer interval, which a timer could not hold.
const LONGEST_WAIT: Duration = Duration::from_secs(365 * 86_400);
