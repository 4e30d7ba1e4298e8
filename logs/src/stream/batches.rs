use simwatch_payloads::signals::{Batch, TimeBase, Trace};

use super::{
    Address, Cells, Chunk, Feed, Rows, UNPLACED, all_notes,
    hold::{Hold, Patience},
};
use crate::{
    Result, Signal,
    note::{Note, Severity},
};

/// The most values in a batch of merged streams.
const MERGED_CELLS: usize = 1 << 18;

/// The selected signals of a [`Log`](crate::Log), in time order, a batch at a time.
///
/// No batch is empty. On a pipe, `next` waits for one row and returns all that have come.
pub struct Batches {
    feeds: Vec<Feed>,
    lanes: Vec<Lane>,
    signals: Vec<Signal>,
    time_base: TimeBase,
    max_gap: Option<i64>,
    last_time: Option<i64>,
    has_failed: bool,
}

/// One stream's way into the batches.
struct Lane {
    feed: usize,
    stream: usize,
    /// Rows that are due, of which the first `used` have gone out.
    due: Chunk,
    used: usize,
    /// For each column, its place in a batch.
    outputs: Vec<(usize, Hold)>,
}

impl Lane {
    fn next_time(&self) -> Option<i64> {
        self.due.times.get(self.used).copied()
    }
}

impl Batches {
    pub(crate) fn new(
        mut feeds: Vec<Feed>,
        selected: Vec<(Address, Signal)>,
        time_base: TimeBase,
        max_gap: Option<i64>,
    ) -> Self {
        let mut streams: Vec<_> = selected.iter().map(|(at, _)| (at.feed, at.stream)).collect();
        if selected.is_empty() {
            let counts = feeds.iter().map(|feed| feed.catalog.streams.len()).enumerate();
            streams.extend(counts.flat_map(|(feed, count)| (0..count).map(move |at| (feed, at))));
        }
        streams.sort_unstable();
        streams.dedup();
        let patience = match max_gap {
            Some(ticks) => Patience::Ticks(ticks),
            None if streams.len() > 1 => Patience::ByPeriod,
            None => Patience::Forever,
        };
        feeds.iter_mut().for_each(Feed::start);
        let mut lanes = Vec::new();
        for (feed, stream) in streams.iter().copied() {
            feeds[feed].sink.streams[stream].is_wanted = true;
            lanes.push(Lane { feed, stream, due: Chunk::default(), used: 0, outputs: Vec::new() });
        }
        for (output, (at, signal)) in selected.iter().enumerate() {
            let patience =
                if signal.logs_changes && max_gap.is_none() { Patience::Forever } else { patience };
            let column = feeds[at.feed].want(at.stream, at.field, false);
            let hold = Hold::new(&feeds[at.feed].sink.streams[at.stream].columns[column], patience);
            let lane = streams.partition_point(|stream| *stream < (at.feed, at.stream));
            lanes[lane].outputs.push((output, hold));
        }
        for feed in &mut feeds {
            feed.is_finished = !feed.sink.streams.iter().any(|rows| rows.is_wanted);
        }
        let signals = selected.into_iter().map(|(_, signal)| signal).collect();
        Self { feeds, lanes, signals, time_base, max_gap, last_time: None, has_failed: false }
    }

    /// The signals, in the order of the columns, under the names that they were selected by.
    pub fn signals(&self) -> &[Signal] {
        &self.signals
    }

    /// What the times mean.
    pub fn time_base(&self) -> TimeBase {
        self.time_base
    }

    /// What there is to say about the part read so far.
    pub fn notes(&self) -> Vec<Note> {
        all_notes(&self.feeds)
    }

    /// Whether rows or values were left out so far. A check must then not report a pass.
    pub fn has_lost_data(&self) -> bool {
        let mut notes = self.feeds.iter().flat_map(|feed| feed.sink.notes.list());
        notes.any(|note| note.severity == Severity::DataLoss)
    }

