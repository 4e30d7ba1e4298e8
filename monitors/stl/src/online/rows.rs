//! Discrete time, a sample at a time. Each node settles its rows in order, as soon as its
//! operands have settled all that it needs.

use crate::{
    binding::Binding,
    fold::{Best, Fold, Guarded, Stretch},
    margin::{Ending, Extreme, FALSE, TRUE, or_missing},
    plan::{Operator, Step},
    sink::Sink,
    window::{Direction, Reach, Window},
};

/// The latest items of a sequence, by their index in the whole of it.
#[derive(Clone, Debug)]
struct Ring<T> {
    /// Its length is a power of two.
    items: Box<[T]>,
    count: usize,
}

impl<T: Copy + Default> Ring<T> {
    fn new() -> Self {
        Self { items: vec![T::default(); 64].into(), count: 0 }
    }

    #[inline(always)]
    fn at(&self, index: usize) -> T {
        self.items[index & (self.items.len() - 1)]
    }

    #[inline(always)]
    fn push(&mut self, item: T) {
        self.items[self.count & (self.items.len() - 1)] = item;
        self.count += 1;
    }

    /// Grows if items from `needed` to `rows` nearly fill it. Gives the count at which it is full.
    fn keep(&mut self, needed: usize, rows: usize) -> usize {
        let needed = needed.min(self.count);
        let wanted = ((rows - needed) * 5 / 4 + 32).next_power_of_two();
        if wanted > self.items.len() {
            let mut larger = Self { items: vec![T::default(); wanted].into(), count: needed };
            (needed..self.count).for_each(|index| larger.push(self.at(index)));
            *self = larger;
        }
        needed + self.items.len()
    }
}

#[derive(Clone, Debug)]
struct Node {
    margins: Ring<f64>,
    state: State,
}

#[derive(Clone, Debug)]
#[repr(u8)]
enum State {
    Constant(f64),
    Atom(usize),
    Junction(Extreme, [usize; 2]),
    Step(Step, usize),
    Eventually(Slide<Best>),
    Once(Slide<Best>),
    Until(Slide<Guarded<true>>),
    Since(Slide<Guarded<false>>),
}

#[derive(Clone, Debug)]
pub(super) struct Rows {
    times: Ring<i64>,
    nodes: Vec<Node>,
    /// Each tap's node, and how many of its rows the sink has had.
    taps: Vec<(usize, usize)>,
    /// No row before this time is still to come.
    open_from: i64,
    /// The number of rows at which some ring is full.
    full_at: usize,
}

impl Rows {
    pub(super) fn new(binding: &Binding, nodes: usize, taps: &[usize]) -> Self {
        let nodes = binding.plan.nodes[..nodes].iter().map(|node| {
            let is_future = node.operator.direction() == Some(Direction::Future);
            let state = match node.operator {
                Operator::Constant(margin) => State::Constant(margin),
                Operator::Atom(atom) => State::Atom(atom),
                Operator::Junction(extreme, operands) => State::Junction(extreme, operands),
                Operator::Step(step, operand) => State::Step(step, operand),
                Operator::Over(extreme, window, operand) => {
                    let slide = Slide::new(binding, extreme, window, [operand; 2]);
                    if is_future { State::Eventually(slide) } else { State::Once(slide) }
                }
                Operator::Until(extreme, window, operands) if is_future => {
                    State::Until(Slide::new(binding, extreme, window, operands))
                }
                Operator::Until(extreme, window, operands) => {
                    State::Since(Slide::new(binding, extreme, window, operands))
                }
            };
            Node { margins: Ring::new(), state }
        });
        let taps = taps.iter().map(|node| (*node, 0)).collect();
        Self { times: Ring::new(), nodes: nodes.collect(), taps, open_from: i64::MIN, full_at: 32 }
    }

    /// Adds a row, given the margins of its atoms.
    #[inline(always)]
    pub(super) fn push(
        &mut self,
        time: i64,
        open_from: i64,
        atoms: &[f64],
        missing: f64,
        sink: &mut impl Sink,
    ) {
        if self.times.count == self.full_at {
            self.make_room();
        }
        self.times.push(time);
        self.open_from = open_from;
        self.settle(Some((atoms, missing)), None, sink);
    }

