//! `reeve export`.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::File,
    io::{self, BufWriter, Read, Seek, Write},
    path::{Path, PathBuf},
};

use flate2::{Compression, write::GzEncoder};
use reeve_client::{Client, wire::RunBasis};
use reeve_contracts::{Digest, RuntimeSnapshot, run::RunSummary};
use serde::Serialize;
use serde_json::json;

use super::{
    archive::{self, Manifest},
    past, runs,
};
use crate::{
    cast::transcript,
    cli::{self, Format, Place},
    exit::{Exit, Failure, Outcome},
    patience::{Interrupt, awaiting},
    report::{Ground, Record, Report, Shape, record},
    terminal::{self, words},
};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The run's number [default: the latest]
    run: Option<u64>,
    /// The file to write [default: SCENARIO-run-N.tar.gz]
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Replace the file if it is there
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    report: cli::Report,
}

pub(super) async fn run(place: &Place, args: Args, interrupt: &Interrupt) -> Outcome {
    let (session, run) = runs::find(place, args.run).await?;
    let basis = awaiting("the run's scenario", session.client.run_basis(run.number)).await?;
    let name = run.scenario_name.replace(|c: char| !c.is_alphanumeric() && c != '_', "-");
    let file = args.out.unwrap_or_else(|| format!("{name}-run-{}.tar.gz", run.number).into());
    if file.symlink_metadata().is_ok_and(|there| !(args.force && there.is_file())) {
        let refusal = Failure::new(Exit::Refused, format!("{} is there already", file.display()));
        return Err(refusal.with_hint("name another file with --out, or replace a plain file with --force"));
    }
    if basis.files.is_empty() {
        terminal::warn("the scenario's text is left out, since a secret could not be taken out of it");
    }

    // It has its name only once it is whole.
    let unable = |error| unwritten(&file, &error);
    let folder = std::path::absolute(&file).map_err(unable)?.with_file_name("");
    let draft =
        tempfile::Builder::new().prefix(".reeve-").make_in(&folder, |path| File::create_new(path)).map_err(unable)?;
    let packer = Packer::new(draft.as_file(), &file, &run);
    let packing = awaiting("the evidence", pack(place, &session.client, &run, basis, packer));
    let Some(packed) = interrupt.defer().run_until_cancelled(packing).await else { return Ok(Exit::Interrupted) };
    let (digest, files) = packed?;
    draft.as_file().sync_all().map_err(unable)?;
    if args.force { draft.persist(&file) } else { draft.persist_noclobber(&file) }.map_err(|it| unable(it.error))?;

    let shown = file.to_string_lossy();
    match args.report.format {
        Format::Json => {
            terminal::document(&json!({ "file": shown, "run": run.number, "files": files, "digest": digest }))?
        }
        Format::Text => terminal::result(format_args!(
            "Wrote run {} to {shown}: {}, {digest}",
            run.number,
            words::count(files, "file")
        ))?,
    }
    Ok(Exit::Done)
}

/// Returns the manifest's digest, and how many files it lists.
async fn pack(
    place: &Place,
    client: &Client,
    run: &RunSummary,
    basis: RunBasis,
    mut packer: Packer<'_>,
) -> Result<(Digest, usize), Failure> {
    let ground = Ground { backend: basis.backend.clone(), not_realized: basis.not_realized.clone() };
    let record = Record::read(client, place.env.as_str(), run.number, Some(ground)).await?;
    let record = record.with_episodes(client, past::cast_since(client, run, &basis).await?).await?;
    packer.add(archive::PAGE, &Report::Run(&record).contents(Shape::Html)?)?;
    packer.add_json(archive::RUN, &record.report)?;
    packer.add_json(archive::SNAPSHOT, &basis.snapshot)?;
    packer.add_json(archive::OPERATIONS, &basis.operations)?;
    packer.add_json(archive::PARAMETERS, &basis.parameters)?;
    packer.add_json(archive::NOT_REALIZED, &basis.not_realized)?;
    for (domain, plan) in &basis.plans {
        packer.add_json(&format!("{}{}.json", archive::PLANS_FOLDER, confined(domain)), plan)?;
    }
    for (path, text) in &basis.files {
        packer.add(&format!("{}{}", archive::SCENARIO_FOLDER, confined(path)), text.as_bytes())?;
    }

    if !record.episodes.is_empty() {
        packer.add_json(archive::EPISODES, &record.episodes)?;
    }
    for (path, agent) in transcript::file_names(record.episodes.iter().map(|it| &it.agent)) {
        let (spool, unable) = (packer.spool()?, |error| unwritten(packer.name, &error));
        transcript::write(client, agent, &spool, unable).await?;
        packer.add_spool(&path, spool)?;
    }

    let mut cited: BTreeSet<_> = record::cited_by_report(&record.report).collect();
    pack_log(client, run.number, &mut packer, &mut cited).await?;
    for digest in &cited | &cited_by_conditions(&basis.snapshot) {
        match record::evidence(client, digest).await? {
            Some(evidence) => packer.add_json(&archive::evidence_path(&digest), &evidence)?,
            None if cited.contains(&digest) => {
                return Err(Failure::new(Exit::Failed, format!("the store no longer has the evidence {digest}")));
            }
            // A condition's history may go back further than evidence is kept.
            None => {}
        }
    }

    let manifest = Manifest {
        format: archive::FORMAT.into(),
        reeve_version: env!("CARGO_PKG_VERSION").into(),
        environment: place.env.to_string(),
        backend: basis.backend,
        revision: basis.revision,
        files: std::mem::take(&mut packer.files),
    };
    packer.add_json(archive::MANIFEST, &manifest)?;
    let digest = packer.files[archive::MANIFEST];
    packer.finish().map(|()| (digest, manifest.files.len()))
}

