//! Files of this host, as a tar archive.

use std::{
    fs::{self, File, Metadata},
    io::{self, BufWriter, Read, Write},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use tar::{Builder, Header};

use super::{Sent, Skipped, at};

/// Packs `source` under `name` or, with none, only what it holds. Of links, only `source` itself is followed.
pub(super) fn pack(
    source: &Path,
    name: Option<&str>,
    left_out: &[PathBuf],
    output: impl Write,
) -> io::Result<(Skipped, Sent)> {
    let (mut archive, mut skipped) = (Builder::new(BufWriter::new(output)), Skipped::default());
    let mut sent = Sent::of(source);
    let metadata = fs::metadata(source).map_err(at(source))?;
    if !metadata.is_dir() && !metadata.is_file() {
        return Err(at(source)(io::Error::other("it is neither a file nor a directory")));
    }
    let mut waiting = vec![(source.to_owned(), PathBuf::from(name.unwrap_or_default()), metadata)];
    while let Some((path, name, metadata)) = waiting.pop() {
        if left_out.contains(&path) {
            continue;
        }
        if metadata.is_dir() {
            for child in fs::read_dir(&path).map_err(at(&path))? {
                let child = child.map_err(at(&path))?;
                waiting.push((child.path(), name.join(child.file_name()), child.metadata().map_err(at(&path))?));
            }
        }
        if !(metadata.is_dir() || metadata.is_file() || metadata.is_symlink()) {
            skipped.add(&path);
        } else if !name.as_os_str().is_empty() {
            add(&mut archive, &path, &name, &metadata).map_err(at(&path))?;
            sent.add(&name, &metadata);
        }
    }
    archive.into_inner()?.flush()?;
    Ok((skipped, sent))
}

fn add(archive: &mut Builder<impl Write>, path: &Path, name: &Path, metadata: &Metadata) -> io::Result<()> {
    let mut header = Header::new_gnu();
    header.set_metadata(metadata);
    // The copy is root's, so a set-id bit would mean more there than here.
    header.set_mode(metadata.mode() & 0o1777);
    if metadata.is_symlink() {
        archive.append_link(&mut header, name, fs::read_link(path)?)
    } else if metadata.is_dir() {
        archive.append_data(&mut header, name, io::empty())
    } else {
        // The header has fixed its length, whatever becomes of the file now.
        let mut bytes = File::open(path)?.take(metadata.len());
        archive.append_data(&mut header, name, &mut bytes)?;
        if bytes.limit() == 0 { Ok(()) } else { Err(io::Error::other("it shrank while it was read")) }
    }
}
