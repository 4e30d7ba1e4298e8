//! Comparisons of terms: the leaves of a formula.

use std::{collections::BTreeMap, sync::Arc};

use simwatch_diagnostics::Diagnostic;
use simwatch_expr::{Binary, Comparison, Expr, ExprId, Labels, Meaning, Program, Scope, Word};
use simwatch_payloads::signals::SignalType;

use crate::{
    margin::{self, TIE},
    syntax::{Syntax, Temporal},
};

/// Every value is a float here: a truth value is 0 or 1, and a text is the number of its label.
#[derive(Clone, Debug)]
pub(crate) enum Term {
    Constant(f64),
    /// Its index in the plan's signals.
    Signal(usize),
    Computed(Arc<Program>),
}

impl Term {
    #[inline(always)]
    fn value(&self, row: &[f64], scratch: &mut Vec<Word>) -> f64 {
        match self {
            Self::Constant(value) => *value,
            Self::Signal(signal) => row[*signal],
            Self::Computed(program) => program.row(Word::from_floats(row), scratch).float(),
        }
    }

    pub(crate) fn signals(&self) -> Vec<usize> {
        match self {
            Self::Constant(_) => Vec::new(),
            Self::Signal(signal) => vec![*signal],
            Self::Computed(program) => program.inputs().collect(),
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Atom {
    pub(crate) relation: Comparison,
    pub(crate) terms: [Term; 2],
    /// What the terms were written as. A term on its own stands for `term > 0`, and has no second.
    pub(crate) written: (ExprId, Option<ExprId>),
    /// The size of the smallest margin. It is infinite for truth values and texts, which are never
    /// nearly equal, so that `door_open -> speed < 0.1` has the margin of the speed.
    pub(crate) least: f64,
    /// Set when the atom is bound, if it is of the commonest kind.
    pub(crate) threshold: Threshold,
}

/// A signal against a constant. Away from a tie, the margin is just their difference.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Threshold {
    signal: usize,
    level: f64,
    sign: f64,
}

impl Threshold {
    const NONE: Self = Self { signal: usize::MAX, level: 0.0, sign: 0.0 };

    pub(crate) fn of(atom: &Atom) -> Self {
        let sign = if atom.relation.holds(1, 0) { 1.0 } else { -1.0 };
        match atom.terms {
            _ if atom.relation.is_equality() || atom.least != TIE => Self::NONE,
            [Term::Signal(signal), Term::Constant(level)] => Self { signal, level, sign },
            [Term::Constant(level), Term::Signal(signal)] => Self { signal, level, sign: -sign },
            _ => Self::NONE,
        }
    }
}

impl Atom {
    pub(crate) fn negated(&self) -> Self {
        Self { relation: self.relation.negated(), ..self.clone() }
    }

    /// NaN if a term has no value.
    #[inline(always)]
    pub(crate) fn margin(&self, row: &[f64], scratch: &mut Vec<Word>) -> f64 {
        self.quick_margin(row).unwrap_or_else(|| self.compare(row, scratch))
    }

    pub(crate) fn is_threshold(&self) -> bool {
        self.threshold.sign != 0.0
    }

    /// The margin of a threshold, unless it is a tie or lacks a value.
    #[inline(always)]
    pub(crate) fn quick_margin(&self, row: &[f64]) -> Option<f64> {
        let Threshold { signal, level, sign } = self.threshold;
        let margin = sign * (row.get(signal)? - level);
        (margin.abs() > TIE).then_some(margin)
    }

    #[inline(never)]
    fn compare(&self, row: &[f64], scratch: &mut Vec<Word>) -> f64 {
        let (left, right) = (self.terms[0].value(row, scratch), self.terms[1].value(row, scratch));
        margin::compare(self.relation, left, right, self.least)
    }
}

/// The signals and texts that a formula mentions.
#[derive(Default)]
pub(crate) struct Vocabulary {
    pub(crate) signals: Vec<(String, ExprId)>,
    pub(crate) labels: Labels,
    indices: BTreeMap<String, usize>,
}

impl Vocabulary {
    pub(crate) fn atom(&mut self, syntax: &Syntax, id: ExprId) -> Result<Atom, Diagnostic> {
        let (relation, left, right) = match syntax.ast[id] {
            Expr::Binary(Binary::Comparison(relation), [left, right]) => {
                (relation, left, Some(right))
            }
            _ => (Comparison::Greater, id, None),
        };
        let first = self.term(syntax, left)?;
        let second = right.map_or(Ok(Term::Constant(0.0)), |right| self.term(syntax, right))?;
        Ok(Atom {
            relation,
            terms: [first, second],
            written: (left, right),
            least: TIE,
            threshold: Threshold::NONE,
        })
    }

    fn term(&mut self, syntax: &Syntax, id: ExprId) -> Result<Term, Diagnostic> {
        match &syntax.ast[id] {
            Expr::Name(name) => return Ok(Term::Signal(self.signal(name, id))),
            Expr::Text(text) => return Ok(Term::Constant(self.labels.number(text).into())),
            Expr::Float(value) => return Ok(Term::Constant(*value)),
            Expr::Int(value) => return Ok(Term::Constant(*value as f64)),
            _ => {}
        }
        for part in syntax.ast.parts(id, |_| false) {
            if let Expr::Name(name) = &syntax.ast[part] {
                self.signal(name, part);
            }
        }
        let program = Program::compile(&syntax.source, &syntax.ast, id, self)?;
        Ok(match program.constant() {
            Some(value) => Term::Constant(value.float()),
            None => Term::Computed(Arc::new(program)),
        })
    }

    fn signal(&mut self, name: &str, used_at: ExprId) -> usize {
        *self.indices.entry(name.to_owned()).or_insert_with(|| {
            self.signals.push((name.to_owned(), used_at));
            self.signals.len() - 1
        })
    }
}

impl Scope<Temporal> for Vocabulary {
    const ONLY_FLOATS: bool = true;

    fn meaning(&mut self, leaf: &Expr<Temporal>) -> Result<Meaning, Diagnostic> {
        match leaf {
            Expr::Name(name) => Ok(Meaning::Input(self.indices[name], SignalType::Float)),
            Expr::Text(_) => Err(Diagnostic::new("text cannot be part of a calculation")
                .hint("compare it with a signal directly, as in `gear == \"Park\"`")),
            _ => Err(Diagnostic::new("a temporal formula is not a number")
                .hint("put the comparison inside the operator, as in `G(x + 1 > 0)`")),
        }
    }
}
