//! Feeds samples to one STL or Lola specification.

use std::{
    borrow::Cow,
    collections::{BTreeSet, HashMap},
};

use simwatch_diagnostics::{Diagnostic, suggest};
use simwatch_monitors::{Finding, MonitorReport, SignalMonitor, SignalOptions};
use simwatch_payloads::signals::{Batch, Column, Presence, SignalType, Value, Values};
use simwatch_runner::Spec;

use crate::{
    field::convert,
    parcel::{Entry, Kind, Parcel},
};

/// How many bytes of samples are kept while some signal's type is not known yet.
const MOST_EARLY_WEIGHT: usize = 64 << 20;
const MOST_NAMES: usize = 10_000;

/// Whether a specification's name for a signal means the one that a client has sent.
fn means(wanted: &str, sent: &str) -> bool {
    wanted == sent
        || (wanted.eq_ignore_ascii_case(sent) && !wanted.contains(char::is_uppercase))
        || (wanted.contains("::") && wanted.replace("::", ".") == sent)
}

/// One signal's rows since the last batch.
struct Input {
    name: String,
    of: SignalType,
    /// The value that stands, as its place in `labels` if it is text.
    standing: Option<Value<'static>>,
    rows: Vec<Option<Value<'static>>>,
    presence: Vec<Presence>,
    labels: Vec<String>,
    was_sampled: bool,
}

impl Input {
    fn push(&mut self, sample: Option<Value<'_>>) {
        if let Some(value) = sample {
            self.was_sampled = true;
            self.standing = convert(value, self.of);
            if self.of == SignalType::Text {
                self.standing = Some(Value::Int(self.labels.len() as i64));
                self.labels.push(value.to_string());
            }
        }
        self.rows.push(self.standing);
        self.presence.push(match (self.standing, sample) {
            (None, _) => Presence::Missing,
            (_, None) => Presence::Held,
            _ => Presence::Sample,
        });
    }

    fn take_column(&mut self) -> Column<'static> {
        let whole = |row| if let Some(Value::Int(number)) = row { number } else { 0 };
        let rows = self.rows.drain(..);
        let values = match self.of {
            SignalType::Float => Values::Float(
                rows.map(|row| row.and_then(Value::as_f64).unwrap_or(f64::NAN)).collect(),
            ),
            SignalType::Int => Values::Int(rows.map(whole).collect()),
            SignalType::Bool => Values::Bool(rows.map(|r| r == Some(Value::Bool(true))).collect()),
            SignalType::Text => {
                let last = self.labels.last().cloned();
                self.standing = self.standing.and(Some(Value::Int(0)));
                let labels = Cow::Owned(std::mem::replace(&mut self.labels, Vec::from_iter(last)));
                Values::Text { codes: rows.map(|row| whole(row) as u32).collect(), labels }
            }
        };
        Column::sparse(values, std::mem::take(&mut self.presence))
    }
}

pub(crate) struct Watch {
    monitor: Box<dyn SignalMonitor>,
    /// A second one, to ask for declared types while the first is starting.
    declarations: Box<dyn SignalMonitor>,
    options: SignalOptions,
    /// None until the monitor has started, which takes the type of each of its signals.
    inputs: Option<Vec<Input>>,
    /// For each name that has been sent, the inputs that it stands for.
    readers: HashMap<String, Vec<usize>>,
    seen: Vec<(String, SignalType)>,
    asked: BTreeSet<String>,
    early: Parcel,
    times: Vec<i64>,
    /// No row may come before this time.
    open_from: i64,
    /// Why the verdict cannot be a pass.
    doubt: Option<String>,
    has_failed: bool,
    why_not_started: Option<Diagnostic>,
}

impl Watch {
    pub(crate) fn new(spec: &Spec, keep_all_findings: bool) -> Self {
        let (semantics, keep_plots) = (spec.semantics.unwrap_or_default(), spec.keep_plots);
        Self {
            monitor: spec.monitor(),
            declarations: spec.monitor(),
            options: SignalOptions {
                semantics,
                keep_all_findings,
                keep_plots,
                ..Default::default()
            },
            inputs: None,
            readers: HashMap::new(),
            seen: Vec::new(),
            asked: BTreeSet::new(),
            early: Parcel::default(),
            times: Vec::new(),
            open_from: i64::MIN,
            doubt: None,
            has_failed: false,
            why_not_started: None,
        }
    }

    /// Takes a sample. If it is of one of the specification's signals, says how many nanoseconds
    /// after its own time it had to be put.
    pub(crate) fn push(&mut self, parcel: &Parcel, entry: &Entry) -> Option<u64> {
        let Some(inputs) = &mut self.inputs else {
            return self.keep_early(parcel, entry).then_some(0);
        };
        let (mut values, mut samples) = (parcel.values(entry), vec![None; inputs.len()]);
        while let Some((Value::Text(name), value)) = values.next().zip(values.next()) {
            if !self.readers.contains_key(name) {
                if self.readers.len() >= MOST_NAMES {
                    self.readers.clear();
                }
                let readers = (0..inputs.len()).filter(|at| means(&inputs[*at].name, name));
                self.readers.insert(name.to_owned(), readers.collect());
            }
            self.readers[name].iter().for_each(|at| samples[*at] = Some(value));
        }
        if self.has_failed || samples.iter().all(Option::is_none) {
            return None;
        }
        self.open_from = self.open_from.max(entry.stamp);
        self.times.push(self.open_from);
        for (input, sample) in inputs.iter_mut().zip(samples) {
            input.push(sample);
            if sample.is_some() && input.standing.is_none() {
                let (name, of) = (&input.name, input.of);
                self.doubt
                    .get_or_insert_with(|| format!("a sample of `{name}` is not of type {of}"));
            }
        }
        Some(self.open_from.abs_diff(entry.stamp))
    }

