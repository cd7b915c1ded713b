//! `reeve cp`: a file or a directory into a node, or out of one.

mod pack;
mod sent;
mod spared;
mod unpack;

use std::{
    io,
    os::fd::OwnedFd,
    path::{Path, PathBuf},
};

use clap::Args;
use reeve_client::{
    Client,
    wire::{self, ExecRequest},
};
use tokio::{io::AsyncWriteExt, net::unix::pipe, task::spawn_blocking};

pub(super) use self::{sent::Sent, spared::Spared};
use crate::{
    cli::Place,
    exit::{Exit, Failure, Outcome},
    patience::awaiting,
    terminal::{
        self,
        words::{self, harmless},
    },
};

#[derive(Debug, Args)]
pub(crate) struct Cp {
    /// A file or a directory, here or as NODE:PATH. DIRECTORY/. is what the directory holds
    #[arg(value_parser = end)]
    source: End,
    /// A directory to copy it into, or else the name that the copy gets
    #[arg(value_parser = end)]
    destination: End,
}

#[derive(Debug, Clone)]
enum End {
    Here(String),
    Node { node: String, path: String },
}

/// A colon after a slash is part of a file's name. A node's paths begin at its root.
fn end(text: &str) -> Result<End, &'static str> {
    match text.split_once(':').filter(|(node, _)| !node.is_empty() && !node.contains('/')) {
        None if text.is_empty() => Err("a path cannot be empty"),
        None if text == "-" => Err("to copy a stream, use `reeve exec NODE -- cat`"),
        None => Ok(End::Here(text.to_owned())),
        Some((_, "")) => Err("write it as NODE:PATH"),
        Some((node, path)) => Ok(End::Node { node: node.into(), path: format!("/{}", path.trim_start_matches('/')) }),
    }
}

/// The name that a source has in the directory that it is copied into. `DIRECTORY/.` and `/` have none.
fn name_of(source: &str) -> Option<&str> {
    source.rsplit('/').find(|part| !part.is_empty()).filter(|name| !matches!(*name, "." | ".."))
}

pub(crate) async fn run(place: &Place, Cp { source, destination }: Cp) -> Outcome {
    let skipped = match (source, destination) {
        (End::Here(source), End::Node { node, path }) => {
            awaiting("the copy", copy_in(&super::connect(place).await?.client, source, &node, &path)).await?
        }
        (End::Node { node, path }, End::Here(destination)) => {
            let session = super::connect(place).await?;
            let copy = copy_out(&session.client, &node, &path, destination.into(), Spared::default(), Sent::default());
            awaiting("the copy", copy).await?.0
        }
        _ => {
            return Err(Failure::new(
                Exit::Usage,
                "one of the two must be in a node, as NODE:PATH, and the other here",
            )
            .with_hint("write a name here that has a colon as ./NAME"));
        }
    };
    skipped.tell();
    Ok(Exit::Done)
}

/// What a copy leaves out.
#[derive(Debug, Default)]
struct Skipped {
    /// Of the devices, sockets and pipes.
    first: Option<PathBuf>,
    count: usize,
    /// The files that are kept here, though the node's may be wanted too.
    clashes: Vec<PathBuf>,
}

impl Skipped {
    fn tell(&self) {
        if let Some(first) = &self.first {
            let more = if self.count > 1 { format!(", and so are {} more", self.count - 1) } else { String::new() };
            terminal::warn(harmless(&format!(
                "{} is no file, directory or link, and is left out{more}",
                first.display()
            )));
        }
    }

    fn add(&mut self, path: &Path) {
        self.first.get_or_insert_with(|| path.to_owned());
        self.count += 1;
    }
}

async fn copy_in(client: &Client, source: String, node: &str, path: &str) -> Result<Skipped, Failure> {
    let unusable = |error| Failure::because(Exit::Usage, format!("cannot read {source}"), &error);
    let is_tree = std::fs::metadata(&source).map_err(unusable)?.is_dir();
    let (directory, name) = if (path.ends_with('/') && !is_tree) || is_directory(client, node, path).await? {
        (path.to_owned(), name_of(&source).map(str::to_owned))
    } else {
        let (parent, name) = path.trim_end_matches('/').rsplit_once('/').unwrap_or_default();
        let name =
            name_of(name).ok_or_else(|| Failure::new(Exit::Refused, format!("`{node}` has no directory {path}")))?;
        (if parent.is_empty() { "/" } else { parent }.to_owned(), Some(name.to_owned()))
    };
    send(client, (source.into(), name), Vec::new(), node, &directory).await.map(|(skipped, _)| skipped)
}

