//! Temporal operators, intervals and names.

use std::collections::BTreeMap;

use simwatch_diagnostics::{Diagnostic, suggest};
use simwatch_expr::{
    Dialect, Expr, ExprId, Infix, Level, Meaning, Program, Scope, Token, TokenKind,
};
use simwatch_payloads::Time;

use super::Temporal;
use crate::{
    margin::Extreme::{Max, Min},
    window::{
        Bound,
        Direction::{self, Future, Past},
        Window,
    },
};

pub(super) type Parser<'s> = simwatch_expr::Parser<'s, Temporal>;

const INTERVAL: &str = "write an interval as `[0, 5]`, `[10ms, 2s]` or `[1, inf]`";

/// The names that a file has defined so far.
#[derive(Default)]
pub(super) struct Stl {
    pub(super) definitions: BTreeMap<String, ExprId>,
    pub(super) durations: BTreeMap<String, Time>,
    /// Every name that an expression has used, defined or not.
    pub(super) used: BTreeMap<String, std::ops::Range<usize>>,
}

impl Dialect for Stl {
    type Extension = Temporal;

    fn operand(&mut self, parser: &mut Parser<'_>) -> Result<Option<ExprId>, Diagnostic> {
        let (first, second) = (parser.peek(0), parser.peek(1));
        if !matches!(first.kind, TokenKind::Word | TokenKind::Quoted) {
            return Ok(None);
        }
        if is_probability(parser) {
            return Err(Diagnostic::new("the probability operator is not supported")
                .at(parser.source(), first.span())
                .hint("check the formula inside it on each trace"));
        }
        if takes_operand(parser)
            && let Some(operator) = self.prefix(parser)?
        {
            // `rise(a) > 0` makes no sense, so every prefix operator can take a whole comparison.
            let operand = parser.expression_from(Level::Comparison, self)?;
            return Ok(Some(parser.add(Expr::Extension(operator, vec![operand]), first)));
        }
        let is_call = second.text == "(" && !second.starts_line;
        let is_keyword = matches!(
            first.text,
            "not" | "true" | "false" | "if" | "and" | "or" | "xor" | "iff" | "implies"
        );
        if is_call || is_keyword { Ok(None) } else { self.name(parser).map(Some) }
    }

    fn infix(
        &mut self,
        parser: &mut Parser<'_>,
        loosest: Level,
    ) -> Result<Option<Infix<Temporal>>, Diagnostic> {
        let (operator, direction, level): (fn(_) -> _, _, _) = match parser.peek(0).text {
            "U" | "until" => (Temporal::Until, Future, Level::Until),
            "W" | "unless" | "weak_until" => (Temporal::WeakUntil, Future, Level::Until),
            "S" | "since" => (Temporal::Until, Past, Level::Since),
            _ => return Ok(None),
        };
        if level < loosest {
            return Ok(None);
        }
        Ok(Some(Infix { extension: operator(self.window(parser, direction)?), level }))
    }
}

fn is_probability(parser: &Parser<'_>) -> bool {
    let [name, relation, level, opens] = [0, 1, 2, 3].map(|ahead| parser.peek(ahead));
    let compares = matches!(relation.text, "<" | "<=" | ">" | ">=");
    name.text == "P" && compares && level.kind == TokenKind::Number && opens.text == "("
}

/// Whether the next word stands where an operator could. In `Y > 0` and `H - 2 > 0` it is a
/// signal, so that logs with such columns need no backquotes.
fn takes_operand(parser: &Parser<'_>) -> bool {
    let [word, next, after] = [0, 1, 2].map(|ahead| parser.peek(ahead));
    match (next.kind, next.text) {
        (TokenKind::End, _) => matches!(word.text, "G" | "F" | "always" | "eventually"),
        (TokenKind::Symbol, "-" | "+") => !word.touches(next) && next.touches(after),
        (TokenKind::Symbol, symbol) => matches!(symbol, "(" | "[" | "!"),
        (_, "and" | "or" | "xor" | "iff" | "implies" | "until" | "since" | "then" | "else") => {
            false
        }
        (_, "U" | "S" | "W" | "unless") => !matches!(after.text, "(" | "["),
        (_, "const" | "let" | "require") => !next.starts_line,
        _ => true,
    }
}

