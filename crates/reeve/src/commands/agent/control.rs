use reeve_client::wire::agents::{Control, Controlled};

use super::Target;
use crate::{
    cli::{Format, Place},
    exit::{Exit, Outcome},
    patience::awaiting,
    terminal::{self, words::harmless},
};

pub(super) async fn run(place: &Place, Target { agent, format }: Target, control: Control) -> Outcome {
    let session = super::connect(place).await?;
    let controlled = awaiting("the agent", session.client.control_agent(&agent, &control)).await?;
    if format == Format::Json {
        return terminal::document(&controlled).map(|()| Exit::Done);
    }
    let Controlled { agent, checkpoint, notes, .. } = controlled;
    let name = harmless(&agent.participant);
    match (control, checkpoint) {
        (_, Some(checkpoint)) => terminal::result(harmless(&checkpoint.id))?,
        (Control::Pause {}, _) => terminal::say(format_args!("Paused {name}. Its calls in flight will finish.")),
        (Control::Resume {}, _) => terminal::say(format_args!("Resumed {name}.")),
        (Control::Abort { .. }, _) => terminal::say(format_args!("Ended the episode of {name}.")),
        (Control::Restore { .. }, _) => {
            terminal::say(format_args!("Restored {name}, as {}. It has a new token.", harmless(&agent.episode_id)))
        }
        _ => terminal::say(format_args!("{name} will be told.")),
    }
    notes.iter().for_each(|note| terminal::warn(harmless(note)));
    Ok(Exit::Done)
}
