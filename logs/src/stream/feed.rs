use simwatch_payloads::signals::TimeBase;

use super::{Cells, Rows, UNPLACED, rows::Timing};
use crate::{
    LogSource, ReadOptions, Result,
    catalog::{self, Catalog, Reader},
    input::Input,
    note::{Note, Notes},
};

/// How many decoded values may wait for a quiet stream before it is taken to have nothing to add.
const WAITING_CELLS: usize = 2 << 20;

/// Where a reader puts what it decodes.
pub(crate) struct Sink {
    /// One per stream of the catalog.
    pub(crate) streams: Vec<Rows>,
    pub(crate) notes: Notes,
    /// Totals that only this format has, such as frames that are not in the DBC.
    pub(crate) counts: Vec<(&'static str, u64)>,
}

/// One open source.
pub(crate) struct Feed {
    pub(crate) name: String,
    pub(crate) prefix: String,
    pub(crate) options: ReadOptions,
    pub(crate) catalog: Catalog,
    pub(crate) sink: Sink,
    pub(crate) is_finished: bool,
    reader: Box<dyn Reader>,
    timing: Timing,
    /// Rows before this time go out even if a quiet stream might still have some to add.
    overdue: i64,
}

impl Feed {
    pub(crate) fn open(source: LogSource) -> Result<Self> {
        let LogSource { name, prefix, origin, options } = source;
        let mut notes = Notes::new(&name);
        let (catalog, reader) = catalog::open(Input::open(&name, origin)?, &options, &mut notes)?;
        let time = Note::info(format!("the time is {}", catalog.time_origin));
        notes.add(None, catalog.time_hint.into_iter().fold(time, Note::hint));
        let timing = Timing { base: catalog.time_base, divisor: 1, offset: 0, sort: options.sort };
        let sink = Sink { streams: Vec::new(), notes, counts: Vec::new() };
        let (is_finished, overdue) = (false, UNPLACED);
        Ok(Self { name, prefix, options, catalog, sink, is_finished, reader, timing, overdue })
    }

    /// Puts this source on the time base of the whole log, which is no finer than its own.
    pub(crate) fn align(&mut self, base: TimeBase) -> Result<()> {
        let divisor = (self.catalog.time_base.ticks_per_unit() / base.ticks_per_unit()) as i64;
        let offset = self.options.offset.as_ref().map_or(Ok(0), |offset| offset.ticks(base));
        let offset = offset.map_err(|error| error.in_file(&self.name))?;
        self.timing = Timing { base, divisor, offset, ..self.timing };
        Ok(())
    }

    pub(crate) fn is_live(&self) -> bool {
        self.reader.is_live()
    }

    pub(crate) fn complete_catalog(&mut self) -> Result<()> {
        if std::mem::take(&mut self.catalog.is_partial) {
            self.reader.complete(&mut self.catalog)?;
        }
        Ok(())
    }

    /// Ends changes to the catalog. Nothing is wanted yet.
    pub(crate) fn start(&mut self) {
        let streams = self.catalog.streams.iter().enumerate();
        self.sink.streams =
            streams.map(|(at, stream)| Rows::new(at, stream, self.timing)).collect();
    }

    /// Has a signal decoded, and returns its column. `may_retype` lets its first value choose a
    /// type that is only a default.
    pub(crate) fn want(&mut self, stream: usize, field: usize, may_retype: bool) -> usize {
        let signal = &self.catalog.streams[stream].signals[field];
        let rows = &mut self.sink.streams[stream];
        rows.is_wanted = true;
        rows.names.push(signal.name.clone());
        rows.columns.push(Cells::new(field, signal.signal_type, may_retype && signal.is_untyped));
        rows.columns.len() - 1
    }

    /// Decodes a block, or everything if the rows are to be sorted.
    pub(crate) fn advance(&mut self) -> Result<()> {
        self.is_finished = !self.reader.read(&mut self.sink)?;
        if self.timing.sort {
            while !self.is_finished {
                self.is_finished = !self.reader.read(&mut self.sink)?;
            }
            self.sink.streams.iter_mut().for_each(Rows::sort);
        }
        self.sink.streams.iter_mut().for_each(|rows| rows.check_spellings(&mut self.sink.notes));
        Ok(())
    }

    /// How many rows of `stream` can be handed on, as far as that stream alone goes.
    pub(crate) fn settled(&self, stream: usize) -> usize {
        let rows = &self.sink.streams[stream];
        if self.is_finished { rows.times().len() } else { rows.settled(self.is_live()) }
    }

    /// The time before which this source has nothing to add. Unplaced rows must have been dropped.
    pub(crate) fn horizon(&mut self) -> i64 {
        if self.is_finished {
            return i64::MAX;
        }
        let wanted = || self.sink.streams.iter().filter(|rows| rows.is_wanted);
        let waiting = |rows: &Rows| rows.times().len() * (rows.columns.len() + 1);
        let overdue = if self.is_live() {
            wanted().filter_map(|rows| rows.times()[..rows.settled(true)].last()).max()
        } else if wanted().map(waiting).sum::<usize>() > WAITING_CELLS {
            let fullest = wanted().max_by_key(|rows| waiting(rows));
            fullest.map(|rows| &rows.times()[(rows.times().len() - 1) / 2])
        } else {
            None
        };
        self.overdue = self.overdue.max(overdue.map_or(UNPLACED, |time| time + 1));
        wanted().map(Rows::horizon).min().unwrap_or(i64::MAX).max(self.overdue)
    }

    /// The first and last times that were handed on, without values left from before logging began.
    pub(crate) fn span(&self) -> Option<(i64, i64)> {
        let spans = self.sink.streams.iter().filter_map(|rows| rows.span);
        let (first, last) = spans.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))?;
        let start = self.catalog.start.map_or(first, |start| self.timing.apply(start));
        Some((if (first..=last).contains(&start) { start } else { first }, last))
    }
}

/// The notes of all sources, with a warning for each one that ended apart from the first.
pub(crate) fn all_notes(feeds: &[Feed]) -> Vec<Note> {
    let mut notes: Vec<Note> = feeds.iter().flat_map(|f| f.sink.notes.list()).cloned().collect();
    let mut spans = feeds.iter().filter_map(|feed| Some((feed, feed.span()?)));
    let (true, Some((first, reference))) = (feeds.iter().all(|f| f.is_finished), spans.next())
    else {
        return notes;
    };
    for (feed, span) in spans.filter(|(_, span)| span.0 > reference.1 || span.1 < reference.0) {
        let units = |ticks| feed.timing.base.units(ticks);
        let offset = reference.0.saturating_sub(span.0).saturating_add(feed.timing.offset);
        let [from, to, other_from, other_to] =
            [span.0, span.1, reference.0, reference.1].map(units);
        let note = Note::warning(format!(
            "its times, {from} to {to}, do not overlap those of {}, {other_from} to {other_to}",
            first.name
        ))
        .hint(format!(
            "`--offset {}={}` makes them start together",
            feed.prefix,
            units(offset)
        ));
        notes.push(Note { file: feed.name.clone(), count: 1, ..note });
    }
    notes
}
