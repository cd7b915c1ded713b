//! What a node's processes write. It stays in the init's memory, so none of it reaches a file outside the node.

use std::{
    collections::VecDeque,
    os::fd::{AsFd, BorrowedFd, OwnedFd},
    rc::Rc,
};

use reeve_blueprint::{Lines, Mask};
use rustix::io::Errno;

use super::{family::Family, spawn::Child};
use crate::protocol::Output;

const CAPACITY: usize = 1 << 20;
/// What a chunk costs beyond its bytes.
const OVERHEAD: usize = 64;
/// What a pipe holds, so that one read empties it.
const PIPE_BYTES: usize = 64 << 10;
const TAIL_BYTES: usize = 2 << 10;

/// One stream of one run of a process.
struct Source {
    family: Family,
    is_stderr: bool,
    process: String,
}

#[derive(Default)]
pub(super) struct Log {
    pipes: Vec<(Rc<Source>, OwnedFd, Lines)>,
    /// Each is whole lines, but for a stream's last.
    chunks: VecDeque<(Rc<Source>, Box<[u8]>)>,
    size: usize,
    /// How many chunks came before those.
    dropped: u64,
    mask: Mask,
}

impl Log {
    /// Keeps one line of a secret out of all that is read from the log.
    pub(super) fn mask(&mut self, secret: &str) {
        self.mask.add(secret);
    }

    pub(super) fn follow(&mut self, process: &str, child: Child) {
        for (pipe, is_stderr) in [(child.stdout, false), (child.stderr, true)] {
            let _ = rustix::io::ioctl_fionbio(&pipe, true);
            let source = Source { family: child.family, is_stderr, process: process.to_owned() };
            self.pipes.push((Rc::new(source), pipe, Lines::default()));
        }
    }

    pub(super) fn pipes(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        self.pipes.iter().map(|(_, pipe, _)| pipe.as_fd())
    }

    /// Takes in what has been written, and drops the oldest of it to stay within [`CAPACITY`].
    pub(super) fn collect(&mut self) {
        let mut buffer = Vec::new();
        self.pipes.retain_mut(|(source, pipe, lines)| {
            buffer.clear();
            buffer.reserve(PIPE_BYTES);
            let (chunk, is_open) = match rustix::io::read(&*pipe, rustix::buffer::spare_capacity(&mut buffer)) {
                Ok(1..) => (lines.push(&buffer, &self.mask), true),
                Err(Errno::AGAIN) => return true,
                _ => (lines.unfinished().to_vec(), false),
            };
            if !chunk.is_empty() {
                self.size += chunk.len() + OVERHEAD;
                self.chunks.push_back((Rc::clone(source), chunk.into()));
            }
            is_open
        });
        while self.size > CAPACITY
            && let Some((_, oldest)) = self.chunks.pop_front()
        {
            self.size -= oldest.len() + OVERHEAD;
            self.dropped += 1;
        }
    }

    fn unfinished(&self) -> impl Iterator<Item = (&Rc<Source>, &[u8])> {
        self.pipes.iter().map(|(source, _, lines)| (source, lines.unfinished()))
    }

    pub(super) fn stderr_tail(&mut self, family: Family) -> Vec<u8> {
        self.collect();
        let chunks = self.chunks.iter().map(|(source, chunk)| (source, &**chunk)).chain(self.unfinished());
        let chunks = chunks.filter(|(source, _)| source.family == family && source.is_stderr);
        let mut tail = self.mask.apply(&chunks.map(|(_, chunk)| chunk).collect::<Vec<_>>().concat());
        tail.split_off(tail.len().saturating_sub(TAIL_BYTES))
    }

    /// The lines that were finished after the first `seen` chunks. It moves `seen` past them.
    pub(super) fn news(&self, seen: &mut u64) -> Output {
        let gap = (*seen < self.dropped).then(|| ("reeve".into(), b"(earlier output was dropped)".into()));
        let new = self.chunks.iter().skip(seen.saturating_sub(self.dropped) as usize);
        *seen = self.dropped + self.chunks.len() as u64;
        gap.into_iter().chain(new.map(|(source, chunk)| (source.process.clone(), self.mask.apply(chunk)))).collect()
    }

    /// All lines in the order in which they were finished, and then those that are not.
    pub(super) fn all(&mut self) -> Output {
        self.collect();
        let unfinished = self.unfinished().map(|(source, line)| (source.process.clone(), self.mask.apply(line)));
        self.news(&mut 0).into_iter().chain(unfinished).collect()
    }
}