    /// Says that no row before `open_from` is still to come.
    pub(super) fn close(&mut self, open_from: i64, ending: Option<Ending>, sink: &mut impl Sink) {
        self.open_from = self.open_from.max(open_from);
        self.settle(None, ending, sink);
    }

    #[inline(always)]
    fn settle(&mut self, row: Option<(&[f64], f64)>, ending: Option<Ending>, sink: &mut impl Sink) {
        let (times, open_from) = (&self.times, self.open_from);
        for index in 0..self.nodes.len() {
            let (earlier, [Node { margins, state }, ..]) = self.nodes.split_at_mut(index) else {
                break;
            };
            match state {
                State::Constant(margin) => row.iter().for_each(|_| margins.push(*margin)),
                State::Atom(atom) => {
                    row.iter().for_each(|(atoms, missing)| {
                        margins.push(or_missing(atoms[*atom], *missing))
                    });
                }
                State::Junction(extreme, operands) => {
                    let [a, b] = operands.map(|operand| &earlier[operand].margins);
                    while margins.count < a.count.min(b.count) {
                        margins.push(extreme.of(a.at(margins.count), b.at(margins.count)));
                    }
                }
                State::Step(step, operand) => {
                    shift(*step, &earlier[*operand].margins, times.count, ending, margins)
                }
                State::Eventually(slide) => {
                    slide.look_ahead(times, earlier, open_from, ending, margins)
                }
                State::Until(slide) => slide.look_ahead(times, earlier, open_from, ending, margins),
                State::Once(slide) => slide.look_back(times, earlier, margins),
                State::Since(slide) => slide.look_back(times, earlier, margins),
            }
        }
        for (tap, (node, given)) in self.taps.iter_mut().enumerate() {
            let margins = &self.nodes[*node].margins;
            while *given < margins.count {
                sink.row(tap, times.at(*given), margins.at(*given));
                *given += 1;
            }
        }
    }

    #[cold]
    fn make_room(&mut self) {
        let rows = self.times.count;
        let (mut oldest, mut full_at) = (rows, usize::MAX);
        let mut needed = vec![rows; self.nodes.len()];
        for (index, node) in self.nodes.iter_mut().enumerate().rev() {
            let done = node.margins.count;
            full_at = full_at.min(node.margins.keep(needed[index], rows));
            let (operands, from, time_from) = match &node.state {
                State::Constant(_) | State::Atom(_) => continue,
                State::Junction(_, operands) => (*operands, done, done),
                State::Step(_, operand) => ([*operand; 2], done.saturating_sub(1), done),
                State::Eventually(slide) | State::Once(slide) => slide.needs(),
                State::Until(slide) => slide.needs(),
                State::Since(slide) => slide.needs(),
            };
            operands.into_iter().for_each(|operand| needed[operand] = needed[operand].min(from));
            oldest = oldest.min(time_from).min(done);
        }
        self.full_at = full_at.min(self.times.keep(oldest, rows));
    }

    /// The time of the oldest row that some node has not settled, if any.
    pub(super) fn oldest_unsettled(&self) -> Option<i64> {
        let row = self.nodes.iter().map(|node| node.margins.count).min()?;
        (row < self.times.count).then(|| self.times.at(row))
    }

    /// Bounds on a node at the first row, from what is settled, for as long as that row is kept.
    #[inline]
    pub(super) fn first_bounds(&self, node: usize) -> (f64, f64) {
        let Node { margins, state } = &self.nodes[node];
        match state {
            _ if margins.count > 0 => (margins.at(0), margins.at(0)),
            State::Eventually(slide) => slide.window.bounds(slide.sign),
            State::Until(slide) => slide.window.bounds(slide.sign),
            _ => (FALSE, TRUE),
        }
    }
}

