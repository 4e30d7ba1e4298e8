use std::convert::Infallible;

use simwatch_diagnostics::{Diagnostic, Source, suggest};

use crate::{
    Arithmetic, Ast, Binary, Comparison, Connective, Expr, ExprId, Piece, Token, TokenKind, Unary,
    lexer,
};

/// How deep operators and parentheses may nest. A flat list, such as `a & b & c`, does not nest.
pub const MAX_DEPTH: usize = 4096;
/// How many words and signs one text may have.
pub const MAX_TOKENS: usize = 1_000_000;

/// How tightly an operator binds, loosest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[expect(missing_docs, reason = "each is named after its operators")]
pub enum Level {
    Xor,
    Iff,
    Implies,
    Or,
    And,
    Until,
    Since,
    Comparison,
    Sum,
    Product,
    Sign,
    Power,
}

/// A dialect's operator that stands between its operands. It groups to the right.
pub struct Infix<X> {
    /// What goes into the [`Ast`].
    pub extension: X,
    /// How tightly it binds.
    pub level: Level,
}

/// What a language adds to plain expressions.
pub trait Dialect: Sized {
    /// Its own nodes in the [`Ast`].
    type Extension;

    /// Reads an operand of its own, if one starts here. It is asked before the plain forms.
    fn operand(
        &mut self,
        _parser: &mut Parser<'_, Self::Extension>,
    ) -> Result<Option<ExprId>, Diagnostic> {
        Ok(None)
    }

    /// Reads an infix operator of its own, if one is here and binds at least as tightly as `loosest`.
    fn infix(
        &mut self,
        _parser: &mut Parser<'_, Self::Extension>,
        _loosest: Level,
    ) -> Result<Option<Infix<Self::Extension>>, Diagnostic> {
        Ok(None)
    }
}

/// The dialect that adds nothing.
pub struct Plain;

impl Dialect for Plain {
    type Extension = Infallible;
}

/// A cursor over the tokens of a source, which collects the expressions that it has read.
pub struct Parser<'s, X> {
    source: &'s Source,
    tokens: Vec<Token<'s>>,
    next: usize,
    depth: usize,
    ast: Ast<X>,
}

impl<'s, X> Parser<'s, X> {
    /// Starts at the first token.
    pub fn new(source: &'s Source) -> Result<Self, Diagnostic> {
        Self::with_pieces(source, |_, _| Ok(None))
    }

    /// The same for a language with signs or comments of its own. `own` is asked first about each
    /// piece, and is given the tokens so far and the rest of the text.
    pub fn with_pieces(
        source: &'s Source,
        own: impl FnMut(&[Token<'_>], &str) -> Result<Option<Piece>, Diagnostic>,
    ) -> Result<Self, Diagnostic> {
        let tokens = lexer::tokenize(source, own)?;
        Ok(Self { source, tokens, next: 0, depth: 0, ast: Ast::new() })
    }

    /// The text being read.
    pub fn source(&self) -> &'s Source {
        self.source
    }

    /// The expressions read so far.
    pub fn ast(&self) -> &Ast<X> {
        &self.ast
    }

    /// All the expressions read.
    pub fn into_ast(self) -> Ast<X> {
        self.ast
    }

    /// The next token, or the one that many after it.
    pub fn peek(&self, ahead: usize) -> Token<'s> {
        self.tokens[(self.next + ahead).min(self.tokens.len() - 1)]
    }

