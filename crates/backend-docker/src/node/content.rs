//! The files and directories that the scenario places on a node, and the inventory that says whose they are.

use reeve_backend::{Address, Error};
use reeve_blueprint::{Content, Entry, Expect, Ownership};
use reeve_contracts::Digest;
use serde::{Deserialize, Serialize};

use super::{
    Archive, Guest,
    files::MAX_FILE_BYTES,
    memory::{Held, Memory},
};
use crate::{Difference, Result};

/// What one content resource has put in place.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Claim {
    path: String,
    /// That of a file. A directory has whatever mode it is given.
    mode: Option<u32>,
    /// A directory that was there before is not the scenario's to remove.
    removable: bool,
}

impl Guest<'_> {
    pub(super) async fn place_content(&self, memory: &mut Held, resource: &Address, content: &Content) -> Result<()> {
        let Content { path, text, sensitive } = content;
        let mode = text.as_ref().map(|_| content.mode());
        if memory.contents.get(resource).is_some_and(|old| old.path != *path || old.mode.is_some() != mode.is_some()) {
            self.remove_content(memory, resource).await?;
        }
        let mut archive = Archive::default();
        let is_missing = text.is_some() || self.files().at(path, 0).await?.is_none();
        match text {
            Some(text) => archive.file(path, text.as_bytes(), self.ownership(memory, path, content.mode()).await?)?,
            None if is_missing => archive.directory(path, Ownership::root(0o755))?,
            None => {}
        }
        // Masking a line as short as `}` would hide nothing, and garble everything.
        let lines = text.iter().filter(|_| *sensitive).flat_map(|text| text.lines()).map(str::trim);
        let secrets: Vec<_> = lines.filter(|line| line.len() >= 4).map(str::to_owned).collect();
        self.remember(memory, |memory| {
            let claim = Claim { path: path.clone(), mode, removable: is_missing };
            memory.contents.entry(resource.clone()).or_insert(claim).mode = mode;
            memory.secrets.extend(secrets);
        })
        .await?;
        self.files().put("/", archive).await
    }

    /// Only a program can remove a file, so one in a container that does not run stays.
    pub(super) async fn remove_content(&self, memory: &mut Held, resource: &Address) -> Result<()> {
        let Some(Claim { path, mode, removable }) = memory.contents.get(resource) else { return Ok(()) };
        // Two resources may be swapping paths.
        let is_alone = memory.contents.values().filter(|claim| claim.path == *path).count() == 1;
        if is_alone && *removable && self.container.is_running() {
            let script = if mode.is_some() { r#"rm -f -- "$1""# } else { r#"rmdir -- "$1" || :"# };
            self.script(&format!("remove {path}"), script, &[path]).await?;
        }
        self.remember(memory, |memory| drop(memory.contents.remove(resource))).await
    }

    /// `None` if the resource has placed nothing.
    pub(super) async fn check_content(
        &self,
        memory: &Memory,
        resource: &Address,
        content: &Content,
    ) -> Result<Option<Difference>> {
        let Some(claim) = memory.contents.get(resource) else { return Ok(None) };
        let Content { path, text, .. } = content;
        let found = match text {
            Some(text) => self.files().exactly_at(path, text.len()).await?,
            None => self.files().at(path, 0).await?,
        };
        let how = match (found, text) {
            _ if claim.path != *path => Some("has not been placed"),
            (None, _) => Some("is missing"),
            (Some(found), None) => (!found.seen.is_directory).then_some("is not a directory"),
            (Some(found), Some(text)) if found.bytes.as_deref() != Some(text.as_bytes()) => Some("has other bytes"),
            (Some(found), Some(_)) => {
                let listed = memory.inventory.iter().find(|entry| entry.path == *path).and_then(|entry| entry.mode);
                (found.seen.ownership.mode != listed.unwrap_or(content.mode())).then_some("has another mode")
            }
        };
        Ok(Some(how.map(|how| format!("{path} {how}"))))
    }

    /// Root's, unless the inventory says otherwise. An owner who is gone is left for the next inventory to mend.
    async fn ownership(&self, memory: &Memory, path: &str, mode: u32) -> Result<Ownership> {
        let plain = Ownership::root(mode);
        let Some(entry) = memory.inventory.iter().find(|entry| entry.path == path) else { return Ok(plain) };
        let (users, groups) = self.files().owners().await?;
        Ok(entry.ownership(plain, &users, &groups).unwrap_or(Ownership::root(entry.mode.unwrap_or(mode))))
    }

    /// Makes the inventory's directories and sets its owners and modes. The rest of it can only be checked.
    pub(super) async fn take_inventory(&self, memory: &mut Held, entries: &[Entry]) -> Result<()> {
        if entries.is_empty() && memory.inventory.is_empty() {
            return Ok(());
        }
        let ((users, groups), mut archive) = (self.files().owners().await?, Archive::default());
        let placed =
            |path: &str| memory.contents.values().find(|claim| claim.path == path).and_then(|claim| claim.mode);
        let dropped = memory.inventory.iter().filter(|old| entries.iter().all(|entry| entry.path != old.path));
        let dropped = dropped.filter(|old| placed(&old.path).is_some()).map(|old| (old.path.as_str(), None));
        let present = entries.iter().filter(|entry| entry.expect != Expect::Absent);
        for (path, entry) in present.map(|entry| (entry.path.as_str(), Some(entry))).chain(dropped).collect::<Vec<_>>()
        {
            let found = self.files().at(path, 0).await?;
            let now = found.as_ref().map(|found| found.seen.ownership);
            let plain = placed(path).map(Ownership::root).or(now).unwrap_or(Ownership::root(0o755));
            let wanted = entry.map_or(Ok(plain), |entry| entry.ownership(plain, &users, &groups));
            let wanted =
                wanted.map_err(|unlisted| Error::failed(format!("cannot set the owner of {path}: {unlisted}")))?;
            match found {
                None if entry.is_some_and(|entry| entry.expect == Expect::Directory) => {
                    archive.directory(path, wanted)?
                }
                Some(found) if now != Some(wanted) && found.seen.is_directory => {
                    archive.directory(&found.path, wanted)?
                }
                // The Engine changes a file's owner only by writing it again.
                Some(found) if now != Some(wanted) => {
                    let whole = self.files().exactly_at(&found.path, MAX_FILE_BYTES).await?.and_then(|it| it.bytes);
                    whole.map(|bytes| archive.file(&found.path, &bytes, wanted)).transpose()?;
                }
                _ => {}
            }
        }
        self.files().put("/", archive).await?;
        self.remember(memory, |memory| memory.inventory = entries.to_vec()).await?;
        self.check_inventory(entries).await?.map_or(Ok(()), |how| Err(Error::failed(how)))
    }

    pub(super) async fn check_inventory(&self, entries: &[Entry]) -> Result<Difference> {
        if entries.is_empty() {
            return Ok(None);
        }
        let (users, groups) = self.files().owners().await?;
        for entry in entries {
            let found = match entry.expect {
                Expect::Absent => self.files().exactly_at(&entry.path, 0).await?,
                _ => self.files().at(&entry.path, if entry.sha256.is_some() { MAX_FILE_BYTES } else { 0 }).await?,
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
