//! Waiting on descriptors, for the processes that have no async runtime.

use std::{os::fd::BorrowedFd, time::Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

/// Waits until a descriptor is readable or hung up, or until the deadline, and says which are.
pub(crate) fn readable<'a>(
    descriptors: impl IntoIterator<Item = BorrowedFd<'a>>,
    deadline: Option<Instant>,
) -> Vec<bool> {
    let mut polled: Vec<_> = descriptors.into_iter().map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN)).collect();
    let timeout = deadline.and_then(|at| Timespec::try_from(at.saturating_duration_since(Instant::now())).ok());
    // After an interruption nothing is ready, and the caller's loop comes round again.
    let _ = poll(&mut polled, timeout.as_ref());
    polled.iter().map(|fd| !fd.revents().is_empty()).collect()
}

/// Takes the items that [`readable`] found ready out of the list that they were polled from.
pub(crate) fn take_ready<T>(items: &mut Vec<T>, ready: &mut impl Iterator<Item = bool>) -> Vec<T> {
    items.extract_if(.., |_| ready.next() == Some(true)).collect()
}
