//! The rows that a formula sees, as floats.

use std::{borrow::Cow, ops::Range};

use simwatch_diagnostics::Diagnostic;
use simwatch_expr::Labels;
use simwatch_payloads::signals::{Column, Presence, Trace, Values};

use crate::binding::Binding;

#[derive(Clone, Debug, Default)]
pub(crate) struct Samples<'a> {
    pub(crate) times: Cow<'a, [i64]>,
    /// The time up to which the source is known, which may be after the last row.
    pub(crate) end: i64,
    /// One for each of the plan's signals, and empty for the name of a variant.
    pub(crate) signals: Vec<Signal<'a>>,
    /// How many rows come before every input has had its first sample.
    pub(crate) lead_in: usize,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Signal<'a> {
    /// NaN where there is none.
    pub(crate) values: Cow<'a, [f64]>,
    /// Whether each row merely repeats an earlier sample. Rows past its end do not.
    pub(crate) repeats: Vec<bool>,
}

/// The columns of a trace that are a binding's inputs.
pub(crate) fn columns_of<'t>(
    binding: &Binding,
    trace: &'t Trace<'_>,
) -> Result<Vec<&'t Column<'t>>, Diagnostic> {
    binding.inputs().map(|(_, name)| trace.signal(name)).collect()
}

/// Reads the batches of one source.
#[derive(Clone, Debug, Default)]
pub(crate) struct Reader {
    /// For each input, whether it had a value in the last row, and whether it ever had one.
    inputs: Vec<(bool, bool)>,
    lead_in: usize,
}

