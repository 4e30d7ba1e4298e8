use std::ops::Range;

use simwatch_payloads::signals::SignalType;

use crate::{Arithmetic, Bitwise, Comparison, Connective, Unary, Word};

/// One type-checked expression, as a list of steps of which the last gives the result.
#[derive(Clone, Debug)]
pub struct Program {
    pub(crate) steps: Vec<Step>,
}

/// One operation of a [`Program`].
#[derive(Clone, Debug)]
pub struct Step {
    /// What it does.
    pub operation: Operation,
    /// Earlier steps. Those that the operation does not need repeat the first.
    pub operands: [usize; 3],
    /// The type of its result.
    pub result: SignalType,
    /// The bytes of the source that it was read from.
    pub span: Range<usize>,
}

/// An operator, for operands of known types.
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs, reason = "most are named after the operator that they apply")]
pub enum Operation {
    Constant(Word),
    Input(usize),
    ToFloat,
    /// Cuts a float's fraction off.
    ToInt,
    /// Rounds a float to 32 bits.
    ToSingle,
    /// An integer, if it lies between the second and third operands.
    IntWithin,
    /// A float, if it lies between the second and third operands.
    FloatWithin,
    /// Whether a word of that type holds a value.
    IsKnown(SignalType),
    Not,
    IntAbs,
    IntNegate,
    FloatUnary(Unary),
    Float(Arithmetic),
    Int(Arithmetic),
    Bitwise(Bitwise),
    CompareFloats(Comparison),
    CompareInts(Comparison),
    Connective(Connective),
    Choose {
        missing: Word,
    },
}

/// Why an [`Operation`] gave no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The operand of that number had none.
    Operand(usize),
    /// The fault begins here.
    Own(FaultKind),
}

impl Operation {
    /// The result for those operands. Any that it does not need are ignored.
    #[inline(always)]
    pub fn apply(self, [a, b, c]: [Word; 3]) -> Word {
        match self {
            Self::Constant(value) => value,
            Self::Input(_) => a,
            Self::ToFloat => a.int().map_or(f64::NAN, |whole| whole as f64).into(),
            Self::ToInt => (a.float().abs() < i64::MAX as f64).then_some(a.float() as i64).into(),
            Self::ToSingle => match f64::from(a.float() as f32) {
                single if single.is_finite() == a.float().is_finite() => single.into(),
                _ => f64::NAN.into(),
            },
            Self::IntWithin => a.int().filter(|_| (b.int()..=c.int()).contains(&a.int())).into(),
            Self::FloatWithin if (b.float()..=c.float()).contains(&a.float()) => a,
            Self::FloatWithin => f64::NAN.into(),
            Self::IsKnown(of) => Some(!a.is_missing(of)).into(),
            Self::Not => a.bool().map(|truth| !truth).into(),
            Self::IntAbs => a.int().map(i64::abs).into(),
            Self::IntNegate => a.int().map(|whole| -whole).into(),
            Self::FloatUnary(function) => function.on_float(a.float()).into(),
            Self::Float(operator) => operator.on_floats(a.float(), b.float()).into(),
            Self::Int(operator) => {
                a.int().zip(b.int()).and_then(|(a, b)| operator.on_integers(a, b)).into()
            }
            Self::Bitwise(operator) => {
                a.int().zip(b.int()).and_then(|(a, b)| operator.on_integers(a, b)).into()
            }
            Self::CompareFloats(relation) => {
                let (a, b) = (a.float(), b.float());
                (!a.is_nan() && !b.is_nan()).then_some(relation.holds(a, b)).into()
            }
            Self::CompareInts(relation) => {
                a.int().zip(b.int()).map(|(a, b)| relation.holds(a, b)).into()
            }
            Self::Connective(connective) => connective.on_truths(a.bool(), b.bool()).into(),
            Self::Choose { missing } => a.bool().map_or(missing, |truth| if truth { b } else { c }),
        }
    }

    /// Why it gave no value for `operands`, of which `is_missing` says which have none.
    pub fn cause(self, operands: [Word; 3], is_missing: impl Fn(usize) -> bool) -> Cause {
        let needed = match (self, operands[0].bool()) {
            (Self::Input(_) | Self::Constant(_), _) => &[][..],
            (Self::Choose { .. }, Some(true)) => &[1],
            (Self::Choose { .. }, Some(false)) => &[2],
            _ => &[0, 1],
        };
        if let Some(operand) = needed.iter().copied().find(|operand| is_missing(*operand)) {
            return Cause::Operand(operand);
        }
        let divides = |operator| matches!(operator, Arithmetic::Divide | Arithmetic::Remainder);
        Cause::Own(match self {
            Self::Input(_) => FaultKind::Missing,
            Self::Float(op) if divides(op) && operands[1].float() == 0.0 => {
                FaultKind::DivisionByZero
            }
            Self::Int(op) if divides(op) => FaultKind::DivisionByZero,
            Self::Int(_) | Self::Bitwise(_) | Self::ToInt | Self::ToSingle => FaultKind::Overflow,
            Self::IntWithin | Self::FloatWithin => FaultKind::Overflow,
            _ => FaultKind::Undefined,
        })
    }

