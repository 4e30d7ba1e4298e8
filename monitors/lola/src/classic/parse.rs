use std::ops::Range;

use simwatch_diagnostics::{Diagnostic, Source, suggest};
use simwatch_expr::{Ast, Expr, ExprId, Parser, Token, TokenKind};
use simwatch_payloads::signals::SignalType;

use crate::Result;

const MAX_DECLARATIONS: usize = 10_000;
const STARTERS: [&str; 4] = ["input", "output", "const", "trigger"];
const KEYWORDS: [&str; 12] =
    ["with", "if", "then", "else", "true", "false", "not", "and", "or", "xor", "implies", "iff"];
const TYPES: [(&str, SignalType); 4] = [
    ("double", SignalType::Float),
    ("int", SignalType::Int),
    ("bool", SignalType::Bool),
    ("string", SignalType::Text),
];

pub(super) fn type_name(of: SignalType) -> &'static str {
    TYPES.iter().find(|entry| entry.1 == of).map_or("", |entry| entry.0)
}

/// What classic Lola adds to expressions. The number tells each node from the others.
pub(super) struct Extension(pub(super) Construct, pub(super) usize);

pub(super) enum Construct {
    /// `stream[offset, default]`, with the last two as operands.
    Offset(String),
    /// `double(x)` or `int(x)`.
    Convert(SignalType),
    /// `known(x)`.
    Known,
}

pub(super) struct Declaration {
    /// For a trigger, its text.
    pub(super) name: String,
    pub(super) span: Range<usize>,
    pub(super) of: SignalType,
    pub(super) definition: Definition,
}

#[derive(Clone, Copy)]
pub(super) enum Definition {
    Input,
    Constant(ExprId),
    Output(ExprId),
    Trigger(ExprId),
}

pub(super) struct File {
    pub(super) ast: Ast<Extension>,
    pub(super) declarations: Vec<Declaration>,
    /// Where the value of each constant is written, parentheses included.
    pub(super) constant_values: Vec<Range<usize>>,
}

pub(super) fn parse(source: &Source) -> Result<File> {
    let mut parser = Parser::new(source)?;
    let mut reader = Reader::default();
    while parser.peek(0).kind != TokenKind::End {
        reader.declaration(&mut parser)?;
        if let Some(excess) = reader.declarations.get(MAX_DECLARATIONS) {
            return Err(Diagnostic::new(format!("there are over {MAX_DECLARATIONS} declarations"))
                .at(source, excess.span.clone())
                .hint("split the specification into several files"));
        }
    }
    let Reader { declarations, constant_values, .. } = reader;
    Ok(File { ast: parser.into_ast(), declarations, constant_values })
}

type Cursor<'s> = Parser<'s, Extension>;

#[derive(Default)]
struct Reader {
    declarations: Vec<Declaration>,
    constant_values: Vec<Range<usize>>,
    extensions: usize,
}

impl Reader {
    fn declaration(&mut self, parser: &mut Cursor<'_>) -> Result<()> {
        let starter = parser.peek(0);
        if !STARTERS.contains(&starter.text) {
            let remedy = match starter.kind {
                TokenKind::Text => "put `with` before the text of a trigger".to_owned(),
                _ if starter.text == ";" => "remove it: declarations need no separator".to_owned(),
                _ if starter.starts_line => suggest(starter.text, STARTERS),
                _ => "add the operator or comma that is missing".to_owned(),
            };
            return Err(parser.expected("a declaration", &remedy));
        }
        parser.take();
        if starter.text == "trigger" {
            return self.trigger(parser);
        }
        let of = declared_type(parser, starter)?;
        loop {
            let name = name(parser)?;
            let definition = match starter.text {
                "input" => Definition::Input,
                _ => self.definition(parser, starter)?,
            };
            let (name, span) = (name.content().to_owned(), name.span());
            self.declarations.push(Declaration { name, span, of, definition });
            if starter.text != "input" || !parser.accept(",") {
                return Ok(());
            }
        }
    }