    /// Says whether the sample may be of one of the specification's signals.
    fn keep_early(&mut self, parcel: &Parcel, entry: &Entry) -> bool {
        let (mut values, known) = (parcel.values(entry), self.seen.len());
        while let Some((Value::Text(name), value)) = values.next().zip(values.next()) {
            if self.seen.len() < MOST_NAMES && self.seen.iter().all(|seen| seen.0 != name) {
                // A whole number is often just the first value of a float, and JSON has no NaN.
                let of = match value {
                    Value::Bool(_) => SignalType::Bool,
                    _ if convert(value, SignalType::Float).is_some() => SignalType::Float,
                    _ => SignalType::Text,
                };
                self.seen.push((name.to_owned(), of));
            }
        }
        // Which signals are wanted is learnt by trying to start, so the first rows are all kept.
        let is_wanted = |this: &Self| {
            parcel.values(entry).step_by(2).any(|sent| {
                this.asked.iter().any(|name| matches!(sent, Value::Text(sent) if means(name, sent)))
            })
        };
        let room = if is_wanted(self) { MOST_EARLY_WEIGHT } else { MOST_EARLY_WEIGHT / 64 };
        if self.early.weight() < room || self.seen.len() > known {
            self.early.add(Kind::Sample, entry.stamp, 0, parcel.values(entry));
        } else if is_wanted(self) {
            self.doubt = Some("samples were dropped while one signal had not come yet".to_owned());
        }
        if self.seen.len() > known {
            self.try_to_start();
        }
        is_wanted(self)
    }

    fn try_to_start(&mut self) {
        let type_of = |name: &str| {
            let seen = self.seen.iter().find(|seen| means(name, &seen.0)).map(|seen| seen.1);
            // A stream called `time` is given the stamps, however they were written.
            let declared = self.declarations.declared_type(name);
            declared.or(seen).filter(|_| name != "time" || declared.is_none()).ok_or_else(|| {
                Diagnostic::new(format!("no sample of `{name}` has come"))
                    .hint(suggest(name, self.seen.iter().map(|seen| &seen.0)))
            })
        };
        let ask = &mut |name: &str| {
            self.asked.insert(name.to_owned());
            type_of(name)
        };
        let names = match self.monitor.start(&self.options, ask) {
            Ok(names) => names,
            Err(error) => return self.why_not_started = Some(error),
        };
        let inputs = names.into_iter().map(|name| Input {
            of: type_of(&name).unwrap_or(SignalType::Float),
            name,
            standing: None,
            rows: Vec::new(),
            presence: Vec::new(),
            labels: Vec::new(),
            was_sampled: false,
        });
        (self.inputs, self.why_not_started) = (Some(inputs.collect()), None);
        let early = std::mem::take(&mut self.early);
        early.entries.iter().for_each(|entry| _ = self.push(&early, entry));
    }

    /// Checks the samples that have been pushed, and gives the new warnings.
    pub(crate) fn check(&mut self) -> Vec<(String, Finding)> {
        if let Some(inputs) = self.inputs.as_mut().filter(|_| !self.times.is_empty()) {
            let columns = inputs.iter_mut().map(Input::take_column).collect();
            if let Err(error) = self.monitor.feed(&Batch::new(&self.times[..], columns)) {
                (self.doubt, self.has_failed) = (Some(error.message().to_owned()), true);
            }
            self.times.clear();
        }
        self.monitor.take_findings()
    }

    /// Call it after `check`.
    pub(crate) fn advance_to(&mut self, time: i64) {
        if self.open_from != i64::MIN && self.open_from <= time && !self.has_failed {
            self.open_from = time.saturating_add(1);
            self.monitor.advance_to(time);
        }
    }

    /// Call it after `check`.
    pub(crate) fn finish(&mut self) -> Vec<MonitorReport> {
        let unsampled = self.inputs.iter().flatten().find(|input| !input.was_sampled);
        let doubt = match (&self.why_not_started, unsampled) {
            (Some(error), _) => {
                Some([&[error.message().to_owned()], error.hints()].concat().join("; "))
            }
            (None, Some(input)) => Some(format!("no sample of `{}` has come", input.name)),
            _ if self.inputs.is_none() => Some("no sample has come".to_owned()),
            _ => self.doubt.take(),
        };
        let mut reports = self.monitor.finish();
        for report in &mut reports {
            report.inconclusive = doubt.clone().or(report.inconclusive.take());
        }
        reports
    }
}