    /// The token taken last.
    pub fn previous(&self) -> Token<'s> {
        self.tokens[self.next.saturating_sub(1)]
    }

    /// Takes the next token.
    pub fn take(&mut self) -> Token<'s> {
        let token = self.peek(0);
        self.next += usize::from(token.kind != TokenKind::End);
        token
    }

    /// Takes the next token if it is that keyword or symbol.
    pub fn accept(&mut self, text: &str) -> bool {
        let found = self.peek(0).text == text;
        self.next += usize::from(found);
        found
    }

    /// Takes that keyword or symbol, or else fails with `remedy`.
    pub fn expect(&mut self, text: &str, remedy: &str) -> Result<(), Diagnostic> {
        if self.accept(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"), remedy)) }
    }

    /// An error at the next token, which is not `wanted`.
    pub fn expected(&self, wanted: &str, remedy: &str) -> Diagnostic {
        let token = self.peek(0);
        let found = match token.kind {
            TokenKind::End => "the end".to_owned(),
            _ => format!("`{}`", token.content()),
        };
        let remedy = if token.text == "=" { "write `==` to compare" } else { remedy };
        Diagnostic::new(format!("expected {wanted}, found {found}"))
            .at(self.source, token.span())
            .hint(remedy)
    }

    /// Adds a node that reaches from `first` to the token taken last.
    pub fn add(&mut self, expr: Expr<X>, first: Token<'_>) -> ExprId {
        self.ast.add(expr, first.start..self.previous().span().end)
    }

    /// Reads a whole expression.
    pub fn expression<D>(&mut self, dialect: &mut D) -> Result<ExprId, Diagnostic>
    where
        D: Dialect<Extension = X>,
    {
        self.expression_from(Level::Xor, dialect)
    }

    /// Reads an expression up to the first operator that binds more loosely than `loosest`.
    pub fn expression_from<D>(
        &mut self,
        loosest: Level,
        dialect: &mut D,
    ) -> Result<ExprId, Diagnostic>
    where
        D: Dialect<Extension = X>,
    {
        if self.depth == MAX_DEPTH {
            return Err(Diagnostic::new(format!("this nests over {MAX_DEPTH} levels deep"))
                .at(self.source, self.peek(0).span())
                .hint("drop needless parentheses, or give the inner part a name"));
        }
        self.depth += 1;
        // The caller's stack may be small, and frames are large in an unoptimised build.
        let result = stacker::maybe_grow(64 << 10, 1 << 20, || self.climb(loosest, dialect));
        self.depth -= 1;
        result
    }

    fn climb<D>(&mut self, loosest: Level, dialect: &mut D) -> Result<ExprId, Diagnostic>
    where
        D: Dialect<Extension = X>,
    {
        let first = self.peek(0);
        let mut left = match dialect.operand(self)? {
            Some(operand) => operand,
            None => self.operand(dialect)?,
        };
        loop {
            let expr = if let Some(Infix { extension, level }) = dialect.infix(self, loosest)? {
                Expr::Extension(extension, vec![left, self.expression_from(level, dialect)?])
            } else if let Some((operator, _, right_from)) =
                infix(self.peek(0).text).filter(|(_, level, _)| *level >= loosest)
            {
                self.take();
                let right = self.expression_from(right_from, dialect)?;
                if let (Binary::Comparison(_), Some((Binary::Comparison(_), ..))) =
                    (operator, infix(self.peek(0).text))
                {
                    return Err(Diagnostic::new("comparisons do not chain")
                        .at(self.source, self.peek(0).span())
                        .hint("write `a < b & b < c`"));
                }
                Expr::Binary(operator, [left, right])
            } else {
                return Ok(left);
            };
            left = self.add(expr, first);
        }
    }

    fn operand<D>(&mut self, dialect: &mut D) -> Result<ExprId, Diagnostic>
    where
        D: Dialect<Extension = X>,
    {
        let first = self.peek(0);
        let starts_operand = match first.kind {
            TokenKind::Symbol => matches!(first.text, "(" | "-" | "+" | "!"),
            _ => first.kind != TokenKind::End && infix(first.text).is_none(),
        };
        if !starts_operand {
            return Err(self.expected("a value", "put a number, a name or a parenthesis here"));
        }
        self.take();
        let opens = self.peek(0);
        let expr = match (first.kind, first.text) {
            (_, "(") => {
                let inner = self.expression(dialect)?;
                self.expect(")", "close the parenthesis, or add the operator that is missing")?;
                return Ok(inner);
            }
            (_, "+") => return self.expression_from(Level::Sign, dialect),
            (_, "-") => Expr::Unary(Unary::Negate, self.expression_from(Level::Sign, dialect)?),
            (_, "!" | "not") => {
                Expr::Unary(Unary::Not, self.expression_from(Level::Comparison, dialect)?)
            }
            (_, "true" | "false") => Expr::Bool(first.text == "true"),
            (_, "if") => {
                const FORM: &str = "write `if condition then value else value`";
                let condition = self.expression(dialect)?;
                self.expect("then", FORM)?;
                let chosen = self.expression(dialect)?;
                self.expect("else", FORM)?;
                Expr::Choice([condition, chosen, self.expression(dialect)?])
            }
            (TokenKind::Number, text) => match text
                .split_once(['x', 'X'])
                .map_or_else(|| text.parse(), |(_, hex)| i64::from_str_radix(hex, 16))
            {
                Ok(whole) => Expr::Int(whole),
                Err(_) => Expr::Float(text.parse().expect("the lexer admits only numbers")),
            },
            (TokenKind::Text, _) => Expr::Text(first.content().to_owned()),
            (TokenKind::Word, _) if opens.text == "(" && !opens.starts_line => {
                self.call(first, dialect)?
            }
            _ => Expr::Name(first.content().to_owned()),
        };
        Ok(self.add(expr, first))
    }

    fn call<D>(&mut self, name: Token<'_>, dialect: &mut D) -> Result<Expr<X>, Diagnostic>
    where
        D: Dialect<Extension = X>,
    {
        let unary = Unary::FUNCTIONS.iter().find(|function| function.0 == name.text);
        let binary = Arithmetic::FUNCTIONS.iter().find(|function| function.0 == name.text);
        if unary.is_none() && binary.is_none() {
            return Err(Diagnostic::new(format!("there is no function `{}`", name.text))
                .at(self.source, name.span())
                .hint(suggest(name.text, functions())));
        }
        let form = format!("write `{}({})`", name.text, if unary.is_some() { "x" } else { "x, y" });
        self.take();
        let first = self.expression(dialect)?;
        let expr = match (unary, binary) {
            (Some((_, function)), _) => Expr::Unary(*function, first),
            (_, function) => {
                self.expect(",", &form)?;
                let function = Binary::Arithmetic(function.expect("one of the two is known").1);
                Expr::Binary(function, [first, self.expression(dialect)?])
            }
        };
        self.expect(")", &form)?;
        Ok(expr)
    }
}

/// The names of the functions that every expression may call.
pub fn functions() -> impl Iterator<Item = &'static str> {
    Unary::FUNCTIONS.map(|f| f.0).into_iter().chain(Arithmetic::FUNCTIONS.map(|f| f.0))
}

