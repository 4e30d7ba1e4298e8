//! Seats monitors and their state machines in a host, and routes channels to them.

use simwatch_diagnostics::{Diagnostic, suggest};
use simwatch_payloads::{Catalog, Channel, Schema, Time};

use super::{Attention, Host, Route, Slot};
use crate::AnyMonitor;

/// How a [`Host`] treats its monitors.
#[derive(Clone, Debug, Default)]
pub struct HostOptions {
    /// Keep every warning and message, where the default keeps a monitor's first hundred.
    pub keep_all_findings: bool,
    /// Keep every signal for plots, in bounded memory.
    pub keep_plots: bool,
    /// Have formulas say how near they came to each way of being violated, for a search.
    pub keep_leads: bool,
    /// A monitor to follow step by step.
    pub trace: Option<TraceWindow>,
}

/// Asks for a `tracing` event, with target `simwatch::trace`, for each call of one monitor.
#[derive(Clone, Debug)]
pub struct TraceWindow {
    /// The monitor's name, in any letter case.
    pub monitor: String,
    /// The first instant to show.
    pub from: Time,
    /// The last instant to show.
    pub until: Time,
}

impl Host {
    /// Hosts monitors for a source that sends what `catalog` lists, and no other type of payload.
    ///
    /// A monitor that listens to anything else would pass without a word, so that is an error.
    pub fn new(
        catalog: Catalog,
        monitors: Vec<AnyMonitor>,
        options: &HostOptions,
    ) -> Result<Self, Diagnostic> {
        let mut host = Self::open(monitors, options);
        let events = host.slots.iter().flat_map(|slot| &slot.interests.events);
        host.known = Some(catalog.schemas().into_iter().chain(events.map(|e| e.schema)).collect());
        for slot in &host.slots {
            for subscription in &slot.interests.subscriptions {
                host.require_known(subscription.schema).map_err(|error| {
                    let name = &slot.ledger.report.name;
                    Diagnostic::new(format!("the monitor {name} listens to {}", error.message()))
                        .hint(error.hints().join("; "))
                })?;
            }
        }
        if let Some(trace) = &options.trace
            && host.slots.iter().all(|slot| slot.traced.is_none())
        {
            let names = host.slots.iter().map(|slot| &slot.ledger.report.name);
            return Err(Diagnostic::new(format!("this run has no monitor `{}`", trace.monitor))
                .hint(suggest(&trace.monitor, names)));
        }
        host.shared.catalog = catalog;
        host.route_new_channels();
        Ok(host)
    }

    /// Hosts monitors for a source that does not know beforehand what it will send.
    pub fn open(monitors: Vec<AnyMonitor>, options: &HostOptions) -> Self {
        let mut host = Self { needs_settling: true, ..Self::default() };
        host.shared.keep_all = options.keep_all_findings;
        host.shared.keep_leads = options.keep_leads;
        host.shared.plotter = options.keep_plots.then(Box::default);
        for monitor in monitors {
            host.slots.push(Slot::new(host.slots.len(), monitor, false));
        }
        // Machines may use further machines, so the list grows as it is read.
        let mut user = 0;
        while let Some(slot) = host.slots.get(user) {
            for event in slot.interests.events.clone() {
                if host.slots.iter().all(|slot| slot.machine != Some(event.machine)) {
                    host.slots.push(Slot::new(host.slots.len(), (event.start)(), true));
                }
            }
            user += 1;
        }
        if let Some(trace) = &options.trace {
            for slot in &mut host.slots {
                let chosen = slot.ledger.report.name.eq_ignore_ascii_case(&trace.monitor);
                slot.traced = chosen.then_some((trace.from, trace.until));
            }
        }
        host
    }

    pub(super) fn require_known(&self, schema: &Schema) -> Result<(), Diagnostic> {
        let Some(known) = &self.known else { return Ok(()) };
        let name = schema.name();
        match known.iter().find(|other| other.id() == schema.id()) {
            Some(other) if (other.keys(), other.fields()) == (schema.keys(), schema.fields()) => {
                Ok(())
            }
            Some(_) => Err(Diagnostic::new(format!("`{name}`, which has other fields here"))
                .hint("two payload types have this name; rename one")),
            None => Err(Diagnostic::new(format!("`{name}`, which nothing sends here"))
                .hint(suggest(&name, known.iter().map(|other| other.name())))
                .hint("a state machine's event needs `on.event` or `on.uses`")),
        }
    }

    /// The channel of an instance, which is made if this is the first mention of it.
    pub(super) fn channel(&mut self, schema: &'static Schema, instance: u64) -> Channel {
        let channel = self.shared.catalog.add(schema, instance);
        if channel.index() >= self.routes.len() {
            self.route_new_channels();
        }
        channel
    }

    fn route_new_channels(&mut self) {
        let catalog = &self.shared.catalog;
        self.shared.history.grow_to(catalog.channels().len());
        for channel in catalog.channels().skip(self.routes.len()) {
            let (id, mut route) = (catalog.schema(channel).id(), Route::default());
            for (index, slot) in self.slots.iter_mut().enumerate() {
                let is_shown = slot.interests.shown.iter().any(|schema| schema.id() == id);
                let mut attention = if is_shown { Attention::Shown } else { Attention::None };
                for wanted in slot.interests.subscriptions.iter().filter(|s| s.schema.id() == id) {
                    attention = Attention::Shown;
                    route.on_change.push((index, wanted.handler));
                    if wanted.every_send {
                        route.on_repeat.push((index, wanted.handler));
                    }
                }
                slot.ledger.attention.push(attention);
            }
            self.routes.push(route);
        }
    }
}
