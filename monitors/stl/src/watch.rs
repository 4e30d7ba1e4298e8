//! One requirement on one source: its warnings as they become known, and its report.

use simwatch_diagnostics::Diagnostic;
use simwatch_monitors::{
    Finding, MonitorReport, Requirement, Robustness, Semantics, Series, SignalOptions, Verdict,
};
use simwatch_payloads::{
    Time,
    signals::{Column, Values},
};

use crate::{
    Explanation, Outcome,
    binding::Binding,
    explain::Scene,
    formula::{check, explain_verdict},
    leads::{self, Survey},
    margin::{Extreme, Readings, holds},
    offline,
    online::{Early, Stream},
    plan::Demand,
    plot::{self, Course},
    samples::{Reader, Samples},
    tally::Tally,
    window::{self, FOREVER, MOMENT, Position},
};

/// How many rows an explanation follows an unbounded past operator back, and the least history kept.
const MEMORY: usize = 4096;
const VIOLATIONS_KEPT: usize = 100_000;
/// Explanations may together work out this many margins, and so many more for each row. A flood
/// of warnings with wide windows then still takes time in proportion to the trace.
const FIRST_BUDGET: usize = 30_000_000;
const BUDGET_PER_ROW: usize = 8;

#[derive(Clone, Debug)]
pub(crate) struct Watch {
    binding: Binding,
    options: SignalOptions,
    demand: Demand,
    reader: Reader,
    /// The rows that an explanation may still need, or all of them if they are needed at the end.
    history: Samples<'static>,
    /// How many of them have been through the stream, and up to when.
    rows: usize,
    end: i64,
    trim_at: usize,
    /// There is none in dense time.
    stream: Option<Stream<Tally>>,
    /// There is one if the body can fail before its margin is settled.
    early: Option<Early>,
    /// How many of the tally's failures have been looked at.
    failures_seen: u64,
    /// The variants that no batch has known, each with its column. They may be misspelt.
    unknown_variants: Vec<(String, usize)>,
    doubt: Option<String>,
    budget: usize,
    row: Vec<f64>,
    report: MonitorReport,
    fresh: Vec<Finding>,
    /// One for each input, if they are to be plotted.
    series: Vec<Series>,
    /// Whether rows are only collected, because leads are wanted and may make judging needless.
    is_deferred: bool,
    /// What [`pass_time`](Self::pass_time) was last told, while rows were only collected.
    passed: Option<(i64, i64)>,
}

impl Watch {
    pub(crate) fn new(requirement: Requirement, binding: Binding, options: &SignalOptions) -> Self {
        let demand = binding.plan.demand();
        let kept = if options.keep_all_findings { usize::MAX } else { VIOLATIONS_KEPT };
        let (mut tally, taps) = Tally::new(&binding, true, kept);
        tally.course = options.keep_plots.then(|| Course::new(&binding));
        let stream =
            (binding.semantics != Semantics::Dense).then(|| Stream::new(&binding, &taps, tally));
        let fails_early =
            demand.extreme == Extreme::Min && binding.plan.decides_early(demand.body, false);
        let column = |signal| binding.inputs().take_while(|input| input.0 < signal).count();
        Self {
            unknown_variants: binding
                .variants()
                .into_iter()
                .map(|(name, signal)| (name.to_owned(), column(signal)))
                .collect(),
            early: (fails_early && stream.is_some())
                .then(|| Early::new(&binding, demand.body, false)),
            row: vec![0.0; binding.types.len()],
            options: *options,
            is_deferred: options.keep_leads,
            passed: None,
            reader: Reader::default(),
            history: Samples::default(),
            rows: 0,
            end: i64::MIN,
            trim_at: 2 * MEMORY,
            failures_seen: 0,
            doubt: None,
            budget: FIRST_BUDGET,
            report: MonitorReport::new(requirement),
            fresh: Vec::new(),
            series: if options.keep_plots { plot::inputs(&binding) } else { Vec::new() },
            binding,
            demand,
            stream,
        }
    }

