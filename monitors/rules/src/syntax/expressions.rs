//! What scripts add to plain expressions: calls, and numbers with a unit of time.

use simwatch_expr::{Dialect, Expr, ExprId, Parser, TokenKind, functions};
use simwatch_payloads::Time;

use super::Invocation;
use crate::Result;

pub(super) struct Rules;

impl Dialect for Rules {
    type Extension = Invocation;

    fn operand(&mut self, parser: &mut Parser<'_, Invocation>) -> Result<Option<ExprId>> {
        let [first, second] = [0, 1].map(|ahead| parser.peek(ahead));
        let is_core = || functions().chain(["not", "if"]).any(|name| name == first.text);
        let expr = match (first.kind, second.text) {
            (TokenKind::Number, _) if second.kind == TokenKind::Word && first.touches(second) => {
                Expr::Float(duration(parser)?.as_secs_f64())
            }
            (TokenKind::Word, "(") if is_core() => return Ok(None),
            (TokenKind::Word, "(" | ".") => Expr::Extension(invocation(parser)?, Vec::new()),
            _ => return Ok(None),
        };
        Ok(Some(parser.add(expr, first)))
    }
}

/// The next token must be a name.
pub(super) fn invocation(parser: &mut Parser<'_, Invocation>) -> Result<Invocation> {
    let (mut target, mut name) = (None, parser.take());
    if parser.accept(".") {
        if parser.peek(0).kind != TokenKind::Word {
            return Err(parser.expected("a method", "write it as in `idle.reset()`"));
        }
        (target, name) = (Some(name.into()), parser.take());
    }
    let mut arguments = Vec::new();
    if parser.accept("(") {
        while !parser.accept(")") {
            if !arguments.is_empty() {
                parser.expect(",", "separate arguments with commas, and end them with `)`")?;
            }
            arguments.push(parser.expression(&mut Rules)?);
        }
    }
    Ok(Invocation { target, name: name.into(), arguments })
}

/// A number with a unit, or else of seconds.
pub(super) fn duration(parser: &mut Parser<'_, Invocation>) -> Result<Time> {
    if parser.peek(0).kind != TokenKind::Number {
        return Err(parser.expected("a length of time", "write it as in `300s`, `5min` or `20ms`"));
    }
    let (number, next) = (parser.take(), parser.peek(0));
    let has_unit = next.kind == TokenKind::Word && number.touches(next);
    let unit = if has_unit { parser.take().text } else { "s" };
    let time = format!("{}{unit}", number.text).parse::<Time>();
    time.map_err(|error| error.at(parser.source(), number.start..parser.previous().span().end))
}
