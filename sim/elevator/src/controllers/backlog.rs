//! Which hall calls to go for when there are more people than the car can carry.
//!
//! A plain sweep then fills up at the first halls and starves the rest, and it spends whole stops
//! on single people. So while a crowd is left behind somewhere, the car goes only for the hall that
//! has waited longest, until that is empty. Others board where it stops anyway.

use std::collections::BTreeMap;

use simwatch_payloads::{Time, elevator::*};

use super::{Tuning, calls::Calls};

/// People who were turned away have called again by then.
const RECALL: Time = Time::secs(12);

/// The people on one floor who want to go one way.
struct Queue {
    /// When the first of them may have called.
    since: Time,
    /// When the car last opened for them, or else `since`.
    answered: Time,
    /// How often they have seen it open to go the other way since then.
    misses: u32,
    /// The car was overloaded here, so people are left, whether or not their button is lit.
    is_crowd: bool,
}

impl Queue {
    fn new(now: Time) -> Self {
        Self { since: now, answered: now, misses: 0, is_crowd: false }
    }
}

pub(super) struct Backlog {
    tuning: Tuning,
    queues: BTreeMap<(Floor, Direction), Queue>,
    /// Waits are measured up to here, so that no plan changes in mid-flight by the clock alone.
    last_stop: Time,
}

impl Backlog {
    pub(super) fn new(tuning: Tuning) -> Self {
        Self { tuning, queues: BTreeMap::new(), last_stop: Time::ZERO }
    }

    pub(super) fn note(&mut self, calls: &Calls, now: Time) {
        for hall in calls.halls() {
            self.queues.entry(hall).or_insert(Queue::new(now));
        }
    }

    /// The doors have closed on a stop that was made to `plan`.
    pub(super) fn end_stop(
        &mut self,
        plan: DesiredFloor,
        was_overloaded: bool,
        calls: &Calls,
        now: Time,
    ) {
        let (served, passed) =
            ((plan.floor, plan.direction), (plan.floor, plan.direction.opposite()));
        if let Some(queue) = self.queues.get_mut(&passed) {
            queue.misses += 1;
        }
        if was_overloaded && plan.direction != Direction::Stop {
            let queue = self.queues.entry(served).or_insert(Queue::new(now));
            (queue.answered, queue.misses, queue.is_crowd) = (now, 0, true);
        } else {
            self.queues.remove(&served);
        }
        self.queues.retain(|&(floor, direction), queue| {
            calls.getting_on(floor, direction) != Hallways::None
                || (queue.is_crowd && now - queue.answered < RECALL)
        });
        self.last_stop = now;
    }

    /// The riders' calls, and the hall calls that are worth a stop of their own.
    pub(super) fn due(&self, calls: &Calls) -> Calls {
        let mut due = *calls;
        if !self.queues.values().any(|queue| queue.is_crowd) {
            return due;
        }
        let oldest = self.queues.values().map(|queue| queue.since).min();
        for (&(floor, direction), queue) in &self.queues {
            let can_wait = Some(queue.since) != oldest
                && queue.misses < self.tuning.max_misses
                && (self.last_stop - queue.answered).max(Time::ZERO) < self.tuning.max_deferral;
            if can_wait {
                due = due.without_hall_call(floor, direction);
            }
        }
        if due.all().is_empty() { *calls } else { due }
    }
}