    fn apply_to_columns(self, [a, b, c]: [&[Word]; 3], results: &mut [Word]) {
        // Naming an operation as a constant gives it a loop of its own, which is then vectorised.
        macro_rules! loops {
            ($($variant:ident($operator:path)),*) => {
                match self {
                    $(Self::$variant($operator) => loops!(@over Self::$variant($operator)),)*
                    _ => loops!(@over self),
                }
            };
            (@over $operation:expr) => {
                for (result, ((a, b), c)) in results.iter_mut().zip(a.iter().zip(b).zip(c)) {
                    *result = $operation.apply([*a, *b, *c]);
                }
            };
        }
        loops!(
            Float(Arithmetic::Add),
            Float(Arithmetic::Subtract),
            Float(Arithmetic::Multiply),
            Float(Arithmetic::Divide),
            Float(Arithmetic::Min),
            Float(Arithmetic::Max),
            FloatUnary(Unary::Negate),
            FloatUnary(Unary::Abs),
            FloatUnary(Unary::Sqrt)
        );
    }
}

/// Why a [`Program`] gave no value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// What happened.
    pub kind: FaultKind,
    /// The bytes of the source that hold the term where it began.
    pub span: Range<usize>,
}

/// See [`Fault::kind`]. It prints as what is said of the term, as in "divides by zero".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    /// An input had no value.
    Missing,
    /// The divisor was zero.
    DivisionByZero,
    /// An integer result did not fit.
    Overflow,
    /// A float result was NaN, as that of `sqrt(-1)` is.
    Undefined,
}

impl std::fmt::Display for FaultKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Self::Missing => "has no value",
            Self::DivisionByZero => "divides by zero",
            Self::Overflow => "overflows",
            Self::Undefined => "is undefined",
        })
    }
}

impl Program {
    fn last(&self) -> &Step {
        &self.steps[self.steps.len() - 1]
    }

    /// The steps, for an evaluator that weaves them into a program of its own.
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// The type of the result.
    pub fn result_type(&self) -> SignalType {
        self.last().result
    }

    /// The result, if it depends on no input.
    pub fn constant(&self) -> Option<Word> {
        match self.last().operation {
            Operation::Constant(value) => Some(value),
            _ => None,
        }
    }

    /// The inputs that it reads, possibly with repeats.
    pub fn inputs(&self) -> impl Iterator<Item = usize> {
        self.steps.iter().filter_map(|step| match step.operation {
            Operation::Input(input) => Some(input),
            _ => None,
        })
    }

    /// The result for one row. Pass the same `scratch` each time, and nothing is allocated.
    pub fn row(&self, inputs: &[Word], scratch: &mut Vec<Word>) -> Word {
        if scratch.len() < self.steps.len() {
            scratch.resize(self.steps.len(), Word::default());
        }
        for (index, step) in self.steps.iter().enumerate() {
            scratch[index] = match step.operation {
                Operation::Input(input) => inputs[input],
                operation => operation.apply(step.operands.map(|operand| scratch[operand])),
            };
        }
        scratch[self.steps.len() - 1]
    }

    /// The results for `rows` rows, where `input` gives that many values of an input.
    ///
    /// `scratch` holds a column for each step, so a few hundred rows at a time are fastest.
    pub fn columns<'a, 's>(
        &self,
        rows: usize,
        input: impl Fn(usize) -> &'a [Word],
        scratch: &'s mut Vec<Word>,
    ) -> &'s [Word] {
        scratch.resize(self.steps.len() * rows, Word::default());
        for (index, step) in self.steps.iter().enumerate() {
            let (earlier, rest) = scratch.split_at_mut(index * rows);
            let results = &mut rest[..rows];
            match step.operation {
                Operation::Constant(value) => results.fill(value),
                Operation::Input(slot) => results.copy_from_slice(input(slot)),
                operation => {
                    let operands = step.operands.map(|operand| &earlier[operand * rows..][..rows]);
                    operation.apply_to_columns(operands, results);
                }
            }
        }
        &scratch[(self.steps.len() - 1) * rows..]
    }

    /// Why the result for a row is missing, if it is.
    pub fn fault(&self, inputs: &[Word]) -> Option<Fault> {
        let mut values = Vec::new();
        self.row(inputs, &mut values);
        let is_missing = |step: &usize| values[*step].is_missing(self.steps[*step].result);
        let mut step = &self.steps[Some(self.steps.len() - 1).filter(is_missing)?];
        loop {
            let operands = step.operands.map(|operand| values[operand]);
            match step.operation.cause(operands, |operand| is_missing(&step.operands[operand])) {
                Cause::Operand(operand) => step = &self.steps[step.operands[operand]],
                Cause::Own(kind) => return Some(Fault { kind, span: step.span.clone() }),
            }
        }
    }
}
