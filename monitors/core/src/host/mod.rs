mod history;
mod ledger;
mod plotter;
mod setup;
mod signals;
mod slot;
mod tap;

use std::collections::VecDeque;

use simwatch_payloads::{Catalog, Channel, Schema, Time, TimerQueue, Words};

use self::{
    history::History,
    ledger::Attention,
    plotter::Plotter,
    signals::SignalSeat,
    slot::{Cause, Slot},
};
pub(crate) use ledger::Ledger;
pub use setup::{HostOptions, TraceWindow};
pub use slot::panic_text;
pub use tap::Tap;

use crate::{Change, Monitor, MonitorReport, Report};

/// More events or timers than this, each set off by the last with no time passing, are a loop.
const CHAIN_LIMIT: usize = 1_000_000;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct TimerId {
    pub(crate) slot: usize,
    pub(crate) handler: usize,
    pub(crate) key: u64,
}

/// The state that all monitors' handlers share.
#[derive(Default)]
pub(crate) struct Shared {
    pub(crate) now: Time,
    pub(crate) catalog: Catalog,
    pub(crate) history: History,
    pub(crate) timers: TimerQueue<TimerId>,
    pub(crate) events: VecDeque<(&'static Schema, u64, Words)>,
    pub(crate) settling: bool,
    keep_all: bool,
    keep_leads: bool,
    warned: bool,
    plotter: Option<Box<Plotter>>,
}

/// Who hears of one channel: slots and their handlers.
#[derive(Default)]
struct Route {
    on_change: Vec<(usize, usize)>,
    on_repeat: Vec<(usize, usize)>,
    watchers: Vec<usize>,
    seats: Vec<usize>,
}

/// Delivers one source's payloads to monitors, and keeps their timers and reports.
///
/// For each instant a source calls [`advance`](Self::advance), then delivers that instant's sends.
#[derive(Default)]
pub struct Host {
    shared: Shared,
    slots: Vec<Slot>,
    seats: Vec<SignalSeat>,
    /// Each with whether it takes repeats.
    taps: Vec<(Box<dyn Tap>, bool)>,
    /// Whether specifications judge each instant as it ends, and not a batch at a time.
    is_prompt: bool,
    routes: Vec<Route>,
    needs_settling: bool,
    /// Every payload that there will be, if the source knows.
    known: Option<Vec<&'static Schema>>,
}

impl Host {
    /// The time of the instant that is being delivered.
    pub fn now(&self) -> Time {
        self.shared.now
    }

    /// When the next system timer expires.
    #[inline]
    pub fn next_timer(&self) -> Time {
        self.shared.timers.next_expiry()
    }

    /// Whether any monitor has warned.
    #[inline]
    pub fn has_warned(&self) -> bool {
        self.shared.warned
    }

    /// Makes [`has_warned`](Self::has_warned) true as soon as a specification's warning is known.
    pub fn judge_promptly(&mut self) {
        self.is_prompt = true;
    }

    /// Whether a send would be a channel's first, or differ from its last.
    pub fn would_change(&self, channel: Channel, words: &Words) -> bool {
        self.shared.history.would_change(channel, words)
    }

    /// Whether any monitor listens to unchanged sends of a channel.
    pub fn wants_repeats(&self, channel: Channel) -> bool {
        !self.routes[channel.index()].on_repeat.is_empty() || self.taps.iter().any(|tap| tap.1)
    }

    /// Gives a channel a value to be read before its first send.
    pub fn preset(&mut self, channel: Channel, words: &Words) {
        self.shared.history.preset(channel, words);
    }

    /// Moves on to the instant `time`, firing the timers up to and at it.
    #[inline]
    pub fn advance(&mut self, time: Time) {
        // A timer that is set for ever never fires.
        let time = time.min(Time::FOREVER - Time::nanos(1));
        while self.shared.now < time {
            self.settle();
            self.shared.now = time.min(self.next_timer());
            if self.next_timer() <= self.shared.now {
                self.fire_timers(&mut 0);
            }
        }
    }

    /// Delivers a send that may or may not be a change.
    pub fn send(&mut self, schema: &'static Schema, instance: u64, words: &Words) {
        let channel = self.channel(schema, instance);
        if self.would_change(channel, words) {
            self.change(channel, words);
        } else {
            self.repeat(channel);
        }
    }

