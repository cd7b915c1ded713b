//! Starting a node, and looking at it.

use reeve_backend::{Error, Exit, Instance, Observed, Progress, Realized};
use reeve_blueprint::{
    Activity, InstanceDesign, Ownership, ProgramState, Workload, await_ready,
    interior::{Files, Held},
    start_result,
};
use tokio::time::Instant;

use super::{Guest, Node, container::tell, keeper::Namespace};
use crate::{
    Difference, Result,
    engine::Answer,
    lab::{Lab, SHAPE},
    networks::{self, Wire},
    router,
    target::configured_concerns,
};

pub(crate) async fn start(lab: &Lab, node: &Node<'_>, progress: &Progress) -> Result<Realized> {
    let (design, wires) = (node.design, networks::all(lab).await?);
    for instance in &design.instances {
        let mut guest = Guest::expect(lab, &instance.name).await?;
        let mut memory = guest.interior().memory().await?;
        guest.interior().deliver(&design.deliveries).await?;
        guest.interior().take_inventory(&mut memory, &design.workload.inventory).await?;
        if instance.down.is_stopped {
            progress.waiting("to stop");
            guest.stop(&mut memory, &design.workload_of(instance)).await?;
            continue;
        }
        if !node.own.has_main {
            guest.interior().start_programs(&mut memory, &design.workload).await?;
            continue;
        }
        if node.own.is_gated() {
            guest
                .interior()
                .put_own(|archive, base| archive.file(&format!("{base}/go"), b"", Ownership::root(0o644)))
                .await?;
        }
        if !guest.container.is_running() {
            let namespace = Namespace::of(lab, node, instance, &wires).map_err(Error::failed)?;
            let has_run = guest.has_run();
            guest.container = namespace.converge(guest.container.clone(), true).await?;
            if has_run || namespace.is_carried() {
                tell(lab, &*lab.shared()?, guest.container.id(), &instance.name).await;
            }
        }
    }
    if node.own.has_main || !design.workload.programs.is_empty() || !design.listeners.is_empty() {
        let started = Instant::now();
        for name in design.running().map(|instance| &instance.name) {
            let look = || async { Guest::expect(lab, name).await?.activity(!design.listeners.is_empty()).await };
            await_ready(name, &design.listeners, started, progress, look).await?;
        }
    }
    start_result(observe(lab, node, &wires).await?)
}

pub(crate) async fn observe(lab: &Lab, node: &Node<'_>, wires: &[Wire]) -> Result<Observed> {
    let (mut seen, mut os_release) = (Vec::new(), None);
    for design in &node.design.instances {
        let guest = match Guest::find(lab, &design.name).await? {
            Some(guest) if !node.is_orphan(lab, &guest.container).await? => guest,
            _ => {
                seen.push(None);
                continue;
            }
        };
        let (mut instance, how) = guest.look(node, design, wires).await?;
        if node.design.instances.first().is_some_and(|first| first.name == design.name) {
            instance.ports = router::published(lab, &node.own.part.ports).await?;
        }
        seen.push(Some((instance, how)));
        if node.own.names_system && os_release.is_none() {
            os_release = Some(guest.text("/etc/os-release").await?);
        }
    }
    // The container's shape, which was just compared, is the digest of the configured settings.
    Ok(node.design.verdict(seen, || node.design.evidence(configured_concerns(), os_release.as_deref())))
}

impl Guest<'_> {
    pub(super) fn has_run(&self) -> bool {
        self.container.state().status != Some(bollard::models::ContainerStateStatusEnum::CREATED)
    }

    /// The end of an idle container would kill its programs unwarned, so they are stopped first.
    async fn stop(&self, memory: &mut Held, idleness: &Workload) -> Result<()> {
        if self.container.is_running() {
            self.interior().start_programs(memory, idleness).await?;
        }
        self.lab.docker().stop_container(self.container.id(), None).await.doing(format!("stop {}", self.name()))?;
        self.interior().forget_programs(memory).await
    }

    async fn look(&self, node: &Node<'_>, design: &InstanceDesign, wires: &[Wire]) -> Result<(Instance, Difference)> {
        let (wanted, mut instance) = (node.design, Instance::new(&design.name));
        instance.image = self.lab.engine.images.digest(self.container.0.image.as_deref().unwrap_or_default()).await?;
        let activity = match self.activity(wanted.has_sockets()).await {
            // Services are only shown, which an image with no shell must not make a fault.
            Err(_) if self.has_main() && wanted.listeners.is_empty() => self.activity(false).await?,
            activity => activity?,
        };
        activity.show_in(&mut instance, &wanted.services);

        let mut difference = activity.failed_program();
        if self.container.label(SHAPE) != node.shape(design) {
            difference = Some("its container was made with other settings".into());
        } else if design.down.is_stopped {
            difference =
                (self.container.state().running == Some(true)).then(|| "it runs, and is meant to be stopped".into());
        } else if self.container.is_running() {
            let (interfaces, how) = match Namespace::of(self.lab, node, design, wires) {
                Ok(namespace) => namespace.look(&self.container).await?,
                Err(how) => (Vec::new(), Some(how)),
            };
            (instance.interfaces, difference) = (interfaces, how.or(difference));
        } else if !self.has_main() || activity.programs.iter().all(|main| main.exit.is_none()) {
            difference = Some("its container is not running".into());
        }
        difference = difference.or(activity.closed_listener(wanted.listeners_of(design)));
        if difference.is_none() {
            difference = self.inner_difference(node, design).await?;
        }
        Ok((instance, difference))
    }

    async fn inner_difference(&self, node: &Node<'_>, instance: &InstanceDesign) -> Result<Difference> {
        if node.own.is_gated() && !instance.down.is_stopped && self.exactly_at("/.reeve/go", 0).await?.is_none() {
            return Ok(Some("it has not been started".into()));
        }
        let limits = node.limits_difference(self.lab, &self.container).await?;
        let limits = limits.or(self.check_process_limits(node).await?);
        if node.is_only_its_image() {
            return Ok(limits);
        }
        Ok(limits.or(self.interior().difference(node.design, &node.design.workload_of(instance)).await?))
    }

    /// Its processes, and with `sockets` what they listen on.
    async fn activity(&self, sockets: bool) -> Result<Activity> {
        // Reeve starts no program beside an image's own.
        let memory = if self.has_main() { Default::default() } else { self.interior().memory().await?.clone() };
        let mut activity = self.interior().program_states(&memory, sockets).await?;
        activity.idle = self.container.state().running != Some(true);
        if self.has_main() {
            let state = self.container.state();
            let has_ended = self.has_run() && (state.running != Some(true) || state.restarting == Some(true));
            let exit = has_ended.then(|| Exit::Code(state.exit_code.unwrap_or_default() as i32));
            let restarts = self.container.0.restart_count.unwrap_or_default() as u32;
            activity.programs = vec![ProgramState::new("main", exit, restarts)];
        }
        for program in &mut activity.programs {
            if let Some(failure) = &mut program.failure {
                let memory = self.interior().memory().await?.clone();
                failure.stderr = self.last_complaints(&memory, &program.name).await;
            }
        }
        Ok(activity)
    }
}