    pub(crate) fn name(&self) -> &str {
        &self.report.name
    }

    /// Each text that the formula compares a signal with, as the signal and the text.
    pub(crate) fn compared_texts(&self) -> impl Iterator<Item = (String, String)> {
        let signal = |column: usize| self.binding.inputs().nth(column).map_or("", |input| input.1);
        self.unknown_variants
            .iter()
            .map(move |(text, column)| (signal(*column).to_owned(), text.clone()))
    }

    pub(crate) fn keeps_all(&self) -> bool {
        self.options.keep_all_findings
    }

    pub(crate) fn take_findings(&mut self) -> Vec<Finding> {
        std::mem::take(&mut self.fresh)
    }

    /// There must be a row.
    pub(crate) fn feed(
        &mut self,
        times: &[i64],
        columns: &[&Column<'_>],
    ) -> Result<(), Diagnostic> {
        let samples = self.reader.read(&mut self.binding, times, columns)?;
        self.unknown_variants.retain(|(name, column)| {
            !matches!(columns[*column].values(), Values::Text { labels, .. } if labels.contains(name))
        });
        if self.is_deferred {
            self.history.append(&samples);
            (self.end, self.passed) = (samples.times.last().copied().unwrap_or(self.end), None);
        } else {
            self.judge(&samples);
        }
        for (series, column) in self.series.iter_mut().zip(columns) {
            series.extend(self.binding.base, times, column);
        }
        // Rows of other signals show that time has passed.
        if samples.end > self.end {
            self.pass_time(samples.end, samples.end);
        }
        Ok(())
    }

    fn judge(&mut self, samples: &Samples<'_>) {
        for from in (0..samples.len()).step_by(MEMORY) {
            let rows = from..samples.len().min(from + MEMORY);
            self.history.append(&samples.slice(rows.clone()));
            rows.for_each(|row| self.push(row >= samples.lead_in));
            self.trim();
        }
    }

    /// Takes the next row of the history.
    fn push(&mut self, is_complete: bool) {
        let (time, is_first) = (self.history.times[self.rows], self.rows == 0);
        self.history.copy_row(self.rows, &mut self.row);
        (self.rows, self.end) = (self.rows + 1, time);
        self.budget = self.budget.saturating_add(BUDGET_PER_ROW);
        let Some(stream) = &mut self.stream else { return };
        stream.each_sink(|tally| {
            if is_first {
                tally.start_at(&self.binding, time);
            }
            if is_complete && tally.complete_from == FOREVER {
                tally.complete_from = window::position(time);
            }
        });
        stream.push(&self.binding, time, time, &self.row);
        if let Some(early) = &mut self.early {
            early.add_row(time, stream.atoms(&self.binding, &self.row));
            early.close(time);
        }
        self.review();
    }

    /// The source is known up to `end`, and no row before `open_from` is still to come.
    pub(crate) fn pass_time(&mut self, end: i64, open_from: i64) {
        self.end = end;
        self.passed = self.is_deferred.then_some((end, open_from));
        if let Some(stream) = self.stream.as_mut().filter(|_| self.rows > 0) {
            stream.close(open_from);
            self.early.iter_mut().for_each(|early| early.close(open_from));
            self.review();
        }
    }

    fn scene(&self, is_over: bool) -> Scene<'_> {
        let Self { binding, history: samples, rows, end, .. } = self;
        Scene { binding, samples, rows: *rows, end: *end, is_over, memory: MEMORY }
    }

