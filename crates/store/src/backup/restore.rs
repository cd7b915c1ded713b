//! Making a store from a backup, in one transaction.

use std::{
    fs::{self, File},
    io::{Read, Write},
    path::Path,
};

use futures_util::TryStreamExt;
use reeve_contracts::Timestamp;
use sqlx::{AnyConnection, Connection, Row};

use super::{
    Attachments, BackupSummary,
    fill::fill,
    format::{Header, Reader},
};
use crate::{
    AuditRecord, Error, Postgres,
    dialect::Dialect,
    keys::Keys,
    open::{KEY_FILE, postgres, sqlite},
    sql::{Columns, row, sql, with_values},
};

/// A backup whose start has been read.
pub struct Backup<R> {
    reader: Reader<R>,
    header: Header,
}

/// How a restored store comes to own what has been built since its backup.
#[derive(Debug)]
pub struct Succession {
    /// Every environment gets at least this fence.
    pub fence: u64,
    /// Each of these that has no record gets one, on `backend`.
    pub others: Vec<String>,
    pub backend: String,
    /// The state directory on whose host a SQLite store's labs are. `None` if the new store is not shared.
    pub site: Option<String>,
    pub audit: AuditRecord,
}

impl<R: Read> Backup<R> {
    pub fn read(source: R) -> Result<Self, Error> {
        let (reader, header) = Reader::begin(source)?;
        if !Dialect::Sqlite.migrations().version_exists(header.schema) {
            return Err(Error::Backup("was made by a newer Reeve, and only that can restore it".into()));
        }
        Ok(Self { reader, header })
    }

    pub fn attachments(&self) -> &Attachments {
        &self.header.attachments
    }

    /// Makes a store of this version's format in the empty `directory` and, if there is one, the empty `database`.
    /// It checks that the key opens all that the store holds. On an error, the database is still empty.
    pub async fn restore(
        self,
        directory: &Path,
        database: Option<&Postgres>,
        succession: Succession,
    ) -> Result<BackupSummary, Error> {
        let mut connection = match database {
            Some(database) => database.connect(postgres::WRITING).await?,
            None => AnyConnection::connect(&sqlite::url(directory, "rwc")?).await?,
        };
        let restored = self.restore_through(&mut connection, directory, database, succession).await;
        let _ = connection.close().await;
        restored
    }

    async fn restore_through(
        self,
        connection: &mut AnyConnection,
        directory: &Path,
        database: Option<&Postgres>,
        succession: Succession,
    ) -> Result<BackupSummary, Error> {
        let Self { reader, header } = self;
        let migrations = Dialect::of(connection).migrations();
        let key_file = database.map_or_else(|| directory.join(KEY_FILE), |it| it.key_file_for(directory));
        let (keys, has_key) = (Keys::of(header.key.as_bytes()), key_file.exists());
        if has_key && Keys::read(&key_file)?.digest(b"") != keys.digest(b"") {
            let why = "holds another key than the backup's; name a new file, and the backup's is written there";
            return Err(Error::Setup(format!("{} {why}", key_file.display())));
        }

        let mut transaction = connection.begin().await?;
        if let Some(database) = database
            && postgres::begin_founding(&mut transaction, database).await?
        {
            let why = "has a store already, which replicas may be using; restore into a new database";
            return Err(Error::Setup(format!("{database} {why}")));
        }
        // The rows go into the tables that they came from, and are then migrated.
        migrations.run_direct(Some(header.schema), &mut *transaction, false).await?;
        let rows = fill(&mut transaction, reader).await?;
        migrations.run_direct(None, &mut *transaction, false).await?;
        let id = check_key(&mut transaction, &keys).await?;
        succeed(&mut transaction, succession).await?;
        if database.is_some() {
            postgres::mark(directory, &id)?;
        }
        if !has_key {
            write_privately(&key_file, &header.key).map_err(Error::file(&key_file))?;
        }
        transaction.commit().await?;
        Ok(BackupSummary { made_at: Timestamp::from_micros(header.made_at), rows })
    }
}

impl<R> std::fmt::Debug for Backup<R> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Backup")
    }
}

/// Returns the store's id.
async fn check_key(connection: &mut AnyConnection, keys: &Keys) -> Result<String, Error> {
    let unfit = || Error::Backup("is damaged: its key does not open its secrets".into());
    let store = sql!("SELECT id, key_digest FROM store").fetch_optional(&mut *connection).await?.ok_or_else(unfit)?;
    let id = store.text("id")?;
    if store.text("key_digest")? != keys.digest(id.as_bytes()).to_string() {
        return Err(unfit());
    }
    let mut rows = sql!("SELECT digest, ciphertext FROM sealed").fetch(connection);
    while let Some(row) = rows.try_next().await? {
        keys.unseal(&row.text("digest")?, &row.try_get::<Vec<u8>, _>("ciphertext")?).ok_or_else(unfit)?;
    }
    Ok(id)
}

async fn succeed(connection: &mut AnyConnection, succession: Succession) -> Result<(), Error> {
    let Succession { fence, others, backend, site, audit } = succession;
    let rows = others.into_iter().map(|name| row![name, backend.as_str(), fence, 0, 0, audit.at]).collect();
    let head = "INSERT INTO environments (name, backend, fence, sequence, revision, created_at)";
    with_values(connection, head, rows, "ON CONFLICT (name) DO UPDATE SET removed = 0").await?;
    sql!("UPDATE environments SET fence = $1 WHERE fence < $1", fence).execute(&mut *connection).await?;
    let pin = "UPDATE environments SET site = CASE WHEN $1 IS NOT NULL THEN COALESCE(site, $1) END, owner = NULL";
    sql!(pin, site).execute(&mut *connection).await?;
    sql!("DELETE FROM replicas").execute(&mut *connection).await?;
    audit.put(connection).await
}

/// Makes a durable file that only its owner can read.
pub fn write_privately(path: &Path, text: &str) -> std::io::Result<()> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let mut file = options.write(true).create_new(true).open(path)?;
    file.write_all(text.as_bytes()).and_then(|()| file.sync_all()).inspect_err(|_| drop(fs::remove_file(path)))
}
