//! RTLola. The `rtlola-frontend` crate parses and types it, and this module lowers the result.

mod access;
mod expression;
mod frontend;
mod streams;
mod types;

use std::ops::Range;

pub(crate) use frontend::lower;
use rtlola_frontend::{RtLolaMir, Span, mir::StreamReference};
use simwatch_diagnostics::Diagnostic;

use crate::form::{Builder, Register};

struct Lowering<'m> {
    mir: &'m RtLolaMir,
    builder: Builder,
    /// The stream at hand.
    reader: usize,
    /// Where the filter at hand finds the key of the instance that it is asked about.
    filter_key: Vec<Register>,
}

impl Lowering<'_> {
    fn index(&self, stream: StreamReference) -> usize {
        match stream {
            StreamReference::In(input) => input,
            StreamReference::Out(output) => self.mir.inputs.len() + output,
        }
    }

    /// An error at the term at hand.
    fn refuse(&self, message: impl std::fmt::Display, remedy: &str) -> Diagnostic {
        Diagnostic::new(message)
            .at(&self.builder.form.source, self.builder.span.clone())
            .hint(remedy)
    }
}

fn bytes(span: Span) -> Range<usize> {
    match span {
        Span::Direct { start, end } | Span::Indirect { start, end } => start..end,
        Span::Unknown => 0..0,
    }
}
