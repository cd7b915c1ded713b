//! Accepting connections, knowing how many are open, and closing them in good order.

use std::{io, sync::Arc, time::Duration};

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, TcpStream, UnixListener},
    sync::{Semaphore, watch},
    time::timeout,
};
use tokio_util::sync::CancellationToken;

use crate::{Limits, Tls};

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

    pub(crate) fn open(&self) -> usize {
        self.census.borrow().open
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

    pub(crate) async fn serve_network(self, listener: TcpListener, tls: Option<Tls>, limits: Limits, router: Router) {
        let seats = Arc::new(Semaphore::new(limits.connections.min(Semaphore::MAX_PERMITS)));
        let next = async || {
            let seat = seats.clone().acquire_owned().await.map_err(io::Error::other)?;
            let (stream, _) = listener.accept().await?;
            stream.set_nodelay(true).map(|()| (seat, stream))
        };
        while let Some(accepted) = self.closing.run_until_cancelled(next()).await {
            match accepted {
                Ok((seat, stream)) => {
                    let visit = self.clone().visit(stream, tls.clone(), router.clone(), limits.header_timeout);
                    tokio::spawn(async move { (visit.await, seat) });
                }
                Err(error) => recover(error).await,
            }
        }
    }

    async fn visit(self, stream: TcpStream, tls: Option<Tls>, router: Router, patience: Duration) {
        let Some(Tls { acceptor, .. }) = tls else { return self.serve(stream, router, Some(patience)).await };
        match timeout(patience, acceptor.accept(stream)).await.unwrap_or_else(|late| Err(late.into())) {
            Ok(stream) => self.serve(stream, router, Some(patience)).await,
            Err(error) => tracing::debug!(%error, "a TLS handshake failed"),
        }
    }

    /// Serves only processes of the user `owner`.
    pub(crate) async fn serve_owner(self, listener: UnixListener, owner: u32, router: Router) {
        while let Some(accepted) = self.closing.run_until_cancelled(listener.accept()).await {
            match accepted.and_then(|(stream, _)| Ok((stream.peer_cred()?.uid(), stream))) {
                Ok((uid, stream)) if uid == owner => _ = tokio::spawn(self.serve(stream, router.clone(), None)),
                Ok((uid, _)) => tracing::warn!(uid, "refused another user's connection to the socket"),
                Err(error) => recover(error).await,
            }
        }
    }

    /// The client counts from this call, and not from the first poll.
    fn serve<S: AsyncRead + AsyncWrite + Unpin + Send + 'static>(
        &self,
        stream: S,
        router: Router,
        idle: Option<Duration>,
    ) -> impl Future<Output = ()> + use<S> {
        let (presence, closing) = (self.admit(), self.closing.clone());
        async move {
            let Some(presence) = presence else { return };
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
        }
    }
}

async fn recover(error: io::Error) {
    tracing::warn!(%error, "cannot accept a connection");
    tokio::time::sleep(ACCEPT_PAUSE).await;
}
