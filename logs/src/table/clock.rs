//! Which column of a table is its time, and what that column's values mean.

use std::ops::Range;

use simwatch_diagnostics::{Diagnostic, suggest};
use simwatch_payloads::{
    Time,
    signals::{SignalType, TimeBase, Value},
};

use super::{
    dates::DateFormat,
    time_names::{self, Likelihood},
};
use crate::{
    ReadOptions, Result, Signal,
    catalog::{Catalog, Stream},
    literal::{self, DecimalMark},
    note::{Note, Notes, Place, quoted},
    stream::{Rows, UNPLACED},
};

/// A column, as its first rows show it.
pub(super) struct Preview<'a> {
    pub(super) signal: Signal,
    /// Leaves out empty cells. Text may spell a number.
    pub(super) values: Vec<Value<'a>>,
    /// Whether the format itself says that these are nanoseconds since 1970.
    pub(super) is_timestamp: bool,
}

impl Preview<'_> {
    fn numbers(&self, mark: DecimalMark) -> Vec<f64> {
        self.values.iter().filter_map(|value| number(*value, mark)).collect()
    }

    fn date_format(&self, options: &ReadOptions) -> Result<Option<DateFormat>> {
        let texts = self.values.iter().filter_map(|value| match value {
            Value::Text(text) => Some(*text),
            _ => None,
        });
        let texts: Vec<&str> = texts.collect();
        let given = options.date_format.as_deref().map(DateFormat::given);
        match given.filter(|given| texts.iter().take(3).any(|text| given.nanos(text).is_some())) {
            None if self.signal.signal_type == SignalType::Text => DateFormat::detect(&texts),
            given => Ok(given),
        }
    }

    fn has_dates(&self, options: &ReadOptions) -> bool {
        self.is_timestamp || self.date_format(options) != Ok(None)
    }

    fn likelihood(
        &self,
        is_first: bool,
        options: &ReadOptions,
        mark: DecimalMark,
    ) -> Option<Likelihood> {
        let rises = || match &self.numbers(mark)[..] {
            [] | [_] => is_first,
            all => {
                all.windows(2).filter(|t| t[1] < t[0]).count() * 20 < all.len()
                    && all[0] < all[all.len() - 1]
            }
        };
        // A date that never changes says when the log was made.
        let varies =
            self.values.len() < 2 || self.values.iter().any(|value| *value != self.values[0]);
        match time_names::likelihood(&self.signal.name) {
            Some(Likelihood::Named) => Some(Likelihood::Named),
            Some(Likelihood::Abbreviated) if rises() => Some(Likelihood::Abbreviated),
            _ if varies && self.has_dates(options) => Some(Likelihood::Dated),
            Some(Likelihood::Abbreviated) => Some(Likelihood::Doubtful),
            mentioned => mentioned.filter(|_| rises()),
        }
    }
}

fn number(value: Value<'_>, mark: DecimalMark) -> Option<f64> {
    let value = if let Value::Text(text) = value { literal::parse(text, mark) } else { value };
    value.as_f64().filter(|number| number.is_finite() && !matches!(value, Value::Bool(_)))
}

/// Gives each row of a table its time.
pub(super) struct Clock {
    /// The time column, if there is one.
    pub(super) column: Option<usize>,
    /// The column that has the day, where `column` has only the time of day.
    pub(super) date_column: Option<usize>,
    kind: Kind,
    /// Ticks per unit of the column.
    scale: i64,
    /// For times of epoch size: the floats that are as precise as the first time, and their grid.
    usual_grid: Option<(Range<f64>, TimeBase)>,
    mark: DecimalMark,
}

enum Kind {
    RowNumber(i64),
    /// `is_exact` says that long fractions are real digits, and not a float's rounding error.
    Number {
        is_exact: bool,
    },
    Dates {
        time: DateFormat,
        day: Option<DateFormat>,
    },
}

