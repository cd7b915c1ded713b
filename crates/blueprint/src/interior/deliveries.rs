//! The files of generated artifacts.

use super::{Archive, Difference, Interior, Result};
use crate::{Delivery, Entry, Table};

impl Interior<'_> {
    /// A node gets them while it is empty, and they get their owners once its accounts are there.
    pub async fn deliver(&self, deliveries: &[Delivery]) -> Result<()> {
        if deliveries.is_empty() {
            return Ok(());
        }
        let owners = self.0.owners().await?;
        for Delivery { mount, files } in deliveries {
            let (mut archive, mut is_due) = (Archive::default(), false);
            for (entry, bytes) in files {
                is_due = is_due || self.delivery_difference(entry, bytes, &owners).await?.is_some();
                archive.file(&entry.path, bytes, entry.delivered_to(&owners.0, &owners.1))?;
            }
            match mount {
                _ if !is_due => {}
                Some(mount) => self.0.put_behind(mount, archive).await?,
                None => self.0.unpack(archive).await?,
            }
        }
        Ok(())
    }

    pub(super) async fn check_deliveries(&self, deliveries: &[Delivery]) -> Result<Difference> {
        if deliveries.is_empty() {
            return Ok(None);
        }
        let owners = self.0.owners().await?;
        for (entry, bytes) in deliveries.iter().flat_map(|delivery| &delivery.files) {
            if let Some(how) = self.delivery_difference(entry, bytes, &owners).await? {
                return Ok(Some(format!("{} {how}", entry.path)));
            }
        }
        Ok(None)
    }

    async fn delivery_difference(
        &self,
        entry: &Entry,
        bytes: &[u8],
        (users, groups): &(Table, Table),
    ) -> Result<Option<&'static str>> {
        Ok(match self.0.exactly_at(&entry.path, bytes.len()).await? {
            None => Some("is missing"),
            Some(found) if found.seen.is_directory => Some("is a directory"),
            Some(found) if found.bytes.as_deref() != Some(bytes) => Some("has other bytes"),
            Some(found) => {
                (found.seen.ownership != entry.delivered_to(users, groups)).then_some("has another owner or mode")
            }
        })
    }
}