    fn definition(&mut self, parser: &mut Cursor<'_>, starter: Token<'_>) -> Result<Definition> {
        if !parser.accept(":=") {
            return Err(Diagnostic::new("expected `:=` and a value")
                .at(parser.source(), parser.peek(0).span())
                .hint(format!("write `{} double name := value`", starter.text)));
        }
        let start = parser.peek(0).start;
        let value = parser.expression(self)?;
        if starter.text == "output" {
            return Ok(Definition::Output(value));
        }
        self.constant_values.push(start..parser.previous().span().end);
        Ok(Definition::Constant(value))
    }

    fn trigger(&mut self, parser: &mut Cursor<'_>) -> Result<()> {
        let start = parser.peek(0).start;
        let condition = parser.expression(self)?;
        let span = start..parser.previous().span().end;
        let name = if !parser.accept("with") {
            parser.source().text()[span.clone()].split_whitespace().collect::<Vec<_>>().join(" ")
        } else if parser.peek(0).kind == TokenKind::Text {
            parser.take().content().to_owned()
        } else {
            return Err(parser.expected("a text", "write `trigger condition with \"text\"`"));
        };
        let definition = Definition::Trigger(condition);
        self.declarations.push(Declaration { name, span, of: SignalType::Bool, definition });
        Ok(())
    }
}

fn declared_type(parser: &mut Cursor<'_>, starter: Token<'_>) -> Result<SignalType> {
    let word = parser.peek(0).text;
    if let Some((_, of)) = TYPES.iter().find(|entry| entry.0 == word) {
        parser.take();
        return Ok(*of);
    }
    Err(parser
        .expected("a type", &format!("write `{} double name`", starter.text))
        .hint(suggest(word, TYPES.map(|entry| entry.0))))
}

fn is_name(token: Token<'_>) -> bool {
    let is_reserved = STARTERS.contains(&token.text) || KEYWORDS.contains(&token.text);
    token.kind == TokenKind::Quoted || (token.kind == TokenKind::Word && !is_reserved)
}

fn name<'s>(parser: &mut Cursor<'s>) -> Result<Token<'s>> {
    const REMEDY: &str = "backquotes admit any name, as in `gyro_rad[0]`";
    if !is_name(parser.peek(0)) {
        return Err(parser.expected("a name", REMEDY));
    }
    let name = parser.take();
    if parser.peek(0).text == "[" {
        return Err(parser.expected("the end of the name", REMEDY));
    }
    Ok(name)
}

impl simwatch_expr::Dialect for Reader {
    type Extension = Extension;

    fn operand(&mut self, parser: &mut Cursor<'_>) -> Result<Option<ExprId>> {
        let first = parser.peek(0);
        if STARTERS.contains(&first.text) || matches!(first.text, "with" | "then" | "else") {
            return Err(parser.expected("a value", "finish the expression before it"));
        }
        let construct = match (first.text, parser.peek(1).text) {
            ("double", "(") => Construct::Convert(SignalType::Float),
            ("int", "(") => Construct::Convert(SignalType::Int),
            ("known", "(") => Construct::Known,
            (_, "[") if is_name(first) => Construct::Offset(first.content().to_owned()),
            _ => return Ok(None),
        };
        parser.take();
        parser.take();
        let mut operands = vec![parser.expression(self)?];
        if let Construct::Offset(stream) = &construct {
            let form = format!(
                "write `{stream}[offset, default]`; the default stands for rows outside the log"
            );
            parser.expect(",", &form)?;
            operands.push(parser.expression(self)?);
            parser.expect("]", &form)?;
        } else {
            parser.expect(")", &format!("write `{}(x)`", first.text))?;
        }
        self.extensions += 1;
        let extension = Extension(construct, self.extensions);
        Ok(Some(parser.add(Expr::Extension(extension, operands), first)))
    }
}
