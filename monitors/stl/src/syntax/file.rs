//! The statements of a `.stl` file.

use std::collections::BTreeSet;

use simwatch_diagnostics::{Diagnostic, Source};
use simwatch_expr::{ExprId, Token, TokenKind};

use super::{
    Syntax,
    dialect::{Parser, Stl},
    leftover,
};

const TYPES: [&str; 6] = ["float", "double", "real", "int", "long", "bool"];

/// A requirement in a file.
pub(crate) struct Statement {
    pub(crate) name: String,
    pub(crate) description: Option<String>,
    pub(crate) formula: ExprId,
    /// It was written `name = formula`, which only defines the name if something else uses it.
    is_assignment: bool,
}

pub(crate) fn parse_file(source: Source) -> Result<(Syntax, Vec<Statement>), Diagnostic> {
    let parser = Parser::new(&source)?;
    let mut file = File { parser, stl: Stl::default(), names: BTreeSet::new(), found: Vec::new() };
    while file.parser.peek(0).kind != TokenKind::End {
        file.statement()?;
        if !file.parser.accept(";") && !file.parser.peek(0).starts_line {
            return Err(leftover(&file.parser));
        }
    }
    let File { parser, stl, mut found, .. } = file;
    found.retain(|statement| !(statement.is_assignment && stl.used.contains_key(&statement.name)));
    if found.is_empty() {
        return Err(Diagnostic::new("the file states no requirement")
            .in_file(source.name())
            .hint("add one, as in `require slow: G(speed < 5)`"));
    }
    let ast = parser.into_ast();
    Ok((Syntax { source, ast }, found))
}

struct File<'s> {
    parser: Parser<'s>,
    stl: Stl,
    names: BTreeSet<String>,
    found: Vec<Statement>,
}

impl<'s> File<'s> {
    fn statement(&mut self) -> Result<(), Diagnostic> {
        let (first, second) = (self.parser.peek(0), self.parser.peek(1));
        let is_named =
            matches!(second.kind, TokenKind::Word | TokenKind::Quoted) && !second.starts_line;
        match first.text {
            "const" if is_named => self.constant(),
            "let" if is_named => {
                self.parser.take();
                self.definition().map(drop)
            }
            "require" => self.requirement(),
            // Declarations in RTAMT's style say nothing that the trace does not.
            word if is_named
                && (TYPES.contains(&word)
                    || matches!(word, "input" | "output" | "specification")) =>
            {
                self.skip_keyword_and_type();
                if self.parser.peek(1).text == "=" {
                    return self.statement();
                }
                self.parser.take();
                Ok(())
            }
            _ => {
                let is_assignment = second.text == "=" && first.kind == TokenKind::Word;
                let (name, formula) = if is_assignment {
                    self.definition()?
                } else {
                    let formula = self.parser.expression(&mut self.stl)?;
                    (format!("formula {}", self.found.len() + 1), formula)
                };
                self.found.push(Statement { name, description: None, formula, is_assignment });
                Ok(())
            }
        }
    }

    fn skip_keyword_and_type(&mut self) {
        self.parser.take();
        if TYPES.contains(&self.parser.peek(0).text) && self.parser.peek(1).kind == TokenKind::Word
        {
            self.parser.take();
        }
    }

    fn constant(&mut self) -> Result<(), Diagnostic> {
        self.skip_keyword_and_type();
        let token = self.parser.take();
        self.parser.expect("=", "write `const name = value`")?;
        if let Some(time) = self.stl.duration(&mut self.parser)? {
            let name = self.claim(token.content(), token)?;
            self.stl.durations.insert(name, time);
            return Ok(());
        }
        let is_text = self.parser.peek(0).kind == TokenKind::Text;
        let value = self.parser.expression(&mut self.stl)?;
        if !is_text {
            self.stl.constant(&self.parser, value)?;
        }
        self.define(token, value).map(drop)
    }

    fn definition(&mut self) -> Result<(String, ExprId), Diagnostic> {
        let token = self.parser.take();
        self.parser.expect("=", "write `let name = formula`")?;
        let value = self.parser.expression(&mut self.stl)?;
        Ok((self.define(token, value)?, value))
    }

    fn define(&mut self, token: Token<'s>, value: ExprId) -> Result<String, Diagnostic> {
        let name = self.claim(token.content(), token)?;
        if let Some(span) = self.stl.used.get(&name) {
            return Err(Diagnostic::new(format!("`{name}` is used before it is defined"))
                .at(self.parser.source(), span.clone())
                .hint("move the definition up, or rename it if this means a signal"));
        }
        self.stl.definitions.insert(name.clone(), value);
        Ok(name)
    }

    fn claim(&mut self, name: &str, token: Token<'s>) -> Result<String, Diagnostic> {
        if self.names.insert(name.to_owned()) {
            return Ok(name.to_owned());
        }
        Err(Diagnostic::new(format!("`{name}` is defined twice"))
            .at(self.parser.source(), token.span())
            .hint("rename one of them"))
    }

    fn requirement(&mut self) -> Result<(), Diagnostic> {
        const FORM: &str = "write `require name: formula`, or `require name \"in words\": formula`";
        self.parser.take();
        let first = self.parser.peek(0);
        if !matches!(first.kind, TokenKind::Word | TokenKind::Quoted | TokenKind::Number) {
            return Err(self.parser.expected("a name", FORM));
        }
        // Identifiers such as `R-T10` and `4.2a` are several tokens with no space between.
        let mut name = self.parser.take().content().to_owned();
        while let next = self.parser.peek(0)
            && self.parser.previous().touches(next)
            && (matches!(next.kind, TokenKind::Word | TokenKind::Number) || next.text == "-")
        {
            name += self.parser.take().text;
        }
        let name = self.claim(&name, first)?;
        let has_text = self.parser.peek(0).kind == TokenKind::Text;
        let description = has_text.then(|| self.parser.take().content().to_owned());
        if !self.parser.accept("=") {
            self.parser.expect(":", FORM)?;
        }
        let formula = self.parser.expression(&mut self.stl)?;
        self.found.push(Statement { name, description, formula, is_assignment: false });
        Ok(())
    }
}
