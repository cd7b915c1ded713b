use reeve_client::wire::agents::{AgentInfo, AgentQuery, AgentStatus};

use crate::{
    cli::{Format, Place},
    commands::running,
    exit::{Exit, Outcome},
    terminal::{self, Table, style, words},
};

pub(super) async fn run(place: &Place, format: Format) -> Outcome {
    let listed = super::connect(place).await?.client.agents(AgentQuery::default()).await;
    let listed = listed.map_err(|error| running::pointing(place, error))?;
    match format {
        Format::Json => terminal::document(&listed)?,
        Format::Text if listed.agents.is_empty() => {
            terminal::say(format_args!("No agent has joined {}.", place.whereabouts()));
            terminal::hint(format_args!("`{}` begins an episode", place.command("agent join", "NAME")));
        }
        Format::Text => terminal::result(table(listed.agents))?,
    }
    Ok(Exit::Done)
}

fn table(agents: Vec<AgentInfo>) -> Table<7> {
    let mut table = Table::with_headings(["AGENT", "ID", "DRIVER", "STATUS", "CALLS", "TIME", "ENDING"]);
    for agent in agents {
        let colour = match agent.status {
            AgentStatus::Healthy => style::GOOD,
            AgentStatus::Unhealthy => style::BAD,
            _ => style::PLAIN,
        };
        let time = std::time::Duration::try_from_secs_f64(agent.usage.seconds).unwrap_or_default();
        table.push([
            (style::ACCENT, agent.participant),
            (style::DIM, agent.id),
            (style::PLAIN, agent.driver.to_string()),
            (colour, agent.status.to_string()),
            (style::PLAIN, agent.usage.calls.to_string()),
            (style::PLAIN, words::duration(time)),
            (style::PLAIN, agent.ending.map(|it| format!("{}: {}", it.reason, it.detail)).unwrap_or_default()),
        ]);
    }
    table
}
