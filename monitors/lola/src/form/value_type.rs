use std::fmt;

use simwatch_expr::{Arithmetic, Labels, Operation, Unary, Word};
use simwatch_monitors::SummaryValue;
use simwatch_payloads::signals::SignalType;

/// The type of a stream or of one field of it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct ValueType {
    pub(crate) signal: SignalType,
    pub(crate) width: Width,
}

/// How much less a type holds than a word does.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Width {
    Full,
    Integer { bits: u32, is_signed: bool },
    Single,
    Fixed { bits: u32, fraction: u32, is_signed: bool },
}

impl From<SignalType> for ValueType {
    fn from(signal: SignalType) -> Self {
        Self { signal, width: Width::Full }
    }
}

impl ValueType {
    /// The operations, with their second and third operands, that bring a word into this type.
    /// They give no value for one that is out of range.
    pub(crate) fn narrowing(self) -> Vec<(Operation, [Word; 2])> {
        let range = |bits: u32, is_signed: bool| {
            let above = 1_i128 << (bits - u32::from(is_signed));
            [if is_signed { -above } else { 0 }, above - 1]
        };
        match self.width {
            Width::Full => Vec::new(),
            Width::Integer { bits, is_signed } => {
                let ends = range(bits, is_signed).map(|end| end.min(i64::MAX.into()) as i64);
                vec![(Operation::IntWithin, ends.map(|end| Some(end).into()))]
            }
            Width::Single => vec![(Operation::ToSingle, [Word::default(); 2])],
            Width::Fixed { bits, fraction, is_signed } => {
                let scale = [Word::from((1_u64 << fraction) as f64); 2];
                vec![
                    (Operation::Float(Arithmetic::Multiply), scale),
                    (Operation::FloatUnary(Unary::Round), scale),
                    (Operation::FloatWithin, range(bits, is_signed).map(|end| (end as f64).into())),
                    (Operation::Float(Arithmetic::Divide), scale),
                ]
            }
        }
    }

    /// `word` after the operations of [`Self::narrowing`].
    #[inline]
    pub(crate) fn narrowed(narrowing: &[(Operation, [Word; 2])], word: Word) -> Word {
        narrowing.iter().fold(word, |word, (operation, [b, c])| operation.apply([word, *b, *c]))
    }

    pub(crate) fn value(self, word: Word, labels: &Labels) -> SummaryValue {
        match self.signal {
            // By way of its digits, so that 0.1 in 32 bits reads as 0.1.
            SignalType::Float if self.width == Width::Single => {
                (word.float() as f32).to_string().parse::<f64>().ok().into()
            }
            SignalType::Float => word.float().into(),
            SignalType::Int => word.int().into(),
            SignalType::Bool => word.bool().into(),
            SignalType::Text => word.int().and_then(|label| labels.text(label as u32)).into(),
        }
    }

    /// As messages show it, with every digit.
    pub(crate) fn show(self, word: Word, labels: &Labels) -> String {
        match self.value(word, labels) {
            SummaryValue::Float(value) => value.to_string(),
            other => other.to_string(),
        }
    }
}

impl fmt::Display for ValueType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = |is_signed| if is_signed { "" } else { "U" };
        match self.width {
            Width::Full => self.signal.fmt(f),
            Width::Integer { bits, is_signed } => write!(f, "{}Int{bits}", sign(is_signed)),
            Width::Single => f.write_str("Float32"),
            Width::Fixed { bits, fraction, is_signed } => {
                write!(f, "{}Fixed{bits}_{fraction}", sign(is_signed))
            }
        }
    }
}
