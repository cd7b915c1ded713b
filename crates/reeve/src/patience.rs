//! Waiting as a terminal program should: never in silence, and never deaf to Ctrl-C.

use std::{
    pin::pin,
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use tokio::{
    runtime,
    signal::unix::{SignalKind, signal},
    time::{Instant, timeout},
};
use tokio_util::sync::CancellationToken;

use crate::{
    exit::{Exit, Failure, Outcome},
    terminal::{
        self,
        style::{self, Paint},
    },
};

/// The longest time without a line that names what is awaited.
pub(crate) const LONGEST_SILENCE: Duration = Duration::from_secs(5);

/// Awaits `work`, and says so whenever it has been quiet for too long.
pub(crate) async fn awaiting<T>(what: &str, work: impl Future<Output = T>) -> T {
    let (mut work, started) = (pin!(work), Instant::now());
    loop {
        match timeout(LONGEST_SILENCE, &mut work).await {
            Ok(result) => return result,
            Err(_) => terminal::say(format!("waiting for {what} ({}s)", started.elapsed().as_secs()).paint(style::DIM)),
        }
    }
}

/// Ctrl-C. It ends a command at once, unless the command has taken the first one upon itself.
#[derive(Debug, Default)]
pub(crate) struct Interrupt {
    deferred: AtomicBool,
    pressed: CancellationToken,
}

impl Interrupt {
    /// From now on the first Ctrl-C only cancels the token that this returns.
    pub(crate) fn defer(&self) -> &CancellationToken {
        self.deferred.store(true, Ordering::Relaxed);
        &self.pressed
    }
}

/// Runs a command that talks to an engine. Such a command only waits, so one thread will do.
pub(crate) fn as_client(command: impl AsyncFnOnce(&Interrupt) -> Outcome) -> Outcome {
    run_on(runtime::Builder::new_current_thread(), command)
}

/// Runs a command that is an engine.
pub(crate) fn as_engine(command: impl AsyncFnOnce(&Interrupt) -> Outcome) -> Outcome {
    run_on(runtime::Builder::new_multi_thread(), command)
}

fn run_on(mut builder: runtime::Builder, command: impl AsyncFnOnce(&Interrupt) -> Outcome) -> Outcome {
    let unable = |error: std::io::Error| Failure::because(Exit::Unable, "cannot start", &error);
    let runtime = builder.enable_all().build().map_err(unable)?;
    let outcome = runtime.block_on(async {
        let mut presses = signal(SignalKind::interrupt()).map_err(unable)?;
        let interrupt = Interrupt::default();
        let insistence = async {
            presses.recv().await;
            if interrupt.deferred.load(Ordering::Relaxed) {
                interrupt.pressed.cancel();
                presses.recv().await;
            }
        };
        tokio::select! {
            outcome = command(&interrupt) => outcome,
            () = insistence => Ok(Exit::Interrupted),
        }
    });
    // A read of stdin cannot be cancelled, so nothing is waited for.
    runtime.shutdown_background();
    outcome
}
