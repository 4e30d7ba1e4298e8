//! What both dialects lower to: streams, and the tasks that compute them in a file of registers.

mod code;
mod value_type;

use std::ops::Range;

pub(crate) use code::{
    Access, Builder, Code, Instruction, Origin, OverInstances, Piece, Read, Register, Term,
};
use simwatch_diagnostics::Source;
use simwatch_expr::Labels;
pub(crate) use value_type::{ValueType, Width};

use crate::{Dialect, window::WindowPlan};

/// A checked specification, ready to run.
pub(crate) struct Form {
    pub(crate) source: Source,
    pub(crate) dialect: Dialect,
    pub(crate) constants: Vec<Constant>,
    /// Inputs come first.
    pub(crate) streams: Vec<Stream>,
    /// One for each register.
    pub(crate) terms: Vec<Term>,
    pub(crate) labels: Labels,
    pub(crate) pacings: Vec<Pacing>,
    pub(crate) on_row: Pass,
    pub(crate) on_tick: Vec<Task>,
    /// Runs over the whole log, one after another, for streams that wait for its end.
    pub(crate) at_end: Vec<Pass>,
    /// Why there are such streams.
    pub(crate) future_cycle: Option<String>,
}

impl Form {
    pub(crate) fn new(source: &Source, dialect: Dialect) -> Self {
        Self {
            source: source.clone(),
            dialect,
            constants: Vec::new(),
            streams: Vec::new(),
            terms: Vec::new(),
            labels: Labels::default(),
            pacings: Vec::new(),
            on_row: Pass::default(),
            on_tick: Vec::new(),
            at_end: Vec::new(),
            future_cycle: None,
        }
    }

    pub(crate) fn inputs(&self) -> &[Stream] {
        &self.streams[..self.streams.partition_point(|stream| stream.role == Role::Input)]
    }

    /// The source text of `span`, on one line.
    pub(crate) fn excerpt(&self, span: &Range<usize>) -> String {
        let text = self.source.text().get(span.clone()).unwrap_or_default();
        text.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// Fills in [`Stream::signals`] from [`Stream::reads`].
    pub(crate) fn trace_signals(&mut self) {
        let mut readers = vec![Vec::new(); self.streams.len()];
        for (reader, stream) in self.streams.iter().enumerate() {
            stream.reads.iter().for_each(|read| readers[*read].push(reader));
        }
        for input in 0..self.inputs().len() {
            let mut unvisited = vec![input];
            while let Some(stream) = unvisited.pop() {
                if self.streams[stream].signals.last() != Some(&input) {
                    self.streams[stream].signals.push(input);
                    unvisited.extend(&readers[stream]);
                }
            }
        }
    }
}

/// The line on which `span` starts, counted from 1.
pub(crate) fn line_of(source: &Source, span: &Range<usize>) -> usize {
    source.text().bytes().take(span.start).filter(|byte| *byte == b'\n').count() + 1
}

/// A constant that the user may override.
pub(crate) struct Constant {
    pub(crate) name: String,
    /// Where its value is written.
    pub(crate) value: Range<usize>,
    pub(crate) notation: Notation,
}

/// How a constant's value has to be written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Notation {
    WithPoint,
    Quoted,
    Plain,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Input,
    Output,
    /// An output that the RTLola front end made up.
    Auxiliary,
    /// With its text as written.
    Trigger(String),
}

pub(crate) struct Stream {
    pub(crate) name: String,
    pub(crate) role: Role,
    pub(crate) span: Range<usize>,
    /// Where its latest value stands. A tuple has several fields.
    pub(crate) fields: Vec<Field>,
    /// Where the key of the instance at hand stands.
    pub(crate) parameters: Vec<Field>,
    /// Where the number of the instance at hand stands.
    pub(crate) slot: Register,
    /// Whether it has no instance until one is spawned.
    pub(crate) is_spawned: bool,
    /// Whether instances come or go.
    pub(crate) is_dynamic: bool,
    /// How many of its values are read later on.
    pub(crate) keep: usize,
    /// Whether its values are computed from the last row to the first.
    pub(crate) runs_backwards: bool,
    /// The windows over it.
    pub(crate) windows: Vec<WindowPlan>,
    /// The parts of the key, short of the whole, by which instances are looked up.
    pub(crate) partial_keys: Vec<Vec<usize>>,
    /// The streams that it reads.
    pub(crate) reads: Vec<usize>,
    /// The inputs that it depends on, however indirectly.
    pub(crate) signals: Vec<usize>,
}

