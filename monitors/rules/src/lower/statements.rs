//! Compiles monitor-side actions.

use simwatch_diagnostics::suggest;
use simwatch_expr::{Expr, ExprId};

use super::{Declared, Lowering};
use crate::{
    Result,
    form::{Op, Part, Register, Verb},
    syntax::{Body, Invocation, Name, Statement},
};

const VERBS: [(&str, Verb); 4] =
    [("reset", Verb::Reset), ("pause", Verb::Pause), ("resume", Verb::Resume), ("off", Verb::Off)];

impl Lowering<'_> {
    pub(super) fn statements(&mut self, statements: &[Statement]) -> Result<()> {
        statements.iter().try_for_each(|statement| match statement {
            Statement::Assign(name, value) => self.assign(name, *value),
            Statement::Invoke(call) => match &call.target {
                Some(target) => self.invoke_method(target, call),
                None => self.invoke(call),
            },
            Statement::Say { is_warning, parts } => self.say(*is_warning, parts),
            Statement::If(condition, chosen, otherwise) => {
                let name = Name { text: format!("{condition:?}"), span: self.ast.span(*condition) };
                let condition = self.truth(*condition)?;
                self.expand("choice", &name, |it| {
                    it.choose(condition, |it| it.statements(chosen), otherwise)
                })
            }
        })
    }

    pub(super) fn choose(
        &mut self,
        condition: Register,
        chosen: impl FnOnce(&mut Self) -> Result<()>,
        otherwise: &[Statement],
    ) -> Result<()> {
        let test = self.form.code.len();
        self.form.code.push(Op::Jump(0));
        chosen(self)?;
        let skip = self.form.code.len();
        self.form.code.push(Op::Jump(0));
        self.statements(otherwise)?;
        let end = self.form.code.len();
        self.form.code[test] = Op::Unless { condition, otherwise: skip + 1, end };
        self.form.code[skip] = Op::Jump(end);
        Ok(())
    }

    fn assign(&mut self, name: &Name, value: ExprId) -> Result<()> {
        let Some(Declared::Variable(place, of)) = self.look_up(&name.text) else {
            return Err(
                self.unknown("state", name, vec![], |it| matches!(it, Declared::Variable(..)))
            );
        };
        let (from, of) = (self.expression(value)?, of.signal_type());
        let from = self.converted(from, of)?;
        self.form.code.push(Op::Store { from, place, of });
        Ok(())
    }

    fn invoke(&mut self, call: &Invocation) -> Result<()> {
        let (blocks, name) = (&self.tree.blocks, &call.name);
        match self.outwards().find_map(|scope| blocks[scope].actions.get(&name.text)) {
            Some(Body::System(routine)) => self.act(call, Some(routine)),
            Some(Body::Monitor(_)) if !call.arguments.is_empty() => Err(self.takes_nothing(name)),
            Some(Body::Monitor(body)) => self.expand("action", name, |it| it.statements(body)),
            None if name.text == "end" && self.scope == 0 => Err(self
                .error(&name.span, "there is no instance to end here")
                .hint("`end` belongs in a `foreach` block")),
            None if name.text == "end" => {
                self.form.code.push(Op::End);
                Ok(())
            }
            None if name.text == "warn" => self.say(true, &[]),
            None => {
                let known = self.outwards().flat_map(|scope| blocks[scope].actions.keys().cloned());
                let known = known.chain(["warn", "log", "end"].map(String::from)).collect();
                Err(self.unknown("action", name, known, |_| false))
            }
        }
    }

    fn invoke_method(&mut self, target: &Name, call: &Invocation) -> Result<()> {
        let name = &call.name;
        let op = match self.look_up(&target.text) {
            Some(Declared::Clock(clock)) => match VERBS.iter().find(|verb| verb.0 == name.text) {
                Some((_, verb)) if call.arguments.is_empty() => Op::Clock { clock, verb: *verb },
                Some(_) => {
                    let remedy = format!("the rule says when, as in `{}@300s -> ...`", target.text);
                    return Err(self.error(&name.span, "this takes no arguments").hint(remedy));
                }
                None => {
                    let error = self.error(&name.span, format!("a clock cannot `{}`", name.text));
                    return Err(error.hint(suggest(&name.text, VERBS.map(|verb| verb.0))));
                }
            },
            Some(Declared::Channel { trigger }) if name.text == "send" => {
                let inputs = self.form.triggers[trigger].inputs.iter();
                let parameters: Vec<_> = inputs.map(|input| input.parameter.clone()).collect();
                let given =
                    call.arguments.iter().map(|it| self.expression(*it)).collect::<Result<_>>()?;
                Op::Send { trigger, arguments: self.arguments(target, given, &parameters)? }
            }
            Some(Declared::Channel { .. }) => {
                let error = self.error(&name.span, format!("a channel cannot `{}`", name.text));
                return Err(error.hint("write `send`"));
            }
            _ => return self.act(call, None),
        };
        self.form.code.push(op);
        Ok(())
    }

    fn say(&mut self, is_warning: bool, written: &[ExprId]) -> Result<()> {
        let mut parts = Vec::new();
        for id in written {
            match &self.ast[*id] {
                Expr::Text(text) => self.interpolate(text, *id, &mut parts)?,
                _ => parts.push(Part::Value(self.expression(*id)?)),
            }
        }
        if written.is_empty() {
            parts.push(Part::Literal(self.form.requirements[self.requirement].name.clone()));
            self.add_keys(&mut parts, &(0..0));
        }
        self.form.code.push(Op::Say { is_warning, parts: parts.into() });
        Ok(())
    }

    /// `{name}` stands for that value. Any other brace is itself.
    fn interpolate(&mut self, mut text: &str, id: ExprId, parts: &mut Vec<Part>) -> Result<()> {
        while let Some((before, rest)) = text.split_once('{') {
            let length = rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(0);
            if length > 0 && rest[length..].starts_with('}') {
                let name = Name { text: rest[..length].to_owned(), span: self.ast.span(id) };
                parts.extend([Part::Literal(before.to_owned()), Part::Value(self.value(&name)?)]);
                text = &rest[length + 1..];
            } else {
                parts.push(Part::Literal(format!("{before}{{")));
                text = rest;
            }
        }
        parts.push(Part::Literal(text.to_owned()));
        Ok(())
    }
}
