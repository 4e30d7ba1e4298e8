//! Discrete time, a sample at a time.
//!
//! A node with no future operator in it has its margin for a row at once, in a plain array. The
//! others are stages: each takes its operands' rows in order as they settle, and passes its own on.

use std::collections::VecDeque;

use super::slide::{Ahead, Behind, Operands};
use crate::{
    binding::Binding,
    fold::{Best, Guarded},
    margin::{Ending, Extreme, FALSE, TRUE},
    plan::{Operator, Step},
    sink::Sink,
    window::Direction,
};

/// Where a node's margins are: its index in [`Rows::now`], or that of its stage.
#[derive(Clone, Copy, Debug)]
enum Place {
    Now(usize),
    Stage(usize),
}

/// An operator that answers for a row as soon as its operands have.
#[derive(Clone, Debug)]
#[repr(u8)]
enum Prompt {
    Constant(f64),
    Junction(Extreme),
    /// With the operand's margin at the row before.
    Previous(f64),
    Once(Behind<Best>),
    Since(Behind<Guarded<false>>),
}

impl Prompt {
    #[inline(always)]
    fn step(&mut self, time: i64, operands @ [a, b]: Operands) -> f64 {
        match self {
            Self::Constant(margin) => *margin,
            Self::Junction(extreme) => extreme.of(a, b),
            Self::Previous(margin) => std::mem::replace(margin, a),
            Self::Once(behind) => behind.step(time, operands),
            Self::Since(behind) => behind.step(time, operands),
        }
    }
}

#[derive(Clone, Debug)]
#[repr(u8)]
enum Action {
    Eventually(Ahead<Best>),
    Until(Ahead<Guarded<true>>),
    /// With the time of the row that waits.
    Next(Step, Option<i64>),
    Prompt(Prompt),
}

#[derive(Clone, Debug)]
#[repr(u8)]
enum Input {
    Now([usize; 2]),
    Stage(usize),
    /// Two operands that settle at their own pace, and the rows by which either is ahead.
    Pair([Place; 2], [VecDeque<(i64, f64)>; 2]),
}

#[derive(Clone, Debug)]
struct Stage {
    input: Input,
    action: Action,
    /// The rows that this update has settled.
    settled: Vec<(i64, f64)>,
    /// It has no row before this time left to settle.
    open_from: i64,
}

/// What every stage may read during an update.
#[derive(Clone, Copy)]
struct Update<'a> {
    /// The new row's time, if there is one, and the margins that it has at once.
    row: Option<i64>,
    now: &'a [f64],
    open_from: i64,
    ending: Option<Ending>,
}

#[derive(Clone, Debug)]
pub(super) struct Rows {
    /// The last row's margins: those of the atoms, and then those of `prompt`.
    now: Box<[f64]>,
    prompt: Box<[(Prompt, [usize; 2], usize)]>,
    stages: Box<[Stage]>,
    taps: Box<[Place]>,
    /// No row before this time is still to come.
    open_from: i64,
}

impl Rows {
    pub(super) fn new(binding: &Binding, nodes: usize, taps: &[usize]) -> Self {
        let (mut places, mut prompt, mut stages) =
            (Vec::with_capacity(nodes), Vec::new(), Vec::new());
        for node in &binding.plan.nodes[..nodes] {
            let is_future = node.operator.direction() == Some(Direction::Future);
            let action = match node.operator {
                Operator::Atom(atom) => {
                    places.push(Place::Now(atom));
                    continue;
                }
                Operator::Constant(margin) => Action::Prompt(Prompt::Constant(margin)),
                Operator::Junction(extreme, _) => Action::Prompt(Prompt::Junction(extreme)),
                Operator::Step(step, _) if is_future => Action::Next(step, None),
                Operator::Step(step, _) => Action::Prompt(Prompt::Previous(step.edge)),
                Operator::Over(extreme, window, _) => match window.reach(binding.base) {
                    reach if is_future => Action::Eventually(Ahead::new(reach, extreme)),
                    reach => Action::Prompt(Prompt::Once(Behind::new(reach, extreme))),
                },
                Operator::Until(extreme, window, _) => match window.reach(binding.base) {
                    reach if is_future => Action::Until(Ahead::new(reach, extreme)),
                    reach => Action::Prompt(Prompt::Since(Behind::new(reach, extreme))),
                },
            };
            let operands = node.operator.operands();
            let input = match [operands.first(), operands.last()]
                .map(|node| node.map_or(Place::Now(0), |node| places[*node]))
            {
                [Place::Now(a), Place::Now(b)] => Input::Now([a, b]),
                [Place::Stage(a), Place::Stage(b)] if a == b => Input::Stage(a),
                sides => Input::Pair(sides, Default::default()),
            };
            places.push(match (action, input) {
                (Action::Prompt(operator), Input::Now(operands)) => {
                    let slot = binding.atoms.len() + prompt.len();
                    prompt.push((operator, operands, slot));
                    Place::Now(slot)
                }
                (action, input) => {
                    stages.push(Stage { input, action, settled: Vec::new(), open_from: i64::MIN });
                    Place::Stage(stages.len() - 1)
                }
            });
        }
        Self {
            now: vec![FALSE; binding.atoms.len() + prompt.len()].into(),
            prompt: prompt.into(),
            stages: stages.into(),
            taps: taps.iter().map(|node| places[*node]).collect(),
            open_from: i64::MIN,
        }
    }

