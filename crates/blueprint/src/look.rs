//! What a look at a node comes to.

use reeve_backend::{Error, Exit, Instance, Observed, Presence, ProcessState, Realized, Service};

use crate::{
    Activity, Failure, Listener, NodeDesign, ProgramState,
    evidence::{seen_inside, seen_outside},
    interior::Difference,
};

impl ProgramState {
    /// One that counts as just started, and whose last words have not been read.
    pub fn new(name: &str, exit: Option<Exit>, restarts: u32) -> Self {
        let failure = exit.filter(|exit| *exit != Exit::SUCCESS).map(|exit| Failure { exit, stderr: Vec::new() });
        Self { name: name.to_owned(), exit, restarts, fresh: true, failure }
    }
}

impl Activity {
    /// Gives an instance its processes and services, as `status` shows them.
    pub fn show_in(&self, instance: &mut Instance, services: &[Listener]) {
        let service = |it: &Listener| Some(Service::new(&it.name, it.port()?, it.is_among(&self.sockets)));
        instance.services = services.iter().filter_map(service).collect();
        instance.processes = self.programs.iter().map(|it| ProcessState::new(&it.name, it.exit, it.restarts)).collect();
    }

    /// The first program that has ended badly.
    pub fn failed_program(&self) -> Difference {
        let failed =
            self.programs.iter().find_map(|it| Some((&it.name, it.exit.filter(|exit| *exit != Exit::SUCCESS)?)));
        failed.map(|(name, exit)| format!("{name} {exit}"))
    }

    /// The first of `listeners` that is not open.
    pub fn closed_listener(&self, listeners: &[Listener]) -> Difference {
        let closed = listeners.iter().find(|listener| !listener.is_among(&self.sockets));
        closed.map(|it| format!("{} does not listen on {it}", it.name))
    }
}

impl NodeDesign {
    /// Whether a look has to read its sockets.
    pub fn has_sockets(&self) -> bool {
        !self.listeners.is_empty() || !self.services.is_empty()
    }

    /// What a look that found no difference has shown. `configured` are the concerns whose settings the backend has
    /// compared from outside, and `os_release` is that file of the node's, if it was read.
    pub fn evidence(&self, configured: impl Iterator<Item = &'static str>, os_release: Option<&str>) -> Realized {
        let outside = seen_outside(configured.filter(|_| !self.concerns.is_empty()));
        seen_inside(self.concerns.iter().copied(), os_release).then(outside)
    }

    /// One verdict on a node, from what was `seen` of each of its instances in turn: nothing, if it is gone.
    pub fn verdict(&self, seen: Vec<Option<(Instance, Difference)>>, evidence: impl FnOnce() -> Realized) -> Observed {
        let is_one = self.instances.len() == 1;
        let difference = self.instances.iter().zip(&seen).find_map(|(design, seen)| match seen {
            None => Some(format!("{} is gone", design.name)),
            Some((_, how)) => how.clone().map(|how| if is_one { how } else { format!("in {}, {how}", design.name) }),
        });
        let instances: Vec<_> = seen.into_iter().flatten().map(|(instance, _)| instance).collect();
        let mut observed = Observed::from(match difference {
            _ if instances.is_empty() => Presence::Absent,
            Some(how) => Presence::Different(how),
            None => Presence::Present(evidence()),
        });
        observed.instances = instances;
        observed
    }
}

/// The result of a node's `start`: what is seen once it is ready, and never what was merely asked for.
pub fn start_result(seen: Observed) -> Result<Realized, Error> {
    match seen.presence {
        Presence::Present(realized) => Ok(realized),
        Presence::Absent => Err(Error::failed("the node ended as soon as it had started")),
        Presence::Different(how) | Presence::Unknown(how) => {
            Err(Error::failed(format!("the node is not ready: {how}")))
        }
    }
}
