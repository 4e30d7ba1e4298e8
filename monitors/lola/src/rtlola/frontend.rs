//! Runs the RTLola front end so that no input makes it crash or hang.

use std::{cell::Cell, num::NonZero, panic, sync::Once, thread};

use rtlola_frontend::{ParserConfig, RawDiagnostic, RtLolaError};
use rtlola_parser::ast::{self, ExpressionKind, Offset, RtLolaAst, TypeKind};
use simwatch_diagnostics::{Diagnostic, Source};

use super::{bytes, streams};
use crate::{
    Result,
    dialect::{NO_BREAK_SPACE, words},
    form::{Constant, Form, Notation, line_of},
};

/// The front end recurses, as deep as a declaration is long at worst.
const MAX_WORDS_IN_DECLARATION: usize = 4_000;
const MAX_WORDS: usize = 100_000;
const STACK_BYTES: usize = 512 << 20;
/// Its grammar backtracks exponentially over a mistake inside nested parentheses.
const PARSER_CALLS: usize = 20_000_000;

thread_local!(static RUNS_FRONT_END: Cell<bool> = const { Cell::new(false) });

pub(crate) fn lower(source: &Source) -> Result<Form> {
    check_size(source)?;
    static PREPARE: Once = Once::new();
    PREPARE.call_once(|| {
        pest::set_call_limit(NonZero::new(PARSER_CALLS));
        // The front end panics on some mistakes. Those become diagnostics, with no noise beside.
        let others = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !RUNS_FRONT_END.get() {
                others(panic);
            }
        }));
    });
    let unreadable = |reason: &str| {
        Diagnostic::new(format!("the RTLola front end cannot read this file: {reason}"))
            .in_file(source.name())
    };
    thread::scope(|scope| {
        let worker = thread::Builder::new().stack_size(STACK_BYTES);
        let worker = worker.spawn_scoped(scope, || read(source));
        worker.map_err(|error| unreadable(&error.to_string()))?.join().unwrap_or_else(|panic| {
            Err(unreadable(simwatch_monitors::panic_text(&*panic))
                .hint("comment declarations out to find the one at fault"))
        })
    })
}

fn check_size(source: &Source) -> Result<()> {
    let mut in_declaration = 0;
    for (count, (start, word)) in words(source.text()).enumerate() {
        let starts_declaration = matches!(word, "input" | "output" | "trigger" | "constant");
        in_declaration = if starts_declaration { 0 } else { in_declaration + 1 };
        let (what, limit, remedy) = if in_declaration > MAX_WORDS_IN_DECLARATION {
            ("declaration", MAX_WORDS_IN_DECLARATION, "move parts of it into outputs of their own")
        } else if count > MAX_WORDS {
            ("file", MAX_WORDS, "split it into several files")
        } else {
            continue;
        };
        return Err(Diagnostic::new(format!("this {what} has over {limit} words and signs"))
            .at(source, start..start + word.len())
            .hint(remedy));
    }
    Ok(())
}

fn read(source: &Source) -> Result<Form> {
    RUNS_FRONT_END.set(true);
    let config = ParserConfig::for_string(with_plain_spaces(source.text()));
    let ast = rtlola_frontend::parse_to_ast(&config).map_err(|error| translate(source, &error))?;
    check_offsets(source, &ast)?;
    let mir = rtlola_frontend::parse(&config).map_err(|error| translate(source, &error))?;
    RUNS_FRONT_END.set(false);
    let constants = ast.constants.iter().map(|constant| describe(source, constant)).collect();
    Ok(Form { constants, ..streams::lower(source, &mir)? })
}

/// Text pasted from a web page has no-break spaces. Two spaces take as many bytes, so spans hold.
fn with_plain_spaces(text: &str) -> String {
    let mut plain = text.to_owned();
    for (start, space) in words(text).filter(|(_, word)| *word == NO_BREAK_SPACE) {
        plain.replace_range(start..start + space.len(), "  ");
    }
    plain
}

