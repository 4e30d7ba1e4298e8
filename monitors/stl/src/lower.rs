//! From a syntax tree to a [`Plan`].

use std::{collections::BTreeMap, sync::Arc};

use simwatch_diagnostics::Diagnostic;
use simwatch_expr::{Binary, Comparison, Connective, Expr, ExprId, Unary};

use crate::{
    atom::{Atom, Vocabulary},
    margin::{
        Extreme::{self, Max, Min},
        FALSE, TRUE,
    },
    plan::{Node, Operator, Plan, Step},
    syntax::{Syntax, Temporal},
    window::{Bound, Direction, Window},
};

/// The nodes of a formula and of its negation. Building both, and dropping what is not used,
/// pushes negations down with no recursion and with no blow-up under nested `iff`.
#[derive(Clone, Copy)]
struct Pair([usize; 2]);

impl std::ops::Not for Pair {
    type Output = Self;

    fn not(self) -> Self {
        Self([self.0[1], self.0[0]])
    }
}

pub(crate) fn lower(syntax: Arc<Syntax>, formula: ExprId) -> Result<Plan, Diagnostic> {
    let mut builder = Builder { nodes: Vec::new(), origin: formula };
    let (mut vocabulary, mut atoms) = (Vocabulary::default(), Vec::new());
    let mut pairs = BTreeMap::<ExprId, Pair>::new();
    for id in syntax.ast.parts(formula, |id| !is_made_of_formulas(&syntax, id)) {
        builder.origin = id;
        let operand = |n: usize| pairs[&syntax.ast[id].operands()[n]];
        let pair = match &syntax.ast[id] {
            Expr::Bool(truth) => {
                let margin = if *truth { TRUE } else { FALSE };
                builder.pair(Operator::Constant(margin), Operator::Constant(-margin))
            }
            _ if !is_made_of_formulas(&syntax, id) => {
                let atom = vocabulary.atom(&syntax, id)?;
                atoms.extend([atom.clone(), atom.negated()]);
                builder.pair(Operator::Atom(atoms.len() - 2), Operator::Atom(atoms.len() - 1))
            }
            Expr::Unary(..) => !operand(0),
            Expr::Binary(operator, _) => builder.connective(*operator, operand(0), operand(1)),
            Expr::Extension(operator, operands) => {
                builder.temporal(*operator, operand(0), operand(operands.len() - 1))
            }
            _ => builder.choice(operand(0), operand(1), operand(2)),
        };
        pairs.insert(id, pair);
    }
    let (nodes, atoms) = prune(builder.nodes, &atoms, pairs[&formula].0[0]);
    let Vocabulary { signals, labels, .. } = vocabulary;
    Ok(Plan { syntax, formula, nodes, atoms, signals, labels })
}

/// Whether the operands of `id` are formulas, and not terms.
fn is_made_of_formulas(syntax: &Syntax, id: ExprId) -> bool {
    let is_logical = |expr: &Expr<Temporal>| {
        use {Binary::Connective, Unary::Not};
        matches!(expr, Expr::Unary(Not, _) | Expr::Binary(Connective(_), _) | Expr::Extension(..))
    };
    let is_formula = |id: &ExprId| {
        is_logical(&syntax.ast[*id])
            || matches!(syntax.ast[*id], Expr::Binary(Binary::Comparison(_), _))
    };
    match &syntax.ast[id] {
        Expr::Binary(Binary::Comparison(relation), sides) => {
            relation.is_equality() && sides.iter().any(is_formula)
        }
        Expr::Choice(_) => true,
        expr => is_logical(expr),
    }
}

struct Builder {
    nodes: Vec<Node>,
    origin: ExprId,
}

impl Builder {
    fn pair(&mut self, plain: Operator, negated: Operator) -> Pair {
        Pair([(plain, false), (negated, true)].map(|(operator, is_negated)| {
            let waits = operator.direction() == Some(Direction::Future)
                || operator.operands().iter().any(|operand| self.nodes[*operand].waits);
            self.nodes.push(Node { operator, origin: self.origin, is_negated, waits });
            self.nodes.len() - 1
        }))
    }

    /// An operator and its dual, each made from its extreme and from which side of a pair it takes.
    fn duals(&mut self, extreme: Extreme, make: impl Fn(Extreme, usize) -> Operator) -> Pair {
        self.pair(make(extreme, 0), make(extreme.dual(), 1))
    }

    fn junction(&mut self, extreme: Extreme, a: Pair, b: Pair) -> Pair {
        self.duals(extreme, |extreme, side| Operator::Junction(extreme, [a.0[side], b.0[side]]))
    }

