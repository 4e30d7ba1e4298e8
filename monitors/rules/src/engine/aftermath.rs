//! What rules set off for after their event: messages, and the ends of instances.

use simwatch_expr::Word;
use simwatch_payloads::signals::SignalType;

use super::{Machine, instances::ROOT, rows::Slot};
use crate::{
    form::{Form, Register, Verb},
    script::Compiled,
};

/// How long a chain of messages may be.
const MAX_HOPS: usize = 1000;
/// How many messages one event may cause: at least, and further for each instance.
const MAX_MESSAGES: (usize, usize) = (10_000, 16);

pub(super) struct Message {
    trigger: usize,
    anchor: Slot,
    hops: usize,
}

impl Machine {
    pub(super) fn send(&mut self, form: &Form, number: usize, arguments: &[Register]) {
        let trigger = &form.triggers[number];
        self.sent += 1;
        if self.hops == MAX_HOPS
            || self.sent > MAX_MESSAGES.0 + MAX_MESSAGES.1 * self.state.instances.most
        {
            return self.doubt_all(|| {
                format!("messages on `{}` went round in a loop, and were dropped", trigger.name)
            });
        }
        for (argument, input) in arguments.iter().zip(&trigger.inputs) {
            let word = self.registers[*argument as usize];
            if input.of == SignalType::Text {
                self.state.texts.retain(word);
            }
            self.payloads.push_back(word);
        }
        let anchor = self.frame[form.scopes[trigger.anchor].depth];
        self.messages.push_back(Message { trigger: number, anchor, hops: self.hops + 1 });
    }

    pub(super) fn mark_ending(&mut self, scope: usize, slot: Slot) {
        if !self.state.instances.is_ending(slot) {
            self.state.instances.set_ending(slot, true);
            self.ending.push_back((scope, slot));
        }
    }

    /// Delivers messages and ends instances, until there are no more.
    #[inline]
    pub(super) fn settle(&mut self, script: &Compiled) {
        if self.sent == 0 && self.ending.is_empty() {
            return;
        }
        self.deliver(script);
        while let Some((scope, slot)) = self.ending.pop_front() {
            // It may have ended with an outer instance since.
            if self.state.instances.is_ending(slot) {
                self.state.instances.set_ending(slot, false);
                if !script.form.scopes[scope].is_implicit
                    || self.first_child(&script.form, scope, slot).is_none()
                {
                    self.end(script, scope, slot);
                }
            }
        }
        self.sent = 0;
    }

    fn deliver(&mut self, script: &Compiled) {
        while let Some(Message { trigger, anchor, hops }) = self.messages.pop_front() {
            let trigger = &script.form.triggers[trigger];
            for (input, word) in
                trigger.inputs.iter().zip(self.payloads.drain(..trigger.inputs.len()))
            {
                self.registers[input.register as usize] = word;
            }
            self.hops = hops;
            self.dispatch(script, trigger, anchor, None);
            self.release_inputs(&trigger.inputs);
        }
        self.hops = 0;
    }

    /// Ends each instance of `scope` that has `key`.
    pub(super) fn end_all(&mut self, script: &Compiled, scope: usize, key: Word) {
        let (instances, key) = (&self.state.instances, bytemuck::cast(key));
        let slots: Vec<Slot> = instances
            .find(scope, ROOT, key)
            .into_iter()
            .chain(instances.namesakes(scope, key))
            .collect();
        slots.into_iter().for_each(|slot| self.end(script, scope, slot));
        self.settle(script);
    }

    fn first_child(&self, form: &Form, scope: usize, slot: Slot) -> Option<(usize, Slot)> {
        form.scopes[scope].children.iter().find_map(|child| {
            Some((*child, self.state.instances.children(&form.scopes[*child], slot).next()?))
        })
    }

    /// Ends an instance, after those inside it.
    fn end(&mut self, script: &Compiled, number: usize, slot: Slot) {
        let (form, scope) = (&script.form, &script.form.scopes[number]);
        let mut farewell = scope.ended;
        loop {
            if let Some((child, inner)) = self.first_child(form, number, slot) {
                self.end(script, child, inner);
            } else if let Some(trigger) = farewell.take() {
                self.run_own(script, trigger, slot);
                self.deliver(script);
            } else {
                break;
            }
        }
        let state = &mut self.state;
        for clock in &scope.clocks {
            state.timers.operate(
                form,
                &mut state.instances.rows,
                (*clock, slot),
                Verb::Off,
                state.now,
            );
        }
        for offset in &scope.texts {
            state.texts.release(bytemuck::cast(state.instances.rows[(slot, *offset)]));
        }
        let parent = state.instances.parent(slot);
        state.instances.remove(form, number, slot);
        if form.scopes[scope.parent].is_implicit {
            self.mark_ending(scope.parent, parent);
        }
    }
}
