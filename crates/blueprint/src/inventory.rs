//! A node's filesystem inventory.

use std::path::Path;

use reeve_backend::model::{
    RuntimeConfiguration,
    runtime::{Count, EntryPresence, EntryType, FilesystemEntry, Stability},
};

use crate::{Entry, Expect, ID_COUNT, Id};
use crate::{NodeBinding, Root, Shortfalls, given};

const CONCERN: &str = "runtime-filesystem-inventory";

pub(crate) fn entries(
    runtime: &RuntimeConfiguration,
    binding: &NodeBinding,
    shortfalls: &mut Shortfalls<'_>,
) -> Vec<Entry> {
    runtime.filesystem_inventory.iter().filter_map(|authored| entry(authored, binding, shortfalls)).collect()
}

fn entry(authored: &FilesystemEntry, binding: &NodeBinding, shortfalls: &mut Shortfalls<'_>) -> Option<Entry> {
    let path = shortfalls.path(CONCERN, &authored.path)?;
    let mut disclose = |why: &str| shortfalls.disclose(CONCERN, format!("{path:?} {why}"));
    let expect = expectation(authored, &path, binding).inspect_err(|why| disclose(why)).ok()?;
    let mut id = |name: &str, number: &Count| match number.as_ref().and_then(|number| number.value()) {
        Some(number) => {
            let id = u32::try_from(number).ok().filter(|id| *id < ID_COUNT);
            id.map(Id::Number).or_else(|| {
                disclose("has an owner past the node's last id");
                None
            })
        }
        None => given(name).map(Id::Name),
    };
    let (owner, group) = (id(&authored.owner_user, &authored.uid), id(&authored.owner_group, &authored.gid));
    let is_sha256 = ["sha256", "sha-256"].contains(&authored.digest_algorithm.to_lowercase().as_str());
    if !is_sha256 && !authored.content_digest.is_empty() {
        disclose("has a digest other than SHA-256, which is not checked");
    }
    let sha256 = is_sha256.then(|| authored.content_digest.trim_start_matches("sha256:").to_lowercase());
    // A directory's size is a matter of the filesystem.
    let size =
        authored.size.as_ref().filter(|_| expect != Expect::Directory).and_then(|size| size.value()?.try_into().ok());
    Some(Entry { path, expect, owner, group, mode: authored.mode_bits(), size, sha256 })
}

/// What to expect at the path, or why nothing can be.
fn expectation(authored: &FilesystemEntry, path: &str, binding: &NodeBinding) -> Result<Expect, &'static str> {
    use Stability::{Cache, Log, RuntimeCreated, Transient};
    let comes_later = matches!(authored.stability.known(), Some(Cache | Log | RuntimeCreated | Transient));
    let is_hosts = binding.root == Root::Host
        && ["/usr", "/bin", "/sbin", "/lib"].iter().any(|top| Path::new(path).starts_with(top))
        && Path::new(path).exists();
    let is_supplied = binding.supplied.contains(path)
        || (!comes_later && (binding.root == Root::Source || (binding.scripted && !is_hosts)));
    match (authored.presence.value(), authored.entry_type.value()) {
        (Some(EntryPresence::ExpectedAbsent), _) => Ok(Expect::Absent),
        (Some(EntryPresence::Unknown | EntryPresence::Other), _) => Err("may or may not be there"),
        (_, Some(EntryType::Directory)) => Ok(Expect::Directory),
        _ if !is_supplied => Err("is supplied by no content or feature"),
        (_, Some(EntryType::File)) => Ok(Expect::File),
        (_, Some(EntryType::Other | EntryType::Unknown)) => Ok(Expect::Anything),
        _ => Err("is neither a file nor a directory"),
    }
}
