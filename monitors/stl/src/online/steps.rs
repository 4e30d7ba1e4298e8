//! Held time. Every margin is a step function, and flows through the nodes as pieces. The same
//! code serves a stream and a whole trace.

use std::collections::VecDeque;

use crate::{
    binding::Binding,
    fold::{Best, Fold, Guarded, Stretch},
    margin::{Ending, Extreme, FALSE, Reading, TRUE, or_missing},
    plan::{Operator, Step},
    samples::Samples,
    sink::Sink,
    window::{self, Direction, Extent, FOREVER, MOMENT, Position},
};

/// A margin from the end of the piece before it up to `end`.
#[derive(Clone, Copy, Debug)]
struct Piece {
    end: Position,
    margin: f64,
}

/// What an operand has given, and its user has not yet taken.
type Pieces = VecDeque<Piece>;

/// What a node gives.
#[derive(Clone, Debug, Default)]
struct Output {
    /// The new pieces.
    pieces: Vec<Piece>,
    end: Position,
    first: Option<f64>,
}

impl Output {
    fn extend_to(&mut self, end: Position, margin: f64) {
        if end <= self.end {
            return;
        }
        self.end = end;
        self.first.get_or_insert(margin);
        match self.pieces.last_mut() {
            Some(last) if last.margin == margin => last.end = end,
            _ => self.pieces.push(Piece { end, margin }),
        }
    }
}

#[derive(Clone, Debug)]
struct Node {
    operator: Operator,
    inputs: [Pieces; 2],
    state: State,
    output: Output,
}

#[derive(Clone, Debug)]
enum State {
    /// The margin that stands, for a leaf.
    Standing(f64),
    /// The rows not yet passed; and, for previous, its margin now and from the next row on.
    Stepping(VecDeque<Position>, [f64; 2]),
    Best(Slide<Best>),
    Until(Slide<Guarded<true>>),
    Since(Slide<Guarded<false>>),
}

#[derive(Clone, Debug)]
struct Tap {
    node: usize,
    /// How far the sink has had it, and the rows after that.
    given: Position,
    rows: VecDeque<(Position, i64)>,
}

#[derive(Clone, Debug)]
pub(crate) struct Steps {
    nodes: Vec<Node>,
    taps: Vec<Tap>,
    /// Everything before it is known. There is none before the first row.
    frontier: Option<Position>,
}

impl Steps {
    pub(super) fn new(binding: &Binding, nodes: usize, taps: &[usize]) -> Self {
        let nodes = binding.plan.nodes[..nodes].iter().map(|node| {
            let state = match node.operator {
                Operator::Constant(margin) => State::Standing(margin),
                Operator::Atom(_) | Operator::Junction(..) => State::Standing(FALSE),
                Operator::Step(step, _) => State::Stepping(VecDeque::new(), [step.edge; 2]),
                Operator::Over(extreme, window, _) => {
                    State::Best(Slide::new(extreme, binding.extent(window)))
                }
                Operator::Until(extreme, window, _) => match window.direction {
                    Direction::Future => State::Until(Slide::new(extreme, binding.extent(window))),
                    Direction::Past => State::Since(Slide::new(extreme, binding.extent(window))),
                },
            };
            Node {
                operator: node.operator,
                inputs: Default::default(),
                state,
                output: Output::default(),
            }
        });
        let taps = taps.iter().map(|node| Tap { node: *node, given: 0, rows: VecDeque::new() });
        Self { nodes: nodes.collect(), taps: taps.collect(), frontier: None }
    }

    /// Runs over a whole trace, and says whether any comparison lacked a value.
    pub(crate) fn replay(
        binding: &Binding,
        samples: &Samples<'_>,
        reading: Reading,
        taps: &[usize],
        sink: &mut impl Sink,
    ) -> bool {
        let mut steps = Self::new(binding, binding.plan.nodes.len(), taps);
        let (mut row, mut atoms) =
            (vec![0.0; samples.signals.len()], vec![0.0; binding.atoms.len()]);
        let (mut scratch, mut lacks_values) = (Vec::new(), false);
        for (index, time) in samples.times.iter().enumerate() {
            samples.copy_row(index, &mut row);
            lacks_values |= binding.margins(&row, &mut scratch, &mut atoms);
            steps.add_row(*time, &atoms, reading.missing);
            // Many rows at once cost less, since equal pieces merge before they flow.
            if index % 256 == 255 {
                steps.settle(None, sink);
            }
        }
        steps.close(samples.end.saturating_add(1), Some(reading.ending), sink);
        lacks_values
    }

