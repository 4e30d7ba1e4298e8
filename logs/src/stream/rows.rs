use simwatch_payloads::signals::{SignalType, TimeBase, Value};

use super::{Cells, spelling::Spellings};
use crate::{
    catalog::{MAX_SIGNALS, Stream},
    literal::DecimalMark,
    note::{Note, Notes, Place, quoted},
};

/// The time of a row whose stamp cannot be used. A survey counts its values; a check skips it.
pub(crate) const UNPLACED: i64 = i64::MIN;

/// A stamp is wild if it leaps this many steps ahead and the next row is back in line.
const WILD_STEPS: i64 = 10;

/// Rows taken out of one stream.
#[derive(Default)]
pub(crate) struct Chunk {
    pub(crate) times: Vec<i64>,
    pub(crate) columns: Vec<Cells>,
    /// Empty unless they are kept.
    pub(crate) places: Vec<Place>,
}

/// How a source's own ticks become those of the whole log.
#[derive(Clone, Copy)]
pub(crate) struct Timing {
    pub(crate) base: TimeBase,
    pub(crate) divisor: i64,
    pub(crate) offset: i64,
    pub(crate) sort: bool,
}

impl Timing {
    #[inline]
    pub(crate) fn apply(&self, ticks: i64) -> i64 {
        let ticks = if self.divisor == 1 { ticks } else { ticks / self.divisor };
        ticks.saturating_add(self.offset).clamp(UNPLACED + 1, i64::MAX - 1)
    }
}

/// The decoded rows of one stream that have not been handed on yet. It keeps them in time order.
pub(crate) struct Rows {
    /// Whether anything is wanted of this stream.
    pub(crate) is_wanted: bool,
    pub(crate) columns: Vec<Cells>,
    /// The signal name of each column.
    pub(crate) names: Vec<String>,
    /// The first and last times that were handed on.
    pub(crate) span: Option<(i64, i64)>,
    times: Vec<i64>,
    /// Where each row is, if that is wanted.
    places: Option<Vec<Place>>,
    index: usize,
    name: String,
    timing: Timing,
    /// The three newest good times, the newest first.
    recent: [i64; 3],
    /// Where the last row is, as long as the next may still show its time to be wild.
    on_probation: Option<Place>,
    has_unplaced: bool,
    /// By column, for those that have text.
    spellings: rustc_hash::FxHashMap<usize, Spellings>,
}

impl Rows {
    pub(crate) fn new(index: usize, stream: &Stream, timing: Timing) -> Self {
        Self {
            is_wanted: false,
            columns: Vec::new(),
            names: Vec::new(),
            span: None,
            times: Vec::new(),
            places: None,
            index,
            name: stream.name.clone(),
            timing,
            recent: [UNPLACED; 3],
            on_probation: None,
            has_unplaced: false,
            spellings: Default::default(),
        }
    }

    /// Wants every row, each with its place.
    pub(crate) fn keep_places(&mut self) {
        (self.is_wanted, self.places) = (true, Some(Vec::new()));
    }

    /// Starts a row. The reader then appends to every column.
    #[inline(always)]
    pub(crate) fn begin(&mut self, ticks: i64, place: Place, notes: &mut Notes) {
        let time = self.timing.apply(ticks);
        if time < self.recent[0] && !self.timing.sort && !self.retract_wild_row(time, notes) {
            return self.begin_backwards(time, place, notes);
        }
        self.recent = [time, self.recent[0], self.recent[1]];
        self.on_probation = Some(place);
        self.times.push(time);
        if let Some(places) = &mut self.places {
            places.push(place);
        }
    }

    #[cold]
    fn begin_backwards(&mut self, time: i64, place: Place, notes: &mut Notes) {
        notes.tally(("backwards", self.index), place, || {
            let [from, to] = [self.recent[0], time].map(|time| self.timing.base.units(time));
            let of = self.of_stream();
            Note::loss(format!(
                "time{of} runs backwards, from {from} to {to}; the row is not checked"
            ))
            .hint("`--sort` puts the rows in order; split the log where its clock restarts")
        });
        self.begin_unplaced();
    }

    /// Starts a row with no usable time, of which the reader has made a note.
    pub(crate) fn begin_unplaced(&mut self) {
        self.times.push(UNPLACED);
        self.places.iter_mut().for_each(|places| places.push(Place::Row(0)));
        (self.on_probation, self.has_unplaced) = (None, true);
    }

    /// Starts a row whose stamp is far beyond the rest of the log.
    pub(crate) fn begin_wild(&mut self, ticks: i64, place: Place, notes: &mut Notes) {
        self.report_wild(self.timing.apply(ticks), place, notes);
        self.begin_unplaced();
    }

    /// Appends `value` to a column, and reports it if it does not fit the column's type.
    #[inline(always)]
    pub(crate) fn put(&mut self, column: usize, value: Value<'_>, place: Place, notes: &mut Notes) {
        if !self.columns[column].push(value) {
            self.report_misfit(column, value, place, notes);
        }
    }

