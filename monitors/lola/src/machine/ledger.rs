//! Keeps count of what the triggers found and of where a stream had no value.

use simwatch_expr::{Cause, FaultKind};
use simwatch_monitors::{Change, Finding, MonitorReport, Region, TriggerReport};
use simwatch_payloads::{Time, signals::SignalType};

use super::Machine;
use crate::form::{Firing, Form, Origin, Register, Role, line_of};

/// One stream's entries. Only a trigger has checks and findings.
#[derive(Default)]
pub(super) struct Ledger {
    pub(super) trigger: TriggerReport,
    pub(super) findings: Vec<Finding>,
    /// The last two steps with a check, and the last with a firing.
    checked: [u64; 2],
    fired: u64,
    /// The rows that were left undecided because an input had not begun.
    pub(super) early_rows: u64,
    pub(super) fault: Option<Fault>,
}

impl Ledger {
    #[inline]
    pub(super) fn check(&mut self, step: u64) {
        self.trigger.checks += 1;
        if self.checked[1] != step {
            self.checked = [self.checked[1], step];
        }
    }

    fn fire(&mut self, step: u64, time: Time, keeps_all: bool) {
        let goes_on = self.trigger.firings > 0 && self.fired >= self.checked[0];
        let TriggerReport { regions, region_count, firings, .. } = &mut self.trigger;
        let are_all_kept = regions.len() as u64 == *region_count;
        if !goes_on {
            *region_count += 1;
            if keeps_all || regions.len() < TriggerReport::KEPT {
                regions.push(Region { start: time, end: time, firings: 1 });
            }
        } else if let Some(region) = regions.last_mut().filter(|_| are_all_kept) {
            (region.end, region.firings) = (time, region.firings + 1);
        }
        *firings += 1;
        self.fired = step;
    }
}

/// The first time that a stream had no value.
pub(super) struct Fault {
    pub(super) time: Time,
    pub(super) reason: String,
    /// Whether it merely follows from the fault of another output.
    pub(super) is_inherited: bool,
    pub(super) count: u64,
}

impl Machine {
    #[inline(never)]
    pub(super) fn fire(&mut self, form: &Form, stream: usize, firing: &Firing) {
        let (time, keeps_all) = (self.time(form), self.options.keep_all_findings);
        self.ledgers[stream].fire(self.now.step, time, keeps_all);
        let is_kept = keeps_all || self.ledgers[stream].findings.len() < MonitorReport::KEPT;
        if !is_kept && self.news.is_none() {
            return;
        }
        self.execute(form, &firing.code);
        let mut finding =
            Finding { time, message: self.text(form, &firing.message), history: Vec::new() };
        if is_kept {
            let cite = |(name, register): &(String, Register)| Change {
                time,
                name: name.clone(),
                value: self.show(form, *register),
            };
            finding.history = firing.evidence.iter().map(cite).collect();
            self.ledgers[stream].findings.push(finding.clone());
        }
        self.news.iter_mut().for_each(|news| news.push(finding.clone()));
    }

    /// Notes that `stream` needed `register`, which has no value.
    #[cold]
    pub(super) fn fault(&mut self, form: &Form, stream: usize, register: Register) {
        if self.row < self.first_rows[stream] {
            self.ledgers[stream].early_rows += 1;
            return;
        }
        let time = self.time(form);
        let earlier = self.ledgers[stream].fault.take();
        let count = earlier.as_ref().map_or(0, |fault| fault.count) + 1;
        // A pass from the last row to the first meets the earliest fault last.
        let first = earlier.filter(|fault| fault.time <= time).unwrap_or_else(|| {
            let (reason, is_inherited) = self.explain(form, register);
            Fault { time, reason, is_inherited, count }
        });
        self.ledgers[stream].fault = Some(Fault { count, ..first });
    }

    /// Follows a missing value back to the term where it began.
    fn explain(&self, form: &Form, mut register: Register) -> (String, bool) {
        let is_missing = |register: Register| {
            self.registers[register].is_missing(form.terms[register].of.signal)
        };
        loop {
            let term = &form.terms[register];
            let absent = if term.of.signal == SignalType::Float {
                "is NaN or missing"
            } else {
                "has no value"
            };
            let complaint = match &term.origin {
                Origin::Computed(operation, operands) => {
                    let values = operands.map(|operand| self.registers[operand]);
                    match operation.cause(values, |operand| is_missing(operands[operand])) {
                        Cause::Operand(operand) => {
                            register = operands[operand];
                            continue;
                        }
                        Cause::Own(FaultKind::Undefined) => "is undefined (NaN)".to_owned(),
                        Cause::Own(FaultKind::Overflow) => format!("overflows {}", term.of),
                        Cause::Own(kind) => kind.to_string(),
                    }
                }
                Origin::Stream(stream) => {
                    let stream = &form.streams[*stream];
                    return (format!("`{}` {absent}", stream.name), stream.role != Role::Input);
                }
                Origin::Aggregate if term.of.signal == SignalType::Int => {
                    "overflows, or covers a missing value".to_owned()
                }
                Origin::Aggregate => "covers a value that is NaN or missing".to_owned(),
                Origin::Read(_) | Origin::Other => absent.to_owned(),
            };
            let line = line_of(&form.source, &term.span);
            let is_inherited = matches!(term.origin, Origin::Read(stream) if form.streams[stream].role != Role::Input);
            return (
                format!("`{}` on line {line} {complaint}", form.excerpt(&term.span)),
                is_inherited,
            );
        }
    }
}
