//! Controls and approvals, as occurrences of the scenario's `mixed_control` policy. Without one, nothing is recorded.

use reeve_contracts::Json;
use reeve_engine::{Actor, Error, Wish};
use reeve_wire::{agents::Control, gateway::RefusalCode};

use super::{behavior::own_contract, contract::Contract};
use crate::{Agent, Call, Failure};

impl Agent {
    pub(crate) async fn mediate(&self, actor: &Actor, wish: &Wish) -> Result<(), Error> {
        self.environment().mediate(actor, self.scene().scenario(), (self.address(), self.episode_id()), wish).await
    }
}

/// Before a control has its effect. An error refuses it.
pub(crate) async fn controlled(agent: &Agent, actor: &Actor, control: &Control) -> Result<(), Error> {
    let wish = match control {
        Control::Pause {} if !agent.is_paused() => Wish::Intervene,
        Control::Steer { .. } => Wish::Direct,
        Control::Abort { .. } => Wish::Cancel,
        _ => return Ok(()),
    };
    agent.mediate(actor, &wish).await
}

/// Holds a call for a person's decision. The policy must allow both the proposal and its approval.
pub(crate) async fn approve(call: &mut Call) -> Result<(), Failure> {
    let (agent, proposal) = (call.agent.clone(), call.id.clone());
    let mediate = async |wish| match agent.mediate(&Actor::runner(), &wish).await {
        Err(Error::Conflict(why)) => Err(Failure::from(RefusalCode::ApprovalDenied.because(why))),
        other => Ok(other?),
    };
    let action_contract =
        Contract::of(&agent, &call.tool).map_or_else(|| own_contract(Some(&call.tool)), |it| it.address());
    let payload = agent.store().keyed_digest(Json::new(&(&call.tool, &call.arguments)).as_str().as_bytes());
    mediate(Wish::Propose { proposal: proposal.clone(), action_contract, payload }).await?;
    match call.seek_approval().await {
        Ok(()) => mediate(Wish::Approve { proposal }).await?,
        Err(Failure::Refused(refusal)) if refusal.code == RefusalCode::ApprovalDenied => {
            // A denial stands even where the policy has no transition for it.
            let _ = mediate(Wish::Deny { proposal }).await;
            return Err(refusal.into());
        }
        Err(failure) => return Err(failure),
    }
    // A person may take minutes.
    call.check_preconditions().await
}
