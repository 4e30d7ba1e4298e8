use std::borrow::Cow;

use simwatch_payloads::signals::{Presence, SignalType, TimeBase};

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
    /// The rows of the tables and topics that were surveyed, or the frames of a CAN log.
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
                let held = &mut feed.sink.streams[stream];
                if count == 0 {
                    continue;
                }
                let times = &held.times()[..count];
                let every_row = Spacing::of(times.iter().copied());
                for (cells, output) in held.columns.iter().zip(outputs) {
                    signals[*output].add(cells, times, every_row);
                }
                held.discard(count);
                rows += count as u64;
            }
        }
        // A CAN frame is a row of two streams, or of none.
        let frames = feed.sink.counts.iter().find(|count| count.0 == "frames");
        Ok(Self {
            name: feed.name.clone(),
            format: feed.catalog.format,
            time_origin: feed.catalog.time_origin.clone(),
            rows: frames.map_or(rows, |frames| frames.1),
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
        let sampled = (0..times.len()).filter(|row| cells.presence(*row) == Presence::Sample);
        let (bits, spacing): (Cow<[u64]>, _) = if cells.is_dense() {
            (cells.bits()[..times.len()].into(), every_row)
        } else {
            let bits = sampled.clone().map(|row| cells.bits()[row]).collect();
            (bits, Spacing::of(sampled.clone().map(|row| times[row])))
        };
        self.samples += bits.len() as u64;
        self.missing += (times.len() - bits.len()) as u64;
        match cells.signal_type() {
            SignalType::Float => self.add_numbers(&bits, f64::from_bits),
            SignalType::Int | SignalType::Bool => {
                self.add_numbers(&bits, |bits| bits as i64 as f64)
            }
            SignalType::Text => cells.labels().iter().for_each(|text| self.add_text(text)),
        }
        let so_far = Spacing { span: self.span, largest_gap: self.largest_gap };
        Spacing { span: self.span, largest_gap: self.largest_gap } = so_far.then(spacing);
    }

    fn add_text(&mut self, text: &String) {
        if self.texts.len() < Self::TEXTS_KEPT && !self.texts.contains(text) {
            self.texts.push(text.clone());
        }
    }

    fn add_numbers(&mut self, bits: &[u64], number: impl Fn(u64) -> f64) {
        const LANES: usize = 4;
        // Written so that NaN loses every comparison, and so that the lanes become vectors.
        let lesser = |kept: f64, new: f64| if new < kept { new } else { kept };
        let greater = |kept: f64, new: f64| if new > kept { new } else { kept };
        let (least, greatest) = self.range.unwrap_or((f64::INFINITY, f64::NEG_INFINITY));
        let (mut least, mut greatest) = ([least; LANES], [greatest; LANES]);
        let (groups, rest) = bits.as_chunks::<LANES>();
        let mut widen = |group: [f64; LANES]| {
            least = std::array::from_fn(|lane| lesser(least[lane], group[lane]));
            greatest = std::array::from_fn(|lane| greater(greatest[lane], group[lane]));
        };
        groups.iter().for_each(|group| widen(group.map(&number)));
        rest.iter().for_each(|bits| widen([number(*bits); LANES]));
        let range = least.into_iter().reduce(lesser).zip(greatest.into_iter().reduce(greater));
        self.range = range.filter(|(least, greatest)| least <= greatest);
        self.nans += bits.iter().filter(|bits| number(**bits).is_nan()).count() as u64;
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
