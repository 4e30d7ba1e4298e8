//! What each operator means. Rows, columns and constant folding all call these definitions.

/// An operator or function of one operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each is named after the function that it is")]
pub enum Unary {
    Not,
    Negate,
    Abs,
    Sqrt,
    Exp,
    Ln,
    Log10,
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Floor,
    Ceil,
    Round,
}

impl Unary {
    pub(crate) const FUNCTIONS: [(&str, Self); 15] = [
        ("abs", Self::Abs),
        ("sqrt", Self::Sqrt),
        ("exp", Self::Exp),
        ("ln", Self::Ln),
        ("log", Self::Log10),
        ("log10", Self::Log10),
        ("sin", Self::Sin),
        ("cos", Self::Cos),
        ("tan", Self::Tan),
        ("asin", Self::Asin),
        ("acos", Self::Acos),
        ("atan", Self::Atan),
        ("floor", Self::Floor),
        ("ceil", Self::Ceil),
        ("round", Self::Round),
    ];

    /// On a float. `libm` gives the same bits on every machine. `Not` has no meaning here.
    #[inline(always)]
    pub fn on_float(self, x: f64) -> f64 {
        match self {
            Self::Not => f64::NAN,
            Self::Negate => -x,
            Self::Abs => x.abs(),
            // IEEE 754 fixes the result of a square root, so the instruction is as portable.
            Self::Sqrt => x.sqrt(),
            Self::Exp => libm::exp(x),
            Self::Ln => libm::log(x),
            Self::Log10 => libm::log10(x),
            Self::Sin => libm::sin(x),
            Self::Cos => libm::cos(x),
            Self::Tan => libm::tan(x),
            Self::Asin => libm::asin(x),
            Self::Acos => libm::acos(x),
            Self::Atan => libm::atan(x),
            Self::Floor => libm::floor(x),
            Self::Ceil => libm::ceil(x),
            Self::Round => libm::round(x),
        }
    }
}

/// An operator or function of two operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    /// Numbers to a number.
    Arithmetic(Arithmetic),
    /// Two values of one type to a truth value.
    Comparison(Comparison),
    /// Truth values to a truth value.
    Connective(Connective),
}

/// See [`Binary::Arithmetic`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each is named after the operation that it is")]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Power,
    Min,
    Max,
    Atan2,
}

impl Arithmetic {
    pub(crate) const FUNCTIONS: [(&str, Self); 4] =
        [("min", Self::Min), ("max", Self::Max), ("pow", Self::Power), ("atan2", Self::Atan2)];

    /// On floats. NaN in gives NaN out, and so does division by zero: an infinity would order
    /// like a number, and could pass a requirement.
    #[inline(always)]
    pub fn on_floats(self, a: f64, b: f64) -> f64 {
        match self {
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Multiply => a * b,
            Self::Divide if b == 0.0 => f64::NAN,
            Self::Divide => a / b,
            Self::Remainder => libm::fmod(a, b),
            Self::Power | Self::Min | Self::Max if a.is_nan() || b.is_nan() => f64::NAN,
            Self::Power if b == 2.0 => a * a,
            Self::Power if a == 0.0 && b < 0.0 => f64::NAN,
            Self::Power => libm::pow(a, b),
            Self::Min => a.min(b),
            Self::Max => a.max(b),
            Self::Atan2 => libm::atan2(a, b),
        }
    }

    pub(crate) fn keeps_integers(self) -> bool {
        !matches!(self, Self::Power | Self::Atan2)
    }

    /// `None` on overflow and on division by zero.
    #[inline(always)]
    pub(crate) fn on_integers(self, a: i64, b: i64) -> Option<i64> {
        match self {
            Self::Add => a.checked_add(b),
            Self::Subtract => a.checked_sub(b),
            Self::Multiply => a.checked_mul(b),
            Self::Divide => a.checked_div(b),
            Self::Remainder => a.checked_rem(b),
            Self::Min => Some(a.min(b)),
            Self::Max => Some(a.max(b)),
            Self::Power => a.checked_pow(b.try_into().ok()?),
            Self::Atan2 => None,
        }
    }
}

/// An operator on the bits of integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each is named after the operation that it is")]
pub enum Bitwise {
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
}

impl Bitwise {
    /// `None` if a bit is shifted out on the left, or the distance is not 0 to 63.
    #[inline(always)]
    pub(crate) fn on_integers(self, a: i64, b: i64) -> Option<i64> {
        match self {
            Self::And => Some(a & b),
            Self::Or => Some(a | b),
            Self::Xor => Some(a ^ b),
            Self::ShiftLeft => a.checked_shl(b.try_into().ok()?).filter(|wide| wide >> b == a),
            Self::ShiftRight => a.checked_shr(b.try_into().ok()?),
        }
    }
}

/// See [`Binary::Comparison`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each is named after the relation that it is")]
pub enum Comparison {
    Less,
    AtMost,
    Greater,
    AtLeast,
    Equal,
    Unequal,
}

impl Comparison {
    /// Whether `a` stands in this relation to `b`.
    #[inline(always)]
    pub fn holds<T: PartialOrd>(self, a: T, b: T) -> bool {
        match self {
            Self::Less => a < b,
            Self::AtMost => a <= b,
            Self::Greater => a > b,
            Self::AtLeast => a >= b,
            Self::Equal => a == b,
            Self::Unequal => a != b,
        }
    }

    /// The relation that holds exactly when this one does not.
    #[must_use]
    pub fn negated(self) -> Self {
        match self {
            Self::Less => Self::AtLeast,
            Self::AtMost => Self::Greater,
            Self::Greater => Self::AtMost,
            Self::AtLeast => Self::Less,
            Self::Equal => Self::Unequal,
            Self::Unequal => Self::Equal,
        }
    }

    /// Whether it asks only for sameness, and so suits values with no order.
    pub fn is_equality(self) -> bool {
        matches!(self, Self::Equal | Self::Unequal)
    }
}

/// See [`Binary::Connective`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each is named after the connective that it is")]
pub enum Connective {
    And,
    Or,
    Implies,
    Iff,
    Xor,
}

impl Connective {
    /// Kleene's logic: an unknown side matters only if it could change the answer.
    #[inline(always)]
    pub(crate) fn on_truths(self, a: Option<bool>, b: Option<bool>) -> Option<bool> {
        match (self, a, b) {
            (Self::And, Some(false), _) | (Self::And, _, Some(false)) => Some(false),
            (Self::Or, Some(true), _) | (Self::Implies, Some(false), _) => Some(true),
            (Self::Or | Self::Implies, _, Some(true)) => Some(true),
            (_, None, _) | (_, _, None) => None,
            (Self::And, ..) => Some(true),
            (Self::Or | Self::Implies, ..) => Some(false),
            (Self::Iff, ..) => Some(a == b),
            (Self::Xor, ..) => Some(a != b),
        }
    }
}
