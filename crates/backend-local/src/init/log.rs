//! What a node's processes write. It stays in the init's memory, so none of it reaches a file outside the node.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    os::fd::{AsFd, BorrowedFd, OwnedFd},
    rc::Rc,
};

use aho_corasick::{AhoCorasick, MatchKind};
use rustix::io::Errno;

use super::{family::Family, spawn::Child};

const CAPACITY: usize = 1 << 20;
/// What a chunk costs beyond its bytes.
const OVERHEAD: usize = 64;
/// What a pipe holds, so that one read empties it.
const PIPE_BYTES: usize = 64 << 10;
const TAIL_BYTES: usize = 2 << 10;
const MASK: &[u8] = b"[secret]";

/// One stream of one run of a process.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Source {
    family: Family,
    is_stderr: bool,
    process: String,
}

#[derive(Default)]
pub(super) struct Log {
    pipes: Vec<(Rc<Source>, OwnedFd)>,
    chunks: VecDeque<(Rc<Source>, Box<[u8]>)>,
    size: usize,
    cut: bool,
    /// Every secret that the node has had, since its output may be older than the present ones.
    secrets: BTreeSet<String>,
}

impl Log {
    /// Keeps one line of a secret out of all that is read from the log.
    pub(super) fn mask(&mut self, secret: &str) {
        if !secret.is_empty() {
            self.secrets.insert(secret.to_owned());
        }
    }

    fn masker(&self) -> impl Fn(&[u8]) -> Vec<u8> + use<> {
        let secrets = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(&self.secrets);
        move |text| {
            let Ok(secrets) = &secrets else { return MASK.to_vec() };
            let mut masked = Vec::with_capacity(text.len());
            secrets.replace_all_with_bytes(text, &mut masked, |_, _, masked| {
                masked.extend(MASK);
                true
            });
            masked
        }
    }

    pub(super) fn follow(&mut self, process: &str, child: Child) {
        for (pipe, is_stderr) in [(child.stdout, false), (child.stderr, true)] {
            let _ = rustix::io::ioctl_fionbio(&pipe, true);
            self.pipes.push((Rc::new(Source { family: child.family, is_stderr, process: process.to_owned() }), pipe));
        }
    }

    pub(super) fn pipes(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        self.pipes.iter().map(|(_, pipe)| pipe.as_fd())
    }

    /// Takes in what has been written, and drops the oldest of it to stay within [`CAPACITY`].
    pub(super) fn collect(&mut self) {
        let mut buffer = Vec::new();
        self.pipes.retain(|(source, pipe)| {
            buffer.clear();
            buffer.reserve(PIPE_BYTES);
            match rustix::io::read(pipe, rustix::buffer::spare_capacity(&mut buffer)) {
                Ok(length @ 1..) => {
                    self.size += length + OVERHEAD;
                    self.chunks.push_back((Rc::clone(source), buffer.as_slice().into()));
                    true
                }
                read => read == Err(Errno::AGAIN),
            }
        });
        while self.size > CAPACITY
            && let Some((_, oldest)) = self.chunks.pop_front()
        {
            self.size -= oldest.len() + OVERHEAD;
            self.cut = true;
        }
    }

    pub(super) fn stderr_tail(&mut self, family: Family) -> Vec<u8> {
        self.collect();
        let chunks = self.chunks.iter().filter(|(source, _)| source.family == family && source.is_stderr);
        let mut tail = self.masker()(&chunks.map(|(_, chunk)| &**chunk).collect::<Vec<_>>().concat());
        tail.split_off(tail.len().saturating_sub(TAIL_BYTES))
    }

    /// Each line with its process's name, in the order in which they were finished.
    pub(super) fn lines(&mut self) -> Vec<(String, Vec<u8>)> {
        self.collect();
        let mut lines = Vec::from_iter(self.cut.then(|| ("reeve".into(), b"(earlier output was dropped)".into())));
        let mut unfinished = BTreeMap::<&Source, Vec<u8>>::new();
        for (source, chunk) in &self.chunks {
            for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
                let mut line = unfinished.remove(&**source).unwrap_or_default();
                line.extend(piece);
                if line.pop_if(|last| *last == b'\n').is_some() {
                    lines.push((source.process.clone(), line));
                } else {
                    unfinished.insert(source, line);
                }
            }
        }
        lines.extend(unfinished.into_iter().map(|(source, line)| (source.process.clone(), line)));
        let mask = self.masker();
        lines.into_iter().map(|(process, line)| (process, mask(&line))).collect()
    }
}
