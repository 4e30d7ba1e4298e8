//! Resolves the names of a [`Tree`], checks its types, and turns it into a [`Form`].

mod automata;
mod effects;
mod expressions;
mod routines;
mod scopes;
mod statements;
mod triggers;

use std::{collections::BTreeMap, ops::Range};

use simwatch_diagnostics::{Diagnostic, Source};
use simwatch_expr::{Ast, Connective, Operation, Word};
use simwatch_payloads::signals::SignalType;

use self::{scopes::Declared, triggers::Occurrence};
use crate::{
    Result,
    form::{Branch, Cause, Form, Handler, Op, Place, Register, RegisterInfo, Requirement},
    syntax::{Invocation, MAX_NESTING, Name, Rule, Tree},
};

/// How large a script may become once each use of a name is written out.
const MAX_STEPS: usize = 1_000_000;

struct Lowering<'t> {
    source: &'t Source,
    ast: &'t Ast<Invocation>,
    tree: &'t Tree,
    form: Form,
    /// The states of each scope.
    declared: Vec<BTreeMap<&'t str, Declared>>,
    /// Where each automaton keeps its state.
    automata: Vec<Place>,
    /// The names that are being written out.
    expanding: Vec<String>,
    steps: usize,
    /// The scope, requirement and event of the rule at hand.
    scope: usize,
    requirement: usize,
    occurrence: Option<Occurrence>,
    may_ask: bool,
}

pub(crate) fn lower(
    name: &str,
    source: &Source,
    ast: &Ast<Invocation>,
    tree: &Tree,
) -> Result<Form> {
    let mut lowering = Lowering {
        source,
        ast,
        tree,
        form: Form::default(),
        declared: Vec::new(),
        automata: Vec::new(),
        expanding: Vec::new(),
        steps: 0,
        scope: 0,
        requirement: 0,
        occurrence: None,
        may_ask: false,
    };
    if tree.rules.is_empty() {
        return Err(Diagnostic::new("the script has no rules")
            .in_file(source.name())
            .hint(r"a rule is `name: event \ condition -> action;`"));
    }
    lowering.add_requirement(name, String::new());
    lowering.declare_scopes()?;
    lowering.declare_events();
    tree.rules.iter().enumerate().try_for_each(|(number, rule)| lowering.rule(number, rule))?;
    (0..tree.blocks.len()).try_for_each(|scope| lowering.lifetime(scope))?;
    lowering.declare_unused_routines()?;
    let mut form = lowering.form;
    effects::analyze(&mut form);
    if form.requirements[1..].iter().any(|it| it.is_listed && it.name.eq_ignore_ascii_case(name)) {
        form.requirements[0].name.push_str(".rules");
    }
    Ok(form)
}

