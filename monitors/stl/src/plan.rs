//! A formula in the few monotone operators that the evaluators know.

use std::{collections::BTreeSet, ops::Range, sync::Arc};

use simwatch_expr::{Binary, Connective, Expr, ExprId, Labels};
use simwatch_payloads::signals::TimeBase;

use crate::{
    atom::Atom,
    margin::Extreme,
    syntax::Syntax,
    window::{Direction, Window},
};

/// Operands are the indices of earlier nodes.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Operator {
    Constant(f64),
    /// Its index in [`Plan::atoms`].
    Atom(usize),
    Junction(Extreme, [usize; 2]),
    /// The extreme over a window.
    Over(Extreme, Window, usize),
    /// Until or since (`Max`), or their dual, of a guard and a goal. The guard counts only inside
    /// the window; another node covers the approach to it.
    Until(Extreme, Window, [usize; 2]),
    Step(Step, usize),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Step {
    pub(crate) direction: Direction,
    /// The margin where there is no such sample.
    pub(crate) edge: f64,
    /// Whether the lack of that sample leaves the verdict open.
    pub(crate) is_awaited: bool,
    /// In held time it looks back one instant and not one row, so that an edge has no duration.
    pub(crate) is_instant: bool,
}

impl Operator {
    pub(crate) fn operands(&self) -> &[usize] {
        match self {
            Self::Constant(_) | Self::Atom(_) => &[],
            Self::Junction(_, operands) | Self::Until(_, _, operands) => operands,
            Self::Over(_, _, operand) | Self::Step(_, operand) => std::slice::from_ref(operand),
        }
    }

    pub(crate) fn window(&self) -> Option<Window> {
        match self {
            Self::Over(_, window, _) | Self::Until(_, window, _) => Some(*window),
            _ => None,
        }
    }

