//! The API server's watches, as hints of when to look.

use futures_util::{StreamExt, TryStreamExt, future::ready, stream};
use kube::api::{WatchEvent, WatchParams};
use reeve_backend::{Hint, Hints};

use crate::{
    Result,
    lab::Lab,
    objects::{Kind, Object},
};

/// They end together, as soon as one of the watches cannot go on from where it was.
pub(crate) async fn hints(lab: &Lab) -> Result<Hints> {
    let mut watches = Vec::new();
    for kind in [Kind::Pod, Kind::Policy, Kind::Service, Kind::Claim] {
        let (api, any) = (lab.api(kind), lab.choosing(None).limit(1));
        let version = lab.cluster.ask("watch for drift", api.list(&any)).await?.metadata.resource_version;
        let watch =
            Watch { lab: lab.clone(), kind, version: version.unwrap_or_default(), events: stream::empty().boxed() };
        watches.push(stream::unfold(watch, Watch::next).map(Some).chain(stream::iter([None])).boxed());
    }
    Ok(stream::select_all(watches).scan((), |(), hint| ready(hint)).boxed())
}

struct Watch {
    lab: Lab,
    kind: Kind,
    version: String,
    events: stream::BoxStream<'static, kube::Result<WatchEvent<kube::api::DynamicObject>>>,
}

impl Watch {
    async fn next(mut self) -> Option<(Hint, Self)> {
        loop {
            match self.events.try_next().await.ok()? {
                Some(WatchEvent::Added(it) | WatchEvent::Modified(it) | WatchEvent::Deleted(it)) => {
                    let object = Object(it);
                    self.version = object.version().to_owned();
                    // With a pod goes all that was placed in it.
                    let address = object.address().filter(|_| self.kind != Kind::Pod);
                    return Some((address.map_or(Hint::Anything, Hint::Resource), self));
                }
                Some(WatchEvent::Bookmark(mark)) => self.version = mark.metadata.resource_version,
                Some(WatchEvent::Error(_)) => return None,
                // The server ends a watch every few minutes.
                None => {
                    let (api, own) = (self.lab.api(self.kind), WatchParams::default().labels(&self.lab.selector()));
                    let events = self.lab.cluster.ask("watch for drift", api.watch(&own, &self.version)).await;
                    self.events = events.ok()?.boxed();
                }
            }
        }
    }
}
