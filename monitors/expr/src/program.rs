use std::ops::Range;

use simwatch_payloads::signals::SignalType;

use crate::{Arithmetic, Comparison, Connective, Unary, Word};

/// One type-checked expression, as a list of steps of which the last gives the result.
#[derive(Clone, Debug)]
pub struct Program {
    pub(crate) steps: Vec<Step>,
}

#[derive(Clone, Debug)]
pub(crate) struct Step {
    pub(crate) operation: Operation,
    /// Earlier steps. Those that the operation does not need repeat the first.
    pub(crate) operands: [usize; 3],
    pub(crate) result: SignalType,
    pub(crate) span: Range<usize>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Operation {
    Constant(Word),
    Input(usize),
    ToFloat,
    Not,
    IntAbs,
    IntNegate,
    FloatUnary(Unary),
    Float(Arithmetic),
    Int(Arithmetic),
    CompareFloats(Comparison),
    CompareInts(Comparison),
    Connective(Connective),
    Choose { missing: Word },
}

impl Operation {
    #[inline(always)]
    pub(crate) fn apply(self, [a, b, c]: [Word; 3]) -> Word {
        match self {
            Self::Constant(value) => value,
            Self::Input(_) => a,
            Self::ToFloat => a.int().map_or(f64::NAN, |whole| whole as f64).into(),
            Self::Not => a.bool().map(|truth| !truth).into(),
            Self::IntAbs => a.int().map(i64::abs).into(),
            Self::IntNegate => a.int().map(|whole| -whole).into(),
            Self::FloatUnary(function) => function.on_float(a.float()).into(),
            Self::Float(operator) => operator.on_floats(a.float(), b.float()).into(),
            Self::Int(operator) => {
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
            let [first, second, third] = step.operands;
            let needed = match (step.operation, values[first].bool()) {
                (Operation::Input(_) | Operation::Constant(_), _) => &[][..],
                (Operation::Choose { .. }, Some(true)) => &[second],
                (Operation::Choose { .. }, Some(false)) => &[third],
                _ => &[first, second],
            };
            if let Some(cause) = needed.iter().copied().find(is_missing) {
                step = &self.steps[cause];
                continue;
            }
            let divides = |operator| matches!(operator, Arithmetic::Divide | Arithmetic::Remainder);
            let kind = match step.operation {
                Operation::Input(_) => FaultKind::Missing,
                Operation::Float(op) if divides(op) && values[second].float() == 0.0 => {
                    FaultKind::DivisionByZero
                }
                Operation::Int(op) if divides(op) => FaultKind::DivisionByZero,
                Operation::Int(_) => FaultKind::Overflow,
                _ => FaultKind::Undefined,
            };
            return Some(Fault { kind, span: step.span.clone() });
        }
    }
}
