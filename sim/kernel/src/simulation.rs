use std::{
    ops::ControlFlow,
    panic::{AssertUnwindSafe, catch_unwind},
};

use simwatch_diagnostics::Diagnostic;
use simwatch_monitors::{AnyMonitor, Host, HostOptions, Report, RunFacts, Summary, panic_text};
use simwatch_payloads::{Channel, Time, Words};

use crate::{
    Controller, Delivery, EndReason, Ending, Fault, Injection, Io, Random, StateProbe, Wiring,
    bus::{Bus, BusEvent},
    faults::{Injector, SenderFaults},
    io::{Halt, Surroundings},
    network::{Network, same},
    random::mix,
    repeats::Repeats,
    schedule::{Due, PartId, Schedule},
    wiring::{Medium, Part},
};

/// More rounds of zero-delay timers than this in one instant, or more changes that each set off
/// the next, are a loop.
const CHAIN_LIMIT: usize = 10_000;
/// How many instants pass between two calls of the progress callback.
const PROGRESS_INTERVAL: u32 = 1 << 14;

/// How a [`Simulation`] is run. Only the seed changes what happens in it.
#[derive(Clone, Debug)]
pub struct RunOptions {
    /// What all randomness comes from. The default is 1.
    pub seed: u64,
    /// Do every step and send, also those that nobody can observe.
    pub plain: bool,
    /// End the run in the instant of the first warning.
    pub stop_on_warning: bool,
    /// How the monitors are treated.
    pub monitors: HostOptions,
}

impl Default for RunOptions {
    fn default() -> Self {
        Self { seed: 1, plain: false, stop_on_warning: false, monitors: HostOptions::default() }
    }
}

/// One run of a model.
pub struct Simulation {
    around: Surroundings,
    parts: Vec<Part>,
    controllers: Vec<Box<dyn Controller>>,
    probes: Vec<(PartId, StateProbe)>,
    bus: Bus,
    sender_faults: SenderFaults,
    host: Host,
    repeats: Repeats,
    /// Changes that listening parts have yet to hear of.
    untold: Vec<(Channel, Words)>,
    /// The part that ran last, to be named if it panics.
    current: PartId,
    time_limit: Time,
    options: RunOptions,
}

impl Simulation {
    /// Joins a model's parts to each other and to the monitors.
    pub fn new(
        wiring: Wiring,
        monitors: Vec<AnyMonitor>,
        options: &RunOptions,
    ) -> Result<Self, Diagnostic> {
        wiring.check()?;
        let Wiring {
            parts,
            controllers,
            injections,
            probes,
            bit_rate,
            time_limit,
            monitors: own,
            ..
        } = wiring;
        let monitors = own.into_iter().chain(monitors).collect();
        let (mut network, mut sender_faults) = (Network::new(&parts)?, SenderFaults::default());
        for Injection { time, schema, instance, words } in injections {
            if let Some(channel) = network.catalog.find(schema, instance) {
                sender_faults.stick(&mut network, channel, Some(words), time, Time::FOREVER);
            }
        }
        let mut host = Host::new(network.catalog.clone(), monitors, &options.monitors)?;
        network.first_values().for_each(|(channel, words)| host.preset(channel, &words));
        if options.stop_on_warning {
            host.judge_promptly();
        }
        let mut bus = Bus::new(&network, bit_rate)?;
        if options.monitors.keep_plots {
            bus.plot_load();
        }
        Ok(Self {
            bus,
            around: Surroundings {
                network,
                schedule: Schedule::new(&parts, options.seed),
                names: parts.iter().map(|part| part.name.clone()).collect(),
                streams: parts.iter().map(|part| Random::new(options.seed, &part.name)).collect(),
                outbox: Vec::new(),
                misreadings: Vec::new(),
                sleep_until: Time::ZERO,
                halt: None,
                plain: options.plain,
            },
            parts,
            controllers,
            probes,
            sender_faults,
            host,
            repeats: Repeats::default(),
            untold: Vec::new(),
            current: 0,
            // What is due for ever must stay beyond the limit.
            time_limit: time_limit.min(Time::FOREVER - Time::secs(3600)),
            options: options.clone(),
        })
    }

