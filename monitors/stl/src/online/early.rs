//! Finds the instants at which a formula is already true, or already false, although its margin
//! there is not settled.
//!
//! "Known to be false" is a set of positions that only grows. Each operator makes its set from
//! those of its operands with a few gates, and a gate looks only at what is new in its inputs. So
//! each instant is decided as soon as three-valued logic can, whatever the width of the windows.

use std::ops::Range;

use simwatch_monitors::Semantics;

use super::ranges::Ranges;
use crate::{
    binding::Binding,
    margin::{Extreme, holds},
    plan::{Operator, Step},
    window::{self, Direction, Extent, FOREVER, MOMENT, Position},
};

/// The sets that describe the time axis come first.
const ROWS: usize = 0;
/// From the first row up to the frontier.
const KNOWN: usize = 1;
const BEFORE: usize = 2;
/// Before the frontier, and not a row.
const BETWEEN: usize = 3;

#[derive(Clone, Copy, Debug)]
enum Gate {
    Axis,
    Atom(usize),
    Union([usize; 2]),
    Both([usize; 2]),
    /// Positions whose window meets the input.
    Meets(Extent, usize),
    /// Positions whose window lies in the input.
    Inside(Extent, usize),
    /// Positions whose window begins, at its near end, in the input.
    Begins(Extent, usize),
    Shift(Position, usize),
    /// Positions from which one gets to a seed, going in a direction through a set.
    Leads {
        direction: Direction,
        through: usize,
        seeds: usize,
    },
}

#[derive(Clone, Debug)]
struct Set {
    gate: Gate,
    members: Ranges,
    added: Vec<Range<Position>>,
}

#[derive(Clone, Debug)]
pub(crate) struct Early {
    sets: Vec<Set>,
    truth: bool,
    is_discrete: bool,
    /// Which atoms have that truth since the last row.
    standing: Vec<bool>,
    frontier: Option<Position>,
    /// Nothing before it is of interest any more.
    floor: Position,
    found: Vec<Range<Position>>,
}

impl Early {
    /// Looks for the instants at which `node` is `truth`.
    pub(crate) fn new(binding: &Binding, node: usize, truth: bool) -> Self {
        let mut early = Self {
            sets: Vec::new(),
            truth,
            is_discrete: binding.semantics == Semantics::Discrete,
            standing: vec![false; binding.atoms.len()],
            frontier: None,
            floor: -2 * FOREVER,
            found: Vec::new(),
        };
        for _ in ROWS..=BETWEEN {
            early.add(Gate::Axis);
        }
        let mut set_of = Vec::with_capacity(node + 1);
        for node in &binding.plan.nodes[..=node] {
            let set = early.build(binding, node.operator, &set_of);
            set_of.push(set);
        }
        early.add(Gate::Both([set_of[node], early.instants()]));
        early
    }

    fn add(&mut self, gate: Gate) -> usize {
        self.sets.push(Set { gate, members: Ranges::default(), added: Vec::new() });
        self.sets.len() - 1
    }

    /// The positions that count.
    fn instants(&self) -> usize {
        if self.is_discrete { ROWS } else { KNOWN }
    }

    fn at_instants(&mut self, set: usize) -> usize {
        let is_atom = matches!(self.sets[set].gate, Gate::Atom(_));
        if is_atom { set } else { self.add(Gate::Both([set, self.instants()])) }
    }

    fn or_no_instant(&mut self, set: usize) -> usize {
        self.add(Gate::Union([set, if self.is_discrete { BETWEEN } else { BEFORE }]))
    }

