//! An instance's network namespace.
//!
//! Most need only what the Engine does. One with rules, carried addresses, a route of its own or a link that is down
//! also has a *keeper*: a container of the tools image in the same namespace. The keeper joins the node, unless other
//! nodes share the namespace, or the node runs an image's process that must never be without its rules or addresses:
//! then the node joins the keeper, which outlives it.

use std::collections::HashMap;

use bollard::models::{ContainerCreateBody, HostConfig, NetworkingConfig};
use reeve_backend::{Interface, Progress};
use reeve_blueprint::InstanceDesign;

use super::{Node, sharing};
use crate::{
    Difference, Result,
    lab::{Container, INSTANCE, Lab, SHAPE, digest_of},
    networks::{self, Plug, Wire},
    wiring::{self, Sight, Wiring},
};

/// The shape of a keeper that owns the namespace.
const OWNER: &str = "owner";

pub(super) struct Namespace<'a> {
    lab: &'a Lab,
    node: &'a Node<'a>,
    instance: &'a InstanceDesign,
    plugs: Vec<Plug>,
}

/// A node that starts again gets a new namespace, which its keeper is not in.
pub(super) fn incarnation(container: &Container) -> String {
    digest_of(&(container.id(), container.state().started_at))
}

pub(super) fn keeper_name(instance: &str) -> String {
    format!("{instance}.Keeper")
}

pub(super) fn is_lodger(container: &Container) -> bool {
    container
        .0
        .host_config
        .as_ref()
        .and_then(|host| host.network_mode.as_ref())
        .is_some_and(|it| it.starts_with("container:"))
}

impl<'a> Namespace<'a> {
    /// Fails with a few words if one of its networks is not there.
    pub(super) fn of(
        lab: &'a Lab,
        node: &'a Node<'a>,
        instance: &'a InstanceDesign,
        wires: &[Wire],
    ) -> Result<Self, String> {
        let plugs = instance.links.iter().map(|link| {
            let wire = networks::named(lab, wires, &link.network);
            Ok(Plug::new(wire.ok_or(format!("the network `{}` is gone", link.network))?, Some(link.address.addr())))
        });
        Ok(Self { lab, node, instance, plugs: plugs.collect::<Result<_, String>>()? })
    }

    pub(super) fn is_carried(&self) -> bool {
        self.plugs.iter().any(|plug| plug.wire.is_carried)
    }

    fn needs_keeper(&self) -> bool {
        self.is_carried()
            || self.node.design.rules.is_some()
            || self.node.own.part.links.steered
            || !self.instance.down.links.is_empty()
    }

    fn keeper_name(&self) -> String {
        keeper_name(&self.instance.name)
    }

    fn wiring(&self) -> (Wiring, String) {
        let links = &self.instance.links;
        let gateway = links.first().filter(|link| !self.instance.is_cut_from(&link.network)).map(|link| link.gateway);
        let mut wiring = Wiring { addresses: Vec::new(), down: Vec::new(), gateway };
        for (plug, link) in self.plugs.iter().zip(links) {
            if self.instance.is_cut_from(&link.network) {
                wiring.down.push(plug.wire.name.clone());
            } else {
                wiring.addresses.push((plug.wire.name.clone(), link.address));
            }
        }
        (wiring, wiring::script(&self.node.design.rules.clone().unwrap_or_default()))
    }

    async fn keeper_body(&self, shape: &str, host: HostConfig) -> Result<ContainerCreateBody> {
        let image = self.lab.engine.images.tools(&self.lab.shared()?.tools, &Progress::default()).await?;
        let labels = [(INSTANCE, self.instance.name.as_str()), (SHAPE, shape)];
        let labels = Some(self.lab.labels("keeper", Some(&self.node.design.resource), &labels));
        Ok(ContainerCreateBody { labels, ..wiring::tools_container(&image, host) })
    }

    async fn remove_keeper(&self) -> Result<()> {
        match self.lab.container(&self.keeper_name()).await? {
            Some(keeper) => self.lab.remove(keeper.id()).await,
            None => Ok(()),
        }
    }