    pub(super) fn add_row(&mut self, time: i64, atoms: &[f64], missing: f64) {
        let at = window::next_position(self.frontier.unwrap_or(-FOREVER), time);
        if self.frontier.replace(at + 1).is_none() {
            self.nodes.iter_mut().for_each(|node| node.start_at(at));
            self.taps.iter_mut().for_each(|tap| tap.given = at);
        }
        self.taps.iter_mut().for_each(|tap| tap.rows.push_back((at, time)));
        for Node { operator, state, output, .. } in &mut self.nodes {
            match (*operator, state) {
                (Operator::Atom(atom), State::Standing(margin)) => {
                    output.extend_to(at, *margin);
                    *margin = or_missing(atoms[atom], missing);
                }
                (Operator::Step(step, _), State::Stepping(rows, _)) if !step.is_instant => {
                    rows.push_back(at)
                }
                _ => {}
            }
        }
    }

    /// Says that no row before `open_from` is still to come.
    pub(super) fn close(&mut self, open_from: i64, ending: Option<Ending>, sink: &mut impl Sink) {
        if let Some(frontier) = &mut self.frontier {
            *frontier = (window::position(open_from - 1) + MOMENT).max(*frontier);
            self.settle(ending, sink);
        }
    }

    fn settle(&mut self, ending: Option<Ending>, sink: &mut impl Sink) {
        let Some(frontier) = self.frontier else { return };
        for index in 0..self.nodes.len() {
            let (earlier, [node, ..]) = self.nodes.split_at_mut(index) else { break };
            for (input, operand) in node.inputs.iter_mut().zip(node.operator.operands()) {
                for piece in &earlier[*operand].output.pieces {
                    match input.back_mut() {
                        Some(last) if last.margin == piece.margin => last.end = piece.end,
                        _ => input.push_back(*piece),
                    }
                }
            }
            node.advance(frontier, ending);
        }
        for (index, tap) in self.taps.iter_mut().enumerate() {
            for piece in &self.nodes[tap.node].output.pieces {
                while let Some((_, time)) = tap.rows.pop_front_if(|row| row.0 < piece.end) {
                    sink.row(index, time, piece.margin);
                }
                sink.piece(index, tap.given..piece.end, piece.margin);
                tap.given = piece.end;
            }
        }
        self.nodes.iter_mut().for_each(|node| node.output.pieces.clear());
    }

    /// The oldest position that some node has not settled.
    pub(super) fn oldest_unsettled(&self) -> Position {
        self.nodes.iter().map(|node| node.output.end).fold(FOREVER, Position::min)
    }

    /// Bounds on the last node at the first row, from what is settled.
    pub(super) fn first_bounds(&self, scratch: &mut Vec<(f64, f64)>) -> (f64, f64) {
        scratch.clear();
        for Node { state, output, operator, .. } in &self.nodes {
            let bounds = match (output.first, operator, state) {
                (Some(margin), ..) => (margin, margin),
                (_, Operator::Junction(extreme, operands), _) => {
                    let [a, b] = operands.map(|operand| scratch[operand]);
                    (extreme.of(a.0, b.0), extreme.of(a.1, b.1))
                }
                _ if operator.direction() != Some(Direction::Future) => (FALSE, TRUE),
                (.., State::Best(slide)) => slide.window.bounds(slide.sign),
                (.., State::Until(slide)) => slide.window.bounds(slide.sign),
                _ => (FALSE, TRUE),
            };
            scratch.push(bounds);
        }
        scratch[scratch.len() - 1]
    }
}

impl Node {
    fn start_at(&mut self, start: Position) {
        self.output.end = start;
        match &mut self.state {
            State::Best(Slide { taken, .. })
            | State::Until(Slide { taken, .. })
            | State::Since(Slide { taken, .. }) => {
                *taken = start;
            }
            State::Standing(_) | State::Stepping(..) => {}
        }
    }

    fn advance(&mut self, frontier: Position, ending: Option<Ending>) {
        let Self { operator, inputs, state, output } = self;
        let arity = operator.operands().len();
        match (*operator, state) {
            (Operator::Junction(extreme, _), _) => {
                while let Some((end, a, b)) = take_common(inputs, arity) {
                    output.extend_to(end, extreme.of(a, b));
                }
            }
            (Operator::Step(step, _), State::Stepping(rows, margins)) => {
                if step.is_instant {
                    instant_before(step, &mut inputs[0], frontier, output);
                } else {
                    neighbour(step, (rows, margins), &mut inputs[0], (frontier, ending), output);
                }
            }
            (_, State::Standing(margin)) => output.extend_to(frontier, *margin),
            (_, State::Best(slide)) => slide.advance((inputs, arity), frontier, ending, output),
            (_, State::Until(slide)) => slide.advance((inputs, arity), frontier, ending, output),
            (_, State::Since(slide)) => slide.advance((inputs, arity), frontier, ending, output),
            (_, State::Stepping(..)) => unreachable!("only steps keep rows"),
        }
    }
}

