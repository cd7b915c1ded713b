//! A node's files, as tar archives. The node's own `tar` packs and unpacks them, as root.
//!
//! So a copy sees what the node's processes see, mounts included, and asks nothing of a backend but `exec`.

use std::io;

use bytes::Bytes;
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use reeve_backend::{Command, Exit, Process};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio_util::{io::ReaderStream, task::AbortOnDropHandle};

use crate::{Actor, Environment, Error};

const CHUNK_BYTES: usize = 64 << 10;
const MAX_COMPLAINT_BYTES: u64 = 4 << 10;
const MAX_PATH_BYTES: usize = 4096;

/// The statuses that the scripts give themselves.
const ABSENT: Exit = Exit::Code(44);
const SPECIAL: Exit = Exit::Code(45);
const NO_PROGRAM: Exit = Exit::Code(127);

const PACK: &str = r#"
if [ -d "$1" ]; then cd "$1" && exec tar -cf - .
elif [ -f "$1" ]; then cd "${1%/*}/" && exec tar -chf - "./${1##*/}"
elif [ -e "$1" ]; then exit 45
else exit 44; fi"#;
const UNPACK: &str = r#"[ -d "$1" ] || exit 44; cd "$1" && exec tar -xof -"#;

/// What the `tar` of GNU, of BusyBox and of BSD say when the fault is the archive's. Their exit statuses do not tell.
const BAD_ARCHIVE: &[&str] = &[
    "This does not look like a tar archive",
    "Archive is compressed",
    "Unexpected EOF in archive",
    "Skipping to next header",
    "invalid tar magic",
    "invalid tar header checksum",
    "short read",
    "Error opening archive: Unrecognized archive format",
    "Error opening archive: Truncated",
];

impl Environment {
    /// An archive of all that is in a directory, as `./…`, or of one file. A link at `path` itself is followed.
    ///
    /// The node made it, so treat it as hostile. It is whole only if the stream ends without an error.
    pub async fn read_files(
        &self,
        actor: &Actor,
        node: &str,
        path: &str,
    ) -> Result<impl Stream<Item = Result<Bytes, Error>> + use<>, Error> {
        let Process { stdout, stderr, exit, .. } = self.tar(actor, "copy-from", node, PACK, path).await?;
        let (node, path) = (node.to_owned(), path.to_owned());
        // A task of its own, since `tar` would wait for its complaints to be read.
        let verdict = AbortOnDropHandle::new(tokio::spawn(async move {
            let (exit, complaints) = tokio::join!(exit, complaints(stderr));
            // A log that grows is copied as far as it went.
            let has_grown = complaints.lines().all(|line| line.ends_with("file changed as we read it"));
            match exit? {
                Exit::Code(1) if has_grown && !complaints.is_empty() => Ok(()),
                ABSENT => Err(Error::NotFound(format!("`{node}` has no {path}"))),
                SPECIAL => Err(Error::Malformed(format!("{path} in `{node}` is neither a file nor a directory"))),
                exit => judge(exit, &node, &complaints),
            }
        }));
        let chunks = ReaderStream::with_capacity(stdout, CHUNK_BYTES).map_err(lost);
        let ending = stream::once(async { verdict.await? }).filter_map(async |verdict| verdict.err().map(Err));
        let mut archive = chunks.chain(ending).boxed();
        let first = archive.try_next().await?;
        Ok(stream::iter(first.map(Ok)).chain(archive))
    }

    /// Unpacks an archive in a directory that exists. What it makes is root's.
    pub async fn write_files(
        &self,
        actor: &Actor,
        node: &str,
        directory: &str,
        mut archive: impl Stream<Item = io::Result<Bytes>> + Unpin,
    ) -> Result<(), Error> {
        let Process { mut stdin, mut stdout, stderr, exit, .. } =
            self.tar(actor, "copy-to", node, UNPACK, directory).await?;
        let feed = async {
            // It is read to its end even if `tar` has given up, so that the sender gets to hear why.
            while let Some(chunk) = archive.try_next().await.map_err(lost)? {
                let _ = stdin.write_all(&chunk).await;
            }
            drop(stdin);
            Ok(())
        };
        let mut nowhere = tokio::io::sink();
        let ending = async { Ok(tokio::join!(exit, complaints(stderr), tokio::io::copy(&mut stdout, &mut nowhere))) };
        let ended: Result<_, Error> = tokio::try_join!(feed, ending);
        let ((), (exit, complaints, _)) = ended?;
        match exit? {
            ABSENT => Err(Error::NotFound(format!("`{node}` has no directory {directory}"))),
            Exit::Code(1 | 2) if blames_the_archive(&complaints) => {
                Err(Error::Malformed("the body must be a whole, uncompressed tar archive".into()))
            }
            exit => judge(exit, node, &complaints),
        }
    }

    async fn tar(&self, actor: &Actor, action: &str, node: &str, script: &str, path: &str) -> Result<Process, Error> {
        let (backend, scope) = self.enter(actor, action, node).await?;
        if !path.starts_with('/') || path.len() > MAX_PATH_BYTES || path.contains('\0') {
            return Err(Error::Malformed(format!(
                "a path in a node begins with `/`, and has at most {MAX_PATH_BYTES} bytes"
            )));
        }
        let mut command = Command::new(["/bin/sh", "-c", script, "cp", path].map(str::to_owned).into());
        command.environment.push(("LC_ALL".into(), "C".into()));
        Ok(backend.exec(&scope, node, command).await?)
    }
}

/// The start of what `tar` says. The rest is read too, or it would block.
async fn complaints(mut stderr: impl AsyncRead + Unpin) -> String {
    let mut kept = Vec::new();
    let _ = (&mut stderr).take(MAX_COMPLAINT_BYTES).read_to_end(&mut kept).await;
    let _ = tokio::io::copy(&mut stderr, &mut tokio::io::sink()).await;
    String::from_utf8_lossy(&kept).into_owned()
}

fn blames_the_archive(complaints: &str) -> bool {
    let mut said = complaints.lines().filter_map(|line| line.strip_prefix("tar: "));
    said.any(|complaint| BAD_ARCHIVE.iter().any(|words| complaint.starts_with(words)))
}

fn judge(exit: Exit, node: &str, complaints: &str) -> Result<(), Error> {
    let failure = match exit {
        Exit::SUCCESS => return Ok(()),
        NO_PROGRAM => {
            let remedy = "give it one, or pass a file through `reeve exec NODE -- cat`";
            reeve_backend::Error::host(format!("`{node}` has no `tar`, which a copy needs"), remedy)
        }
        exit => {
            let said = complaints.lines().take(3).collect::<Vec<_>>().join("; ");
            reeve_backend::Error::failed(format!("the copy in `{node}` {exit}: {said}"))
        }
    };
    Err(failure.into())
}

fn lost(error: io::Error) -> Error {
    reeve_backend::Error::failed(format!("the archive was broken off: {error}")).into()
}
