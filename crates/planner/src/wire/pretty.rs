//! Indented JSON, for documents that hold ready-made fragments.

use std::io::{self, BufWriter, Write};

use serde::Serialize;
use serde_json::ser::Formatter;

/// Writes `value` indented by two spaces, and a final newline.
pub(crate) fn write_pretty(writer: &mut dyn Write, value: &impl Serialize) -> io::Result<()> {
    let mut writer = BufWriter::with_capacity(1 << 16, writer);
    let indenter = Indenter { line_break: b",\n".to_vec(), empty: false };
    value.serialize(&mut serde_json::Serializer::with_formatter(&mut writer, indenter))?;
    writer.write_all(b"\n")?;
    writer.flush()
}

/// serde_json's own pretty printer passes fragments through as they are.
struct Indenter {
    /// A comma, a newline and the present indentation.
    line_break: Vec<u8>,
    /// Whether the innermost array or object has no member yet.
    empty: bool,
}

impl Indenter {
    fn open<W: Write + ?Sized>(&mut self, writer: &mut W, bracket: u8) -> io::Result<()> {
        self.line_break.extend(b"  ");
        self.empty = true;
        writer.write_all(&[bracket])
    }

    fn begin_member<W: Write + ?Sized>(&mut self, writer: &mut W) -> io::Result<()> {
        let skip_comma = std::mem::take(&mut self.empty);
        writer.write_all(&self.line_break[skip_comma.into()..])
    }

    fn close<W: Write + ?Sized>(&mut self, writer: &mut W, bracket: u8) -> io::Result<()> {
        self.line_break.truncate(self.line_break.len() - 2);
        if !std::mem::take(&mut self.empty) {
            writer.write_all(&self.line_break[1..])?;
        }
        writer.write_all(&[bracket])
    }
}

impl Formatter for Indenter {
    fn begin_array<W: Write + ?Sized>(&mut self, writer: &mut W) -> io::Result<()> {
        self.open(writer, b'[')
    }

    fn begin_array_value<W: Write + ?Sized>(&mut self, writer: &mut W, _first: bool) -> io::Result<()> {
        self.begin_member(writer)
    }

    fn end_array<W: Write + ?Sized>(&mut self, writer: &mut W) -> io::Result<()> {
        self.close(writer, b']')
    }

    fn begin_object<W: Write + ?Sized>(&mut self, writer: &mut W) -> io::Result<()> {
        self.open(writer, b'{')
    }

    fn begin_object_key<W: Write + ?Sized>(&mut self, writer: &mut W, _first: bool) -> io::Result<()> {
        self.begin_member(writer)
    }

    fn begin_object_value<W: Write + ?Sized>(&mut self, writer: &mut W) -> io::Result<()> {
        writer.write_all(b": ")
    }

    fn end_object<W: Write + ?Sized>(&mut self, writer: &mut W) -> io::Result<()> {
        self.close(writer, b'}')
    }

    /// A fragment is valid JSON, so its tokens need only be told apart.
    fn write_raw_fragment<W: Write + ?Sized>(&mut self, writer: &mut W, fragment: &str) -> io::Result<()> {
        let mut rest = fragment.as_bytes().trim_ascii_start();
        while let Some(&first) = rest.first() {
            if self.empty && !matches!(first, b']' | b'}') {
                self.begin_member(writer)?;
            }
            let length = token_length(rest);
            match first {
                b'[' | b'{' => self.open(writer, first),
                b']' | b'}' => self.close(writer, first),
                b',' => self.begin_member(writer),
                b':' => self.begin_object_value(writer),
                _ => writer.write_all(&rest[..length]),
            }?;
            rest = rest[length..].trim_ascii_start();
        }
        Ok(())
    }
}

fn token_length(json: &[u8]) -> usize {
    if json[0] != b'"' {
        let is_word = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
        return json.iter().take_while(is_word).count().max(1);
    }
    let mut at = 1;
    while json[at] != b'"' {
        at += if json[at] == b'\\' { 2 } else { 1 };
    }
    at + 1
}
