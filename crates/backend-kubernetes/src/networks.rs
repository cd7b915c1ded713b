//! Networks. Each is a NetworkPolicy that closes its members to all; what each may then do is in its node's own.

use reeve_backend::{Presence, Realized};
use reeve_blueprint::NetworkSpec;
use serde_json::{Value, json};

use crate::{
    Result,
    design::is_policy,
    lab::Lab,
    names::{member_of, object_of},
    objects::{Kind, Object},
};

fn boundary(network: &NetworkSpec) -> Value {
    let members = json!({ "matchLabels": { member_of(&network.name): "" } });
    json!({ "podSelector": members, "policyTypes": ["Ingress", "Egress"], "ingress": [], "egress": [] })
}

pub(crate) async fn put(lab: &Lab, network: &NetworkSpec) -> Result<()> {
    let address = &network.resource;
    lab.put(Kind::Policy, &object_of(address), Some(address), json!({ "spec": boundary(network) })).await
}

pub(crate) fn presence(network: &NetworkSpec, policies: &[Object]) -> Presence {
    let name = object_of(&network.resource);
    match policies.iter().find(|policy| policy.name() == name) {
        None => Presence::Absent,
        Some(found) if is_policy(found, &boundary(network)) => Presence::Present(Realized::default()),
        Some(_) => Presence::Different("its NetworkPolicy was edited".into()),
    }
}