impl Clock {
    /// Chooses the time column, and lists the table's signals.
    pub(super) fn choose(
        format: &'static str,
        columns: Vec<Preview<'_>>,
        options: &ReadOptions,
        mark: DecimalMark,
    ) -> Result<(Self, Catalog)> {
        if options.time_unit.is_some_and(|unit| unit <= Time::ZERO) {
            return Err(
                Diagnostic::new("the time unit must be above zero").hint("write `ms` or `10ms`")
            );
        }
        let column = choose_column(&columns, options, mark)?;
        let mut clock = Self {
            column,
            date_column: None,
            kind: Kind::RowNumber(0),
            scale: 1,
            usual_grid: None,
            mark,
        };
        let (unit, numbers, origin) = match column.map(|column| &columns[column]) {
            None => (options.time_unit, Vec::new(), "the row number".to_owned()),
            Some(preview) => {
                let unit = clock.interpret(preview, &columns, options)?;
                let day =
                    clock.date_column.map(|day| format!("`{}` with ", columns[day].signal.name));
                let name = format!("column {}`{}`", day.unwrap_or_default(), preview.signal.name);
                (unit, preview.numbers(mark), name)
            }
        };
        let base = unit.map_or_else(|| base_for(&numbers), |_| TimeBase::NANOSECONDS);
        clock.scale = unit.map_or(base.ticks_per_unit() as i64, Time::as_nanos);
        let is_dated = clock.is_dated() || column.is_some_and(|at| columns[at].is_timestamp);
        let origin = match unit {
            Some(_) if is_dated => format!("{origin}, as dates and times of day"),
            Some(unit) => format!("{origin}, in {}", unit_name(unit)),
            None if column.is_some() => format!("{origin}, whose unit is not known"),
            None => origin,
        };
        let time_hint = match (column, unit) {
            (None, _) if options.time.is_none() => Some("`--time NAME` names a time column"),
            (Some(_), None) if looks_like_spreadsheet_days(&numbers) => {
                Some("if these are a spreadsheet's serial dates, write `--time-unit 24h`")
            }
            (Some(_), None) => Some("bounds count in that unit; `--time-unit` states it"),
            _ => None,
        };

        let mut signals: Vec<Signal> = columns.into_iter().map(|column| column.signal).collect();
        if let Some(signal) = column.map(|column| &mut signals[column]) {
            signal.is_time = true;
            if is_dated {
                (signal.signal_type, signal.unit) = (SignalType::Float, Some("s".to_owned()));
            }
        }
        let streams = vec![Stream { name: String::new(), signals }];
        Ok((
            clock,
            Catalog {
                time_base: base,
                time_hint,
                is_table: true,
                mark,
                ..Catalog::new(format, &origin, streams)
            },
        ))
    }

