use super::{ControlAction, Episode, EpisodeEvent, EpisodeEventType, EpisodeStatus, Request, Terminate};
use crate::{Address, Details, Diagnostic, Timestamp};

/// What a legal move makes: the participant's episode, and the events to add to its history.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Transition {
    pub episode: Episode,
    pub events: Vec<EpisodeEvent>,
}

/// A move that the participant's episode does not allow.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Rejected {
    #[error("the participant has had an episode: reset or restart it")]
    AlreadyInitialized,
    #[error("the participant has no episode: initialize one")]
    NoEpisode,
    #[error("the episode has ended: restart it")]
    Ended,
    #[error("the episode has not ended: reset it, or terminate it first")]
    NotEnded,
    #[error("an earlier episode of the participant has this id")]
    IdInUse,
}

impl Rejected {
    /// The diagnostic of the operation that fails for this reason.
    pub fn diagnostic(self, participant: &Address) -> Diagnostic {
        Diagnostic::error("runtime.participant-runtime.rejected", "runtime", participant, self.to_string())
    }
}

/// The whole of the episode lifecycle. `was_used` says whether an earlier episode of `participant` had an id.
pub fn advance(
    participant: &Address,
    current: Option<&Episode>,
    request: &Request,
    at: Timestamp,
    was_used: &dyn Fn(&str) -> bool,
) -> Result<Transition, Rejected> {
    let (action, asked, reason) = match (request, current) {
        (Request::Initialize(first), None) => (ControlAction::Initialize, &first.episode_id, None),
        (Request::Initialize(_), Some(_)) => return Err(Rejected::AlreadyInitialized),
        (_, None) => return Err(Rejected::NoEpisode),
        (Request::Restart(_), Some(episode)) if episode.is_live() => return Err(Rejected::NotEnded),
        (Request::Restart(next), Some(_)) => (ControlAction::Restart, &next.episode_id, Some(&next.reason)),
        (_, Some(episode)) if !episode.is_live() => return Err(Rejected::Ended),
        (Request::Reset(next), Some(_)) => (ControlAction::Reset, &next.episode_id, Some(&next.reason)),
        (Request::Terminate(end), Some(episode)) => return Ok(terminate(episode.clone(), end, at)),
    };

    let is_free = |id: &String| !was_used(id) && current.is_none_or(|episode| episode.episode_id != *id);
    let id = match asked.clone().filter(|id| !id.is_empty()) {
        Some(id) => Some(id).filter(is_free),
        None => {
            let ordinal = current.map_or(1, |episode| episode.sequence_number.saturating_add(2));
            (ordinal..=u64::MAX).map(|ordinal| format!("{participant}-episode-{ordinal}")).find(is_free)
        }
    };
    let episode = Episode::running(participant.as_str(), id.ok_or(Rejected::IdInUse)?, action, current, at);
    let details = [("previous_episode_id", episode.previous_episode_id.as_ref()), ("reason", reason)];
    let details = details.into_iter().filter_map(|(name, text)| Some((name.into(), text?.as_str().into()))).collect();
    let events = vec![episode.event(action.event(), details), episode.event(EpisodeEventType::Running, Details::new())];
    Ok(Transition { episode, events })
}

fn terminate(mut episode: Episode, request: &Terminate, at: Timestamp) -> Transition {
    episode.status = EpisodeStatus::Terminated;
    episode.terminal_reason = Some(request.terminal_reason);
    episode.updated_at = at.into();
    episode.terminated_at = Some(at.into());
    let details = Details::from_iter([("detail".into(), request.detail.as_str().into())]);
    Transition { events: vec![episode.event(request.terminal_reason.event(), details)], episode }
}
