use std::sync::Arc;

use simwatch_diagnostics::{Diagnostic, suggest};
use simwatch_monitors::Semantics;
use simwatch_payloads::{
    Time,
    signals::{SignalType, TimeBase, Trace, Value},
};

use super::{Answer, clock::Clock, judge::Judge};
use crate::{
    Formula,
    binding::Binding,
    plan::Plan,
    samples::{Reader, columns_of},
};

/// How an [`OnlineMonitor`] reads time.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct OnlineOptions {
    /// The ticks that times snap to. By default they follow from the first sample, times count as
    /// seconds, and a run can last for about 9e9 of them.
    pub time_base: Option<TimeBase>,
    /// Whether updates may share a time. A window that ends at a sample's time then stays open
    /// until a later time is seen. Formulas with no bounded future window need not set it.
    pub repeated_times: bool,
}

/// Checks a formula on samples as they come, in memory that its windows bound.
///
/// Each update gives one [`Answer`]:
/// - for the first sample, until that is settled, decided as soon as the data allows;
/// - then for the instant one horizon back, or the worst of those that the update settled;
/// - but for an outermost unbounded `G` or `F`, always the running verdict of the whole.
#[derive(Clone, Debug)]
pub struct OnlineMonitor {
    plan: Arc<Plan>,
    semantics: Semantics,
    options: OnlineOptions,
    /// The first sample tells the types of the signals and the size of the times.
    started: Option<Started>,
}

#[derive(Clone, Debug)]
struct Started {
    judge: Judge,
    clock: Clock,
    reader: Reader,
    /// The last value of each signal.
    row: Vec<f64>,
    /// Whether a packed sample has come since, which is not copied.
    is_row_stale: bool,
}

impl OnlineMonitor {
    /// Monitors a formula in discrete time.
    pub fn new(formula: &str) -> Result<Self, Diagnostic> {
        Self::with_options(&Formula::parse(formula)?, OnlineOptions::default())
    }

    /// Monitors a formula in its own time model, which must be discrete or held.
    pub fn with_options(formula: &Formula, options: OnlineOptions) -> Result<Self, Diagnostic> {
        let semantics = formula.semantics();
        if semantics == Semantics::Dense {
            return Err(Diagnostic::new("dense time cannot be monitored online")
                .hint("use the `discrete` or the `held` time model, or check the whole trace"));
        }
        Ok(Self { plan: formula.plan().clone(), semantics, options, started: None })
    }

    /// The formula's signals, in the order that [`update_packed`](Self::update_packed) takes.
    pub fn signals(&self) -> impl ExactSizeIterator<Item = &str> {
        self.plan.signals.iter().map(|signal| signal.0.as_str())
    }

    /// Adds a sample. The first must name every signal; after that, one that is left out keeps
    /// its value. Names that the formula does not use are ignored. NaN is a missing value.
    pub fn update(&mut self, time: f64, values: &[(&str, f64)]) -> Result<Answer, Diagnostic> {
        self.update_named(time, values, |value| Value::Float(*value))
    }

