//! Backing a state directory up, and restoring it. Neither takes an open engine, so both work when none can start.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{self, Read, Write},
    path::{Path, PathBuf},
};

use reeve_store::{Attachments, Backup, BackupSummary, Postgres, Store, Succession};

use super::BACKENDS;
use crate::{Actor, EnvironmentName, Error, StateDirectory, audit::audit_record, now, ownership::Replica};

/// Where a restore is put together, so that the store in use is untouched until the new one is known to be sound.
const STAGING: &str = "restoring";

/// What a restore has done.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Restored {
    pub backup: BackupSummary,
    /// The folder to which the store that was there has been moved.
    pub replaced: Option<PathBuf>,
}

fn failed(path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |error| Error::Store(format!("cannot use {}: {error}", path.display()))
}

/// The names in a folder, which need not exist.
fn names_in(folder: &Path) -> Result<Vec<String>, Error> {
    match fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        entries => Ok(entries.map_err(failed(folder))?.flatten().flat_map(|it| it.file_name().into_string()).collect()),
    }
}

impl StateDirectory {
    /// Writes the store in `path` as of one instant, with its key and the text files in its `folders`.
    pub async fn back_up(
        path: &Path,
        database: Option<&Postgres>,
        folders: &[&str],
        sink: impl Write,
    ) -> Result<BackupSummary, Error> {
        let mut attachments = BTreeMap::new();
        for folder in folders {
            for name in names_in(&path.join(folder))? {
                let file = path.join(folder).join(&name);
                attachments.insert(format!("{folder}/{name}"), fs::read_to_string(&file).map_err(failed(&file))?);
            }
        }
        Ok(Store::back_up(path, database, now(), attachments, sink).await?)
    }

    /// Fails if the store of `path` or its key is unsound. An engine may be using it.
    pub async fn verify(path: &Path, database: Option<&Postgres>) -> Result<(), Error> {
        Ok(Store::verify(path, database).await?)
    }

    /// Makes a backup this directory's store, and moves aside any that is there. On an error in it, nothing changes.
    /// With a `database`, which must be empty, the records go there.
    ///
    /// An environment that has files here and that the backup does not know is recorded as down, on `backend`.
    pub async fn restore(
        &self,
        source: impl Read,
        database: Option<&Postgres>,
        folders: &[&str],
        backend: &str,
    ) -> Result<Restored, Error> {
        let staging = self.path().join(STAGING);
        let _ = fs::remove_dir_all(&staging);
        fs::create_dir(&staging).map_err(failed(&staging))?;
        let restored = async {
            let backup = self.stage(source, database, &staging, folders, backend).await?;
            Ok(Restored { backup, replaced: self.swap_in(&staging, folders).map_err(failed(self.path()))? })
        };
        let restored = restored.await;
        let _ = fs::remove_dir_all(&staging);
        restored
    }

    async fn stage(
        &self,
        source: impl Read,
        database: Option<&Postgres>,
        staging: &Path,
        folders: &[&str],
        backend: &str,
    ) -> Result<BackupSummary, Error> {
        let mut present = names_in(&self.path().join(BACKENDS))?;
        present.retain(|name| name.parse::<EnvironmentName>().is_ok());
        let backup = Backup::read(source)?;
        attach(staging, folders, backup.attachments())?;
        // What still runs has seen fences that the backup has not. Engines start less often than milliseconds pass.
        let fence = (now().as_micros() / 1000).unsigned_abs();
        let site = database.map(|_| Replica::of(self.path())).transpose()?.map(|replica| replica.site);
        let audit = audit_record(Some(&Actor::owner()), None, "restore", None);
        Ok(backup
            .restore(staging, database, Succession { fence, others: present, backend: backend.into(), site, audit })
            .await?)
    }

    fn swap_in(&self, staging: &Path, folders: &[&str]) -> io::Result<Option<PathBuf>> {
        // The database leaves first and comes last, so it is never beside another's key or log.
        let parts = Store::FILES.iter().chain(folders);
        let aside = self.path().join(format!("replaced-{}", now().as_micros()));
        let old: Vec<_> = parts.clone().filter(|name| self.path().join(name).exists()).collect();
        for name in &old {
            fs::create_dir_all(&aside).and_then(|()| fs::rename(self.path().join(name), aside.join(name)))?;
        }
        for name in parts.rev().filter(|name| staging.join(name).exists()) {
            fs::rename(staging.join(name), self.path().join(name))?;
        }
        File::open(self.path())?.sync_all()?;
        Ok((!old.is_empty()).then_some(aside))
    }
}

fn attach(staging: &Path, folders: &[&str], attachments: &Attachments) -> Result<(), Error> {
    for (name, text) in attachments {
        let is_plain = |file: &str| Path::new(file).file_name().is_some_and(|plain| plain == file);
        let place = name.split_once('/').filter(|(folder, file)| folders.contains(folder) && is_plain(file));
        let (folder, _) =
            place.ok_or_else(|| Error::Malformed("the backup holds a file that is not Reeve's".into()))?;
        let file = staging.join(name);
        let written = fs::create_dir_all(staging.join(folder)).and_then(|()| reeve_store::write_privately(&file, text));
        written.map_err(failed(&file))?;
    }
    Ok(())
}
