//! Starting a node, and looking at it.

use reeve_backend::{Error, Exit, Instance, Observed, Presence, ProcessState, Progress, Realized, Service};
use reeve_blueprint::{
    Activity, Failure, InstanceDesign, Listener, Ownership, ProgramState, Workload, await_ready, configured, evidence,
    interior::{Files, Held},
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

/// Returns what is seen once the node is ready, and never what was merely asked for.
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
    match observe(lab, node, &wires).await?.presence {
        Presence::Present(realized) => Ok(realized),
        Presence::Absent => Err(Error::failed("the node ended as soon as it had started")),
        Presence::Different(how) | Presence::Unknown(how) => {
            Err(Error::failed(format!("the node is not ready: {how}")))
        }
    }
}

pub(crate) async fn observe(lab: &Lab, node: &Node<'_>, wires: &[Wire]) -> Result<Observed> {
    let (mut instances, mut difference, mut os_release) = (Vec::new(), None, None);
    let is_one = node.design.instances.len() == 1;
    for design in &node.design.instances {
        let Some(guest) = Guest::find(lab, &design.name).await? else {
            difference = difference.or(Some(format!("{} is gone", design.name)));
            continue;
        };
        if node.is_orphan(lab, &guest.container).await? {
            continue;
        }
        let (mut instance, how) = guest.look(node, design, wires).await?;
        if node.design.instances.first().is_some_and(|first| first.name == design.name) {
            instance.ports = router::published(lab, &node.own.part.ports).await?;
        }
        difference = difference.or(how.map(|how| if is_one { how } else { format!("in {}, {how}", design.name) }));
        instances.push(instance);
        if node.own.names_system && os_release.is_none() {
            os_release = Some(guest.text("/etc/os-release").await?);
        }
    }
    let mut observed = Observed::from(match difference {
        _ if instances.is_empty() => Presence::Absent,
        Some(how) => Presence::Different(how),
        None => {
            // The container's shape, which was just compared, is the digest of these settings.
            let outside = configured(configured_concerns().filter(|_| !node.design.concerns.is_empty()));
            let inside = evidence(node.design.concerns.iter().copied(), os_release.as_deref());
            Presence::Present(inside.then(outside))
        }
    });
    observed.instances = instances;
    Ok(observed)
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
        let has_sockets = !wanted.listeners.is_empty() || !wanted.services.is_empty();
        let Activity { programs, sockets, .. } = match self.activity(has_sockets).await {
            // Services are only shown, which an image with no shell must not make a fault.
            Err(_) if self.has_main() && wanted.listeners.is_empty() => self.activity(false).await?,
            activity => activity?,
        };
        instance.processes = programs.iter().map(|it| ProcessState::new(&it.name, it.exit, it.restarts)).collect();
        let service = |it: &Listener| Some(Service::new(&it.name, it.port()?, it.is_among(&sockets)));
        instance.services = wanted.services.iter().filter_map(service).collect();

        let failed = programs.iter().find_map(|it| Some((&it.name, it.exit.filter(|exit| *exit != Exit::SUCCESS)?)));
        let mut difference = failed.map(|(name, exit)| format!("{name} {exit}"));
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
        } else if !self.has_main() || programs.iter().all(|main| main.exit.is_none()) {
            difference = Some("its container is not running".into());
        }
        let closed = wanted.listeners_of(design).iter().find(|listener| !listener.is_among(&sockets));
        difference = difference.or(closed.map(|it| format!("{} does not listen on {it}", it.name)));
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
            let failure = exit.filter(|exit| *exit != Exit::SUCCESS).map(|exit| Failure { exit, stderr: Vec::new() });
            let restarts = self.container.0.restart_count.unwrap_or_default() as u32;
            activity.programs = vec![ProgramState { name: "main".into(), exit, restarts, fresh: true, failure }];
        }
        for program in &mut activity.programs {
            if let Some(failure) = &mut program.failure {
                let memory = self.interior().memory().await?.clone();
                failure.stderr = self.last_complaints(&memory, &program.name).await?;
            }
        }
        Ok(activity)
    }
}
