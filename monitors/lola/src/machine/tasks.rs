//! Runs the clauses of the streams on the instances that they concern.

use super::Machine;
use crate::{
    Dialect,
    form::{Code, Effect, Form, Pacing, Pass, Stream, Task},
    window::Sample,
};

impl Machine {
    /// One step of a pass of classic Lola, in which each task computes the row that is due.
    #[inline]
    pub(super) fn run_delayed(&mut self, form: &Form, pass: &Pass, step: i64) {
        for task in &pass.tasks {
            let done = step - task.delay as i64;
            if (0..self.rows).contains(&done) {
                self.row = if pass.backwards { self.rows - 1 - done } else { done };
                self.run_on(form, task, 0);
            }
        }
    }

    /// One step of RTLola.
    #[inline]
    pub(super) fn run_tasks(&mut self, form: &Form, tasks: &[Task]) {
        for task in tasks {
            if !self.active[task.pacing] {
                continue;
            }
            if form.streams[task.stream].is_dynamic {
                self.run_on_instances(form, task);
            } else {
                self.run_on(form, task, 0);
            }
        }
        while let Some((stream, slot)) = self.closing.pop() {
            self.streams[stream].close(&form.streams[stream], slot, self.now.time);
        }
    }

    #[inline(never)]
    fn run_on_instances(&mut self, form: &Form, task: &Task) {
        let stream = &form.streams[task.stream];
        let mut selected = std::mem::take(&mut self.selected);
        selected.clear();
        match task.effect {
            Effect::Spawn(_) => selected.push(0),
            _ => self.select(form, task, &mut selected),
        }
        for slot in selected.iter().copied() {
            if !matches!(task.effect, Effect::Spawn(_)) {
                self.registers[stream.slot] = Some(slot as i64).into();
                let key = &self.streams[task.stream].slots[slot].key;
                for (parameter, part) in stream.parameters.iter().zip(key) {
                    self.registers[parameter.register] = *part;
                }
            }
            self.run_on(form, task, slot);
        }
        self.selected = selected;
    }

    /// Lists the open instances for which the condition of `task` could hold.
    #[inline]
    fn select(&mut self, form: &Form, task: &Task, selected: &mut Vec<usize>) {
        if let Pacing::Local(..) = form.pacings[task.pacing] {
            return selected.extend(&self.clock.due[task.pacing]);
        }
        if let Some(guard) = &task.selection.guard {
            self.execute(form, guard);
            if guard.results.iter().any(|part| self.registers[*part].bool() == Some(false)) {
                if let (Effect::Fire(_), Some(_)) =
                    (&task.effect, self.streams[task.stream].open().next())
                {
                    self.ledgers[task.stream].check(self.now.step);
                }
                return;
            }
        }
        let mut wanted = None;
        if let Some((key, partial)) = &task.selection.key {
            self.execute(form, key);
            wanted = self.load_key(form, &key.results).ok().map(|()| partial);
        }
        let instances = &self.streams[task.stream];
        match wanted {
            Some(None) => selected
                .extend(instances.find(&self.key).filter(|slot| instances.slots[*slot].is_open)),
            Some(Some(partial)) => selected.extend(instances.sharing(*partial, &self.key)),
            None => selected.extend(instances.open()),
        }
    }

    #[inline(always)]
    fn run_on(&mut self, form: &Form, task: &Task, slot: usize) {
        let stream = &form.streams[task.stream];
        if task.yields_to_earlier
            && self.streams[task.stream].slots[slot].last_step == self.now.step
        {
            return;
        }
        if let Some(condition) = &task.condition {
            self.execute(form, condition);
            let holds = self.registers[condition.results[0]].bool();
            if holds != Some(true) {
                if holds.is_none() {
                    self.fault(form, task.stream, condition.results[0]);
                } else if let Effect::Fire(_) = task.effect {
                    self.ledgers[task.stream].check(self.now.step);
                    if self.recording.is_some() {
                        self.registers[stream.fields[0].register] = holds.into();
                        self.record(form, task.stream);
                    }
                }
                return;
            }
        }
        match &task.effect {
            Effect::Extend(code) => {
                self.execute(form, code);
                for (field, result) in stream.fields.iter().zip(&code.results) {
                    let value = self.registers[*result];
                    if value.is_missing(field.of.signal) {
                        self.fault(form, task.stream, *result);
                    }
                    self.registers[field.register] = value;
                }
                self.commit(form, task.stream, stream, slot);
            }
            Effect::Fire(firing) => {
                self.ledgers[task.stream].check(self.now.step);
                self.fire(form, task.stream, firing);
                self.registers[stream.fields[0].register] = Some(true).into();
                self.commit(form, task.stream, stream, slot);
            }
            Effect::Spawn(key) => self.spawn(form, task.stream, key),
            Effect::Close => self.closing.push((task.stream, slot)),
        }
    }

    /// Makes the value in the registers of `stream` the latest of the instance in `slot`.
    #[inline(always)]
    pub(super) fn commit(&mut self, form: &Form, index: usize, stream: &Stream, slot: usize) {
        let instances = &mut self.streams[index];
        if !stream.parameters.is_empty() {
            if instances.last_step != self.now.step {
                instances.fresh.clear();
            }
            instances.fresh.push(slot);
        }
        instances.last_step = self.now.step;
        let instance = &mut instances.slots[slot];
        instance.last_step = self.now.step;
        if stream.keep > 0 {
            stream
                .fields
                .iter()
                .for_each(|field| instance.history.push(self.registers[field.register]));
        }
        for (window, plan) in instance.windows.iter_mut().zip(&stream.windows) {
            let values = plan.fields.map(|field| self.registers[stream.fields[field].register]);
            window.push(Sample { at: self.now, values });
        }
        if self.recording.is_some() {
            self.record(form, index);
        }
    }

    #[inline(never)]
    fn record(&mut self, form: &Form, stream: usize) {
        let row = (form.dialect == Dialect::Classic).then_some(self.row as usize);
        self.recording
            .iter_mut()
            .for_each(|recording| recording.note(stream, row, &self.registers));
    }

    #[inline(never)]
    fn spawn(&mut self, form: &Form, stream: usize, key: &Code) {
        self.execute(form, key);
        if let Err(part) = self.load_key(form, &key.results) {
            return self.fault(form, stream, part);
        }
        let Some(slot) = self.streams[stream].spawn(&form.streams[stream], &self.key, self.now)
        else {
            return;
        };
        for (index, pacing) in form.pacings.iter().enumerate() {
            if let Pacing::Local(period, owner) = *pacing
                && owner == stream
            {
                self.clock.start(index, period, slot, self.now.step, self.now.time);
            }
        }
    }
}