    /// The margins of the next row's atoms go at the start of this.
    #[inline(always)]
    pub(super) fn atoms(&mut self) -> &mut [f64] {
        &mut self.now
    }

    /// Adds the row whose atoms have been set.
    #[inline(always)]
    pub(super) fn push(&mut self, time: i64, open_from: i64, sink: &mut impl Sink) {
        for (operator, [a, b], slot) in &mut self.prompt {
            self.now[*slot] = operator.step(time, [self.now[*a], self.now[*b]]);
        }
        self.open_from = open_from;
        self.settle(Some(time), None, sink);
    }

    /// Says that no row before `open_from` is still to come.
    pub(super) fn close(&mut self, open_from: i64, ending: Option<Ending>, sink: &mut impl Sink) {
        self.open_from = self.open_from.max(open_from);
        self.settle(None, ending, sink);
    }

    #[inline(always)]
    fn settle<S: Sink>(&mut self, row: Option<i64>, ending: Option<Ending>, sink: &mut S) {
        let update = Update { row, now: &self.now, open_from: self.open_from, ending };
        let stages = self.stages.len();
        // A lone tap is the last node, which can then write straight into the sink.
        for index in 0..stages.saturating_sub(S::HAS_ONE_TAP.into()) {
            let (earlier, rest) = self.stages.split_at_mut(index);
            let Stage { input, action, settled, open_from } = &mut rest[0];
            settled.clear();
            *open_from = action
                .run(input, earlier, update, &mut |time, margin| settled.push((time, margin)));
        }
        if S::HAS_ONE_TAP {
            match (self.stages.split_last_mut(), row, self.now.last()) {
                (Some((last, earlier)), ..) => {
                    let emit = &mut |time, margin| sink.row(0, time, margin);
                    last.open_from = last.action.run(&mut last.input, earlier, update, emit);
                }
                (None, Some(time), Some(margin)) => sink.row(0, time, *margin),
                _ => {}
            }
            return;
        }
        for (tap, place) in self.taps.iter().enumerate() {
            place.each_row(&self.stages, update, |time, margin| sink.row(tap, time, margin));
        }
    }

    /// No node has a row before this time left to settle.
    pub(super) fn oldest_unsettled(&self) -> i64 {
        self.stages.iter().map(|stage| stage.open_from).fold(self.open_from, i64::min)
    }

