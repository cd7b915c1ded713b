//! Follows a POSIX shell through a script, to know how it will read the next thing.
//!
//! A mistake here could split a value into words. It could never run one, since no value is in the text.

use super::command::{IS_ARITHMETIC, Role, Room, Why};

const PIPED: Why = "a value is piped into a shell, which would run it";
const MAX_DEPTH: usize = 64;
/// Stands in a word for what only the running shell knows.
const UNKNOWN: char = '\0';

/// The place of a value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Slot {
    /// `guarded`: a leading `-` would not make an option of it. `dashed`: nor of any later word.
    Bare {
        room: Room,
        guarded: bool,
        dashed: bool,
    },
    /// In double quotes or a here-document.
    Expanding,
    SingleQuoted,
    Comment,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Lexer {
    outermost: Commands,
    frames: Vec<Frame>,
    /// Those whose bodies begin at the next line.
    documents: Vec<Document>,
    /// A `$` or `\` that ended the last text, and whose meaning depends on what follows.
    carried: Option<char>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Frame {
    Commands(Commands),
    Single,
    Double,
    Comment,
    /// What is skipped up to `closer`, and takes no value.
    Closed {
        opener: Option<char>,
        closer: char,
        why: Why,
    },
    /// `line` is the line so far, while it could still be the delimiter.
    Body {
        document: Document,
        line: Option<String>,
    },
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Document {
    delimiter: String,
    strips_tabs: bool,
    /// Its delimiter was quoted. Those quotes are dropped and the body is escaped, so that a value can be expanded.
    is_literal: bool,
    is_run: bool,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Commands {
    role: Role,
    word: Option<Word>,
    is_redirected: bool,
    is_dashed: bool,
    has_value: bool,
    is_fed_a_value: bool,
    /// How many of the waiting here-documents feed this pipeline.
    documents: usize,
    subshells: usize,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Word {
    /// From its last `/`. Only enough is kept to know a program or an option.
    text: String,
    is_assignment: bool,
}

impl Commands {
    fn push(&mut self, character: char) {
        let word = self.word.get_or_insert_default();
        let is_name = || word.text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        word.is_assignment |= character == '=' && !word.text.is_empty() && is_name();
        match character {
            '/' if !word.text.starts_with('-') => word.text = "/".into(),
            _ if word.text.ends_with(UNKNOWN) => {}
            _ if character.is_ascii_graphic() && word.text.len() < 32 && !word.is_assignment => {
                word.text.push(character)
            }
            _ => word.text.push(UNKNOWN),
        }
    }

    fn end_word(&mut self) {
        let Some(word) = self.word.take() else { return };
        if !std::mem::take(&mut self.is_redirected) {
            self.is_dashed |= word.text == "--" && self.role == Role::Argument;
            self.role = self.role.after(&word.text, word.is_assignment);
        }
    }

    fn room(&self) -> Result<Room, Why> {
        match &self.word {
            _ if self.is_redirected => Ok(Room::One),
            // `--command=…` is a script as much as `--command …` is.
            Some(word) if self.role == Role::BeforeScript => self.role.after(&word.text, false).room(false),
            word => self.role.room(word.as_ref().is_some_and(|word| word.is_assignment)),
        }
    }
}

impl Lexer {
    /// Reads the author's text, and writes what the shell is to get for it.
    pub(super) fn text(&mut self, text: &str, out: &mut String) -> Result<(), Why> {
        let text: String = self.carried.take().into_iter().chain(text.chars()).collect();
        let mut rest = text.as_str();
        while let Some(next) = rest.chars().next() {
            if ["$", "\\"].contains(&rest) && self.expands() {
                self.carried = Some(next);
                break;
            }
            let written = out.len();
            let taken = self.step(next, rest, out)?;
            if out.len() == written {
                out.push_str(&rest[..taken]);
            }
            rest = &rest[taken..];
            if self.frames.len() > MAX_DEPTH {
                return Err("quotes and substitutions nest too deep");
            }
        }
        Ok(())
    }

    /// Where a value would now stand. Call [`Self::filled`] once it is written.
    pub(super) fn slot(&mut self, out: &mut String) -> Result<Slot, Why> {
        if let Some(character) = self.carried.take() {
            out.extend(['\\', character]);
            self.literal(character);
        }
        if self.frames.last() == Some(&Frame::Comment) {
            return Ok(Slot::Comment);
        }
        // What a substitution prints is read by whatever encloses it. A body belongs to an earlier command.
        let mut is_in_body = false;
        for frame in self.frames.iter().rev() {
            match frame {
                Frame::Closed { why, .. } => return Err(why),
                Frame::Body { document, .. } if document.is_run => {
                    return Err("is in a script that another shell reads");
                }
                Frame::Body { .. } => is_in_body = true,
                Frame::Commands(commands) if !std::mem::take(&mut is_in_body) => _ = commands.room()?,
                _ => {}
            }
        }
        if !is_in_body {
            self.outermost.room()?;
        }
        Ok(match self.frames.last() {
            Some(Frame::Single) => Slot::SingleQuoted,
            Some(Frame::Double | Frame::Body { .. }) => Slot::Expanding,
            _ => {
                let commands = self.commands();
                let has_begun = commands.word.as_ref().is_some_and(|word| !word.text.is_empty());
                let dashed = commands.is_dashed || commands.is_redirected;
                Slot::Bare { room: commands.room()?, guarded: has_begun || dashed, dashed }
            }
        })
    }

    pub(super) fn filled(&mut self, is_empty: bool) {
        match self.frames.last_mut() {
            Some(Frame::Comment) => return,
            Some(Frame::Body { line, .. }) => return *line = None,
            _ if is_empty => _ = self.commands().word.get_or_insert_default(),
            _ => self.commands().push(UNKNOWN),
        }
        let nested = self.frames.iter_mut().filter_map(|it| if let Frame::Commands(it) = it { Some(it) } else { None });
        for commands in nested.chain([&mut self.outermost]) {
            *if commands.is_redirected { &mut commands.is_fed_a_value } else { &mut commands.has_value } = true;
        }
    }

    pub(super) fn finish(mut self, out: &mut String) -> Result<(), Why> {
        out.extend(self.carried.take());
        self.text("\n", &mut String::new())?;
        match self.frames.last() {
            None => Ok(()),
            Some(Frame::Body { .. }) => Err("a here-document has no closing line"),
            Some(_) => Err("a quote or a substitution is not closed"),
        }
    }

    fn commands(&mut self) -> &mut Commands {
        let mut nested = self.frames.iter_mut().rev();
        nested.find_map(|it| if let Frame::Commands(it) = it { Some(it) } else { None }).unwrap_or(&mut self.outermost)
    }

    fn expands(&self) -> bool {
        match self.frames.last() {
            None | Some(Frame::Commands(_) | Frame::Double) => true,
            Some(Frame::Body { document, .. }) => !document.is_literal,
            Some(_) => false,
        }
    }

    fn literal(&mut self, character: char) {
        match self.frames.last_mut() {
            Some(Frame::Body { document, line }) => {
                *line = line.take().and_then(|mut line| {
                    if !(character == '\t' && document.strips_tabs && line.is_empty()) {
                        line.push(character);
                    }
                    document.delimiter.starts_with(&line).then_some(line)
                });
            }
            _ => self.commands().push(character),
        }
    }

    /// Reads one token of `rest`, which starts with `next`, and gives its length. It writes only what it changes.
    fn step(&mut self, next: char, rest: &str, out: &mut String) -> Result<usize, Why> {
        let escaped = rest.strip_prefix('\\').and_then(|rest| rest.chars().next());
        if self.expands() {
            if let Some(character) = escaped {
                if character != '\n' {
                    self.literal(character);
                }
                return Ok(1 + character.len_utf8());
            }
            if let Some(taken) = self.open_expansion(rest) {
                return Ok(taken);
            }
        }
        match (self.frames.last(), next) {
            (None | Some(Frame::Commands(_)), _) => return self.token(next, rest, out),
            (Some(Frame::Single), '\'') | (Some(Frame::Double), '"') => _ = self.frames.pop(),
            (Some(Frame::Comment), '\n') => {
                self.frames.pop();
                return self.token(next, rest, out);
            }
            (Some(Frame::Comment), _) => {}
            (Some(frame @ Frame::Closed { opener, closer, .. }), _) => match escaped {
                Some(character) => return Ok(1 + character.len_utf8()),
                None if next == *closer => _ = self.frames.pop(),
                None if Some(next) == *opener => self.frames.push(frame.clone()),
                None => {}
            },
            (Some(Frame::Body { .. }), '\n') => {
                if let Some(Frame::Body { document, line }) = self.frames.pop() {
                    if line.as_ref() != Some(&document.delimiter) {
                        self.documents.insert(0, document);
                    }
                    self.begin_body();
                }
            }
            (Some(frame), _) => {
                if matches!(frame, Frame::Body { document, .. } if document.is_literal) && "$`\\".contains(next) {
                    out.extend(['\\', next]);
                }
                self.literal(next);
            }
        }
        Ok(next.len_utf8())
    }

    fn open_expansion(&mut self, rest: &str) -> Option<usize> {
        let closed = |opener, closer, why| Frame::Closed { opener, closer, why };
        let is_bare = matches!(self.frames.last(), None | Some(Frame::Commands(_)));
        let (taken, frames) = match rest.as_bytes() {
            [b'$', b'(', b'(', ..] => (3, vec![closed(Some('('), ')', IS_ARITHMETIC); 2]),
            [b'$', b'[', ..] => (2, vec![closed(Some('['), ']', IS_ARITHMETIC)]),
            [b'$', b'(', ..] => (2, vec![Frame::Commands(Commands::default())]),
            [b'<' | b'>', b'(', ..] if is_bare => (2, vec![Frame::Commands(Commands::default())]),
            [b'$', b'{', ..] => (2, vec![closed(Some('{'), '}', "is inside `${…}`; assign it to a variable first")]),
            [b'$', b'\'', ..] if is_bare => {
                (2, vec![closed(None, '\'', "is inside `$'…'`, which shells read differently")])
            }
            [b'$', b'$' | b'#', ..] => (2, Vec::new()),
            [b'`', ..] => (1, vec![closed(None, '`', "is between backticks, which a shell reads twice; write `$(…)`")]),
            _ => return None,
        };
        self.literal(UNKNOWN);
        self.frames.extend(frames);
        Some(taken)
    }

    /// A token outside all quotes.
    fn token(&mut self, next: char, rest: &str, out: &mut String) -> Result<usize, Why> {
        let commands = self.commands();
        match next {
            '#' if commands.word.is_none() => self.frames.push(Frame::Comment),
            '\'' | '"' => {
                commands.word.get_or_insert_default();
                self.frames.push(if next == '"' { Frame::Double } else { Frame::Single });
            }
            ' ' | '\t' => commands.end_word(),
            '<' | '>' => {
                // The `2` of `2>` is no word.
                commands.word.take_if(|word| !word.text.is_empty() && word.text.bytes().all(|it| it.is_ascii_digit()));
                commands.end_word();
                if rest.starts_with("<<") && !rest.starts_with("<<<") {
                    return self.announce_document(rest, out);
                }
                commands.is_redirected = true;
                let longer = ["<<<", ">>", ">&", "<&", ">|", "<>"].into_iter().find(|it| rest.starts_with(it));
                return Ok(longer.map_or(1, str::len));
            }
            '(' | ')' | '|' | ';' | '&' | '\n' => return self.operator(next, rest),
            _ => commands.push(next),
        }
        Ok(next.len_utf8())
    }

    fn operator(&mut self, next: char, rest: &str) -> Result<usize, Why> {
        let commands = self.commands();
        commands.end_word();
        match (commands.role, next) {
            (Role::Pattern, ')') => commands.role = Role::Program,
            (Role::Pattern | Role::CaseIn, _) => {}
            // A pipeline goes on after a line that ends with `|`.
            (Role::Program, '\n') if !commands.is_redirected => {}
            (_, '(') if rest.starts_with("((") => {
                self.frames.extend(vec![Frame::Closed { opener: Some('('), closer: ')', why: IS_ARITHMETIC }; 2]);
                return Ok(2);
            }
            _ => return self.end_command(next, rest),
        }
        if next == '\n' {
            self.begin_body();
        }
        Ok(1)
    }

    fn end_command(&mut self, next: char, rest: &str) -> Result<usize, Why> {
        let ended = std::mem::take(self.commands());
        if ended.role.runs_input() {
            if ended.is_fed_a_value {
                return Err(PIPED);
            }
            self.documents.iter_mut().rev().take(ended.documents).for_each(|document| document.is_run = true);
        }
        let commands = self.commands();
        commands.subshells = ended.subshells;
        match next {
            _ if rest.starts_with("||") => return Ok(2),
            _ if rest.starts_with(";;") => commands.role = Role::Pattern,
            '|' => {
                commands.is_fed_a_value = ended.is_fed_a_value || ended.has_value;
                commands.documents = ended.documents;
            }
            '(' => commands.subshells += 1,
            ')' if ended.subshells == 0 => _ = self.frames.pop(),
            ')' => (commands.subshells, commands.has_value) = (ended.subshells - 1, ended.has_value),
            '\n' => self.begin_body(),
            _ => {}
        }
        Ok(1)
    }

    fn announce_document(&mut self, rest: &str, out: &mut String) -> Result<usize, Why> {
        let operator = if rest.starts_with("<<-") { "<<-" } else { "<<" };
        let after = rest[operator.len()..].trim_start_matches([' ', '\t']);
        let written = after.split([' ', '\t', '\n', ';', '&', '|', '<', '>', '(', ')']).next().unwrap_or_default();
        let delimiter = written.replace(['\'', '"', '\\'], "");
        let is_plain = delimiter.chars().all(|c| c.is_alphanumeric() || "_-.!+@%".contains(c));
        let is_balanced = ['\'', '"'].iter().all(|quote| written.matches(*quote).count() % 2 == 0);
        if delimiter.is_empty() || !is_plain || !is_balanced {
            return Err("a here-document's delimiter must be one plain word, such as `EOF`");
        }
        out.extend([operator, " ", &delimiter]);
        let is_literal = delimiter != written;
        self.documents.push(Document { delimiter, strips_tabs: operator == "<<-", is_literal, is_run: false });
        self.commands().documents += 1;
        Ok(rest.len() - after.len() + written.len())
    }

    fn begin_body(&mut self) {
        if !self.documents.is_empty() {
            self.frames.push(Frame::Body { document: self.documents.remove(0), line: Some(String::new()) });
        }
    }
}
