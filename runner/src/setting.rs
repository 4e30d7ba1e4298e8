use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use simwatch_diagnostics::Diagnostic;

/// Another value for a constant of a specification, written `name=value`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Setting {
    pub(crate) name: String,
    pub(crate) value: String,
}

impl Setting {
    /// The value is a number, a truth value or a text.
    pub fn new(name: &str, value: impl fmt::Display) -> Self {
        Self { name: name.trim().to_owned(), value: value.to_string() }
    }
}

impl FromStr for Setting {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        text.split_once('=').map(|(name, value)| Self::new(name, value)).ok_or_else(|| {
            Diagnostic::new(format!("`{text}` gives no value")).hint("write `name=value`")
        })
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", self.name, self.value)
    }
}