    /// Reads all that is left into memory.
    pub fn read_trace(&mut self) -> Result<Trace<'static>> {
        let mut times = Vec::new();
        let empty = |signal: &Signal| Cells::new(0, signal.signal_type, false);
        let mut columns: Vec<Cells> = self.signals.iter().map(empty).collect();
        for batch in self.by_ref() {
            let batch = batch?;
            times.extend_from_slice(batch.times());
            columns.iter_mut().zip(batch.columns()).for_each(|(all, part)| all.append(part));
        }
        let mut named = self.signals.iter().zip(columns);
        named.try_fold(Trace::from_ticks(self.time_base, times)?, |trace, (signal, cells)| {
            trace.with_signal(&signal.name, cells.into_column())
        })
    }

    fn needs_merging(&self) -> bool {
        self.lanes.len() > 1 || self.max_gap.is_some()
    }

    /// Reads a block of the source that lags, and finds the rows that this makes due.
    /// False if all sources have ended.
    fn advance(&mut self) -> Result<bool> {
        let open = self.feeds.iter_mut().filter(|feed| !feed.is_finished);
        let Some((_, feed)) = open.map(|feed| (feed.horizon(), feed)).min_by_key(|pair| pair.0)
        else {
            return Ok(false);
        };
        feed.advance()?;
        feed.sink.streams.iter_mut().for_each(Rows::drop_unplaced);
        let horizon = self.feeds.iter_mut().map(Feed::horizon).min().unwrap_or(i64::MAX);
        let (is_alone, floor) = (self.lanes.len() == 1, self.last_time.unwrap_or(UNPLACED));
        for lane in &mut self.lanes {
            let feed = &mut self.feeds[lane.feed];
            let count = match is_alone {
                true => feed.settled(lane.stream),
                false => feed.sink.streams[lane.stream].times().partition_point(|t| *t < horizon),
            };
            (lane.due, lane.used) = (feed.sink.streams[lane.stream].take(count), 0);
            for time in lane.due.times.iter_mut().take_while(|time| **time < floor) {
                let [stamp, used] = [*time, floor].map(|time| self.time_base.units(time));
                let name = &feed.catalog.streams[lane.stream].name;
                feed.sink.notes.tally(("late", lane.stream), None, || {
                    Note::warning(format!(
                        "a row of `{name}` stamped {stamp} came late, and counts at {used}"
                    ))
                    .hint("`--sort` gives it its own time")
                });
                *time = floor;
            }
        }
        Ok(true)
    }

    fn pass_through(&mut self) -> Batch<'static> {
        let lane = &mut self.lanes[0];
        let Chunk { times, columns, .. } = std::mem::take(&mut lane.due);
        let holds = lane.outputs.iter_mut().zip(columns);
        let columns = holds.map(|((_, hold), cells)| hold.fill(cells, &times)).collect();
        Batch::new(times, columns)
    }

    /// Interleaves the rows that are due. Equal times pair up across streams, but not within one.
    fn merge(&mut self) -> Batch<'static> {
        let firsts: Vec<usize> = self.lanes.iter().map(|lane| lane.used).collect();
        let mut targets = vec![Vec::new(); self.lanes.len()];
        let (mut times, mut judged_at) = (Vec::new(), Vec::new());
        while times.len() <= MERGED_CELLS / (self.signals.len() + 1)
            && let Some(time) = self.lanes.iter().filter_map(Lane::next_time).min()
        {
            // Where every signal is silent for too long, a row of its own marks them as missing.
            let expiry =
                self.last_time.zip(self.max_gap).map(|(last, gap)| last.saturating_add(gap));
            if let Some(expiry) = expiry.filter(|expiry| *expiry < time) {
                times.push(expiry);
                judged_at.push(time);
            }
            for (lane, targets) in self.lanes.iter_mut().zip(&mut targets) {
                if lane.next_time() == Some(time) {
                    targets.push(times.len());
                    lane.used += 1;
                }
            }
            times.push(time);
            judged_at.push(time);
            self.last_time = Some(time);
        }
        let mut columns = vec![None; self.signals.len()];
        for ((lane, targets), first) in self.lanes.iter_mut().zip(&targets).zip(firsts) {
            for (column, (output, hold)) in lane.outputs.iter_mut().enumerate() {
                let (cells, targets) = (lane.due.columns.get(column), targets.iter().copied());
                columns[*output] = Some(hold.spread(cells, targets, first, &judged_at));
            }
        }
        Batch::new(times, columns.into_iter().flatten().collect())
    }
}

impl Iterator for Batches {
    type Item = Result<Batch<'static>>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.lanes.iter().all(|lane| lane.next_time().is_none()) {
            if self.has_failed {
                return None;
            }
            match self.advance() {
                Ok(true) => {}
                Ok(false) => return None,
                Err(error) => {
                    self.has_failed = true;
                    return Some(Err(error));
                }
            }
        }
        Some(Ok(if self.needs_merging() { self.merge() } else { self.pass_through() }))
    }
}
