//! The files and directories that the scenario places on a node, and the inventory that says whose they are.

use std::collections::{BTreeMap, HashMap};

use crate::{Content, Entry, Expect, Ownership};
use reeve_backend::{Address, Error};
use reeve_contracts::Digest;
use serde::{Deserialize, Serialize};

use super::{
    Archive, Difference, Found, Held, Interior, Memory, Result,
    files::{MAX_FILE_BYTES, not_a_directory},
};

/// How many paths one command removes, so that its arguments fit.
const REMOVED_AT_ONCE: usize = 256;
/// What a tar archive spends on a file besides its bytes, at most.
const ENTRY_BYTES: usize = 6 << 10;

/// What one content resource has put in place, by path.
pub(super) type Claims = BTreeMap<String, Claim>;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Claim {
    /// That of a file. A directory has whatever mode it is given.
    mode: Option<u32>,
    /// A directory that was there before is not the scenario's to remove.
    removable: bool,
}

impl Interior<'_> {
    pub(super) async fn place_content(&self, memory: &mut Held, resource: &Address, all: &[Content]) -> Result<()> {
        let wanted: HashMap<_, _> = all.iter().map(|it| (it.path.as_str(), it.bytes.is_some())).collect();
        self.give_up(memory, resource, |path, claim| wanted.get(path) != Some(&claim.mode.is_some())).await?;
        let (mut archive, mut claims) =
            (Archive::default(), memory.contents.get(resource).cloned().unwrap_or_default());
        for content @ Content { path, bytes, .. } in all {
            let mode = bytes.as_ref().map(|_| content.mode());
            let found = if bytes.is_some() { None } else { self.0.at(path, 0).await? };
            if found.as_ref().is_some_and(|found| !found.seen.is_directory) {
                return Err(not_a_directory(path));
            }
            let is_missing = found.is_none();
            match bytes {
                Some(bytes) => archive.file(path, bytes, self.ownership(memory, path, content.mode()).await?)?,
                None if is_missing => archive.directory(path, Ownership::root(0o755))?,
                None => {}
            }
            claims.entry(path.clone()).or_insert(Claim { mode, removable: is_missing }).mode = mode;
        }
        self.remember(memory, |memory| {
            memory.contents.insert(resource.clone(), claims);
            memory.secrets.extend(all.iter().flat_map(|content| content.secrets.iter().cloned()));
        })
        .await?;
        self.0.unpack(archive).await
    }

    pub(super) async fn remove_content(&self, memory: &mut Held, resource: &Address) -> Result<()> {
        self.give_up(memory, resource, |_, _| true).await?;
        self.remember(memory, |memory| drop(memory.contents.remove(resource))).await
    }

    /// Removes those of a resource's paths that `go`, each before the directory that it is in.
    ///
    /// Only a program can remove a file, so one in a container that does not run stays.
    async fn give_up(&self, memory: &mut Held, resource: &Address, go: impl Fn(&str, &Claim) -> bool) -> Result<()> {
        const SCRIPT: &str =
            r#"for it; do if [ -d "$it" ]; then rmdir -- "$it" || :; else rm -f -- "$it" || exit; fi; done"#;
        let Some(claims) = memory.contents.get(resource) else { return Ok(()) };
        // Two resources may be swapping paths.
        let is_alone = |path: &str| memory.contents.values().filter(|claims| claims.contains_key(path)).count() == 1;
        let going = claims.iter().rev().filter(|(path, claim)| go(path, claim) && claim.removable && is_alone(path));
        let going: Vec<_> = going.map(|(path, _)| path.as_str()).collect();
        if self.0.is_running() {
            for paths in going.chunks(REMOVED_AT_ONCE) {
                self.0.script(&format!("remove {}", paths[0]), SCRIPT, paths).await?;
            }
        }
        self.remember(memory, |memory| {
            memory.contents.entry(resource.clone()).or_default().retain(|path, claim| !go(path, claim));
        })
        .await
    }

    /// `None` if the resource has placed nothing.
    pub(super) async fn check_content(
        &self,
        memory: &Memory,
        resource: &Address,
        all: &[Content],
    ) -> Result<Option<Difference>> {
        let Some(claims) = memory.contents.get(resource) else { return Ok(None) };
        let size = |content: &Content| content.bytes.as_ref().map_or(0, |bytes| bytes.len());
        // One request shows a whole directory, unless the node has put much else in it.
        let mut seen = match all {
            [top, _, ..] => self.0.beneath(&top.path, all.iter().map(|it| size(it) + ENTRY_BYTES).sum()).await?,
            _ => HashMap::new(),
        };
        for content @ Content { path, bytes, .. } in all {
            let found = match (seen.remove(path), bytes) {
                (Some(found), _) => Some(found),
                (None, Some(bytes)) => self.0.exactly_at(path, bytes.len()).await?,
                (None, None) => self.0.at(path, 0).await?,
            };
            let how = if claims.contains_key(path) {
                difference(memory, content, found)
            } else {
                Some("has not been placed")
            };
            if let Some(how) = how {
                return Ok(Some(Some(format!("{path} {how}"))));
            }
        }
        Ok(Some((claims.len() > all.len()).then(|| "an earlier version is in place".into())))
    }

    /// Root's, unless the inventory says otherwise. An owner who is gone is left for the next inventory to mend.
    async fn ownership(&self, memory: &Memory, path: &str, mode: u32) -> Result<Ownership> {
        let plain = Ownership::root(mode);
        let Some(entry) = memory.inventory.iter().find(|entry| entry.path == path) else { return Ok(plain) };
        let (users, groups) = self.0.owners().await?;
        Ok(entry.ownership(plain, &users, &groups).unwrap_or(Ownership::root(entry.mode.unwrap_or(mode))))
    }

    /// Makes the inventory's directories and sets its owners and modes. The rest of it can only be checked.
    pub async fn take_inventory(&self, memory: &mut Held, entries: &[Entry]) -> Result<()> {
        if entries.is_empty() && memory.inventory.is_empty() {
            return Ok(());
        }
        let ((users, groups), mut archive) = (self.0.owners().await?, Archive::default());
        let placed = |path: &str| memory.contents.values().find_map(|claims| claims.get(path)?.mode);
        let dropped = memory.inventory.iter().filter(|old| entries.iter().all(|entry| entry.path != old.path));
        let dropped = dropped.filter(|old| placed(&old.path).is_some()).map(|old| (old.path.as_str(), None));
        let present = entries.iter().filter(|entry| entry.expect != Expect::Absent);
        for (path, entry) in present.map(|entry| (entry.path.as_str(), Some(entry))).chain(dropped).collect::<Vec<_>>()
        {
            let found = self.0.at(path, 0).await?;
            let now = found.as_ref().map(|found| found.seen.ownership);
            let plain = placed(path).map(Ownership::root).or(now).unwrap_or(Ownership::root(0o755));
            let wanted = entry.map_or(Ok(plain), |entry| entry.ownership(plain, &users, &groups));
            let wanted =
                wanted.map_err(|unlisted| Error::failed(format!("cannot set the owner of {path}: {unlisted}")))?;
            let is_directory = entry.is_some_and(|entry| entry.expect == Expect::Directory);
            match found {
                None if is_directory => archive.directory(path, wanted)?,
                Some(found) if is_directory && !found.seen.is_directory => return Err(not_a_directory(path)),
                Some(found) if now != Some(wanted) && found.seen.is_directory => {
                    archive.directory(&found.path, wanted)?
                }
                // An archive changes a file's owner only by writing it again.
                Some(found) if now != Some(wanted) => {
                    let whole = self.0.exactly_at(&found.path, MAX_FILE_BYTES).await?.and_then(|it| it.bytes);
                    whole.map(|bytes| archive.file(&found.path, &bytes, wanted)).transpose()?;
                }
                _ => {}
            }
        }
        self.0.unpack(archive).await?;
        self.remember(memory, |memory| memory.inventory = entries.to_vec()).await?;
        self.check_inventory(entries).await?.map_or(Ok(()), |how| Err(Error::failed(how)))
    }

    pub(super) async fn check_inventory(&self, entries: &[Entry]) -> Result<Difference> {
        if entries.is_empty() {
            return Ok(None);
        }
        let (users, groups) = self.0.owners().await?;
        for entry in entries {
            let found = match entry.expect {
                Expect::Absent => self.0.exactly_at(&entry.path, 0).await?,
                _ => self.0.at(&entry.path, if entry.sha256.is_some() { MAX_FILE_BYTES } else { 0 }).await?,
            };
            let (seen, wanted) =
                (found.as_ref().map(|found| found.seen), |now| entry.ownership(now, &users, &groups).ok());
            if let Some(how) = entry.difference(seen, wanted, || Some(Digest::of(&found?.bytes?).hex())) {
                return Ok(Some(format!("{} {how}", entry.path)));
            }
        }
        Ok(None)
    }
}

fn difference(memory: &Memory, content: &Content, found: Option<Found>) -> Option<&'static str> {
    match (found, content.bytes.as_deref()) {
        (None, _) => Some("is missing"),
        (Some(found), None) => (!found.seen.is_directory).then_some("is not a directory"),
        (Some(found), Some(_)) if found.seen.is_directory => Some("is a directory"),
        (Some(found), bytes) if found.bytes.as_deref() != bytes => Some("has other bytes"),
        (Some(found), Some(_)) => {
            let listed = memory.inventory.iter().find(|entry| entry.path == content.path).and_then(|entry| entry.mode);
            (found.seen.ownership.mode != listed.unwrap_or(content.mode())).then_some("has another mode")
        }
    }
}