    /// Adds a fault to the run.
    pub fn inject(&mut self, fault: &Fault) -> Result<(), Diagnostic> {
        let (network, losses) = (&mut self.around.network, &mut self.bus.losses);
        let (parts, senders) = (&self.parts[..], &mut self.sender_faults);
        Injector { network, parts, losses, senders, seed: self.options.seed }.install(fault)
    }

    /// When the run ends if nothing ends it sooner.
    pub fn time_limit(&self) -> Time {
        self.time_limit
    }

    /// The monitors' host, to attach specifications and taps to before the run.
    pub fn host(&mut self) -> &mut Host {
        &mut self.host
    }

    /// The report of a run that ends before it starts, which has all the names that a real one has.
    pub fn blank_report(self) -> Report {
        self.report(Halt { reason: EndReason::CutShort, failure: None })
    }

    /// Runs to the end.
    pub fn run(self) -> Report {
        self.run_with_progress(|_| ControlFlow::Continue(()))
    }

    /// Runs to the end, telling `progress` the simulated time every few milliseconds of work.
    /// If that breaks, the run is cut short.
    pub fn run_with_progress(
        mut self,
        mut progress: impl FnMut(Time) -> ControlFlow<()>,
    ) -> Report {
        let ran = catch_unwind(AssertUnwindSafe(|| self.run_instants(&mut progress)));
        let halt = ran.unwrap_or_else(|panic| {
            let name = &self.around.names[self.current];
            Halt::failure("panic", format!("{name} panicked: {}", panic_text(&*panic)), &[])
        });
        self.report(halt)
    }

    fn run_instants(&mut self, progress: &mut dyn FnMut(Time) -> ControlFlow<()>) -> Halt {
        let halt = |reason| Halt { reason, failure: None };
        self.start();
        self.update_probes();
        let mut due = Time::ZERO;
        for instants in (0..PROGRESS_INTERVAL).cycle() {
            match self.bus.run_until(due) {
                Some(BusEvent::MissedDeadline(time, channel)) => return self.missed(time, channel),
                Some(BusEvent::Arrival(time, channel)) => self.receive_frame(time, channel),
                None => self.move_to(due),
            }
            let now = self.around.schedule.now;
            due = self.next_due();
            if due <= now {
                self.run_rounds();
                self.repeats.send_due(now, &self.around.network, &mut self.host);
                self.update_probes();
            }
            self.host.settle();
            if let Some(halt) = self.around.halt.take() {
                return halt;
            } else if self.options.stop_on_warning && self.host.has_warned() {
                return halt(EndReason::CutShort);
            } else if now >= self.time_limit {
                return halt(EndReason::TimeLimit);
            } else if instants == PROGRESS_INTERVAL - 1 && progress(now).is_break() {
                break;
            }
            if due <= now {
                due = self.next_due();
            }
            due = due.min(self.host.next_timer());
        }
        halt(EndReason::CutShort)
    }

    /// Sends every first value, then starts the parts.
    fn start(&mut self) {
        let is_observed = |channel| self.options.plain || self.host.wants_repeats(channel);
        self.repeats = Repeats::new(&self.around.network, is_observed);
        self.bus.deliver_unchanged(is_observed);
        let first: Vec<(Channel, Words)> = self.around.network.first_values().collect();
        for (channel, words) in &first {
            self.change(*channel, words);
            self.tell_listeners();
        }
        for part in 0..self.controllers.len() {
            self.call(part, |controller, io| controller.start(io));
            self.tell_listeners();
        }
    }

    #[inline]
    fn next_due(&self) -> Time {
        let due = self.around.schedule.next_due().min(self.sender_faults.next_due());
        due.min(self.repeats.next_due()).min(self.time_limit)
    }

    #[inline]
    fn move_to(&mut self, time: Time) {
        self.around.schedule.move_to(time);
        self.host.advance(time);
    }

