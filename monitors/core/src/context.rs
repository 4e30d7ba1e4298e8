use std::{fmt::Display, marker::PhantomData};

use simwatch_payloads::{Key, Payload, Schema, Time, Words};

use crate::{
    Event,
    host::{Ledger, Shared, TimerId},
};

/// What a handler may touch: the host's shared state and its own monitor's record.
pub(crate) struct Scope<'a> {
    pub(crate) shared: &'a mut Shared,
    pub(crate) ledger: &'a mut Ledger,
}

/// A handler's view of the run. It can read and report, but has no way to send or to draw random
/// numbers, so a monitor cannot change what it watches.
pub struct Context<'a, M> {
    scope: Scope<'a>,
    monitor: PhantomData<fn(M)>,
}

impl<'a, M> Context<'a, M> {
    pub(crate) fn new(scope: Scope<'a>) -> Self {
        Self { scope, monitor: PhantomData }
    }

    /// The current time.
    pub fn now(&self) -> Time {
        self.scope.shared.now
    }

    /// The latest value of an instance, or a [blank](Payload::blank) one if none was sent.
    #[inline]
    pub fn latest<P: Payload>(&self, key: P::Key) -> P {
        P::from_words(key, self.latest_words(P::SCHEMA, key.pack()))
    }

    /// [`latest`](Self::latest), for a payload that is chosen at run time.
    #[inline]
    pub fn latest_words(&self, schema: &'static Schema, instance: u64) -> &Words {
        let Scope { shared, ledger } = &self.scope;
        let channel = shared.catalog.find(schema, instance);
        ledger.note_read(channel, schema, instance, shared.settling);
        channel.map_or(&[0; 8], |channel| shared.history.latest(channel))
    }

    /// Puts the requirement to the test, and warns with `otherwise` if it does not hold.
    ///
    /// The text is only formatted for a warning, so `format_args!` costs nothing on a pass.
    #[inline]
    pub fn check(&mut self, holds: bool, otherwise: impl Display) {
        self.scope.ledger.report.checks += 1;
        if !holds {
            self.scope.ledger.warn(self.scope.shared, &otherwise);
        }
    }

    /// Counts a check that held, such as a deadline that was met.
    pub fn pass(&mut self) {
        self.check(true, "");
    }

    /// Reports a violation. It counts as a check that failed.
    pub fn warning(&mut self, text: impl Display) {
        self.check(false, text);
    }

    /// Notes something in the report without affecting the verdict.
    pub fn message(&mut self, text: impl Display) {
        self.scope.ledger.message(self.scope.shared, &text);
    }

    /// Tells the monitors that use this state machine of an event.
    pub fn emit<E: Event<Source = M>>(&mut self, event: E) {
        self.scope.shared.events.push_back((E::SCHEMA, event.key().pack(), event.to_words()));
    }
}

/// A one-shot timer that only monitors can have; [`Handlers::timer`](crate::Handlers::timer) makes one.
///
/// System timers fire in the order in which they were started, before the source's own events of
/// the same instant. They never keep a run alive: one that is running at the end does not fire,
/// and the report counts it as open.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SystemTimer {
    handler: usize,
    key: u64,
}

impl SystemTimer {
    pub(crate) fn new(handler: usize) -> Self {
        Self { handler, key: 0 }
    }

    /// An independent timer with the same handler, such as one for each passenger.
    #[must_use]
    pub fn keyed(self, key: u64) -> Self {
        Self { key, ..self }
    }

    /// What was given to [`keyed`](Self::keyed), or 0.
    pub fn key(self) -> u64 {
        self.key
    }

    /// Expires after `delay`. Starting a running timer cancels its earlier expiry.
    pub fn start<M>(self, cx: &mut Context<'_, M>, delay: Time) {
        let (id, at) = (self.id(cx), cx.now() + delay.max(Time::ZERO));
        cx.scope.shared.timers.start(id, at);
    }

    /// Stops the timer if it is running.
    pub fn cancel<M>(self, cx: &mut Context<'_, M>) {
        let id = self.id(cx);
        cx.scope.shared.timers.cancel(id);
    }

    /// Whether it has been started, and has neither expired nor been cancelled.
    pub fn is_running<M>(self, cx: &Context<'_, M>) -> bool {
        cx.scope.shared.timers.is_running(self.id(cx))
    }

    fn id<M>(self, cx: &Context<'_, M>) -> TimerId {
        TimerId { slot: cx.scope.ledger.slot, handler: self.handler, key: self.key }
    }
}
