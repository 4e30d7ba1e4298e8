//! Records why a requirement could not be decided, so that it never passes.

use std::ops::Range;

use simwatch_expr::{Cause, FaultKind};
use simwatch_payloads::Time;

use super::Machine;
use crate::{
    form::{Op, Register},
    script::Compiled,
};

impl Machine {
    #[cold]
    pub(super) fn doubt_all(&mut self, why: impl FnOnce() -> String) {
        let (now, ledger) = (Time::nanos(self.state.now), &mut self.state.ledger);

        ledger.doubt.get_or_insert_with(|| format!("at {now:.3} {}", why()));
    }

    /// `condition` has no value, and so the code `skipped` did not run.
    #[cold]
    pub(super) fn doubt_choice(
        &mut self,
        script: &Compiled,
        condition: Register,
        requirement: usize,
        skipped: impl Iterator<Item = Range<usize>>,
    ) {
        self.doubt_value(script, condition, Some(requirement));
        if skipped.flat_map(|code| &script.form.code[code]).any(Op::changes_state) {
            self.doubt_value(script, condition, None);
        }
    }

    /// `register` has no value, which matters to one requirement or else to all.
    #[cold]
    pub(super) fn doubt_value(
        &mut self,
        script: &Compiled,
        register: Register,
        requirement: Option<usize>,
    ) {
        let owner =
            requirement.map(|it| if script.form.requirements[it].is_listed { it } else { 0 });
        let ledger = &self.state.ledger;
        let is_first = owner.map_or(&ledger.doubt, |it| &ledger.accounts[it].doubt).is_none();
        let why = is_first.then(|| self.explain(script, register));
        let ledger = &mut self.state.ledger;

        owner.into_iter().for_each(|it| ledger.accounts[it].undecided += 1);
        let doubt = owner.map_or(&mut ledger.doubt, |it| &mut ledger.accounts[it].doubt);
        *doubt = doubt.take().or(why);
    }

    /// Follows a missing value back to where it began.
    fn explain(&self, script: &Compiled, mut register: Register) -> String {
        let info = |register: Register| &script.form.registers[register as usize];
        let is_missing = |it: Register| self.registers[it as usize].is_missing(info(it).of);
        let fault = loop {
            match info(register).producer.map(|at| &script.form.code[at]) {
                Some(Op::Compute { operation, operands, .. }) => {
                    let values = operands.map(|it| self.registers[it as usize]);
                    match operation.cause(values, |at| is_missing(operands[at])) {
                        Cause::Operand(at) => register = operands[at],
                        Cause::Own(fault) => break fault.to_string(),
                    }
                }
                Some(Op::Ask { .. }) => break "was not answered".to_owned(),
                _ => break FaultKind::Missing.to_string(),
            }
        };
        let now = Time::nanos(self.state.now);
        for trigger in &script.form.triggers {
            if let Some(input) = trigger.inputs.iter().find(|input| input.register == register) {
                return format!(
                    "at {now:.3} the `{}` of `{}` {fault}",
                    input.parameter.name, trigger.name
                );
            }
        }
        let (text, span) = (script.source.text(), info(register).span.clone());
        let line = text[..span.start].matches('\n').count() + 1;
        format!("at {now:.3} `{}` {fault}, on line {line} of the script", &text[span])
    }
}