    /// Settles whether the time column has numbers or dates, and returns its unit.
    fn interpret(
        &mut self,
        preview: &Preview<'_>,
        columns: &[Preview<'_>],
        options: &ReadOptions,
    ) -> Result<Option<Time>> {
        let Signal { name, unit, .. } = &preview.signal;
        if let Some(time) = preview.date_format(options)? {
            let mut day = None;
            for (at, other) in columns.iter().enumerate().filter(|_| time == DateFormat::TimeOfDay)
            {
                if day.is_none() && other.signal.name.to_lowercase().starts_with("dat") {
                    day = other.date_format(options)?.filter(|day| *day != DateFormat::TimeOfDay);
                    self.date_column = day.as_ref().map(|_| at);
                }
            }
            self.kind = Kind::Dates { time, day };
            return Ok(Some(Time::nanos(1)));
        }
        if let (Some(first), []) = (preview.values.first(), &preview.numbers(self.mark)[..]) {
            let first = quoted(&first.to_string());
            return Err(Diagnostic::new(format!(
                "{first} in the time column `{name}` is not a time"
            ))
            .hint("give the spelling of dates, as in `--date-format '%d/%m/%Y %H:%M'`")
            .hint("or name another column with `--time NAME`, or use `--time row`"));
        }
        let is_exact = preview.values.iter().any(outdoes_floats);
        self.kind = Kind::Number { is_exact };
        let first = preview.values.first().and_then(|value| number(*value, self.mark));
        self.usual_grid =
            first.filter(|first| !is_exact && (1.0..4e15).contains(first)).map(|first| {
                let least = f64::from_bits(first.to_bits() & f64::INFINITY.to_bits());
                (least..2.0 * least, TimeBase::for_floats_up_to(first))
            });
        if preview.is_timestamp {
            return Ok(Some(Time::nanos(1)));
        }
        let stated = || unit.as_deref().and_then(time_names::unit).or(time_names::unit(name));
        Ok(options.time_unit.or_else(stated))
    }

    /// Whether the time column is text that spells dates. As a signal it then gives seconds.
    pub(super) fn is_dated(&self) -> bool {
        matches!(self.kind, Kind::Dates { .. })
    }

    /// The time for a number in the time column, if a float is precise enough to give it.
    #[inline]
    pub(super) fn quick_ticks(&self, number: f64) -> Option<i64> {
        let ticks = number * self.scale as f64;
        if ticks.abs() < (1_u64 << 51) as f64 {
            return Some((ticks + 0.5_f64.copysign(ticks)) as i64);
        }
        let (_, grid) = self.usual_grid.as_ref().filter(|usual| usual.0.contains(&number))?;
        self.snap_to(*grid, number)
    }

    /// Starts a row with these values in the time and date columns, and returns its time.
    /// `None` means that it has none and is no row, as a line of totals is not.
    pub(super) fn begin_row(
        &mut self,
        (time, day): (Option<Value<'_>>, Option<Value<'_>>),
        rows: &mut Rows,
        place: Place,
        notes: &mut Notes,
    ) -> Option<i64> {
        if let Some(ticks) = self.ticks(time, day) {
            rows.begin(ticks, place, notes);
            return Some(ticks);
        }
        let is_wild = !self.is_dated() && time.and_then(|time| number(time, self.mark)).is_some();
        notes.tally(("no time", is_wild.into()), place, || {
            let text = time.map(|time| time.to_string()).unwrap_or_default();
            let skipped = |what: String| Note::loss(format!("{what}; the row is not checked"));
            if is_wild {
                skipped(format!("the time {} is far beyond the rows around it", quoted(&text)))
                    .hint("if it is right, state the column's unit with `--time-unit`")
            } else if literal::is_null(&text) {
                skipped("there is no time".to_owned())
            } else {
                skipped(format!("{} is not a time", quoted(&text)))
                    .hint("remove totals, footers and repeated headers")
            }
        });
        is_wild.then(|| {
            rows.begin_unplaced();
            UNPLACED
        })
    }

    fn ticks(&mut self, time: Option<Value<'_>>, day: Option<Value<'_>>) -> Option<i64> {
        match (&mut self.kind, time) {
            (Kind::RowNumber(next), _) => {
                std::mem::replace(next, *next + 1).checked_mul(self.scale)
            }
            (Kind::Dates { time, day: format }, Some(Value::Text(text))) => {
                let midnight = match (format, day) {
                    (None, _) => 0,
                    (Some(format), Some(Value::Text(day))) => format.nanos(day)?,
                    _ => return None,
                };
                midnight.checked_add(time.nanos(text)?)
            }
            (Kind::Number { .. }, Some(Value::Int(count))) => count.checked_mul(self.scale),
            (Kind::Number { .. }, Some(Value::Float(number))) => self.snap(number),
            (&mut Kind::Number { is_exact }, Some(Value::Text(text))) => {
                let is_short = text.len() <= f64::DIGITS as usize + 1 || !text.contains(['.', ',']);
                let exact = |text: &str| literal::scale_decimal(text.as_bytes(), self.scale);
                let as_written = || match self.mark {
                    DecimalMark::Point => exact(text),
                    mark => exact(&literal::plain_spelling(text, mark)?),
                };
                let ticks = (is_exact || is_short).then(as_written).flatten();
                ticks.or_else(|| self.snap(number(Value::Text(text), self.mark)?))
            }
            _ => None,
        }
    }

    /// Rounds away what lies beyond a float's precision, so that even steps stay even.
    fn snap(&self, number: f64) -> Option<i64> {
        self.quick_ticks(number)
            .or_else(|| self.snap_to(TimeBase::for_floats_up_to(number), number))
    }

    fn snap_to(&self, grid: TimeBase, number: f64) -> Option<i64> {
        let whole = (number.abs() < i64::MAX as f64).then_some(number as i64)?;
        let part =
            grid.ticks(number - whole as f64) as f64 * self.scale as f64 / grid.ticks_per_unit();
        whole.checked_mul(self.scale)?.checked_add((part + 0.5_f64.copysign(part)) as i64)
    }
}

/// Which column of a table in memory is its time, and in what unit if its name says so. The rules
/// are those for a file. Each column is its name, its first values, and whether they are dates.
pub fn time_column(
    columns: &[(String, Vec<f64>, bool)],
    wanted: Option<&str>,
) -> Result<Option<(usize, Option<Time>)>> {
    let previews = columns.iter().map(|(name, values, is_timestamp)| Preview {
        signal: Signal::new(name, SignalType::Float),
        values: values.iter().copied().map(Value::Float).collect(),
        is_timestamp: *is_timestamp,
    });
    let options = ReadOptions { time: wanted.map(String::from), ..ReadOptions::default() };
    let chosen = choose_column(&previews.collect::<Vec<_>>(), &options, DecimalMark::Point)?;
    Ok(chosen.map(|column| (column, time_names::unit(&columns[column].0))))
}

fn choose_column(
    columns: &[Preview<'_>],
    options: &ReadOptions,
    mark: DecimalMark,
) -> Result<Option<usize>> {
    let names = || columns.iter().map(|column| &column.signal.name);
    let Some(wanted) = options.time.as_deref() else {
        let rank = |at: usize| Some((columns[at].likelihood(at == 0, options, mark)?, at));
        return Ok((0..columns.len()).filter_map(rank).min().map(|ranked| ranked.1));
    };
    match names().position(|name| name == wanted) {
        None if wanted != "row" => {
            Err(Diagnostic::new(format!("there is no time column `{wanted}`"))
                .hint(suggest(wanted, names()))
                .hint("`--time row` uses the row number"))
        }
        found => Ok(found),
    }
}

/// Ticks as fine as leave room for a billion rows like the first ones.
fn base_for(times: &[f64]) -> TimeBase {
    let median = |mut values: Vec<f64>| {
        values.sort_by(f64::total_cmp);
        values.get(values.len().saturating_sub(1) / 2).copied()
    };
    let steps = times.windows(2).map(|pair| (pair[1] - pair[0]).abs()).filter(|step| *step > 0.0);
    let step = median(steps.collect()).unwrap_or(1.0);
    let size = median(times.iter().map(|time| time.abs()).collect()).unwrap_or(0.0);
    let room = (i64::MAX as f64 / (2.0 * size).max(1e9 * step)).log10().floor();
    let wanted = (3.0 - step.log10().floor()).max(9.0);
    TimeBase::unitless(room.min(wanted).clamp(0.0, 18.0) as i32)
}

/// Whether `value` is a decimal that no float prints as, such as a stamp with real nanoseconds.
fn outdoes_floats(value: &Value<'_>) -> bool {
    let Value::Text(text) = value else { return false };
    let (Some((_, fraction)), Ok(float)) = (text.split_once('.'), text.parse::<f64>()) else {
        return false;
    };
    fraction.len() <= 18
        && !fraction.contains(['e', 'E'])
        && format!("{float:.*}", fraction.len()) != *text
}

/// Days since 1900 that fall in the years 2000 to 2099, with a time of day.
fn looks_like_spreadsheet_days(times: &[f64]) -> bool {
    times.iter().all(|day| (36_526.0..73_051.0).contains(day))
        && times.iter().any(|day| day.fract() != 0.0)
}

fn unit_name(unit: Time) -> String {
    match unit.as_nanos() {
        1 => "nanoseconds".to_owned(),
        1_000 => "microseconds".to_owned(),
        1_000_000 => "milliseconds".to_owned(),
        1_000_000_000 => "seconds".to_owned(),
        _ => format!("steps of {unit}"),
    }
}
