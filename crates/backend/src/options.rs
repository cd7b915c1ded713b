use std::{collections::BTreeMap, fmt, str::FromStr};

use crate::Error;

/// What the user gave with `--backend-option KEY=VALUE`. Take each that you know: any that is left is refused.
#[derive(Default)]
pub struct Options {
    given: BTreeMap<String, String>,
    known: Vec<String>,
}

impl Options {
    pub(crate) fn new(given: BTreeMap<String, String>) -> Self {
        Self { given, known: Vec::new() }
    }

    /// Removes an option and returns its value, if it was given. Either way, a refusal lists `key` as known.
    pub fn take(&mut self, key: &str) -> Option<String> {
        self.known.push(format!("`{key}`"));
        self.given.remove(key)
    }

    /// Takes an option as a number, a path, a flag or any other `T`. The error does not repeat the value.
    pub fn parse<T: FromStr<Err: fmt::Display>>(&mut self, key: &str) -> Result<Option<T>, Error> {
        let parsed = self.take(key).map(|value| value.parse()).transpose();
        parsed.map_err(|why| Error::failed(format!("the option `{key}` is not valid: {why}")).without_effect())
    }

    pub(crate) fn refuse_the_rest(self) -> Result<(), Error> {
        let Some(key) = self.given.keys().next() else { return Ok(()) };
        let known = if self.known.is_empty() { "none".to_owned() } else { self.known.join(", ") };
        Err(Error::failed(format!("there is no option `{key}`; this backend takes {known}")).without_effect())
    }
}

/// Values may be secrets.
impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.given.keys()).finish()
    }
}
