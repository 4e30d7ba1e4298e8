//! Events and samples that have been read, and wait for their turn.

use std::{ops::Range, time::Duration};

use serde::{Deserialize, Serialize};
use simwatch_payloads::{Time, signals::Value};

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Kind {
    /// With its number in the script. A log's answer to each condition may follow the values.
    Event(usize),
    /// An event that the script does not declare. The value is its name.
    Undeclared,
    /// The values are names and values in turn.
    Sample,
    /// The value is the object's id.
    End,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Entry {
    pub(crate) kind: Kind,
    /// In nanoseconds.
    pub(crate) stamp: i64,
    /// Where its line ends in its client's stream.
    pub(crate) position: u64,
    cells: Range<usize>,
}

#[derive(Serialize, Deserialize)]
enum Cell {
    Float(f64),
    Int(i64),
    Bool(bool),
    Text(Range<usize>),
}

/// The entries of one read, in three allocations.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Parcel {
    pub(crate) entries: Vec<Entry>,
    /// How many entries have had their turn.
    pub(crate) released: usize,
    /// On the hub's clock.
    #[serde(skip)]
    pub(crate) arrived: Duration,
    cells: Vec<Cell>,
    /// How many cells belong to entries.
    sealed: usize,
    text: String,
}

impl Parcel {
    /// About how many bytes it takes.
    pub(crate) fn weight(&self) -> usize {
        size_of::<Self>()
            + size_of_val(&*self.entries)
            + size_of_val(&*self.cells)
            + self.text.len()
    }

    pub(crate) fn values(&self, entry: &Entry) -> impl Iterator<Item = Value<'_>> {
        self.cells[entry.cells.clone()].iter().map(|cell| match cell {
            Cell::Float(number) => Value::Float(*number),
            Cell::Int(number) => Value::Int(*number),
            Cell::Bool(truth) => Value::Bool(*truth),
            Cell::Text(range) => Value::Text(&self.text[range.clone()]),
        })
    }

    /// Makes an entry of the values that have been pushed since the last.
    pub(crate) fn seal(&mut self, kind: Kind, stamp: i64, position: u64) {
        let cells = std::mem::replace(&mut self.sealed, self.cells.len())..self.cells.len();
        self.entries.push(Entry { kind, stamp, position, cells });
    }

    /// Forgets the values that have been pushed since the last entry.
    pub(crate) fn discard(&mut self) {
        self.cells.truncate(self.sealed);
    }

    pub(crate) fn add<'v>(
        &mut self,
        kind: Kind,
        stamp: i64,
        position: u64,
        values: impl IntoIterator<Item = Value<'v>>,
    ) {
        values.into_iter().for_each(|value| self.push(value));
        self.seal(kind, stamp, position);
    }

    pub(crate) fn push(&mut self, value: Value<'_>) {
        self.cells.push(match value {
            Value::Float(number) => Cell::Float(number),
            Value::Int(number) => Cell::Int(number),
            Value::Bool(truth) => Cell::Bool(truth),
            Value::Text(text) => {
                self.text.push_str(text);
                Cell::Text(self.text.len() - text.len()..self.text.len())
            }
        });
    }
}

/// The time of day, in nanoseconds since 1970.
pub(crate) fn wall_clock() -> i64 {
    jiff::Timestamp::now().as_microsecond().saturating_mul(1000)
}

/// Whether a stamp comes from a clock, and not from a log.
pub(crate) fn is_live(stamp: i64) -> bool {
    stamp.abs_diff(wall_clock()) < Time::secs(60).as_nanos().unsigned_abs()
}