impl Stl {
    fn prefix(&mut self, parser: &mut Parser<'_>) -> Result<Option<Temporal>, Diagnostic> {
        let step = |direction, is_weak| Temporal::Step { direction, is_weak };
        let mut over = |parser: &mut Parser<'_>, extreme, direction| {
            Ok(Some(Temporal::Over(extreme, self.window(parser, direction)?)))
        };
        let operator = match parser.peek(0).text {
            "G" | "always" | "globally" => return over(parser, Min, Future),
            "F" | "eventually" | "finally" => return over(parser, Max, Future),
            "H" | "historically" => return over(parser, Min, Past),
            "O" | "once" => return over(parser, Max, Past),
            "X" | "next" | "sX" | "s_next" => step(Future, false),
            "wX" | "w_next" | "weak_next" => step(Future, true),
            "Y" | "prev" | "previous" => step(Past, true),
            "sY" | "s_prev" => step(Past, false),
            "rise" => Temporal::Edge { rising: true },
            "fall" => Temporal::Edge { rising: false },
            _ => return Ok(None),
        };
        let name = parser.take();
        if parser.peek(0).text == "[" {
            return Err(Diagnostic::new(format!("`{}` takes no interval", name.text))
                .at(parser.source(), parser.peek(0).span())
                .hint("it steps one sample; to step in time, write `F[2, 2]` or `O[2, 2]`"));
        }
        Ok(Some(operator))
    }

    /// Reads an operator's name, and its interval if it has one.
    fn window(
        &mut self,
        parser: &mut Parser<'_>,
        direction: Direction,
    ) -> Result<Window, Diagnostic> {
        parser.take();
        let (mut near, mut far) = (Bound::Plain(0.0), Bound::Plain(f64::INFINITY));
        let opens = parser.peek(0);
        if parser.accept("[") {
            near = self.bound(parser)?;
            if !parser.accept(":") {
                parser.expect(",", INTERVAL)?;
            }
            far = self.bound(parser)?;
            if far.units().is_finite() || !parser.accept(")") {
                parser.expect("]", INTERVAL)?;
            }
            if !(0.0 <= near.units() && near.units() <= far.units() && near.units().is_finite()) {
                return Err(Diagnostic::new(
                    "an interval `[a, b]` needs 0 <= a <= b, and a finite",
                )
                .at(parser.source(), opens.start..parser.previous().span().end)
                .hint("put the smaller bound first, and give each its own unit")
                .hint("to look back in time, use `H`, `O` or `S`"));
            }
        }
        Ok(Window { direction, near, far, excludes_far: false })
    }

    fn bound(&mut self, parser: &mut Parser<'_>) -> Result<Bound, Diagnostic> {
        if parser.accept("inf") || parser.accept("infinity") {
            return Ok(Bound::Plain(f64::INFINITY));
        }
        if let Some(time) = self.duration(parser)? {
            return Ok(Bound::Timed(time));
        }
        let id = parser.expression_from(Level::Sum, self)?;
        self.constant(parser, id).map(Bound::Plain)
    }

    /// Reads a number with a unit, or the name of one, if that is next.
    pub(super) fn duration(&mut self, parser: &mut Parser<'_>) -> Result<Option<Time>, Diagnostic> {
        let (first, unit) = (parser.peek(0), parser.peek(1));
        if let Some(time) = self.durations.get(first.content()) {
            parser.take();
            return Ok(Some(*time));
        }
        let is_number =
            first.kind == TokenKind::Number || self.definitions.contains_key(first.text);
        if !is_number || unit.kind != TokenKind::Word || unit.starts_line {
            return Ok(None);
        }
        let id = parser.expression_from(Level::Power, self)?;
        // A float prints in full and with no exponent, which `Time` then reads exactly.
        let text = format!("{}{}", self.constant(parser, id)?, parser.take().text);
        let span = first.start..unit.span().end;
        text.parse().map(Some).map_err(|error: Diagnostic| error.at(parser.source(), span))
    }

    pub(super) fn constant(&mut self, parser: &Parser<'_>, id: ExprId) -> Result<f64, Diagnostic> {
        let value = Program::compile(parser.source(), parser.ast(), id, self)?.constant();
        value.map(|word| word.float()).ok_or_else(|| {
            Diagnostic::new("this has no value")
                .at(parser.source(), parser.ast().span(id))
                .hint("look for a division by zero, or a function outside its domain")
        })
    }

    /// Reads a name, which may have indices, as `accel[0]` and `esc[2].rpm` have.
    fn name(&mut self, parser: &mut Parser<'_>) -> Result<ExprId, Diagnostic> {
        let first = parser.take();
        let mut name = first.content().to_owned();
        loop {
            let [a, b, c] = [0, 1, 2].map(|ahead| parser.peek(ahead));
            let part: &[Token<'_>] = match (a.text, b.kind, c.text) {
                _ if !parser.previous().touches(a) => break,
                ("[", TokenKind::Number, "]") => &[a, b, c],
                (".", TokenKind::Word, _) => &[a, b],
                _ => break,
            };
            name.extend(part.iter().map(|_| parser.take().text));
        }
        if self.durations.contains_key(&name) {
            return Err(Diagnostic::new(format!("`{name}` is a length of time"))
                .at(parser.source(), first.span())
                .hint(format!("it can stand alone as a bound, as in `F[0, {name}]`")));
        }
        self.used.entry(name.clone()).or_insert(first.span());
        let defined = self.definitions.get(&name).copied();
        Ok(defined.unwrap_or_else(|| parser.add(Expr::Name(name), first)))
    }
}

/// Constants and bounds. Defined names have been replaced already, so any leaf is a mistake.
impl Scope<Temporal> for Stl {
    const ONLY_FLOATS: bool = true;

    fn meaning(&mut self, leaf: &Expr<Temporal>) -> Result<Meaning, Diagnostic> {
        let error = Diagnostic::new("only a constant can stand here")
            .hint("write a number, or define it above with `const`");
        let known = || self.definitions.keys().chain(self.durations.keys());
        Err(match leaf {
            Expr::Name(name) if known().next().is_some() => error.hint(suggest(name, known())),
            _ => error,
        })
    }
}
