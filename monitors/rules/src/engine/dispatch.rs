//! Takes a trigger to its instances, and follows up what their rules set off.

use simwatch_expr::Word;
use simwatch_payloads::Time;

use super::{Answers, Machine, NEVER, instances::ROOT, rows::Slot};
use crate::{
    form::{Cause, Form, Register, Route, Trigger, Verb, row},
    script::Compiled,
};

/// How long a chain of messages may be.
const MAX_HOPS: usize = 1000;
/// How many messages one event may cause: at least, and further for each instance.
const MAX_MESSAGES: (usize, usize) = (10_000, 16);
/// How many timers may fire between two events: at least, and further for each instance.
const MAX_FIRINGS: (usize, usize) = (10_000_000, 1000);

pub(super) struct Message {
    trigger: usize,
    anchor: Slot,
    hops: usize,
}

impl Machine {
    #[inline]
    pub(super) fn advance(&mut self, script: &Compiled, time: Time) {
        let time = time.as_nanos().max(NEVER + 1);
        if time >= self.state.timers.quiet_until {
            self.fire_timers(script, time);
        }
        self.state.now = self.state.now.max(time);
    }

    #[inline(never)]
    fn fire_timers(&mut self, script: &Compiled, time: i64) {
        let form = &script.form;
        if self.state.now == NEVER {
            self.state.now = time;
            self.begin(form, 0, ROOT);
            self.greet(script);
            self.settle(script);
        }
        let limit = MAX_FIRINGS.0 + MAX_FIRINGS.1 * self.state.instances.count;
        for firings in 0.. {
            let next = self.state.timers.next(form, &self.state.instances.rows);
            let Some((deadline, number, slot)) = next.filter(|due| due.0 <= time) else {
                self.state.timers.quiet_until = next.map_or(i64::MAX, |due| due.0);
                return;
            };
            self.state.now = self.state.now.max(deadline);
            if firings == limit {
                self.doubt_all(|| {
                    format!("timers fired {limit} times with no event, and the rest were skipped")
                });
                self.state.now = time;
            }
            let (alarm, state) = (&form.alarms[number], &mut self.state);
            match alarm.repeats {
                true => {
                    state.timers.restart(form, &mut state.instances.rows, number, slot, state.now)
                }
                false => state.timers.cancel(form, &mut state.instances.rows, number, slot),
            }
            self.dispatch(script, &form.triggers[alarm.trigger], slot, None);
            self.settle(script);
        }
    }

    /// Runs the rules of `trigger`, whose values are in their registers.
    #[inline]
    pub(super) fn dispatch(
        &mut self,
        script: &Compiled,
        trigger: &Trigger,
        anchor: Slot,
        answers: Option<&Answers>,
    ) {
        self.targets.clear();
        for route in &trigger.route_order {
            let start = self.targets.len();
            self.follow::<false>(script, trigger, &trigger.routes[*route], anchor);
            self.reached[*route] = start..self.targets.len();
        }
        if !self.newborn.is_empty() {
            self.greet(script);
        }
        for handler in &trigger.handlers {
            for target in self.reached[handler.route].clone() {
                self.run(script, trigger, handler, self.targets[target], answers);
            }
        }
    }

    /// Adds the instances that `route` leads to to the targets. A `TRIAL` changes no instance.
    #[inline]
    pub(super) fn follow<const TRIAL: bool>(
        &mut self,
        script: &Compiled,
        trigger: &Trigger,
        route: &Route,
        anchor: Slot,
    ) {
        let (form, start) = (&script.form, self.targets.len());
        let origin = self.state.instances.rows[(anchor, row::ORIGIN)];
        let mut slot = anchor;
        if !route.is_direct {
            self.follow_inner_key(script, route, anchor);
        } else {
            for step in &route.steps[..route.keyed] {
                let Some(key) = self.key::<TRIAL>(script, step.key) else { return };
                let (instances, parent) = (&mut self.state.instances, slot);
                let found = instances.find(step.scope, parent, key);
                slot = match found {
                    Some(slot) => slot,
                    None if !step.creates => return,
                    None if TRIAL => instances.stand_in(step.scope, parent, key),
                    None => match self.create(form, step.scope, parent, key) {
                        Some(slot) => slot,
                        None => return,
                    },
                };
                if found.is_none() || !TRIAL && trigger.cause == Cause::System {
                    self.state.instances.rows[(slot, row::ORIGIN)] = origin;
                }
            }
            self.targets.push(slot);
        }
        for step in &route.steps[route.keyed..] {
            let parents = start..self.targets.len();
            for parent in parents.clone() {
                let children =
                    self.state.instances.children(&form.scopes[step.scope], self.targets[parent]);
                self.targets.extend(children);
            }
            self.targets.drain(parents);
        }
    }

    #[inline]
    fn key<const TRIAL: bool>(
        &mut self,
        script: &Compiled,
        register: Option<Register>,
    ) -> Option<u64> {
        let key = self.registers[register? as usize];
        if key.int().is_none() && !TRIAL {
            self.doubt_value(script, register?, None);
        }
        key.int().map(i64::cast_unsigned)
    }

    /// For a route that names an inner instance, but not all those around it.
    fn follow_inner_key(&mut self, script: &Compiled, route: &Route, anchor: Slot) {
        let steps = &route.steps[..route.keyed];
        let keys = steps.iter().rev().map(|step| match step.key {
            Some(_) => self.key::<false>(script, step.key).map(Some),
            None => Some(None),
        });
        let Some(keys) = keys.collect::<Option<Vec<_>>>() else { return };
        let instances = &self.state.instances;
        let matches = |slot: &Slot| {
            let outward = |slot, key: &Option<u64>| {
                key.is_none_or(|key| key == instances.rows[(slot, row::KEY)])
                    .then(|| instances.parent(slot))
            };
            keys.iter().try_fold(*slot, outward) == Some(anchor)
        };
        let namesakes =
            instances.namesakes(steps[steps.len() - 1].scope, keys[0].unwrap_or_default());
        self.targets.extend(namesakes.filter(matches));
    }

    fn create(&mut self, form: &Form, scope: usize, parent: Slot, key: u64) -> Option<Slot> {
        let Some(slot) = self.state.instances.add(form, scope, parent, key) else {
            self.doubt_all(|| "the instances take 32 GiB, and no more can be made".to_owned());
            return None;
        };
        self.begin(form, scope, slot);
        Some(slot)
    }

    fn begin(&mut self, form: &Form, number: usize, slot: Slot) {
        let (scope, state) = (&form.scopes[number], &mut self.state);
        for offset in &scope.texts {
            state.texts.retain(bytemuck::cast(state.instances.rows[(slot, *offset)]));
        }
        for clock in scope.clocks.iter().filter(|clock| form.clocks[**clock].starts) {
            state.timers.operate(
                form,
                &mut state.instances.rows,
                (*clock, slot),
                Verb::Reset,
                state.now,
            );
        }
        self.newborn.extend(scope.created.map(|trigger| (trigger, slot)));
    }

    fn greet(&mut self, script: &Compiled) {
        for at in 0..self.newborn.len() {
            let (trigger, slot) = self.newborn[at];
            self.run_own(script, trigger, slot);
        }
        self.newborn.clear();
    }

    /// For `created` and `ended`, which reach one instance and leave the targets alone.
    fn run_own(&mut self, script: &Compiled, trigger: usize, slot: Slot) {
        let trigger = &script.form.triggers[trigger];
        for handler in &trigger.handlers {
            self.run(script, trigger, handler, slot, None);
        }
    }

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
            if input.of == simwatch_payloads::signals::SignalType::Text {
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
