//! Text to syntax trees.

mod dialect;
mod file;

use simwatch_diagnostics::{Diagnostic, Source};
use simwatch_expr::{Ast, ExprId, Parser, TokenKind};

pub(crate) use file::parse_file;

use crate::{
    margin::Extreme,
    window::{Direction, Window},
};

/// What STL adds to expressions.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Temporal {
    /// Always and historically (`Min`), eventually and once (`Max`).
    Over(Extreme, Window),
    /// Until, or since.
    Until(Window),
    WeakUntil(Window),
    /// Next, or previous. A weak one holds where there is no such sample.
    Step {
        direction: Direction,
        is_weak: bool,
    },
    /// Rise, or fall.
    Edge {
        rising: bool,
    },
}

/// A source and its expressions, shared by all the formulas in it.
#[derive(Debug)]
pub(crate) struct Syntax {
    pub(crate) source: Source,
    pub(crate) ast: Ast<Temporal>,
}

impl Syntax {
    /// The text of an expression, on one line, and cut short if it is long.
    pub(crate) fn quote(&self, id: ExprId) -> String {
        const LONGEST: usize = 200;
        let text = &self.source.text()[self.ast.span(id)];
        let shown = &text[..text.floor_char_boundary(LONGEST)];
        let line = shown.split_whitespace().collect::<Vec<_>>().join(" ");
        if shown.len() < text.len() { line + "..." } else { line }
    }

    pub(crate) fn error(&self, id: ExprId, message: impl std::fmt::Display) -> Diagnostic {
        Diagnostic::new(message).at(&self.source, self.ast.span(id))
    }
}

pub(crate) fn parse_formula(source: Source) -> Result<(Syntax, ExprId), Diagnostic> {
    let mut parser = Parser::new(&source)?;
    let root = parser.expression(&mut dialect::Stl::default())?;
    parser.accept(";");
    if parser.peek(0).kind != TokenKind::End {
        return Err(leftover(&parser));
    }
    let ast = parser.into_ast();
    Ok((Syntax { source, ast }, root))
}

fn leftover(parser: &Parser<'_, Temporal>) -> Diagnostic {
    let remedy = match parser.peek(0).text {
        ")" | "]" => "remove it, or open it earlier",
        "[" => "an interval follows a temporal operator, as in `G[0, 5]` or `F[0, 200ms]`",
        _ => "join the parts with an operator such as `&`; a name with spaces goes in backquotes",
    };
    parser.expected("an operator", remedy)
}
