//! What makes a rule a transition: a test of the automaton's state, and a move to the next.

use std::ops::Range;

use simwatch_expr::{Comparison, Connective, Operation};
use simwatch_payloads::signals::SignalType::{Bool, Int};

use super::{Declared, Lowering};
use crate::{
    Result,
    form::{Op, Part, Register},
    syntax::{Role, Transition},
};

impl Lowering<'_> {
    /// Whether the automaton is where `transition` starts. It never leaves an accepting state.
    pub(super) fn may_take(
        &mut self,
        transition: Transition,
        span: &Range<usize>,
    ) -> Option<Register> {
        let from = transition.from?;
        Some(match self.tree.automata[transition.automaton].states[from].1 {
            Role::Accepting => self.constant(Some(false).into(), Bool, span),
            _ => self.is_in(transition.automaton, from, span),
        })
    }

    fn is_in(&mut self, automaton: usize, state: usize, span: &Range<usize>) -> Register {
        let place = self.automata[automaton];
        let current = self.produce(Int, span, |to| Op::Load { to, place });
        let state = self.constant(Some(state as i64).into(), Int, span);
        self.compute(Operation::CompareInts(Comparison::Equal), [current, state], Bool)
    }

    pub(super) fn enter(&mut self, transition: Transition, span: &Range<usize>) -> Result<()> {
        let automaton = &self.tree.automata[transition.automaton];
        let (name, role, entry) = &automaton.states[transition.to];
        let from = self.constant(Some(transition.to as i64).into(), Int, span);
        self.form.code.push(Op::Store {
            from,
            place: self.automata[transition.automaton],
            of: Int,
        });
        if let (Role::Bad, Some(from), Some(occurrence)) = (role, transition.from, &self.occurrence)
        {
            let (from, event) =
                (&automaton.states[from].0, &self.form.triggers[occurrence.trigger]);
            let text =
                format!("bad state `{}` after `{}` in `{}`", name.text, event.name, from.text);
            let mut parts = vec![Part::Literal(text)];
            self.add_keys(&mut parts, span);
            self.form.code.push(Op::Say { is_warning: true, parts: parts.into() });
        }
        self.statements(entry)?;
        if *role == Role::Accepting && self.has_only_automata() {
            let is_done = self.all_accept(span);
            let end = |it: &mut Self| {
                it.form.code.push(Op::End);
                Ok(())
            };
            self.choose(is_done, end, &[])?;
        }
        Ok(())
    }

    fn has_only_automata(&self) -> bool {
        let mut rules = self.tree.rules.iter().filter(|rule| rule.block == self.scope);
        self.scope != 0
            && self.form.scopes[self.scope].children.is_empty()
            && rules.all(|rule| rule.transition.is_some())
    }

    /// Whether each automaton of the scope at hand is in an accepting state.
    fn all_accept(&mut self, span: &Range<usize>) -> Register {
        let (scope, mut all) = (self.scope, self.constant(Some(true).into(), Bool, span));
        for (number, automaton) in
            self.tree.automata.iter().enumerate().filter(|it| it.1.block == scope)
        {
            let mut any = self.constant(Some(false).into(), Bool, span);
            for (state, _) in
                automaton.states.iter().enumerate().filter(|it| it.1.1 == Role::Accepting)
            {
                let is_in = self.is_in(number, state, span);
                any = self.join(Connective::Or, Some(any), is_in);
            }
            all = self.join(Connective::And, Some(all), any);
        }
        all
    }

    /// Adds `, user = u1` to a message for each key of the instance.
    pub(super) fn add_keys(&mut self, parts: &mut Vec<Part>, span: &Range<usize>) {
        for scope in self.outwards().collect::<Vec<_>>().into_iter().rev() {
            if let Some(key) = &self.tree.blocks[scope].key
                && let Some(&Declared::Key(place, _)) = self.declared[scope].get(&*key.name)
            {
                let value = self.produce(key.of.signal_type(), span, |to| Op::Load { to, place });
                parts.extend([Part::Literal(format!(", {} = ", key.name)), Part::Value(value)]);
            }
        }
    }
}