fn shift(
    step: Step,
    operand: &Ring<f64>,
    rows: usize,
    ending: Option<Ending>,
    margins: &mut Ring<f64>,
) {
    while margins.count < rows {
        let source = match (step.direction, margins.count) {
            (Direction::Past, 0) => None,
            (Direction::Past, row) => Some(row - 1),
            (Direction::Future, row) => Some(row + 1),
        };
        margins.push(match (source, ending) {
            (None, _) => step.edge,
            (Some(row), _) if row < operand.count => operand.at(row),
            (_, Some(ending)) => ending.beyond(step.is_awaited).unwrap_or(step.edge),
            (_, None) => return,
        });
    }
}

/// The window of the next row to settle, as far as the operands have come.
#[derive(Clone, Debug)]
struct Slide<S> {
    window: Fold<S>,
    /// The rows in the window.
    first: usize,
    next: usize,
    reach: Reach,
    sign: f64,
    operands: [usize; 2],
}

impl<S: Stretch> Slide<S> {
    fn new(binding: &Binding, extreme: Extreme, window: Window, operands: [usize; 2]) -> Self {
        let reach = window.reach(binding.base);
        Self { window: Fold::new(), first: 0, next: 0, reach, sign: extreme.sign(), operands }
    }

    /// Its operands, and the oldest of their rows and of the times that it will read.
    fn needs(&self) -> ([usize; 2], usize, usize) {
        (self.operands, self.next, if self.reach.is_bounded { self.first } else { self.next })
    }

    #[inline(always)]
    fn next_item(&self, [guard, goal]: [&Ring<f64>; 2]) -> S {
        S::of(self.sign * guard.at(self.next), self.sign * goal.at(self.next))
    }

    #[inline(always)]
    fn look_ahead(
        &mut self,
        times: &Ring<i64>,
        earlier: &[Node],
        open_from: i64,
        ending: Option<Ending>,
        margins: &mut Ring<f64>,
    ) {
        let operands = self.operands.map(|operand| &earlier[operand].margins);
        let (ready, Reach { near, far, .. }) =
            (operands[0].count.min(operands[1].count), self.reach);
        while margins.count < times.count {
            let now = times.at(margins.count);
            while near > 0
                && self.first < times.count
                && (self.first <= margins.count || times.at(self.first) < now.saturating_add(near))
            {
                self.drop_first();
            }
            let limit = now.saturating_add(far);
            while self.next < ready && times.at(self.next) <= limit {
                self.window.push(self.next_item(operands));
                self.next += 1;
            }
            let unseen_from = if self.next < times.count { times.at(self.next) } else { open_from };
            let beyond = match ending {
                _ if limit < unseen_from => None,
                Some(ending) => {
                    ending.beyond(self.reach.overhangs((open_from - 1).saturating_sub(now)))
                }
                None => return,
            };
            margins.push(
                self.sign * self.window.total().margin(beyond.map_or(FALSE, |m| self.sign * m)),
            );
            if near == 0 {
                self.drop_first();
            }
        }
    }

    #[inline(always)]
    fn drop_first(&mut self) {
        if self.first < self.next {
            self.window.pop();
        } else {
            self.next += 1;
        }
        self.first += 1;
    }

    #[inline(always)]
    fn look_back(&mut self, times: &Ring<i64>, earlier: &[Node], margins: &mut Ring<f64>) {
        let operands = self.operands.map(|operand| &earlier[operand].margins);
        let (ready, Reach { near, far, is_bounded }) =
            (operands[0].count.min(operands[1].count), self.reach);
        while margins.count < times.count {
            let now = times.at(margins.count);
            while self.next <= margins.count
                && (near == 0 || now.abs_diff(times.at(self.next)) >= near as u64)
            {
                if self.next >= ready {
                    return;
                }
                let item = self.next_item(operands);
                if is_bounded {
                    self.window.push(item)
                } else {
                    self.window.push_for_good(item)
                }
                self.next += 1;
            }
            while is_bounded
                && self.first < self.next
                && times.at(self.first) < now.saturating_sub(far)
            {
                self.window.pop();
                self.first += 1;
            }
            margins.push(self.sign * self.window.total().margin(FALSE));
        }
    }
}
