//! From a frame's bits to a signal's value.

use std::ops::RangeInclusive;

use simwatch_payloads::signals::{SignalType, Value};

use super::syntax::Frame;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Encoding {
    Unsigned,
    Signed,
    Float,
}

/// `raw * factor + offset`.
#[derive(Clone, Copy)]
pub(super) enum Scale {
    Whole {
        factor: i64,
        offset: i64,
    },
    /// Whole numbers over a power of ten, so that 3 steps of 0.1 are 0.3 and not a hair more.
    Fraction {
        factor: f64,
        offset: f64,
        divisor: f64,
    },
}

impl Scale {
    pub(super) fn new(factor: f64, offset: f64, encoding: Encoding) -> Self {
        let scaled = |divisor: f64| [factor, offset].map(|number| (number * divisor).round());
        let is_exact = |divisor: &f64| {
            scaled(*divisor).map(|whole| whole / divisor) == [factor, offset]
                && scaled(*divisor).iter().all(|whole| whole.abs() < 1e15)
        };
        let divisor = (0..=12).map(|decimals| 10_f64.powi(decimals)).find(is_exact);
        match divisor
            .filter(|_| encoding != Encoding::Float)
            .map(|divisor| (divisor, scaled(divisor)))
        {
            Some((1.0, _)) => Self::Whole { factor: factor as i64, offset: offset as i64 },
            Some((divisor, [factor, offset])) => Self::Fraction { factor, offset, divisor },
            None => Self::Fraction { factor, offset, divisor: 1.0 },
        }
    }
}

/// One signal of a message.
pub(super) struct Decoder {
    /// The first bit, counted from the most significant of byte 0 if big-endian, else the least.
    pub(super) first_bit: usize,
    /// From 1 to 64.
    pub(super) bits: usize,
    pub(super) is_big_endian: bool,
    pub(super) encoding: Encoding,
    pub(super) scale: Scale,
    /// The signal that switches this one on, and the values at which it does.
    pub(super) multiplexer: Option<(usize, Vec<RangeInclusive<u64>>)>,
    /// Raw values from here up are J1939's codes for an error and for not available.
    pub(super) unavailable_from: Option<u64>,
    pub(super) labels: Vec<(i64, String)>,
}

impl Decoder {
    pub(super) fn signal_type(&self) -> SignalType {
        match self.scale {
            Scale::Whole { .. } => SignalType::Int,
            Scale::Fraction { .. } => SignalType::Float,
        }
    }

    /// The signal's bits, if `frame` is long enough and its multiplexers select the signal.
    #[inline]
    pub(super) fn raw(&self, frame: &Frame<'_>, siblings: &[Self]) -> Option<u64> {
        let mut switched = self;
        // The bound ends a cycle of multiplexers.
        for _ in siblings {
            let Some((switch, values)) = &switched.multiplexer else { return self.extract(frame) };
            switched = &siblings[*switch];
            let value = switched.extract(frame)?;
            values.iter().find(|range| range.contains(&value))?;
        }
        None
    }

    #[inline]
    fn extract(&self, frame: &Frame<'_>) -> Option<u64> {
        if self.first_bit + self.bits > frame.length * 8 {
            return None;
        }
        let (bytes, skipped) =
            (*frame.data[self.first_bit / 8..].first_chunk()?, self.first_bit % 8);
        let at_top = match self.is_big_endian {
            true => u128::from_be_bytes(bytes) << skipped,
            false => u128::from_le_bytes(bytes) << (128 - self.bits - skipped),
        };
        Some((at_top >> (128 - self.bits)) as u64)
    }

    #[inline]
    fn integer(&self, raw: u64) -> i128 {
        match self.encoding {
            Encoding::Signed => ((raw << (64 - self.bits)) as i64 >> (64 - self.bits)).into(),
            Encoding::Unsigned | Encoding::Float => raw.into(),
        }
    }

    #[inline]
    pub(super) fn value(&self, raw: u64) -> Value<'static> {
        match self.scale {
            Scale::Whole { factor, offset } => {
                let scaled = self.integer(raw) * i128::from(factor) + i128::from(offset);
                Value::Int(scaled.clamp(i64::MIN.into(), i64::MAX.into()) as i64)
            }
            Scale::Fraction { factor, offset, divisor } => {
                let number = match self.encoding {
                    Encoding::Float if self.bits == 32 => f32::from_bits(raw as u32).into(),
                    Encoding::Float => f64::from_bits(raw),
                    Encoding::Signed => self.integer(raw) as i64 as f64,
                    Encoding::Unsigned => raw as f64,
                };
                Value::Float((number * factor + offset) / divisor)
            }
        }
    }

    /// The name of the value, or the value itself if the DBC gives it none.
    pub(super) fn label(&self, raw: u64) -> Value<'_> {
        let named = self.labels.iter().find(|label| i128::from(label.0) == self.integer(raw));
        named.map_or_else(|| self.value(raw), |label| Value::Text(&label.1))
    }
}