/// Copies all that a directory holds but `left_out` into a directory that a node has.
pub(super) async fn fill(
    client: &Client,
    source: PathBuf,
    left_out: Vec<PathBuf>,
    node: &str,
    directory: &str,
) -> Result<Sent, Failure> {
    let (skipped, sent) = send(client, (source, None), left_out, node, directory).await?;
    skipped.tell();
    Ok(sent)
}

/// Copies all that a node's directory holds into one here. Returns the clashes.
/// If there is none, what was `sent` from here and is no longer there is deleted here too.
pub(super) async fn fetch(
    client: &Client,
    node: &str,
    directory: &str,
    destination: PathBuf,
    spared: Spared,
    sent: Sent,
) -> Result<Vec<PathBuf>, Failure> {
    let (skipped, missing) =
        copy_out(client, node, &format!("{directory}/."), destination.clone(), spared, sent).await?;
    skipped.tell();
    if skipped.clashes.is_empty() {
        let deleted = missing.delete_the_rest(&destination).map_err(|error| unfinished(&error))?;
        if deleted > 0 {
            terminal::say(format_args!("Deleted {} that the node no longer has.", words::count(deleted, "file")));
        }
    }
    Ok(skipped.clashes)
}

async fn send(
    client: &Client,
    (source, name): (PathBuf, Option<String>),
    left_out: Vec<PathBuf>,
    node: &str,
    directory: &str,
) -> Result<(Skipped, Sent), Failure> {
    let (reader, writer) = io::pipe().map_err(unable)?;
    let archive = pipe::Receiver::from_owned_fd(OwnedFd::from(reader)).map_err(unable)?;
    let packing = spawn_blocking(move || pack::pack(&source, name.as_deref(), &left_out, writer));
    let written = client.write_files(node, directory, archive).await;
    // An archive that could not be finished is what the node would complain of.
    match packing.await.map_err(|error| unable(error.into()))? {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(unfinished(&error)),
        packed => written.map_err(Failure::from).and(packed.map_err(unable)),
    }
}

async fn is_directory(client: &Client, node: &str, path: &str) -> Result<bool, Failure> {
    let test = ExecRequest::new(["/bin/sh", "-c", r#"[ -d "$1" ]"#, "cp", path].map(str::to_owned).into());
    Ok(client.exec_to_end(node, &test).await?.exit == wire::Exit::Code(0))
}

/// Also gives what was `sent` and has not come back.
async fn copy_out(
    client: &Client,
    node: &str,
    path: &str,
    destination: PathBuf,
    spared: Spared,
    mut sent: Sent,
) -> Result<(Skipped, Sent), Failure> {
    let mut archive = client.read_files(node, path).await?;
    let name = name_of(path).map(str::to_owned);
    let (reader, writer) = io::pipe().map_err(unable)?;
    let mut writer = pipe::Sender::from_owned_fd(OwnedFd::from(writer)).map_err(unable)?;
    let unpacking = spawn_blocking(move || {
        unpack::unpack(reader, name.as_deref(), &destination, &spared, &mut sent).map(|skipped| (skipped, sent))
    });
    while let Some(chunk) = archive.next().await.map_err(|_| broken_off(node, path))? {
        if writer.write_all(&chunk).await.is_err() {
            break;
        }
    }
    drop(writer);
    unpacking.await.map_err(|error| unable(error.into()))?.map_err(|error| unfinished(&error))
}

/// Says which file an error is about.
fn at(path: &Path) -> impl Fn(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}

fn unable(error: io::Error) -> Failure {
    Failure::because(Exit::Unable, "cannot copy", &error)
}

fn unfinished(error: &io::Error) -> Failure {
    Failure::new(Exit::Failed, format!("the copy is not whole: {error}"))
}

fn broken_off(node: &str, path: &str) -> Failure {
    Failure::new(Exit::Failed, format!("the copy is not whole: not all of {path} could be read in `{node}`"))
        .with_hint("the engine's log says why")
}
