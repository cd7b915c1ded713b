//! An on-demand engine stays for as long as a lab waits to expire, but must not keep `serve` or `restore` out.
//!
//! While that is all it stays for, it listens on a socket of its own. Whoever connects there asks it to leave.

use std::{future::pending, path::Path, time::Duration};

use reeve_engine::{ClaimError, Engine, StateDirectory};
use tokio::{net::UnixStream, time::sleep};

use super::{SocketPlace, claim};
use crate::exit::{Exit, Failure};

const SOCKET: &str = "handover.sock";
/// Time enough for the on-demand engine of an earlier command to leave.
const PATIENCE: Duration = Duration::from_secs(4);
const KNOCK_EVERY: Duration = Duration::from_millis(50);

/// Resolves once nothing waits to expire, or another process wants the directory.
pub(super) async fn relieved(engine: &Engine) {
    if !engine.awaits_expiry().await {
        return;
    }
    let socket = SocketPlace::named(engine.directory(), SOCKET);
    let wanted = async {
        engine.idle().await;
        match socket.as_ref().ok().and_then(|socket| socket.listen().ok()) {
            Some(listener) => drop(listener.accept().await),
            None => pending().await,
        }
    };
    tokio::select! {
        () = engine.nothing_expires() => {}
        () = wanted => {}
    }
    let _ = socket.and_then(|socket| socket.remove());
}

/// Takes the directory's lock, from an engine that has neither client nor work if need be.
pub(crate) async fn take_over(state: &Path) -> Result<StateDirectory, Failure> {
    let knock = async {
        loop {
            if let Ok(socket) = SocketPlace::named(state, SOCKET) {
                let _ = UnixStream::connect(socket.path()).await;
            }
            sleep(KNOCK_EVERY).await;
        }
    };
    claim(state, tokio::time::timeout(PATIENCE, knock)).await.map_err(|error| {
        let failure = Failure::new(Exit::Unable, error.to_string());
        match error {
            ClaimError::Held { .. } => {
                failure.with_hint("stop it, wait for its commands to end, or name another --state")
            }
            _ => failure,
        }
    })
}
