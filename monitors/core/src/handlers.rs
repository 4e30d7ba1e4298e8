use std::any::TypeId;

use simwatch_payloads::{Key, Payload, Schema, Time, Words};

use crate::{AnyMonitor, Context, Event, Monitor, SystemTimer};

/// Takes the monitor, then a payload's packed key and value, or a timer's key.
pub(crate) type Handler<M> = Box<dyn FnMut(&mut M, u64, &Words, &mut Context<'_, M>)>;

/// When each of a monitor's handlers is to be called.
#[derive(Default)]
pub(crate) struct Interests {
    pub(crate) subscriptions: Vec<Subscription>,
    pub(crate) settled: Vec<usize>,
    pub(crate) at_end: Vec<usize>,
    pub(crate) events: Vec<EventUse>,
    pub(crate) shown: Vec<&'static Schema>,
}

pub(crate) struct Subscription {
    pub(crate) schema: &'static Schema,
    pub(crate) handler: usize,
    pub(crate) every_send: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct EventUse {
    pub(crate) schema: &'static Schema,
    pub(crate) machine: TypeId,
    pub(crate) start: fn() -> AnyMonitor,
}

/// Where a [`Monitor`] registers its handlers.
///
/// A handler takes the monitor, what happened, and a [`Context`]. Handlers of one payload run in
/// the order of registration, and see all its instances.
pub struct Handlers<M> {
    pub(crate) handlers: Vec<Handler<M>>,
    pub(crate) interests: Interests,
}

impl<M: Monitor> Handlers<M> {
    pub(crate) fn new() -> Self {
        Self { handlers: Vec::new(), interests: Interests::default() }
    }

    /// Calls `handler` when an instance of `P` takes a new value. Its first value is a change.
    pub fn change<P: Payload>(
        &mut self,
        handler: impl FnMut(&mut M, &P, &mut Context<'_, M>) + 'static,
    ) {
        self.subscribe(false, handler);
    }

    /// Calls `handler` on every send of `P`, changed or not. The simulation can then no longer
    /// skip those sends, so prefer [`change`](Self::change).
    pub fn every_send<P: Payload>(
        &mut self,
        handler: impl FnMut(&mut M, &P, &mut Context<'_, M>) + 'static,
    ) {
        self.subscribe(true, handler);
    }

    /// [`change`](Self::change) or [`every_send`](Self::every_send), for a payload that is chosen
    /// at run time. The handler gets its packed key and its value.
    pub fn words(
        &mut self,
        schema: &'static Schema,
        every_send: bool,
        handler: impl FnMut(&mut M, u64, &Words, &mut Context<'_, M>) + 'static,
    ) {
        let handler = self.add(handler);
        self.interests.subscriptions.push(Subscription { schema, handler, every_send });
    }

    /// Calls `handler` on each event `E`, after all handlers of the payload that caused it.
    pub fn event<E: Event>(
        &mut self,
        handler: impl FnMut(&mut M, &E, &mut Context<'_, M>) + 'static,
    ) {
        self.uses::<E>();
        self.subscribe(false, handler);
    }

    /// Starts the state machine behind `E`, so that [`Context::latest`] can read it.
    pub fn uses<E: Event>(&mut self) {
        self.interests.events.push(EventUse {
            schema: E::SCHEMA,
            machine: TypeId::of::<E::Source>(),
            start: || AnyMonitor::new(E::Source::default()),
        });
    }

    /// Shows the last changes of `P` with this monitor's warnings, beside those of what it handles
    /// and reads.
    pub fn explain_with<P: Payload>(&mut self) {
        self.explain_with_schema(P::SCHEMA);
    }

    /// [`explain_with`](Self::explain_with), for a payload that is chosen at run time.
    pub fn explain_with_schema(&mut self, schema: &'static Schema) {
        self.interests.shown.push(schema);
    }

    /// Makes a timer that calls `handler` when it expires. Move it into the handlers that start it.
    pub fn timer(
        &mut self,
        mut handler: impl FnMut(&mut M, SystemTimer, &mut Context<'_, M>) + 'static,
    ) -> SystemTimer {
        let timer = SystemTimer::new(self.handlers.len());
        self.add(move |me, key, _, cx| handler(me, timer.keyed(key), cx));
        timer
    }

    /// Calls `handler` once all sends of an instant are in, so it never sees a half-updated state.
    ///
    /// It runs for the first instant, for each in which another of this monitor's handlers ran, and
    /// for each in which something changed that it has read through [`Context::latest`].
    pub fn settled(&mut self, mut handler: impl FnMut(&mut M, &mut Context<'_, M>) + 'static) {
        let index = self.add(move |me, _, _, cx| handler(me, cx));
        self.interests.settled.push(index);
    }

    /// Calls `handler` when `condition` has held for `duration`, once for each unbroken spell.
    ///
    /// The condition is evaluated like a [`settled`](Self::settled) handler.
    pub fn held(
        &mut self,
        duration: Time,
        condition: impl Fn(&M, &Context<'_, M>) -> bool + 'static,
        mut handler: impl FnMut(&mut M, &mut Context<'_, M>) + 'static,
    ) {
        let timer = self.timer(move |me, _, cx| handler(me, cx));
        let mut held = false;
        self.settled(move |me, cx| {
            let holds = condition(me, cx);
            match (held, holds) {
                (false, true) => timer.start(cx, duration),
                (true, false) => timer.cancel(cx),
                _ => {}
            }
            held = holds;
        });
    }

    /// Calls `handler` once, when the first instant has settled.
    pub fn start(&mut self, handler: impl FnOnce(&mut M, &mut Context<'_, M>) + 'static) {
        let mut handler = Some(handler);
        self.settled(move |me, cx| handler.take().into_iter().for_each(|handler| handler(me, cx)));
    }

    /// Calls `handler` when the run is over: the place to judge obligations that are still open.
    pub fn end(&mut self, mut handler: impl FnMut(&mut M, &mut Context<'_, M>) + 'static) {
        let index = self.add(move |me, _, _, cx| handler(me, cx));
        self.interests.at_end.push(index);
    }

    fn subscribe<P: Payload>(
        &mut self,
        every_send: bool,
        mut handler: impl FnMut(&mut M, &P, &mut Context<'_, M>) + 'static,
    ) {
        self.words(P::SCHEMA, every_send, move |me, instance, words, cx| {
            handler(me, &P::from_words(Key::unpack(instance), words), cx);
        });
    }

    fn add(
        &mut self,
        handler: impl FnMut(&mut M, u64, &Words, &mut Context<'_, M>) + 'static,
    ) -> usize {
        self.handlers.push(Box::new(handler));
        self.handlers.len() - 1
    }
}
