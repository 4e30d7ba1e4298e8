//! What can be told about each trigger once all rules are known.

use std::collections::BTreeSet;

use crate::form::{Cause, Form, Handler, Op, Place, Trigger};

pub(super) fn analyze(form: &mut Form) {
    let births = form.triggers.iter().filter(|trigger| trigger.cause == Cause::Created);
    let at_birth: BTreeSet<Place> =
        births.flat_map(|it| &it.handlers).flat_map(|it| writes(&form.code, it)).collect();
    for trigger in &mut form.triggers {
        // A `from` of an outer block must have had its turn before an inner one looks for it.
        let first_created = |at: &usize| {
            let steps = &trigger.routes[*at].steps;
            steps.iter().position(|step| step.creates).unwrap_or(usize::MAX)
        };
        let mut order: Vec<usize> = (0..trigger.routes.len()).collect();
        order.sort_by_key(first_created);
        trigger.route_order = order;
        trigger.may_end = trigger
            .handlers
            .iter()
            .flat_map(|it| actions(&form.code, it))
            .any(|op| matches!(op, Op::End));
        find_unsettled(trigger, &form.code, at_birth.clone());
    }
    for event in 0..form.events.len() {
        let trigger = form.event_triggers[event];
        form.events[event].acts = may_act(form, trigger);
        form.events[event].asks =
            form.triggers[trigger].handlers.iter().any(|it| it.unsettled.is_some());
    }
}

fn actions<'f>(code: &'f [Op], handler: &'f Handler) -> impl Iterator<Item = &'f Op> {
    handler.branches.iter().flat_map(|branch| &code[branch.action.clone()])
}

fn writes<'f>(code: &'f [Op], handler: &'f Handler) -> impl Iterator<Item = Place> {
    actions(code, handler).filter_map(|op| match op {
        Op::Store { place, .. } => Some(*place),
        _ => None,
    })
}

fn find_unsettled(trigger: &mut Trigger, code: &[Op], mut written: BTreeSet<Place>) {
    for handler in &mut trigger.handlers {
        let route = &trigger.routes[handler.route];
        let reaches_many = !route.is_direct || route.keyed < route.steps.len();
        // Its turn for one instance may then follow its turn for another.
        let is_shared = |place: &Place| reaches_many && place.scope as usize != route.scope;
        written.extend(writes(code, handler).filter(is_shared));
        let mut guards = handler.branches.iter().flat_map(|branch| &code[branch.guard.clone()]);
        if guards.any(|op| matches!(op, Op::Ask { .. })) {
            handler.unsettled = Some(written.iter().copied().collect());
        }
        written.extend(writes(code, handler));
    }
}

fn may_act(form: &Form, first: usize) -> bool {
    let (mut seen, mut unvisited) = (BTreeSet::new(), vec![first]);
    while let Some(number) = unvisited.pop() {
        if !seen.insert(number) {
            continue;
        }
        let trigger = &form.triggers[number];
        let creating = trigger.routes.iter().flat_map(|route| &route.steps).filter(|it| it.creates);
        unvisited.extend(creating.filter_map(|step| form.scopes[step.scope].created));
        for handler in &trigger.handlers {
            for op in actions(&form.code, handler) {
                match op {
                    Op::Act { .. } => return true,
                    Op::Send { trigger, .. } => unvisited.push(*trigger),
                    Op::End => {
                        add_endings(form, trigger.routes[handler.route].scope, &mut unvisited)
                    }
                    _ => {}
                }
            }
        }
    }
    false
}

fn add_endings(form: &Form, scope: usize, triggers: &mut Vec<usize>) {
    triggers.extend(form.scopes[scope].ended);
    form.scopes[scope].children.iter().for_each(|child| add_endings(form, *child, triggers));
}
