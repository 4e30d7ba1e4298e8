//! Tells, before an event is applied, what its rules will want to know from the system.

use simwatch_expr::Word;

use super::{Answers, Call, Engine, Event, Machine, execute::Turn, instances::ROOT};
use crate::{
    Result,
    form::{Handler, Op, Place, row},
    script::Compiled,
};

impl Engine {
    /// The system-side conditions that `event` needs beyond `answers`. Timers that are due fire first.
    ///
    /// Ask them, add the answers and call this again, since other events may have changed what is
    /// needed meanwhile. Once it gives none, call [`apply_answered`](Self::apply_answered).
    pub fn questions(&mut self, event: &Event<'_>, answers: &Answers) -> Result<Vec<Call>> {
        let (script, machine) = (&*self.script.0, &mut self.machine);
        let trigger = machine.accept(&script.form, event)?;
        machine.advance(script, event.time);
        let last_origin =
            std::mem::replace(&mut machine.state.instances.rows[(ROOT, row::ORIGIN)], event.origin);
        let mut questions = Vec::new();
        for (handler, unsettled) in
            trigger.handlers.iter().filter_map(|it| Some((it, it.unsettled.as_ref()?)))
        {
            let route = &trigger.routes[handler.route];
            machine.targets.clear();
            // Another route of the event may be about to create what this one leads to.
            let creating = trigger.routes.iter().flat_map(|it| &it.steps).filter(|it| it.creates);
            let mut route = route.clone();
            for step in &mut route.steps {
                step.creates =
                    creating.clone().any(|it| (it.scope, it.key) == (step.scope, step.key));
            }
            machine.follow::<true>(script, trigger, &route, ROOT);
            let is_named = route.is_direct && route.keyed == route.steps.len();
            for at in 0..machine.targets.len() {
                let (scope, slot, first) = (route.scope, machine.targets[at], questions.len());
                let turn =
                    Turn { requirement: handler.requirement, scope, slot, answers: Some(answers) };
                machine.try_guards(script, handler, unsettled, &turn, &mut questions);
                questions[first..]
                    .iter_mut()
                    .filter(|_| is_named)
                    .for_each(|it| it.origin = event.origin);
            }
        }
        machine.state.instances.rows[(ROOT, row::ORIGIN)] = last_origin;
        machine.release_inputs(&trigger.inputs);
        let mut asked = Answers::default();
        questions.retain(|it| asked.get(it).is_none().then(|| asked.insert(it, None)).is_some());
        Ok(questions)
    }
}

impl Machine {
    /// Works out the guards with all that may still change left unknown. A guard that is decided
    /// all the same needs none of its questions.
    fn try_guards(
        &mut self,
        script: &Compiled,
        handler: &Handler,
        unsettled: &[Place],
        turn: &Turn<'_>,
        questions: &mut Vec<Call>,
    ) {
        let form = &script.form;
        self.enter(form, *turn);
        for branch in &handler.branches {
            let needed = questions.len();
            for at in branch.guard.clone() {
                self.execute(script, at..at + 1, turn);
                let unknown = match &form.code[at] {
                    Op::Load { to, place } if unsettled.contains(place) => *to,
                    Op::Elapsed { to, .. } => *to,
                    Op::Ask { condition, arguments, .. } => {
                        let question = self.call(form, *condition, arguments, turn).ok();
                        questions.extend(
                            question
                                .filter(|it| turn.answers.and_then(|all| all.get(it)).is_none()),
                        );
                        continue;
                    }
                    _ => continue,
                };
                self.registers[unknown as usize] =
                    Word::missing(form.registers[unknown as usize].of);
            }
            let truth = branch.truth.map_or(Some(true), |it| self.registers[it as usize].bool());
            if truth.is_some() {
                questions.truncate(needed);
            }
            if truth == Some(true) {
                return;
            }
        }
    }
}
