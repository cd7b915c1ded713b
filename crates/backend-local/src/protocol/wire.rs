//! Frames: a little-endian length and that many bytes of postcard, with descriptors on the first byte.

use std::{
    io::{self, IoSlice, IoSliceMut, Read, Write},
    mem::MaybeUninit,
    os::{
        fd::{AsFd, BorrowedFd, OwnedFd},
        unix::net::UnixStream,
    },
};

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
};
use serde::{Serialize, de::DeserializeOwned};

use crate::fault::Result;

const MAX_FRAME_BYTES: usize = 256 << 20;
const MAX_DESCRIPTORS: usize = 3;

pub(crate) fn encode(message: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut frame = postcard::to_extend(message, vec![0; 4]).map_err(io::Error::other)?;
    let length = u32::try_from(frame.len() - 4).unwrap_or(u32::MAX).to_le_bytes();
    body_length(length)?;
    frame[..4].copy_from_slice(&length);
    Ok(frame)
}

pub(crate) fn body_length(prefix: [u8; 4]) -> io::Result<usize> {
    let length = u32::from_le_bytes(prefix) as usize;
    (length <= MAX_FRAME_BYTES).then_some(length).ok_or_else(|| io::Error::other("the message is over 256 MiB"))
}

pub(crate) fn decode<T: DeserializeOwned>(body: &[u8]) -> io::Result<T> {
    postcard::from_bytes(body).map_err(io::Error::other)
}

/// Reads one frame, and not a byte of the next.
pub(crate) fn read<T: DeserializeOwned>(mut source: impl Read) -> io::Result<T> {
    let mut prefix = [0; 4];
    source.read_exact(&mut prefix)?;
    let mut body = vec![0; body_length(prefix)?];
    source.read_exact(&mut body)?;
    decode(&body)
}

/// Answers a call. A caller that has gone will ask again, so a failed write is nobody's news.
pub(crate) fn answer<T: Serialize>(mut caller: impl Write, reply: &Result<T>) {
    let _ = encode(reply).and_then(|frame| caller.write_all(&frame));
}

/// Answers `Ok(())` with descriptors attached.
pub(crate) fn answer_with(caller: &UnixStream, descriptors: &[BorrowedFd<'_>]) -> io::Result<()> {
    send_descriptors(caller, &encode(&Result::<()>::Ok(()))?, descriptors)
}

/// Sends a few bytes with descriptors, and never waits.
pub(crate) fn send_descriptors(socket: impl AsFd, bytes: &[u8], descriptors: &[BorrowedFd<'_>]) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MAX_DESCRIPTORS))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(descriptors));
    rustix::net::sendmsg(socket, &[IoSlice::new(bytes)], &mut control, SendFlags::DONTWAIT | SendFlags::NOSIGNAL)?;
    Ok(())
}

/// Reads what is there, adds any descriptors to `descriptors`, and returns the count of bytes.
pub(crate) fn receive_descriptors(
    socket: impl AsFd,
    bytes: &mut [u8],
    descriptors: &mut Vec<OwnedFd>,
) -> io::Result<usize> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MAX_DESCRIPTORS))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let received = rustix::net::recvmsg(socket, &mut [IoSliceMut::new(bytes)], &mut control, RecvFlags::CMSG_CLOEXEC)?;
    for message in control.drain() {
        if let RecvAncillaryMessage::ScmRights(passed) = message {
            descriptors.extend(passed);
        }
    }
    Ok(received.bytes)
}
