use async_trait::async_trait;
use reeve_contracts::{Address, Json, Target};
use tokio::sync::watch;

use crate::{
    Change, Command, Connection, Error, Evaluator, Hints, Holding, Intent, LogStream, Observed, Orchestrator,
    ParticipantRuntime, PlanProvisioner, Prepared, Process, Proposal, Realized, Scope, Window,
};

/// A substrate on which scenarios are built.
///
/// Write the implementation under [`macro@crate::async_trait`]. Four methods are required: [`target`](Self::target),
/// [`apply`](Self::apply), [`delete`](Self::delete) and [`observe`](Self::observe). Every other has a default, and so
/// will any that is added.
///
/// # An operation
///
/// | Step | Calls |
/// |---|---|
/// | plan | [`observe_all`](Self::observe_all) for what is held, then [`prepare`](Self::prepare) |
/// | get ready | [`fetch`](Self::fetch) for each replacement, then [`begin`](Self::begin) |
/// | delete | [`delete`](Self::delete), for dependents before what they depend on |
/// | build | [`apply`](Self::apply) for networks, volumes and artifacts; for the empty node; for its accounts, its content and its features |
/// | start | [`start`](Self::start) for each node that was applied, after the nodes that it depends on |
/// | end a `down` | [`release`](Self::release) |
///
/// # What the engine guarantees
///
/// - An intent is durable before the call that acts on it, so whatever a call made is later offered to `delete`.
/// - Calls run concurrently, also for several environments, but never two that change the same resource.
/// - A failure stops what depends on that resource, and nothing else.
/// - Unless the user sets other limits, `apply` and `start` get ten minutes and `delete` one, and a
///   [transient](Error::transient) error is retried three times.
///
/// # What the engine assumes
///
/// - Every call is idempotent. The engine may die, or drop a call's future, at any moment, and call again later.
/// - Nothing that matters is only in memory: the next call may come to another process.
/// - A change whose [fence](Scope::fence) is lower than one seen before is refused. [`Scope::claim`] does that.
/// - No call blocks its thread for long. Slow blocking work belongs in [`tokio::task::spawn_blocking`].
/// - No error, binding, progress note or observation holds a secret value.
///
/// # As a program
///
/// The protocol that [`serve`](crate::serve()) speaks does not carry [`fetch`](Self::fetch), [`drain`](Self::drain),
/// [`exec_on_terminal`](Self::exec_on_terminal), [`connect`](Self::connect) or [`follow_logs`](Self::follow_logs). For
/// a backend that is served, the engine does what their defaults do.
#[async_trait]
pub trait Backend: Send + Sync + 'static {
    /// What this backend builds, which scenarios are planned against. Make it with an [`Offer`](crate::Offer).
    ///
    /// It is asked for often, so keep one that is slow to work out.
    fn target(&self) -> Target;

    /// The keys of [`Proposal::options`] that only the operator may set, because they reach beyond the environment.
    ///
    /// The engine refuses a request with a token that carries one of them, or `allow`.
    fn operator_options(&self) -> Vec<String> {
        Vec::new()
    }

    /// Decides how a whole scenario would be built, and changes nothing: not even [`Scope::directory`] need exist.
    ///
    /// This is the place for every choice, such as a name or an address, so that `apply` has none left and is safe to
    /// repeat. Make the same choices as [`Proposal::held`] records, or an edit moves what it does not name. It also
    /// serves `reeve plan`, so no operation need follow.
    ///
    /// What is wrong with the scenario goes in [`Prepared::errors`] or [`Prepared::shortfalls`]. An `Err` says that the
    /// backend itself could not answer.
    ///
    /// By default nothing is bound, and a resource that differs from what was built is changed in place.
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

    /// Makes one resource as [`Change::intent`] says, whatever part of it, or of [`Change::previous`], is there.
    ///
    /// A node is made empty and is not started. The result is [`Realized::default`], unless the plan left a value open
    /// or asks for evidence.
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
    ///
    /// It serves `reeve status`, the search for drift, and recovery after a crash, so the intent may never have been
    /// applied. It cannot fail: if the substrate does not answer, say [`Unknown`](crate::Presence::Unknown), and never
    /// [`Absent`](crate::Presence::Absent), which has the resource built again.
    async fn observe(&self, scope: &Scope, intent: &Intent) -> Observed;

    /// Observes many intents, and gives one answer for each, in their order.
    ///
    /// By default it calls [`observe`](Self::observe) for one after another. Override it where one look can serve them
    /// all.
    async fn observe_all(&self, scope: &Scope, intents: &[&Intent]) -> Vec<Observed> {
        let mut seen = Vec::with_capacity(intents.len());
        for intent in intents {
            seen.push(self.observe(scope, intent).await);
        }
        seen
    }

    /// The addresses of all that carries this scope's labels, among which `reeve gc` finds those that have no intent.
    ///
    /// Leave out what is meant to outlive its intent, such as a retained volume. Unsupported by default.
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
    /// A `down` calls it even if deletes failed or hung, and then observes. Remove what is left, or fail: never forget
    /// it.
    ///
    /// By default it removes what [`Scope::claim`] wrote, and [`Scope::directory`] if that is then empty.
    async fn release(&self, scope: &Scope) -> Result<(), Error> {
        scope.unclaim()
    }

    /// Starts a command in a node, and returns while it runs. Workflows, probes, agents and `reeve cp` all rest on
    /// this.
    ///
    /// `node` is an instance's name; a node's own name means its first instance. One that is not there is
    /// [`Error::not_found`]. A program that is not there is no error, but an [`Exit`](crate::Exit) of 127. Unsupported
    /// by default.
    async fn exec(&self, scope: &Scope, node: &str, command: Command) -> Result<Process, Error> {
        let _ = (scope, node, command);
        Err(Error::unsupported("run commands in a node"))
    }

    /// Waits until the commands that were dropped are dead, if killing takes time. The engine calls it before it exits.
    async fn drain(&self) {}

    /// [`exec`](Self::exec) on a new terminal, whose size follows `window`. Unsupported by default.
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
    ///
    /// It serves `reeve forward`. Unsupported by default.
    async fn connect(&self, scope: &Scope, node: &str, port: u16) -> Result<Connection, Error> {
        let _ = (scope, node, port);
        Err(Error::unsupported("connect to a node's ports"))
    }

    /// What the processes of one node, or of all, have written so far, with secret values masked. Unsupported by
    /// default.
    async fn logs(&self, scope: &Scope, node: Option<&str>) -> Result<LogStream, Error> {
        let _ = (scope, node);
        Err(Error::unsupported("show a node's logs"))
    }

    /// [`logs`](Self::logs), and then each line as it is written, also by instances that are restarted, remade or
    /// added.
    ///
    /// Unsupported by default.
    async fn follow_logs(&self, scope: &Scope, node: Option<&str>) -> Result<LogStream, Error> {
        let _ = (scope, node);
        Err(Error::unsupported("follow a node's logs"))
    }

    /// Whether `apply`, `start` and `observe` heed a node's [`outages`](crate::Inputs::outages).
    ///
    /// If not, which is the default, the engine refuses `reeve stop` and `reeve link`.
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