    /// Like [`update`](Self::update), with truth values and enums too.
    pub fn update_values(
        &mut self,
        time: f64,
        values: &[(&str, Value<'_>)],
    ) -> Result<Answer, Diagnostic> {
        self.update_named(time, values, |value| *value)
    }

    #[inline(always)]
    fn update_named<'v, T>(
        &mut self,
        time: f64,
        values: &'v [(&str, T)],
        typed: impl Fn(&'v T) -> Value<'v>,
    ) -> Result<Answer, Diagnostic> {
        if self.started.is_none() {
            self.start(Clock::base_for(time), &mut |name| match values
                .iter()
                .find(|given| given.0 == name)
            {
                Some((_, value)) => Ok(type_of(typed(value))),
                None => Err(Diagnostic::new(format!("the first sample has no signal `{name}`"))
                    .hint(suggest(name, values.iter().map(|given| given.0)))),
            })?;
        }
        let Started { judge, clock, row, is_row_stale, .. } =
            self.started.as_mut().expect("it has just started");
        let time = judge.admit(clock.ticks(time)?)?;
        if std::mem::take(is_row_stale) {
            row.fill(f64::NAN);
        }
        for (name, value) in values {
            // Names are short, and a loop beats the call that `==` makes.
            let is_named = |known: &str| {
                known.len() == name.len() && known.bytes().zip(name.bytes()).all(|(a, b)| a == b)
            };
            if let Some(signal) = self.plan.signals.iter().position(|signal| is_named(&signal.0)) {
                let value = typed(value);
                judge.binding.check_type(signal, type_of(value))?;
                row[signal] = match value {
                    Value::Text(text) => judge.binding.labels.number(text).into(),
                    number => number.as_f64().unwrap_or(f64::NAN),
                };
            }
        }
        judge.update(time, row)
    }

    /// Adds a sample of numbers, one for each of [`signals`](Self::signals). This is the fastest
    /// way. It keeps no values, so one that the next update by name leaves out is missing.
    #[inline]
    pub fn update_packed(&mut self, time: f64, values: &[f64]) -> Result<Answer, Diagnostic> {
        match &mut self.started {
            Some(Started { judge, clock, row, is_row_stale, .. }) if values.len() == row.len() => {
                let time = judge.admit(clock.ticks(time)?)?;
                *is_row_stale = true;
                judge.update(time, values)
            }
            _ => self.start_packed(time, values),
        }
    }

    #[cold]
    fn start_packed(&mut self, time: f64, values: &[f64]) -> Result<Answer, Diagnostic> {
        let (given, wanted) = (values.len(), self.plan.signals.len());
        if given != wanted {
            return Err(Diagnostic::new(format!(
                "the sample has {given} values for {wanted} signals"
            ))
            .hint(format!(
                "give them in this order: {}",
                self.signals().collect::<Vec<_>>().join(", ")
            )));
        }
        self.start(Clock::base_for(time), &mut |_| Ok(SignalType::Float))?;
        self.update_packed(time, values)
    }

    /// Adds all the rows of a trace as one update. There is no answer before the first sample.
    pub fn update_batch(&mut self, trace: &Trace<'_>) -> Result<Option<Answer>, Diagnostic> {
        self.for_each_row(trace, |judge, time, row, is_last| {
            judge.push(time, row, is_last);
            Ok(())
        })?;
        let judge = self.started.as_mut().map(|started| &mut started.judge);
        Ok(judge.filter(|judge| judge.has_rows()).map(Judge::answer))
    }

    /// Adds each row of a trace as an update of its own, and gives `take` each answer.
    #[inline]
    pub fn update_each(
        &mut self,
        trace: &Trace<'_>,
        mut take: impl FnMut(&Answer),
    ) -> Result<(), Diagnostic> {
        self.for_each_row(trace, |judge, time, row, _| judge.update(time, row).map(|it| take(&it)))
    }

    /// `add` is also told whether a row is the last.
    #[inline(always)]
    fn for_each_row(
        &mut self,
        trace: &Trace<'_>,
        mut add: impl FnMut(&mut Judge, i64, &[f64], bool) -> Result<(), Diagnostic>,
    ) -> Result<(), Diagnostic> {
        let given = trace.time_base();
        if self.started.is_none() {
            let Some(first) = trace.times().first() else { return Ok(()) };
            let usual = Clock::base_for(given.units(*first));
            let own = if given.in_seconds() { given } else { given.with_unit(Time::secs(1)) };
            // Floats that happen to be small get ticks too fine for the rest of a run.
            let base = if given.ticks_per_unit() <= 1e9 { own } else { usual };
            self.start(base, &mut |name| Ok(trace.signal(name)?.signal_type()))?;
        }
        let Started { judge, clock, reader, row, is_row_stale } =
            self.started.as_mut().expect("it has just started");
        let columns = columns_of(&judge.binding, trace)?;
        let samples = reader.read(&mut judge.binding, trace.times(), &columns)?;
        let is_same = given.ticks_per_unit() == judge.binding.base.ticks_per_unit();
        judge.begin_update();
        for (index, time) in samples.times.iter().enumerate() {
            let time =
                judge.admit(if is_same { *time } else { clock.ticks(given.units(*time))? })?;
            samples.copy_row(index, row);
            *is_row_stale = false;
            add(judge, time, row, index + 1 == samples.len())?;
        }
        Ok(())
    }

    /// Says that there are no more samples up to and including `time`, so that deadlines expire.
    /// There is no answer before the first sample.
    pub fn advance_to(&mut self, time: f64) -> Result<Option<Answer>, Diagnostic> {
        let Some(Started { judge, clock, .. }) = &mut self.started else { return Ok(None) };
        judge.begin_update();
        judge.advance_to(clock.ticks(time)?);
        Ok(judge.has_rows().then(|| judge.answer()))
    }

    /// Takes the answer for each sample that has been settled, in order, with the offline value.
    ///
    /// To bound its memory, a monitor keeps only those of the last update and the 4,096 before.
    /// A running verdict is never settled before [`finish`](Self::finish).
    pub fn drain(&mut self) -> Vec<Answer> {
        self.started.as_mut().map_or_else(Vec::new, |started| started.judge.drain())
    }

    /// The tightest bounds on the oldest sample that is not settled, or on the running verdict.
    ///
    /// Those of an update leave out inner windows that are still filling. These do not, and take
    /// time in proportion to the windows.
    pub fn pending(&self) -> Option<Answer> {
        self.started.as_ref()?.judge.pending()
    }

    /// Ends the trace, and gives all that [`drain`](Self::drain) has not, or the one verdict of an
    /// outermost unbounded `G` or `F`. With no samples at all, it gives one inconclusive answer.
    pub fn finish(self) -> Vec<Answer> {
        match self.started {
            Some(Started { judge, .. }) if judge.has_rows() => judge.finish(),
            _ => vec![Answer::UNKNOWN],
        }
    }

    /// Forgets every sample.
    pub fn reset(&mut self) {
        self.started = None;
    }

    #[cold]
    fn start(
        &mut self,
        base: TimeBase,
        type_of: &mut dyn FnMut(&str) -> Result<SignalType, Diagnostic>,
    ) -> Result<(), Diagnostic> {
        let base = self.options.time_base.unwrap_or(base);
        let binding = Binding::new(&self.plan, base, self.semantics, type_of)?;
        let judge = Judge::new(binding, self.options.repeated_times);
        let row = vec![f64::NAN; self.plan.signals.len()];
        self.started = Some(Started {
            judge,
            clock: Clock::new(base),
            reader: Reader::default(),
            row,
            is_row_stale: false,
        });
        Ok(())
    }
}

#[inline(always)]
fn type_of(value: Value<'_>) -> SignalType {
    match value {
        Value::Float(_) => SignalType::Float,
        Value::Int(_) => SignalType::Int,
        Value::Bool(_) => SignalType::Bool,
        Value::Text(_) => SignalType::Text,
    }
}
