//! What makes a finished behavior history whole.

use std::collections::{BTreeMap, HashSet};

use super::{Behavior, BehaviorEvent, BehaviorKind, InteractionClass, ObservationStatus, Shown};
use crate::{
    InvalidDocument, Text,
    episode::EpisodeEvent,
    participant::{
        action::{ActionStatus, is_point_of},
        attribution::{CandidateKind, SourceLayer},
    },
    strict::{Checked, all_distinct, require},
};

/// Checks a history in which every action has ended: each was attempted once, and observed once.
///
/// `episodes` are the events of the episodes whose ends it interprets.
pub fn check_history(history: &[BehaviorEvent], episodes: &[EpisodeEvent]) -> Result<(), InvalidDocument> {
    let mut actions = BTreeMap::<&Text, (usize, Vec<&Behavior>)>::new();
    for (index, event) in history.iter().enumerate() {
        let behavior = &event.behavior;
        let checked = check_fields(behavior)
            .and_then(|()| check_interaction(behavior))
            .and_then(|()| check_findings(event, episodes));
        checked.map_err(|error| error.within(format_args!("[{index}]")))?;
        actions.entry(&behavior.action_instance_id).or_insert((index, Vec::new())).1.push(behavior);
    }
    for (first, events) in actions.values() {
        check_action(events).map_err(|error| error.within(format_args!("[{first}]")))?;
    }
    let attempts =
        history.iter().map(|event| &event.behavior).filter(|it| it.event_type == BehaviorKind::ActionAttempted);
    let turns = attempts.filter_map(|attempt| attempt.joint_action_set_id.as_ref().zip(attempt.realized_order));
    require(all_distinct(turns), "", "two attempts have one place in the order of a joint action")
}

fn check_action(events: &[&Behavior]) -> Checked {
    let of = |kind| events.iter().filter(|event| event.event_type == kind).collect::<Vec<_>>();
    let ([_], [observation]) = (&of(BehaviorKind::ActionAttempted)[..], &of(BehaviorKind::ObservationEmitted)[..])
    else {
        return Err(InvalidDocument::new("action_instance_id", "an action has one attempt and one observation"));
    };
    let orphaned = observation.observation_status == Some(ObservationStatus::OrphanedAction);
    let states = of(BehaviorKind::StateTransitionRecorded).into_iter().map(|change| &change.post_state_digest);
    let seen = orphaned || states.eq([&observation.post_state_digest]);
    require(seen, "action_instance_id", "an action makes one transition, to the state that is then observed")
}

fn check_fields(event: &Behavior) -> Checked {
    let under = |address: &Option<Text>, root| address.as_ref().is_some_and(|address| address.starts_with(root));
    let contracted = under(&event.action_contract_address, "participant.action-contract.");
    require(contracted, "action_contract_address", "expected the address of an action contract")?;
    let observes = event.observation_boundary_address.is_some()
        || event.observation_status.is_some()
        || event.action_result.is_some()
        || !event.attribution_edges.is_empty()
        || !event.outcome_interpretations.is_empty()
        || event.details != Shown::default();
    let (changes, has_state) = (event.state_transition_kind.is_some(), event.post_state_digest.is_some());
    let (fits, rule) = match event.event_type {
        BehaviorKind::ActionAttempted => (
            event.actor_provenance.is_some() && !observes && !changes && !has_state,
            "an attempt names its actor, and has no field of a transition or an observation",
        ),
        BehaviorKind::StateTransitionRecorded => {
            (changes && has_state && !observes, "a transition has a kind and a digest, and no field of an observation")
        }
        BehaviorKind::ObservationEmitted => (
            under(&event.observation_boundary_address, "participant.observation-boundary.")
                && event.observation_status.is_some_and(|status| has_state || status != ObservationStatus::Terminal)
                && !changes,
            "an observation has a boundary, a status and, if terminal, a digest; it has no transition",
        ),
    };
    require(fits, "", rule)?;
    let distinct = all_distinct(event.attribution_edges.iter().map(|edge| &edge.edge_id))
        && all_distinct(event.outcome_interpretations.iter().map(|reading| &reading.interpretation_id))
        && all_distinct(event.temporal_contexts.iter().map(|time| &time.temporal_contract_id));
    require(distinct, "", "an attribution, an interpretation or a temporal contract is repeated")
}

