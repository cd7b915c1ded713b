//! One instance of a node: its pod, and all that is done in it.

mod access;
mod build;
mod channel;
mod command;
mod launch;
mod life;
mod logs;
mod placement;
mod ports;
mod shell;

pub(crate) use build::{Surroundings, build, remove_pods};
pub(crate) use command::exec;
pub(crate) use launch::is_variable;
pub(crate) use life::{observe, start};
pub(crate) use logs::{follow_logs, logs};
pub(crate) use placement::{check, place, placed, withdraw};
pub(crate) use ports::connect;
use reeve_backend::Error;
use reeve_blueprint::interior::Interior;
use tokio::sync::Mutex;

use self::shell::Shell;
use crate::{
    Result,
    lab::Lab,
    names::{INSTANCE, NODE, fitted},
    objects::{Kind, Object},
    pods::State,
};

/// The annotations that say whether a pod's image comes from the node's `source`, and whether Reeve has files in it.
const SOURCE: &str = "reeve.has-source";
const ENTERED: &str = "reeve.entered";

/// An instance whose pod exists.
pub(crate) struct Guest {
    lab: Lab,
    pod: Object,
    /// Opened at the first script, since an exec costs far more than a fork.
    shell: Mutex<Option<Shell>>,
}

impl Guest {
    pub(crate) fn new(lab: &Lab, pod: Object) -> Self {
        Self { lab: lab.clone(), pod, shell: Mutex::default() }
    }

    async fn find(lab: &Lab, instance: &str) -> Result<Option<Self>> {
        let found = lab.get(Kind::Pod, &fitted(instance)).await?;
        Ok(found.filter(|pod| pod.annotation(INSTANCE) == instance).map(|pod| Self::new(lab, pod)))
    }

    async fn expect(lab: &Lab, instance: &str) -> Result<Self> {
        Self::find(lab, instance).await?.ok_or_else(|| Error::failed(format!("the pod of `{instance}` is gone")))
    }

    /// An instance that runs, or the first of the node with that name.
    async fn named(lab: &Lab, name: &str) -> Result<Self> {
        let found = match Self::find(lab, name).await? {
            None => Self::find(lab, &format!("{name}-1")).await?.filter(|first| first.pod.annotation(NODE) == name),
            found => found,
        };
        let running = found.filter(|guest| guest.pod.state() == State::Running);
        running.ok_or_else(|| Error::not_found(format!("no node named `{name}` is running")))
    }

    fn must_run(&self) -> Result<()> {
        match self.pod.state() {
            State::Running => Ok(()),
            _ => Err(Error::failed(format!(
                "the process of `{}` has ended, so nothing can be put in it",
                self.pod.annotation(INSTANCE)
            ))
            .with_hint("give the node a `container.entrypoint`, which starts once its files are there")),
        }
    }

    fn is(&self, annotation: &str) -> bool {
        self.pod.annotation(annotation) == "true"
    }

    fn interior(&self) -> Interior<'_> {
        Interior::of(self)
    }
}

/// Whether a pod runs its image's own process. Any other is given the command that idles.
fn runs_image(pod: &Object) -> bool {
    pod.at("/spec/containers/0/command").is_null()
}
