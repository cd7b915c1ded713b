//! A shell as the way into a pod. It takes `sh`, `tar` and coreutils, or BusyBox.

use std::time::Duration;

use reeve_backend::{Error, Exit, async_trait};
use reeve_blueprint::{
    Credentials, Launch,
    interior::{Access, Archive, FAMILY, Files, Memories, Memory, OWN_DIRECTORY, Ticket, new_mark},
};
use tokio::io::{AsyncWriteExt, DuplexStream};

use super::{Guest, shell::Shell};
use crate::{
    Result,
    design::WRITER,
    names::INSTANCE,
    pods::{CONTAINER, State},
};

/// The options are in a variable, which a `tar` that lacks them does not read.
const PACK: &str = r#"
[ -e "$1" ] || [ -L "$1" ] || exit 0
command -v tar >/dev/null || { echo "its image has no tar" >&2; exit 1; }
name=${1##*/}
cd "${1%/*}/" || exit
TAR_OPTIONS='--format=gnu --no-unquote --hard-dereference' tar -cf - -- "${name:-.}" 2>/dev/null | head -c "$2""#;
const UNPACK: &str = r#"TAR_OPTIONS='--absolute-names --keep-directory-symlink' tar -xpf - -C "$1" --numeric-owner"#;
/// The two blocks that end an archive.
const EMPTY_ARCHIVE_BYTES: usize = 1024;

/// Starts the script `$1/run` in the family `$2`. Its end is noted in the node, for whoever asks.
const INSTALL: &str = r#"
join $2
{ /bin/sh "$1/run" 2>"$1/stderr"; echo $? >"$1/ending"; mv "$1/ending" "$1/exit"; } </dev/null >/dev/null 2>&1 &"#;
const OUTCOME: &str =
    r#"if [ ! -e "$1/exit" ] && signal 0 $2; then echo running; else cat "$1/exit" 2>/dev/null || :; fi"#;

impl Guest {
    /// `what` completes "cannot …".
    pub(super) async fn run_script(
        &self,
        what: &str,
        script: &str,
        arguments: &[&str],
        input: &[u8],
    ) -> Result<Vec<u8>> {
        let mut slot = self.shell.lock().await;
        // A shell whose script failed or was dropped may be in the middle of it.
        let mut shell = self.shell_from(&mut slot).await?;
        let printed = shell.run(script, arguments, input).await.map_err(|why| self.cannot(what, &why))?;
        *slot = Some(shell);
        Ok(printed)
    }

    pub(super) async fn shell_from(&self, slot: &mut Option<Shell>) -> Result<Shell> {
        match slot.take() {
            Some(shell) => Ok(shell),
            None => Shell::open(&self.lab, self.pod.name(), CONTAINER).await,
        }
    }

    pub(super) fn cannot(&self, what: &str, why: &Error) -> Error {
        let error = Error::failed(format!("cannot {what} in `{}`: {why}", self.name()));
        if super::runs_image(&self.pod) && ["denied", "not permitted"].iter().any(|it| why.to_string().contains(it)) {
            return error.with_hint("its image's user is not root; give the node a `container.entrypoint`");
        }
        error
    }

    /// Kills a family. One that has only just started may not carry its mark yet, so this looks twice.
    pub(super) async fn end(&self, mark: u32) {
        let _ =
            self.script("kill a command", &format!("{FAMILY}end $1; sleep 0.1; end $1"), &[&mark.to_string()]).await;
    }

    async fn about(&self, what: &str, script: &str, Ticket { id, mark }: &Ticket) -> Result<String> {
        self.script(what, &format!("{FAMILY}{script}"), &[id, &mark.to_string()]).await
    }
}

#[async_trait]
impl Files for Guest {
    async fn put(&self, directory: &str, archive: Archive) -> Result<()> {
        let bytes = archive.finish()?;
        if bytes.len() > EMPTY_ARCHIVE_BYTES {
            self.run_script("write files", UNPACK, &[directory], &bytes).await?;
        }
        Ok(())
    }

    async fn head(&self, path: &str, length: usize) -> Result<Vec<u8>> {
        self.run_script(&format!("read {path}"), PACK, &[path, &length.to_string()], b"").await
    }
}

#[async_trait]
impl Access for Guest {
    fn name(&self) -> &str {
        Some(self.pod.annotation(INSTANCE)).filter(|name| !name.is_empty()).unwrap_or(self.pod.name())
    }

    fn id(&self) -> &str {
        self.pod.container_id()
    }

    fn memories(&self) -> &Memories {
        &self.lab.common.memories
    }

    fn is_running(&self) -> bool {
        self.pod.state() == State::Running
    }

    fn has_read_only_root(&self) -> bool {
        false
    }

    async fn script(&self, what: &str, script: &str, arguments: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.run_script(what, script, arguments, b"").await?).into_owned())
    }

    async fn spawn(&self, memory: &Memory, launch: &Launch, who: &Credentials, argv: Vec<String>) -> Result<()> {
        let launcher = self.launcher(memory, &Launch { argv, ..launch.clone() }, who, None)?;
        self.script("start a process", &format!("({launcher}\n) >/dev/null 2>&1 &"), &[]).await.map(drop)
    }

    async fn put_behind(&self, _: &str, archive: Archive) -> Result<()> {
        let mut writer = Shell::open(&self.lab, self.pod.name(), WRITER).await?;
        writer.run(UNPACK, &["/"], &archive.finish()?).await.map(drop).map_err(|why| self.cannot("write files", &why))
    }

    async fn ready(&self, memory: &Memory, launch: &Launch) -> Result<Ticket> {
        let (who, mark) = (self.interior().credentials(launch).await?, new_mark());
        let (id, launcher) =
            (format!("{OWN_DIRECTORY}/features/{mark}"), self.launcher(memory, launch, &who, Some(mark))?);
        let keep = r#"mkdir -p -m 700 "$1" && cat >"$1/run""#;
        self.run_script("ready a command", keep, &[&id], launcher.as_bytes()).await?;
        Ok(Ticket { id, mark })
    }

    async fn run(&self, ticket: &Ticket, mut stderr: DuplexStream) -> Result<Exit> {
        self.about("start a command", INSTALL, ticket).await?;
        let exit = self.outcome(ticket).await?;
        let complaints = self.about("read a command's output", r#"tail -c 4096 "$1/stderr""#, ticket).await;
        let _ = stderr.write_all(complaints.unwrap_or_default().as_bytes()).await;
        exit.ok_or_else(|| Error::failed(format!("its command was killed in `{}`", self.name())))
    }

    async fn outcome(&self, ticket: &Ticket) -> Result<Option<Exit>> {
        let mut pause = Duration::from_millis(20);
        loop {
            match self.about("wait for a command", OUTCOME, ticket).await?.trim() {
                "running" => tokio::time::sleep(pause).await,
                code => return Ok(code.parse().ok().map(Exit::Code)),
            }
            pause = (pause * 3 / 2).min(Duration::from_secs(1));
        }
    }

    async fn kill(&self, ticket: &Ticket) {
        self.end(ticket.mark).await;
    }
}
