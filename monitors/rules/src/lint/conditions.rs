//! Tells whether a condition can hold, by trying a value from each stretch between the constants
//! that it compares with.

use std::collections::{BTreeMap, BTreeSet};

use simwatch_expr::{Operation, Word};
use simwatch_payloads::signals::SignalType;

use super::Possible;
use crate::form::{Branch, Op, Place, Register, row};

/// The most combinations of values that are tried on one condition.
const MAX_TRIALS: usize = 4096;

/// Something that a condition reads.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Unknown {
    State(Place),
    Other(Register),
}

impl Possible<'_> {
    pub(super) fn may_hold(&self, branch: &Branch) -> bool {
        let Some(truth) = branch.truth else { return true };
        let code = &self.form.code[branch.guard.clone()];
        let samples = self.samples(code, truth);
        let count = samples.values().fold(1_usize, |count, it| count.saturating_mul(it.len()));
        count > MAX_TRIALS
            || (0..count).any(|mut trial| {
                let chosen = samples.iter().map(|(unknown, values)| {
                    let value = values[trial % values.len()];
                    trial /= values.len();
                    (*unknown, value)
                });
                !self.spend(1 + code.len())
                    || self.evaluate(code, truth, chosen.collect()) != Some(false)
            })
    }

    fn unknown(&self, register: Register) -> Unknown {
        match self.form.registers[register as usize].producer.map(|at| &self.form.code[at]) {
            Some(Op::Load { place, .. }) => Unknown::State(*place),
            _ => Unknown::Other(register),
        }
    }

    /// The values to try for what `code` reads. Where a value goes into arithmetic a few samples
    /// prove nothing, so it gets none and stays unknown.
    fn samples(&self, code: &[Op], truth: Register) -> BTreeMap<Unknown, Vec<Word>> {
        let info = |register: Register| &self.form.registers[register as usize];
        let mut uses = vec![(truth, None)];
        for op in code {
            let Op::Compute { operation, operands: operands @ [a, b, _], .. } = *op else {
                continue;
            };
            match operation {
                Operation::CompareInts(_) | Operation::CompareFloats(_) => {
                    uses.extend([(a, info(b).constant), (b, info(a).constant)])
                }
                _ => uses.extend(operands.map(|operand| (operand, None))),
            }
        }
        let is_computed = |at: usize| matches!(self.form.code[at], Op::Compute { .. });
        uses.retain(|(it, _)| {
            info(*it).constant.is_none() && !info(*it).producer.is_some_and(is_computed)
        });
        let (mut samples, mut opaque) = (BTreeMap::<_, Vec<Word>>::new(), BTreeSet::new());
        for (register, bound) in uses {
            let unknown = self.unknown(register);
            match self.values_of(unknown).or_else(|| around(bound, info(register).of)) {
                Some(values) => samples.entry(unknown).or_default().extend(values),
                None => _ = opaque.insert(unknown),
            }
        }
        samples.retain(|unknown, values| {
            self.spend(values.len());
            values.sort_unstable_by_key(|value| value.int());
            values.dedup();
            !opaque.contains(unknown)
        });
        samples
    }

    /// All the values that a state can have, if it is only ever given constants.
    fn values_of(&self, unknown: Unknown) -> Option<Vec<Word>> {
        let Unknown::State(place) = unknown else { return None };
        let mut values = self.assigned.get(&place).cloned().unwrap_or(Some(Vec::new()))?;
        let initial = self.form.scopes[place.scope as usize].template[place.offset as usize];
        values.push(bytemuck::cast(initial));
        (place.offset != row::KEY).then_some(values)
    }

    fn evaluate(
        &self,
        code: &[Op],
        truth: Register,
        mut known: BTreeMap<Unknown, Word>,
    ) -> Option<bool> {
        let value = |known: &BTreeMap<Unknown, Word>, register: Register| {
            let info = &self.form.registers[register as usize];
            let value = info.constant.or_else(|| known.get(&self.unknown(register)).copied());
            value.unwrap_or(Word::missing(info.of))
        };
        for op in code {
            if let Op::Compute { to, operation, operands } = op {
                known.insert(
                    Unknown::Other(*to),
                    operation.apply(operands.map(|it| value(&known, it))),
                );
            }
        }
        value(&known, truth).bool()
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
