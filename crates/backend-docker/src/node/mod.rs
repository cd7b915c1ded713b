//! One instance of a node: its container, and all that is done in it.

mod access;
mod command;
mod container;
mod deliveries;
mod files;
mod keeper;
mod life;
mod logs;
mod placement;
mod ports;
mod rlimits;
mod sharing;

pub(crate) use command::{exec, run_script};
pub(crate) use container::{build, delete, image, tell_names, volume_name};
pub(crate) use files::Archives;
pub(crate) use life::{observe, start};
pub(crate) use logs::{follow_logs, logs};
pub(crate) use placement::{check, place, placed, withdraw};
pub(crate) use ports::connect;
use reeve_backend::{BuildContext, Error, Intent, layout::is_host_name};
use reeve_blueprint::{NodeDesign, interior::Interior};

use crate::{
    Result,
    design::ContainerDesign,
    lab::{Container, INSTANCE, Lab, NODE, ROLE},
};

/// The role of an instance's own container, and a label that says whether it runs its image's process.
const NODE_ROLE: &str = "node";
const MAIN: &str = "reeve.main";

/// A node's whole design.
pub(crate) struct Node<'a> {
    intent: &'a Intent,
    design: &'a NodeDesign,
    own: ContainerDesign,
    context: Option<&'a BuildContext>,
}

impl<'a> Node<'a> {
    pub(crate) fn new(intent: &'a Intent, design: &'a NodeDesign) -> Result<Self> {
        Ok(Self { intent, design, own: ContainerDesign::of(intent, design)?, context: intent.inputs.build.as_ref() })
    }

    /// Whether its container's settings are all there is to it. Looking inside one takes the Engine a mount.
    fn is_only_its_image(&self) -> bool {
        let Self { design, own, .. } = self;
        own.has_main && own.part.is_bare && design.environment.is_empty() && design.deliveries.is_empty()
    }

    async fn is_orphan(&self, lab: &Lab, container: &Container) -> Result<bool> {
        let Some(joined) = &self.own.part.joins else { return Ok(false) };
        sharing::is_orphan(lab, &joined.owner, container).await
    }
}

/// An instance whose container exists.
struct Guest<'a> {
    lab: &'a Lab,
    container: Container,
}

impl<'a> Guest<'a> {
    async fn find(lab: &'a Lab, instance: &str) -> Result<Option<Self>> {
        // The name may be a client's, and goes into the path of a request.
        let found = if is_host_name(instance) { lab.container(instance).await? } else { None };
        Ok(found.filter(|container| container.label(ROLE) == NODE_ROLE).map(|container| Self { lab, container }))
    }

    async fn expect(lab: &'a Lab, instance: &str) -> Result<Self> {
        Self::find(lab, instance).await?.ok_or_else(|| Error::failed(format!("the container of `{instance}` is gone")))
    }

    /// An instance, or the first of the node with that name.
    async fn named(lab: &'a Lab, name: &str) -> Result<Self> {
        let found = match Self::find(lab, name).await? {
            None => Self::find(lab, &format!("{name}-1")).await?.filter(|first| first.container.label(NODE) == name),
            found => found,
        };
        found.ok_or_else(|| Error::not_found(format!("no node named `{name}` is running")))
    }

    fn name(&self) -> &str {
        self.container.label(INSTANCE)
    }

    fn must_run(&self) -> Result<()> {
        let stopped = || Error::not_found(format!("`{}` is not running", self.name()));
        self.container.is_running().then_some(()).ok_or_else(stopped)
    }

    fn has_main(&self) -> bool {
        self.container.label(MAIN) == "true"
    }

    fn interior(&self) -> Interior<'_> {
        Interior::of(self)
    }
}