    /// Bounds on the last node at the first row, from what is settled, while that row is not.
    #[inline(always)]
    pub(super) fn first_bounds(&self, scratch: &mut Vec<(f64, f64)>) -> (f64, f64) {
        if let Some(bounds) = self.stages.last().and_then(Stage::window_bounds) {
            return bounds;
        }
        // Only junctions that have settled no row count, and those still hold their operands' first.
        scratch.clear();
        for stage in &self.stages {
            let bounds = match (&stage.action, &stage.input) {
                (Action::Prompt(Prompt::Junction(_)), Input::Stage(operand)) => scratch[*operand],
                (Action::Prompt(Prompt::Junction(extreme)), Input::Pair(sides, ahead)) => {
                    let [a, b] = [0, 1].map(|side| match (ahead[side].front(), sides[side]) {
                        (Some((_, margin)), _) => (*margin, *margin),
                        (None, Place::Stage(operand)) => scratch[operand],
                        (None, Place::Now(_)) => (FALSE, TRUE),
                    });
                    (extreme.of(a.0, b.0), extreme.of(a.1, b.1))
                }
                _ => stage.window_bounds().unwrap_or((FALSE, TRUE)),
            };
            scratch.push(bounds);
        }
        scratch.last().copied().unwrap_or((FALSE, TRUE))
    }
}

impl Stage {
    #[inline(always)]
    fn window_bounds(&self) -> Option<(f64, f64)> {
        match &self.action {
            Action::Eventually(ahead) => Some(ahead.bounds()),
            Action::Until(ahead) => Some(ahead.bounds()),
            _ => None,
        }
    }
}

impl Place {
    /// Visits the rows that this update has settled, and gives the time before which none is left.
    #[inline(always)]
    fn each_row(
        self,
        stages: &[Stage],
        update: Update<'_>,
        mut visit: impl FnMut(i64, f64),
    ) -> i64 {
        match self {
            Self::Now(slot) => {
                update.row.into_iter().for_each(|time| visit(time, update.now[slot]));
                update.open_from
            }
            Self::Stage(stage) => {
                stages[stage].settled.iter().for_each(|(time, margin)| visit(*time, *margin));
                stages[stage].open_from
            }
        }
    }
}

/// Runs `$step` on each new row of `$input`, and gives the time before which none is left. It is
/// a macro since the compiler will not inline one closure in three places.
macro_rules! each_row {
    ($input:expr, $earlier:expr, $update:expr, |$time:ident, $operands:ident| $step:expr) => {
        match $input {
            Input::Now([a, b]) => {
                if let Some($time) = $update.row {
                    let $operands = [$update.now[*a], $update.now[*b]];
                    $step;
                }
                $update.open_from
            }
            Input::Stage(stage) => {
                let stage = &$earlier[*stage];
                for &($time, margin) in &stage.settled {
                    let $operands = [margin; 2];
                    $step;
                }
                stage.open_from
            }
            Input::Pair([first, second], [a, b]) => {
                let open_from =
                    first.each_row($earlier, $update, |time, margin| a.push_back((time, margin)));
                let open_from = second
                    .each_row($earlier, $update, |time, margin| b.push_back((time, margin)))
                    .min(open_from);
                while let (Some(&($time, first)), Some(&(_, second))) = (a.front(), b.front()) {
                    let ($operands, _, _) = ([first, second], a.pop_front(), b.pop_front());
                    $step;
                }
                open_from
            }
        }
    };
}

impl Action {
    /// Gives the time before which it has no row left to settle.
    #[inline(always)]
    fn run(
        &mut self,
        input: &mut Input,
        earlier: &[Stage],
        update: Update<'_>,
        emit: &mut impl FnMut(i64, f64),
    ) -> i64 {
        macro_rules! look_ahead {
            ($ahead:expr) => {{
                let open_from = each_row!(input, earlier, update, |time, operands| $ahead
                    .step(time, operands, emit));
                let open_from = $ahead.close(open_from, emit);
                let Some(ending) = update.ending else { return open_from };
                $ahead.finish(update.open_from - 1, ending, emit);
                update.open_from
            }};
        }
        match self {
            Self::Eventually(ahead) => look_ahead!(ahead),
            Self::Until(ahead) => look_ahead!(ahead),
            Self::Prompt(operator) => each_row!(input, earlier, update, |time, operands| emit(
                time,
                operator.step(time, operands)
            )),
            Self::Next(step, waiting) => {
                let open_from = each_row!(input, earlier, update, |time, operands| {
                    waiting.replace(time).into_iter().for_each(|before| emit(before, operands[0]))
                });
                if let Some(ending) = update.ending
                    && let Some(last) = waiting.take()
                {
                    emit(last, ending.beyond(step.is_awaited).unwrap_or(step.edge));
                }
                waiting.unwrap_or(open_from)
            }
        }
    }
}