    /// Delivers a channel's new value.
    #[inline]
    pub fn change(&mut self, channel: Channel, words: &Words) {
        self.taps.iter_mut().for_each(|(tap, _)| tap.take(self.shared.now, channel, words));
        if let Shared { plotter: Some(plotter), catalog, history, now, .. } = &mut self.shared {
            plotter.take((catalog, history), *now, channel, words);
        }
        self.dispatch_change(channel, words);
        self.dispatch_events();
    }

    /// Delivers a send of the value that a channel already has.
    #[inline]
    pub fn repeat(&mut self, channel: Channel) {
        let words = *self.shared.history.latest(channel);
        for (tap, _) in self.taps.iter_mut().filter(|tap| tap.1) {
            tap.take(self.shared.now, channel, &words);
        }
        let instance = self.shared.catalog.instance(channel);
        for index in 0..self.routes[channel.index()].on_repeat.len() {
            let (slot, handler) = self.routes[channel.index()].on_repeat[index];
            self.call(slot, Cause::Payload(channel), handler, instance, &words);
        }
        self.dispatch_events();
    }

    /// Ends the current instant: all its sends are in. `advance` does this if the source has not.
    #[inline]
    pub fn settle(&mut self) {
        if self.needs_settling || self.next_timer() <= self.shared.now {
            self.run_settled_handlers();
        }
        self.seats.iter_mut().for_each(|seat| seat.settle(&mut self.shared, self.is_prompt));
    }

