//! A node's archive, as files of this host.
//!
//! The node's root can make the archive say anything. So below the path that the user named, each directory is opened
//! from the one above it, no link is followed, and no file that is already there is written to: it is replaced.

use std::{
    ffi::OsStr,
    fs::{self, File, OpenOptions},
    io::{self, BufReader, Read},
    os::{
        fd::OwnedFd,
        unix::fs::{DirBuilderExt, OpenOptionsExt},
    },
    path::{Component, Path, PathBuf},
    time::{Duration, UNIX_EPOCH},
};

use rustix::{
    fs::{AtFlags, Mode, OFlags},
    io::Errno,
};
use tar::{Archive, Entry, EntryType};

use super::{Sent, Skipped, Spared, at, spared::Fate};

/// Puts the one file or directory of an archive at `destination` or, if that is a directory, under `name` in it.
pub(super) fn unpack(
    input: impl Read,
    name: Option<&str>,
    destination: &Path,
    spared: &Spared,
    sent: &mut Sent,
) -> io::Result<Skipped> {
    let (mut archive, mut skipped) = (Archive::new(BufReader::new(input)), Skipped::default());
    let mut entries = archive.entries()?;
    let mut first = entries.next().ok_or_else(|| io::Error::other("the node sent nothing"))??;
    let name = name.filter(|_| destination.is_dir()).map(OsStr::new);
    let place = name.map_or_else(|| destination.to_owned(), |name| destination.join(name));

    if first.header().entry_type().is_dir() {
        let root = make_root(destination, name, &first).map_err(at(&place))?;
        for entry in entries {
            let mut entry = entry?;
            let path = entry.path()?.into_owned();
            sent.came_back(&path);
            // A hard link would be another name for a spared file.
            let original = entry.link_name()?.filter(|_| entry.header().entry_type().is_hard_link());
            if [&*path].into_iter().chain(original.as_deref()).any(|it| spared.covers(&place.join(it))) {
                continue;
            }
            // An archive has a directory's files right after it.
            if skipped.clashes.last().is_some_and(|clash| path.starts_with(clash)) {
                continue;
            }
            match spared.fate(&place.join(&path).components().collect::<PathBuf>(), entry.header()) {
                Fate::Copied if !root.add(&path, &mut entry).map_err(at(&path))? => skipped.add(&path),
                Fate::Copied | Fate::Kept => {}
                Fate::Clash => skipped.clashes.push(path),
            }
        }
    } else if is_file(&first) {
        make_file(destination, name, &mut first).map_err(at(&place))?;
        if entries.next().transpose()?.is_some() {
            return Err(io::Error::other("the node sent more than the one file"));
        }
    } else {
        return Err(io::Error::other("the node sent neither a file nor a directory"));
    }
    // Only the end of the reply shows that nothing is missing.
    io::copy(&mut archive.into_inner(), &mut io::sink())?;
    Ok(skipped)
}

fn make_root(destination: &Path, name: Option<&OsStr>, entry: &Entry<'_, impl Read>) -> io::Result<Directory> {
    if !destination.is_dir() {
        fs::DirBuilder::new().mode(directory_mode(entry)?).create(destination)?;
    }
    let named = Directory::named(destination)?;
    match name {
        Some(name) => named.make_directory(name, directory_mode(entry)?),
        None => Ok(named),
    }
}

fn make_file(destination: &Path, name: Option<&OsStr>, entry: &mut Entry<'_, impl Read>) -> io::Result<()> {
    let mode = permissions(entry)?;
    let file = match name {
        Some(name) => Directory::named(destination)?.make_file(name, mode)?,
        None => OpenOptions::new().write(true).create(true).truncate(true).mode(mode).open(destination)?,
    };
    fill(file, entry)
}

fn is_file(entry: &Entry<'_, impl Read>) -> bool {
    matches!(entry.header().entry_type(), EntryType::Regular | EntryType::Continuous)
}

/// Never a set-id bit, and the umask still applies.
fn permissions(entry: &Entry<'_, impl Read>) -> io::Result<u32> {
    Ok(entry.header().mode()? & 0o777)
}

