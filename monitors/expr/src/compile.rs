//! Checks the types of an expression, and turns it into a [`Program`].

use std::{collections::BTreeMap, convert::Infallible, ops::Range};

use simwatch_diagnostics::{Diagnostic, Source, suggest};
use simwatch_payloads::signals::SignalType::{self, Bool, Float, Int, Text};

use crate::{
    Ast, Binary, Expr, ExprId, Labels, Program, Unary, Word,
    program::{Operation, Step},
};

/// What a name, a text or a dialect's form stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    /// The input of that number, given when the program runs.
    Input(usize, SignalType),
    /// A value known now.
    Constant(Word, SignalType),
}

/// What the leaves of an expression mean.
pub trait Scope<X> {
    /// Whether `1` is a float, so that `1 / 2` is a half. Otherwise it is an integer.
    const ONLY_FLOATS: bool = false;

    /// The meaning of an [`Expr::Name`], [`Expr::Text`] or [`Expr::Extension`]. The compiler
    /// adds the place to an error.
    fn meaning(&mut self, leaf: &Expr<X>) -> Result<Meaning, Diagnostic>;
}

/// The simplest [`Scope`]: a list of typed inputs.
#[derive(Clone, Debug)]
pub struct Signals {
    signals: Vec<(String, SignalType)>,
    /// The numbers of texts, for the expression and for its text inputs.
    pub labels: Labels,
}

impl Signals {
    /// Inputs are numbered in this order.
    pub fn new(signals: impl IntoIterator<Item = (impl Into<String>, SignalType)>) -> Self {
        let signals = signals.into_iter().map(|(name, of)| (name.into(), of)).collect();
        Self { signals, labels: Labels::default() }
    }
}

impl Scope<Infallible> for Signals {
    fn meaning(&mut self, leaf: &Expr<Infallible>) -> Result<Meaning, Diagnostic> {
        match leaf {
            Expr::Text(text) => {
                Ok(Meaning::Constant(Some(i64::from(self.labels.number(text))).into(), Text))
            }
            Expr::Name(name) => match self.signals.iter().position(|signal| signal.0 == *name) {
                Some(input) => Ok(Meaning::Input(input, self.signals[input].1)),
                None => Err(Diagnostic::new(format!("there is no signal `{name}`"))
                    .hint(suggest(name, self.signals.iter().map(|signal| &signal.0)))),
            },
            _ => unreachable!("plain expressions have no other leaves"),
        }
    }
}

impl Program {
    /// Checks and compiles the expression `root`.
    ///
    /// An integer or a truth value (as 0 or 1) stands wherever a float is wanted. Texts compare
    /// only for equality.
    pub fn compile<X, S: Scope<X>>(
        source: &Source,
        ast: &Ast<X>,
        root: ExprId,
        scope: &mut S,
    ) -> Result<Self, Diagnostic> {
        let mut compiler = Compiler { source, steps: Vec::new(), span: 0..0 };
        let mut step_of = BTreeMap::new();
        for id in ast.parts(root, |id| matches!(ast[id], Expr::Extension(..))) {
            compiler.span = ast.span(id);
            let step = match &ast[id] {
                Expr::Float(value) => compiler.constant((*value).into(), Float),
                Expr::Int(value) if S::ONLY_FLOATS => {
                    compiler.constant((*value as f64).into(), Float)
                }
                Expr::Int(value) => compiler.constant(Some(*value).into(), Int),
                Expr::Bool(value) => compiler.constant(Some(*value).into(), Bool),
                Expr::Unary(operator, operand) => compiler.unary(*operator, step_of[operand])?,
                Expr::Binary(operator, operands) => {
                    compiler.binary(*operator, operands.map(|id| step_of[&id]))?
                }
                Expr::Choice(operands) => compiler.choice(operands.map(|id| step_of[&id]))?,
                leaf => match scope.meaning(leaf).map_err(|e| e.at(source, ast.span(id)))? {
                    Meaning::Constant(value, of) => compiler.constant(value, of),
                    Meaning::Input(input, of) => compiler.push(Operation::Input(input), &[], of),
                },
            };
            step_of.insert(id, step);
        }
        if S::ONLY_FLOATS {
            compiler.float(step_of[&root])?;
        }
        Ok(Self { steps: compiler.steps })
    }
}

