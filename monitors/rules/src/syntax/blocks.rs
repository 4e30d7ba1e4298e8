//! The blocks of a script, and the states, conditions and actions that they declare.

use simwatch_diagnostics::suggest;
use simwatch_expr::ExprId;

use super::{
    Block, Body, MAX_KEYS, Name, Reader, Routine, State, expressions::Rules, pieces::is_code,
};
use crate::{Code, Result, Type};

const HEADINGS: [&str; 8] =
    ["events", "states", "conditions", "actions", "rules", "foreach", "property", "imports"];

impl Reader<'_> {
    pub(super) fn item(&mut self, block: usize) -> Result<()> {
        let [first, second] = [0, 1].map(|ahead| self.parser.peek(ahead));
        if self.accept(";") {
            Ok(())
        } else if self.accept_heading("events") {
            self.braced(|reader| reader.event(block))
        } else if self.accept_heading("states") || self.accept_heading("variables") {
            self.sided(|reader, is_system_side| reader.state(block, is_system_side))
        } else if self.accept_heading("conditions") {
            self.sided(|reader, is_system_side| {
                let (name, body) = reader.body(is_system_side, Self::named_condition)?;
                let conditions = &mut reader.tree.blocks[block].conditions;
                conditions
                    .insert(name.text.clone(), body)
                    .map_or(Ok(()), |_| Err(reader.twice(&name)))
            })
        } else if self.accept_heading("actions") {
            self.sided(|reader, is_system_side| {
                let (name, body) = reader.body(is_system_side, Self::statements)?;
                let actions = &mut reader.tree.blocks[block].actions;
                actions.insert(name.text.clone(), body).map_or(Ok(()), |_| Err(reader.twice(&name)))
            })
        } else if self.accept_heading("rules") || self.accept_heading("global") {
            self.braced(|reader| reader.item(block))
        } else if second.text == "(" && self.accept("foreach") {
            self.foreach(block)
        } else if self.is_name(1) && self.accept("property") {
            self.automaton(block)
        } else if (is_code(second) || is_code(self.parser.peek(2))) && self.accept("imports") {
            let imports = self.code()?;
            self.tree.imports.extend(imports);
            Ok(())
        } else if self.is_name(0) && second.text == "{" {
            let remedy = match first.text.to_lowercase().as_str() {
                "methods" => {
                    "write monitor-side code as `actions`, and Java as `systemSide`".into()
                }
                "invariants" => "keep the value in a state, and compare it in a rule".into(),
                "monitorside" | "systemside" => "put it inside `conditions` or `actions`".into(),
                _ => suggest(first.text, HEADINGS),
            };
            Err(self
                .error(&first.span(), format!("there is no block `{}`", first.text))
                .hint(remedy))
        } else {
            self.rule(block)
        }
    }

    fn foreach(&mut self, mut block: usize) -> Result<()> {
        let first = self.parser.previous();
        let keys = self.parameters()?;
        let outer = std::iter::successors(Some(block), |at| Some(self.tree.blocks[*at].parent));
        let depth = outer.take_while(|at| *at != 0).count() + keys.len();
        let error = |message: String| self.error(&self.span_from(first), message);
        if keys.is_empty() || depth > MAX_KEYS {
            return Err(error(format!("a block needs 1 to {MAX_KEYS} keys, outer ones included"))
                .hint("write it as in `foreach (User u) { ... }`"));
        } else if keys.iter().any(|key| key.of == Type::Float) {
            return Err(error("a float cannot be a key".into()).hint("use `int` or `text`"));
        }
        let last = keys.len() - 1;
        for (at, key) in keys.into_iter().enumerate() {
            let (key, is_implicit) = (Some(key), at < last);
            self.tree.blocks.push(Block { parent: block, key, is_implicit, ..Block::default() });
            block = self.tree.blocks.len() - 1;
        }
        if self.accept("from") {
            self.tree.blocks[block].from = self.patterns()?;
        }
        if self.accept("until") {
            self.tree.blocks[block].until = self.patterns()?;
        }
        self.braced(|reader| reader.item(block))
    }

    /// A block whose entries may stand in `monitorSide` and `systemSide`.
    fn sided(&mut self, mut entry: impl FnMut(&mut Self, bool) -> Result<()>) -> Result<()> {
        self.braced(|reader| {
            let is_system_side = reader.accept_heading("systemSide");
            if is_system_side || reader.accept_heading("monitorSide") {
                reader.braced(|reader| entry(reader, is_system_side))
            } else {
                entry(reader, false)
            }
        })
    }

    fn state(&mut self, block: usize, is_system_side: bool) -> Result<()> {
        if is_system_side {
            return Err(self
                .error(&self.parser.peek(0).span(), "states belong to the monitor")
                .hint("take it out of `systemSide`, or keep it in the system's own code"));
        }
        let starts = self.is_at("clock");
        let (name, state) = if self.accept("clock") || self.accept("timer") {
            (self.name("the clock's name")?, State::Clock { starts })
        } else if self.accept("channel") {
            let name = self.name("the channel's name")?;
            (name, State::Channel(self.is_at("(").then(|| self.parameters()).transpose()?))
        } else {
            let (of, name) = self.typed()?;
            let initial = self.accept("=").then(|| self.parser.expression(&mut Rules));
            (name, State::Variable(of, initial.transpose()?))
        };
        if matches!(state, State::Clock { .. }) && self.is_at("=") {
            return Err(self
                .error(&self.parser.peek(0).span(), "a clock has no length of its own")
                .hint(format!("the rule says when, as in `{}@300s -> ...`", name.text)));
        }
        self.tree.blocks[block].states.push((name, state));
        Ok(())
    }

    fn body<T>(
        &mut self,
        is_system_side: bool,
        monitor_side: fn(&mut Self) -> Result<T>,
    ) -> Result<(Name, Body<T>)> {
        let name = self.name("a name")?;
        if !is_system_side {
            self.parser.expect("=", "write `name = { ... }`; it sees the rule's own names")?;
            return Ok((name, Body::Monitor(monitor_side(self)?)));
        }
        let parameters = self.is_at("(").then(|| self.parameters()).transpose()?;
        let code = self.accept("=").then(|| self.code()).transpose()?.unwrap_or_default();
        Ok((name.clone(), Body::System(Routine { name, parameters, code })))
    }

    fn named_condition(&mut self) -> Result<ExprId> {
        if self.is_at("{") { self.braced_expression() } else { self.parser.expression(&mut Rules) }
    }

    pub(super) fn braced_expression(&mut self) -> Result<ExprId> {
        self.parser.expect("{", "put the expression in braces")?;
        self.accept("return");
        let expression = self.parser.expression(&mut Rules)?;
        self.accept(";");
        self.parser
            .expect("}", "this is one expression; the system's code goes in `systemSide`")?;
        Ok(expression)
    }

    /// One or more blocks of system-side code, each perhaps after the name of its language.
    fn code(&mut self) -> Result<Vec<Code>> {
        let mut all: Vec<Code> = Vec::new();
        loop {
            let first = self.parser.peek(0);
            let language = match self.is_name(0) && is_code(self.parser.peek(1)) {
                true => Some(self.parser.take().text.parse().map_err(
                    |error: simwatch_diagnostics::Diagnostic| {
                        error.at(self.parser.source(), first.span())
                    },
                )?),
                false if is_code(first) => None,
                false if all.is_empty() => {
                    return Err(self.parser.expected("code", "put the system's code in braces"));
                }
                false => return Ok(all),
            };
            if all.iter().any(|code| code.language == language) {
                let error = self.error(&first.span(), "there is already code for this language");
                return Err(error.hint("write `python { ... } java { ... } perl { ... }`"));
            }
            all.push(Code { language, text: self.parser.take().content().to_owned() });
        }
    }
}
