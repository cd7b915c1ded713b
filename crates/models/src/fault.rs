//! Why an attempt failed, and whether another is worth making.

use std::time::Duration;

use reqwest::header::{HeaderMap, RETRY_AFTER};
use serde_json::Value;

const FIRST_PAUSE: Duration = Duration::from_millis(500);
const RETRIES: u32 = 5;
/// A provider that asks for more is as good as down.
const LONGEST_PAUSE: Duration = Duration::from_secs(300);
const MOST_CHARACTERS: usize = 600;

#[derive(Debug)]
pub(crate) struct Fault {
    why: String,
    pub(crate) may_pass: bool,
    asked_pause: Option<Duration>,
}

impl Fault {
    pub(crate) fn passing(why: impl Into<String>) -> Self {
        Self { why: why.into(), may_pass: true, asked_pause: None }
    }

    pub(crate) fn lasting(why: impl Into<String>) -> Self {
        Self { may_pass: false, ..Self::passing(why) }
    }

    /// Says why the root cause is, since the errors around it only repeat the URL.
    pub(crate) fn of_transport(error: &(dyn std::error::Error + 'static)) -> Self {
        let root = std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error);
        Self::passing(root.to_string())
    }

    /// How long to wait after that many retries, or `None` to give up.
    pub(crate) fn pause(&self, retries: u32) -> Option<Duration> {
        let jittered = || (FIRST_PAUSE * (1 << retries)).mul_f64(0.5 + fastrand::f64() / 2.0);
        let pause = (self.may_pass && retries < RETRIES).then(|| self.asked_pause.unwrap_or_else(jittered));
        pause.filter(|pause| *pause <= LONGEST_PAUSE)
    }

    /// On one line. Providers quote a key that they refuse.
    pub(crate) fn words(&self, key: Option<&str>) -> String {
        let why = key.map_or_else(|| self.why.clone(), |key| self.why.replace(key, "[key]"));
        why.split_whitespace().collect::<Vec<_>>().join(" ").chars().take(MOST_CHARACTERS).collect()
    }
}

impl From<genai::Error> for Fault {
    fn from(error: genai::Error) -> Self {
        match error {
            genai::Error::WebStream { error, .. } => match error.downcast::<genai::Error>() {
                Ok(inner) => Self::from(*inner),
                Err(other) => Self::of_transport(&*other),
            },
            genai::Error::HttpError { status, body, headers, .. } => Self {
                why: format!("{status}: {}", serde_json::from_str(&body).map_or(body.clone(), |it| message(&it))),
                may_pass: matches!(status.as_u16(), 408 | 429 | 500..),
                asked_pause: asked_pause(&headers),
            },
            genai::Error::ChatResponse { body, .. } => Self::passing(message(&body)),
            genai::Error::StreamParse { .. } | genai::Error::JsonValueExt(_) => {
                Self::passing("its stream is malformed")
            }
            other => Self::lasting(other.to_string()),
        }
    }
}

fn message(body: &Value) -> String {
    let said = ["/error/message", "/message", "/error"].into_iter().find_map(|path| body.pointer(path)?.as_str());
    said.map_or_else(|| body.to_string(), str::to_owned)
}

fn asked_pause(headers: &HeaderMap) -> Option<Duration> {
    let text = headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    if let Ok(seconds) = text.parse() {
        return Duration::try_from_secs_f64(seconds).ok();
    }
    let then = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok()?;
    Some(then.duration_since(jiff::Timestamp::now()).try_into().unwrap_or_default())
}