struct Compiler<'s> {
    source: &'s Source,
    steps: Vec<Step>,
    /// Of the expression at hand.
    span: Range<usize>,
}

impl Compiler<'_> {
    fn constant(&mut self, value: Word, of: SignalType) -> usize {
        self.push(Operation::Constant(value), &[], of)
    }

    fn push(&mut self, mut operation: Operation, given: &[usize], result: SignalType) -> usize {
        let operands = [0, 1, 2].map(|n| given.get(n).or(given.first()).copied().unwrap_or(0));
        let known = |step: usize| match self.steps.get(step)?.operation {
            Operation::Constant(value) if !given.is_empty() => Some(value),
            _ => None,
        };
        if let [Some(a), Some(b), Some(c)] = operands.map(known) {
            // A faulty constant stays a computation, so that its fault can be named.
            let folded = operation.apply([a, b, c]);
            if !folded.is_missing(result) {
                operation = Operation::Constant(folded);
            }
        }
        self.steps.push(Step { operation, operands, result, span: self.span.clone() });
        self.steps.len() - 1
    }

    fn mismatch(&self, step: usize, wanted: &str, remedy: &str) -> Diagnostic {
        let Step { result, span, .. } = &self.steps[step];
        Diagnostic::new(format!("expected {wanted}, but the type of this is {result}"))
            .at(self.source, span.clone())
            .hint(remedy)
    }

    fn float(&mut self, step: usize) -> Result<usize, Diagnostic> {
        match self.steps[step].result {
            Float => Ok(step),
            Int | Bool => Ok(self.push(Operation::ToFloat, &[step], Float)),
            Text => {
                Err(self.mismatch(step, "a number", "compare text only with text, by `==` or `!=`"))
            }
        }
    }

    fn truth(&self, step: usize) -> Result<usize, Diagnostic> {
        match self.steps[step].result {
            Bool => Ok(step),
            _ => Err(self.mismatch(step, "true or false", "compare it with something")),
        }
    }

    /// Two values in one type: the one that they share, or else float.
    fn alike(&mut self, [a, b]: [usize; 2]) -> Result<([usize; 2], SignalType), Diagnostic> {
        match (self.steps[a].result, self.steps[b].result) {
            (first, second) if first == second => Ok(([a, b], first)),
            _ => Ok(([self.float(a)?, self.float(b)?], Float)),
        }
    }

    fn unary(&mut self, operator: Unary, operand: usize) -> Result<usize, Diagnostic> {
        let (operation, operand, result) = match (operator, self.steps[operand].result) {
            (Unary::Not, _) => (Operation::Not, self.truth(operand)?, Bool),
            (Unary::Negate, Int) => (Operation::IntNegate, operand, Int),
            (Unary::Abs, Int) => (Operation::IntAbs, operand, Int),
            _ => (Operation::FloatUnary(operator), self.float(operand)?, Float),
        };
        Ok(self.push(operation, &[operand], result))
    }

    fn binary(&mut self, operator: Binary, [a, b]: [usize; 2]) -> Result<usize, Diagnostic> {
        let types = [a, b].map(|step| self.steps[step].result);
        let (operation, operands, result) = match operator {
            Binary::Connective(connective) => {
                (Operation::Connective(connective), [self.truth(a)?, self.truth(b)?], Bool)
            }
            Binary::Arithmetic(operator) if types == [Int; 2] && operator.keeps_integers() => {
                (Operation::Int(operator), [a, b], Int)
            }
            Binary::Arithmetic(operator) => {
                (Operation::Float(operator), [self.float(a)?, self.float(b)?], Float)
            }
            Binary::Comparison(relation) => match self.alike([a, b])? {
                (operands, Float) => (Operation::CompareFloats(relation), operands, Bool),
                (_, Text) if !relation.is_equality() => {
                    return Err(self.mismatch(
                        a,
                        "a number",
                        "text has no order; use `==` or `!=`",
                    ));
                }
                (operands, _) => (Operation::CompareInts(relation), operands, Bool),
            },
        };
        Ok(self.push(operation, &operands, result))
    }

    fn choice(&mut self, [condition, a, b]: [usize; 3]) -> Result<usize, Diagnostic> {
        let condition = self.truth(condition)?;
        let ([a, b], result) = self.alike([a, b])?;
        Ok(self.push(
            Operation::Choose { missing: Word::missing(result) },
            &[condition, a, b],
            result,
        ))
    }
}
