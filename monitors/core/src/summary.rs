use std::fmt;

use serde::{Deserialize, Serialize};
use simwatch_payloads::Time;

/// Named, typed values for a report, in the order in which they were added.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary(Vec<(String, SummaryValue)>);

impl Summary {
    /// Adds a value, or replaces the one of that name.
    pub fn add(&mut self, name: impl Into<String>, value: impl Into<SummaryValue>) {
        let (name, value) = (name.into(), value.into());
        match self.0.iter_mut().find(|entry| entry.0 == name) {
            Some(entry) => entry.1 = value,
            None => self.0.push((name, value)),
        }
    }

    /// The value of that name.
    pub fn get(&self, name: &str) -> Option<&SummaryValue> {
        self.iter().find(|entry| entry.0 == name).map(|entry| entry.1)
    }

    /// The value of that name as a number, if it is one. Times are in seconds.
    pub fn number(&self, name: &str) -> Option<f64> {
        self.get(name)?.as_number()
    }

    /// Each name and value.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &SummaryValue)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value))
    }
}

/// As in `stops 158, longest_wait 41.2s`.
impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, (name, value)) in self.iter().enumerate() {
            write!(f, "{}{name} {value}", if index == 0 { "" } else { ", " })?;
        }
        Ok(())
    }
}

/// One value of a [`Summary`]. The usual Rust types convert into it, and so do their `Option`s.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the variants are their types")]
pub enum SummaryValue {
    /// There is nothing to report, such as the mean of no samples.
    None,
    Bool(bool),
    Int(i64),
    Float(f64),
    Time(Time),
    Text(String),
}

impl SummaryValue {
    /// The value as a number, if it is one. Times are in seconds.
    pub fn as_number(&self) -> Option<f64> {
        match *self {
            Self::Int(value) => Some(value as f64),
            Self::Float(value) => Some(value),
            Self::Time(value) => Some(value.as_secs_f64()),
            Self::None | Self::Bool(_) | Self::Text(_) => None,
        }
    }
}

macro_rules! conversions {
    ($($($type:ty),+ => |$value:ident| $converted:expr;)+) => {$($(
        impl From<$type> for SummaryValue {
            fn from($value: $type) -> Self {
                $converted
            }
        }
    )+)+};
}

conversions! {
    bool => |value| Self::Bool(value);
    i64 => |value| Self::Int(value);
    u8, u16, u32, i8, i16, i32 => |value| Self::Int(value.into());
    u64, usize => |value| i64::try_from(value).map_or(Self::Float(value as f64), Self::Int);
    f64 => |value| Self::Float(value);
    f32 => |value| Self::Float(value.into());
    Time => |value| Self::Time(value);
    String => |value| Self::Text(value);
    &str => |value| Self::Text(value.into());
}

impl<T: Into<SummaryValue>> From<Option<T>> for SummaryValue {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::None, Into::into)
    }
}

impl fmt::Display for SummaryValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => f.write_str("n/a"),
            Self::Bool(value) => write!(f, "{value}"),
            Self::Int(value) => write!(f, "{value}"),
            Self::Float(value) if *value == 0.0 || (0.01..1e12).contains(&value.abs()) => {
                write!(f, "{}", (value * 1e3).round() / 1e3)
            }
            Self::Float(value) => write!(f, "{value:.3e}"),
            Self::Time(value) => write!(f, "{value:.3}"),
            Self::Text(value) => f.write_str(value),
        }
    }
}