/// Its owner must be able to fill it.
fn directory_mode(entry: &Entry<'_, impl Read>) -> io::Result<u32> {
    Ok(permissions(entry)? | 0o700)
}

fn fill(mut file: File, entry: &mut Entry<'_, impl Read>) -> io::Result<()> {
    if io::copy(entry, &mut file)? < entry.size() {
        return Err(io::Error::other("its end never came"));
    }
    let modified = entry.header().mtime().ok().and_then(|time| UNIX_EPOCH.checked_add(Duration::from_secs(time)));
    // Such as `/dev/null` has no time to set.
    let _ = modified.filter(|_| file.metadata().is_ok_and(|it| it.is_file())).map(|time| file.set_modified(time));
    Ok(())
}

struct Directory(OwnedFd);

impl Directory {
    const FLAGS: OFlags = OFlags::RDONLY.union(OFlags::DIRECTORY).union(OFlags::CLOEXEC);

    /// The user chose this path, so it may lead through links.
    fn named(path: &Path) -> io::Result<Self> {
        Ok(Self(rustix::fs::open(path, Self::FLAGS, Mode::empty())?))
    }

    fn enter(&self, name: &OsStr) -> io::Result<Self> {
        match rustix::fs::openat(&self.0, name, Self::FLAGS | OFlags::NOFOLLOW, Mode::empty()) {
            // The last is FreeBSD's word for a link.
            Err(Errno::NOTDIR | Errno::LOOP | Errno::MLINK) => {
                Err(io::Error::other(format!("{} is no directory, and a link is not followed", name.display())))
            }
            opened => Ok(Self(opened?)),
        }
    }

    /// The directory that holds `path`, and the last name.
    fn holder_of<'a>(&self, path: &'a Path) -> io::Result<(Self, &'a OsStr)> {
        let outside = || io::Error::other("it would lie outside the destination");
        let parts = path.components().filter(|part| *part != Component::CurDir);
        let names = parts.map(|part| if let Component::Normal(name) = part { Ok(name) } else { Err(outside()) });
        let names = names.collect::<io::Result<Vec<_>>>()?;
        let (last, parents) = names.split_last().ok_or_else(outside)?;
        Ok((parents.iter().try_fold(Self(self.0.try_clone()?), |parent, name| parent.enter(name))?, last))
    }

    fn make_directory(&self, name: &OsStr, mode: u32) -> io::Result<Self> {
        match rustix::fs::mkdirat(&self.0, name, Mode::from_bits_truncate(mode as _)) {
            Ok(()) | Err(Errno::EXIST) => self.enter(name),
            Err(error) => Err(error.into()),
        }
    }

    fn make_room(&self, name: &OsStr) -> io::Result<()> {
        match rustix::fs::unlinkat(&self.0, name, AtFlags::empty()) {
            Err(Errno::NOENT) => Ok(()),
            removed => Ok(removed?),
        }
    }

    fn make_file(&self, name: &OsStr, mode: u32) -> io::Result<File> {
        self.make_room(name)?;
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        Ok(rustix::fs::openat(&self.0, name, flags, Mode::from_bits_truncate(mode as _))?.into())
    }

    /// Returns whether it is of a kind that is copied.
    fn add(&self, path: &Path, entry: &mut Entry<'_, impl Read>) -> io::Result<bool> {
        let (holder, name) = self.holder_of(path)?;
        let target = entry.link_name()?.unwrap_or_default().into_owned();
        match entry.header().entry_type() {
            _ if is_file(entry) => fill(holder.make_file(name, permissions(entry)?)?, entry)?,
            EntryType::Directory => drop(holder.make_directory(name, directory_mode(entry)?)?),
            EntryType::Symlink => {
                holder.make_room(name)?;
                rustix::fs::symlinkat(&target, &holder.0, name)?;
            }
            EntryType::Link => {
                let (origin, original) = self.holder_of(&target)?;
                holder.make_room(name)?;
                rustix::fs::linkat(&origin.0, original, &holder.0, name, AtFlags::empty())?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }
}
