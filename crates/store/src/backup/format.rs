//! A backup's format: gzip around lines of JSON. It names tables and columns, and nothing of one database.
//!
//! ```text
//! {"format":"reeve-backup","version":1,"schema":4,"made_at":1766000000000000,"key":"…","attachments":{}}
//! {"table":{"name":"tokens","columns":["digest","actor","role","created_at"]}}
//! {"row":["sha256:…","ci","operator",1765000000000000]}
//! {"end":{"rows":1}}
//! ```

use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};

use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

use super::Attachments;
use crate::Error;

const FORMAT: &str = "reeve-backup";
const VERSION: u32 = 1;
const MAX_HEADER_BYTES: u64 = 16 << 20;
const MAX_LINE_BYTES: u64 = 1 << 30;

/// The part of the first line that every version will have.
#[derive(Serialize, Deserialize)]
struct Label {
    format: String,
    version: u32,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Header {
    /// The latest migration that the tables had.
    pub(super) schema: i64,
    /// Microseconds since the Unix epoch.
    pub(super) made_at: i64,
    /// The text of the key file.
    pub(super) key: String,
    pub(super) attachments: Attachments,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Line {
    /// The rows that follow are this table's.
    Table {
        name: String,
        columns: Vec<String>,
    },
    /// Numbers, text and nulls; bytes are text, in hexadecimal.
    Row(Vec<Value>),
    End {
        rows: u64,
    },
}

pub(super) struct Writer<W: Write>(BufWriter<GzEncoder<W>>);

impl<W: Write> Writer<W> {
    pub(super) fn begin(sink: W, header: &Header) -> Result<Self, Error> {
        #[derive(Serialize)]
        struct First<'a> {
            #[serde(flatten)]
            label: Label,
            #[serde(flatten)]
            header: &'a Header,
        }
        let mut writer = Self(BufWriter::new(GzEncoder::new(sink, Compression::fast())));
        writer.write(&First { label: Label { format: FORMAT.into(), version: VERSION }, header })?;
        Ok(writer)
    }

    pub(super) fn write(&mut self, line: &impl Serialize) -> Result<(), Error> {
        let written = serde_json::to_writer(&mut self.0, line).map_err(io::Error::from);
        written.and_then(|()| self.0.write_all(b"\n")).map_err(unwritten)
    }

    pub(super) fn end(mut self, rows: u64) -> Result<(), Error> {
        self.write(&Line::End { rows })?;
        self.0.into_inner().map_err(io::Error::from).and_then(GzEncoder::finish).map(drop).map_err(unwritten)
    }
}

fn unwritten(error: io::Error) -> Error {
    Error::Backup(format!("cannot be written: {error}"))
}

pub(super) struct Reader<R> {
    source: BufReader<GzDecoder<R>>,
    line: Vec<u8>,
    number: u64,
}

impl<R: Read> Reader<R> {
    pub(super) fn begin(source: R) -> Result<(Self, Header), Error> {
        let mut reader = Self { source: BufReader::new(GzDecoder::new(source)), line: Vec::new(), number: 0 };
        if let Some(error) = reader.source.fill_buf().err().filter(|error| error.raw_os_error().is_some()) {
            return Err(Error::Backup(format!("cannot be read: {error}")));
        }
        let label = reader.advance(MAX_HEADER_BYTES).and_then(|()| reader.parse::<Label>());
        match label.ok().filter(|label| label.format == FORMAT).map(|label| label.version) {
            Some(VERSION) => reader.parse().map(|header| (reader, header)),
            Some(version) => Err(Error::Backup(format!("is in format {version}, which takes a newer Reeve"))),
            None => Err(Error::Backup("is not a file that `reeve backup` wrote, or its start is damaged".into())),
        }
    }

    pub(super) fn next_line(&mut self) -> Result<Line, Error> {
        self.advance(MAX_LINE_BYTES).and_then(|()| self.parse())
    }

    /// Reads to the end, which is where gzip checks its sum.
    pub(super) fn end(mut self) -> Result<(), Error> {
        self.advance(1)?;
        if self.line.is_empty() { Ok(()) } else { Err(self.damaged("something follows its end")) }
    }

    pub(super) fn damaged(&self, how: impl std::fmt::Display) -> Error {
        Error::Backup(format!("is damaged at line {}: {how}", self.number))
    }

    fn advance(&mut self, limit: u64) -> Result<(), Error> {
        self.line.clear();
        self.number += 1;
        let read = self.source.by_ref().take(limit).read_until(b'\n', &mut self.line);
        read.map(drop).map_err(|error| self.damaged(error))
    }

    /// The parser's own message could quote the key.
    fn parse<T: DeserializeOwned>(&self) -> Result<T, Error> {
        let how = if self.line.ends_with(b"\n") { "that line cannot be read" } else { "it is cut short" };
        serde_json::from_slice(&self.line).map_err(|_| self.damaged(how))
    }
}
