use simwatch_monitors::{Coverage, Failure, Finding, Host, Summary};
use simwatch_payloads::{Key, Payload, Schema, Time, Words};

use crate::Io;

/// The behaviour of one part of a simulation. A model's plant and environment implement it too.
///
/// Most controllers implement only [`step`](Self::step): read the inputs, move the state machine,
/// send the outputs.
pub trait Controller: 'static {
    /// Called once a period, first one period after the start.
    fn step(&mut self, _io: &mut Io<'_>) {}

    /// Called once, at time zero.
    fn start(&mut self, _io: &mut Io<'_>) {}

    /// Called when a timer from [`Io::start_timer`] expires.
    fn timer(&mut self, _token: u64, _io: &mut Io<'_>) {}

    /// Called at once for each change of a payload that the part [listens](crate::Part::listens) to.
    fn changed(&mut self, _delivery: &Delivery<'_>, _io: &mut Io<'_>) {}

    /// The current state, for script tests to assert on.
    fn state(&self) -> Option<State> {
        None
    }

    /// Called when the run is over, to add metrics and failures to the report.
    fn finish(&mut self, _ending: &mut Ending<'_>) {}
}

/// Which state a controller is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct State {
    /// The current state's name.
    pub name: &'static str,
    /// The names of all its states, so that a test which misspells one cannot pass.
    pub all: &'static [&'static str],
}

/// A payload's new value.
pub struct Delivery<'a> {
    pub(crate) schema: u64,
    pub(crate) instance: u64,
    pub(crate) words: &'a Words,
}

impl Delivery<'_> {
    /// The payload, if it is a `P`.
    #[inline]
    pub fn get<P: Payload>(&self) -> Option<P> {
        (self.schema == const { P::SCHEMA.id() })
            .then(|| P::from_words(Key::unpack(self.instance), self.words))
    }
}

/// Why a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EndReason {
    /// A part said that the work was done.
    Finished,
    /// The model's time limit came.
    TimeLimit,
    /// A part or the bus failed.
    Failed,
    /// It was stopped from outside, or at a warning.
    CutShort,
}

/// The end of a run, as a part sees it.
pub struct Ending<'a> {
    /// When it ended.
    pub time: Time,
    /// Why it ended.
    pub reason: EndReason,
    /// The report's metrics, to add to.
    pub metrics: Summary,
    pub(crate) failures: Vec<Failure>,
    pub(crate) coverage: Vec<Coverage>,
    pub(crate) host: &'a Host,
}

impl Ending<'_> {
    /// Reports what the run covered of a state machine. For one named `door`, the metrics
    /// `door_states_covered` and `door_transitions_covered` count it.
    pub fn cover(&mut self, coverage: Coverage) {
        let machine = coverage.machine;
        self.metrics.add(format!("{machine}_states_covered"), coverage.covered_states().count());
        self.metrics
            .add(format!("{machine}_transitions_covered"), coverage.covered_transitions().count());
        self.coverage.push(coverage);
    }

    /// Fails the run, with the same arguments as [`Io::fail`].
    pub fn fail(&mut self, kind: &str, message: String, evidence: &[&'static Schema]) {
        let history = self.host.recent_changes(evidence);
        let finding = Finding { time: self.time, message, history };
        self.failures.push(Failure { kind: kind.to_owned(), finding });
    }
}
