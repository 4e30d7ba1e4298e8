//! One value of a line, and what it can be taken for.

use std::{borrow::Cow, fmt};

use serde::{Deserialize, Deserializer, de};
use simwatch_payloads::{
    Time,
    signals::{SignalType, TimeBase, Value},
};

/// Times are whole nanoseconds in 64 bits.
const LAST_SECOND: f64 = 9e9;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Field<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(Cow<'a, str>),
}

impl Field<'_> {
    pub(crate) fn as_value(&self) -> Option<Value<'_>> {
        Some(match self {
            Self::Null => return None,
            Self::Bool(truth) => Value::Bool(*truth),
            Self::Int(number) => Value::Int(*number),
            Self::Float(number) => Value::Float(*number),
            Self::Text(text) => Value::Text(text),
        })
    }

    /// A count of `unit` seconds, snapped as a log's are, or a date and time with its zone.
    pub(crate) fn as_time(&self, unit: f64) -> Option<Time> {
        let seconds: f64 = match self {
            Self::Int(seconds) => *seconds as f64,
            Self::Float(seconds) => *seconds,
            Self::Text(text) => match text.parse::<jiff::Timestamp>() {
                Ok(date) => return date.as_nanosecond().try_into().ok().map(Time::nanos),
                Err(_) => text.parse::<f64>().ok()?,
            },
            _ => return None,
        } * unit;
        // Working out a time base takes longer than the rest of a line, and these two are usual.
        match seconds.abs() {
            ..1e6 => Some(Time::from_secs_f64(seconds)),
            1e9..2e9 => Some(Time::micros((seconds * 1e6).round() as i64)),
            size @ ..LAST_SECOND => {
                let base = TimeBase::for_floats_up_to(size);
                Some(base.time(base.ticks(seconds)))
            }
            _ => None,
        }
    }
}

/// The same value as a number or truth value of type `of`, if that loses nothing. Text is read,
/// because some languages cannot tell it from numbers; Perl's false is the empty text.
pub(crate) fn convert(value: Value<'_>, of: SignalType) -> Option<Value<'static>> {
    match (of, value) {
        (SignalType::Float, Value::Text(text)) => text.parse().ok().map(Value::Float),
        (SignalType::Float, number) => number.as_f64().map(Value::Float),
        (SignalType::Int, Value::Int(number)) => Some(Value::Int(number)),
        (SignalType::Int, Value::Text(text)) => text.parse().ok().map(Value::Int),
        (SignalType::Int, number) => number
            .as_f64()
            .filter(|number| number.fract() == 0.0 && number.abs() < i64::MAX as f64)
            .map(|number| Value::Int(number as i64)),
        (SignalType::Bool, Value::Text(text)) => {
            let is = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
            let truth = is(&["true", "1"]);
            (truth || is(&["false", "0", ""])).then_some(Value::Bool(truth))
        }
        (SignalType::Bool, number) => number
            .as_f64()
            .filter(|number| [0.0, 1.0].contains(number))
            .map(|number| Value::Bool(number == 1.0)),
        (SignalType::Text, _) => None,
    }
}

impl<'de> Deserialize<'de> for Field<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(FieldVisitor)
    }
}

struct FieldVisitor;

impl<'de> de::Visitor<'de> for FieldVisitor {
    type Value = Field<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("text, a number, true, false or null")
    }

    fn visit_unit<E>(self) -> Result<Field<'de>, E> {
        Ok(Field::Null)
    }

    fn visit_bool<E>(self, truth: bool) -> Result<Field<'de>, E> {
        Ok(Field::Bool(truth))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Field<'de>, E> {
        Ok(Field::Int(number))
    }

    /// One that is too large stays text, so that an id loses no digit.
    fn visit_u64<E>(self, number: u64) -> Result<Field<'de>, E> {
        Ok(number.try_into().map_or_else(|_| Field::Text(number.to_string().into()), Field::Int))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Field<'de>, E> {
        Ok(Field::Float(number))
    }

    fn visit_borrowed_str<E>(self, text: &'de str) -> Result<Field<'de>, E> {
        Ok(Field::Text(text.into()))
    }

    fn visit_str<E>(self, text: &str) -> Result<Field<'de>, E> {
        Ok(Field::Text(text.to_owned().into()))
    }
}
