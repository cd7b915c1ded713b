//! What is down on purpose in a node.

use std::{borrow::Cow, collections::BTreeSet};

use reeve_backend::Outage;

use crate::{InstanceDesign, Listener, NodeDesign, Shortfalls, Workload};

/// The outages of one instance.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Down {
    pub is_stopped: bool,
    /// By network.
    pub links: BTreeSet<String>,
}

impl InstanceDesign {
    /// Whether its link to `network` is to carry nothing. None of a stopped instance's does.
    pub fn is_cut_from(&self, network: &str) -> bool {
        self.down.is_stopped || self.down.links.contains(network)
    }

    fn outages(&self) -> impl Iterator<Item = String> {
        let links = self.down.links.iter().map(|network| format!("the link of `{}` to `{network}` is down", self.name));
        self.down.is_stopped.then(|| format!("`{}` is stopped", self.name)).into_iter().chain(links)
    }
}

impl NodeDesign {
    pub(crate) fn take_down(&mut self, outages: &BTreeSet<Outage>, shortfalls: &mut Shortfalls<'_>) {
        for instance in self.instances.iter_mut().filter(|_| !outages.is_empty()) {
            let name = || instance.name.clone();
            let is_down =
                |network: &String| outages.contains(&Outage::Link { instance: name(), network: network.clone() });
            instance.down = Down {
                is_stopped: outages.contains(&Outage::Stopped { instance: name() }),
                links: instance.links.iter().map(|link| link.network.clone()).filter(is_down).collect(),
            };
        }
        // So that `plan` and `up` say what they leave down.
        let down: Vec<_> = self.instances.iter().flat_map(InstanceDesign::outages).collect();
        if !down.is_empty() {
            shortfalls.disclose(Outage::CONCERN, down.join(", "));
        }
        // No look can show these now, so they must get no provenance.
        let unseen = [("runtime-processes", self.workload.programs.len()), ("service-listeners", self.listeners.len())];
        if self.instances.iter().any(|instance| instance.down.is_stopped) {
            for (concern, _) in unseen.into_iter().filter(|(_, count)| *count > 0) {
                shortfalls.disclose(concern, "it is stopped");
            }
        }
    }

    /// What one instance runs: nothing, if it is stopped.
    pub fn workload_of(&self, instance: &InstanceDesign) -> Cow<'_, Workload> {
        if instance.down.is_stopped {
            return Cow::Owned(Workload { programs: Vec::new(), ..self.workload.clone() });
        }
        Cow::Borrowed(&self.workload)
    }

    pub fn listeners_of(&self, instance: &InstanceDesign) -> &[Listener] {
        if instance.down.is_stopped { &[] } else { &self.listeners }
    }

    /// The instances that are not stopped.
    pub fn running(&self) -> impl Iterator<Item = &InstanceDesign> {
        self.instances.iter().filter(|instance| !instance.down.is_stopped)
    }
}
