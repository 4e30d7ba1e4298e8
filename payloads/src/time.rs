use std::{
    fmt,
    ops::{Add, AddAssign, Mul, Sub},
    str::FromStr,
};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use simwatch_diagnostics::Diagnostic;

const SECOND: i64 = 1_000_000_000;
const UNITS: [(&str, i64); 8] = [
    ("ns", 1),
    ("us", 1_000),
    ("µs", 1_000),
    ("ms", 1_000_000),
    ("s", SECOND),
    ("m", 60 * SECOND),
    ("min", 60 * SECOND),
    ("h", 3600 * SECOND),
];

/// An instant or a length of time, in whole nanoseconds. Arithmetic saturates at about 292 years.
///
/// As text it is a number and a unit (`h`, `min` or `m`, `s`, `ms`, `us`, `ns`) in any case:
///
/// ```
/// # use simwatch_payloads::Time;
/// assert_eq!("1.5s".parse(), Ok(Time::millis(1500)));
/// assert_eq!(Time::millis(1500).to_string(), "1.5s");
/// ```
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(i64);

impl Time {
    /// The start of a run, or no time at all.
    pub const ZERO: Self = Self(0);
    /// Later than anything that happens.
    pub const FOREVER: Self = Self(i64::MAX);

    /// That many nanoseconds.
    pub const fn nanos(nanos: i64) -> Self {
        Self(nanos)
    }

    /// That many microseconds.
    pub const fn micros(micros: i64) -> Self {
        Self(micros.saturating_mul(1_000))
    }

    /// That many milliseconds.
    pub const fn millis(millis: i64) -> Self {
        Self(millis.saturating_mul(1_000_000))
    }

    /// That many seconds.
    pub const fn secs(seconds: i64) -> Self {
        Self(seconds.saturating_mul(SECOND))
    }

    /// The nearest whole number of nanoseconds.
    pub fn from_secs_f64(seconds: f64) -> Self {
        Self((seconds * 1e9).round() as i64)
    }

    /// In nanoseconds.
    pub const fn as_nanos(self) -> i64 {
        self.0
    }

    /// In seconds.
    pub fn as_secs_f64(self) -> f64 {
        self.0 as f64 / 1e9
    }

    /// The first multiple of `period` that is not before `self`.
    #[must_use]
    pub fn round_up_to(self, period: Self) -> Self {
        match self.0.rem_euclid(period.0) {
            0 => self,
            past => self + Self(period.0 - past),
        }
    }
}

impl Add for Time {
    type Output = Self;
    #[inline]
    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl AddAssign for Time {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sub for Time {
    type Output = Self;
    #[inline]
    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl Mul<i64> for Time {
    type Output = Self;
    #[inline]
    fn mul(self, factor: i64) -> Self {
        Self(self.0.saturating_mul(factor))
    }
}

impl FromStr for Time {
    type Err = Diagnostic;

    /// Parses exactly, with no float in between. Digits finer than a nanosecond are cut off.
    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        let lower = text.trim().to_lowercase();
        match lower.as_str() {
            "zero" => return Ok(Self::ZERO),
            "forever" | "infinite" => return Ok(Self::FOREVER),
            _ => {}
        }
        let number_end = lower.find(|c: char| !c.is_ascii_digit() && c != '.');
        let (number, unit) = lower.split_at(number_end.unwrap_or(lower.len()));
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let malformed = || {
            Diagnostic::new(format!("`{text}` is not a time"))
                .hint("write a number that is not negative and a unit, as in `90s`, `1.5s` or `200ms`; the units are h, min, s, ms, us and ns")
        };
        if whole.len() + fraction.len() == 0 || fraction.contains('.') {
            return Err(malformed());
        }
        if unit.is_empty() {
            return Err(Diagnostic::new(format!("the time `{text}` has no unit"))
                .hint(format!("write `{number}s` for seconds or `{number}ms` for milliseconds")));
        }
        let (_, scale) = UNITS.iter().find(|u| u.0 == unit.trim_start()).ok_or_else(malformed)?;
        let digit = |byte: u8| i64::from(byte - b'0');
        let part = fraction.bytes().rev().fold(0, |rest, byte| (digit(byte) * scale + rest) / 10);
        whole
            .bytes()
            .try_fold(0_i64, |sum, byte| sum.checked_mul(10)?.checked_add(digit(byte)))
            .and_then(|count| count.checked_mul(*scale)?.checked_add(part))
            .map(Self)
            .ok_or_else(|| {
                Diagnostic::new(format!("the time `{text}` is too large"))
                    .hint("times go up to 292 years")
            })
    }
}

/// Exact seconds with no trailing zeros, or as many decimals as the precision asks for.
impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if *self == Self::FOREVER {
            return f.pad_integral(true, "", "forever");
        }
        let (nanos, second) = (self.0.unsigned_abs(), SECOND.unsigned_abs());
        let fraction = format!("{:09}", nanos % second);
        let fraction = match f.precision() {
            Some(decimals) => &fraction[..decimals.min(9)],
            None => fraction.trim_end_matches('0'),
        };
        let point = if fraction.is_empty() { "" } else { "." };
        f.pad_integral(self.0 >= 0, "", &format!("{}{point}{fraction}s", nanos / second))
    }
}

impl fmt::Debug for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match serializer.is_human_readable() {
            true => serializer.collect_str(self),
            false => serializer.serialize_i64(self.0),
        }
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Text;
        impl de::Visitor<'_> for Text {
            type Value = Time;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a time with its unit in quotes, such as \"1.5s\" or \"200ms\"")
            }

            // Serde carries only text, so the hint travels on a line of its own.
            fn visit_str<E: de::Error>(self, text: &str) -> Result<Time, E> {
                text.parse().map_err(|error: Diagnostic| {
                    E::custom(format!("{}\n{}", error.message(), error.hints().join("\n")))
                })
            }
        }
        match deserializer.is_human_readable() {
            true => deserializer.deserialize_any(Text),
            false => i64::deserialize(deserializer).map(Self),
        }
    }
}