    #[inline]
    fn receive_frame(&mut self, time: Time, channel: Channel) {
        self.move_to(time);
        let line = &self.around.network.lines[channel.index()];
        if same(&line.value, &self.bus.arriving, line.field_count) {
            self.host.repeat(channel);
        } else {
            self.change(channel, &self.bus.arriving.clone());
            self.tell_listeners();
        }
    }

    fn run_rounds(&mut self) {
        let now = self.around.schedule.now;
        while self.sender_faults.next_due() <= now {
            if let Some((channel, words)) = self.sender_faults.pop_due(now) {
                self.transmit(channel, &words);
                self.tell_listeners();
            }
        }
        let mut last_timer = self.current;
        for _ in 0..CHAIN_LIMIT {
            if !self.around.schedule.begin_round() {
                return;
            }
            while let Some(due) = self.around.schedule.next_turn() {
                if self.around.halt.is_some() {
                    return;
                }
                match due {
                    Due::Step(part) => self.call(part, |controller, io| {
                        io.stay_awake();
                        controller.step(io);
                        io.around.schedule.after_step(part, io.around.sleep_until);
                    }),
                    Due::Timer(part, token) => self.call(part, |controller, io| {
                        last_timer = part;
                        controller.timer(token, io);
                        io.around.schedule.wake(part);
                    }),
                }
                self.tell_listeners();
            }
        }
        self.fail_as_looping(last_timer, "restarts a timer with no delay");
    }