    fn build(&mut self, binding: &Binding, operator: Operator, set_of: &[usize]) -> usize {
        // One operand is enough to make a maximum true, or a minimum false.
        let any = if self.truth { Extreme::Max } else { Extreme::Min };
        let set = match operator {
            Operator::Constant(margin) if holds(margin) == self.truth => KNOWN,
            Operator::Constant(_) => self.add(Gate::Axis),
            Operator::Atom(atom) => self.add(Gate::Atom(atom)),
            Operator::Junction(extreme, operands) => {
                self.join(extreme == any, operands.map(|n| set_of[n]))
            }
            Operator::Over(extreme, window, of) => {
                self.over(extreme == any, binding.extent(window), set_of[of])
            }
            Operator::Until(extreme, window, operands) => {
                self.until(extreme == any, binding.extent(window), operands.map(|n| set_of[n]))
            }
            Operator::Step(step, operand) => self.step(step, set_of[operand]),
        };
        // A past operator can be known for times to come, but the trace may end before them.
        if operator.direction() == Some(Direction::Past) {
            self.add(Gate::Both([set, KNOWN]))
        } else {
            set
        }
    }

    fn join(&mut self, any: bool, sets: [usize; 2]) -> usize {
        self.add(if any { Gate::Union(sets) } else { Gate::Both(sets) })
    }

    fn over(&mut self, any: bool, extent: Extent, set: usize) -> usize {
        let gate = if any {
            Gate::Meets(extent, self.at_instants(set))
        } else {
            Gate::Inside(extent, self.or_no_instant(set))
        };
        self.add(gate)
    }

    /// The unbounded operator where the window begins, and the goal's extreme over the window.
    fn until(&mut self, any: bool, extent: Extent, [guard, goal]: [usize; 2]) -> usize {
        let (through, seeds) =
            if any { (guard, goal) } else { (goal, self.add(Gate::Both([guard, goal]))) };
        let (through, seeds) = (self.or_no_instant(through), self.at_instants(seeds));
        let mut unbounded = self.add(Gate::Leads { direction: extent.direction, through, seeds });
        if extent.near > 0 {
            unbounded = self.add(Gate::Begins(extent, unbounded));
        }
        let in_window = self.over(any, extent, goal);
        self.join(!any, [unbounded, in_window])
    }

    fn step(&mut self, step: Step, set: usize) -> usize {
        let (direction, through) = (step.direction, BETWEEN);
        let with_edge = |early: &mut Self, set| {
            let has_edge = direction == Direction::Past && holds(step.edge) == early.truth;
            if has_edge { early.add(Gate::Union([set, BEFORE])) } else { set }
        };
        if step.is_instant && !self.is_discrete {
            let known = self.at_instants(set);
            let before = with_edge(self, known);
            return self.add(Gate::Shift(1, before));
        }
        let at_rows = self.add(Gate::Both([set, ROWS]));
        let seeds = with_edge(self, at_rows);
        let nearest_row = self.add(Gate::Leads { direction, through, seeds });
        if direction == Direction::Future {
            return self.add(Gate::Shift(-1, nearest_row));
        }
        let row_before = self.add(Gate::Shift(1, nearest_row));
        let seeds = self.add(Gate::Both([row_before, ROWS]));
        self.add(Gate::Leads { direction, through, seeds })
    }

    /// Adds a row, given the margins of its atoms.
    pub(crate) fn add_row(&mut self, time: i64, atoms: &[f64]) {
        let at = window::next_position(self.frontier.unwrap_or(-FOREVER), time);
        if self.frontier.is_none() {
            self.insert(BEFORE, self.floor..at);
            self.insert(BETWEEN, self.floor..at);
            self.frontier = Some(at);
        }
        self.extend_to(at, false);
        for (standing, margin) in self.standing.iter_mut().zip(atoms) {
            *standing = !margin.is_nan() && holds(*margin) == self.truth;
        }
        self.extend_to(at + 1, true);
    }

    fn insert(&mut self, set: usize, span: Range<Position>) {
        let Set { members, added, .. } = &mut self.sets[set];
        members.insert(span, added);
    }

    fn extend_to(&mut self, end: Position, is_row: bool) {
        let Some(start) = self.frontier.filter(|frontier| *frontier < end) else { return };
        self.frontier = Some(end);
        self.insert(KNOWN, start..end);
        self.insert(if is_row { ROWS } else { BETWEEN }, start..end);
        if is_row || !self.is_discrete {
            for Set { gate, members, added } in &mut self.sets {
                if matches!(gate, Gate::Atom(atom) if self.standing[*atom]) {
                    members.insert(start..end, added);
                }
            }
        }
    }