impl Lowering<'_> {
    fn error(&self, span: &Range<usize>, message: impl std::fmt::Display) -> Diagnostic {
        Diagnostic::new(message).at(self.source, span.clone())
    }

    fn add_requirement(&mut self, name: &str, text: String) -> usize {
        let (name, alarms, actions) = (name.to_owned(), Vec::new(), Vec::new());
        self.form.requirements.push(Requirement { name, text, is_listed: false, alarms, actions });
        self.form.requirements.len() - 1
    }

    fn rule(&mut self, number: usize, rule: &Rule) -> Result<()> {
        let known = self.form.requirements[1..].iter().rposition(|it| it.name == rule.name);
        self.requirement =
            known.map_or_else(|| self.add_requirement(&rule.name, String::new()), |at| at + 1);
        self.scope = rule.block;
        for occurrence in self.occurrences(&rule.patterns)? {
            let (trigger, route) = (occurrence.trigger, self.route(&occurrence, false)?);
            self.allow_creation(trigger, route);
            let branch = self.branch(number, rule, occurrence)?;
            self.describe(rule, trigger, &branch);
            let automaton = rule.transition.map(|transition| transition.automaton);
            let handlers = &mut self.form.triggers[trigger].handlers;
            match handlers.iter_mut().rfind(|it| {
                let is_same_rule = it.branches[0].rule == Some(number);
                it.route == route
                    && (is_same_rule || automaton.is_some() && it.automaton == automaton)
            }) {
                Some(handler) => handler.branches.push(branch),
                None => handlers.push(Handler {
                    route,
                    requirement: self.requirement,
                    automaton,
                    branches: vec![branch],
                    unsettled: None,
                }),
            }
        }
        Ok(())
    }

    fn branch(&mut self, number: usize, rule: &Rule, occurrence: Occurrence) -> Result<Branch> {
        let start = self.form.code.len();
        let conditions: Vec<_> = occurrence.filters.iter().copied().chain(rule.condition).collect();
        self.may_ask = self.form.triggers[occurrence.trigger].cause == Cause::System;
        self.occurrence = Some(occurrence);
        let mut truth = rule.transition.and_then(|it| self.may_take(it, &rule.span));
        for condition in conditions {
            let next = self.truth(condition)?;
            truth = Some(self.join(Connective::And, truth, next));
        }
        let guard = start..self.form.code.len();
        self.may_ask = false;
        self.statements(&rule.action)?;
        rule.transition.map(|transition| self.enter(transition, &rule.span)).transpose()?;
        Ok(Branch { rule: Some(number), action: guard.end..self.form.code.len(), guard, truth })
    }

    /// Adds what the report says of a rule to its requirement.
    fn describe(&mut self, rule: &Rule, trigger: usize, branch: &Branch) {
        let requirement = &mut self.form.requirements[self.requirement];
        let mut speaks = rule.transition.is_some();
        for op in &self.form.code[branch.action.clone()] {
            speaks |= matches!(op, Op::Say { .. } | Op::Act { .. });
            if let Op::Act { action, .. } = op
                && !requirement.actions.contains(action)
            {
                requirement.actions.push(*action);
            }
        }
        let alarm = self.form.alarms.iter().position(|alarm| alarm.trigger == trigger);
        requirement.alarms.extend(alarm.filter(|alarm| !requirement.alarms.contains(alarm)));
        if speaks && !std::mem::replace(&mut requirement.is_listed, true) {
            let words = self.source.text()[rule.span.clone()].split_whitespace();
            requirement.text = match rule.transition {
                Some(_) => "never reaches a bad state".to_owned(),
                None => words.collect::<Vec<_>>().join(" "),
            };
        }
    }

    /// The `from` and `until` of a block.
    fn lifetime(&mut self, scope: usize) -> Result<()> {
        let block = &self.tree.blocks[scope];
        self.scope = scope;
        for occurrence in self.occurrences(&block.from)? {
            if !occurrence.filters.is_empty() {
                return Err(self
                    .error(&occurrence.span, "an event with a filter cannot follow `from`")
                    .hint("name the event that it filters, and `end` the instance in a rule"));
            }
            let route = self.route(&occurrence, true)?;
            self.allow_creation(occurrence.trigger, route);
        }
        for occurrence in self.occurrences(&block.until)? {
            let (trigger, route) = (occurrence.trigger, self.route(&occurrence, false)?);
            let rule = Rule {
                name: String::new(),
                span: occurrence.span.clone(),
                block: scope,
                patterns: Vec::new(),
                condition: None,
                action: Vec::new(),
                transition: None,
            };
            let Branch { guard, truth, .. } = self.branch(0, &rule, occurrence)?;
            self.form.code.push(Op::End);
            let action = guard.end..guard.end + 1;
            let branches = vec![Branch { rule: None, guard, truth, action }];
            let handler =
                Handler { route, requirement: 0, automaton: None, branches, unsettled: None };
            self.form.triggers[trigger].handlers.push(handler);
        }
        Ok(())
    }

    /// Writes out the named condition, action or event `name`.
    fn expand<T>(
        &mut self,
        kind: &str,
        name: &Name,
        write: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let title = format!("the {kind} `{}`", name.text);
        self.steps += 1;
        if self.expanding.contains(&title) {
            let error = self.error(&name.span, format!("{title} is defined by itself"));
            return Err(error.hint("break the circle"));
        } else if self.expanding.len() == MAX_NESTING
            || self.steps + self.form.code.len() > MAX_STEPS
        {
            return Err(self
                .error(&name.span, "the script is too large once its names are written out")
                .hint(format!(
                    "names may nest {MAX_NESTING} deep, and make up to {MAX_STEPS} steps"
                )));
        }
        self.expanding.push(title);
        let result = write(self);
        self.expanding.pop();
        result
    }

    fn register(&mut self, of: SignalType, span: &Range<usize>) -> Register {
        let info = RegisterInfo { of, constant: None, span: span.clone(), producer: None };
        self.form.registers.push(info);
        self.form.registers.len() as Register - 1
    }

    fn constant(&mut self, value: Word, of: SignalType, span: &Range<usize>) -> Register {
        let register = self.register(of, span);
        self.form.registers[register as usize].constant = Some(value);
        register
    }

    /// Adds the operation that `op` makes for a new register.
    fn produce(
        &mut self,
        of: SignalType,
        span: &Range<usize>,
        op: impl FnOnce(Register) -> Op,
    ) -> Register {
        let register = self.register(of, span);
        self.form.registers[register as usize].producer = Some(self.form.code.len());
        self.form.code.push(op(register));
        register
    }

    fn compute(&mut self, operation: Operation, [a, b]: [Register; 2], of: SignalType) -> Register {
        let span = self.info(b).span.clone();
        self.produce(of, &span, |to| Op::Compute { to, operation, operands: [a, b, a] })
    }

    fn join(
        &mut self,
        connective: Connective,
        first: Option<Register>,
        next: Register,
    ) -> Register {
        let operation = Operation::Connective(connective);
        first.map_or(next, |first| self.compute(operation, [first, next], SignalType::Bool))
    }

    fn info(&self, register: Register) -> &RegisterInfo {
        &self.form.registers[register as usize]
    }
}
