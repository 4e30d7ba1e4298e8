//! Events and samples that have been read, and wait for their turn.

use std::{ops::Range, time::Duration};

use serde::{Deserialize, Serialize};
use simwatch_payloads::{
    Time,
    signals::{SignalType, Value},
};
use simwatch_report::counted;
use simwatch_rules::{EventType, Parameter, Script, Type};

use crate::field::{Field, convert};

const TIME_NAMES: [&str; 4] = ["time", "timestamp", "t", "ts"];

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Kind {
    /// With its number in the script. A log's answer to each condition may follow the values.
    Event(usize),
    /// An event that the script does not declare. The value is its name.
    Undeclared,
    /// The values are names and values in turn.
    Sample,
    /// The value is the object's id.
    End,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Entry {
    pub(crate) kind: Kind,
    /// In nanoseconds.
    pub(crate) stamp: i64,
    /// Where its line ends in its client's stream.
    pub(crate) position: u64,
    cells: Range<usize>,
}

#[derive(Serialize, Deserialize)]
enum Cell {
    Float(f64),
    Int(i64),
    Bool(bool),
    Text(Range<usize>),
}

/// The entries of one read, in three allocations.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Parcel {
    pub(crate) entries: Vec<Entry>,
    /// How many entries have had their turn.
    pub(crate) released: usize,
    /// On the hub's clock.
    #[serde(skip)]
    pub(crate) arrived: Duration,
    cells: Vec<Cell>,
    text: String,
}

impl Parcel {
    /// About how many bytes it takes.
    pub(crate) fn weight(&self) -> usize {
        size_of::<Self>()
            + size_of_val(&*self.entries)
            + size_of_val(&*self.cells)
            + self.text.len()
    }