fn describe(source: &Source, constant: &ast::Constant) -> Constant {
    let notation = match constant.ty.as_ref().map(|ty| &ty.kind) {
        Some(TypeKind::Simple(name)) if name == "String" => Notation::Quoted,
        Some(TypeKind::Simple(name)) if name.contains("Float") || name.contains("Fixed") => {
            Notation::WithPoint
        }
        _ => Notation::Plain,
    };
    // The span of a text leaves out its quotes.
    let mut value = bytes(constant.literal.span);
    if notation == Notation::Quoted && source.text()[..value.start].ends_with('"') {
        value = value.start - 1..value.end + 1;
    }
    Constant { name: constant.name.name.clone(), value, notation }
}

/// The first error in the file.
fn translate(source: &Source, error: &RtLolaError) -> Diagnostic {
    let start =
        |raw: &RawDiagnostic<()>| raw.labels.first().map_or(usize::MAX, |at| at.range.start);
    let all = error.iter().cloned().map(RawDiagnostic::from);
    let Some(first) = all.min_by_key(|raw| (start(raw), raw.message.clone())) else {
        return Diagnostic::new("this is not RTLola").in_file(source.name());
    };
    if first.message.contains("call limit") {
        return Diagnostic::new("parentheses nest too deeply to find the mistake in them")
            .in_file(source.name())
            .hint("move the inner parts into outputs of their own");
    }
    let message = first.message.split_whitespace().collect::<Vec<_>>().join(" ");
    let mut diagnostic = Diagnostic::new(message.trim_end_matches('.')).in_file(source.name());
    // Of a declaration and a use that do not match, the use is more often at fault.
    if let Some(label) = first.labels.iter().max_by_key(|label| label.range.start) {
        diagnostic = diagnostic.at(source, label.range.clone());
    }
    for label in first.labels.iter().filter(|label| !matches!(&*label.message, "" | "here")) {
        diagnostic =
            diagnostic.hint(format!("line {}: {}", line_of(source, &label.range), label.message));
    }
    let notes = first.notes.iter().map(|note| note.trim_start_matches("Help: "));
    diagnostic = notes.fold(diagnostic, Diagnostic::hint);
    if diagnostic.hints().is_empty() {
        return diagnostic.hint(
            "this file is read as RTLola, as in `input x: Float64`, `output y := x + 1.0` and `trigger y > 2.0 \"text\"`",
        );
    }
    diagnostic
}

/// Refuses the offsets that RTLola's grammar admits and its type checker does not.
fn check_offsets(source: &Source, ast: &RtLolaAst) -> Result<()> {
    let mut unvisited: Vec<&ast::Expression> = Vec::new();
    for output in &ast.outputs {
        unvisited.extend(output.spawn.iter().flat_map(|s| s.condition.iter().chain(&s.expression)));
        unvisited
            .extend(output.eval.iter().flat_map(|e| e.condition.iter().chain(&e.eval_expression)));
        unvisited.extend(output.close.iter().map(|close| &close.condition));
    }
    while let Some(expression) = unvisited.pop() {
        let refuse = |message: &str, remedy: &str| {
            Err(Diagnostic::new(message).at(source, bytes(expression.span)).hint(remedy))
        };
        use ExpressionKind::*;
        match &expression.kind {
            Offset(_, self::Offset::Discrete(1..)) => {
                return refuse(
                    "RTLola has no offsets into the future",
                    "write a negative offset, or use classic Lola, where `x[1, 0.0]` is the next value",
                );
            }
            Offset(_, self::Offset::RealTime(..)) => {
                return refuse(
                    "an offset counts values, not time",
                    "write `x.offset(by: -1)`, or use a window, as in `x.aggregate(over: 1s, using: last)`",
                );
            }
            StreamAccess(inner, _)
            | Offset(inner, _)
            | Unary(_, inner)
            | Field(inner, _)
            | ParenthesizedExpression(inner)
            | DiscreteWindowAggregation { expr: inner, .. }
            | SlidingWindowAggregation { expr: inner, .. }
            | InstanceAggregation { expr: inner, .. } => unvisited.push(inner),
            Default(a, b) | Binary(_, a, b) => unvisited.extend([&**a, b]),
            Ite(a, b, c) => unvisited.extend([&**a, b, c]),
            Tuple(parts) | Function(_, _, parts) => unvisited.extend(parts),
            Method(inner, _, _, parts) => unvisited.extend(parts.iter().chain([&**inner])),
            Lit(_) | Ident(_) | MissingExpression | Lambda(_) => {}
        }
    }
    Ok(())
}
