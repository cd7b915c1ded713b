//! What a server lets one caller, or a crowd of strangers, use up.

use std::{num::NonZeroU32, time::Duration};

use governor::{DefaultDirectRateLimiter, DefaultKeyedRateLimiter, Quota, RateLimiter, clock::Clock};

use crate::error::ApiError;

/// A server's limits. Only `max_body_bytes` and `body_timeout` bind the owner's socket.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Limits {
    /// A larger body is answered with 413.
    pub max_body_bytes: usize,
    /// How long a connection may take over its TLS handshake, and over each request's headers, idling included.
    pub header_timeout: Duration,
    /// A body that takes longer is answered with 408.
    pub body_timeout: Duration,
    /// How many connections each listener serves at once. More wait to be accepted.
    pub connections: usize,
    /// For the tokens of one name together.
    pub callers: Rate,
    /// For all requests without a valid token together. Each of those that pass costs an audit record.
    pub strangers: Rate,
}

/// Past a burst of requests, those that come faster than `per_second` are answered with 429.
#[derive(Debug, Clone, Copy)]
pub struct Rate {
    pub per_second: NonZeroU32,
    pub burst: NonZeroU32,
}

impl Default for Limits {
    fn default() -> Self {
        const fn rate(per_second: u32, burst: u32) -> Rate {
            let (per_second, burst) = (NonZeroU32::new(per_second), NonZeroU32::new(burst));
            Rate { per_second: per_second.expect("not zero"), burst: burst.expect("not zero") }
        }
        Self {
            max_body_bytes: 64 << 20,
            header_timeout: Duration::from_secs(30),
            body_timeout: Duration::from_secs(120),
            // Half of the descriptors that a process commonly has; the rest are the store's and the backends'.
            connections: 512,
            callers: const { rate(1000, 2000) },
            strangers: const { rate(10, 1000) },
        }
    }
}

/// How much of each [`Rate`] is left. It has an entry for each name that a valid token bears, and none for strangers.
#[derive(Debug)]
pub(crate) struct Throttle {
    callers: DefaultKeyedRateLimiter<String>,
    strangers: DefaultDirectRateLimiter,
}

impl Throttle {
    pub(crate) fn new(limits: &Limits) -> Self {
        let quota = |rate: Rate| Quota::per_second(rate.per_second).allow_burst(rate.burst);
        Self {
            callers: RateLimiter::keyed(quota(limits.callers)),
            strangers: RateLimiter::direct(quota(limits.strangers)),
        }
    }

    pub(crate) fn pass(&self, name: &str) -> Result<(), ApiError> {
        self.callers.check_key(&name.to_owned()).map_err(|until| {
            let wait = until.wait_time_from(self.callers.clock().now());
            ApiError::too_many("this token has sent too many requests", wait)
        })
    }

    pub(crate) fn pass_stranger(&self) -> Result<(), ApiError> {
        self.strangers.check().map_err(|until| {
            let wait = until.wait_time_from(self.strangers.clock().now());
            ApiError::too_many("this request has no valid token, and too many others have had none", wait)
        })
    }
}
