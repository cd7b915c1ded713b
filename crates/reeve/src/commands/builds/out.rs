//! The output folder. A manifest in it tells what Reeve wrote there from what a person did.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs, io,
    path::{Component, Path, PathBuf},
};

use reeve_builds::{Input, MAX_FILE_BYTES};
use reeve_client::{Client, Error, wire::builds::BuiltFile};
use reeve_contracts::Digest;

use crate::{
    exit::{Exit, Failure},
    source,
    terminal::{self, words},
};

/// Each is held open until it is renamed.
const FILES_AT_ONCE: usize = 64;

pub(super) struct Out {
    folder: PathBuf,
    manifest: PathBuf,
    /// The manifest: what Reeve has written, by path.
    written: BTreeMap<String, Digest>,
}

impl Out {
    pub(super) fn open(folder: &Path, build: &str) -> Result<Self, Failure> {
        let manifest = inside(folder, &format!(".reeve-build-{build}.json"))?;
        let damaged = |error| {
            Failure::because(Exit::Refused, format!("{} is damaged", manifest.display()), &error)
                .with_hint("remove it; files that differ from the build's then count as edited")
        };
        let written = read(&manifest)?.map(|bytes| serde_json::from_slice(&bytes).map_err(damaged)).transpose()?;
        Ok(Self { folder: folder.to_owned(), manifest, written: written.unwrap_or_default() })
    }

    /// The files of contracts that are neither what Reeve wrote nor what the ledger has.
    pub(super) fn edits(&self, input: &Input, ledger: &[BuiltFile]) -> Result<BTreeMap<String, String>, Failure> {
        let (known, mut edits) = (BTreeMap::from_iter(ledger.iter().map(|it| (&it.path, it.digest))), BTreeMap::new());
        for path in input.paths() {
            let file = inside(&self.folder, path)?;
            let Some(bytes) = read(&file)? else { continue };
            if ![self.written.get(path), known.get(path)].contains(&Some(&Digest::of(&bytes))) {
                let text = String::from_utf8(bytes).ok().filter(|text| text.len() <= MAX_FILE_BYTES);
                let unusable = format!("{} is a contract's file, and is not UTF-8 of at most 256 KiB", file.display());
                edits.insert(path.clone(), text.ok_or_else(|| Failure::new(Exit::Refused, unusable))?);
            }
        }
        Ok(edits)
    }

    /// Makes the folder match the ledger. Of a person's texts it replaces only those in `forced`, by their digests.
    pub(super) async fn publish(
        mut self,
        (client, build): (&Client, &str),
        input: &Input,
        ledger: &[BuiltFile],
        forced: &BTreeMap<String, Digest>,
    ) -> Result<(), Failure> {
        let (before, mut staged) = (self.written.clone(), Vec::new());
        for BuiltFile { path, contract, digest, edited, .. } in ledger {
            let file = inside(&self.folder, path)?;
            match read(&file)?.map(|bytes| Digest::of(&bytes)) {
                Some(found) if found == *digest => {}
                Some(found) if ![before.get(path), forced.get(path)].contains(&Some(&found)) => {
                    let warning = format!("{} was edited, so the text that passed is not published", file.display());
                    terminal::warn(words::harmless(&warning));
                    continue;
                }
                _ => {
                    let text = match client.build_files(build, Some(contract)).await {
                        Err(Error::Refused { status, .. }) if status == 404 => None,
                        other => other?.files.remove(path),
                    };
                    // Another apply has changed or deleted the contract, and publishes for itself.
                    let Some(text) = text.filter(|text| Digest::of(text.as_bytes()) == *digest) else { continue };
                    staged.push((file, text));
                }
            }
            if *edited {
                self.written.remove(path)
            } else {
                self.written.insert(path.clone(), *digest)
            };
        }
        for files in staged.chunks(FILES_AT_ONCE) {
            save(files)?;
        }
        let kept: BTreeSet<_> = ledger.iter().map(|it| &it.path).chain(input.paths()).collect();
        for (path, digest) in before.iter().filter(|(path, _)| !kept.contains(path)) {
            self.remove(path, *digest)?;
        }
        if self.written == before {
            Ok(())
        } else {
            save(&[(self.manifest, format!("{:#}\n", serde_json::json!(self.written)))])
        }
    }

    fn remove(&mut self, path: &str, written: Digest) -> Result<(), Failure> {
        let file = inside(&self.folder, path)?;
        match read(&file)? {
            Some(bytes) if Digest::of(&bytes) != written => {
                terminal::warn(words::harmless(&format!("{} was edited, so it is left", file.display())));
            }
            Some(_) => {
                fs::remove_file(&file).map_err(|error| unable("remove", &file, &error))?;
                // It stops at the first that is not empty.
                let _ = file.ancestors().skip(1).take(path.matches('/').count()).try_for_each(fs::remove_dir);
            }
            None => {}
        }
        self.written.remove(path);
        Ok(())
    }
}

/// Paths come from a server and from a manifest, and neither may lead out of the folder.
fn inside(folder: &Path, path: &str) -> Result<PathBuf, Failure> {
    if !Path::new(path).components().all(|part| matches!(part, Component::Normal(_))) {
        return Err(Failure::new(Exit::Refused, format!("{path:?} is no path inside {}", folder.display())));
    }
    Ok(folder.join(path))
}

fn read(file: &Path) -> Result<Option<Vec<u8>>, Failure> {
    match fs::read(file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some).map_err(|error| unable("read", file, &error)),
    }
}

fn save(files: &[(PathBuf, String)]) -> Result<(), Failure> {
    for folder in files.iter().filter_map(|(file, _)| file.parent()) {
        fs::create_dir_all(folder).map_err(|error| unable("make", folder, &error))?;
    }
    let files: Vec<_> = files.iter().map(|(file, text)| (file.clone(), text.as_bytes())).collect();
    source::save(&files)
}

fn unable(verb: &str, path: &Path, error: &io::Error) -> Failure {
    Failure::because(Exit::Unable, format!("cannot {verb} {}", path.display()), error)
}
