//! From the scenario's names to those that Kubernetes takes.

use reeve_backend::Address;
use reeve_blueprint::digest_of;

pub(crate) const STORE: &str = "reeve.store";
pub(crate) const ENVIRONMENT: &str = "reeve.environment";
pub(crate) const FENCE: &str = "reeve.fence";
/// As a label, the [`key`] of the address, and as an annotation the address itself.
pub(crate) const ADDRESS: &str = "reeve.address";
/// The label by which a Service finds its pod.
pub(crate) const POD: &str = "reeve.pod";
/// The label by which a policy finds its peers.
pub(crate) const CLASS: &str = "reeve.class";
pub(crate) const NODE: &str = "reeve.node";
pub(crate) const INSTANCE: &str = "reeve.instance";
/// The digest of a pod's spec, which cannot be changed.
pub(crate) const SHAPE: &str = "reeve.shape";
const LINK: &str = "network.reeve/";

/// Whether a Service can have this name.
pub(crate) fn is_dns_label(name: &str) -> bool {
    name.len() <= 63
        && name.starts_with(|first: char| first.is_ascii_lowercase())
        && !name.ends_with('-')
        && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
}

/// What is left of a name in the letters that Kubernetes takes.
pub(crate) fn readable(name: &str) -> String {
    let words = name.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    format!("{:.32}", words.collect::<Vec<_>>().join("-").to_ascii_lowercase())
}

/// The name itself if it can be any object's name and any label's value, and otherwise one that stands for it.
pub(crate) fn fitted(name: &str) -> String {
    if is_dns_label(name) { name.to_owned() } else { format!("x-{}-{:.12}", readable(name), digest_of(&name)) }
}

pub(crate) fn key(address: &Address) -> String {
    format!("{:.24}", digest_of(address))
}

/// The name of the one object of its kind that a resource has.
pub(crate) fn object_of(address: &Address) -> String {
    let mut parts = address.as_str().splitn(3, '.').skip(1);
    format!("{}.{}", readable(parts.next().unwrap_or_default()), fitted(parts.next().unwrap_or_default()))
}

/// The label of the pods that are on a network.
pub(crate) fn member_of(network: &str) -> String {
    format!("{LINK}{}", fitted(network))
}

pub(crate) fn is_link(label: &str) -> bool {
    label.starts_with(LINK)
}
