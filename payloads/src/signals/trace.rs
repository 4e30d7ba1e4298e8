use simwatch_diagnostics::{Diagnostic, suggest};

use super::{Batch, Column, TimeBase};
use crate::Time;

/// Named signals on one time axis, all in memory.
///
/// ```
/// # use simwatch_payloads::signals::Trace;
/// let trace = Trace::from_signal([0.0, 0.1, 0.1 + 0.2], "speed", [12.0, 9.0, 7.0])?
///     .with_signal("braking", [false, true, true])?;
/// assert_eq!(trace.times()[2], trace.time_base().ticks(0.3));
/// assert_eq!(trace.signal("speed")?.floats(), Some(&[12.0, 9.0, 7.0][..]));
/// assert_eq!(trace.signal("sped").unwrap_err().hints(), ["did you mean `speed`?"]);
/// # Ok::<(), simwatch_diagnostics::Diagnostic>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Trace<'a> {
    time_base: TimeBase,
    names: Vec<String>,
    batch: Batch<'a>,
}

impl<'a> Trace<'a> {
    /// A trace with no signals yet. Times snap as [`TimeBase::for_floats_up_to`] describes.
    /// They may repeat, but must be finite and must not decrease.
    pub fn new(times: impl AsRef<[f64]>) -> Result<Self, Diagnostic> {
        let times = times.as_ref();
        if times.iter().fold(false, |found, time| found | !time.is_finite()) {
            let row = times.iter().take_while(|time| time.is_finite()).count();
            return Err(Diagnostic::new(format!("the time of row {row} is {}", times[row]))
                .hint("every row needs a finite time; rows count from 0"));
        }
        let ends = times.first().into_iter().chain(times.last());
        let base = TimeBase::for_floats_up_to(ends.fold(0.0, |most, time| time.abs().max(most)));
        Self::from_ticks(base, times.iter().map(|time| base.ticks(*time)).collect::<Vec<_>>())
    }

    /// A trace with no signals yet, on integer times that must not decrease.
    pub fn from_ticks(
        time_base: TimeBase,
        ticks: impl Into<std::borrow::Cow<'a, [i64]>>,
    ) -> Result<Self, Diagnostic> {
        let ticks = ticks.into();
        if let Some(before) = ticks.windows(2).position(|pair| pair[1] < pair[0]) {
            let [from, to] = [before, before + 1].map(|row| time_base.units(ticks[row]));
            let row = before + 1;
            return Err(Diagnostic::new(format!(
                "time runs backwards at row {row}, from {from} to {to}"
            ))
            .hint("sort the rows by time; rows count from 0"));
        }
        Ok(Self { time_base, names: Vec::new(), batch: Batch::new(ticks, Vec::new()) })
    }

    /// A trace of one signal.
    pub fn from_signal(
        times: impl AsRef<[f64]>,
        name: impl Into<String>,
        values: impl Into<Column<'a>>,
    ) -> Result<Self, Diagnostic> {
        Self::new(times)?.with_signal(name, values)
    }

    /// Adds a signal. A slice is borrowed, not copied.
    pub fn with_signal(
        mut self,
        name: impl Into<String>,
        values: impl Into<Column<'a>>,
    ) -> Result<Self, Diagnostic> {
        let (name, column) = (name.into(), values.into());
        if self.names.contains(&name) {
            return Err(Diagnostic::new(format!("there are two signals named `{name}`"))
                .hint("rename one of them"));
        }
        if column.len() != self.len() {
            let (values, times) = (column.len(), self.len());
            return Err(Diagnostic::new(format!("`{name}` has {values} values for {times} times"))
                .hint("give one value per time"));
        }
        self.names.push(name);
        self.batch.push_column(column);
        Ok(self)
    }

    /// States how long one unit of the times lasts, so that bounds can have units.
    #[must_use]
    pub fn with_time_unit(self, unit: Time) -> Self {
        Self { time_base: self.time_base.with_unit(unit), ..self }
    }

    /// The same times, borrowed, with no signals.
    pub fn without_signals(&self) -> Trace<'_> {
        let batch = Batch::new(self.times(), Vec::new());
        Trace { time_base: self.time_base, names: Vec::new(), batch }
    }

    /// What the times mean.
    pub fn time_base(&self) -> TimeBase {
        self.time_base
    }

    /// Each row's time, in ticks.
    pub fn times(&self) -> &[i64] {
        self.batch.times()
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.batch.len()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.batch.is_empty()
    }

    /// The signals' names, in the order of the columns.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// All rows of all signals.
    pub fn batch(&self) -> &Batch<'a> {
        &self.batch
    }

    /// The signal called `name`, or an error that suggests the nearest names.
    pub fn signal(&self, name: &str) -> Result<&Column<'a>, Diagnostic> {
        let index = self.names.iter().position(|known| known == name).ok_or_else(|| {
            Diagnostic::new(format!("there is no signal `{name}`")).hint(suggest(name, &self.names))
        })?;
        Ok(&self.batch.columns()[index])
    }

    /// A view of the signals called `names`, in that order, with no data copied.
    pub fn select<S: AsRef<str>>(
        &self,
        names: impl IntoIterator<Item = S>,
    ) -> Result<Batch<'_>, Diagnostic> {
        let view = |name: S| Ok(self.signal(name.as_ref())?.slice(0..self.len()));
        Ok(Batch::new(
            self.times(),
            names.into_iter().map(view).collect::<Result<_, Diagnostic>>()?,
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steps_of_a_tenth_stay_even_from_any_origin() {
        for origin in [0.0, -50.0, 86_400.0, 4.0e6, 1.7e9, 4.0e9, 1.7e12] {
            let times: Vec<f64> = (0..10_000).map(|row| origin + f64::from(row) * 0.1).collect();
            let trace = Trace::new(&times).unwrap();
            let step = trace.time_base().ticks(0.1);
            assert!(step > 0 && trace.times().windows(2).all(|t| t[1] - t[0] == step), "{origin}");
        }
    }

    #[test]
    fn tiny_steps_stay_apart() {
        for times in [[1.0, 1.0 + 1e-9, 1.0 + 2e-9], [0.0, 1e-12, 2e-12]] {
            let trace = Trace::new(times).unwrap();
            assert!(trace.times().is_sorted_by(|a, b| a < b), "{times:?}");
        }
    }

    #[test]
    fn bad_times_are_named_by_row() {
        let message = |times: &[f64]| Trace::new(times).unwrap_err().message().to_owned();
        assert_eq!(message(&[0.0, 2.0, 1.0]), "time runs backwards at row 2, from 2 to 1");
        assert_eq!(message(&[0.0, f64::NAN]), "the time of row 1 is NaN");
    }

    #[test]
    fn a_known_unit_makes_bounds_seconds() {
        let trace = Trace::new([0.0, 250.0]).unwrap();
        assert!(trace.time_base().ticks_of(Time::millis(250)).is_err());
        let trace = trace.with_time_unit(Time::millis(1));
        assert_eq!(trace.time_base().ticks_of(Time::millis(250)), Ok(trace.times()[1]));
        assert_eq!(trace.time_base().units(trace.times()[1]), 0.25);
    }

    #[test]
    fn epoch_nanoseconds_print_without_stray_digits() {
        for millis in 0..1000 {
            let units = TimeBase::NANOSECONDS.units((1_700_000_000_000 + millis) * 1_000_000);
            assert_eq!(Ok(units), format!("1700000000.{millis:03}").parse());
        }
    }
}