    /// Gives a new node's container its namespace: one of its own, or that of a keeper which this makes.
    pub(super) async fn join(&self, mut body: ContainerCreateBody) -> Result<ContainerCreateBody> {
        if let Some(joined) = &self.node.own.part.joins {
            return sharing::join(self.lab, &joined.owner, body).await;
        }
        let mut host = body.host_config.take().unwrap_or_default();
        let names = self.instance.view.hosts_file(&self.lab.shared()?.hosts);
        // The first two lines are for loopback, which the Engine writes itself.
        let names = names.lines().skip(2).filter_map(|line| line.split_once('\t'));
        let names = names.flat_map(|(address, names)| names.split(' ').map(move |name| format!("{name}:{address}")));
        let names: Vec<_> = names.collect();
        let first = self.plugs.first();
        // With no way out, a lookup is sent to the node itself, and fails at once.
        let nowhere = (!self.node.own.part.links.has_way_out).then(|| vec!["127.0.0.1".to_owned()]);
        let off = ["ip_forward", "conf.all.rp_filter", "conf.default.rp_filter"];
        let networking = |host: &mut HostConfig, rest: HostConfig| HostConfig {
            network_mode: Some(first.map_or("none".into(), |plug| plug.wire.name.clone())),
            extra_hosts: Some(names),
            dns: host.dns.take().or(nowhere),
            dns_options: host.dns_options.take(),
            dns_search: host.dns_search.take(),
            sysctls: Some(off.map(|key| (format!("net.ipv4.{key}"), "0".to_owned())).into()),
            ..rest
        };
        let endpoints = first.map(|plug| HashMap::from([(plug.wire.name.clone(), plug.settings(true))]));
        let networking_config = Some(NetworkingConfig { endpoints_config: endpoints });
        let hostname = host.uts_mode.is_none().then(|| self.instance.shape.hostname.clone());

        self.remove_keeper().await?;
        let is_guarded = self.node.own.has_main && (self.is_carried() || self.node.design.rules.is_some());
        if !is_guarded && !self.node.own.part.is_joined {
            let rest = host.clone();
            return Ok(ContainerCreateBody {
                host_config: Some(networking(&mut host, rest)),
                hostname,
                networking_config,
                ..body
            });
        }
        let keeper = self.keeper_body(OWNER, networking(&mut host, HostConfig::default())).await?;
        let keeper = ContainerCreateBody { hostname, domainname: body.domainname.take(), networking_config, ..keeper };
        self.lab.create(&self.keeper_name(), keeper).await?;
        host.network_mode = Some(format!("container:{}", self.lab.name(&self.keeper_name())));
        Ok(ContainerCreateBody { host_config: Some(host), ..body })
    }

    /// Brings the links, addresses and rules into line, and starts the node's container if it `runs`.
    pub(super) async fn converge(&self, container: Container, runs: bool) -> Result<Container> {
        let (lab, name, keeper_name) = (self.lab, &self.instance.name, self.keeper_name());
        if let Some(joined) = &self.node.own.part.joins {
            let container = sharing::rejoin(lab, &joined.owner, name, container).await?;
            return if runs { lab.start(name, container).await } else { Ok(container) };
        }
        if is_lodger(&container) {
            let keeper = lab.container(&keeper_name).await?.ok_or_else(|| {
                reeve_backend::Error::failed(format!("the keeper of `{name}` is gone"))
                    .with_hint(format!("make the node anew with `reeve reset {name}`"))
            })?;
            let is_stranded = !keeper.is_running() && container.is_running();
            let keeper = self.link(&keeper_name, keeper, true).await?;
            self.wire(&keeper, &keeper).await?;
            if is_stranded {
                lab.docker()
                    .restart_container(container.id(), None)
                    .await
                    .map_err(|_| reeve_backend::Error::failed(format!("cannot restart `{name}`")))?;
            }
            return if runs { lab.start(name, container).await } else { Ok(container) };
        }
        let container = self.link(name, container, runs).await?;
        if !container.is_running() {
            return Ok(container);
        }
        let shape = incarnation(&container);
        let keeper = lab.container(&keeper_name).await?;
        let keeper = match keeper.filter(|keeper| keeper.is_running() && keeper.label(SHAPE) == shape) {
            // One that is no longer needed stays, to take its rules away and to show that they are gone.
            Some(keeper) => keeper,
            None if !self.needs_keeper() => return self.remove_keeper().await.map(|()| container),
            None => {
                self.remove_keeper().await?;
                let host =
                    HostConfig { network_mode: Some(format!("container:{}", container.id())), ..Default::default() };
                let keeper = lab.create(&keeper_name, self.keeper_body(&shape, host).await?).await?;
                lab.start(&keeper_name, keeper).await?
            }
        };
        self.wire(&keeper, &container).await?;
        Ok(container)
    }