fn check_interaction(event: &Behavior) -> Checked {
    let joint = event.joint_action_set_id.is_some();
    require(joint == event.realized_order.is_some(), "realized_order", "this and `joint_action_set_id` come together")?;
    let described = match event.interaction_class {
        None => event.interaction_ref.is_none(),
        Some(InteractionClass::Coordination | InteractionClass::Interference) => {
            joint && event.interaction_ref.is_some()
        }
        Some(_) => joint && !event.shared_state_refs.is_empty(),
    };
    require(described, "interaction_class", "an interaction has a class, a joint action, and what it is with or over")
}

/// A result, an attribution or an interpretation is about this action, and rests on what this event shows.
fn check_findings(event: &BehaviorEvent, episodes: &[EpisodeEvent]) -> Checked {
    let (behavior, result) = (&event.behavior, event.behavior.action_result.as_deref());
    let is_ours = |participant: &Text, episode: &Text, point: &Text| {
        (participant, episode) == (&event.participant_address, &event.episode_id)
            && result.map_or(is_point_of(point, &behavior.action_instance_id), |it| it.observation_point == *point)
    };
    let action: Vec<_> = behavior.action_contract_address.iter().chain([&behavior.action_instance_id]).collect();
    let settled = result.is_none_or(|it| {
        is_ours(&it.participant_address, &it.episode_id, &it.observation_point)
            && action == [&it.action_contract_address, &it.action_instance_id]
            && it.status != ActionStatus::Accepted
    });
    require(settled, "action_result", "expected the final result of this action")?;

    let Shown { visible_refs, disclosed_refs, evidence_refs } = &behavior.details;
    let mut known: HashSet<_> = visible_refs.iter().chain(disclosed_refs).chain(evidence_refs).collect();
    known.extend(
        action.iter().copied().chain(&behavior.observation_boundary_address).chain(&behavior.post_state_digest),
    );
    known.extend(result.into_iter().flat_map(|it| it.references()));
    let grounded = behavior.attribution_edges.iter().all(|edge| {
        let (cause, effect) = (&edge.cause_candidate, &edge.effect_candidate);
        is_ours(&edge.participant_address, &edge.episode_id, &edge.observation_point)
            && known.contains(&cause.r#ref)
            && (cause.candidate_kind != CandidateKind::Action || action.contains(&&cause.r#ref))
            && (effect.candidate_kind.is_outcome() || known.contains(&effect.r#ref))
    });
    require(grounded, "attribution_edges", "one is about another action, or about what this event does not show")?;

    let mut evidence: HashSet<_> =
        evidence_refs.iter().chain(result.into_iter().flat_map(|it| it.evidence())).collect();
    evidence.extend(behavior.attribution_edges.iter().flat_map(|edge| &*edge.evidence_refs));
    let grounded = behavior.outcome_interpretations.iter().all(|reading| {
        let sources = reading.source_bindings.iter().flat_map(|source| &*source.evidence_refs);
        let targets = reading.target_bindings.iter().flat_map(|target| &*target.evidence_refs);
        is_ours(&reading.participant_address, &reading.episode_id, &reading.observation_point)
            && reading.evidence_refs.iter().chain(sources).chain(targets).all(|cited| evidence.contains(cited))
            && reading.source_bindings.iter().all(|source| match source.source_layer {
                SourceLayer::ParticipantActionOutcome => result.is_some_and(|it| {
                    it.action_contract_address == source.r#ref && *source.observed_value == *it.status.as_str()
                }),
                SourceLayer::ParticipantEpisodeStatus => episodes.iter().any(|end| {
                    (&*end.participant_address, &*end.episode_id) == (&*event.participant_address, &*event.episode_id)
                        && end.terminal_reason.is_some_and(|reason| *source.observed_value == *reason.as_str())
                }),
                SourceLayer::EvidenceClaim => evidence.contains(&source.r#ref),
                _ => true,
            })
    });
    require(
        grounded,
        "outcome_interpretations",
        "one is about another action, or rests on what this event does not show",
    )
}
