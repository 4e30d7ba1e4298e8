//! The evaluator. A step is a row or a tick: it runs the tasks whose pacing holds, in order.

mod clock;
mod execute;
mod history;
mod inputs;
mod instances;
mod ledger;
mod recording;
mod report;
mod tasks;

pub(crate) use inputs::check_type;

use simwatch_diagnostics::Diagnostic;
use simwatch_expr::{Labels, Word};
use simwatch_monitors::{Finding, SignalOptions};
use simwatch_payloads::{
    Time,
    signals::{Batch, Presence, TimeBase, Trace},
};

use self::{
    clock::Clock,
    history::History,
    inputs::Converted,
    instances::Instances,
    ledger::{Fault, Ledger},
    recording::Recording,
};
use crate::{
    Dialect, Result,
    form::{Form, Pacing, Pass, Stream},
    window::Moment,
};

/// Inputs are converted this many rows at a time, which stay in the cache.
const CHUNK_ROWS: usize = 1024;

/// The state of one run. Each method must be given the form that it was made for.
pub(crate) struct Machine {
    options: SignalOptions,
    registers: Vec<Word>,
    labels: Labels,
    streams: Vec<Instances>,
    ledgers: Vec<Ledger>,
    clock: Clock,
    now: Moment,
    /// How many rows have come.
    rows: i64,
    /// In classic Lola, the row that the task at hand computes.
    row: i64,
    /// In classic Lola, the times of the rows that are still to be computed.
    row_times: History,
    first_time: Time,
    /// In classic Lola, the row from which all the inputs of each stream have had a value.
    first_rows: Vec<i64>,
    /// For each pacing, whether it holds in this step.
    active: Vec<bool>,
    /// Whether `active` stands as it does for a row with a sample of every input.
    is_dense: bool,
    /// The instances that end with this step.
    closing: Vec<(usize, usize)>,
    /// The findings that have not been fetched, if anybody fetches them.
    pub(crate) news: Option<Vec<Finding>>,
    recording: Option<Recording>,
    /// Why time could not be advanced.
    stopped: Option<Diagnostic>,
    is_finished: bool,
    // Scratch space.
    key: Vec<Word>,
    selected: Vec<usize>,
    converted: Vec<Converted>,
}

impl Machine {
    pub(crate) fn new(form: &Form, options: SignalOptions, records: bool) -> Self {
        let is_classic = form.dialect == Dialect::Classic;
        let first_row =
            |stream: &Stream| if is_classic && !stream.signals.is_empty() { i64::MAX } else { 0 };
        let recorded_base = match options.time_base {
            base if is_classic => base,
            base if base.in_seconds() => TimeBase::NANOSECONDS,
            _ => TimeBase::unitless(9),
        };
        Self {
            options,
            registers: form.terms.iter().map(|term| term.initial).collect(),
            labels: form.labels.clone(),
            streams: form.streams.iter().map(Instances::new).collect(),
            ledgers: form.streams.iter().map(|_| Ledger::default()).collect(),
            clock: Clock::new(form),
            now: Moment::default(),
            rows: 0,
            row: 0,
            row_times: History::new(unsettled_rows(form).saturating_add(1)),
            first_time: Time::ZERO,
            first_rows: form.streams.iter().map(first_row).collect(),
            active: vec![true; form.pacings.len()],
            is_dense: false,
            closing: Vec::new(),
            news: None,
            recording: records.then(|| Recording::new(form, recorded_base)),
            stopped: None,
            is_finished: false,
            key: Vec::new(),
            selected: Vec::new(),
            converted: form.inputs().iter().map(|_| Converted::default()).collect(),
        }
    }

    pub(crate) fn feed(&mut self, form: &Form, batch: &Batch<'_>) -> Result<()> {
        if let (0, Some(first)) = (self.rows, batch.times().first()) {
            self.first_time = self.options.time_base.time(*first);
        }
        self.converted.iter_mut().for_each(Converted::begin_batch);
        for start in (0..batch.len()).step_by(CHUNK_ROWS) {
            let chunk = batch.slice(start..batch.len().min(start + CHUNK_ROWS));
            self.convert(form, &chunk);
            match form.dialect {
                Dialect::Classic => self.feed_rows(form, &chunk),
                Dialect::RtLola => self.feed_events(form, &chunk)?,
            }
        }
        Ok(())
    }

    fn convert(&mut self, form: &Form, chunk: &Batch<'_>) {
        for (input, (stream, column)) in form.inputs().iter().zip(chunk.columns()).enumerate() {
            let of = stream.fields[0].of;
            if let Some(row) = self.converted[input].fill(column, of, &mut self.labels) {
                self.ledgers[input].fault.get_or_insert_with(|| {
                    let value = column.get(row).map(|value| value.to_string()).unwrap_or_default();
                    Fault {
                        time: self.options.time_base.time(chunk.times()[row]),
                        reason: format!("{value} does not fit its type {of}"),
                        is_inherited: false,
                        count: 1,
                    }
                });
            }
            if self.first_rows[input] == i64::MAX
                && let Some(row) =
                    (0..chunk.len()).find(|row| column.presence_at(*row) != Presence::Missing)
            {
                self.first_rows[input] = self.rows + row as i64;
                for (index, stream) in form.streams.iter().enumerate() {
                    let firsts = stream.signals.iter().map(|input| self.first_rows[*input]);
                    self.first_rows[index] = firsts.max().unwrap_or(0);
                }
            }
        }
    }