    /// Warns of what has just become known.
    fn review(&mut self) {
        let Some(stream) = &self.stream else { return };
        let tallies @ [_, upper] = stream.sinks();
        if self.doubt.is_none() && stream.has_two_lanes() {
            self.doubt =
                Tally::doubt(tallies).map(|at| self.scene(false).doubt(self.demand.body, at));
        }
        let mut starts = Vec::new();
        if let Some(early) = &self.early {
            for span in early.found() {
                // A span next to a known failure only makes that one longer.
                let inside = span.start.max(upper.scope.start)..span.end.min(upper.scope.end);
                let mut beside = early
                    .neighbours(span)
                    .into_iter()
                    .flatten()
                    .filter(|at| upper.scope.contains(at));
                let is_known = |at: Position| {
                    early.is_decided(at)
                        && (at < span.start || !early.found().iter().any(|new| new.contains(&at)))
                };
                let is_first = self.demand.window.is_some() || span.contains(&upper.start());
                if !inside.is_empty()
                    && is_first
                    && (self.demand.window.is_none() || !beside.any(is_known))
                {
                    starts.push((inside.start, inside.start));
                }
            }
        } else {
            starts = self.unseen_failures(upper);
        }
        let (count, is_settled) = (upper.failures.count, upper.first().is_some());
        if count > self.failures_seen {
            self.failures_seen = count;
            self.stream.iter_mut().for_each(|stream| stream.each_sink(Tally::forget_failures));
        }
        if is_settled {
            self.early = None;
        }
        starts.into_iter().for_each(|(start, inside)| self.warn(start, inside, false));
    }

    /// Where each new failure of the body starts, and an instant in it to explain.
    fn unseen_failures(&self, upper: &Tally) -> Vec<(Position, Position)> {
        if self.demand.window.is_none() {
            let is_new =
                self.report.warnings == 0 && upper.first().is_some_and(|margin| !holds(margin));
            return if is_new { vec![(upper.start(), upper.start())] } else { Vec::new() };
        }
        if self.demand.extreme == Extreme::Max || upper.failures.count == self.failures_seen {
            return Vec::new();
        }
        let unseen =
            upper.failures.list.len() - (upper.failures.count - self.failures_seen) as usize;
        upper.failures.list[unseen..].iter().map(|run| (run.start, run.worst_at)).collect()
    }

    fn warn(&mut self, start: Position, inside: Position, is_over: bool) {
        let mut budget = self.budget;
        let explanation = self.scene(is_over).failure(self.demand.body, inside, &mut budget);
        self.budget = budget;
        // A formula that is checked at the first sample alone concerns the instant that decides it.
        let deciding = explanation.causes.last().filter(|_| self.demand.window.is_none());
        self.record(deciding.map_or(start, |cause| cause.position()), &explanation);
    }

    /// Exact where the time base allows it, as floats are not for epoch times.
    fn time_at(&self, at: Position) -> Time {
        let (nanos_per_tick, tick) =
            (1e9 / self.binding.base.ticks_per_unit(), window::tick_at(at));
        let is_on_tick = nanos_per_tick <= 1000.0 || (at - window::position(tick)).abs() < MOMENT;
        if nanos_per_tick.fract() == 0.0 && is_on_tick {
            return Time::nanos(tick) * nanos_per_tick as i64;
        }
        Time::from_secs_f64(window::units_at(self.binding.base, at))
    }

    fn record(&mut self, at: Position, explanation: &Explanation) {
        let finding = Finding::new(self.time_at(at), explanation);
        self.report.warnings += 1;
        self.series.iter_mut().for_each(|series| series.focus(finding.time.as_secs_f64()));
        if self.keeps_all() || self.report.findings.len() < MonitorReport::KEPT {
            self.report.findings.push(finding.clone());
        }
        self.fresh.push(finding);
    }

