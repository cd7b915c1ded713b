//! Rewrites a file's old spellings, and nothing else.

use crate::{
    Bundle, Report,
    compose::Composer,
    limits::Usage,
    read,
    report::{Code, Findings},
    rewrite::{Purpose, rewrite},
    sources::{ROOT, Sources},
    tree::Span,
};

/// An old spelling that [`format()`] rewrites.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Migration {
    /// A field in another case, or with `-` for `_`.
    FieldSpelling,
    /// `<<`, whose entries are written out.
    MergeKey,
    /// `type: vm`, which becomes `type: compute` and a constraint.
    VmNode,
    /// `vulnerabilities` and its like, which are dropped.
    Classification,
}

impl std::fmt::Display for Migration {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Self::FieldSpelling => "old spellings of fields",
            Self::MergeKey => "merge keys",
            Self::VmNode => "`type: vm`",
            Self::Classification => "classifications",
        })
    }
}

/// A file in today's spelling. `Debug` shows no text.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Formatted {
    /// The whole root file.
    pub text: String,
    /// Empty if the text is unchanged.
    pub migrations: Vec<Migration>,
}

impl std::fmt::Debug for Formatted {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Formatted").field("migrations", &self.migrations).finish_non_exhaustive()
    }
}

/// Migrates a bundle's root file. Comments, order, units, shorthands, quotes and line endings stay.
///
/// Imports are not read, and references are not checked.
///
/// ```
/// let old = reeve_sdl::Bundle::from_text("Name: lab  # ours\n");
/// assert_eq!(reeve_sdl::format(&old)?.text, "name: lab  # ours\n");
/// # Ok::<(), reeve_sdl::Report>(())
/// ```
///
/// # Errors
/// If a field is malformed, or the new text would mean something else.
pub fn format(bundle: &Bundle) -> Result<Formatted, Report> {
    let (sources, mut findings) = (Sources::of(bundle), Findings::default());
    if Composer::new(&sources, &mut Usage::default(), &mut findings).read(ROOT).is_some() {
        if let Some(formatted) = migrate(&sources) {
            return Ok(formatted);
        }
        let message = "the file cannot be rewritten, as it is laid out, without changing its meaning";
        findings.error(Code::Parse, Span::new(ROOT, 0..0), message).hint("mend by hand what the warnings show");
    }
    Err(Report::new(findings, &sources))
}

fn migrate(sources: &Sources) -> Option<Formatted> {
    let (source, mut findings) = (sources.get(ROOT), Findings::default());
    let wanted = read::migrated(source.text(), ROOT, &mut findings)?;
    let mut migrations: Vec<_> = findings.into_list().iter().filter_map(|finding| migration(finding.code)).collect();
    migrations.sort_unstable();
    let text = match migrations[..] {
        [] => source.raw.to_string(),
        _ => rewrite(&source.raw, &wanted, Purpose::Migration)?,
    };
    Some(Formatted { text, migrations })
}

fn migration(warning: Code) -> Option<Migration> {
    match warning {
        Code::NoncanonicalField => Some(Migration::FieldSpelling),
        Code::NoncanonicalMerge => Some(Migration::MergeKey),
        Code::LegacyVm => Some(Migration::VmNode),
        Code::Classification => Some(Migration::Classification),
        _ => None,
    }
}
