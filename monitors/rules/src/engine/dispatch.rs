//! Takes a trigger to its instances, and creates those that it names.

use simwatch_payloads::Time;

use super::{Answers, Machine, NEVER, instances::ROOT, rows::Slot};
use crate::{
    form::{Cause, Form, Register, Route, Trigger, Verb, row},
    script::Compiled,
};

/// How many timers may fire between two events: at least, and further for each instance.
const MAX_FIRINGS: (usize, usize) = (10_000_000, 1000);

impl Machine {
    /// Runs an event whose values are in their registers.
    #[inline]
    pub(super) fn occur(
        &mut self,
        script: &Compiled,
        trigger: &Trigger,
        time: Time,
        origin: u64,
        answers: Option<&Answers>,
    ) {
        self.advance(script, time);
        self.state.ledger.events += 1;
        self.state.instances.rows[(ROOT, row::ORIGIN)] = origin;
        self.dispatch(script, trigger, ROOT, answers);
        self.release_inputs(&trigger.inputs);
        self.settle(script);
    }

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
    pub(super) fn run_own(&mut self, script: &Compiled, trigger: usize, slot: Slot) {
        let trigger = &script.form.triggers[trigger];
        for handler in &trigger.handlers {
            self.run(script, trigger, handler, slot, None);
        }
    }
}