impl Stream {
    /// As [`Stream::keep`], every value.
    pub(crate) const WHOLE_LOG: usize = usize::MAX;
}

#[derive(Clone)]
pub(crate) struct Field {
    pub(crate) name: String,
    pub(crate) of: ValueType,
    pub(crate) register: Register,
}

/// When a task runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Pacing {
    /// At rows where all the inputs of one of these lists have a sample.
    Rows(Vec<Vec<usize>>),
    /// Counted from the start of the clock.
    Global(Period),
    /// For each instance of that stream, counted from its spawn.
    Local(Period, usize),
}

/// Nanoseconds as a fraction, so that every third tick at 3 Hz meets one at 1 Hz.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Period {
    pub(crate) nanos: i128,
    pub(crate) per: i128,
}

impl Period {
    /// How long `count` periods last, rounded down.
    pub(crate) fn times(self, count: i64) -> i64 {
        (self.nanos.saturating_mul(count.into()) / self.per).try_into().unwrap_or(i64::MAX)
    }

    /// How many periods it takes to cover `length`.
    pub(crate) fn count_in(self, length: i64) -> i64 {
        let count = num_integer::div_ceil(self.per.saturating_mul(length.into()), self.nanos);
        count.try_into().unwrap_or(i64::MAX)
    }
}

/// One run over the rows.
#[derive(Default)]
pub(crate) struct Pass {
    /// Each after those whose results of the same step it reads.
    pub(crate) tasks: Vec<Task>,
    /// The delays of the tasks, each once and in rising order.
    pub(crate) delays: Vec<u64>,
    pub(crate) backwards: bool,
}

impl Pass {
    pub(crate) fn new(tasks: Vec<Task>, backwards: bool) -> Self {
        let mut delays: Vec<u64> = tasks.iter().map(|task| task.delay).collect();
        delays.sort_unstable();
        delays.dedup();
        Self { tasks, delays, backwards }
    }
}

/// One clause of a stream.
pub(crate) struct Task {
    pub(crate) stream: usize,
    pub(crate) pacing: usize,
    /// How many steps after a row it computes that row, so that the future it reads has come.
    pub(crate) delay: u64,
    /// Whether the stream has earlier clauses, of which the first that holds gives its value.
    pub(crate) yields_to_earlier: bool,
    pub(crate) selection: Selection,
    pub(crate) condition: Option<Code>,
    pub(crate) effect: Effect,
}

impl Task {
    /// With no delay, for any instance, and as the first clause of its kind.
    pub(crate) fn new(
        stream: usize,
        pacing: usize,
        condition: Option<Code>,
        effect: Effect,
    ) -> Self {
        let selection = Selection::default();
        Self { stream, pacing, delay: 0, yields_to_earlier: false, selection, condition, effect }
    }
}

pub(crate) enum Effect {
    /// With that key.
    Spawn(Code),
    Extend(Code),
    Fire(Firing),
    Close,
}

pub(crate) struct Firing {
    /// Computes what the message shows.
    pub(crate) code: Code,
    pub(crate) message: Vec<Piece>,
    /// What the condition read, as it is written there.
    pub(crate) evidence: Vec<(String, Register)>,
}

/// Narrows down the instances whose condition could hold.
#[derive(Default)]
pub(crate) struct Selection {
    /// Parts of the condition that are the same for all instances.
    pub(crate) guard: Option<Code>,
    /// What the condition wants the key to be, and which of the partial keys that is, if any.
    pub(crate) key: Option<(Code, Option<usize>)>,
}
