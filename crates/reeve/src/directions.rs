//! The options that say how one operation is to go.

use std::time::Duration;

use clap::Args;
use reeve_client::wire::Directions;

use crate::cli::duration;

#[derive(Debug, Default, Args)]
pub(crate) struct Aim {
    /// Change only this resource, what it needs and what is on its node; may be repeated
    #[arg(long, value_name = "NAME")]
    target: Vec<String>,
    /// Delete this node, account, content or feature and make it again; may be repeated
    #[arg(long, value_name = "NAME")]
    replace: Vec<String>,
}

#[derive(Debug, Default, Args)]
pub(crate) struct Patience {
    /// Give up a backend call after this long, for all or for one resource: `90`, `web=5m`; may be repeated
    #[arg(long, value_name = "[NAME=]TIME", value_parser = |text: &str| for_resource(text, duration))]
    timeout: Vec<(String, Duration)>,
    /// Make a call that fails again, for all or for one resource: `2`, `web=5`; may be repeated
    #[arg(long, value_name = "[NAME=]N", value_parser = |text: &str| for_resource(text, count))]
    retries: Vec<(String, u32)>,
}

impl Aim {
    pub(crate) fn is_given(&self) -> bool {
        !self.target.is_empty() || !self.replace.is_empty()
    }

    pub(crate) fn directions(&self, patience: &Patience) -> Directions {
        let mut directions = Directions::default();
        directions.targets.extend(self.target.iter().cloned());
        directions.replace.extend(self.replace.iter().cloned());
        directions.timeout_ms.extend(patience.timeout.iter().map(|(name, time)| (name.clone(), milliseconds(*time))));
        directions.retries.extend(patience.retries.iter().cloned());
        directions
    }
}

pub(crate) fn milliseconds(time: Duration) -> u64 {
    time.as_millis().max(1).try_into().unwrap_or(u64::MAX)
}

fn for_resource<T>(text: &str, parse: fn(&str) -> Result<T, &'static str>) -> Result<(String, T), &'static str> {
    let (name, value) = text.split_once('=').unwrap_or((Directions::ALL, text));
    Ok((name.to_owned(), parse(value)?))
}

fn count(text: &str) -> Result<u32, &'static str> {
    text.parse().map_err(|_| "write a whole number, such as `2` or `web=2`")
}