    pub(crate) fn direction(&self) -> Option<Direction> {
        match self {
            Self::Step(step, _) => Some(step.direction),
            _ => self.window().map(|window| window.direction),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Node {
    pub(crate) operator: Operator,
    /// The expression that it is, or is part of.
    pub(crate) origin: ExprId,
    /// Whether it stands for the opposite of that expression.
    pub(crate) is_negated: bool,
    /// Whether it, or anything in it, looks into the future.
    pub(crate) waits: bool,
}

/// The nodes come operands first, and the last is the whole formula.
#[derive(Debug)]
pub(crate) struct Plan {
    pub(crate) syntax: Arc<Syntax>,
    pub(crate) formula: ExprId,
    pub(crate) nodes: Vec<Node>,
    pub(crate) atoms: Vec<Atom>,
    /// Each name that is not defined, with its first use.
    pub(crate) signals: Vec<(String, ExprId)>,
    pub(crate) labels: Labels,
}

/// What a formula demands at which instants.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Demand {
    pub(crate) body: usize,
    /// Whether the body must hold at all of the instants, or at any.
    pub(crate) extreme: Extreme,
    /// The instants, from the first sample. With none it is just that sample.
    pub(crate) window: Option<Window>,
}

impl Demand {
    /// Whether one running extreme of the body is all that there is to know.
    pub(crate) fn is_running(self) -> bool {
        self.window.is_some_and(|window| !window.is_bounded())
    }
}

impl Plan {
    pub(crate) fn root(&self) -> usize {
        self.nodes.len() - 1
    }

    pub(crate) fn node_of_atom(&self, atom: usize) -> Option<usize> {
        self.nodes
            .iter()
            .position(|node| matches!(node.operator, Operator::Atom(index) if index == atom))
    }

    pub(crate) fn demand(&self) -> Demand {
        match self.nodes[self.root()].operator {
            Operator::Over(extreme, window, body)
                if window.direction == Direction::Future
                    && (extreme == Extreme::Min || window.starts_now() && !window.is_bounded()) =>
            {
                Demand { body, extreme, window: Some(window) }
            }
            _ => Demand { body: self.root(), extreme: Extreme::Min, window: None },
        }
    }

    /// If the body is nothing but implications, the nodes of their negated premises.
    pub(crate) fn premises(&self) -> Vec<usize> {
        let (demand, mut premises) = (self.demand(), Vec::new());
        let mut unvisited = BTreeSet::from([demand.body]);
        while let Some(index) = unvisited.pop_last() {
            let node = self.nodes[index];
            let implies = matches!(
                self.syntax.ast[node.origin],
                Expr::Binary(Binary::Connective(Connective::Implies), _)
            );
            match node.operator {
                Operator::Junction(Extreme::Max, [premise, _]) if implies => premises.push(premise),
                Operator::Junction(Extreme::Min, operands) => unvisited.extend(operands),
                _ => return Vec::new(),
            }
        }
        premises
    }

    /// How many ticks ahead each node looks at most.
    pub(crate) fn horizons(&self, base: TimeBase) -> Vec<i64> {
        let mut horizons = Vec::<i64>::with_capacity(self.nodes.len());
        for Node { operator, .. } in &self.nodes {
            let own = match (operator.direction(), operator.window()) {
                (Some(Direction::Future), Some(window)) => window.ticks_spanned(base),
                (Some(Direction::Future), None) => i64::MAX,
                _ => 0,
            };
            let inherited = operator.operands().iter().map(|operand| horizons[*operand]).max();
            horizons.push(own.saturating_add(inherited.unwrap_or(0)));
        }
        horizons
    }

    /// Whether the end of a trace can leave an operator short of data.
    pub(crate) fn can_be_cut_off(&self) -> bool {
        self.nodes.iter().any(|node| match node.operator {
            Operator::Step(step, _) => step.is_awaited,
            operator => operator.window().is_some_and(|window| {
                window.direction == Direction::Future
                    && (window.is_bounded() || !window.starts_now())
            }),
        })
    }

    /// Whether a stream may hold a row back for an operand's row that is outside its window.
    pub(crate) fn lags(&self, operator: Operator) -> bool {
        let skips_rows =
            operator.window().map_or(operator.direction().is_some(), |window| !window.starts_now());
        skips_rows && operator.operands().iter().any(|operand| self.nodes[*operand].waits)
    }

    /// Whether `node` can be known to be `truth` at an instant before its margin there is known.
    pub(crate) fn decides_early(&self, node: usize, truth: bool) -> bool {
        // One operand is enough to make a maximum true, or a minimum false.
        let short_circuit = if truth { Extreme::Max } else { Extreme::Min };
        let mut early = Vec::with_capacity(node + 1);
        for node in &self.nodes[..=node] {
            let cuts_short = match node.operator {
                Operator::Junction(extreme, _) | Operator::Over(extreme, ..) => {
                    extreme == short_circuit
                }
                Operator::Until(..) => true,
                _ => false,
            };
            let inherits = node.operator.operands().iter().any(|operand| early[*operand]);
            early.push(node.waits && cuts_short || inherits || self.lags(node.operator));
        }
        early[node]
    }

    /// The rows that `node` depends on at the instants from the first to the last of `rows`,
    /// with one to spare at each edge. Unbounded past operators look back `memory` rows at most.
    pub(crate) fn rows_needed(
        &self,
        node: usize,
        rows: Range<usize>,
        (times, base): (&[i64], TimeBase),
        memory: usize,
    ) -> Range<usize> {
        let join = |a: &Range<usize>, b: &Range<usize>| a.start.min(b.start)..a.end.max(b.end);
        let mut needed = vec![None; node + 1];
        let mut all = rows.clone();
        needed[node] = Some(rows);
        for (index, node) in self.nodes[..=node].iter().enumerate().rev() {
            let Some(Range { mut start, mut end }) = needed[index].clone() else { continue };
            let far = node.operator.window().map_or(0, |window| window.reach(base).far);
            match node.operator.direction() {
                Some(Direction::Future) => {
                    let limit = times[end - 1].saturating_add(far);
                    end = (times.partition_point(|time| *time <= limit) + 1).min(times.len());
                }
                Some(Direction::Past) if far == i64::MAX => start = start.saturating_sub(memory),
                Some(Direction::Past) => {
                    let limit = times[start].saturating_sub(far);
                    start = times.partition_point(|time| *time < limit).saturating_sub(1);
                }
                None => {}
            }
            let rows = start..end;
            all = join(&all, &rows);
            for operand in node.operator.operands() {
                needed[*operand] = Some(join(needed[*operand].as_ref().unwrap_or(&rows), &rows));
            }
        }
        all
    }
}