    /// The last changes of the given payloads, to explain a failure of the source itself.
    pub fn recent_changes(&self, of: &[&'static Schema]) -> Vec<Change> {
        let Shared { catalog, history, .. } = &self.shared;
        history.recent(catalog, of.iter().flat_map(|schema| catalog.instances_of(schema)))
    }

    /// Runs the end handlers, and gives each monitor's report.
    pub fn finish(&mut self) -> Vec<MonitorReport> {
        self.settle();
        // State machines come last in the slots, and their final events must not be missed.
        for slot in (0..self.slots.len()).rev() {
            for handler in std::mem::take(&mut self.slots[slot].interests.at_end) {
                self.call(slot, Cause::End, handler, 0, &Words::default());
            }
            self.dispatch_events();
        }
        let mut reports = self.reports();
        for seat in &mut self.seats {
            for mut report in seat.finish(&mut self.shared) {
                // Totals and accepted warnings go by name, so no two requirements may share one.
                if reports.iter().any(|other| other.name.eq_ignore_ascii_case(&report.name)) {
                    report.name = format!("{} in {}", report.name, seat.name);
                }
                reports.push(report);
            }
        }
        reports
    }

    /// [`finish`](Self::finish), as a report for the source to complete.
    pub fn into_report(mut self) -> Report {
        let (monitors, series) = (self.finish(), self.take_series());
        Report { monitors, series, all_findings: self.shared.keep_all, ..Report::default() }
    }

    /// Each monitor's report as it stands.
    pub(crate) fn reports(&self) -> Vec<MonitorReport> {
        let monitors = self.slots.iter().enumerate().filter(|(_, slot)| slot.machine.is_none());
        monitors
            .map(|(index, slot)| {
                let mut report = MonitorReport { plotted: self.plotted(index), ..slot.report() };
                report.open =
                    self.shared.timers.running().filter(|t| t.slot == index).count() as u64;
                report.failure = report.failure.or_else(|| self.machine_failure(index));
                report
            })
            .collect()
    }

    pub(crate) fn first_monitor<M: Monitor>(&self) -> Option<&M> {
        self.slots.first()?.body.as_any().downcast_ref()
    }

    /// A monitor whose events stopped coming has checked nothing since, so it has failed too.
    fn machine_failure(&self, monitor: usize) -> Option<String> {
        self.with_machines(monitor).into_iter().skip(1).find_map(|machine| {
            let MonitorReport { name, failure, .. } = &self.slots[machine].ledger.report;
            Some(format!("its state machine {name} {}", failure.as_ref()?))
        })
    }

    /// A monitor's slot, then those of the state machines that it uses, however indirectly.
    fn with_machines(&self, monitor: usize) -> Vec<usize> {
        let (mut used, mut next) = (vec![monitor], 0);
        while let Some(&user) = used.get(next) {
            next += 1;
            for event in &self.slots[user].interests.events {
                let machine = self.slots.iter().position(|s| s.machine == Some(event.machine));
                used.extend(machine.filter(|machine| !used.contains(machine)));
            }
        }
        used
    }

    #[inline]
    fn dispatch_change(&mut self, channel: Channel, words: &Words) {
        self.shared.history.record(channel, self.shared.now, words);
        let route = &self.routes[channel.index()];
        route.seats.iter().for_each(|seat| self.seats[*seat].is_touched = true);
        for &watcher in &route.watchers {
            self.slots[watcher].needs_settling = true;
            self.needs_settling = true;
        }
        for index in 0..route.on_change.len() {
            let (slot, handler) = self.routes[channel.index()].on_change[index];
            let instance = self.shared.catalog.instance(channel);
            self.call(slot, Cause::Payload(channel), handler, instance, words);
        }
    }

    #[inline]
    fn dispatch_events(&mut self) {
        if !self.shared.events.is_empty() {
            self.drain_events();
        }
    }

    fn drain_events(&mut self) {
        let mut chained = 0;
        while let Some((schema, instance, words)) = self.shared.events.pop_front() {
            chained += 1;
            if chained > CHAIN_LIMIT {
                let mut uses = self.slots.iter().flat_map(|slot| &slot.interests.events);
                let source = uses.find(|used| used.schema.id() == schema.id()).map(|u| u.machine);
                if let Some(slot) =
                    self.slots.iter().position(|s| source.is_some() && s.machine == source)
                {
                    self.fail_as_looping(slot, "events");
                }
            }
            let channel = self.channel(schema, instance);
            self.dispatch_change(channel, &words);
        }
    }

    /// `chained` counts the timers that were started and expired in this same instant.
    fn fire_timers(&mut self, chained: &mut usize) {
        let limit = CHAIN_LIMIT + self.shared.timers.running().size_hint().0;
        while let Some(timer) = self.shared.timers.pop_due(self.shared.now) {
            self.call(timer.slot, Cause::Timer, timer.handler, timer.key, &Words::default());
            self.dispatch_events();
            *chained += 1;
            if *chained > limit && self.next_timer() <= self.shared.now {
                self.fail_as_looping(timer.slot, "timers");
                *chained = 0;
            }
        }
    }

    fn run_settled_handlers(&mut self) {
        let mut chained = 0;
        while self.needs_settling || self.next_timer() <= self.shared.now {
            self.fire_timers(&mut chained);
            self.needs_settling = false;
            for slot in (0..self.slots.len()).rev() {
                if !self.slots[slot].needs_settling {
                    continue;
                }
                self.shared.settling = true;
                for index in 0..self.slots[slot].interests.settled.len() {
                    let handler = self.slots[slot].interests.settled[index];
                    self.call(slot, Cause::Settled, handler, 0, &Words::default());
                }
                (self.shared.settling, self.slots[slot].needs_settling) = (false, false);
                self.dispatch_events();
                chained += 1;
                let again = self.slots[slot].needs_settling || self.next_timer() <= self.shared.now;
                if chained > CHAIN_LIMIT && again {
                    self.fail_as_looping(slot, "settled handlers");
                    chained = 0;
                }
            }
        }
    }

    fn fail_as_looping(&mut self, slot: usize, what: &str) {
        let now = self.shared.now;
        self.slots[slot].fail(format!("looped at {now}: its {what} go on with no time passing"));
    }

    #[inline]
    fn call(&mut self, index: usize, cause: Cause, handler: usize, instance: u64, words: &Words) {
        let slot = &mut self.slots[index];
        slot.call(&mut self.shared, cause, handler, instance, words);
        if !slot.interests.settled.is_empty() && !self.shared.settling {
            (slot.needs_settling, self.needs_settling) = (true, true);
        }
        if !slot.ledger.new_reads.get_mut().is_empty() {
            self.follow_new_reads(index);
        }
    }

    #[cold]
    fn follow_new_reads(&mut self, slot: usize) {
        for (schema, instance, needed) in self.slots[slot].ledger.new_reads.take() {
            if let Err(error) = self.require_known(schema) {
                let hints = error.hints().join("; ");
                self.slots[slot].fail(format!("reads {}; {hints}", error.message()));
            }
            let channel = self.channel(schema, instance);
            let attention = &mut self.slots[slot].ledger.attention[channel.index()];
            if needed == Attention::Watched && *attention != needed {
                self.routes[channel.index()].watchers.push(slot);
            }
            *attention = needed.max(*attention);
        }
    }
}