/// Takes the next stretch over which the first and the last operand are both level.
fn take_common(inputs: &mut [Pieces; 2], arity: usize) -> Option<(Position, f64, f64)> {
    let (a, b) = (*inputs[0].front()?, *inputs[arity - 1].front()?);
    let end = a.end.min(b.end);
    for input in inputs {
        input.pop_front_if(|piece| piece.end == end);
    }
    Some((end, a.margin, b.margin))
}

fn instant_before(step: Step, input: &mut Pieces, frontier: Position, output: &mut Output) {
    if output.first.is_none() {
        output.extend_to(output.end + 1, step.edge);
    }
    while let Some(&piece) = input.front() {
        output.extend_to(frontier.min(piece.end + 1), piece.margin);
        if piece.end >= frontier {
            return;
        }
        input.pop_front();
    }
}

/// From one row to the next, next and previous have the operand's margin at the neighbouring row.
fn neighbour(
    step: Step,
    (rows, [now, coming]): (&mut VecDeque<Position>, &mut [f64; 2]),
    input: &mut Pieces,
    (frontier, ending): (Position, Option<Ending>),
    output: &mut Output,
) {
    let is_past = step.direction == Direction::Past;
    while let Some(&row) = rows.front() {
        if is_past {
            output.extend_to(row, *now);
            output.extend_to(rows.get(1).copied().unwrap_or(frontier), *coming);
        }
        while input.pop_front_if(|piece| piece.end <= row).is_some() {}
        let Some(piece) = input.front() else { return };
        if is_past {
            (*now, *coming) = (*coming, piece.margin);
        } else {
            output.extend_to(row, piece.margin);
        }
        rows.pop_front();
    }
    // No later row lies in what the operand has given so far.
    input.clear();
    if is_past {
        output.extend_to(frontier, *now);
    } else if let Some(ending) = ending {
        output.extend_to(frontier, ending.beyond(step.is_awaited).unwrap_or(step.edge));
    }
}

/// The window of the next position to settle. A level piece counts once, however long it is,
/// since a sample that is repeated changes no operator.
#[derive(Clone, Debug)]
struct Slide<S> {
    window: Fold<S>,
    /// The end, guard and goal of each piece in the window.
    pieces: VecDeque<(Position, f64, f64)>,
    taken: Position,
    extent: Extent,
    sign: f64,
}

impl<S: Stretch> Slide<S> {
    fn new(extreme: Extreme, extent: Extent) -> Self {
        Self {
            window: Fold::new(),
            pieces: VecDeque::new(),
            taken: 0,
            extent,
            sign: extreme.sign(),
        }
    }

    fn advance(
        &mut self,
        (inputs, arity): (&mut [Pieces; 2], usize),
        frontier: Position,
        ending: Option<Ending>,
        output: &mut Output,
    ) {
        let extent = self.extent;
        let never_drops = extent.direction == Direction::Past && !extent.is_bounded();
        while output.end < frontier {
            let at = output.end;
            while extent.enters(self.taken) <= at
                && let Some((end, guard, goal)) = take_common(inputs, arity)
            {
                self.taken = end;
                let item = S::of(self.sign * guard, self.sign * goal);
                match self.pieces.back_mut() {
                    _ if never_drops => self.window.push_for_good(item),
                    Some(last) if (last.1, last.2) == (guard, goal) => last.0 = end,
                    _ => {
                        self.pieces.push_back((end, guard, goal));
                        self.window.push((), item);
                    }
                }
            }
            while self.pieces.pop_front_if(|piece| extent.leaves(piece.0) <= at).is_some() {
                self.window.pop();
            }
            let mut until =
                self.pieces.front().map_or(frontier, |piece| frontier.min(extent.leaves(piece.0)));
            let mut beyond = None;
            if extent.enters(self.taken) > at {
                until = until.min(extent.enters(self.taken));
            } else if let Some(ending) = ending {
                beyond = ending.beyond(extent.is_bounded() || self.pieces.is_empty());
            } else {
                return;
            }
            let margin =
                self.window.total().margin(beyond.map_or(FALSE, |margin| self.sign * margin));
            output.extend_to(until, self.sign * margin);
        }
    }
}