/// An infix operator, its level, and the loosest level of its right operand. Where the two
/// levels are the same, the operator groups to the right.
fn infix(text: &str) -> Option<(Binary, Level, Level)> {
    use {Arithmetic::*, Comparison::*, Connective::*};
    let logic = |operator, level, right| (Binary::Connective(operator), level, right);
    let compare = |operator| (Binary::Comparison(operator), Level::Comparison, Level::Sum);
    let sum = |operator| (Binary::Arithmetic(operator), Level::Sum, Level::Product);
    let product = |operator| (Binary::Arithmetic(operator), Level::Product, Level::Sign);
    Some(match text {
        "xor" => logic(Xor, Level::Xor, Level::Iff),
        "iff" | "<->" | "<=>" => logic(Iff, Level::Iff, Level::Implies),
        "implies" | "->" | "=>" => logic(Implies, Level::Implies, Level::Implies),
        "or" | "|" | "||" => logic(Or, Level::Or, Level::And),
        "and" | "&" | "&&" => logic(And, Level::And, Level::Until),
        "<" => compare(Less),
        "<=" => compare(AtMost),
        ">" => compare(Greater),
        ">=" => compare(AtLeast),
        "==" => compare(Equal),
        "!=" | "!==" => compare(Unequal),
        "+" => sum(Add),
        "-" => sum(Subtract),
        "*" => product(Multiply),
        "/" => product(Divide),
        "%" => product(Remainder),
        "^" | "**" => (Binary::Arithmetic(Power), Level::Power, Level::Power),
        _ => return None,
    })
}