    /// Works through what is new, given that no row before `open_from` is still to come.
    pub(crate) fn close(&mut self, open_from: i64) {
        let is_discrete = self.is_discrete;
        self.extend_to(
            if is_discrete {
                window::position(open_from)
            } else {
                window::position(open_from - 1) + MOMENT
            },
            false,
        );
        for index in 0..self.sets.len() {
            let (earlier, [Set { gate, members, added }, ..]) = self.sets.split_at_mut(index)
            else {
                break;
            };
            gate.apply(earlier, |span| members.insert(span.start.max(self.floor)..span.end, added));
        }
        let result = self.sets.len() - 1;
        self.found.clear();
        self.found.append(&mut self.sets[result].added);
        self.found.sort_unstable_by_key(|span| span.start);
        self.sets.iter_mut().for_each(|set| set.added.clear());
    }

    /// The instants that the last call of `close` decided, in order.
    pub(crate) fn found(&self) -> &[Range<Position>] {
        &self.found
    }

    pub(crate) fn is_decided(&self, at: Position) -> bool {
        self.sets[self.sets.len() - 1].members.run_at(at).is_some()
    }

    /// The instants on either side of `span`, where there are any.
    pub(crate) fn neighbours(&self, span: &Range<Position>) -> [Option<Position>; 2] {
        let instants = &self.sets[self.instants()].members;
        [instants.last_before(span.start), instants.first_from(span.end)]
    }

    /// Frees what concerns only positions before `at`, which every node must have settled.
    pub(crate) fn forget_before(&mut self, at: Position) {
        self.floor = self.floor.max(at - 1);
        self.sets.iter_mut().for_each(|set| set.members.forget_before(self.floor));
    }
}

impl Gate {
    fn apply(self, sets: &[Set], mut add: impl FnMut(Range<Position>)) {
        let added = |set: usize| sets[set].added.iter().cloned();
        let whole_runs =
            |set: usize| added(set).filter_map(move |span| sets[set].members.run_at(span.start));
        match self {
            Self::Axis | Self::Atom(_) => {}
            Self::Union([a, b]) => added(a).chain(added(b)).for_each(add),
            Self::Both([a, b]) => {
                for (one, other) in [(a, b), (b, a)] {
                    added(one).flat_map(|span| sets[other].members.within(span)).for_each(&mut add);
                }
            }
            Self::Meets(extent, set) => {
                added(set).for_each(|span| add(extent.enters(span.start)..extent.leaves(span.end)))
            }
            Self::Inside(extent, set) => whole_runs(set)
                .for_each(|run| add(extent.leaves(run.start)..extent.enters(run.end))),
            Self::Begins(extent, set) => {
                let first = |at| {
                    if extent.direction == Direction::Future {
                        extent.leaves(at)
                    } else {
                        extent.enters(at)
                    }
                };
                added(set).for_each(|span| add(first(span.start)..first(span.end)));
            }
            Self::Shift(by, set) => added(set).for_each(|span| add(span.start + by..span.end + by)),
            Self::Leads { direction, through, seeds } => {
                let (path, goals) = (&sets[through].members, &sets[seeds].members);
                for span in added(seeds) {
                    add(match direction {
                        Direction::Future => {
                            path.run_at(span.start - 1).map_or(span.start, |run| run.start)
                                ..span.end
                        }
                        Direction::Past => {
                            span.start..path.run_at(span.end).map_or(span.end, |run| run.end)
                        }
                    });
                }
                for run in whole_runs(through) {
                    match direction {
                        Direction::Future => goals
                            .last_before(run.end + 1)
                            .into_iter()
                            .for_each(|goal| add(run.start..goal)),
                        // Older seeds may be forgotten, but the set's last is kept, and is as good.
                        Direction::Past => goals
                            .first_from(run.start - 1)
                            .into_iter()
                            .for_each(|goal| add(goal..run.end)),
                    }
                }
            }
        }
    }
}