    /// Runs one of a part's methods, then sends what it sent.
    #[inline]
    fn call(&mut self, part: PartId, method: impl FnOnce(&mut dyn Controller, &mut Io<'_>)) {
        self.current = part;
        method(&mut *self.controllers[part], &mut Io { around: &mut self.around, part });
        self.around.misreadings.clear();
        if !self.around.outbox.is_empty() {
            self.empty_outbox();
        }
    }

    fn empty_outbox(&mut self) {
        let mut outbox = std::mem::take(&mut self.around.outbox);
        for (channel, words) in &outbox {
            let line = &mut self.around.network.lines[channel.index()];
            if same(&line.sent, words, line.field_count) && !matches!(line.medium, Medium::Events) {
                continue;
            }
            line.sent = *words;
            let looks_like_nan = |bits: &u64| f64::from_bits(*bits).is_nan();
            if matches!(line.medium, Medium::Bus { .. })
                && words[..line.field_count].iter().any(looks_like_nan)
            {
                self.refuse_nan(*channel, words);
            }
            if !self.around.network.lines[channel.index()].is_faulty {
                self.transmit(*channel, words);
            } else if let Some(words) =
                self.sender_faults.send(*channel, self.around.schedule.now, words)
            {
                self.transmit(*channel, &words);
            }
        }
        outbox.clear();
        self.around.outbox = outbox;
    }

    /// Packed into a frame, NaN would arrive as an ordinary number.
    #[cold]
    fn refuse_nan(&mut self, channel: Channel, words: &Words) {
        let catalog = &self.around.network.catalog;
        let mut fields = catalog.schema(channel).fields().iter().zip(words);
        if let Some(((field, _), _)) = fields.find(|((_, kind), bits)| {
            *kind == simwatch_payloads::FieldKind::Float && f64::from_bits(**bits).is_nan()
        }) {
            let (part, signal) = (self.current, catalog.signal_name(channel, field));
            let message = format!("{} sends NaN as `{signal}`", self.parts[part].name);
            Io { around: &mut self.around, part }.fail("bad command", message, &[]);
        }
    }

    /// Puts a value on its wire, or in its mailbox.
    #[inline]
    fn transmit(&mut self, channel: Channel, words: &Words) {
        let line = &self.around.network.lines[channel.index()];
        match line.medium {
            Medium::Bus { .. } => self.bus.write(channel, words),
            Medium::Wire { .. } if line.is_faulty && line.value == *words => {}
            Medium::Wire { .. } | Medium::Events => {
                if !self.bus.losses.triggers.is_empty() && line.value == Words::default() {
                    self.bus.losses.wire_left_blank(channel, self.around.schedule.now);
                }
                self.change(channel, words);
            }
        }
    }

    #[inline]
    fn change(&mut self, channel: Channel, words: &Words) {
        let Surroundings { network, schedule, .. } = &mut self.around;
        network.change(channel, schedule.now, words, |part| schedule.wake(part));
        self.host.change(channel, words);
        if !network.lines[channel.index()].listeners.is_empty() {
            self.untold.push((channel, *words));
        }
    }

    /// Calls the listeners of each change, and of the changes that they make in turn.
    #[inline]
    fn tell_listeners(&mut self) {
        if !self.untold.is_empty() {
            self.tell_untold();
        }
    }

    fn tell_untold(&mut self) {
        let (mut told, mut generation_end, mut generations) = (0, self.untold.len(), 0);
        while let Some(&(channel, words)) = self.untold.get(told) {
            if told == generation_end {
                (generation_end, generations) = (self.untold.len(), generations + 1);
                // The second limit is for a loop that sends more with each generation.
                if generations > CHAIN_LIMIT || told > 100 * CHAIN_LIMIT {
                    let sender = self.around.network.lines[channel.index()].sender;
                    self.fail_as_looping(sender, "answers each change with another");
                    break;
                }
            }
            told += 1;
            let catalog = &self.around.network.catalog;
            let (schema, instance) = (catalog.schema(channel).id(), catalog.instance(channel));
            let delivery = Delivery { schema, instance, words: &words };
            for index in 0..self.around.network.lines[channel.index()].listeners.len() {
                let part = self.around.network.lines[channel.index()].listeners[index];
                self.call(part, |controller, io| {
                    controller.changed(&delivery, io);
                    io.around.schedule.wake(part);
                });
            }
        }
        self.untold.clear();
    }

    fn update_probes(&self) {
        self.probes.iter().for_each(|(part, probe)| probe.set(self.controllers[*part].state()));
    }

    fn fail_as_looping(&mut self, part: PartId, how: &str) {
        let message = format!("{} {how}, so time cannot pass", self.around.names[part]);
        self.around.halt.get_or_insert(Halt::failure("zero-delay loop", message, &[]));
    }

    fn missed(&mut self, time: Time, channel: Channel) -> Halt {
        self.move_to(time);
        let (name, load) = (self.around.network.catalog.name(channel), 100.0 * self.bus.demand());
        let message = format!(
            "the CAN message `{name}` was not sent within its period; the messages need \
             {load:.0}% of the bus, so raise the bit rate or lengthen periods"
        );
        Halt::failure("missed deadline", message, &[])
    }

    fn report(mut self, halt: Halt) -> Report {
        let (time, stopped_at_warning) = (self.around.schedule.now, self.host.has_warned());
        let (metrics, failures, coverage) = (Summary::default(), Vec::new(), Vec::new());
        let mut ending =
            Ending { time, reason: halt.reason, metrics, failures, coverage, host: &self.host };
        if let Some((kind, message, evidence)) = halt.failure {
            ending.fail(&kind, message, &evidence);
        }
        for (controller, name) in self.controllers.iter_mut().zip(&self.around.names) {
            if let Err(panic) = catch_unwind(AssertUnwindSafe(|| controller.finish(&mut ending))) {
                ending.fail("panic", format!("{name} panicked: {}", panic_text(&*panic)), &[]);
            }
        }
        let Ending { mut metrics, failures, coverage, .. } = ending;
        if let Some((overall, peak)) = self.bus.utilisation(time) {
            metrics.add("bus_utilisation", overall);
            metrics.add("bus_utilisation_peak", peak);
            if self.bus.losses.are_possible() {
                metrics.add("lost_updates", self.bus.lost_updates);
            }
        }
        let why = match self.options.stop_on_warning && stopped_at_warning {
            true => "stopped at the first warning",
            false => "interrupted",
        };
        let fingerprint = mix(self.around.network.fingerprint);
        let mut report = self.host.into_report();
        report.series.extend(self.bus.take_load());
        Report {
            failures,
            metrics,
            coverage,
            run: Some(RunFacts { seed: self.options.seed, simulated: time, fingerprint }),
            cut_short: (halt.reason == EndReason::CutShort).then(|| why.to_owned()),
            ..report
        }
    }
}
