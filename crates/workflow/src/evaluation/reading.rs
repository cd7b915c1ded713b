//! What one run of a probe showed.

use reeve_contracts::Digest;

/// The longest output that is read as a string or a number.
pub const MAX_VALUE_BYTES: usize = 64 * 1024;

#[derive(Clone, PartialEq, Eq)]
pub struct Reading {
    /// Its exit code or, if it has none, words that complete "the probe …".
    pub exit: Result<i32, String>,
    /// Unmasked, so it goes no further than a comparison. `None` if it is over [`MAX_VALUE_BYTES`].
    pub stdout: Option<Vec<u8>>,
    pub evidence: Digest,
}

impl Reading {
    /// Whether it passed, unless it is a probe failure. A shell reports its child's signal as a code above 128.
    pub(super) fn passed(&self) -> Result<bool, String> {
        match &self.exit {
            Ok(code @ 0..=125) => Ok(*code == 0),
            Ok(126) => Err("could not be run (exit 126)".into()),
            Ok(127) => Err("was not found (exit 127)".into()),
            Ok(code) => Err(format!("was killed (exit {code})")),
            Err(words) => Err(words.clone()),
        }
    }

    /// In words that complete "the probe …".
    pub(super) fn ending(&self) -> String {
        self.passed().err().unwrap_or_else(|| format!("exited {}", self.exit.clone().unwrap_or_default()))
    }

    pub(super) fn text(&self) -> Result<&str, String> {
        if self.passed() != Ok(true) {
            return Err(self.ending());
        }
        let stdout = self.stdout.as_deref().ok_or("printed more than 64 KiB")?;
        str::from_utf8(stdout).map(str::trim).map_err(|_| "printed what is not UTF-8".into())
    }
}

impl std::fmt::Debug for Reading {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Reading").field("exit", &self.exit).finish_non_exhaustive()
    }
}