    /// Forgets what neither an explanation nor an early decision can need any more.
    fn trim(&mut self) {
        let Some(stream) = self.stream.as_mut().filter(|_| self.rows >= self.trim_at) else {
            return;
        };
        let oldest = stream.oldest_unsettled();
        self.early.iter_mut().for_each(|early| early.forget_before(oldest));
        stream.each_sink(Tally::forget_failures);
        let times = &self.history.times[..];
        let row = times.partition_point(|time| *time < window::tick_at(oldest)).saturating_sub(2);
        let needed = self.binding.plan.rows_needed(
            self.demand.body,
            row..row + 1,
            (times, self.binding.base),
            MEMORY,
        );
        if needed.start > 1 && !self.options.keep_robustness_signal {
            self.history.forget(needed.start);
            self.rows = self.history.len();
        }
        self.trim_at = 2 * self.rows.max(MEMORY);
    }

    pub(crate) fn finish(&mut self) -> MonitorReport {
        self.history.end = self.end;
        self.history.lead_in = self.reader.lead_in();
        if std::mem::take(&mut self.is_deferred) && self.history.len() > 0 {
            return self.finish_with_leads();
        }
        let (outcome, tallies) = match &self.stream {
            Some(stream) if self.rows > 0 => {
                let (tallies, doubt) = (stream.finish(self.end), self.doubt.take());
                (Outcome::of(&tallies, &self.scene(true), doubt), Some(tallies))
            }
            _ => {
                let course = self.options.keep_plots.then(|| Course::new(&self.binding));
                check(&self.binding, &self.history, course)
            }
        };
        if let Some(tallies) = tallies {
            self.last_warnings(&tallies, outcome.verdict);
            self.report.plotted =
                plot::plotted(&self.binding, std::mem::take(&mut self.series), &tallies);
        }
        let Outcome { mut robustness, reason, checks, .. } = outcome;
        if self.options.keep_robustness_signal {
            let times = self.history.times.iter().map(|time| self.binding.base.units(*time));
            robustness.signal =
                Some(times.zip(offline::robustness_signal(&self.binding, &self.history)).collect());
        }
        let mut report = std::mem::take(&mut self.report);
        report.findings.sort_by_key(|finding| finding.time);
        for (signal, variant) in self.compared_texts().filter(|_| self.rows > 0) {
            let message =
                format!("`{signal}` is never `{variant}`; check the spelling if it should be");
            report.messages.push(Finding::new(self.time_at(window::position(self.end)), message));
            report.message_count += 1;
        }
        report.summary.add("robustness", robustness.value);
        MonitorReport { checks, inconclusive: reason, robustness: Some(robustness), ..report }
    }

    fn finish_with_leads(&mut self) -> MonitorReport {
        let samples = std::mem::take(&mut self.history);
        let Survey { leads, satisfied } = leads::survey(&self.binding, &samples);
        let Some((value, checks)) = satisfied else {
            self.judge(&samples);
            if let Some((end, open_from)) = self.passed {
                self.pass_time(end, open_from);
            }
            let mut report = self.finish();
            report.robustness.get_or_insert_default().leads = leads;
            return report;
        };
        let (semantics, in_seconds) = (self.binding.semantics, self.binding.base.in_seconds());
        let robustness =
            Robustness { semantics, in_seconds, value, leads, ..Robustness::default() };
        let mut report = std::mem::take(&mut self.report);
        report.summary.add("robustness", value);
        MonitorReport { checks, robustness: Some(robustness), ..report }
    }

    fn last_warnings(&mut self, tallies: &Readings<Tally>, verdict: Verdict) {
        for (start, inside) in self.unseen_failures(&tallies.upper) {
            if !self
                .early
                .as_ref()
                .is_some_and(|early| early.is_decided(start) || early.is_decided(inside))
            {
                self.warn(start, inside, true);
            }
        }
        if verdict == Verdict::Violated && self.report.warnings == 0 {
            let explanation = explain_verdict(&tallies.upper, &self.scene(true));
            self.record(window::position(self.end), &explanation);
        }
        if let Some(complete) = tallies.lead_in() {
            self.report
                .summary
                .add("all_signals_from", window::units_at(self.binding.base, complete));
        }
    }
}
