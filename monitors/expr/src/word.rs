use std::collections::BTreeMap;

use bytemuck::{Pod, Zeroable};
use simwatch_payloads::signals::SignalType;

/// A value of any type in 64 bits. The type is known from the program, not stored.
///
/// "No value" travels in the word itself, as NaN for a float and as `i64::MIN` for the other
/// types. Every operator is therefore total: a column needs no side mask, and a fault in the
/// branch of an `if` that is not taken does no harm.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub struct Word(i64);

impl Word {
    const NONE: Self = Self(i64::MIN);

    /// No value, for that type.
    pub fn missing(of: SignalType) -> Self {
        if of == SignalType::Float { f64::NAN.into() } else { Self::NONE }
    }

    /// Whether a word of that type holds no value.
    pub fn is_missing(self, of: SignalType) -> bool {
        if of == SignalType::Float { self.float().is_nan() } else { self == Self::NONE }
    }

    /// Read as a float.
    #[inline]
    pub fn float(self) -> f64 {
        bytemuck::cast(self)
    }

    /// Read as an integer, or as the number of a label.
    #[inline]
    pub fn int(self) -> Option<i64> {
        (self != Self::NONE).then_some(self.0)
    }

    /// Read as a truth value.
    #[inline]
    pub fn bool(self) -> Option<bool> {
        self.int().map(|value| value != 0)
    }

    /// Floats as words, with nothing copied.
    pub fn from_floats(floats: &[f64]) -> &[Self] {
        bytemuck::cast_slice(floats)
    }

    /// Words as floats, with nothing copied.
    pub fn as_floats(words: &[Self]) -> &[f64] {
        bytemuck::cast_slice(words)
    }
}

impl From<f64> for Word {
    #[inline]
    fn from(value: f64) -> Self {
        bytemuck::cast(value)
    }
}

impl From<Option<i64>> for Word {
    #[inline]
    fn from(value: Option<i64>) -> Self {
        value.map_or(Self::NONE, Self)
    }
}

impl From<Option<bool>> for Word {
    #[inline]
    fn from(value: Option<bool>) -> Self {
        value.map(i64::from).into()
    }
}

/// Numbers for texts, so that enums from any source compare by name.
#[derive(Clone, Debug, Default)]
pub struct Labels {
    numbers: BTreeMap<String, u32>,
    texts: Vec<String>,
}

impl Labels {
    /// The number of `text`, a new one if it has none yet.
    pub fn number(&mut self, text: &str) -> u32 {
        if let Some(number) = self.numbers.get(text) {
            return *number;
        }
        let number = self.texts.len() as u32;
        self.numbers.insert(text.to_owned(), number);
        self.texts.push(text.to_owned());
        number
    }

    /// The text that was given that number.
    pub fn text(&self, number: u32) -> Option<&str> {
        self.texts.get(number as usize).map(String::as_str)
    }
}
