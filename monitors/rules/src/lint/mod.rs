//! Finds the rules that can never fire.
//!
//! It assumes that nothing happens, and then adds what the rules that can fire make possible, until
//! nothing changes. In doubt a rule can fire.

mod conditions;

use std::{
    cell::Cell,
    collections::{BTreeMap, BTreeSet},
};

use simwatch_diagnostics::{Diagnostic, Source};
use simwatch_expr::Word;

use crate::{
    form::{Branch, Cause, Form, Handler, Op, Place, Trigger, Verb},
    syntax::{Role, Rule, Tree},
};

/// After this many steps, which is about a second, it gives up and finds nothing.
const MAX_WORK: usize = 10_000_000;

struct Possible<'f> {
    form: &'f Form,
    scopes: BTreeSet<usize>,
    started_clocks: BTreeSet<usize>,
    sent: BTreeSet<usize>,
    /// The constants assigned to each state, or `None` if it may be anything.
    assigned: BTreeMap<Place, Option<Vec<Word>>>,
    /// By the start of their action.
    branches: BTreeSet<(usize, Option<usize>)>,
    work: Cell<usize>,
}

pub(crate) fn dead_rules(source: &Source, tree: &Tree, form: &Form) -> Vec<Diagnostic> {
    let (started_clocks, sent, assigned, branches, work) = Default::default();
    let mut possible =
        Possible { form, scopes: [0].into(), started_clocks, sent, assigned, branches, work };
    let mut reasons = BTreeMap::new();
    let mut progress = (0, 0);
    while std::mem::replace(&mut progress, (possible.scopes.len(), possible.branches.len()))
        != progress
    {
        for (number, trigger) in form.triggers.iter().enumerate() {
            possible.follow(number, trigger, tree, &mut reasons);
        }
        if possible.work.get() > MAX_WORK {
            return Vec::new();
        }
    }
    let alive: BTreeSet<usize> = possible.branches.iter().filter_map(|branch| branch.1).collect();
    let dead = reasons.into_iter().filter(|(rule, _)| !alive.contains(rule));
    dead.map(|(rule, reason)| {
        let Rule { name, span, transition, .. } = &tree.rules[rule];
        let kind = if transition.is_some() { "a transition of" } else { "the rule" };
        Diagnostic::new(format!("{kind} `{name}` can never fire: {reason}"))
            .at(source, span.clone())
    })
    .collect()
}

impl Possible<'_> {
    fn follow(
        &mut self,
        number: usize,
        trigger: &Trigger,
        tree: &Tree,
        reasons: &mut BTreeMap<usize, String>,
    ) {
        let silence = self.silence(number, trigger);
        for step in
            trigger.routes.iter().flat_map(|route| &route.steps).filter(|_| silence.is_none())
        {
            if step.creates && self.scopes.contains(&self.form.scopes[step.scope].parent) {
                self.scopes.insert(step.scope);
            }
        }
        for handler in &trigger.handlers {
            for (at, branch) in handler.branches.iter().enumerate() {
                if !self.spend(1) || self.branches.contains(&(branch.action.start, branch.rule)) {
                    continue;
                }
                let obstacle = match self.scopes.contains(&trigger.routes[handler.route].scope) {
                    true => silence.clone().or_else(|| self.obstacle(handler, at, tree)),
                    false => Some("no event names all the keys of its block".to_owned()),
                };
                match obstacle {
                    Some(reason) => reasons.extend(branch.rule.map(|rule| (rule, reason))),
                    None => self.fire(branch),
                }
            }
        }
    }

    /// Whether the work is still within its limit.
    fn spend(&self, steps: usize) -> bool {
        self.work.update(|work| work + steps);
        self.work.get() <= MAX_WORK
    }

    /// Why a trigger never happens.
    fn silence(&self, number: usize, trigger: &Trigger) -> Option<String> {
        let name = &trigger.name;
        match trigger.cause {
            Cause::Alarm { clock } if !self.form.clocks[clock].starts => {
                (!self.started_clocks.contains(&clock)).then(|| format!("nothing resets `{name}`"))
            }
            Cause::Channel => {
                (!self.sent.contains(&number)).then(|| format!("nothing sends on `{name}`"))
            }
            Cause::Ended if trigger.anchor == 0 => Some("only instances of a block end".to_owned()),
            _ => None,
        }
    }

    fn obstacle(&self, handler: &Handler, at: usize, tree: &Tree) -> Option<String> {
        let branch = &handler.branches[at];
        let from = |branch: &Branch| tree.rules[branch.rule?].transition?.from;
        let is_plain = |branch: &&Branch| {
            branch.guard.len() <= 2
                && branch.rule.is_some_and(|it| tree.rules[it].condition.is_none())
        };
        self.spend(at / 16);
        let mut earlier = handler.branches[..at].iter().filter(is_plain);
        if from(branch).is_some() && earlier.any(|it| from(it) == from(branch)) {
            return Some("an earlier transition always takes its event".to_owned());
        }
        (!self.may_hold(branch)).then(|| match (from(branch), handler.automaton) {
            (Some(from), Some(automaton)) if is_plain(&branch) => {
                let (state, role, _) = &tree.automata[automaton].states[from];
                match role {
                    Role::Accepting => {
                        format!("`{}` accepts, and is never left", state.text)
                    }
                    _ => format!("`{}` is never reached", state.text),
                }
            }
            (Some(_), _) => "its condition never holds in that state".to_owned(),
            _ => "its condition never holds".to_owned(),
        })
    }

    fn fire(&mut self, branch: &Branch) {
        self.branches.insert((branch.action.start, branch.rule));
        for op in &self.form.code[branch.action.clone()] {
            match op {
                Op::Store { from, place, .. } => {
                    let values = self.assigned.entry(*place).or_insert(Some(Vec::new()));
                    match (values.as_mut(), self.form.registers[*from as usize].constant) {
                        (Some(values), Some(value)) if values.contains(&value) => {}
                        (Some(values), Some(value)) => values.push(value),
                        _ => *values = None,
                    }
                }
                Op::Clock { clock, verb: Verb::Reset } => _ = self.started_clocks.insert(*clock),
                Op::Send { trigger, .. } => _ = self.sent.insert(*trigger),
                _ => {}
            }
        }
    }
}