    /// Like [`Self::put`], where text may spell a value of another type, or no sample.
    pub(crate) fn put_spelled(
        &mut self,
        column: usize,
        (value, mark): (Value<'_>, DecimalMark),
        place: Place,
        notes: &mut Notes,
    ) {
        if !self.columns[column].push_spelled(value, mark) {
            self.report_misfit(column, value, place, notes);
        }
    }

    /// Appends an instant to a column, as seconds since 1970.
    pub(crate) fn put_seconds(
        &mut self,
        column: usize,
        nanos: i64,
        place: Place,
        notes: &mut Notes,
    ) {
        self.put(column, Value::Float(TimeBase::NANOSECONDS.units(nanos)), place, notes);
    }

    #[cold]
    fn report_misfit(&self, column: usize, value: Value<'_>, place: Place, notes: &mut Notes) {
        notes.tally(("misfit", self.index * MAX_SIGNALS + column), place, || {
            let (name, signal_type) = (&self.names[column], self.columns[column].signal_type());
            let wanted = match signal_type {
                SignalType::Int => "a whole number",
                SignalType::Bool => "true or false",
                SignalType::Float | SignalType::Text => "a number",
            };
            let text = value.to_string();
            let is_numeral = text.chars().all(|c| c.is_ascii_digit() || "., ".contains(c));
            let hint = if is_numeral && signal_type == SignalType::Float {
                "remove thousands separators, and state the decimal mark with `--decimal`".into()
            } else {
                format!("correct the value, or read the signal as text: `--type '{name}=text'`")
            };
            Note::loss(format!("{} in `{name}` is not {wanted}, so it is missing", quoted(&text)))
                .hint(hint)
        });
    }

    /// Given that `next` is earlier than the last row, unplaces that row if it is the odd one.
    #[cold]
    fn retract_wild_row(&mut self, next: i64, notes: &mut Notes) -> bool {
        let [last, before, earlier] = self.recent;
        // A first row is measured from the clock's zero.
        let from = if before == UNPLACED { self.timing.apply(0) } else { before };
        let usual_step = if earlier == UNPLACED { 0 } else { before.saturating_sub(earlier) };
        let step = usual_step.max(next.saturating_sub(from));
        let is_wild = next >= from && step > 0 && last.saturating_sub(from) / WILD_STEPS > step;
        let (true, Some(place), Some(time)) = (is_wild, self.on_probation, self.times.last_mut())
        else {
            return false;
        };
        (*time, self.has_unplaced, self.recent) = (UNPLACED, true, [before, earlier, UNPLACED]);
        self.report_wild(last, place, notes);
        true
    }

    fn report_wild(&self, time: i64, place: Place, notes: &mut Notes) {
        notes.tally(("wild time", self.index), place, || {
            let (time, of) = (self.timing.base.units(time), self.of_stream());
            Note::loss(format!(
                "the time {time}{of} is far beyond the rows around it; the row is not checked"
            ))
        });
    }

    fn of_stream(&self) -> String {
        if self.name.is_empty() { String::new() } else { format!(" of `{}`", self.name) }
    }

    pub(crate) fn check_spellings(&mut self, notes: &mut Notes) {
        let with_text =
            self.columns.iter().enumerate().filter(|(_, cells)| !cells.labels().is_empty());
        for (column, cells) in with_text {
            let spellings = self.spellings.entry(column).or_default();
            if let Some(note) = spellings.check(&self.names[column], cells.labels()) {
                notes.tally(("spelling", self.index * MAX_SIGNALS + column), None, || note);
            }
        }
    }

    pub(crate) fn times(&self) -> &[i64] {
        &self.times
    }

    /// How many rows can be handed on before more are read.
    ///
    /// The last row of a file waits for the next to vouch for its time. A live row cannot wait,
    /// unless it leaps by an hour and by a thousand steps.
    pub(crate) fn settled(&self, is_live: bool) -> usize {
        let [last, before, earlier] = self.recent;
        let leap = last.saturating_sub(before);
        let is_suspect = earlier != UNPLACED
            && leap > self.timing.base.ticks(3600.0)
            && leap / 1000 > before.saturating_sub(earlier);
        let waits = self.on_probation.is_some() && (!is_live || is_suspect);
        self.times.len().saturating_sub(waits.into())
    }

    /// No row that is still to come has a time before this.
    pub(crate) fn horizon(&self) -> i64 {
        self.recent[usize::from(self.on_probation.is_some())]
    }

    pub(crate) fn drop_unplaced(&mut self) {
        if std::mem::take(&mut self.has_unplaced) {
            let placed = (0..self.times.len()).filter(|row| self.times[*row] != UNPLACED);
            self.rearrange(&placed.collect::<Vec<_>>());
        }
    }

    /// Equal times keep their order.
    pub(crate) fn sort(&mut self) {
        let mut order: Vec<usize> = (0..self.times.len()).collect();
        order.sort_by_key(|row| self.times[*row]);
        self.rearrange(&order);
    }

    fn rearrange(&mut self, rows: &[usize]) {
        self.times = rows.iter().map(|row| self.times[*row]).collect();
        if let Some(places) = &mut self.places {
            *places = rows.iter().map(|row| places[*row]).collect();
        }
        for column in &mut self.columns {
            *column = column.gather(rows.iter().copied());
        }
    }

    /// Hands on the first `count` rows.
    pub(crate) fn take(&mut self, count: usize) -> Chunk {
        if count == 0 {
            return Chunk::default();
        }
        self.extend_span(count);
        let mut rest = Vec::with_capacity(self.times.len());
        rest.extend(self.times.drain(count..));
        let times = std::mem::replace(&mut self.times, rest);
        let columns = self.columns.iter_mut().map(|cells| cells.take_front(count)).collect();
        let places = self.places.iter_mut().flat_map(|places| places.drain(..count)).collect();
        Chunk { times, columns, places }
    }

    /// Forgets the first `count` rows, which have been used in place.
    pub(crate) fn discard(&mut self, count: usize) {
        self.extend_span(count);
        self.times.drain(..count);
        self.columns.iter_mut().for_each(|column| column.discard_front(count));
    }

    fn extend_span(&mut self, count: usize) {
        let mut placed = self.times[..count].iter().filter(|time| **time != UNPLACED);
        if let Some(first) = placed.next() {
            let last = placed.next_back().unwrap_or(first);
            self.span = Some((self.span.map_or(*first, |span| span.0), *last));
        }
    }
}
