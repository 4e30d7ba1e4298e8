//! Compiles expressions with the shared core, and weaves its steps into the script's code.

use simwatch_diagnostics::Diagnostic;
use simwatch_expr::{Arithmetic, Expr, ExprId, Meaning, Operation, Program, Scope};
use simwatch_payloads::signals::{SignalType, Value};

use super::{Declared, Lowering};
use crate::{
    Result, Type,
    form::{Op, Register},
    syntax::{Body, Invocation, Name},
};

/// The meanings of an expression's leaves, in the order in which the core asks for them.
struct Leaves(std::vec::IntoIter<Meaning>);

impl Scope<Invocation> for Leaves {
    fn meaning(&mut self, _: &Expr<Invocation>) -> Result<Meaning> {
        Ok(self.0.next().expect("each leaf was resolved"))
    }
}

impl Lowering<'_> {
    pub(super) fn expression(&mut self, root: ExprId) -> Result<Register> {
        let (ast, mut leaves) = (self.ast, Vec::new());
        for id in ast.parts(root, |_| false) {
            let span = ast.span(id);
            let register = match &ast[id] {
                Expr::Name(text) => self.value(&Name { text: text.clone(), span })?,
                Expr::Text(text) => {
                    let text = self.form.texts.hold(Value::Text(text));
                    self.constant(text, SignalType::Text, &span)
                }
                Expr::Extension(call, _) => {
                    self.expand("call", &Name { text: format!("{id:?}"), span }, |it| {
                        it.call(call)
                    })?
                }
                _ => continue,
            };
            let info = self.info(register);
            leaves.push(match info.constant {
                Some(value) => Meaning::Constant(value, info.of),
                None => Meaning::Input(register as usize, info.of),
            });
        }
        let program = Program::compile(self.source, ast, root, &mut Leaves(leaves.into_iter()));
        let program = program.map_err(|error| match self.tree.events.is_empty() {
            true => error.hint("a value with no type is an object; give it one, as in `go(int n)`"),
            false => error,
        })?;
        let mut registers: Vec<Register> = Vec::new();
        for step in program.steps() {
            registers.push(match step.operation {
                Operation::Input(register) => register as Register,
                Operation::Constant(value) => self.constant(value, step.result, &step.span),
                operation => {
                    let operands = step.operands.map(|operand| registers[operand]);
                    self.produce(step.result, &step.span, |to| Op::Compute {
                        to,
                        operation,
                        operands,
                    })
                }
            });
        }
        self.steps += registers.len();
        Ok(registers[registers.len() - 1])
    }

    pub(super) fn truth(&mut self, root: ExprId) -> Result<Register> {
        let register = self.expression(root)?;
        match self.info(register).of {
            SignalType::Bool => Ok(register),
            of => Err(self
                .error(&self.ast.span(root), format!("a condition is true or false, not {of}"))
                .hint("compare it with something")),
        }
    }

    /// `register` as a value of the type `wanted`. Only integers convert, to floats.
    pub(super) fn converted(&mut self, register: Register, wanted: SignalType) -> Result<Register> {
        let info = self.info(register);
        let span = info.span.clone();
        match (info.of, wanted, info.constant) {
            (of, ..) if of == wanted => Ok(register),
            (SignalType::Int, SignalType::Float, Some(value)) => {
                Ok(self.constant(Operation::ToFloat.apply([value; 3]), wanted, &span))
            }
            (SignalType::Int, SignalType::Float, None) => {
                Ok(self.compute(Operation::ToFloat, [register; 2], wanted))
            }
            (of, ..) => Err(self
                .error(&span, format!("expected {wanted}, but the type of this is {of}"))
                .hint("declare both with one type")),
        }
    }

    /// The type of the parameter, key or variable `name`.
    pub(super) fn type_of(&self, name: &str) -> Option<Type> {
        let input = self.occurrence.as_ref().and_then(|it| Some((it.trigger, it.input(name)?)));
        match (input, self.look_up(name)) {
            (Some((trigger, at)), _) => {
                Some(self.form.triggers[trigger].inputs[at].parameter.of.clone())
            }
            (_, Some(Declared::Key(_, of) | Declared::Variable(_, of))) => Some(of),
            _ => None,
        }
    }

    pub(super) fn value(&mut self, name: &Name) -> Result<Register> {
        if let Some(occurrence) = &self.occurrence
            && let Some(at) = occurrence.input(&name.text)
        {
            if let Some(Declared::Variable(..) | Declared::Clock(_)) = self.look_up(&name.text) {
                let message = format!("`{}` is both a state and a value of the event", name.text);
                return Err(self
                    .error(&name.span, message)
                    .hint("rename one where it is declared"));
            }
            let input = &mut self.form.triggers[occurrence.trigger].inputs[at];
            input.is_used = true;
            // Errors about its type then point at the rule, and not at the event's definition.
            self.form.registers[input.register as usize].span = name.span.clone();
            return Ok(input.register);
        }
        match self.look_up(&name.text) {
            Some(Declared::Key(place, of) | Declared::Variable(place, of)) => {
                Ok(self.produce(of.signal_type(), &name.span, |to| Op::Load { to, place }))
            }
            Some(Declared::Clock(clock)) => {
                Ok(self.produce(SignalType::Float, &name.span, |to| Op::Elapsed { to, clock }))
            }
            _ => self.call(&Invocation { target: None, name: name.clone(), arguments: Vec::new() }),
        }
    }

    fn call(&mut self, call: &Invocation) -> Result<Register> {
        let (blocks, name) = (&self.tree.blocks, &call.name);
        if let Some(target) = &call.target {
            return match (self.look_up(&target.text), &*name.text, &call.arguments[..]) {
                (Some(Declared::Clock(_)), "current", []) => self.value(target),
                (Some(Declared::Clock(_)), "compareTo", [other]) => {
                    let (elapsed, other) = (self.value(target)?, self.expression(*other)?);
                    let operands = [elapsed, self.converted(other, SignalType::Float)?];
                    Ok(self.compute(
                        Operation::Float(Arithmetic::Subtract),
                        operands,
                        SignalType::Float,
                    ))
                }
                (Some(Declared::Clock(_)), ..) => Err(self
                    .error(&name.span, format!("a clock has no value `{}`", name.text))
                    .hint("write `current()` for its seconds")),
                _ => self.ask(call, None),
            };
        }
        match self.outwards().find_map(|scope| blocks[scope].conditions.get(&name.text)) {
            Some(Body::System(routine)) => self.ask(call, Some(routine)),
            Some(Body::Monitor(_)) if !call.arguments.is_empty() => Err(self.takes_nothing(name)),
            Some(Body::Monitor(body)) => self.expand("condition", name, |it| it.expression(*body)),
            None if name.text == "now" => {
                Ok(self.produce(SignalType::Float, &name.span, |to| Op::Now { to }))
            }
            None if name.text.contains('.') => Err(self
                .error(&name.span, "the monitor cannot see inside an object")
                .hint("send the value with the event, or ask in a `systemSide` condition")),
            None => {
                let conditions = self.outwards().flat_map(|scope| blocks[scope].conditions.keys());
                let inputs = self.occurrence.iter().flat_map(|it| &it.names).map(|it| &it.0);
                let known = conditions.chain(inputs).cloned().collect();
                Err(self.unknown("name", name, known, |it| !matches!(it, Declared::Channel { .. })))
            }
        }
    }

    pub(super) fn takes_nothing(&self, name: &Name) -> Diagnostic {
        self.error(&name.span, format!("`{}` takes no arguments", name.text))
            .hint("monitor-side code sees the names of the rule that uses it")
    }
}
