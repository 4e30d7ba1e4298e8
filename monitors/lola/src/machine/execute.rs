//! What each instruction does.

use simwatch_expr::Word;
use simwatch_payloads::signals::SignalType;

use super::Machine;
use crate::{
    form::{Access, Code, Form, Instruction, OverInstances, Piece, Read, Register},
    window::{Moment, Sample},
};

/// As a slot: there is no instance with that key.
const NO_INSTANCE: i64 = -1;

impl Machine {
    #[inline(always)]
    pub(super) fn execute(&mut self, form: &Form, code: &Code) {
        for instruction in &code.instructions {
            match instruction {
                Instruction::Compute { operation, operands: [a, b, c], result } => {
                    let registers = &mut self.registers[..];
                    registers[*result] =
                        operation.apply([registers[*a], registers[*b], registers[*c]]);
                }
                Instruction::Read(read) => self.registers[read.result] = self.read(form, read),
                other => self.execute_rare(form, other),
            }
        }
    }

    #[inline(never)]
    fn execute_rare(&mut self, form: &Form, instruction: &Instruction) {
        let (result, value) = match instruction {
            Instruction::Compute { .. } | Instruction::Read(_) => return,
            Instruction::Position { result } => (result, Some(self.row).into()),
            Instruction::Find { stream, key, result } => {
                let slot = self.load_key(form, key).is_ok().then(|| {
                    self.streams[*stream].find(&self.key).map_or(NO_INSTANCE, |slot| slot as i64)
                });
                (result, slot.into())
            }
            Instruction::OverInstances(over) => (&over.result, self.over_instances(form, over)),
            Instruction::Format { pieces, result } => {
                let text = self.text(form, pieces);
                (result, Some(i64::from(self.labels.number(&text))).into())
            }
            Instruction::Matches { text, pattern, result } => {
                let text =
                    self.registers[*text].int().and_then(|label| self.labels.text(label as u32));
                (result, text.map(|text| pattern.is_match(text)).into())
            }
        };
        self.registers[*result] = value;
    }

    /// Puts the values of `parts` into [`Machine::key`], or names the one that has none.
    #[inline]
    pub(super) fn load_key(&mut self, form: &Form, parts: &[Register]) -> Result<(), Register> {
        self.key.clear();
        for part in parts {
            let (word, of) = (self.registers[*part], form.terms[*part].of.signal);
            if word.is_missing(of) {
                return Err(*part);
            }
            // Adding zero turns -0 into 0, which is the same key.
            self.key.push(if of == SignalType::Float { (word.float() + 0.0).into() } else { word });
        }
        Ok(())
    }

    pub(super) fn text(&self, form: &Form, pieces: &[Piece]) -> String {
        let mut text = String::new();
        for piece in pieces {
            match piece {
                Piece::Text(part) => text += part,
                Piece::Value(register) => text += &self.show(form, *register),
            }
        }
        text
    }

    pub(super) fn show(&self, form: &Form, register: Register) -> String {
        form.terms[register].of.show(self.registers[register], &self.labels)
    }

    #[inline(always)]
    fn read(&mut self, form: &Form, read: &Read) -> Word {
        let Some(slot) = self.registers[read.slot].int() else {
            return form.terms[read.result].initial;
        };
        let stream = &form.streams[read.stream];
        let instance = self.streams[read.stream].slots.get(slot as usize);
        let is_fresh = instance.is_some_and(|instance| instance.last_step == self.now.step);
        let back = |count: usize| instance?.history.back(count * stream.fields.len() - read.field);
        let value = match read.access {
            Access::Latest => back(1),
            Access::Back(count) => back(count + usize::from(is_fresh)),
            Access::Fresh => back(1).filter(|_| is_fresh),
            Access::IsFresh => Some(Some(is_fresh).into()),
            Access::Row(offset) => {
                let row = self.row + offset;
                let index = if stream.runs_backwards { self.rows - 1 - row } else { row };
                let has_begun = row >= self.first_rows[read.stream];
                instance
                    .filter(|_| (0..self.rows).contains(&row))
                    .map(|instance| instance.history.at(index as usize))
                    .filter(|value| has_begun || !value.is_missing(stream.fields[0].of.signal))
            }
            Access::Window { index, opener } => {
                let opened = opener.map_or(Moment::default(), |opener| {
                    let slot = self.registers[form.streams[opener].slot].int().unwrap_or(0);
                    self.streams[opener].slots[slot as usize].spawned
                });
                let instance = self.streams[read.stream].slots.get_mut(slot as usize);
                let window = instance.map(|instance| &mut instance.windows[index]);
                stream.windows[index].read(window, self.now.time, opened)
            }
        };
        value.unwrap_or(self.registers[read.default])
    }

    fn over_instances(&mut self, form: &Form, over: &OverInstances) -> Word {
        let instances = &self.streams[over.stream];
        let slots: Vec<usize> = match over.only_fresh {
            true if instances.last_step != self.now.step => Vec::new(),
            true if !instances.fresh.is_empty() => instances.fresh.clone(),
            _ => instances.open().collect(),
        };
        let width = form.streams[over.stream].fields.len();
        let mut window = over.plan.open();
        for slot in slots {
            let instance = &self.streams[over.stream].slots[slot];
            let [Some(a), Some(b)] =
                over.plan.fields.map(|field| instance.history.back(width - field))
            else {
                continue;
            };
            if let Some((key, filter)) = &over.filter {
                key.iter().zip(&instance.key).for_each(|(at, part)| self.registers[*at] = *part);
                self.execute(form, filter);
                match self.registers[filter.results[0]].bool() {
                    Some(true) => {}
                    Some(false) => continue,
                    None => return form.terms[over.result].initial,
                }
            }
            window.push(Sample { at: self.now, values: [a, b] });
        }
        let value = over.plan.read(Some(&mut window), self.now.time, Moment::default());
        value.unwrap_or(self.registers[over.default])
    }
}
