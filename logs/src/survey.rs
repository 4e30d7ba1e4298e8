use simwatch_payloads::signals::{Presence, SignalType, TimeBase, Value};

use crate::{
    Note, Result, Signal,
    stream::{Address, Cells, Feed, UNPLACED, all_notes},
};

/// What a log holds. Times are ticks of `time_base`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Survey {
    /// What the times mean.
    pub time_base: TimeBase,
    /// One entry per source.
    pub sources: Vec<SourceSurvey>,
    /// One entry per signal.
    pub signals: Vec<SignalSurvey>,
    /// What there is to say about how the log was read.
    pub notes: Vec<Note>,
}

/// One source as a whole.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SourceSurvey {
    /// The file's name.
    pub name: String,
    /// The name of its format.
    pub format: &'static str,
    /// Where its times come from, in words.
    pub time_origin: String,
    /// The rows of the tables, topics and messages that were surveyed.
    pub rows: u64,
    /// Its first and last times, leaving out wild stamps and values from before logging began.
    pub span: Option<(i64, i64)>,
    /// Totals that only this format has, such as frames that are not in the DBC.
    pub counts: Vec<(&'static str, u64)>,
}

/// One signal. A row whose time is unusable counts towards the values, but not the times.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SignalSurvey {
    /// Its name, type and unit.
    pub signal: Signal,
    /// How many values there are, NaN included.
    pub samples: u64,
    /// How many of them are NaN.
    pub nans: u64,
    /// How many rows of its table, topic or message have no value for it.
    pub missing: u64,
    /// The least and the greatest number, with 0 and 1 for false and true.
    pub range: Option<(f64, f64)>,
    /// The first eight different texts.
    pub texts: Vec<String>,
    /// The times of the first and last samples.
    pub span: Option<(i64, i64)>,
    /// The times of the two neighbouring samples that are furthest apart.
    pub largest_gap: Option<(i64, i64)>,
}

impl Survey {
    pub(crate) fn run(
        mut feeds: Vec<Feed>,
        selected: Vec<(Address, Signal)>,
        time_base: TimeBase,
    ) -> Result<Self> {
        feeds.iter_mut().for_each(Feed::start);
        let per_stream = |feed: &Feed| vec![Vec::new(); feed.catalog.streams.len()];
        let mut outputs: Vec<Vec<Vec<usize>>> = feeds.iter().map(per_stream).collect();
        let mut signals = Vec::new();
        for (at, signal) in selected {
            feeds[at.feed].want(at.stream, at.field, true);
            outputs[at.feed][at.stream].push(signals.len());
            signals.push(SignalSurvey::new(signal));
        }
        let read = |(feed, outputs): (_, &Vec<_>)| SourceSurvey::run(feed, outputs, &mut signals);
        let sources = feeds.iter_mut().zip(&outputs).map(read).collect::<Result<_>>()?;
        Ok(Self { time_base, sources, signals, notes: all_notes(&feeds) })
    }
}

impl SourceSurvey {
    /// `outputs` has, for each column of each stream, its index in `signals`.
    fn run(feed: &mut Feed, outputs: &[Vec<usize>], signals: &mut [SignalSurvey]) -> Result<Self> {
        let mut rows = 0;
        while !feed.is_finished {
            feed.advance()?;
            for (stream, outputs) in outputs.iter().enumerate() {
                let count = feed.settled(stream);
                let chunk = feed.sink.streams[stream].take(count);
                rows += count as u64;
                let every_row = Spacing::of(chunk.times.iter().copied());
                for (cells, output) in chunk.columns.iter().zip(outputs) {
                    signals[*output].add(cells, &chunk.times, every_row);
                }
            }
        }
        Ok(Self {
            name: feed.name.clone(),
            format: feed.catalog.format,
            time_origin: feed.catalog.time_origin.clone(),
            rows,
            span: feed.span(),
            counts: std::mem::take(&mut feed.sink.counts),
        })
    }
}

impl SignalSurvey {
    const TEXTS_KEPT: usize = 8;

    fn new(signal: Signal) -> Self {
        let (range, texts, span, largest_gap) = Default::default();
        Self { signal, samples: 0, nans: 0, missing: 0, range, texts, span, largest_gap }
    }

    fn add(&mut self, cells: &Cells, times: &[i64], every_row: Spacing) {
        self.signal.signal_type = cells.signal_type();
        let spacing = if cells.is_dense() {
            self.add_values(cells, 0..times.len());
            every_row
        } else {
            let sampled = (0..times.len()).filter(|row| cells.presence(*row) == Presence::Sample);
            self.add_values(cells, sampled.clone());
            Spacing::of(sampled.map(|row| times[row]))
        };
        let so_far = Spacing { span: self.span, largest_gap: self.largest_gap };
        Spacing { span: self.span, largest_gap: self.largest_gap } = so_far.then(spacing);
    }

    fn add_values(&mut self, cells: &Cells, rows: impl Iterator<Item = usize> + Clone) {
        let samples = rows.clone().count();
        self.samples += samples as u64;
        self.missing += (cells.len() - samples) as u64;
        if cells.signal_type() == SignalType::Text {
            for row in rows {
                if self.texts.len() < Self::TEXTS_KEPT
                    && let Value::Text(text) = cells.value(row)
                    && !self.texts.iter().any(|known| known == text)
                {
                    self.texts.push(text.to_owned());
                }
            }
            return;
        }
        let (mut least, mut greatest) = self.range.unwrap_or((f64::INFINITY, f64::NEG_INFINITY));
        for number in rows.filter_map(|row| cells.value(row).as_f64()) {
            self.nans += u64::from(number.is_nan());
            least = if number < least { number } else { least };
            greatest = if number > greatest { number } else { greatest };
        }
        self.range = (least <= greatest).then_some((least, greatest));
    }
}

/// How a run of samples lies in time.
#[derive(Clone, Copy, Default)]
struct Spacing {
    span: Option<(i64, i64)>,
    largest_gap: Option<(i64, i64)>,
}

impl Spacing {
    fn of(times: impl Iterator<Item = i64>) -> Self {
        let single = |time| Self { span: Some((time, time)), largest_gap: None };
        times.filter(|time| *time != UNPLACED).map(single).fold(Self::default(), Self::then)
    }

    #[inline]
    fn then(self, later: Self) -> Self {
        let (Some(early), Some(late)) = (self.span, later.span) else {
            return if self.span.is_some() { self } else { later };
        };
        let wider = |first: Option<(i64, i64)>, second: Option<(i64, i64)>| {
            let width = |gap: Option<(i64, i64)>| gap.map(|(from, to)| to.abs_diff(from));
            if width(second) > width(first) { second } else { first }
        };
        let largest_gap =
            wider(wider(self.largest_gap, Some((early.1, late.0))), later.largest_gap);
        Self { span: Some((early.0, late.1)), largest_gap }
    }
}
