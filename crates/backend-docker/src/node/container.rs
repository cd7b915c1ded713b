//! Making and removing a node's containers.

use std::collections::HashMap;

use bollard::models::{
    ContainerCreateBody, ContainerUpdateBody, HostConfig, ImageInspect, Mount, MountType, MountVolumeOptions,
    RestartPolicy, RestartPolicyNameEnum,
};
use futures_util::{StreamExt, TryStreamExt, stream};
use reeve_backend::{Address, Error, Progress};
use reeve_blueprint::{
    InstanceDesign, MountSource, Restart,
    interior::{IDLE, OWN_DIRECTORY},
};

use super::{Guest, MAIN, NODE_ROLE, Node, deliveries, keeper::Namespace, run_script};
use crate::{
    Difference, Result,
    backend::AT_ONCE,
    design::Shared,
    engine::Answer,
    images::Purpose,
    lab::{ADDRESS, Container, INSTANCE, Lab, NODE, ROLE, SHAPE, digest_of, label},
    networks::{self, Wire},
    recipe::Recipe,
    volumes,
};

/// Holds an image's process back until its features have run.
const GATE: [&str; 4] = ["/bin/sh", "-c", r#"until [ -e /.reeve/go ]; do sleep 0.1; done; exec "$@""#, "gate"];

pub(crate) fn volume_name(lab: &Lab, resource: &Address) -> String {
    lab.name(resource.as_str().splitn(3, '.').last().unwrap_or_default())
}

/// Builds or pulls it, unless the Engine has it.
pub(crate) async fn image(lab: &Lab, node: &Node<'_>, progress: &Progress) -> Result<ImageInspect> {
    if let Some(context) = node.context.filter(|_| node.own.part.is_built) {
        let recipe = Recipe { context, terms: &node.own.build_terms };
        lab.engine.images.build_recipe(&node.own.part.image, recipe, progress).await?;
    }
    let has_source = reeve_backend::planned_node(&node.intent.resource)?.node.source.is_some();
    let purpose = if has_source { Purpose::Source } else { Purpose::Default };
    lab.engine.images.obtain(&node.own.part.image, purpose, progress).await
}

pub(crate) async fn build(lab: &Lab, node: &Node<'_>, progress: &Progress) -> Result<()> {
    let image = image(lab, node, progress).await?;
    let keep: Vec<_> = node.design.instances.iter().map(|instance| instance.name.as_str()).collect();
    delete(lab, &node.design.resource, &keep).await?;
    let wires = networks::all(lab).await?;
    let building: Vec<_> = node.design.instances.iter().map(|it| node.build(lab, it, &image, &wires)).collect();
    stream::iter(building).buffer_unordered(AT_ONCE).try_collect().await
}

/// Removes a node's containers, but for those of the instances in `keep`.
pub(crate) async fn delete(lab: &Lab, resource: &Address, keep: &[&str]) -> Result<()> {
    let mut doomed = lab.containers(&[(ADDRESS, resource.as_str())]).await?;
    doomed.retain(|container| !keep.contains(&label(&container.labels, INSTANCE)));
    let removals: Vec<_> = doomed.iter().filter_map(|it| it.id.as_deref()).map(|id| lab.remove(id)).collect();
    stream::iter(removals).buffer_unordered(AT_ONCE).try_collect::<()>().await?;
    deliveries::remove_volumes(lab, &doomed).await?;
    volumes::sweep(lab).await
}

/// Gives every running node the table of names, if it has changed. Returns the table's digest.
pub(crate) async fn tell_names(lab: &Lab, shared: &Shared) -> Result<String> {
    let names = digest_of(&(&shared.hosts, &shared.views));
    if lab.record().names != names {
        let nodes = lab.containers(&[(ROLE, NODE_ROLE)]).await?;
        let telling =
            nodes.iter().filter_map(|it| Some(tell(lab, shared, it.id.as_deref()?, label(&it.labels, INSTANCE))));
        stream::iter(telling.collect::<Vec<_>>()).for_each_concurrent(AT_ONCE, |told| told).await;
    }
    Ok(names)
}

/// A node that is stopped, or has no shell, keeps the names that it was made with.
pub(super) async fn tell(lab: &Lab, shared: &Shared, container: &str, instance: &str) {
    if let Some(text) = shared.views.get(instance).map(|view| view.hosts_file(&shared.hosts)) {
        let _ = run_script(lab, container, "write /etc/hosts", "cat >/etc/hosts", &[], text.as_bytes()).await;
    }
}

impl Node<'_> {
    async fn build(&self, lab: &Lab, instance: &InstanceDesign, image: &ImageInspect, wires: &[Wire]) -> Result<()> {
        let (name, shared) = (&instance.name, lab.shared()?);
        let namespace = Namespace::of(lab, self, instance, wires).map_err(Error::failed)?;
        let (container, is_new) = match lab.container(name).await? {
            Some(container) if self.is_orphan(lab, &container).await? => {
                lab.remove(container.id()).await?;
                (self.create(lab, instance, image, &namespace).await?, true)
            }
            Some(container) if container.label(SHAPE) != self.shape(instance) => {
                let message = format!("the container of `{name}` was made with other settings");
                return Err(Error::failed(message).with_hint(format!("make it anew with `reeve reset {name}`")));
            }
            Some(container) => (container, false),
            None => (self.create(lab, instance, image, &namespace).await?, true),
        };
        if self.limits_difference(lab, &container).await?.is_some() {
            lab.docker()
                .update_container(container.id(), self.limits(lab).await?)
                .await
                .doing("set a node's limits")?;
        }
        let was_running = container.is_running();
        // An image's own process starts only once its files are there.
        let idles = !self.own.has_main || self.own.is_gated();
        let runs = was_running || (idles && (is_new || !instance.down.is_stopped));
        let container = namespace.converge(container, runs).await?;
        if container.is_running() && !was_running && (!is_new || namespace.is_carried()) {
            tell(lab, &shared, container.id(), name).await;
        }
        Guest { lab, container }.interior().furnish(self.design).await
    }

    pub(super) fn shape(&self, instance: &InstanceDesign) -> String {
        digest_of(&(self.own.shape(), &instance.shape))
    }

    async fn create(
        &self,
        lab: &Lab,
        instance: &InstanceDesign,
        image: &ImageInspect,
        namespace: &Namespace<'_>,
    ) -> Result<Container> {
        let mut body = self.own.body.clone();
        let limits = self.limits(lab).await?;
        let mut host = HostConfig {
            memory: limits.memory,
            memory_swap: limits.memory_swap,
            nano_cpus: limits.nano_cpus,
            pids_limit: limits.pids_limit,
            restart_policy: limits.restart_policy,
            ..body.host_config.take().unwrap_or_default()
        };
        self.mount(lab, instance, &mut host);
        let has_main = self.set_process(image, &mut body);
        let (name, shape, main) = (instance.name.as_str(), self.shape(instance), self.own.has_main.to_string());
        let labels = [(NODE, self.design.name.as_str()), (INSTANCE, name), (SHAPE, &shape), (MAIN, &main)];
        let body = ContainerCreateBody {
            // The id is what was planned, and the name is what `docker ps` shows.
            image: Some(self.own.part.image.clone()),
            // An image whose process is a shell would otherwise end at once.
            open_stdin: Some(has_main),
            labels: Some(lab.labels(NODE_ROLE, Some(&self.design.resource), &labels)),
            host_config: Some(host),
            ..body
        };
        let container = lab.create(name, namespace.join(body).await?).await?;
        lab.common.memories.begin(container.id()).await;
        Ok(container)
    }

    /// Returns whether the container runs a process of the image's or the scenario's, and does not just idle.
    fn set_process(&self, image: &ImageInspect, body: &mut ContainerCreateBody) -> bool {
        let config = image.config.clone().unwrap_or_default();
        // An entrypoint that is given takes the place of the image's command too.
        let cmd = body.cmd.clone().or(config.cmd.filter(|_| body.entrypoint.is_none())).unwrap_or_default();
        let argv = [body.entrypoint.clone().or(config.entrypoint).unwrap_or_default(), cmd].concat();
        let has_main = self.own.has_main && !argv.is_empty();
        if !has_main {
            (body.entrypoint, body.user) = (Some(IDLE.map(str::to_owned).into()), Some("0".into()));
        } else if self.own.is_gated() {
            (body.entrypoint, body.cmd) = (Some(GATE.map(str::to_owned).into()), Some(argv));
        }
        has_main
    }

    fn mount(&self, lab: &Lab, instance: &InstanceDesign, host: &mut HostConfig) {
        let (mut mounts, mut in_memory) = (host.mounts.take().unwrap_or_default(), HashMap::new());
        let volume = |source, target: &str, read_only| Mount {
            typ: Some(MountType::VOLUME),
            source,
            target: Some(target.to_owned()),
            read_only: Some(read_only),
            ..Default::default()
        };
        // The Engine makes these itself. They are the environment's own, whatever the scenario calls them.
        for mount in mounts.iter_mut().filter(|mount| mount.typ == Some(MountType::VOLUME)) {
            mount.source = mount.source.as_ref().map(|source| lab.name(&format!("Mount-{:.16}", digest_of(source))));
            let labels = Some(lab.labels("mount", None, &[]));
            mount.volume_options = Some(MountVolumeOptions { labels, ..Default::default() });
        }
        for it in &instance.shape.mounts {
            match &it.source {
                MountSource::Volume(resource) => {
                    mounts.retain(|mount| mount.target.as_ref() != Some(&it.target));
                    mounts.push(volume(Some(volume_name(lab, resource)), &it.target, it.read_only));
                }
                MountSource::Artifact => {
                    let (labels, no_copy) = (Some(lab.labels("mount", None, &[])), Some(true));
                    let volume_options = Some(MountVolumeOptions { labels, no_copy, ..Default::default() });
                    let name = deliveries::volume_name(lab, &instance.name, &it.target, &self.design.deliveries);
                    mounts.push(Mount { volume_options, ..volume(Some(name), &it.target, true) });
                }
                MountSource::Tmpfs { options } => {
                    let usual = ["exec", if it.read_only { "ro" } else { "rw" }].map(str::to_owned);
                    in_memory.insert(it.target.clone(), [&usual[..], options].concat().join(","));
                }
            }
        }
        mounts.extend((host.readonly_rootfs == Some(true)).then(|| volume(None, OWN_DIRECTORY, false)));
        (host.mounts, host.tmpfs) = (Some(mounts), Some(in_memory));
    }

    /// What the Engine can change in place. It leaves out what its host cannot give, which the plan disclosed.
    async fn limits(&self, lab: &Lab) -> Result<ContainerUpdateBody> {
        let (limits, engine) = (self.own.limits, lab.engine.abilities(self.own.limits).await?);
        let given = |limit: Option<i64>, is_offered: Option<bool>| limit.filter(|_| is_offered == Some(true));
        let memory = given(limits.memory_bytes, engine.memory_limit);
        let policy = match self.design.workload.restart {
            Restart::Always if self.own.has_main => RestartPolicyNameEnum::UNLESS_STOPPED,
            Restart::OnFailure if self.own.has_main => RestartPolicyNameEnum::ON_FAILURE,
            _ => RestartPolicyNameEnum::NO,
        };
        let all_cpus = engine.ncpu.unwrap_or(1) * 1_000_000_000;
        Ok(ContainerUpdateBody {
            memory,
            memory_swap: given(memory.map(|it| limits.memory_and_swap_bytes.unwrap_or(it).max(it)), engine.swap_limit),
            // The Engine refuses a limit above what its host has, which is kept anyway.
            nano_cpus: given(limits.nano_cpus.map(|cpus| cpus.min(all_cpus)), engine.cpu_cfs_quota),
            pids_limit: given(limits.pids, engine.pids_limit),
            restart_policy: Some(RestartPolicy { name: Some(policy), maximum_retry_count: Some(0) }),
            ..Default::default()
        })
    }

    pub(super) async fn limits_difference(&self, lab: &Lab, container: &Container) -> Result<Difference> {
        let (wanted, host) = (self.limits(lab).await?, container.0.host_config.clone().unwrap_or_default());
        let pairs = [
            (wanted.memory, host.memory),
            (wanted.memory_swap, host.memory_swap),
            (wanted.nano_cpus, host.nano_cpus),
            (wanted.pids_limit, host.pids_limit),
        ];
        let differs = pairs.iter().any(|(wanted, seen)| wanted.is_some() && wanted != seen);
        Ok((differs || wanted.restart_policy != host.restart_policy)
            .then(|| "its limits or restart policy differ".into()))
    }
}
