//! A script as the engine runs it: tables, and code for a machine with registers.

use std::ops::Range;

use simwatch_expr::{Operation, Word};
use simwatch_payloads::signals::SignalType;

use crate::{EventType, Parameter, Routine, engine::Texts};

/// The words that every instance's row starts with.
pub(crate) mod row {
    pub(crate) const KEY: u32 = 0;
    /// The outer instance, and whether this one is about to end.
    pub(crate) const PARENT: u32 = 1;
    pub(crate) const ORIGIN: u32 = 2;
    pub(crate) const SIBLINGS: u32 = 3;
    /// Only in inner blocks: links the instances that have the same key.
    pub(crate) const NAMESAKES: u32 = 4;
}

/// Each value that code computes has a register of its own, so no rule disturbs another's.
pub(crate) type Register = u32;

#[derive(Default)]
pub(crate) struct Form {
    pub(crate) events: Vec<EventType>,
    /// The trigger of each event.
    pub(crate) event_triggers: Vec<usize>,
    pub(crate) conditions: Vec<Routine>,
    pub(crate) actions: Vec<Routine>,
    pub(crate) scopes: Vec<Scope>,
    pub(crate) triggers: Vec<Trigger>,
    pub(crate) clocks: Vec<Clock>,
    pub(crate) alarms: Vec<Alarm>,
    pub(crate) code: Vec<Op>,
    pub(crate) registers: Vec<RegisterInfo>,
    /// The first stands for the script itself.
    pub(crate) requirements: Vec<Requirement>,
    /// The script's own texts, which are never released.
    pub(crate) texts: Texts,
}

pub(crate) struct RegisterInfo {
    pub(crate) of: SignalType,
    pub(crate) constant: Option<Word>,
    /// What it was read from.
    pub(crate) span: Range<usize>,
    /// The operation that writes it.
    pub(crate) producer: Option<usize>,
}

/// The script, or a block with one key.
#[derive(Default)]
pub(crate) struct Scope {
    pub(crate) parent: usize,
    pub(crate) depth: usize,
    pub(crate) key: Option<Parameter>,
    /// Whether it lives only as long as it has inner instances.
    pub(crate) is_implicit: bool,
    /// The row of a new instance.
    pub(crate) template: Vec<u64>,
    /// Where in the parent's row the list of its instances is.
    pub(crate) list: u32,
    pub(crate) children: Vec<usize>,
    /// Where its row holds texts.
    pub(crate) texts: Vec<u32>,
    pub(crate) clocks: Vec<usize>,
    pub(crate) variables: Vec<(String, Place, SignalType)>,
    pub(crate) created: Option<usize>,
    pub(crate) ended: Option<usize>,
}

/// A word in the row of a rule's instance, or of one around it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Place {
    pub(crate) scope: u32,
    pub(crate) depth: u32,
    pub(crate) offset: u32,
}

/// Two words: when it would have started had it never paused, and when it paused.
pub(crate) struct Clock {
    pub(crate) place: Place,
    pub(crate) starts: bool,
    pub(crate) alarms: Vec<usize>,
}

/// `clock@time`, in two words of the clock's row: the deadline, and links to the others that wait.
pub(crate) struct Alarm {
    pub(crate) offset: u32,
    pub(crate) after: i64,
    pub(crate) repeats: bool,
    pub(crate) trigger: usize,
}

/// Anything that rules wait for.
pub(crate) struct Trigger {
    pub(crate) name: String,
    pub(crate) cause: Cause,
    /// It happens to an instance of this scope, and reaches those inside it.
    pub(crate) anchor: usize,
    pub(crate) inputs: Vec<Input>,
    pub(crate) routes: Vec<Route>,
    /// The order in which to follow the routes, so that all of them see new instances.
    pub(crate) route_order: Vec<usize>,
    pub(crate) handlers: Vec<Handler>,
    /// Whether one of them ends its instance.
    pub(crate) may_end: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Cause {
    System,
    Alarm { clock: usize },
    Channel,
    Created,
    Ended,
}

pub(crate) struct Input {
    pub(crate) parameter: Parameter,
    pub(crate) of: SignalType,
    pub(crate) register: Register,
    /// Whether any rule reads it.
    pub(crate) is_used: bool,
}

/// The way from a trigger's anchor to the instances of a rule.
#[derive(Clone)]
pub(crate) struct Route {
    pub(crate) scope: usize,
    pub(crate) steps: Vec<Step>,
    /// How many steps there are up to the last that has a key.
    pub(crate) keyed: usize,
    /// Whether each of those has one, so that they lead to one instance.
    pub(crate) is_direct: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Step {
    pub(crate) scope: usize,
    pub(crate) key: Option<Register>,
    pub(crate) creates: bool,
}

/// A rule, or an automaton's transitions on one event. The first branch whose guard holds runs.
pub(crate) struct Handler {
    pub(crate) route: usize,
    pub(crate) requirement: usize,
    pub(crate) automaton: Option<usize>,
    pub(crate) branches: Vec<Branch>,
    /// If it asks the system: what may change between the questions and its turn.
    pub(crate) unsettled: Option<Vec<Place>>,
}

pub(crate) struct Branch {
    /// In the tree. An `until` has none.
    pub(crate) rule: Option<usize>,
    pub(crate) guard: Range<usize>,
    pub(crate) truth: Option<Register>,
    pub(crate) action: Range<usize>,
}

pub(crate) enum Op {
    Load {
        to: Register,
        place: Place,
    },
    Compute {
        to: Register,
        operation: Operation,
        operands: [Register; 3],
    },
    Now {
        to: Register,
    },
    Elapsed {
        to: Register,
        clock: usize,
    },
    Ask {
        to: Register,
        condition: usize,
        arguments: Box<[Register]>,
    },
    Store {
        from: Register,
        place: Place,
        of: SignalType,
    },
    /// Goes to `otherwise` if the condition is false, and to `end` if it is not known.
    Unless {
        condition: Register,
        otherwise: usize,
        end: usize,
    },
    Jump(usize),
    Say {
        is_warning: bool,
        parts: Box<[Part]>,
    },
    Clock {
        clock: usize,
        verb: Verb,
    },
    Send {
        trigger: usize,
        arguments: Box<[Register]>,
    },
    Act {
        action: usize,
        arguments: Box<[Register]>,
    },
    End,
}

impl Op {
    /// Whether other rules could tell that it was left out.
    pub(crate) fn changes_state(&self) -> bool {
        matches!(self, Self::Store { .. } | Self::Clock { .. } | Self::Send { .. } | Self::End)
    }
}

pub(crate) enum Part {
    Literal(String),
    Value(Register),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Verb {
    Reset,
    Pause,
    Resume,
    Off,
}

/// The rules of one name.
pub(crate) struct Requirement {
    pub(crate) name: String,
    pub(crate) text: String,
    /// Whether it says or does anything outside the monitor. If not, it has no report.
    pub(crate) is_listed: bool,
    /// The alarms that it waits for.
    pub(crate) alarms: Vec<usize>,
    pub(crate) actions: Vec<usize>,
}
