//! Questions to the system, and actions on it.

use simwatch_expr::Expr;
use simwatch_payloads::signals::SignalType;

use super::{Declared, Lowering};
use crate::{
    Code, Language, Parameter, Result, Routine, Type,
    form::{Op, Register, row},
    syntax::{self, Body, Invocation, Name},
};

#[derive(Clone, Copy)]
enum Kind {
    Condition,
    Action,
}

impl Lowering<'_> {
    /// `declared` is `None` for a method of an object.
    pub(super) fn ask(
        &mut self,
        call: &Invocation,
        declared: Option<&syntax::Routine>,
    ) -> Result<Register> {
        let (span, start) = (&call.name.span, self.form.code.len());
        let (condition, arguments) = self.bind(Kind::Condition, call, declared)?;
        if !self.may_ask {
            return Err(self.error(span, "the system cannot be asked here").hint(
                "it waits only at its own events, so ask in the condition of a rule on one of them",
            ));
        }
        let is_fixed = |op: &Op| match op {
            Op::Load { place, .. } => place.offset == row::KEY,
            _ => matches!(op, Op::Compute { .. }),
        };
        if !self.form.code[start..].iter().all(is_fixed) {
            return Err(self
                .error(span, "a question is asked before any rule runs, so it cannot use states")
                .hint("give it only the event's values and the keys of blocks"));
        }
        Ok(self.produce(SignalType::Bool, span, |to| Op::Ask { to, condition, arguments }))
    }

    pub(super) fn act(
        &mut self,
        call: &Invocation,
        declared: Option<&syntax::Routine>,
    ) -> Result<()> {
        let (action, arguments) = self.bind(Kind::Action, call, declared)?;
        self.form.code.push(Op::Act { action, arguments });
        Ok(())
    }

    /// So that a client may offer them all the same.
    pub(super) fn declare_unused_routines(&mut self) -> Result<()> {
        fn system<T>(body: &Body<T>, kind: Kind) -> Option<(Kind, &syntax::Routine)> {
            if let Body::System(routine) = body { Some((kind, routine)) } else { None }
        }
        for block in &self.tree.blocks {
            let conditions = block.conditions.values().flat_map(|it| system(it, Kind::Condition));
            let actions = block.actions.values().flat_map(|it| system(it, Kind::Action));
            for (kind, syntax::Routine { name, parameters, code }) in conditions.chain(actions) {
                if let Some(parameters) = parameters.clone() {
                    let routine =
                        Routine { name: name.text.clone(), parameters, code: code.clone() };
                    self.number(kind, routine, name)?;
                }
            }
        }
        Ok(())
    }

    fn routines(&mut self, kind: Kind) -> &mut Vec<Routine> {
        match kind {
            Kind::Condition => &mut self.form.conditions,
            Kind::Action => &mut self.form.actions,
        }
    }

    fn number(&mut self, kind: Kind, routine: Routine, name: &Name) -> Result<usize> {
        let routines = self.routines(kind);
        match routines.iter().position(|known| known.name == routine.name) {
            Some(known) if routines[known] == routine => Ok(known),
            Some(_) => Err(self
                .error(&name.span, format!("the system has two things called `{}`", name.text))
                .hint("declare each in `systemSide`, under a name of its own")),
            None => {
                routines.push(routine);
                Ok(routines.len() - 1)
            }
        }
    }

    /// The routine's number, and its arguments.
    fn bind(
        &mut self,
        kind: Kind,
        call: &Invocation,
        declared: Option<&syntax::Routine>,
    ) -> Result<(usize, Box<[Register]>)> {
        let mut given: Vec<_> =
            call.target.iter().map(|it| self.value(it)).collect::<Result<_>>()?;
        for argument in &call.arguments {
            given.push(self.expression(*argument)?);
        }
        let routine = match declared {
            None => self.method(call, &given)?,
            Some(syntax::Routine { name, parameters, code }) => {
                let known = self.routines(kind).iter().find(|it| it.name == name.text).cloned();
                let known = parameters.clone().or(known.map(|it| it.parameters));
                let parameters = known.unwrap_or_else(|| self.mentioned(code));
                Routine { name: name.text.clone(), parameters, code: code.clone() }
            }
        };
        if given.is_empty() {
            for parameter in &routine.parameters {
                let name = Name { text: parameter.name.clone(), span: call.name.span.clone() };
                let remedy = format!("`{}` needs it; pass it in parentheses", call.name.text);
                given.push(self.value(&name).map_err(|error| error.hint(remedy))?);
            }
        }
        let arguments = self.arguments(&call.name, given, &routine.parameters)?;
        Ok((self.number(kind, routine, &call.name)?, arguments))
    }

    pub(super) fn arguments(
        &mut self,
        name: &Name,
        given: Vec<Register>,
        parameters: &[Parameter],
    ) -> Result<Box<[Register]>> {
        if given.len() != parameters.len() {
            let message = format!("this takes {} values, not {}", parameters.len(), given.len());
            let remedy = "list them where it is declared, as in `name(User u, int count)`";
            return Err(self.error(&name.span, message).hint(remedy));
        }
        given
            .into_iter()
            .zip(parameters)
            .map(|(it, to)| self.converted(it, to.of.signal_type()))
            .collect()
    }

    /// The values of the event, and the keys, that `code` has a word for.
    fn mentioned(&self, code: &[Code]) -> Vec<Parameter> {
        let mut parameters: Vec<Parameter> = Vec::new();
        let words =
            code.iter().flat_map(|it| it.text.split(|c: char| !c.is_alphanumeric() && c != '_'));
        for word in words {
            let is_input = self.occurrence.as_ref().is_some_and(|it| it.input(word).is_some());
            if (is_input || matches!(self.look_up(word), Some(Declared::Key(..))))
                && parameters.iter().all(|known| known.name != word)
            {
                parameters
                    .extend(self.type_of(word).map(|of| Parameter { name: word.to_owned(), of }));
            }
        }
        parameters
    }

    /// A routine that calls a method of an object, in every language.
    fn method(&self, call: &Invocation, given: &[Register]) -> Result<Routine> {
        let target = call.target.as_ref().unwrap_or(&call.name);
        let Some(class @ Type::Object(_)) = self.type_of(&target.text) else {
            return Err(self
                .error(
                    &target.span,
                    format!("`{}` is not an object, so it has no methods", target.text),
                )
                .hint("compare it with `==`, or declare it with a class, as in `User u`"));
        };
        let mut parameters = vec![Parameter { name: "object".to_owned(), of: class }];
        for (argument, register) in call.arguments.iter().zip(&given[1..]) {
            let named =
                if let Expr::Name(name) = &self.ast[*argument] { self.type_of(name) } else { None };
            let of = named.unwrap_or_else(|| self.info(*register).of.into());
            parameters.push(Parameter { name: format!("value{}", parameters.len()), of });
        }
        let code = Language::ALL.map(|language| {
            let (sigil, dot) = if language == Language::Perl { ("$", "->") } else { ("", ".") };
            let values: Vec<_> =
                parameters[1..].iter().map(|it| format!("{sigil}{}", it.name)).collect();
            let text = format!("{sigil}object{dot}{}({});", call.name.text, values.join(", "));
            Code { language: Some(language), text }
        });
        Ok(Routine { name: call.name.text.clone(), parameters, code: code.into() })
    }
}
