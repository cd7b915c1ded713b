use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{InvalidDocument, strict::require, text::is_slug};

// The most characters that each field may have in a receipt, a status or a report.
const CODE_CHARS: usize = 128;
const DOMAIN_CHARS: usize = 64;
const ADDRESS_CHARS: usize = 4096;
const MESSAGE_CHARS: usize = 512;

crate::vocabulary! {
    /// Only an error stops a plan or fails a report.
    #[derive(Default)]
    #[non_exhaustive]
    pub enum Severity {
        #[default]
        Error = "error",
        Warning = "warning",
        Info = "info",
    }
}

/// A problem with a stable code, found while planning or running.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Diagnostic {
    pub code: String,
    pub domain: String,
    /// A resource's address or a dotted place in a plan; a JSON Pointer in a receipt or a status.
    pub address: String,
    pub message: String,
    #[serde(default)]
    pub severity: Severity,
}

impl Diagnostic {
    /// `code` is stable, such as `runtime.backend-contract-invalid`, and `domain` is the part that found the problem.
    pub fn error(code: &str, domain: &str, address: impl fmt::Display, message: impl Into<String>) -> Self {
        Self {
            code: code.to_owned(),
            domain: domain.to_owned(),
            address: address.to_string(),
            message: message.into(),
            severity: Severity::Error,
        }
    }

    #[must_use]
    pub fn with_severity(self, severity: Severity) -> Self {
        Self { severity, ..self }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// The form for receipts and statuses, which always [is portable](Self::check_portable).
    ///
    /// The address becomes a JSON Pointer, the code and the domain lose what they may not hold, and the message is cut.
    #[must_use]
    pub fn portable(mut self) -> Self {
        if jsonptr::Pointer::parse(&self.address).is_err() {
            self.address = jsonptr::PointerBuf::from_tokens([self.address.as_str()]).to_string();
        }
        if self.address.chars().count() > ADDRESS_CHARS {
            self.address.clear();
        }
        self.code = slug(&self.code, &['.', '-'], CODE_CHARS);
        self.domain = slug(&self.domain, &['-'], DOMAIN_CHARS);
        if self.message.is_empty() {
            self.message.clone_from(&self.code);
        }
        if self.message.chars().count() > MESSAGE_CHARS {
            self.message = self.message.chars().take(MESSAGE_CHARS - 1).chain(['…']).collect();
        }
        self
    }

    /// Whether it may stand in a receipt, a status or a report.
    pub fn check_portable(&self) -> Result<(), InvalidDocument> {
        let coded = self.code.len() <= CODE_CHARS && is_slug(&self.code, &['.', '-']);
        require(coded, "code", "expected up to 128 lower-case letters and digits, joined by dots and dashes")?;
        let named = self.domain.len() <= DOMAIN_CHARS && is_slug(&self.domain, &['-']);
        require(named, "domain", "expected up to 64 lower-case letters and digits, joined by dashes")?;
        let placed = self.address.chars().count() <= ADDRESS_CHARS && jsonptr::Pointer::parse(&self.address).is_ok();
        require(placed, "address", "expected a JSON Pointer")?;
        require((1..=MESSAGE_CHARS).contains(&self.message.chars().count()), "message", "expected 1 to 512 characters")
    }
}

/// Fails at the first of a document's `diagnostics` that is not portable.
pub(crate) fn require_portable(diagnostics: &[Diagnostic]) -> Result<(), InvalidDocument> {
    let mut indexed = diagnostics.iter().enumerate();
    indexed.try_for_each(|(index, it)| it.check_portable().map_err(|e| e.within(format_args!("diagnostics[{index}]"))))
}

/// The letters and digits of `text`, with one of `marks` wherever anything else was.
fn slug(text: &str, marks: &[char], most: usize) -> String {
    let mut slug = String::new();
    for character in text.chars().take(most) {
        if character.is_ascii_alphanumeric() {
            slug.push(character.to_ascii_lowercase());
        } else if slug.ends_with(|last: char| last.is_ascii_alphanumeric()) {
            slug.push(if marks.contains(&character) { character } else { '-' });
        }
    }
    match slug.trim_end_matches(marks) {
        "" => "unknown".into(),
        slug => slug.into(),
    }
}
