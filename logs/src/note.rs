use std::fmt;

/// How much a [`Note`] matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// A choice that the reader made, such as the time column.
    Info,
    /// Something is odd, but all that the log holds was read. A cut-off file is one.
    Warning,
    /// Rows or values were left out, so a check that finds nothing wrong is inconclusive.
    DataLoss,
}

/// A position in a log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// A line of a text file, counted from 1.
    Line(u64),
    /// A row of a Parquet file, counted from 0.
    Row(u64),
    /// A message of an MCAP file, counted from 0.
    Message(u64),
    /// An offset in a ULog file.
    Byte(u64),
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line(line) => write!(f, "line {line}"),
            Self::Row(row) => write!(f, "row {row}"),
            Self::Message(message) => write!(f, "message {message}"),
            Self::Byte(offset) => write!(f, "byte {offset}"),
        }
    }
}

/// Something that a report should say about how a log was read.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Note {
    /// How much it matters.
    pub severity: Severity,
    /// The log that it concerns.
    pub file: String,
    /// What happened the first time.
    pub message: String,
    /// A remedy.
    pub hint: Option<String>,
    /// Where it happened, the first five times.
    pub places: Vec<Place>,
    /// How often it happened.
    pub count: u64,
}

impl Note {
    fn new(severity: Severity, message: impl fmt::Display) -> Self {
        let message = message.to_string();
        Self { severity, file: String::new(), message, hint: None, places: Vec::new(), count: 0 }
    }

    pub(crate) fn info(message: impl fmt::Display) -> Self {
        Self::new(Severity::Info, message)
    }

    /// One of [`Severity::Warning`].
    pub fn warning(message: impl fmt::Display) -> Self {
        Self::new(Severity::Warning, message)
    }

    /// One of [`Severity::DataLoss`].
    pub fn loss(message: impl fmt::Display) -> Self {
        Self::new(Severity::DataLoss, message)
    }

    /// Sets the remedy.
    #[must_use]
    pub fn hint(self, hint: impl fmt::Display) -> Self {
        Self { hint: Some(hint.to_string()), ..self }
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let label = if self.severity == Severity::Info { "note" } else { "warning" };
        write!(f, "{label}: {}", self.file)?;
        if let Some(first) = self.places.first() {
            write!(f, ", {first}")?;
        }
        write!(f, ": {}", self.message)?;
        if self.count > 1 {
            write!(f, " ({} times", self.count)?;
            self.places.iter().skip(1).try_for_each(|place| write!(f, ", {place}"))?;
            f.write_str(if self.count > self.places.len() as u64 { ", ...)" } else { ")" })?;
        }
        self.hint.iter().try_for_each(|hint| write!(f, "\n  help: {hint}"))
    }
}

/// One log's notes. Repeats are counted, so that a flood takes no memory.
pub struct Notes {
    file: String,
    list: Vec<Note>,
    /// The index in `list` of each kind of trouble and the stream or signal that has it.
    repeated: rustc_hash::FxHashMap<(&'static str, usize), usize>,
}

impl Notes {
    const PLACES_KEPT: usize = 5;

    /// For the log called `file`.
    pub fn new(file: &str) -> Self {
        Self { file: file.to_owned(), list: Vec::new(), repeated: Default::default() }
    }

    pub(crate) fn add(&mut self, place: Option<Place>, note: Note) {
        let (file, places) = (self.file.clone(), place.into_iter().collect());
        self.list.push(Note { file, places, count: 1, ..note });
    }

    /// Adds `first()`, or counts a repeat if `key` has come up before.
    #[cold]
    pub fn tally(
        &mut self,
        key: (&'static str, usize),
        place: impl Into<Option<Place>>,
        first: impl FnOnce() -> Note,
    ) {
        let index = *self.repeated.entry(key).or_insert(self.list.len());
        let Some(note) = self.list.get_mut(index) else { return self.add(place.into(), first()) };
        note.count += 1;
        if note.places.len() < Self::PLACES_KEPT {
            note.places.extend(place.into());
        }
    }

    /// Says, once, that the file ends too early.
    pub(crate) fn cut_off(&mut self, place: Place) {
        if self.repeated.insert(("cut off", 0), usize::MAX).is_none() {
            self.add(Some(place), Note::warning("the file is cut off; all before this was read"));
        }
    }

    /// The notes so far.
    pub fn list(&self) -> &[Note] {
        &self.list
    }
}

/// A piece of a log in backquotes, short and printable enough for a message.
pub fn quoted(text: &str) -> String {
    const SHOWN: usize = 60;
    let printable = |c: char| if c.is_control() { char::REPLACEMENT_CHARACTER } else { c };
    let shown: String = text.chars().take(SHOWN).map(printable).collect();
    format!("`{shown}{}`", if text.chars().nth(SHOWN).is_some() { "..." } else { "" })
}
