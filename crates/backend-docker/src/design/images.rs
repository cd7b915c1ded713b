//! The image of each node, and whether it is what the node says.

use std::collections::{BTreeMap, HashMap};

use bollard::models::ImageInspect;
use reeve_backend::{Address, PlannedNode, Wanted};
use reeve_blueprint::{Database, Shortfalls, Survey, System, is_reference};

use crate::{
    Result,
    images::Inside,
    lab::Lab,
    recipe::{Recipe, Terms},
    settings::Settings,
};

/// By node. An image that has not been pulled is known only by its name.
pub(super) struct Catalogue(BTreeMap<Address, Known>);

struct Known {
    reference: String,
    is_built: bool,
    image: Option<ImageInspect>,
    inside: Option<Inside>,
}

/// Reading an image's files takes a container, so it is done only for a node that makes a claim about them.
fn has_claims(planned: &PlannedNode) -> bool {
    let runtime = planned.runtime();
    let processes = runtime.iter().flat_map(|it| &it.processes).flat_map(|it| [&it.user, &it.group]);
    let owners =
        runtime.iter().flat_map(|it| &it.filesystem_inventory).flat_map(|it| [&it.owner_user, &it.owner_group]);
    let mut names = planned.node.roles.values().map(|role| &role.username).chain(processes).chain(owners);
    planned.node.os_distribution.is_some() || names.any(|name| !["", "root"].contains(&name.as_str()))
}

impl Catalogue {
    pub(super) async fn of(lab: &Lab, planned: &[PlannedNode], wanted: &[Wanted], settings: &Settings) -> Result<Self> {
        let contexts = wanted.iter().filter_map(|it| Some((&it.resource.address, it.inputs.build.as_ref()?)));
        let contexts: HashMap<_, _> = contexts.collect();
        let (mut found, mut known) = (HashMap::new(), BTreeMap::new());
        for node in planned.iter().filter(|each| !each.node.is_switch()) {
            let source = node.node.source.as_ref();
            let is_to_build = source.is_some_and(|it| it.build.is_some() && settings.images.mapped(it).is_none());
            let built = contexts.get(&node.address).filter(|_| is_to_build).map(|context| {
                let terms = &Terms::of(node, &mut Shortfalls::new(&node.address, &mut Vec::new()));
                Recipe { context, terms }.tag()
            });
            let (is_built, reference) = (built.is_some(), built.unwrap_or_else(|| settings.images.of(source)));
            if is_reference(&reference) && !found.contains_key(&reference) {
                found.insert(reference.clone(), lab.engine.images.find(&reference).await?);
            }
            let image = found.get(&reference).cloned().flatten();
            let inside = match image.as_ref().and_then(|image| image.id.as_ref()).filter(|_| has_claims(node)) {
                Some(id) => Some(lab.engine.images.inside(lab, id).await?),
                None => None,
            };
            known.insert(node.address.clone(), Known { reference, is_built, image, inside });
        }
        Ok(Self(known))
    }

    pub(super) fn databases(&self) -> HashMap<Address, Database> {
        self.0
            .iter()
            .filter_map(|(node, known)| Some((node.clone(), known.inside.as_ref()?.database.clone())))
            .collect()
    }

    pub(super) fn builds(&self, node: &Address) -> bool {
        self.0.get(node).is_some_and(|known| known.is_built)
    }

    pub(super) fn refuse_bad_names(&self, survey: &mut Survey<'_>) {
        for (node, Known { reference, .. }) in &self.0 {
            survey.check_image_name(node, reference);
        }
    }

    /// Refuses what the image contradicts. Returns its name, its id and its digest.
    pub(super) fn review(
        &self,
        planned: &PlannedNode,
        shortfalls: &mut Shortfalls<'_>,
    ) -> (String, Option<String>, Option<String>) {
        let Some(Known { reference, is_built, image, inside }) = self.0.get(&planned.address) else {
            return Default::default();
        };
        let node = &planned.node;
        if *is_built {
            Terms::of(planned, shortfalls);
        } else if node.source.as_ref().is_some_and(|source| source.build.is_some()) {
            let reason = "it only describes the image, which is mapped or has no Dockerfile in the scenario's folder";
            shortfalls.disclose("source.build", reason);
        }
        if let Some((authored, inside)) = node.os_distribution.as_ref().zip(inside.as_ref()) {
            let System { distribution, version } = System::read(&inside.os_release);
            if distribution != authored.as_str() || !(node.os_version.is_empty() || node.os_version == version) {
                shortfalls.refuse("operating-system", format!("the image {reference} is {distribution} {version}"));
            }
        }
        let architecture = image.as_ref().and_then(|image| image.architecture.as_deref()).map(|word| match word {
            "amd64" => "x86_64",
            "arm64" => "aarch64",
            other => other,
        });
        if let Some((_, built_for)) = node.architecture.as_ref().zip(architecture).filter(|(it, is)| it.as_str() != *is)
        {
            shortfalls.refuse("node-architecture", format!("the image {reference} is for {built_for}"));
        }
        // A built image's name says all, and is known before the build, so the binding is the same after it.
        let image = image.as_ref().filter(|_| !is_built);
        let digest = image.as_ref().and_then(|image| image.repo_digests.as_ref()?.first().cloned());
        (reference.clone(), image.as_ref().and_then(|image| image.id.clone()), digest)
    }
}
