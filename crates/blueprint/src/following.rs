//! Following the logs of instances that come and go.

use std::{collections::BTreeSet, time::Duration};

use futures_util::{StreamExt, stream};
use reeve_backend::{Error, LogStream};

/// The time between looks for an instance that is new, or has come back. Its log keeps what it writes meanwhile.
pub const LOG_PAUSE: Duration = Duration::from_millis(500);

/// Merges the endless logs of the `present` instances, and of each that `roster` names later.
pub fn follow_all<Roster: Future<Output = Result<Vec<String>, Error>> + Send + 'static>(
    present: Vec<String>,
    roster: impl Fn() -> Roster + Send + 'static,
    log_of: impl Fn(String) -> LogStream + Send + 'static,
) -> LogStream {
    let later = stream::repeat_with(roster).then(async |roster| {
        tokio::time::sleep(LOG_PAUSE).await;
        // While the environment is being built again, there may be nobody to ask.
        stream::iter(roster.await.unwrap_or_default())
    });
    let mut followed = BTreeSet::new();
    let new = stream::iter(present).chain(later.flatten());
    let new = new.filter(move |instance| std::future::ready(followed.insert(instance.clone())));
    new.map(log_of).flatten_unordered(None).boxed()
}