    pub(crate) fn values(&self, entry: &Entry) -> impl Iterator<Item = Value<'_>> {
        self.cells[entry.cells.clone()].iter().map(|cell| match cell {
            Cell::Float(number) => Value::Float(*number),
            Cell::Int(number) => Value::Int(*number),
            Cell::Bool(truth) => Value::Bool(*truth),
            Cell::Text(range) => Value::Text(&self.text[range.clone()]),
        })
    }

    /// Adds an event of the form `[time, name, values...]`.
    pub(crate) fn add_array(
        &mut self,
        script: Option<&Script>,
        fields: &[Field<'_>],
        position: u64,
        stamps: &mut Stamps,
    ) -> Result<(), String> {
        let [time, Field::Text(name), values @ ..] = fields else {
            return Err("an event is `[time, name, values...]`".to_owned());
        };
        let script = script.ok_or("this is an event, and the monitor has no rules")?;
        let (stamp, first) = (stamps.next(Some(time))?, self.cells.len());
        let kind = self.recognize(script, name);
        if let Kind::Event(number) = kind {
            let event = &script.events()[number];
            let (wanted, given) = (event.parameters.len(), values.len());
            if wanted != given {
                return Err(format!(
                    "`{name}` takes {}, not {given}",
                    counted(wanted as u64, "value")
                ));
            }
            self.push_values(event, values.iter().map(Field::as_value))?;
        }
        self.entries.push(Entry { kind, stamp, position, cells: first..self.cells.len() });
        Ok(())
    }

    /// Adds an event or a sample whose fields are named.
    pub(crate) fn add_object(
        &mut self,
        script: Option<&Script>,
        has_signals: bool,
        fields: &[(String, Field<'_>)],
        position: u64,
        stamps: &mut Stamps,
    ) -> Result<(), String> {
        let find = |name: &str| {
            let exact = fields.iter().find(|field| field.0 == name);
            let found = exact.or_else(|| fields.iter().find(|f| f.0.eq_ignore_ascii_case(name)));
            found.map(|field| &field.1)
        };
        let (stamp, first) =
            (stamps.next(TIME_NAMES.into_iter().find_map(find))?, self.cells.len());
        let (Some(script), Some(Field::Text(name))) = (script, find("event")) else {
            if !has_signals {
                return Err("the line has no `event`, and no specification reads signals".into());
            }
            let pairs = fields.iter().filter_map(|f| Some([Value::Text(&f.0), f.1.as_value()?]));
            self.add(Kind::Sample, stamp, position, pairs.flatten());
            return Ok(());
        };
        let kind = self.recognize(script, name);
        if let Kind::Event(number) = kind {
            let event = &script.events()[number];
            self.push_values(event, event.parameters.iter().map(|it| find(&it.name)?.as_value()))?;
            for condition in script.conditions().iter().filter(|_| event.asks) {
                let answer = find(&condition.name).and_then(Field::as_value);
                self.push(answer.unwrap_or(Value::Float(f64::NAN)));
            }
        }
        self.entries.push(Entry { kind, stamp, position, cells: first..self.cells.len() });
        Ok(())
    }

    fn recognize(&mut self, script: &Script, name: &str) -> Kind {
        let in_any_case =
            || script.events().iter().position(|it| it.name.eq_ignore_ascii_case(name));
        script.event_number(name).or_else(in_any_case).map(Kind::Event).unwrap_or_else(|| {
            self.push(Value::Text(name));
            Kind::Undeclared
        })
    }

    fn push_values<'v>(
        &mut self,
        event: &EventType,
        values: impl Iterator<Item = Option<Value<'v>>>,
    ) -> Result<(), String> {
        for (Parameter { name, of }, value) in event.parameters.iter().zip(values) {
            let value =
                value.ok_or_else(|| format!("`{}` has no value for `{name}`", event.name))?;
            let converted = match (of, value) {
                (Type::Int, _) => convert(value, SignalType::Int),
                (Type::Float, _) => convert(value, SignalType::Float),
                (Type::Bool, _) => convert(value, SignalType::Bool),
                _ => Some(value),
            };
            let mistyped = || format!("`{name}` of `{}` is not of type {of}", event.name);
            self.push(converted.ok_or_else(mistyped)?);
        }
        Ok(())
    }

    pub(crate) fn add<'v>(
        &mut self,
        kind: Kind,
        stamp: i64,
        position: u64,
        values: impl IntoIterator<Item = Value<'v>>,
    ) {
        let first = self.cells.len();
        values.into_iter().for_each(|value| self.push(value));
        self.entries.push(Entry { kind, stamp, position, cells: first..self.cells.len() });
    }

    fn push(&mut self, value: Value<'_>) {
        self.cells.push(match value {
            Value::Float(number) => Cell::Float(number),
            Value::Int(number) => Cell::Int(number),
            Value::Bool(truth) => Cell::Bool(truth),
            Value::Text(text) => {
                self.text.push_str(text);
                Cell::Text(self.text.len() - text.len()..self.text.len())
            }
        });
    }
}

/// The time of day, in nanoseconds since 1970.
pub(crate) fn wall_clock() -> i64 {
    jiff::Timestamp::now().as_microsecond().saturating_mul(1000)
}

/// Whether a stamp comes from a clock, and not from a log.
pub(crate) fn is_live(stamp: i64) -> bool {
    stamp.abs_diff(wall_clock()) < Time::secs(60).as_nanos().unsigned_abs()
}

/// The last time that a connection has given, and whether its first was live.
#[derive(Default)]
pub(crate) struct Stamps(Option<(i64, bool)>);

impl Stamps {
    fn next(&mut self, time: Option<&Field<'_>>) -> Result<i64, &'static str> {
        let Some(time) = time.filter(|time| **time != Field::Null) else {
            // The time of day would take a log decades ahead.
            return Ok(self.0.filter(|last| !last.1).map_or_else(wall_clock, |last| last.0));
        };
        let stamp = time.as_time().map(Time::as_nanos).ok_or(
            "the time is neither seconds up to 9e9 nor a date such as `2026-05-01T12:00:00Z`",
        )?;
        self.0 = Some((stamp, self.0.map_or_else(|| is_live(stamp), |last| last.1)));
        Ok(stamp)
    }
}
