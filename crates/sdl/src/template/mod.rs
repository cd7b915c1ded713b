//! Shell templates whose arguments never enter the script's text.
//!
//! Each `{{x}}` becomes a reference to an environment variable, quoted to suit its place. So whatever a value holds,
//! the shell reads only what the author wrote.
//!
//! ```
//! use reeve_sdl::template::Template;
//!
//! let script = Template::compile("grep -- {{word}} notes")?.bind(&serde_json::json!({"word": "$(reboot)"}))?;
//! assert_eq!(script.text, r#"grep -- "${REEVE_ARG_1}" notes"#);
//! assert_eq!(script.env, [("REEVE_ARG_1".into(), "$(reboot)".into())]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod bind;
mod command;
mod lexer;
mod syntax;

use std::{collections::HashSet, fmt, ops::Range};

pub use bind::{BadArgument, Script};
use lexer::Lexer;
use syntax::Part;

use crate::{
    decode::{Cx, Decode, Shape},
    tree::Tree,
};

/// The size of a template, and of each value that it is given.
pub const MAX_BYTES: usize = 64 << 10;
/// How many different things the conditionals before some place may have left the shell expecting.
const MAX_READINGS: usize = 1024;

/// A shell script with `{{x}}`, `{{x | json}}`, `{{x | join ","}}` and `{{#if x}}…{{else}}…{{/if}}`.
#[derive(Clone, PartialEq, Eq)]
pub struct Template {
    source: String,
    parts: Vec<Part>,
}

/// Why a text is no template.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct InvalidTemplate {
    pub message: String,
    /// The bytes of the text that it is about.
    pub place: Range<usize>,
}

impl InvalidTemplate {
    fn new(place: &Range<usize>, message: impl Into<String>) -> Self {
        Self { message: message.into(), place: place.clone() }
    }
}

impl Template {
    /// # Errors
    /// If the text is malformed, or if some choice of its conditionals puts a value where a shell would read it as code.
    pub fn compile(text: &str) -> Result<Self, InvalidTemplate> {
        let whole = 0..text.len();
        if text.trim().is_empty() || text.len() > MAX_BYTES || text.contains('\0') {
            return Err(InvalidTemplate::new(&whole, "a command is 1 byte to 64 KiB of text, with no NUL"));
        }
        let parts = syntax::parse(text)?;
        for lexer in readings(&parts, HashSet::from([Lexer::default()]))? {
            lexer.finish(&mut String::new()).map_err(|why| InvalidTemplate::new(&whole, why))?;
        }
        Ok(Self { source: text.to_owned(), parts })
    }

    /// The path of each placeholder and condition, such as `name` or `tool.command`, in order.
    pub fn names(&self) -> Vec<&str> {
        let mut names = Vec::new();
        syntax::collect_names(&self.parts, &mut names);
        names
    }

    /// The script for these values. A path that leads nowhere in `values` is absent.
    ///
    /// # Errors
    /// If a value has a NUL, is too large, or would be taken for an option.
    pub fn bind(&self, values: &serde_json::Value) -> Result<Script, BadArgument> {
        bind::script(&self.parts, values)
    }
}

/// Every state that `parts` can leave a shell in, whichever way each conditional goes.
fn readings(parts: &[Part], mut lexers: HashSet<Lexer>) -> Result<HashSet<Lexer>, InvalidTemplate> {
    for part in parts {
        let each = |lexers: HashSet<Lexer>, step: &dyn Fn(&mut Lexer) -> Result<(), InvalidTemplate>| {
            lexers.into_iter().map(|mut lexer| step(&mut lexer).map(|()| lexer)).collect::<Result<HashSet<_>, _>>()
        };
        lexers = match part {
            Part::Text(text, place) => each(lexers, &|lexer| {
                lexer.text(text, &mut String::new()).map_err(|why| InvalidTemplate::new(place, why))
            })?,
            Part::Value(value) => each(lexers, &|lexer| {
                let refuse = |why| InvalidTemplate::new(&value.place, format!("`{{{{{}}}}}` {why}", value.path));
                lexer.slot(&mut String::new()).map_err(refuse)?;
                lexer.filled(false);
                Ok(())
            })?,
            Part::Choice { then, otherwise, place, .. } => {
                let mut both = readings(then, lexers.clone())?;
                both.extend(readings(otherwise, lexers)?);
                if both.len() > MAX_READINGS {
                    return Err(InvalidTemplate::new(place, "there are too many conditionals in one word"));
                }
                both
            }
        };
    }
    Ok(lexers)
}

impl Decode for Template {
    fn shape() -> Shape {
        Shape::Text
    }

    fn decode(tree: &mut Tree, cx: &mut Cx<'_>) -> Option<Self> {
        let text = String::decode(tree, cx)?;
        let refuse = |invalid: InvalidTemplate| {
            let line = text[..invalid.place.start].matches('\n').count() + 1;
            let is_one_of_several = text.trim_end().contains('\n') && invalid.place.len() < text.len();
            let at = if is_one_of_several { format!("in line {line} of `{}`, ", cx.label) } else { String::new() };
            cx.refuse(tree.span, format!("{at}{invalid}"));
        };
        Self::compile(&text).map_err(refuse).ok()
    }
}

impl serde::Serialize for Template {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.source)
    }
}

/// A script may hold a secret.
impl fmt::Debug for Template {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Template(..)")
    }
}
