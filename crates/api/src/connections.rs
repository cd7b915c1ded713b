//! Accepting connections, knowing how many are open, and closing them in good order.

use std::{io, time::Duration};

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, UnixListener},
    sync::watch,
};
use tokio_util::sync::CancellationToken;

/// How long a stranger on the network may keep a connection without sending a request.
const REQUEST_PATIENCE: Duration = Duration::from_secs(60);
/// How long to pause when the process is out of file descriptors, rather than spin.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

#[derive(Debug, Clone, Copy, Default)]
struct Census {
    open: usize,
    /// How many there have ever been, to tell "still nobody" from "nobody again".
    admitted: u64,
    closed: bool,
}

/// The clients of a server. Once it is closed, none is admitted.
#[derive(Debug, Clone, Default)]
pub(crate) struct Connections {
    census: watch::Sender<Census>,
    closing: CancellationToken,
}

/// Counts as a client of the server until it is dropped.
#[derive(Debug)]
#[must_use]
pub(crate) struct Presence(watch::Sender<Census>);

impl Drop for Presence {
    fn drop(&mut self) {
        self.0.send_modify(|census| census.open -= 1);
    }
}

/// A moment at which there was no client.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Lull(u64);

impl Connections {
    pub(crate) fn admit(&self) -> Option<Presence> {
        let admitted = self.census.send_if_modified(|census| {
            if !census.closed {
                census.open += 1;
                census.admitted += 1;
            }
            !census.closed
        });
        admitted.then(|| Presence(self.census.clone()))
    }

    pub(crate) async fn lull(&self) -> Lull {
        let mut census = self.census.subscribe();
        Lull(census.wait_for(|census| census.open == 0).await.map_or(0, |census| census.admitted))
    }

    /// Closes unless a client has come since `lull`. Deciding and closing are one step, so nobody is cut off.
    pub(crate) fn close_if_still(&self, lull: Lull) -> bool {
        let closed = self.census.send_if_modified(|census| {
            census.closed |= census.admitted == lull.0;
            census.closed
        });
        if closed {
            self.closing.cancel();
        }
        closed
    }

    pub(crate) fn close(&self) {
        self.census.send_modify(|census| census.closed = true);
        self.closing.cancel();
    }

    /// Cancelled on closing, so that whatever waits or streams can end.
    pub(crate) fn closing(&self) -> &CancellationToken {
        &self.closing
    }

    pub(crate) async fn serve_network(self, listener: TcpListener, router: Router) {
        while let Some(accepted) = self.closing.run_until_cancelled(listener.accept()).await {
            match accepted.and_then(|(stream, _)| stream.set_nodelay(true).map(|()| stream)) {
                Ok(stream) => self.serve(stream, router.clone(), Some(REQUEST_PATIENCE)),
                Err(error) => recover(error).await,
            }
        }
    }

    /// Serves only processes of the user `owner`.
    pub(crate) async fn serve_owner(self, listener: UnixListener, owner: u32, router: Router) {
        while let Some(accepted) = self.closing.run_until_cancelled(listener.accept()).await {
            match accepted.and_then(|(stream, _)| Ok((stream.peer_cred()?.uid(), stream))) {
                Ok((uid, stream)) if uid == owner => self.serve(stream, router.clone(), None),
                Ok((uid, _)) => tracing::warn!(uid, "refused another user's connection to the socket"),
                Err(error) => recover(error).await,
            }
        }
    }

    fn serve(
        &self,
        stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
        router: Router,
        idle: Option<Duration>,
    ) {
        let Some(presence) = self.admit() else { return };
        let closing = self.closing.clone();
        tokio::spawn(async move {
            let mut http = http1::Builder::new();
            http.timer(TokioTimer::new()).header_read_timeout(idle);
            let connection = http.serve_connection(TokioIo::new(stream), TowerToHyperService::new(router));
            let mut connection = std::pin::pin!(connection.with_upgrades());
            let ended = match closing.run_until_cancelled(connection.as_mut()).await {
                Some(ended) => ended,
                None => {
                    connection.as_mut().graceful_shutdown();
                    connection.await
                }
            };
            if let Err(error) = ended {
                tracing::debug!(%error, "a connection broke");
            }
            drop(presence);
        });
    }
}

async fn recover(error: io::Error) {
    tracing::warn!(%error, "cannot accept a connection");
    tokio::time::sleep(ACCEPT_PAUSE).await;
}
