//! Looking back: at operations, at one address, and at the journal of a whole environment.

use reeve_contracts::{Address, OperationId};
use reeve_store::{OperationFilter, OperationNumber, Version};
use reeve_wire::{History, HistoryEntry, OperationQuery, PageQuery, ResourceHistory, ResourceVersion};

use super::Page;
use crate::{
    Environment, Error, Event,
    environment::{EVENT_PAGE, history_entry},
};

impl Environment {
    /// A page of the operations that match, newest first.
    pub async fn operations(&self, query: &OperationQuery) -> Result<History, Error> {
        let page = Page::new(query.before, query.limit);
        let filter = OperationFilter { state: query.state, kind: query.kind, actor: query.actor.as_deref() };
        let found = self.store().operations(self.name.as_str(), filter, query.before.map(OperationNumber), page.rows());
        let (records, next) = page.cut(found.await?, |record| record.number.0);
        Ok(History { operations: records.into_iter().map(history_entry).collect::<Result<_, _>>()?, next })
    }

    /// One page of all [operations](Self::operations).
    pub async fn history(&self, before: Option<u64>, limit: u64) -> Result<Vec<HistoryEntry>, Error> {
        Ok(self.operations(&OperationQuery::page(before, limit)).await?.operations)
    }

    /// A page of what was published at an address, newest first, even if it is gone now.
    pub async fn history_of(&self, address: &Address, query: &PageQuery) -> Result<ResourceHistory, Error> {
        let page = Page::new(query.before, query.limit);
        let found = self.store().versions(self.name.as_str(), address, OperationNumber(page.before), page.rows());
        let (versions, next) = page.cut(found.await?, |version| version.operation.0);
        if versions.is_empty() && query.before.is_none() {
            return Err(Error::NotFound(format!("the history of `{}` has nothing at {address}", self.name)));
        }
        let version = |Version { revision, at, operation_id, actor, action, entry, provenance, .. }| ResourceVersion {
            revision,
            at,
            operation_id,
            actor,
            action,
            entry,
            provenance,
        };
        Ok(ResourceHistory { versions: versions.into_iter().map(version).collect(), next })
    }

    /// The number after which to follow events: `seen`, which must have been, or else the latest.
    pub async fn resume_after(&self, seen: Option<u64>) -> Result<u64, Error> {
        let latest = self.on_record().await?.map_or(0, |record| record.sequence);
        match seen.unwrap_or(latest) {
            seen if seen > latest => {
                Err(Error::Conflict(format!("there has been no event {seen}; the latest is {latest}")))
            }
            seen => Ok(seen),
        }
    }

    /// The next events of any operation after the one numbered `after`. It waits for one, and is safe to cancel.
    pub async fn next_events(&self, after: u64) -> Result<Vec<(OperationId, Event)>, Error> {
        // A name that a caller made up gets no lane. Whatever makes it real is a task, as is hearing of that.
        let mut tasks = self.engine.tasks();
        while after == 0 && self.resume_after(None).await? == 0 {
            tasks.changed().await.map_err(|_| Error::ShuttingDown)?;
        }
        let mut progress = self.lane().progress();
        loop {
            // The environment may have been removed, and made again.
            self.resume_after(Some(after)).await?;
            let page = self.store().whole_journal(self.name.as_str(), after, EVENT_PAGE).await?;
            if !page.is_empty() {
                return page.into_iter().map(|(operation, record)| Ok((operation, Event::read(record)?))).collect();
            }
            progress.changed().await.map_err(|_| Error::ShuttingDown)?;
        }
    }
}
