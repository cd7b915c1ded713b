//! The protocol on a pair of byte streams. `lsp_server`'s own transport would allocate any length that it is told of.

use std::{
    io::{self, BufRead, Read, Write},
    sync::mpsc,
    thread,
};

use lsp_server::{Connection, Message};

use crate::server::{Error, serve};

const HEADER_BYTES: usize = 4096;
/// So a message is under 100 MB, which leaves room for the largest scenario.
const LENGTH_DIGITS: usize = 8;

/// Serves the editor at the other end of two streams, until it leaves.
///
/// # Errors
/// As [`serve`], or if a message is malformed or too long.
pub fn serve_streams(mut input: impl BufRead + Send + 'static, mut output: impl Write + Send) -> Result<(), Error> {
    let (connection, Connection { sender, receiver }) = Connection::memory();
    let (complain, complaints) = mpsc::channel();
    // It is not joined, since it may be waiting for input that never comes.
    thread::spawn(move || {
        while let Some(message) = read(&mut input).unwrap_or_else(|error| complain.send(error).ok().and(None)) {
            _ = sender.send(message);
        }
    });
    let served = thread::scope(|scope| {
        scope.spawn(move || receiver.into_iter().try_for_each(|message| message.write(&mut output)));
        serve(connection)
    });
    served.map_err(|error| complaints.try_recv().map_or(error, Error::Streams))
}

fn read(input: &mut impl BufRead) -> io::Result<Option<Message>> {
    let mut header = String::new();
    let mut allowed = input.by_ref().take(HEADER_BYTES as u64);
    while !header.ends_with("\r\n\r\n") && allowed.read_line(&mut header)? > 0 {}
    if header.len() == HEADER_BYTES || header.split(|c: char| !c.is_ascii_digit()).any(|it| it.len() > LENGTH_DIGITS) {
        return Err(io::Error::other("a message is too long"));
    }
    Message::read(&mut header.as_bytes().chain(input))
}