    /// The Engine numbers links in the order in which a running container gets them, and else in any order.
    async fn link(&self, name: &str, mut owner: Container, runs: bool) -> Result<Container> {
        let idles = runs && (!self.node.own.has_main || self.node.own.is_gated() || owner.label(SHAPE) == OWNER);
        if !owner.is_running() {
            let before_start = if idles { &self.plugs[..self.plugs.len().min(1)] } else { &self.plugs };
            networks::connect(self.lab, &owner, before_start).await?;
            if !runs {
                return Ok(owner);
            }
            owner = self.lab.start(name, owner).await?;
        }
        if owner.is_running() && networks::connect(self.lab, &owner, &self.plugs).await? {
            return self.lab.again(name).await;
        }
        Ok(owner)
    }

    async fn wire(&self, keeper: &Container, owner: &Container) -> Result<()> {
        let (wiring, rules) = self.wiring();
        Sight::take(self.lab, keeper, owner).await?.mend(self.lab, keeper, &wiring, &rules, &digest_of(&rules)).await
    }

    /// The addresses that a running node has, and how its namespace differs.
    pub(super) async fn look(&self, container: &Container) -> Result<(Vec<Interface>, Difference)> {
        if let Some(joined) = &self.node.own.part.joins {
            let difference = sharing::difference(self.lab, &joined.owner, container).await?;
            let links = joined.links.iter().filter(|_| difference.is_none());
            return Ok((links.map(|link| Interface::new(&link.network, link.address.addr())).collect(), difference));
        }
        let is_kept = is_lodger(container) || self.needs_keeper();
        let keeper = if is_kept { self.lab.container(&self.keeper_name()).await? } else { None };
        let keeper = keeper.filter(|it| it.is_running() && [OWNER, &incarnation(container)].contains(&it.label(SHAPE)));
        let owner = keeper.as_ref().filter(|_| is_lodger(container)).unwrap_or(container);
        let endpoints = owner.endpoints();
        let sight = match &keeper {
            Some(keeper) => Some(Sight::take(self.lab, keeper, owner).await?),
            None => None,
        };
        let (mut interfaces, mut difference) = (Vec::new(), None);
        for (plug, link) in self.plugs.iter().zip(&self.instance.links) {
            let is_linked = endpoints.get(&plug.wire.name).is_some_and(|endpoint| plug.is_met_by(endpoint));
            let is_addressed = sight.as_ref().map_or(!plug.wire.is_carried, |it| it.has(&plug.wire.name, link.address));
            if is_linked && (is_addressed || self.instance.is_cut_from(&link.network)) {
                interfaces.push(Interface::new(&link.network, link.address.addr()));
            } else {
                difference = Some(format!("its link to `{}` is gone", link.network));
            }
        }
        let (wiring, rules) = self.wiring();
        let stray = (endpoints.keys().filter(|network| *network != "none").count() > self.plugs.len())
            .then(|| "it has a link that the scenario does not give it".to_owned());
        let inside = match sight {
            Some(sight) => sight.difference(&wiring, &digest_of(&rules)),
            None => is_kept.then(|| "the container that keeps its addresses and rules is not running".to_owned()),
        };
        Ok((interfaces, difference.or(stray).or(inside)))
    }
}
