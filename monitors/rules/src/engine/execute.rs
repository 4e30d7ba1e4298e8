//! Runs one rule on one instance.

use std::{fmt::Write, ops::Range};

use simwatch_expr::Word;
use simwatch_monitors::MonitorReport;
use simwatch_payloads::{Time, signals::SignalType};

use super::{Answers, Argument, Call, Machine, rows::Slot, timers};
use crate::{
    form::{Cause, Form, Handler, Op, Part, Place, Register, Trigger, row},
    script::Compiled,
};

/// The rule that is running.
#[derive(Clone, Copy)]
pub(super) struct Turn<'a> {
    pub(super) requirement: usize,
    pub(super) scope: usize,
    pub(super) slot: Slot,
    pub(super) answers: Option<&'a Answers>,
}

impl Machine {
    #[inline]
    pub(super) fn run(
        &mut self,
        script: &Compiled,
        trigger: &Trigger,
        handler: &Handler,
        slot: Slot,
        answers: Option<&Answers>,
    ) {
        let (scope, requirement) = (trigger.routes[handler.route].scope, handler.requirement);
        let turn = Turn { requirement, scope, slot, answers };
        self.enter(&script.form, turn);
        // A deadline was put to the test when it was set.
        self.state.ledger.accounts[requirement].checks +=
            u64::from(!matches!(trigger.cause, Cause::Alarm { .. }));
        for (at, branch) in handler.branches.iter().enumerate() {
            if let Some(truth) = branch.truth {
                self.execute(script, branch.guard.clone(), &turn);
                match self.registers[truth as usize].bool() {
                    Some(true) => {}
                    Some(false) => continue,
                    None => {
                        let skipped = handler.branches[at..].iter().map(|it| it.action.clone());
                        return self.doubt_choice(script, truth, requirement, skipped);
                    }
                }
            }
            return self.execute(script, branch.action.clone(), &turn);
        }
    }

    #[inline]
    pub(super) fn enter(&mut self, form: &Form, turn: Turn<'_>) {
        let mut slot = turn.slot;
        for depth in (1..=form.scopes[turn.scope].depth).rev() {
            self.frame[depth] = slot;
            slot = self.state.instances.parent(slot);
        }
    }

    #[inline]
    fn address(&self, place: Place) -> (Slot, u32) {
        (self.frame[place.depth as usize], place.offset)
    }

    #[inline]
    pub(super) fn execute(&mut self, script: &Compiled, code: Range<usize>, turn: &Turn<'_>) {
        let (form, mut next) = (&script.form, code.start);
        while next < code.end {
            next += 1;
            match form.code[next - 1] {
                Op::Load { to, place } => {
                    self.registers[to as usize] =
                        bytemuck::cast(self.state.instances.rows[self.address(place)]);
                }
                Op::Compute { to, operation, operands: [a, b, c] } => {
                    let registers = &mut self.registers;
                    registers[to as usize] = operation.apply([
                        registers[a as usize],
                        registers[b as usize],
                        registers[c as usize],
                    ]);
                }
                Op::Store { from, place, of } => {
                    let (word, at) = (self.registers[from as usize], self.address(place));
                    let old =
                        std::mem::replace(&mut self.state.instances.rows[at], bytemuck::cast(word));
                    if of == SignalType::Text {
                        self.state.texts.retain(word);
                        self.state.texts.release(bytemuck::cast(old));
                    }
                    if word.is_missing(of) {
                        self.doubt_value(script, from, Some(turn.requirement));
                    }
                }
                Op::Unless { condition, otherwise, end } => {
                    match self.registers[condition as usize].bool() {
                        Some(true) => {}
                        Some(false) => next = otherwise,
                        None => {
                            self.doubt_choice(
                                script,
                                condition,
                                turn.requirement,
                                std::iter::once(next..end),
                            );
                            next = end;
                        }
                    }
                }
                Op::Jump(to) => next = to,
                Op::Clock { clock, verb } => {
                    let (slot, state) = (self.address(form.clocks[clock].place).0, &mut self.state);
                    state.timers.operate(
                        form,
                        &mut state.instances.rows,
                        (clock, slot),
                        verb,
                        state.now,
                    );
                }
                ref other => self.execute_rare(script, other, turn),
            }
        }
    }

