//! What `local` does not build and other backends do.

use reeve_backend::PlannedNode;
use reeve_blueprint::Shortfalls;

const ONE_UID: &str = "every file and process has the same uid: Reeve's user has no subordinate ids";

pub(super) fn node(planned: &PlannedNode, shortfalls: &mut Shortfalls<'_>) {
    if let Some(source) = &planned.node.source {
        let why = format!("the node runs the host's programs; the image {:?} needs `--backend docker`", source.name);
        shortfalls.refuse("source", why);
        if source.build.is_some() {
            shortfalls.refuse("source.build", "images are built only with `--backend docker`");
        }
    }
}

pub(super) fn with_one_uid(planned: &PlannedNode, has_users: bool, shortfalls: &mut Shortfalls<'_>) {
    let mut inventory = planned.runtime().into_iter().flat_map(|runtime| &runtime.filesystem_inventory);
    if inventory
        .any(|it| it.uid.is_some() || it.gid.is_some() || !it.owner_user.is_empty() || !it.owner_group.is_empty())
    {
        shortfalls.disclose("runtime-filesystem-inventory", "owners are not set");
    }
    if has_users {
        shortfalls.disclose("account-separation", ONE_UID);
    }
}
