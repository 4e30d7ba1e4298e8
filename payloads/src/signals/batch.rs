use std::{borrow::Cow, ops::Range};

use super::Column;

/// Consecutive rows of some signals. A live sample is a batch of one row.
///
/// Times are ticks of the source's [`TimeBase`](super::TimeBase). They never decrease, within a
/// batch or from one to the next, and may repeat. Columns come in the order that was asked for.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Batch<'a> {
    times: Cow<'a, [i64]>,
    columns: Vec<Column<'a>>,
}

impl<'a> Batch<'a> {
    /// Puts columns on a time axis.
    ///
    /// # Panics
    /// If a column has not one row per time.
    pub fn new(times: impl Into<Cow<'a, [i64]>>, columns: Vec<Column<'a>>) -> Self {
        let times = times.into();
        assert!(columns.iter().all(|c| c.len() == times.len()), "a column needs one row per time");
        Self { times, columns }
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.times.len()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.times.is_empty()
    }

    /// Each row's time, in ticks.
    pub fn times(&self) -> &[i64] {
        &self.times
    }

    /// The columns.
    pub fn columns(&self) -> &[Column<'a>] {
        &self.columns
    }

    /// A view of `rows`, with no data copied.
    pub fn slice(&self, rows: Range<usize>) -> Batch<'_> {
        let columns = self.columns.iter().map(|column| column.slice(rows.clone())).collect();
        Batch { times: self.times[rows].into(), columns }
    }

    pub(super) fn push_column(&mut self, column: Column<'a>) {
        self.columns.push(column);
    }
}
