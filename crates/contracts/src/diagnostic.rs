use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The longest message that a receipt or a status may carry.
const PORTABLE_MESSAGE_CHARS: usize = 512;

crate::vocabulary! {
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

    /// The form for receipts and statuses: the address as a JSON Pointer, the message cut to 512 characters.
    #[must_use]
    pub fn portable(mut self) -> Self {
        if jsonptr::Pointer::parse(&self.address).is_err() {
            self.address = jsonptr::PointerBuf::from_tokens([self.address.as_str()]).to_string();
        }
        if self.message.is_empty() {
            self.message.clone_from(&self.code);
        }
        if self.message.chars().count() > PORTABLE_MESSAGE_CHARS {
            self.message = self.message.chars().take(PORTABLE_MESSAGE_CHARS - 1).chain(['…']).collect();
        }
        self
    }
}