    fn over(&mut self, extreme: Extreme, window: Window, operand: Pair) -> Pair {
        self.duals(extreme, |extreme, side| Operator::Over(extreme, window, operand.0[side]))
    }

    fn step(&mut self, step: Step, operand: Pair) -> Pair {
        let negated = Step { edge: -step.edge, ..step };
        self.pair(Operator::Step(step, operand.0[0]), Operator::Step(negated, operand.0[1]))
    }

    /// `G a & G b` becomes `G(a & b)`, which a stream can check in bounded memory.
    fn and(&mut self, a: Pair, b: Pair) -> Pair {
        let always = |pair: Pair| match pair.0.map(|node| self.nodes[node].operator) {
            [Operator::Over(Min, window, body), Operator::Over(_, _, negated)]
                if window.direction == Direction::Future
                    && !window.is_bounded()
                    && window.starts_now() =>
            {
                Some((window, Pair([body, negated])))
            }
            _ => None,
        };
        let Some(((window, a), (_, b))) = always(a).zip(always(b)) else {
            return self.junction(Min, a, b);
        };
        let body = self.junction(Min, a, b);
        self.over(Min, window, body)
    }

    fn choice(&mut self, condition: Pair, then: Pair, otherwise: Pair) -> Pair {
        let first = self.junction(Min, condition, then);
        let second = self.junction(Min, !condition, otherwise);
        self.junction(Max, first, second)
    }

    fn connective(&mut self, operator: Binary, a: Pair, b: Pair) -> Pair {
        match operator {
            Binary::Connective(Connective::And) => self.and(a, b),
            Binary::Connective(Connective::Or) => self.junction(Max, a, b),
            Binary::Connective(Connective::Implies) => self.junction(Max, !a, b),
            Binary::Connective(Connective::Iff) | Binary::Comparison(Comparison::Equal) => {
                self.choice(a, b, !b)
            }
            _ => self.choice(a, !b, b),
        }
    }

    fn until(&mut self, window: Window, guard: Pair, goal: Pair) -> Pair {
        let inside = self.duals(Max, |extreme, side| {
            Operator::Until(extreme, window, [guard.0[side], goal.0[side]])
        });
        if window.starts_now() {
            return inside;
        }
        let approach = self.over(Min, window.approach(), guard);
        self.junction(Min, approach, inside)
    }

    fn temporal(&mut self, operator: Temporal, first: Pair, last: Pair) -> Pair {
        match operator {
            Temporal::Over(extreme, window) => self.over(extreme, window, first),
            Temporal::Until(window) => self.until(window, first, last),
            Temporal::WeakUntil(window) => {
                let lasts = self.over(Min, Window { near: Bound::Plain(0.0), ..window }, first);
                let until = self.until(window, first, last);
                self.junction(Max, lasts, until)
            }
            Temporal::Step { direction, is_weak } => {
                let edge = if is_weak { TRUE } else { FALSE };
                let is_awaited = direction == Direction::Future && !is_weak;
                self.step(Step { direction, edge, is_awaited, is_instant: false }, first)
            }
            Temporal::Edge { rising } => {
                let now = if rising { first } else { !first };
                let direction = Direction::Past;
                let back = Step { direction, edge: TRUE, is_awaited: false, is_instant: true };
                let before = self.step(back, !now);
                self.junction(Min, now, before)
            }
        }
    }
}

/// Keeps only what `root` is made of.
fn prune(mut nodes: Vec<Node>, atoms: &[Atom], root: usize) -> (Vec<Node>, Vec<Atom>) {
    nodes.truncate(root + 1);
    let mut is_used = vec![false; nodes.len()];
    is_used[root] = true;
    for (index, node) in nodes.iter().enumerate().rev() {
        if is_used[index] {
            node.operator.operands().iter().for_each(|operand| is_used[*operand] = true);
        }
    }
    let (mut kept, mut kept_atoms, mut new_index) = (Vec::new(), Vec::new(), vec![0; nodes.len()]);
    for (index, mut node) in nodes.into_iter().enumerate().filter(|(index, _)| is_used[*index]) {
        match &mut node.operator {
            Operator::Constant(_) => {}
            Operator::Atom(atom) => {
                kept_atoms.push(atoms[*atom].clone());
                *atom = kept_atoms.len() - 1;
            }
            Operator::Junction(_, operands) | Operator::Until(_, _, operands) => {
                *operands = operands.map(|operand| new_index[operand]);
            }
            Operator::Over(_, _, operand) | Operator::Step(_, operand) => {
                *operand = new_index[*operand]
            }
        }
        new_index[index] = kept.len();
        kept.push(node);
    }
    (kept, kept_atoms)
}
