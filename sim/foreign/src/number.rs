use simwatch_payloads::{Field, FieldKind, Time};

/// A value on its way between a signal and foreign code. Whole numbers keep all their digits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Number {
    Float(f64),
    Int(i64),
}

impl Number {
    /// A field's value. A time is in seconds, and a variant is its position.
    #[inline]
    pub(crate) fn from_bits(kind: FieldKind, bits: u64) -> Self {
        match kind {
            FieldKind::Float => Self::Float(f64::from_bits(bits)),
            FieldKind::Time => Self::Float(Time::from_bits(bits).as_secs_f64()),
            FieldKind::Bool | FieldKind::Int | FieldKind::Enum(_) => Self::Int(bits.cast_signed()),
        }
    }

    /// The nearest value of a field, or `None` if it has none.
    #[inline]
    pub(crate) fn to_bits(self, kind: FieldKind) -> Option<u64> {
        match kind {
            // NaN has many bit patterns, and each would count as a change.
            FieldKind::Float if self.is_nan() => Some(f64::NAN.to_bits()),
            FieldKind::Float => Some(Field::to_bits(self.float())),
            _ if self.is_nan() => None,
            FieldKind::Time => Some(Time::from_secs_f64(self.float()).to_bits()),
            FieldKind::Bool => Some((self.int() != 0).into()),
            FieldKind::Int => Some(self.int().cast_unsigned()),
            FieldKind::Enum(names) => {
                Some(self.int().cast_unsigned()).filter(|bits| *bits < names.len() as u64)
            }
        }
    }

    #[inline]
    pub(crate) fn float(self) -> f64 {
        match self {
            Self::Float(value) => value,
            Self::Int(value) => value as f64,
        }
    }

    #[inline]
    pub(crate) fn int(self) -> i64 {
        match self {
            Self::Float(value) => value.round() as i64,
            Self::Int(value) => value,
        }
    }

    #[inline]
    pub(crate) fn is_nan(self) -> bool {
        matches!(self, Self::Float(value) if value.is_nan())
    }
}