async fn pack_log(
    client: &Client,
    run: u64,
    packer: &mut Packer<'_>,
    cited: &mut BTreeSet<Digest>,
) -> Result<(), Failure> {
    let mut spool = packer.spool()?;
    let mut page = client.run_events_so_far(run, 0).await?;
    while !page.events.is_empty() {
        cited.extend(page.events.iter().flat_map(record::cited_by_event));
        let lines: String = page.events.iter().map(|event| json!(event).to_string() + "\n").collect();
        spool.write_all(lines.as_bytes()).map_err(|error| unwritten(packer.name, &error))?;
        page = client.run_events_so_far(run, page.next).await?;
    }
    packer.add_spool(archive::LOG, spool)
}

fn cited_by_conditions(snapshot: &RuntimeSnapshot) -> BTreeSet<Digest> {
    let references = snapshot.evaluation_history.values().flatten().flat_map(|event| &event.evidence_refs);
    references.filter_map(|reference| reference.parse().ok()).collect()
}

/// A path that stays in its folder when it is unpacked, even that of an import from further up.
fn confined(path: &str) -> String {
    let escaped = |part: &str| match part {
        "" => "%".to_owned(),
        "." | ".." => part.replace('.', "%2E"),
        _ => part.replace('%', "%25").replace('\\', "%5C"),
    };
    path.split('/').map(escaped).collect::<Vec<_>>().join("/")
}

fn unwritten(file: &Path, error: &io::Error) -> Failure {
    Failure::because(Exit::Unable, format!("cannot write {}", file.display()), error)
}

/// Its size and its digest. It is left at its start.
fn measure(file: &mut File) -> io::Result<(u64, Digest)> {
    file.rewind()?;
    let mut hashing = archive::Hashing::new(&*file);
    let size = io::copy(&mut hashing, &mut io::sink())?;
    let digest = hashing.digest();
    file.rewind().map(|()| (size, digest))
}

/// Writes the same bytes whenever it is given the same files.
struct Packer<'a> {
    tar: tar::Builder<GzEncoder<BufWriter<&'a File>>>,
    name: &'a Path,
    /// In seconds.
    modified: u64,
    files: BTreeMap<String, Digest>,
}

impl<'a> Packer<'a> {
    fn new(file: &'a File, name: &'a Path, run: &RunSummary) -> Self {
        let modified = (run.ended_at.unwrap_or(run.started_at).as_micros() / 1_000_000).try_into().unwrap_or_default();
        let tar = tar::Builder::new(GzEncoder::new(BufWriter::new(file), Compression::default()));
        Self { tar, name, modified, files: BTreeMap::new() }
    }

    fn add_json(&mut self, path: &str, value: &impl Serialize) -> Result<(), Failure> {
        let text = serde_json::to_string_pretty(value).map_err(|error| unwritten(self.name, &error.into()))?;
        self.add(path, (text + "\n").as_bytes())
    }

    fn add(&mut self, path: &str, bytes: &[u8]) -> Result<(), Failure> {
        self.append(path, bytes.len() as u64, Digest::of(bytes), bytes)
    }

    /// For what may be far larger than memory, since a tar needs its size first.
    fn spool(&self) -> Result<File, Failure> {
        tempfile::tempfile().map_err(|error| unwritten(self.name, &error))
    }

    fn add_spool(&mut self, path: &str, mut spool: File) -> Result<(), Failure> {
        let (size, digest) = measure(&mut spool).map_err(|error| unwritten(self.name, &error))?;
        self.append(path, size, digest, spool)
    }

    fn append(&mut self, path: &str, size: u64, digest: Digest, content: impl Read) -> Result<(), Failure> {
        let mut header = tar::Header::new_gnu();
        header.set_entry_type(tar::EntryType::Regular);
        header.set_size(size);
        header.set_mode(0o644);
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(self.modified);
        self.files.insert(path.to_owned(), digest);
        self.tar.append_data(&mut header, path, content).map_err(|error| unwritten(self.name, &error))
    }

    fn finish(self) -> Result<(), Failure> {
        let written = self.tar.into_inner().and_then(GzEncoder::finish).and_then(|mut file| file.flush());
        written.map_err(|error| unwritten(self.name, &error))
    }
}
