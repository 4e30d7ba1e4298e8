use std::{
    io::{self, Read},
    path::{Path, PathBuf},
    str::FromStr,
};

use serde::{Deserialize, Serialize};
use simwatch_diagnostics::Diagnostic;
use simwatch_payloads::{Time, signals::TimeBase};

use crate::{Result, input::Origin, literal};

/// Settles what a log does not say about itself. The defaults suit most files.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ReadOptions {
    /// A table's time column, or `row` for the row number.
    pub time: Option<String>,
    /// How long one unit of a table's time column lasts.
    pub time_unit: Option<Time>,
    /// How a table spells its dates, in the notation of `strptime`.
    pub date_format: Option<String>,
    /// What separates a table's cells. A space stands for any run of spaces and tabs.
    pub delimiter: Option<u8>,
    /// Whether a table writes one and a half as `1,5`.
    pub decimal_comma: Option<bool>,
    /// The DBC files that describe a CAN log.
    pub dbc: Vec<PathBuf>,
    /// Reads only this channel of a CAN log, such as `can0` or `1`.
    pub can_channel: Option<String>,
    /// Decodes only the J1939 frames sent from this address.
    pub source_address: Option<u8>,
    /// Added to every time, to line this log up with others.
    pub offset: Option<Span>,
    /// Sorts rows by time instead of skipping those that go back. It holds them all in memory.
    pub sort: bool,
}

/// One log to open, and how.
pub struct LogSource {
    pub(crate) name: String,
    pub(crate) prefix: String,
    pub(crate) origin: Origin,
    pub(crate) options: ReadOptions,
}

impl LogSource {
    /// The file at `path`, or standard input for `-`. The format is told from the content.
    pub fn path(path: impl AsRef<Path>) -> Self {
        let path = path.as_ref();
        if path == Path::new("-") {
            return Self::pipe("standard input", io::stdin()).with_prefix("stdin");
        }
        Self::new(path.display().to_string(), Origin::Path(path.to_owned()))
    }

    /// A source for each of `paths`, with prefixes that differ.
    pub fn paths(paths: impl IntoIterator<Item: AsRef<Path>>) -> Vec<Self> {
        Self::distinct(paths.into_iter().map(Self::path))
    }

    /// Appends its position to a prefix that an earlier source has.
    pub(crate) fn distinct(sources: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let mut distinct: Vec<Self> = Vec::new();
        for mut source in sources {
            if distinct.iter().any(|earlier| earlier.prefix == source.prefix) {
                source.prefix = format!("{}_{}", source.prefix, distinct.len() + 1);
            }
            distinct.push(source);
        }
        distinct
    }

    /// A stream that can be read once. Rows of text are handed over as they arrive.
    pub fn pipe(name: impl Into<String>, bytes: impl Read + Send + 'static) -> Self {
        Self::new(name.into(), Origin::Pipe(Box::new(bytes)))
    }

    fn new(name: String, origin: Origin) -> Self {
        let file = Path::new(name.strip_suffix(".gz").unwrap_or(&name));
        let prefix = file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        Self { name, prefix, origin, options: ReadOptions::default() }
    }

    /// Reads it with `options`.
    #[must_use]
    pub fn with(self, options: ReadOptions) -> Self {
        Self { options, ..self }
    }

    /// What tells its signals from those of other sources, as `imu` does in `imu.speed`.
    /// The default is the file's name without its extension.
    pub fn prefix(&self) -> &str {
        &self.prefix
    }

    /// Sets the [prefix](Self::prefix).
    #[must_use]
    pub fn with_prefix(self, prefix: impl Into<String>) -> Self {
        Self { prefix: prefix.into(), ..self }
    }
}

/// A length of time as a user gives it: `200ms`, `-1.5s`, or a bare number in the log's units.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Span(Length);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Length {
    Time(Time),
    /// Kept as digits, because a float would round an offset of epoch size.
    Units(String),
}

impl Span {
    pub(crate) fn ticks(&self, base: TimeBase) -> Result<i64> {
        match &self.0 {
            Length::Time(time) => base.ticks_of(*time),
            Length::Units(digits) => {
                literal::scale_decimal(digits.as_bytes(), base.ticks_per_unit() as i64).ok_or_else(
                    || {
                        Diagnostic::new(format!("`{digits}` is too long a time for this log"))
                            .hint("give it a unit, as in `200ms`")
                    },
                )
            }
        }
    }
}

impl From<Time> for Span {
    fn from(time: Time) -> Self {
        Self(Length::Time(time))
    }
}

impl FromStr for Span {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        if literal::scale_decimal(text.as_bytes(), 1).is_some() {
            return Ok(Self(Length::Units(text.to_owned())));
        }
        Ok(match text.strip_prefix('-') {
            Some(length) => Time::ZERO - length.parse()?,
            None => text.parse()?,
        }
        .into())
    }
}
