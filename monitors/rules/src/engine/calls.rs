//! What the engine wants of the system, and what comes back.

use std::fmt;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use simwatch_payloads::{Time, signals::Value};

use super::Printable;

/// A system-side condition to ask, or a system-side action to run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    /// Its index in [`Script::conditions`](crate::Script::conditions) or
    /// [`Script::actions`](crate::Script::actions).
    pub number: usize,
    /// One for each parameter.
    pub arguments: Vec<Argument>,
    /// When it was made.
    #[serde(with = "nanos")]
    pub time: Time,
    /// That of the last event that named the rule's instance.
    pub origin: u64,
}

/// A value of a [`Call`]. An object is the text of its identifier.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the variants are their types")]
pub enum Argument {
    Int(i64),
    Float(f64),
    Bool(bool),
    Text(String),
}

impl Argument {
    /// The same, borrowed.
    pub fn as_value(&self) -> Value<'_> {
        match self {
            Self::Int(value) => Value::Int(*value),
            Self::Float(value) => Value::Float(*value),
            Self::Bool(value) => Value::Bool(*value),
            Self::Text(value) => Value::Text(value),
        }
    }
}

/// For people: control characters are escaped, and a very long text is cut.
impl fmt::Display for Argument {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => Printable(text).fmt(f),
            other => other.as_value().fmt(f),
        }
    }
}

/// What the system said to the questions of one event.
#[derive(Clone, Debug, Default)]
pub struct Answers {
    given: HashMap<Vec<u8>, Option<bool>>,
    /// By condition.
    recorded: Vec<Option<bool>>,
}

impl Answers {
    /// Adds an answer. `None` says that the question went unanswered.
    pub fn insert(&mut self, question: &Call, answer: Option<bool>) {
        self.given.insert(question.identity(), answer);
    }

    /// Answers a condition whatever its arguments are, as a field of a log does.
    pub fn record(&mut self, condition: usize, answer: Option<bool>) {
        self.recorded.resize(self.recorded.len().max(condition + 1), None);
        self.recorded[condition] = answer;
    }

    /// Forgets them all, for the next event.
    pub fn clear(&mut self) {
        self.recorded.clear();
        self.given.clear();
    }

    /// `None` if it has not been asked.
    pub(super) fn get(&self, question: &Call) -> Option<Option<bool>> {
        let recorded = self.recorded.get(question.number);
        recorded.or_else(|| self.given.get(&question.identity())).copied()
    }
}

impl Call {
    fn identity(&self) -> Vec<u8> {
        postcard::to_allocvec(&(self.number, &self.arguments)).expect("plain data always encodes")
    }
}

mod nanos {
    use serde::{Deserialize, Deserializer, Serializer};
    use simwatch_payloads::Time;

    pub(super) fn serialize<S: Serializer>(time: &Time, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_i64(time.as_nanos())
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Time, D::Error> {
        i64::deserialize(from).map(Time::nanos)
    }
}
