//! Instructions, each of which writes a register of its own, and how they are put together.

use std::ops::Range;

use regex_lite::Regex;
use simwatch_expr::{Operation, Word};
use simwatch_payloads::signals::SignalType;

use super::{Field, Form, Role, Stream, ValueType};
use crate::window::WindowPlan;

pub(crate) type Register = usize;

/// What a register stands for.
pub(crate) struct Term {
    pub(crate) of: ValueType,
    pub(crate) initial: Word,
    pub(crate) span: Range<usize>,
    pub(crate) origin: Origin,
}

/// Where a register's value comes from, so that a fault can be traced to its beginning.
pub(crate) enum Origin {
    Computed(Operation, [Register; 3]),
    /// The latest value of that stream.
    Stream(usize),
    /// Some other value of that stream.
    Read(usize),
    Aggregate,
    Other,
}

/// Instructions, and where they leave their results.
#[derive(Default)]
pub(crate) struct Code {
    pub(crate) instructions: Vec<Instruction>,
    pub(crate) results: Vec<Register>,
}

pub(crate) enum Instruction {
    Compute {
        operation: Operation,
        operands: [Register; 3],
        result: Register,
    },
    /// The number of the row at hand.
    Position {
        result: Register,
    },
    /// The slot of the instance with that key.
    Find {
        stream: usize,
        key: Vec<Register>,
        result: Register,
    },
    Read(Read),
    OverInstances(Box<OverInstances>),
    Format {
        pieces: Vec<Piece>,
        result: Register,
    },
    Matches {
        text: Register,
        pattern: Box<Regex>,
        result: Register,
    },
}

pub(crate) struct Read {
    pub(crate) stream: usize,
    pub(crate) slot: Register,
    pub(crate) field: usize,
    pub(crate) access: Access,
    pub(crate) default: Register,
    pub(crate) result: Register,
}

#[derive(Clone, Copy)]
pub(crate) enum Access {
    /// That many rows from the one at hand.
    Row(i64),
    /// That many of the stream's own values before this step.
    Back(usize),
    Latest,
    /// The value of this step.
    Fresh,
    IsFresh,
    /// One of the stream's windows. It opens with the instance of `opener`, or else with the clock.
    Window {
        index: usize,
        opener: Option<usize>,
    },
}

pub(crate) struct OverInstances {
    pub(crate) stream: usize,
    pub(crate) only_fresh: bool,
    /// Where the filter expects the key of each instance, and the filter.
    pub(crate) filter: Option<(Vec<Register>, Code)>,
    pub(crate) plan: WindowPlan,
    pub(crate) default: Register,
    pub(crate) result: Register,
}

/// Part of a text.
pub(crate) enum Piece {
    Text(String),
    Value(Register),
}

/// Adds to a form, and collects the instructions of the code at hand.
pub(crate) struct Builder {
    pub(crate) form: Form,
    /// Of the term at hand.
    pub(crate) span: Range<usize>,
    pub(crate) instructions: Vec<Instruction>,
    /// The reads of the code at hand, as they are written.
    pub(crate) evidence: Vec<(String, Register)>,
}

impl Builder {
    const MAX_EVIDENCE: usize = 12;

    pub(crate) fn new(form: Form) -> Self {
        Self { form, span: 0..0, instructions: Vec::new(), evidence: Vec::new() }
    }

    pub(crate) fn register(&mut self, of: impl Into<ValueType>, origin: Origin) -> Register {
        let of = of.into();
        let initial = Word::missing(of.signal);
        self.form.terms.push(Term { of, initial, span: self.span.clone(), origin });
        self.form.terms.len() - 1
    }

    pub(crate) fn constant(&mut self, value: Word, of: impl Into<ValueType>) -> Register {
        let register = self.register(of, Origin::Other);
        self.form.terms[register].initial = value;
        register
    }

    pub(crate) fn label(&mut self, text: &str) -> Word {
        Some(i64::from(self.form.labels.number(text))).into()
    }

    pub(crate) fn type_of(&self, register: Register) -> ValueType {
        self.form.terms[register].of
    }

    pub(crate) fn compute(
        &mut self,
        operation: Operation,
        given: &[Register],
        of: impl Into<ValueType>,
    ) -> Register {
        let operands = [0, 1, 2].map(|index| *given.get(index).unwrap_or(&given[0]));
        let result = self.register(of, Origin::Computed(operation, operands));
        self.instructions.push(Instruction::Compute { operation, operands, result });
        result
    }

    /// `value`, brought into the width of `of`.
    pub(crate) fn narrow(&mut self, value: Register, of: ValueType) -> Register {
        of.narrowing().into_iter().fold(value, |value, (operation, operands)| {
            let [second, third] = operands.map(|operand| self.constant(operand, of));
            self.compute(operation, &[value, second, third], of)
        })
    }

    /// A field of the instance in `slot`, or else `default`, which also gives the type.
    pub(crate) fn read(
        &mut self,
        (stream, slot): (usize, Register),
        field: usize,
        access: Access,
        default: Register,
    ) -> Register {
        let is_window = matches!(access, Access::Window { .. });
        let origin = if is_window { Origin::Aggregate } else { Origin::Read(stream) };
        let result = self.register(self.type_of(default), origin);
        let read = Read { stream, slot, field, access, default, result };
        self.instructions.push(Instruction::Read(read));
        result
    }

    /// Has a trigger's findings show `register`, under the text of the term at hand.
    pub(crate) fn cite(&mut self, register: Register) {
        if self.evidence.len() < Self::MAX_EVIDENCE {
            let name = self.form.excerpt(&self.span);
            if !name.is_empty() && self.evidence.iter().all(|(known, _)| *known != name) {
                self.evidence.push((name, register));
            }
        }
    }

    /// Ends the code at hand.
    pub(crate) fn code(&mut self, results: Vec<Register>) -> Code {
        Code { instructions: std::mem::take(&mut self.instructions), results }
    }

    /// Adds a stream of one instance, declared at the span at hand.
    pub(crate) fn stream(&mut self, name: &str, role: Role, types: &[ValueType]) -> &mut Stream {
        let index = self.form.streams.len();
        let field = |(position, of): (usize, &ValueType)| Field {
            name: if types.len() == 1 { name.to_owned() } else { format!("{name}.{position}") },
            of: *of,
            register: self.register(*of, Origin::Stream(index)),
        };
        let fields = types.iter().enumerate().map(field).collect();
        let slot = self.constant(Some(0).into(), SignalType::Int);
        self.form.streams.push(Stream {
            name: name.to_owned(),
            role,
            span: self.span.clone(),
            fields,
            parameters: Vec::new(),
            slot,
            is_spawned: false,
            is_dynamic: false,
            keep: 0,
            runs_backwards: false,
            windows: Vec::new(),
            partial_keys: Vec::new(),
            reads: Vec::new(),
            signals: Vec::new(),
        });
        &mut self.form.streams[index]
    }

    /// Notes that the last `count` values of `stream` are read.
    pub(crate) fn keep(&mut self, stream: usize, count: usize) {
        let keep = &mut self.form.streams[stream].keep;
        *keep = count.max(*keep);
    }
}
