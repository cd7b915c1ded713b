//! Unpacks a module's `.tar.gz`, in memory.

use std::{
    collections::HashMap,
    io::{self, Read},
};

use flate2::read::MultiGzDecoder;
use tar::{Archive, EntryType};

use super::PullError;

pub(super) const UNPACKED_BYTES: u64 = 256 << 20;
const ENTRIES: usize = 8192;

/// The root file, under the name `""`, and what it can import, by path from its folder. What is read is taken from
/// `budget`.
pub(super) fn unpack(bytes: &[u8], root_file: &str, budget: &mut u64) -> Result<Vec<(String, Vec<u8>)>, PullError> {
    let mut stream = MultiGzDecoder::new(bytes).take(*budget);
    let files = files(&mut stream);
    *budget = stream.limit();
    let refuse = |why: String| PullError::Malformed(format!("its archive {why}"));
    if *budget == 0 {
        return Err(refuse(format!("takes the scenario's modules past {} MiB, unpacked", UNPACKED_BYTES >> 20)));
    }
    let files = files.map_err(|error| refuse(format!("cannot be used: {error}")))?;
    let root = files.get(root_file).cloned().ok_or_else(|| refuse(format!("lacks {root_file:?}")))?;
    let folder = root_file.rfind('/').map_or("", |end| &root_file[..=end]);
    let beside = files.into_iter().filter_map(|(path, bytes)| Some((path.strip_prefix(folder)?.to_owned(), bytes)));
    Ok(beside.chain([(String::new(), root)]).collect())
}

fn files(stream: &mut dyn Read) -> io::Result<HashMap<String, Vec<u8>>> {
    let mut files = HashMap::new();
    for (index, entry) in Archive::new(stream).entries()?.enumerate() {
        let mut entry = entry?;
        let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let refuse = |why: &str| Err(io::Error::other(format!("{path:?} {why}")));
        match entry.header().entry_type() {
            _ if index == ENTRIES => return Err(io::Error::other(format!("it has more than {ENTRIES} entries"))),
            EntryType::Directory => continue,
            EntryType::Regular => {}
            _ => return refuse("is neither a file nor a folder"),
        }
        if path.contains('\\') || path.split('/').any(|part| matches!(part, "" | "." | "..")) {
            return refuse("is not a plain path inside it");
        }
        let mut bytes = Vec::new();
        entry.read_to_end(&mut bytes)?;
        if files.insert(path.clone(), bytes).is_some() {
            return refuse("is in it twice");
        }
    }
    Ok(files)
}
