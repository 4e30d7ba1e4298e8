//! Definitions of events: at a program point, on signals, or as other events.

use simwatch_diagnostics::suggest;
use simwatch_expr::{Expr, TokenKind};

use super::{Event, Name, Reader, Watch, expressions::Rules};
use crate::{Access, Language, Moment, Parameter, ProgramPoint, Result, Type};

const POINT: &str = "write it as in `{User u.addAccount(a)}` or `{Bank.login(name, ..)}`";

impl Reader<'_> {
    pub(super) fn event(&mut self, block: usize) -> Result<()> {
        let name = self.name("an event")?;
        if self.tree.events.iter().any(|event| event.name.text == name.text) {
            return Err(self.twice(&name));
        }
        let mut event = Event {
            name,
            parameters: self.is_at("(").then(|| self.parameters()).transpose()?.unwrap_or_default(),
            aliases: Vec::new(),
            filter: None,
            members: Vec::new(),
            points: Vec::new(),
            watches: Vec::new(),
        };
        if self.accept("=") {
            self.origin(&mut event, block)?;
            while self.is_at("{") || (self.is_name(0) && self.parser.peek(1).text == "{") {
                self.origin(&mut event, block)?;
            }
        }
        let count = event.parameters.len();
        let values = event.points.iter().map(|point| point.values.len());
        let is_uneven =
            values.chain(event.watches.iter().map(|it| it.values.len())).any(|n| n < count);
        if is_uneven || !event.members.is_empty() && event.points.len() + event.watches.len() > 0 {
            return Err(self
                .error(&event.name.span, "the definitions of this event do not agree")
                .hint(
                    "list all its parameters, and define a union or a clock's event on its own",
                ));
        }
        self.tree.events.push(event);
        Ok(())
    }

    fn origin(&mut self, event: &mut Event, block: usize) -> Result<()> {
        let label = self.parser.peek(0);
        if self.accept("when") || self.accept("change") {
            return self.watch(event, label.text.eq_ignore_ascii_case("change"));
        }
        let language = self.is_name(0).then(|| self.parser.take().text.parse::<Language>());
        let language = language.transpose().map_err(|_| {
            let labels = Language::ALL.map(Language::name).into_iter().chain(["when", "change"]);
            self.error(&label.span(), format!("`{}` does not define an event", label.text))
                .hint(suggest(label.text, labels))
        })?;
        self.parser.expect("{", POINT)?;
        let is_member = self.is_name(0)
            && (matches!(self.parser.peek(1).text, "@" | "|" | "(" | "}")
                || self.parser.peek(2).text == "receive" && self.is_channel(block));
        let point = if is_member {
            for member in self.patterns()? {
                self.note_payload(&member, &event.parameters);
                event.members.push(member);
            }
            None
        } else {
            Some(self.point(language, &event.parameters)?)
        };
        self.parser.expect("}", POINT)?;
        let mut derived = Vec::new();
        self.clauses(event, |reader, name| reader.access().map(|it| derived.push((name, it))))?;
        self.derive(event, point, derived, block)
    }

    /// Whether the next name is that of a channel declared so far.
    fn is_channel(&self, block: usize) -> bool {
        let name = self.parser.peek(0).text.rsplit("::").next();
        let mut states = self.tree.blocks[..=block].iter().flat_map(|block| &block.states);
        states.any(|it| matches!(it.1, super::State::Channel(_)) && Some(&*it.0.text) == name)
    }

    /// `filter` and `where`. `value` reads what stands after each `=` of the latter.
    fn clauses(
        &mut self,
        event: &mut Event,
        mut value: impl FnMut(&mut Self, Name) -> Result<()>,
    ) -> Result<()> {
        loop {
            if event.filter.is_none() && self.accept_heading("filter") {
                event.filter = Some(self.braced_expression()?);
            } else if self.accept_heading("where") {
                self.braced(|reader| {
                    if reader.is_name(1) {
                        reader.parser.take();
                    }
                    let name = reader.name("a parameter")?;
                    reader.parser.expect("=", "write `where { name = value; }`")?;
                    value(reader, name)
                })?;
            } else {
                return Ok(());
            }
        }
    }

    fn watch(&mut self, event: &mut Event, is_change: bool) -> Result<()> {
        let first = self.parser.previous();
        let subject = self.braced_expression()?;
        let names: Vec<String> = event.parameters.iter().map(|it| it.name.clone()).collect();
        let signal = |name: &String| self.parser.add(Expr::Name(name.clone()), first);
        let mut values: Vec<_> = names.iter().map(signal).collect();
        self.clauses(event, |reader, name| {
            let at = names.iter().position(|known| *known == name.text).ok_or_else(|| {
                let message = format!("the event has no parameter `{}`", name.text);
                reader.error(&name.span, message).hint(suggest(&name.text, &names))
            })?;
            values[at] = reader.parser.expression(&mut Rules)?;
            Ok(())
        })?;
        event.watches.push(Watch { is_change, subject, values });
        Ok(())
    }

    /// A name that is safe to write into a program.
    fn identifier(&mut self, what: &str) -> Result<Name> {
        let next = self.parser.peek(0);
        if next.kind != TokenKind::Word || next.text.contains(':') {
            return Err(self.parser.expected(what, POINT));
        }
        self.name(what)
    }

    fn point(&mut self, language: Option<Language>, known: &[Parameter]) -> Result<ProgramPoint> {
        let first = self.parser.peek(0);
        if self.parser.peek(1).text != "." {
            _ = self.accept("execution") || self.accept("call");
        }
        let mut types = known.to_vec();
        let (mut class, mut target) = (None, None);
        if !self.accept("*") {
            let word = self.identifier("a class or an object")?.text;
            if self.is_name(0) {
                let name = self.identifier("an object")?.text;
                types.push(Parameter { name: name.clone(), of: Type::Object(word.clone()) });
                (class, target) = (Some(word), Some(name));
            } else if let Some(parameter) = known.iter().find(|it| it.name == word) {
                (class, target) = (Some(parameter.of.to_string()), Some(word));
            } else {
                class = Some(word);
            }
        }
        self.parser.expect(".", POINT)?;
        let method = self.identifier("a method")?.text;
        let mut has_more_arguments = false;
        let mut named = |reader: &mut Self| {
            let (of, name) = reader.argument()?;
            let name = name.map(|name| name.text);
            types.extend(name.clone().zip(of).map(|(name, of)| Parameter { name, of }));
            Ok(name)
        };
        let mut arguments = self.listed(|reader| {
            if has_more_arguments {
                return Err(reader.parser.expected("`)`", "`..` stands for the last arguments"));
            }
            has_more_arguments = reader.accept("..");
            if has_more_arguments { Ok(None) } else { named(reader) }
        })?;
        arguments.truncate(arguments.len() - usize::from(has_more_arguments));
        let moments = [("uponReturning", Moment::Return), ("uponThrowing", Moment::Throw)];
        let moment = moments.into_iter().find(|it| self.accept(it.0)).map(|it| it.1);
        let results = moment.map(|_| self.listed(&mut named)).transpose()?;
        Ok(ProgramPoint {
            language,
            class,
            target,
            method,
            arguments,
            has_more_arguments,
            moment: moment.unwrap_or(Moment::Entry),
            result: results.and_then(|names| names.into_iter().next().flatten()),
            types,
            values: Vec::new(),
            span: self.span_from(first),
        })
    }

    fn access(&mut self) -> Result<Access> {
        let mut members = Vec::new();
        loop {
            let word = self.identifier("a name, perhaps with fields and methods")?.text;
            members.extend(word.split('.').map(|part| (part.to_owned(), false)));
            if let (Some(last), true) = (members.last_mut(), self.accept("(")) {
                self.parser.expect(")", "a method in `where` takes no arguments")?;
                last.1 = true;
            }
            if !self.accept(".") {
                return Ok(Access { name: members.remove(0).0, members });
            }
        }
    }

    /// Settles where each parameter comes from, given the assignments of `where`.
    fn derive(
        &self,
        event: &mut Event,
        point: Option<ProgramPoint>,
        derived: Vec<(Name, Access)>,
        block: usize,
    ) -> Result<()> {
        let mut accesses = Vec::new();
        for (name, access) in derived {
            let has = |name: &str| event.parameters.iter().any(|it| it.name == name);
            let mut keys = self.tree.blocks[..=block].iter().rev().flat_map(|block| &block.key);
            if access.members.is_empty()
                && (point.is_none() || has(&access.name) && !has(&name.text))
            {
                event.aliases.push((name.text, access.name));
                continue;
            } else if point.is_some() && !has(&name.text) {
                event.parameters.extend(keys.find(|key| key.name == name.text).cloned());
            }
            if point.is_none() || !event.parameters.iter().any(|it| it.name == name.text) {
                return Err(self
                    .error(&name.span, format!("`{}` cannot be given this value", name.text))
                    .hint("make it a parameter of an event that has a program point"));
            }
            accesses.push((name.text, access));
        }
        let Some(mut point) = point else { return Ok(()) };
        for Parameter { name, .. } in &event.parameters {
            let given = accesses.iter().find(|it| it.0 == *name).map(|it| it.1.clone());
            let access = given.unwrap_or(Access { name: name.clone(), members: Vec::new() });
            let mut bound = point.arguments.iter().chain([&point.target, &point.result]).flatten();
            if !bound.any(|bound| *bound == access.name) {
                return Err(self
                    .error(&point.span, format!("this does not say what `{}` is", access.name))
                    .hint(
                        "name the object, an argument or `uponReturning(...)` so, or add `where`",
                    ));
            }
            point.values.push(access);
        }
        event.points.push(point);
        Ok(())
    }
}
