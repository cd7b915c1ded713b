//! Saying how an environment is to be kept, and the words for how it is.

use std::time::Duration;

use reeve_client::{
    Client,
    wire::{RepairPolicy, Restraint, Setback, Upkeep},
};
use reeve_contracts::Timestamp;

use crate::{
    cli::{Format, Place, Report},
    commands::connect,
    exit::{Exit, Failure, Outcome},
    patience::awaiting,
    terminal::{self, words},
};

/// Makes one request about the environment's upkeep, and shows how things then stand.
pub(crate) async fn change(
    place: &Place,
    report: Report,
    request: impl AsyncFnOnce(&Client) -> Result<Upkeep, reeve_client::Error>,
) -> Outcome {
    let session = connect(place).await?;
    let upkeep = awaiting("the engine", request(&session.client)).await?;
    match report.format {
        Format::Json => terminal::document(&upkeep)?,
        Format::Text => {
            let expiry = upkeep.expires_at.map_or_else(|| "It lives until it is taken down.".into(), expiry);
            terminal::result(format_args!("{}\n{expiry}", policy(&upkeep)))?
        }
    }
    Ok(Exit::Done)
}

pub(super) async fn retention(place: &Place, period: Option<Duration>, report: Report) -> Outcome {
    let (session, unused) = (place.connect_if_used().await?, format!("there is no store in {place}"));
    let session = session.ok_or_else(|| Failure::new(Exit::Refused, unused))?;
    let retention = match period {
        Some(period) => awaiting("old history to be deleted", session.client.set_retention(period)).await?,
        None => awaiting("the engine", session.client.retention()).await?,
    };
    if report.format == Format::Json {
        return terminal::document(&retention).map(|()| Exit::Done);
    }
    let forgotten = words::count(retention.forgotten.try_into().unwrap_or(usize::MAX), "operation");
    let forgotten = period.map(|_| format!(" Deleted now: {forgotten}.")).unwrap_or_default();
    terminal::result(format_args!("History is kept for {}.{forgotten}", span(Duration::from_secs(retention.seconds))))?;
    Ok(Exit::Done)
}

/// Gives the lab a time to live, if one is given, and says when it ends.
pub(crate) async fn set_ttl(client: &Client, ttl: Option<Duration>) -> Result<(), Failure> {
    if ttl.is_some() {
        awaiting("the engine", client.set_ttl(ttl)).await?.expires_at.map(expiry).into_iter().for_each(terminal::say);
    }
    Ok(())
}

fn policy(upkeep: &Upkeep) -> String {
    let doing = |policy| match policy {
        RepairPolicy::Repair if upkeep.paused => "Repair is paused: drift is only reported",
        RepairPolicy::Repair => "Drift is repaired",
        RepairPolicy::Report => "Drift is reported, and not repaired",
        _ => "Drift is not looked for",
    };
    match (upkeep.policy, upkeep.own_policy.unwrap_or(RepairPolicy::Repair)) {
        (RepairPolicy::Off, wanted) if wanted != RepairPolicy::Off => {
            format!("{}. That takes `reeve serve` or `reeve up --watch`, and neither is looking now.", doing(wanted))
        }
        (policy, _) => format!("{}.", doing(policy)),
    }
}

pub(crate) fn expiry(at: Timestamp) -> String {
    format!("It is taken down in {}, at {} UTC.", span(time_until(at)), words::moment(at))
}

/// Why drift is not being repaired now, if there is a reason to give.
pub(crate) fn hindrance(place: &Place, upkeep: &Upkeep) -> Option<String> {
    let resume = format!(" `{}` goes on.", place.command("resume", ""));
    match (upkeep.restraint, &upkeep.setback) {
        _ if upkeep.paused => Some(format!("Repair is paused.{resume}")),
        (Some(restraint), _) => {
            let next = if restraint == Restraint::Cancelled { resume.as_str() } else { "" };
            Some(format!("Drift is left as it is, because {}.{next}", restraint.reason()))
        }
        (None, Some(Setback { attempts, reason, retry_at, .. })) => Some(format!(
            "Repair is backing off after {}, and tries again in {}: {}",
            words::count(*attempts as usize, "attempt"),
            span(time_until(*retry_at)),
            words::harmless(reason),
        )),
        (None, None) => None,
    }
}

fn time_until(at: Timestamp) -> Duration {
    at.saturating_duration_since(reeve_engine::now())
}

/// `30d`, `1h 59m`, `4s`: the two largest units, rounded up to a second.
pub(crate) fn span(time: Duration) -> String {
    let seconds = time.as_millis().div_ceil(1000);
    let parts = [(seconds / 86_400, 'd'), (seconds / 3600 % 24, 'h'), (seconds / 60 % 60, 'm'), (seconds % 60, 's')];
    let shown = parts.iter().skip_while(|(count, _)| *count == 0).take(2).filter(|(count, _)| *count > 0);
    let shown: Vec<_> = shown.map(|(count, unit)| format!("{count}{unit}")).collect();
    if shown.is_empty() { "0s".into() } else { shown.join(" ") }
}
