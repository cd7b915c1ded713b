//! Starting a program and greeting it.

use std::{collections::BTreeSet, pin::pin, sync::Arc, time::Duration};

use reeve_backend::{
    Error, Progress,
    protocol::{
        Call, Greeting, VERSION,
        calls::{Apply, ApplyPlan, Delete, Hello, Observe},
    },
};
use reeve_contracts::Target;
use serde::Deserialize;
use tokio::time::timeout;

use crate::{Program, connection::Connection};

/// How long a program may take before it is killed. Its other calls have no limit here: a build can take an hour.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Patience {
    pub to_start: Duration,
    /// To answer a call that was changing something, once that is cancelled.
    pub to_cancel: Duration,
}

impl Default for Patience {
    fn default() -> Self {
        Self { to_start: Duration::from_secs(60), to_cancel: Duration::from_secs(10) }
    }
}

/// A program that has said what it is.
pub(crate) struct Session {
    pub(crate) connection: Arc<Connection>,
    pub(crate) target: Target,
    pub(crate) operator_options: Vec<String>,
    pub(crate) builds_outages: bool,
    pub(crate) hints_at_all_drift: bool,
    calls: BTreeSet<String>,
}

impl Session {
    pub(crate) async fn begin(program: Program, patience: Patience) -> Result<Arc<Self>, Error> {
        let connection = Connection::start(&program)?;
        let greeted = Self::greet(&connection, program, patience).await;
        if greeted.is_err() {
            connection.kill(String::new()).await;
        }
        greeted.map(Arc::new).map_err(Error::without_effect)
    }

    async fn greet(connection: &Arc<Connection>, program: Program, patience: Patience) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Versioned {
            protocol: u32,
        }
        let hello = Hello { protocol: VERSION, options: program.options };
        let mut answer = pin!(connection.call(None, &hello, Progress::default()));
        let answer = match timeout(patience.to_start, &mut answer).await {
            Ok(answer) => answer?,
            Err(_) => {
                // The call then fails with this, and with the last lines of the program's log.
                connection.kill(format!("did not answer within {:?}, and was killed", patience.to_start)).await;
                answer.await.map_err(|error| error.with_hint("end each reply with a newline, and flush stdout"))?
            }
        };
        let unfit = |why: String| connection.fault::<Hello>(&why, false);
        let Versioned { protocol } = connection.decode::<Hello, _>(&answer)?;
        if protocol != VERSION {
            return Err(unfit(format!("speaks version {protocol} of the protocol, and this Reeve speaks {VERSION}")));
        }
        let Greeting { calls, builds, operator_options, builds_outages, hints_at_all_drift, .. } =
            connection.decode::<Hello, _>(&answer)?;
        let target = builds.into_target().map_err(|invalid| unfit(format!("offers what is not valid: {invalid}")))?;
        let session = Self {
            connection: connection.clone(),
            target,
            operator_options,
            builds_outages,
            hints_at_all_drift,
            calls,
        };
        let provisions = session.answers::<ApplyPlan>() || (session.answers::<Apply>() && session.answers::<Delete>());
        if provisions && session.answers::<Observe>() {
            return Ok(session);
        }
        Err(unfit("must list `observe` in its `calls`, and either `apply` and `delete` or `apply_plan`".into()))
    }

    pub(crate) fn answers<C: Call>(&self) -> bool {
        self.calls.contains(C::NAME)
    }
}
