//! Tables read as lists of events: no value carries over, and each row knows its line.

use std::sync::Arc;

use simwatch_diagnostics::Diagnostic;
use simwatch_payloads::signals::{Presence, SignalType, Value};

use crate::{
    Note, Place, Result, Signal,
    literal::{self, DecimalMark},
    stream::{Chunk, Feed, all_notes},
};

/// The rows of the tables of a [`Log`](crate::Log), in time order, a block at a time.
///
/// Rows of equal time keep the order of their file, and files the order in which they were given.
pub struct Records {
    feeds: Vec<Feed>,
    tables: Arc<[Table]>,
    has_failed: bool,
}

struct Table {
    mark: DecimalMark,
    /// The column of each field that was asked for.
    columns: Vec<Option<usize>>,
}

/// Some consecutive [`Record`]s.
pub struct RecordBlock {
    tables: Arc<[Table]>,
    /// One for each table.
    chunks: Vec<Chunk>,
    /// The table and row of each record.
    order: Vec<(usize, usize)>,
}

/// One row of a table.
#[derive(Clone, Copy)]
pub struct Record<'b> {
    /// In ticks of the log's time base.
    pub time: i64,
    /// Which of the log's sources it is from.
    pub source: usize,
    /// Where it is in that.
    pub place: Place,
    block: &'b RecordBlock,
    row: usize,
}

impl Records {
    pub(crate) fn new(mut feeds: Vec<Feed>, fields: &[String]) -> Result<Self> {
        let tables =
            feeds.iter_mut().map(|feed| Table::new(feed, fields)).collect::<Result<_>>()?;
        Ok(Self { feeds, tables, has_failed: false })
    }

    /// For each source: its name, the fields that its first rows have, and whether it has a time
    /// column, so that its times are more than row numbers.
    pub fn sources(&self) -> impl Iterator<Item = (&str, Vec<&str>, bool)> {
        self.feeds.iter().map(|feed| {
            let signals = &feed.catalog.streams[0].signals;
            let seen =
                signals.iter().filter(|signal| !signal.is_untyped || !feed.catalog.is_partial);
            let names = seen.map(|signal| signal.name.as_str()).collect();
            (feed.name.as_str(), names, signals.iter().any(|signal| signal.is_time))
        })
    }

    /// What there is to say about the part read so far.
    pub fn notes(&self) -> Vec<Note> {
        all_notes(&self.feeds)
    }

    /// Takes the rows that no source can still put anything before.
    fn take_due(&mut self) -> RecordBlock {
        self.feeds.iter_mut().for_each(|feed| feed.sink.streams[0].drop_unplaced());
        let horizon = self.feeds.iter_mut().map(Feed::horizon).min().unwrap_or(i64::MAX);
        let is_alone = self.feeds.len() == 1;
        let chunks = self.feeds.iter_mut().map(|feed| {
            let count = match is_alone {
                true => feed.settled(0),
                false => feed.sink.streams[0].times().partition_point(|time| *time < horizon),
            };
            feed.sink.streams[0].take(count)
        });
        let chunks: Vec<Chunk> = chunks.collect();
        let rows = |table: usize| (0..chunks[table].times.len()).map(move |row| (table, row));
        let mut order: Vec<_> = (0..chunks.len()).flat_map(rows).collect();
        order.sort_by_key(|(table, row)| chunks[*table].times[*row]);
        RecordBlock { tables: self.tables.clone(), chunks, order }
    }
}

impl Table {
    fn new(feed: &mut Feed, fields: &[String]) -> Result<Self> {
        if !feed.catalog.is_table {
            return Err(Diagnostic::new(format!(
                "{} holds signals, not named events",
                feed.catalog.format
            ))
            .in_file(&feed.name)
            .hint("events come in JSON Lines, CSV or Parquet"));
        }
        let (may_grow, signals) = (feed.catalog.is_partial, &mut feed.catalog.streams[0].signals);
        let mut found = Vec::new();
        for name in fields {
            let exact = signals.iter().position(|signal| signal.name == *name);
            let recased =
                || signals.iter().position(|it| it.name.to_lowercase() == name.to_lowercase());
            found.push(exact.or_else(recased).or_else(|| {
                may_grow
                    .then(|| signals.push(Signal::maybe_typed(name, None)))
                    .map(|()| signals.len() - 1)
            }));
        }
        found.iter().flatten().for_each(|field| signals[*field].signal_type = SignalType::Text);
        feed.start();
        let columns = found.into_iter().map(|field| Some(feed.want(0, field?, false))).collect();
        feed.sink.streams[0].keep_places();
        Ok(Self { mark: feed.catalog.mark, columns })
    }
}

/// No block is empty. On a pipe, `next` waits for one row and returns all that have come.
impl Iterator for Records {
    type Item = Result<RecordBlock>;

    fn next(&mut self) -> Option<Self::Item> {
        while !self.has_failed {
            let open = self.feeds.iter_mut().filter(|feed| !feed.is_finished);
            let (_, lagging) = open.map(|feed| (feed.horizon(), feed)).min_by_key(|pair| pair.0)?;
            if let Err(error) = lagging.advance() {
                self.has_failed = true;
                return Some(Err(error));
            }
            let block = self.take_due();
            if !block.order.is_empty() {
                return Some(Ok(block));
            }
        }
        None
    }
}

impl RecordBlock {
    /// Its records, in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Record<'_>> {
        self.order.iter().map(|&(source, row)| {
            let Chunk { times, places, .. } = &self.chunks[source];
            Record { time: times[row], source, place: places[row], block: self, row }
        })
    }
}

impl<'b> Record<'b> {
    /// The field that was asked for at that position, as it is written, if this row has it.
    pub fn text(&self, field: usize) -> Option<&'b str> {
        let cells =
            &self.block.chunks[self.source].columns[self.block.tables[self.source].columns[field]?];
        match (cells.presence(self.row) == Presence::Sample).then(|| cells.value(self.row))? {
            Value::Text(text) => Some(text),
            _ => None,
        }
    }

    /// The same as the number or truth value that it spells, or else as text. `null` and the like are none.
    pub fn value(&self, field: usize) -> Option<Value<'b>> {
        let text = self.text(field).filter(|text| !literal::is_null(text))?;
        Some(literal::parse(text, self.block.tables[self.source].mark))
    }
}
