//! Starting a supervisor, and removing every trace of one.

use std::{
    fs::{self, DirBuilder},
    io,
    os::{
        fd::{AsFd, OwnedFd},
        unix::fs::{DirBuilderExt, MetadataExt},
    },
    path::PathBuf,
    process::Stdio,
    time::Duration,
};

use rustix::process::{self, Pid, PidfdFlags, Signal};
use tokio::{io::AsyncWriteExt, process::Command, time::timeout};

use super::Client;
use crate::{
    fault::{Context, Fault, Result},
    host::IdMap,
    protocol::{Call, wire},
    supervisor::{
        launch::{self, ARGUMENT, Order, WORLD},
        volumes::VOLUMES,
    },
    wait,
};

/// How long `release` waits for leave from a supervisor that may be stuck.
const LEAVE: Duration = Duration::from_secs(5);

impl Client {
    fn volumes(&self) -> PathBuf {
        self.directory.join(WORLD).join(VOLUMES)
    }

    /// The ids for a new supervisor. Volumes from before the user had subordinate ids must stay within reach.
    pub(crate) fn ids(&self) -> IdMap {
        let is_users = fs::metadata(self.volumes()).is_ok_and(|volumes| volumes.uid() == process::geteuid().as_raw());
        if is_users { IdMap::Single } else { IdMap::of_host() }
    }

    /// Sees that a supervisor runs for this environment, in place of any that an earlier one has left.
    pub(crate) async fn ensure_supervisor(&self) -> Result<()> {
        match self.call::<()>(Call::Hello).await {
            Err(Fault::Foreign) => self.release().await?,
            // Volumes outlast a reboot, so nothing is swept here.
            Err(Fault::Absent(_)) => {}
            running => return running,
        }
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&self.directory)
            .doing("make the environment's directory")?;
        self.launch(&Order::Serve { ids: self.ids(), owner: self.owner.clone() }).await
    }

    /// Only a newer owner can stand in the way: not a supervisor that is stuck, foreign or of another version.
    pub(crate) async fn release(&self) -> Result<()> {
        if let Ok(Err(refused @ Fault::Fenced)) = timeout(LEAVE, self.call::<()>(Call::Hello)).await {
            return Err(refused);
        }
        if let Some(supervisor) = self.supervisor().await? {
            // The kernel kills the rest of a pid namespace with its pid 1, and reports that one's end last.
            let _ = process::pidfd_send_signal(&supervisor, Signal::KILL);
            let has_ended = move || while wait::readable([supervisor.as_fd()], None) != [true] {};
            tokio::task::spawn_blocking(has_ended).await.doing("wait for the supervisor")?;
        }
        let directory = self.directory.clone();
        let swept = tokio::task::spawn_blocking(move || launch::see_out(&directory));
        swept.await.doing("wait for the warden")??;
        if self.volumes().exists() {
            self.launch(&Order::Sweep { ids: self.ids() }).await?;
        }
        if self.volumes().exists() {
            // What is retained keeps its place for the next environment of this name.
            return Ok(());
        }
        match tokio::fs::remove_dir_all(&self.directory).await {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                Err(error).doing("remove the environment's directory")
            }
            _ => Ok(()),
        }
    }

    /// A handle on whoever listens on the socket. No pid is ever recorded, so none can go stale.
    async fn supervisor(&self) -> Result<Option<OwnedFd>> {
        while let Some(pid) = self.listener().await? {
            let handle = process::pidfd_open(pid, PidfdFlags::empty());
            // If it still listens now, the pid was its own when the handle was opened.
            if self.listener().await? == Some(pid) {
                return handle.map(Some).doing("get hold of the supervisor");
            }
        }
        Ok(None)
    }

    async fn listener(&self) -> Result<Option<Pid>> {
        let stream = match self.connect().await {
            Err(Fault::Absent(_)) => return Ok(None),
            connected => connected?,
        };
        let pid = stream.peer_cred().doing("identify the supervisor")?.pid().and_then(Pid::from_raw);
        pid.map(Some)
            .ok_or_else(|| Fault::Failed("the supervisor runs outside this container; end it from there".into()))
    }

    async fn launch(&self, order: &Order) -> Result<()> {
        let run = async {
            let mut launcher = Command::new("/proc/self/exe");
            launcher.arg0("reeve").arg(ARGUMENT).current_dir(&self.directory).env_clear();
            launcher.envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
            let mut launcher = launcher.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
            if let Some(mut stdin) = launcher.stdin.take() {
                stdin.write_all(&wire::encode(order)?).await?;
            }
            wire::read(launcher.wait_with_output().await?.stdout.as_slice())
        };
        run.await.doing("start the environment's supervisor")?
    }
}
