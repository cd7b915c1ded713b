//! What a node mounts, as its pod's volumes.

use std::collections::BTreeMap;

use reeve_backend::{PlannedNode, model::runtime::MountSourceKind};
use reeve_blueprint::{Bind, MountSource, Privilege, Shortfalls, is_read_only};
use serde_json::{Value, json};

use super::{Node, pod::settings};
use crate::{names::object_of, objects::merged};

impl Node<'_> {
    /// The pod's volumes, the node's mounts, and the writer's.
    pub(super) fn volumes(
        &self,
        planned: &PlannedNode,
        shortfalls: &mut Shortfalls<'_>,
    ) -> (Vec<Value>, Vec<Value>, Vec<Value>) {
        const CONCERN: &str = "runtime-mounts";
        let in_memory = |size: Option<String>| json!({ "emptyDir": { "medium": "Memory", "sizeLimit": size } });
        let (mut all, mut behind) = (BTreeMap::new(), Vec::new());
        for runtime in planned.runtime().iter() {
            for it in Bind::all_of(runtime, shortfalls)
                .into_iter()
                .filter(|_| self.part.allowed.contains(&Privilege::HostMounts))
            {
                all.insert(it.target, (json!({ "hostPath": { "path": it.source } }), it.read_only));
            }
            for it in runtime.mounts.iter().filter(|it| it.source_kind == MountSourceKind::Volume) {
                let Some(target) = shortfalls.mount_point(CONCERN, &it.target) else { continue };
                if self.design.instances.iter().take(1).flat_map(|it| &it.shape.mounts).all(|it| it.target != target) {
                    shortfalls
                        .disclose(CONCERN, format!("{target:?} starts empty, is one pod's own, and goes with it"));
                }
                all.insert(target, (json!({ "emptyDir": {} }), is_read_only(it)));
            }
        }
        if let Some(bytes) = settings(planned).and_then(|it| it.shm_size.as_ref()?.value()) {
            all.insert("/dev/shm".into(), (in_memory(Some(bytes.to_string())), false));
        }
        for mount in self.design.instances.iter().take(1).flat_map(|it| &it.shape.mounts) {
            let source = match &mount.source {
                MountSource::Volume(volume) => json!({ "persistentVolumeClaim": { "claimName": object_of(volume) } }),
                MountSource::Artifact => {
                    behind.push(&mount.target);
                    in_memory(None)
                }
                MountSource::Tmpfs { options } => {
                    if options.iter().any(|option| !option.starts_with("size=")) {
                        shortfalls
                            .disclose(CONCERN, format!("of the options of {:?}, only `size` applies", mount.target));
                    }
                    let size = options.iter().find_map(|option| option.strip_prefix("size=")).map(str::to_uppercase);
                    in_memory(size.map(|size| if size.ends_with(['K', 'M', 'G']) { size + "i" } else { size }))
                }
            };
            all.insert(mount.target.clone(), (source, mount.read_only));
        }
        let (mut volumes, mut mounts, mut written) = (Vec::<Value>::new(), Vec::new(), Vec::new());
        for (index, (target, (source, read_only))) in all.into_iter().enumerate() {
            // A pod that lists one claim twice never starts.
            let claim = source.get("persistentVolumeClaim");
            let same = volumes.iter().find(|other| claim.is_some() && other.get("persistentVolumeClaim") == claim);
            let name = same.map(|volume| volume["name"].clone()).unwrap_or_else(|| {
                volumes.push(merged(json!({ "name": format!("v{index}") }), source.clone()));
                format!("v{index}").into()
            });
            written.extend(behind.contains(&&target).then(|| json!({ "name": name, "mountPath": target })));
            mounts.push(json!({ "name": name, "mountPath": target, "readOnly": read_only }));
        }
        (volumes, mounts, written)
    }
}
