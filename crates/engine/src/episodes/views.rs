//! RAES's three views of a participant. Each reads only what it shows, and returns the revision that it was read at.

use reeve_contracts::{
    Address,
    participant::{
        context::{ContextQuery, ContextView},
        view::{HistoryView, StatusView, Viewpoint},
    },
};

use crate::{Environment, Error, act::Act, job::Job, now};

impl Environment {
    pub async fn participant_status(&self, participant: &Address) -> Result<(u64, StatusView), Error> {
        // First, so that a move which ends meanwhile is in the view one way or the other.
        let mut unfinished = self.store().unfinished(self.name.as_str()).await?;
        unfinished.retain(|it| matches!(Job::of(it), Ok(Job::Act(Act::Episode(it))) if it.participant == *participant));
        let open: Vec<_> = unfinished.iter().map(|record| record.status.operation_id).collect();
        self.view(participant, None, |viewpoint| viewpoint.status(&open)).await
    }

    pub async fn episode_history(&self, participant: &Address, episode: &str) -> Result<(u64, HistoryView), Error> {
        self.view(participant, Some(episode), |viewpoint| viewpoint.history(episode)).await
    }

    pub async fn participant_context(
        &self,
        participant: &Address,
        query: ContextQuery,
    ) -> Result<(u64, ContextView), Error> {
        let episode = query.episode_id.clone();
        self.view(participant, episode.as_deref(), |viewpoint| viewpoint.context(query)).await
    }

    async fn view<T>(
        &self,
        participant: &Address,
        episode: Option<&str>,
        look: impl FnOnce(Viewpoint<'_>) -> Option<T>,
    ) -> Result<(u64, T), Error> {
        let (revision, snapshot) = self.store().participant(self.name.as_str(), participant.as_str(), episode).await?;
        let unknown =
            || Error::NotFound(format!("{participant} has had no{} episode", episode.map_or("", |_| " such")));
        Ok((revision, look(Viewpoint::new(&snapshot, revision, participant, now())).ok_or_else(unknown)?))
    }
}