    #[inline(never)]
    fn execute_rare(&mut self, script: &Compiled, op: &Op, turn: &Turn<'_>) {
        let (form, now) = (&script.form, self.state.now);
        let seconds = |nanos| Word::from(Time::nanos(nanos).as_secs_f64());
        match op {
            Op::Now { to } => self.registers[*to as usize] = seconds(now),
            Op::Elapsed { to, clock } => {
                let clock = self.address(form.clocks[*clock].place);
                self.registers[*to as usize] =
                    seconds(timers::elapsed(&self.state.instances.rows, clock, now));
            }
            Op::Ask { to, condition, arguments } => {
                let question = self.call(form, *condition, arguments, turn).ok();
                let answer = turn.answers.zip(question).and_then(|(answers, it)| answers.get(&it));
                self.registers[*to as usize] = answer.flatten().into();
            }
            Op::Say { is_warning, parts } => self.say(turn.requirement, *is_warning, |machine| {
                let mut text = String::new();
                for part in parts {
                    match part {
                        Part::Literal(literal) => text.push_str(literal),
                        Part::Value(register) => match machine.argument_in(form, *register) {
                            Some(value) => _ = write!(text, "{value}"),
                            None => text.push('?'),
                        },
                    }
                }
                text
            }),
            Op::Send { trigger, arguments } => self.send(form, *trigger, arguments),
            Op::Act { action, arguments } => match self.call(form, *action, arguments, turn) {
                Ok(call) => self.act(form, call, turn.requirement),
                Err(missing) => self.doubt_value(script, missing, Some(turn.requirement)),
            },
            Op::End => self.mark_ending(turn.scope, turn.slot),
            _ => unreachable!("`execute` runs the others"),
        }
    }

    /// Counts a warning or a message, and puts it into words only if they are wanted.
    fn say(&mut self, requirement: usize, is_warning: bool, words: impl FnOnce(&Self) -> String) {
        let account = &self.state.ledger.accounts[requirement];
        let said = if is_warning { account.warnings.count } else { account.messages.count };
        let is_kept = self.options.keep_all_findings || said < MonitorReport::KEPT as u64;
        let is_queued = is_warning && self.options.queue_findings;
        let text = if is_kept || is_queued { words(self) } else { String::new() };
        let (now, ledger) = (self.state.now, &mut self.state.ledger);
        let account = &mut ledger.accounts[requirement];
        let sayings = if is_warning { &mut account.warnings } else { &mut account.messages };
        sayings.count += 1;
        sayings.kept.extend(is_kept.then(|| (now, text.clone())));
        ledger.news.extend(is_queued.then_some((requirement, now, text)));
    }

    fn act(&mut self, form: &Form, call: Call, requirement: usize) {
        let listed =
            form.requirements[requirement].actions.iter().position(|it| *it == call.number);
        listed.into_iter().for_each(|at| self.state.ledger.accounts[requirement].actions[at] += 1);
        self.say(requirement, false, |_| {
            let arguments: Vec<_> = call.arguments.iter().map(Argument::to_string).collect();
            format!("calls for {}({})", form.actions[call.number].name, arguments.join(", "))
        });
        self.state.ledger.actions.extend(self.options.queue_actions.then_some(call));
    }

    /// The error is an argument that has no value.
    pub(super) fn call(
        &self,
        form: &Form,
        number: usize,
        arguments: &[Register],
        turn: &Turn<'_>,
    ) -> Result<Call, Register> {
        let arguments = arguments.iter().map(|it| self.argument_in(form, *it).ok_or(*it));
        Ok(Call {
            number,
            arguments: arguments.collect::<Result<_, _>>()?,
            time: Time::nanos(self.state.now),
            origin: self.state.instances.rows[(turn.slot, row::ORIGIN)],
        })
    }

    fn argument_in(&self, form: &Form, register: Register) -> Option<Argument> {
        self.state
            .texts
            .argument(self.registers[register as usize], form.registers[register as usize].of)
    }
}