impl Reader {
    /// Takes the rows that say something about one of `columns`, which are the binding's inputs.
    pub(crate) fn read<'a>(
        &mut self,
        binding: &mut Binding,
        times: &'a [i64],
        columns: &[&'a Column<'a>],
    ) -> Result<Samples<'a>, Diagnostic> {
        let mut signals = vec![Signal::default(); binding.types.len()];
        let mut given = columns.iter();
        for (index, signal) in signals.iter_mut().enumerate() {
            let Some(column) = binding.types[index].and_then(|_| given.next()) else { continue };
            binding.check_type(index, column.signal_type())?;
            signal.values = floats(column, &mut binding.labels);
            let presence = column.presence().unwrap_or_default();
            signal.repeats = presence.iter().map(|row| *row == Presence::Held).collect();
        }
        self.inputs.resize(columns.len(), (false, false));
        let (end, lead_in) =
            (times.last().copied().unwrap_or(0), self.count_lead_in(columns, times.len()));
        let mut samples = Samples { times: times.into(), end, signals, lead_in };
        if let Some(is_news) = self.news(columns, times.len()) {
            samples.times = keep(&samples.times, &is_news).into();
            samples.lead_in = is_news[..lead_in].iter().filter(|is_news| **is_news).count();
            for signal in &mut samples.signals {
                signal.values = keep(&signal.values, &is_news).into();
                signal.repeats = keep(&signal.repeats, &is_news);
            }
        }
        self.lead_in += samples.lead_in;
        Ok(samples)
    }

    /// The [`Samples::lead_in`] of all batches together.
    pub(crate) fn lead_in(&self) -> usize {
        self.lead_in
    }

    fn count_lead_in(&mut self, columns: &[&Column<'_>], rows: usize) -> usize {
        let waiting = columns.iter().zip(&mut self.inputs).filter(|(_, (_, ever))| !ever);
        let first_values = waiting.map(|(column, (_, ever))| {
            let first = (0..rows).find(|row| column.presence_at(*row) != Presence::Missing);
            *ever = first.is_some();
            first.unwrap_or(rows)
        });
        first_values.max().unwrap_or(0)
    }

    /// Whether each row has a sample, or is where a signal goes stale. `None` if all are.
    fn news(&mut self, columns: &[&Column<'_>], rows: usize) -> Option<Vec<bool>> {
        let all_have_holes =
            !columns.is_empty() && columns.iter().all(|column| column.presence().is_some());
        let mut is_news = all_have_holes.then(|| vec![false; rows]);
        for (column, (had_value, _)) in columns.iter().zip(&mut self.inputs) {
            for (is_news, presence) in
                is_news.iter_mut().flatten().zip(column.presence().unwrap_or_default())
            {
                *is_news |=
                    *presence == Presence::Sample || (*presence == Presence::Missing && *had_value);
                *had_value = *presence != Presence::Missing;
            }
            if let Some(last) = rows.checked_sub(1) {
                *had_value = column.presence_at(last) != Presence::Missing;
            }
        }
        is_news
    }
}

impl Samples<'_> {
    pub(crate) fn len(&self) -> usize {
        self.times.len()
    }

    /// Copies a row's values, one for each of the plan's signals.
    #[inline]
    pub(crate) fn copy_row(&self, row: usize, values: &mut [f64]) {
        for (value, signal) in values.iter_mut().zip(&self.signals) {
            *value = signal.values.get(row).copied().unwrap_or(f64::NAN);
        }
    }

    pub(crate) fn has_no_value(&self, signal: usize) -> bool {
        self.signals[signal].values.iter().all(|value| value.is_nan())
    }

    pub(crate) fn slice(&self, rows: Range<usize>) -> Samples<'_> {
        let part = |length: usize| rows.start.min(length)..rows.end.min(length);
        let signals = self.signals.iter().map(|signal| Signal {
            values: signal.values[part(signal.values.len())].into(),
            repeats: signal.repeats[part(signal.repeats.len())].to_vec(),
        });
        let end = if rows.end == self.len() { self.end } else { self.times[rows.end - 1] };
        Samples {
            times: self.times[rows.clone()].into(),
            end,
            signals: signals.collect(),
            lead_in: self.lead_in.saturating_sub(rows.start),
        }
    }

    pub(crate) fn append(&mut self, later: &Samples<'_>) {
        self.signals.resize(later.signals.len(), Signal::default());
        for (signal, later) in self.signals.iter_mut().zip(&later.signals) {
            if !later.repeats.is_empty() {
                signal.repeats.resize(self.times.len(), false);
                signal.repeats.extend(&later.repeats);
            }
            signal.values.to_mut().extend_from_slice(&later.values);
        }
        self.times.to_mut().extend_from_slice(&later.times);
        self.end = later.end;
    }

    /// Turns the first `rows` rows into one, at the time of the first, in which nothing is known.
    /// What is worked out from the rest then never rests on a wrong idea of the past.
    pub(crate) fn forget(&mut self, rows: usize) {
        self.times.to_mut().drain(1..rows);
        for signal in self.signals.iter_mut().filter(|signal| !signal.values.is_empty()) {
            signal.values.to_mut().splice(..rows, [f64::NAN]);
            signal.repeats.splice(..rows.min(signal.repeats.len()), [false]);
        }
    }
}

fn floats<'a>(column: &'a Column<'a>, labels: &mut Labels) -> Cow<'a, [f64]> {
    let mut values: Vec<f64> = match column.values() {
        Values::Float(values) => return Cow::Borrowed(values),
        Values::Int(values) => values.iter().map(|value| *value as f64).collect(),
        Values::Bool(values) => values.iter().map(|value| f64::from(*value)).collect(),
        Values::Text { codes, labels: texts } => {
            // Numbered on first use, so that a batch of one row does not pay for every label.
            let mut numbers = vec![None; texts.len()];
            let mut number = |code: usize| {
                Some(*numbers.get_mut(code)?.get_or_insert_with(|| labels.number(&texts[code])))
            };
            codes.iter().map(|code| number(*code as usize).map_or(f64::NAN, f64::from)).collect()
        }
    };
    for (value, presence) in values.iter_mut().zip(column.presence().unwrap_or_default()) {
        if *presence == Presence::Missing {
            *value = f64::NAN;
        }
    }
    values.into()
}

fn keep<T: Copy>(items: &[T], is_kept: &[bool]) -> Vec<T> {
    items.iter().zip(is_kept).filter(|(_, is_kept)| **is_kept).map(|(item, _)| *item).collect()
}
