use std::{fmt, time::Duration};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};

use crate::{InvalidDocument, Text, strict::Checked};

/// An instant, written as RAES writes it: RFC 3339 in UTC, with microseconds.
///
/// Clocks step, so sequence numbers order events and these only date them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(from = "jiff::Timestamp")]
pub struct Timestamp(i64);

impl Timestamp {
    /// From microseconds since the Unix epoch.
    pub const fn from_micros(micros: i64) -> Self {
        Self(micros)
    }

    pub const fn as_micros(self) -> i64 {
        self.0
    }

    /// The instant `time` later, or the last there is. What is less than a microsecond is dropped.
    #[must_use]
    pub fn saturating_add(self, time: Duration) -> Self {
        Self(self.0.saturating_add_unsigned(micros(time)))
    }

    /// The instant `time` earlier, or the first there is. What is less than a microsecond is dropped.
    #[must_use]
    pub fn saturating_sub(self, time: Duration) -> Self {
        Self(self.0.saturating_sub_unsigned(micros(time)))
    }

    /// Zero if `earlier` is the later of the two, as it may be when a clock was set back.
    pub fn saturating_duration_since(self, earlier: Self) -> Duration {
        Duration::from_micros(self.0.max(earlier.0).abs_diff(earlier.0))
    }
}

fn micros(time: Duration) -> u64 {
    time.as_micros().try_into().unwrap_or(u64::MAX)
}

impl From<jiff::Timestamp> for Timestamp {
    fn from(instant: jiff::Timestamp) -> Self {
        Self(instant.as_microsecond())
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let nearest = if self.0 < 0 { jiff::Timestamp::MIN } else { jiff::Timestamp::MAX };
        write!(f, "{:.6}", jiff::Timestamp::from_microsecond(self.0).unwrap_or(nearest))
    }
}

impl Serialize for Timestamp {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

crate::schema::written_as!(Timestamp { "type": "string", "format": "date-time" });

/// A time in a result or a history, kept as its writer spelt it. RAES asks only that it is not empty.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct WrittenTime(Text);

impl WrittenTime {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// `None` unless it is ISO 8601. A time with no offset is in UTC.
    pub fn instant(&self) -> Option<Timestamp> {
        let in_utc =
            |_| self.0.parse::<jiff::civil::DateTime>().and_then(|time| jiff::tz::Offset::UTC.to_timestamp(time));
        self.0.parse::<jiff::Timestamp>().or_else(in_utc).ok().map(Timestamp::from)
    }
}

impl From<Timestamp> for WrittenTime {
    fn from(instant: Timestamp) -> Self {
        Self(Text::known(instant))
    }
}

impl fmt::Display for WrittenTime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// Each time of a history can be read, and none is before the one that precedes it.
pub(crate) fn require_in_order<'a>(times: impl Iterator<Item = &'a WrittenTime>) -> Checked {
    let mut latest = None;
    for (index, instant) in times.map(WrittenTime::instant).enumerate() {
        if instant.is_none() || instant < latest {
            let problem = if instant.is_none() { "expected an ISO 8601 time" } else { "this is before the last event" };
            return Err(InvalidDocument::new(format!("history[{index}].timestamp"), problem));
        }
        latest = instant;
    }
    Ok(())
}
