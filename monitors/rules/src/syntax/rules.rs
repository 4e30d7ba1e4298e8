//! Rules, their events and their statements.

use simwatch_expr::{Arithmetic, Binary, Expr, Level, TokenKind};
use simwatch_payloads::Time;

use super::{
    Name, Pattern, Reader, Rule, Statement,
    expressions::{Rules, duration, invocation},
};
use crate::{Parameter, Result, Type};

const FORM: &str = r"a rule is `name: event \ condition -> action;`";

impl Reader<'_> {
    pub(super) fn rule(&mut self, block: usize) -> Result<()> {
        if !self.is_name(0) {
            return Err(self.parser.expected("a rule or a block", FORM));
        }
        let name = (self.parser.peek(1).text == ":").then(|| self.name("a name")).transpose()?;
        self.accept(":");
        let first = self.parser.peek(0);
        let patterns = self.patterns()?;
        let condition = match self.accept("\\") && !self.is_at("->") {
            true => Some(self.parser.expression_from(Level::Or, &mut Rules)?),
            false => None,
        };
        self.arrow(FORM)?;
        let is_block = self.is_at("{");
        let mut action = self.statements()?;
        while self.accept(",") {
            action.extend(self.statements()?);
        }
        let span = self.span_from(first);
        if !is_block && !self.is_at("}") && !self.parser.peek(0).starts_line {
            self.parser.expect(";", "separate actions with commas, and end the rule with `;`")?;
        }
        let name = name.map_or_else(|| patterns[0].name.text.clone(), |name| name.text);
        self.tree.rules.push(Rule {
            name,
            span,
            block,
            patterns,
            condition,
            action,
            transition: None,
        });
        Ok(())
    }

    pub(super) fn arrow(&mut self, remedy: &str) -> Result<()> {
        if self.accept("→") { Ok(()) } else { self.parser.expect("->", remedy) }
    }

    /// One event, or several with `|` between.
    pub(super) fn patterns(&mut self) -> Result<Vec<Pattern>> {
        let mut patterns = vec![self.pattern()?];
        while self.accept("|") {
            patterns.push(self.pattern()?);
        }
        Ok(patterns)
    }

    fn pattern(&mut self) -> Result<Pattern> {
        let name = self.name("an event")?;
        let mut pattern = Pattern { name, alarm: None, receives: false, arguments: Vec::new() };
        if self.accept("@") {
            let repeats = self.accept("%");
            let after = duration(&mut self.parser)?;
            if after <= Time::ZERO {
                let error = self.error(&self.parser.previous().span(), "this is no time at all");
                return Err(error.hint("a clock needs at least `1ns`; a channel acts at once"));
            }
            return Ok(Pattern { alarm: Some((after, repeats)), ..pattern });
        }
        if self.accept(".") {
            self.parser.expect("receive", "write `channel.receive(value)`")?;
            pattern.receives = true;
        }
        if self.is_at("(") {
            pattern.arguments = self.listed(Self::argument)?;
        }
        self.note_payload(&pattern, &[]);
        Ok(pattern)
    }

    /// A name, perhaps after a type, or a sign for a value that has none.
    pub(super) fn argument(&mut self) -> Result<(Option<Type>, Option<Name>)> {
        if self.accept("_") || self.accept("*") {
            Ok((None, None))
        } else if self.is_name(1) {
            self.typed().map(|(of, name)| (Some(of), Some(name)))
        } else {
            Ok((None, Some(self.name("a name, or `_`")?)))
        }
    }

    /// Remembers what a channel carries, if `pattern` or `known` gives the types.
    pub(super) fn note_payload(&mut self, pattern: &Pattern, known: &[Parameter]) {
        let typed = pattern.arguments.iter().map(|(of, name)| {
            let name = name.as_ref()?.text.clone();
            let listed = known.iter().find(|it| it.name == name).map(|it| it.of.clone());
            Some(Parameter { of: of.clone().or(listed)?, name })
        });
        if let Some(payload) = typed.collect::<Option<Vec<_>>>().filter(|it| !it.is_empty()) {
            self.tree.payloads.entry(pattern.name.text.clone()).or_insert(payload);
        }
    }

    /// One statement, or any number in braces.
    pub(super) fn statements(&mut self) -> Result<Vec<Statement>> {
        if !self.is_at("{") {
            return Ok(vec![self.nested(Self::statement)?]);
        }
        let mut statements = Vec::new();
        self.braced(|reader| reader.statement().map(|statement| statements.push(statement)))?;
        Ok(statements)
    }

    pub(super) fn statement(&mut self) -> Result<Statement> {
        let [first, second, third] = [0, 1, 2].map(|ahead| self.parser.peek(ahead));
        if !self.is_name(0) {
            let remedy = "assign to a state, or write `warn(\"...\")` or the name of an action";
            return Err(self.parser.expected("an action", remedy));
        }
        match (first.text, second.text) {
            ("if", _) => self.choice(),
            ("warn" | "log", "(") => self.say(first.text == "warn", 1),
            ("System.out" | "System.err", ".") if third.text.starts_with("print") => {
                self.say(first.text == "System.err", 3)
            }
            (_, "=" | "++" | "--" | "+=" | "-=" | "*=") => self.assignment(),
            _ => invocation(&mut self.parser).map(Statement::Invoke),
        }
    }

    fn choice(&mut self) -> Result<Statement> {
        self.parser.take();
        let condition = self.parser.expression(&mut Rules)?;
        let chosen = self.statements()?;
        if self.parser.peek(1).text == "else" {
            self.accept(";");
        }
        let otherwise = self.parser.accept("else").then(|| self.statements()).transpose()?;
        Ok(Statement::If(condition, chosen, otherwise.unwrap_or_default()))
    }

    fn say(&mut self, is_warning: bool, name_tokens: usize) -> Result<Statement> {
        (0..name_tokens).for_each(|_| _ = self.parser.take());
        let parts = self.listed(|reader| {
            if reader.parser.peek(0).kind != TokenKind::Text {
                return Ok(vec![reader.parser.expression(&mut Rules)?]);
            }
            // After a text `+` joins, as in Java.
            let mut joined = vec![reader.parser.expression_from(Level::Product, &mut Rules)?];
            while reader.accept("+") {
                joined.push(reader.parser.expression_from(Level::Product, &mut Rules)?);
            }
            Ok(joined)
        })?;
        Ok(Statement::Say { is_warning, parts: parts.concat() })
    }

    fn assignment(&mut self) -> Result<Statement> {
        let first = self.parser.take();
        let old = self.parser.add(Expr::Name(first.content().to_owned()), first);
        let sign = self.parser.take();
        let operand = match sign.text {
            "++" | "--" => self.parser.add(Expr::Int(1), sign),
            _ => self.parser.expression(&mut Rules)?,
        };
        let operator = match sign.text {
            "=" => return Ok(Statement::Assign(first.into(), operand)),
            "++" | "+=" => Arithmetic::Add,
            "--" | "-=" => Arithmetic::Subtract,
            _ => Arithmetic::Multiply,
        };
        let value = Expr::Binary(Binary::Arithmetic(operator), [old, operand]);
        Ok(Statement::Assign(first.into(), self.parser.add(value, first)))
    }
}
