//! Following the logs of instances that come and go.

use std::{collections::BTreeSet, time::Duration};

use futures_util::{
    StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use reeve_backend::{Error, LogStream};
use tokio::sync::mpsc;

/// The time between looks for an instance that is new, or has come back. Its log keeps what it writes meanwhile.
pub const LOG_PAUSE: Duration = Duration::from_millis(500);

/// Merges the endless logs of the instances that `roster` names now, and of each that it names later.
pub async fn follow_all<Roster: Future<Output = Result<Vec<String>, Error>> + Send + 'static>(
    roster: impl Fn() -> Roster + Send + 'static,
    log_of: impl Fn(String) -> LogStream + Send + 'static,
) -> Result<LogStream, Error> {
    let present = roster();
    let present = present.await?;
    let later = stream::repeat_with(roster).then(async |roster| {
        tokio::time::sleep(LOG_PAUSE).await;
        // While the environment is being built again, there may be nobody to ask.
        stream::iter(roster.await.unwrap_or_default())
    });
    let mut followed = BTreeSet::new();
    let new = stream::iter(present).chain(later.flatten());
    let new = new.filter(move |instance| std::future::ready(followed.insert(instance.clone())));
    Ok(new.map(log_of).flatten_unordered(None).boxed())
}

/// What `work` sends, and then its error. It has a task of its own, which gets at most `room` items ahead of the reader
/// and ends when the stream is dropped.
pub fn poured<T: Send + 'static, Work: Future<Output = Result<(), Error>> + Send + 'static>(
    room: usize,
    work: impl FnOnce(mpsc::Sender<Result<T, Error>>) -> Work,
) -> BoxStream<'static, Result<T, Error>> {
    let (sender, mut items) = mpsc::channel(room);
    let work = work(sender.clone());
    tokio::spawn(async move {
        tokio::select! {
            done = work => if let Err(error) = done {
                let _ = sender.send(Err(error)).await;
            },
            () = sender.closed() => {}
        }
    });
    stream::poll_fn(move |context| items.poll_recv(context)).boxed()
}

/// What one process wrote in a log. One that cannot be read has nothing.
pub async fn last_words(log: LogStream, process: &str) -> Vec<u8> {
    let lines: Vec<_> = log.try_collect().await.unwrap_or_default();
    lines.into_iter().filter(|it| it.process == process).map(|it| it.text).collect::<Vec<_>>().join(&b'\n')
}
