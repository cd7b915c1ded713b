//! Starting a node, and looking at it.

use std::collections::HashMap;

use reeve_backend::{Exit, Instance, Interface, Observed, Presence, Progress, Realized};
use reeve_blueprint::{
    Activity, InstanceDesign, ProgramState, await_ready,
    interior::{Access, Difference, Files, Memory},
    start_result,
};
use tokio::time::Instant;

use super::{ENTERED, Guest, Surroundings, build::is_dead, runs_image};
use crate::{Result, design::Node, lab::Lab, pods::State, target::configured_concerns};

pub(crate) async fn start(lab: &Lab, node: &Node<'_>, progress: &Progress) -> Result<Realized> {
    let (design, mut guests) = (node.design, Vec::new());
    if !node.is_entered {
        node.put_pods(lab, progress).await?;
    }
    for instance in &design.instances {
        let guest = Guest::expect(lab, &instance.name).await?;
        if node.is_entered {
            guest.must_run()?;
            let (interior, mut memory) = (guest.interior(), guest.interior().memory().await?);
            interior.deliver(&design.deliveries).await?;
            interior.take_inventory(&mut memory, &node.workload.inventory).await?;
            interior.start_programs(&mut memory, &node.workload).await?;
        }
        guests.push(guest);
    }
    if node.runs_image || !node.workload.programs.is_empty() || !design.listeners.is_empty() {
        let started = Instant::now();
        for guest in &mut guests {
            let (name, has_listeners) = (guest.name().to_owned(), !design.listeners.is_empty());
            let watched = tokio::sync::Mutex::new(guest);
            let look = || async { watched.lock().await.fresh_activity(has_listeners).await };
            await_ready(&name, &design.listeners, started, progress, look).await?;
        }
    }
    start_result(observe(node, &guests, &Surroundings::of(lab, Some(&design.resource)).await?).await?)
}

/// The instances whose pods are of any use, by name.
pub(super) fn living(guests: &[Guest]) -> HashMap<&str, &Guest> {
    guests.iter().filter(|guest| !is_dead(&guest.pod)).map(|guest| (guest.name(), guest)).collect()
}

pub(crate) async fn observe(node: &Node<'_>, guests: &[Guest], around: &Surroundings) -> Result<Observed> {
    let (mut seen, mut os_release, living) = (Vec::new(), None, living(guests));
    for design in &node.design.instances {
        let Some(guest) = living.get(design.name.as_str()) else {
            seen.push(None);
            continue;
        };
        seen.push(Some(guest.look(node, design).await?));
        if node.names_system && os_release.is_none() && guest.is_running() {
            os_release = Some(guest.text("/etc/os-release").await?);
        }
    }
    // The pod's shape, which was just compared, is the digest of the configured settings.
    let mut observed = node.design.verdict(seen, || node.design.evidence(configured_concerns(), os_release.as_deref()));
    if let Some(how) = around.difference(node).filter(|_| observed.presence != Presence::Absent) {
        observed.presence = Presence::Different(how);
    }
    Ok(observed)
}

impl Guest {
    async fn look(&self, node: &Node<'_>, design: &InstanceDesign) -> Result<(Instance, Difference)> {
        let (wanted, mut instance) = (node.design, Instance::new(&design.name));
        let image = self.pod.container()["imageID"].as_str().filter(|id| !id.is_empty());
        instance.image = image.map(str::to_owned);
        if let Ok(address) = self.pod.text("/status/podIP").parse() {
            instance.interfaces = design.links.iter().map(|link| Interface::new(&link.network, address)).collect();
        }
        let activity = match self.activity(wanted.has_sockets()).await {
            // Services are only shown, which an image with no shell must not make a fault.
            Err(_) if !node.is_entered && wanted.listeners.is_empty() => self.activity(false).await?,
            activity => activity?,
        };
        activity.show_in(&mut instance, &wanted.services);

        let mut difference = node
            .pod_difference(design, &self.pod)
            .or(matches!(self.pod.state(), State::Starting(_)).then(|| "its pod has not started".into()))
            .or(activity.failed_program())
            .or(activity.closed_listener(&wanted.listeners));
        if difference.is_none() && node.is_entered && self.is_running() {
            difference = self.interior().difference(wanted, &node.workload).await?;
        }
        Ok((instance, difference))
    }

    async fn fresh_activity(&mut self, sockets: bool) -> Result<Activity> {
        if runs_image(&self.pod) {
            let now = Self::expect(&self.lab, self.name()).await?;
            if now.id() == self.id() { self.pod = now.pod } else { *self = now }
        }
        let mut activity = match self.activity(sockets).await {
            // The pod's status says a moment later that the image's process has ended.
            Err(error) if runs_image(&self.pod) => {
                tokio::time::sleep(std::time::Duration::from_secs(3)).await;
                *self = Self::expect(&self.lab, self.name()).await?;
                if self.is_running() { return Err(error) } else { self.activity(sockets).await? }
            }
            activity => activity?,
        };
        for program in &mut activity.programs {
            if let Some(failure) = &mut program.failure {
                failure.stderr = super::logs::last_words(&self.lab, &self.pod, &program.name).await;
            }
        }
        Ok(activity)
    }

    /// Its processes, and with `sockets` what they listen on.
    pub(super) async fn activity(&self, sockets: bool) -> Result<Activity> {
        let has_memory = self.is(ENTERED) && self.is_running();
        let memory = if has_memory { self.interior().memory().await?.clone() } else { Memory::default() };
        let mut activity = self.interior().program_states(&memory, sockets).await?;
        if runs_image(&self.pod) {
            let state = self.pod.state();
            activity.idle = matches!(state, State::Ended(_));
            let exit =
                if let State::Ended(code) | State::Restarting(code) = state { Some(Exit::Code(code)) } else { None };
            let restarts = self.pod.container()["restartCount"].as_u64().unwrap_or_default() as u32;
            activity.programs = vec![ProgramState::new("main", exit, restarts)];
        }
        Ok(activity)
    }
}