    /// In classic Lola every input has a value at every row, be it held.
    fn feed_rows(&mut self, form: &Form, chunk: &Batch<'_>) {
        let inputs = form.inputs();
        for (row, time) in chunk.times().iter().enumerate() {
            self.row_times.push(Some(*time).into());
            self.recording.iter_mut().for_each(|recording| recording.add_row(*time));
            (self.row, self.rows) = (self.rows, self.rows + 1);
            self.now.step += 1;
            for (input, stream) in inputs.iter().enumerate() {
                self.registers[stream.fields[0].register] = self.converted[input].words[row];
                self.commit(form, input, stream, 0);
            }
            self.run_delayed(form, &form.on_row, self.rows - 1);
        }
    }

    /// In RTLola a row brings only its samples.
    fn feed_events(&mut self, form: &Form, chunk: &Batch<'_>) -> Result<()> {
        let inputs = form.inputs();
        let is_dense = chunk.columns().iter().all(|column| column.presence().is_none());
        for (row, time) in chunk.times().iter().enumerate() {
            let time = self.elapsed(*time);
            self.tick_before(form, time)?;
            self.begin_step(time);
            self.rows += 1;
            for (input, stream) in inputs.iter().enumerate() {
                if is_dense || chunk.columns()[input].presence_at(row) == Presence::Sample {
                    self.registers[stream.fields[0].register] = self.converted[input].words[row];
                    self.commit(form, input, stream, 0);
                }
            }
            if !(is_dense && self.is_dense) {
                self.is_dense = is_dense;
                self.activate_by_samples(form);
            }
            self.run_tasks(form, &form.on_row.tasks);
        }
        Ok(())
    }

    fn activate_by_samples(&mut self, form: &Form) {
        let is_fresh = |input: &usize| self.streams[*input].last_step == self.now.step;
        for (active, pacing) in self.active.iter_mut().zip(&form.pacings) {
            *active = matches!(pacing, Pacing::Rows(any) if any.iter().any(|all| all.iter().all(is_fresh)));
        }
    }

    #[inline]
    fn begin_step(&mut self, time: i64) {
        self.now = Moment { time, step: self.now.step + 1 };
        if let Some(recording) = &mut self.recording {
            recording
                .add_row(self.clock.origin.unwrap_or_default().as_nanos().saturating_add(time));
        }
    }

    /// The time that the task at hand concerns.
    fn time(&self, form: &Form) -> Time {
        match form.dialect {
            Dialect::Classic => self
                .options
                .time_base
                .time(self.row_times.at(self.row as usize).int().unwrap_or(i64::MIN)),
            Dialect::RtLola => self.clock.origin.unwrap_or_default() + Time::nanos(self.now.time),
        }
    }

    pub(crate) fn advance_to(&mut self, form: &Form, ticks: i64) {
        // A clock that waits for the first row must not be started by the passing of time.
        let waits = self.rows == 0 && self.options.starts_at_first_row;
        if !form.on_tick.is_empty() && !waits {
            let time = self.elapsed(ticks);
            self.tick_through(form, time);
        }
    }

    fn tick_through(&mut self, form: &Form, time: i64) {
        if let Err(error) = self.tick_before(form, time.saturating_add(1)) {
            self.stopped = Some(error);
        }
    }

    /// Settles all that waited for the end of the log.
    pub(crate) fn finish(&mut self, form: &Form) {
        if std::mem::replace(&mut self.is_finished, true) {
            return;
        }
        if form.dialect == Dialect::RtLola {
            return self.tick_through(form, self.now.time);
        }
        self.run_out(form, &form.on_row, self.rows);
        form.at_end.iter().for_each(|pass| self.run_out(form, pass, 0));
    }

    /// Runs a pass from its step `next` on, leaving out steps in which no task has a row.
    fn run_out(&mut self, form: &Form, pass: &Pass, mut next: i64) {
        for delay in pass.delays.iter().map(|delay| *delay as i64) {
            for step in next.max(delay)..delay + self.rows {
                self.now.step += 1;
                self.run_delayed(form, pass, step);
                next = step + 1;
            }
        }
    }

    /// The rows of the extended log that are complete and have not been taken yet.
    pub(crate) fn take_rows(&mut self, form: &Form) -> Option<Result<Trace<'static>>> {
        let unsettled = if self.is_finished { 0 } else { unsettled_rows(form) };
        self.recording.as_mut().map(|recording| recording.take(unsettled, &self.labels))
    }
}

/// How many of the latest rows may still lack a value, until the log ends.
fn unsettled_rows(form: &Form) -> usize {
    match form.at_end.is_empty() {
        true => form.on_row.delays.last().map_or(0, |delay| *delay as usize),
        false => Stream::WHOLE_LOG,
    }
}
