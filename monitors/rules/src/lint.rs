//! Finds the rules that can never fire.
//!
//! It assumes that nothing happens, and then adds what the rules that can fire make possible, until
//! nothing changes. In doubt a rule can fire.

use std::collections::{BTreeMap, BTreeSet};

use simwatch_diagnostics::{Diagnostic, Source};
use simwatch_expr::{Operation, Word};
use simwatch_payloads::signals::SignalType;

use crate::{
    form::{Branch, Cause, Form, Handler, Op, Place, Register, Trigger, Verb, row},
    syntax::{Rule, Tree},
};

/// The most combinations of values that are tried on one condition.
const MAX_TRIALS: usize = 4096;

struct Possible<'f> {
    form: &'f Form,
    scopes: BTreeSet<usize>,
    started_clocks: BTreeSet<usize>,
    sent: BTreeSet<usize>,
    /// The constants assigned to each state, or `None` if it may be anything.
    assigned: BTreeMap<Place, Option<Vec<Word>>>,
    /// By the start of their action.
    branches: BTreeSet<(usize, Option<usize>)>,
}

/// Something that a condition reads.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Unknown {
    State(Place),
    Other(Register),
}

pub(crate) fn dead_rules(source: &Source, tree: &Tree, form: &Form) -> Vec<Diagnostic> {
    let (started_clocks, sent, assigned, branches) = Default::default();
    let mut possible =
        Possible { form, scopes: [0].into(), started_clocks, sent, assigned, branches };
    let mut reasons = BTreeMap::new();
    let mut progress = (0, 0);
    while std::mem::replace(&mut progress, (possible.scopes.len(), possible.branches.len()))
        != progress
    {
        for (number, trigger) in form.triggers.iter().enumerate() {
            possible.follow(number, trigger, tree, &mut reasons);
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
                if self.branches.contains(&(branch.action.start, branch.rule)) {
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
        let mut earlier = handler.branches[..at].iter().filter(is_plain);
        if from(branch).is_some() && earlier.any(|it| from(it) == from(branch)) {
            return Some("an earlier transition always takes its event".to_owned());
        }
        (!self.may_hold(branch)).then(|| match (from(branch), handler.automaton) {
            (Some(from), Some(automaton)) if is_plain(&branch) => {
                let (state, role, _) = &tree.automata[automaton].states[from];
                match role {
                    crate::syntax::Role::Accepting => {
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

    /// All the values that a state can have, if they are few.
    fn values_of(&self, unknown: Unknown) -> Option<Vec<Word>> {
        let Unknown::State(place) = unknown else { return None };
        let mut values = self.assigned.get(&place).cloned().unwrap_or(Some(Vec::new()))?;
        let initial = self.form.scopes[place.scope as usize].template[place.offset as usize];
        values.push(bytemuck::cast(initial));
        (place.offset != row::KEY).then_some(values)
    }

    /// Tries the guard on one value from each stretch between the constants that it compares with.
    fn may_hold(&self, branch: &Branch) -> bool {
        let Some(truth) = branch.truth else { return true };
        let (code, registers) = (&self.form.code[branch.guard.clone()], &self.form.registers);
        let constant = |register: Register| registers[register as usize].constant;
        let unknown = |register: Register| match registers[register as usize]
            .producer
            .map(|at| &self.form.code[at])
        {
            Some(Op::Load { place, .. }) => Some(Unknown::State(*place)),
            Some(Op::Compute { .. }) => None,
            _ => constant(register).is_none().then_some(Unknown::Other(register)),
        };
        let mut trials = BTreeMap::<Unknown, Vec<Word>>::new();
        // Where a value goes into arithmetic, a few samples prove nothing, and it stays unknown.
        let mut opaque = BTreeSet::new();
        let mut sample = |register: Register, bound: Option<Word>| {
            let Some(unknown) = unknown(register) else { return };
            let values = trials.entry(unknown).or_default();
            let samples =
                self.values_of(unknown).or_else(|| around(bound, registers[register as usize].of));
            match samples {
                Some(samples) if self.values_of(unknown).is_some() => *values = samples,
                Some(samples) => samples
                    .into_iter()
                    .for_each(|it| values.extend((!values.contains(&it)).then_some(it))),
                None => _ = opaque.insert(unknown),
            }
        };
        sample(truth, None);
        for op in code {
            match *op {
                Op::Compute {
                    operation: Operation::CompareInts(_) | Operation::CompareFloats(_),
                    operands: [a, b, _],
                    ..
                } => {
                    sample(a, constant(b));
                    sample(b, constant(a));
                }
                Op::Compute { operands, .. } => {
                    operands.into_iter().for_each(|it| sample(it, None))
                }
                _ => {}
            }
        }
        trials.retain(|unknown, _| !opaque.contains(unknown));
        let count =
            trials.values().fold(1_usize, |count, values| count.saturating_mul(values.len()));
        count > MAX_TRIALS
            || (0..count).any(|mut trial| {
                let mut chosen = BTreeMap::new();
                for (unknown, values) in &trials {
                    chosen.insert(*unknown, values[trial % values.len()]);
                    trial /= values.len();
                }
                let mut computed = BTreeMap::new();
                let value = |computed: &BTreeMap<Register, Word>, register: Register| {
                    let given = unknown(register).and_then(|it| chosen.get(&it));
                    let known = given.or(computed.get(&register)).copied().or(constant(register));
                    known.unwrap_or(Word::missing(registers[register as usize].of))
                };
                for op in code {
                    if let Op::Compute { to, operation, operands } = op {
                        computed
                            .insert(*to, operation.apply(operands.map(|it| value(&computed, it))));
                    }
                }
                value(&computed, truth).bool() != Some(false)
            })
    }
}

/// Values below, at and above `bound`.
fn around(bound: Option<Word>, of: SignalType) -> Option<Vec<Word>> {
    Some(match of {
        SignalType::Bool => vec![Some(false).into(), Some(true).into()],
        SignalType::Float => {
            let bound = bound?.float();
            [bound.next_down(), bound, bound.next_up()].map(Word::from).into()
        }
        SignalType::Int | SignalType::Text => {
            let bound = bound?.int()?;
            [-1, 0, 1].map(|step| Word::from(bound.checked_add(step))).into()
        }
    })
}
