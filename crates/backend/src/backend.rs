use async_trait::async_trait;
use reeve_contracts::{Address, Json, Target};
use tokio::sync::watch;

use crate::{
    Change, Command, Connection, Error, Evaluator, Hints, Holding, Intent, LogStream, Observed, Orchestrator,
    ParticipantRuntime, PlanProvisioner, Prepared, Process, Proposal, Realized, Scope, Window,
};

/// A substrate on which scenarios are built. A simple one gives its `target`, `apply`, `delete` and `observe`.
///
/// # What the engine guarantees
/// - An operation calls [`begin`](Self::begin), then the deletes, dependents first, then the builds: networks,
///   volumes and artifacts; the empty node; its accounts, content and features, in that order; and last
///   [`start`](Self::start), once the nodes that it depends on have started.
/// - An intent is durable before the call that acts on it, so whatever a call made is later offered to `delete`.
/// - Calls run concurrently, but never two that change the same resource.
///
/// # What the engine assumes
/// - Every call is idempotent. The engine may die, or drop a call's future, at any moment, and call again later.
/// - No error, binding, progress note or observation holds a secret value.
#[async_trait]
pub trait Backend: Send + Sync + 'static {
    /// What this backend builds, which scenarios are planned against. Make it with an [`Offer`](crate::Offer).
    fn target(&self) -> Target;

    /// The keys of [`Proposal::options`] that, like `allow`, a request with a token cannot carry.
    fn operator_options(&self) -> &[&str] {
        &[]
    }

    /// Decides how a whole scenario would be built, and changes nothing: not even [`Scope::directory`] need exist.
    ///
    /// By default a resource that differs from what was built is changed in place.
    async fn prepare(&self, scope: &Scope, proposal: &Proposal<'_>) -> Result<Prepared, Error> {
        let _ = (scope, proposal);
        Ok(Prepared::default())
    }

    /// Gets what a replacement needs from elsewhere, such as an image, and changes no resource.
    ///
    /// It comes before `begin`, so a failure leaves what was to be replaced as it is. `apply` must not rely on it.
    async fn fetch(&self, scope: &Scope, change: &Change) -> Result<(), Error> {
        let _ = (scope, change);
        Ok(())
    }

    /// Readies what the environment's resources share, before an operation's first effect.
    ///
    /// `shared` is [`Prepared::shared`]. An operation that only empties the environment does not call this.
    async fn begin(&self, scope: &Scope, shared: &Json) -> Result<(), Error> {
        let _ = (scope, shared);
        Ok(())
    }

    /// Makes one resource as intended. A node is made empty and is not started.
    async fn apply(&self, scope: &Scope, change: &Change) -> Result<Realized, Error>;

    /// Brings a node's processes into line, once all that is placed on it is there, and returns when it is ready.
    ///
    /// It follows every `apply` of a node. What already runs as intended is left alone.
    async fn start(&self, scope: &Scope, change: &Change) -> Result<Realized, Error> {
        let _ = (scope, change);
        Ok(Realized::default())
    }

    /// Removes whatever any of the holding's intents made. That it was never made, or is gone, is success.
    ///
    /// What is placed on a node that is itself deleted gets no call of its own.
    async fn delete(&self, scope: &Scope, holding: &Holding) -> Result<(), Error>;

    /// Compares what is there with an intent, and changes nothing.
    async fn observe(&self, scope: &Scope, intent: &Intent) -> Observed;

    /// Observes many intents, and answers in their order. Override it where one look can serve them all.
    async fn observe_all(&self, scope: &Scope, intents: &[&Intent]) -> Vec<Observed> {
        let mut seen = Vec::with_capacity(intents.len());
        for intent in intents {
            seen.push(self.observe(scope, intent).await);
        }
        seen
    }

    /// The addresses of all that carries this scope's labels.
    async fn list(&self, scope: &Scope) -> Result<Vec<Address>, Error> {
        let _ = scope;
        Err(Error::unsupported("list what it built"))
    }

    /// Removes something that [`list`](Self::list) named and of which no intent is known. That it is gone is success.
    async fn discard(&self, scope: &Scope, address: &Address) -> Result<(), Error> {
        let _ = (scope, address);
        Err(Error::unsupported("remove what it has no intent for"))
    }

    /// Removes what `begin` made, and any stray that carries this scope's labels, once no resource is left.
    ///
    /// A `down` calls it even if deletes failed or hung, and then observes. Remove what is left, or fail: never forget it.
    async fn release(&self, scope: &Scope) -> Result<(), Error> {
        let _ = scope;
        Ok(())
    }

    /// Runs a command in a node. `node` is an instance's name; a node's own name means its first instance.
    async fn exec(&self, scope: &Scope, node: &str, command: Command) -> Result<Process, Error> {
        let _ = (scope, node, command);
        Err(Error::unsupported("run commands in a node"))
    }

    /// Waits until the commands that were dropped are dead, if killing takes time. The engine calls it before it exits.
    async fn drain(&self) {}

    /// [`exec`](Self::exec) on a new terminal, whose size follows `window`.
    ///
    /// All output is on `stdout`. A terminal's input has no end, so the caller keeps `stdin` open.
    async fn exec_on_terminal(
        &self,
        scope: &Scope,
        node: &str,
        command: Command,
        window: watch::Receiver<Window>,
    ) -> Result<Process, Error> {
        let _ = (scope, node, command, window);
        Err(Error::unsupported("give a command a terminal"))
    }

    /// Connects to a TCP port from inside a node, so that one which listens only on its loopback is reached too.
    async fn connect(&self, scope: &Scope, node: &str, port: u16) -> Result<Connection, Error> {
        let _ = (scope, node, port);
        Err(Error::unsupported("connect to a node's ports"))
    }

    /// What the processes of one node, or of all, have written so far.
    async fn logs(&self, scope: &Scope, node: Option<&str>) -> Result<LogStream, Error> {
        let _ = (scope, node);
        Err(Error::unsupported("show a node's logs"))
    }

    /// [`logs`](Self::logs), and then each line as it is written, also by instances that are restarted, remade or added.
    async fn follow_logs(&self, scope: &Scope, node: Option<&str>) -> Result<LogStream, Error> {
        let _ = (scope, node);
        Err(Error::unsupported("follow a node's logs"))
    }

    /// Whether `apply`, `start` and `observe` heed a node's [`outages`](crate::Inputs::outages).
    fn builds_outages(&self) -> bool {
        false
    }

    /// Says when something may have drifted, from now on. Without it the engine only looks at intervals.
    async fn watch(&self, scope: &Scope) -> Result<Hints, Error> {
        let _ = scope;
        Err(Error::unsupported("watch for drift"))
    }

    /// Whether [`watch`](Self::watch) tells of all drift. The engine then looks at a sound environment only at a hint.
    fn hints_at_all_drift(&self) -> bool {
        false
    }

    /// `Some` if this backend applies only whole plans. The engine then never calls `apply`, `start` or `delete`.
    fn plan_provisioner(&self) -> Option<&dyn PlanProvisioner> {
        None
    }

    /// The backend's own orchestrator. With none, the engine runs workflows itself, through [`exec`](Self::exec).
    fn orchestrator(&self) -> Option<&dyn Orchestrator> {
        None
    }

    /// The backend's own evaluator. With none, the engine probes conditions itself, through [`exec`](Self::exec).
    fn evaluator(&self) -> Option<&dyn Evaluator> {
        None
    }

    /// The backend's own participant runtime. With none, the engine keeps episodes itself.
    fn participant_runtime(&self) -> Option<&dyn ParticipantRuntime> {
        None
    }
}
