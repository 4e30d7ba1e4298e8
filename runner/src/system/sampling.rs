//! Runs a model that has no kernel: it is asked for its values at each sample time.

use std::{
    ops::ControlFlow,
    panic::{AssertUnwindSafe, catch_unwind},
};

use simwatch_diagnostics::Diagnostic;
use simwatch_kernel::RunOptions;
use simwatch_monitors::{AnyMonitor, Failure, Finding, Host, Report, RunFacts, panic_text};
use simwatch_payloads::{Catalog, Channel, FieldKind, Payload, Schema, Time, Words};

/// A model that is a function of time. Monitors, specifications and recordings treat it like any
/// other; it has no controllers to swap, and takes no faults.
pub struct Function {
    pub(crate) period: Time,
    pub(crate) duration: Time,
    pub(crate) sampler: Box<dyn Sampler>,
}

impl Function {
    /// `sample` is called at time zero and then once a `period`, up to and at `duration`.
    pub fn new<P: Payload<Key = ()>>(
        period: Time,
        duration: Time,
        sample: impl FnMut(Time) -> P + 'static,
    ) -> Self {
        Self { period, duration, sampler: Box::new(OnePayload(sample)) }
    }

    /// The same for payloads that are chosen at run time, and have no keys. `sample` fills in a
    /// value for each, or gives the reason for which the run fails.
    pub fn of_words(
        schemas: Vec<&'static Schema>,
        period: Time,
        duration: Time,
        sample: impl FnMut(Time, &mut [Words]) -> Result<(), String> + 'static,
    ) -> Self {
        let values = vec![Words::default(); schemas.len()];
        Self { period, duration, sampler: Box::new(Untyped { schemas, values, sample }) }
    }
}

/// Why a [`Sampler`] goes no further.
pub(crate) enum Halt {
    /// Its work is done.
    Finished,
    /// The kind of failure, and its message.
    Failed(&'static str, String),
}

/// What a [`Function`] takes its values from.
pub(crate) trait Sampler {
    /// Its payloads, each with what it reads as before its first sample.
    fn payloads(&self) -> Vec<(&'static Schema, Words)>;

    /// Moves the outlet on to `now`, and sends that instant's values.
    fn sample(&mut self, now: Time, outlet: &mut Outlet) -> Result<(), Halt>;

    /// How many samples pass between two calls of the progress callback.
    fn progress_interval(&self) -> i64 {
        1 << 14
    }

    /// For the report, once the run is over.
    fn notes(&self) -> Vec<String> {
        Vec::new()
    }
}

struct OnePayload<F>(F);

impl<P: Payload, F: FnMut(Time) -> P> Sampler for OnePayload<F> {
    fn payloads(&self) -> Vec<(&'static Schema, Words)> {
        vec![(P::SCHEMA, Words::default())]
    }

    fn sample(&mut self, now: Time, outlet: &mut Outlet) -> Result<(), Halt> {
        outlet.host.advance(now);
        outlet.send(0, &self.0(now).to_words(), true);
        Ok(())
    }
}

struct Untyped<F> {
    schemas: Vec<&'static Schema>,
    values: Vec<Words>,
    sample: F,
}

impl<F: FnMut(Time, &mut [Words]) -> Result<(), String>> Sampler for Untyped<F> {
    fn payloads(&self) -> Vec<(&'static Schema, Words)> {
        // A run that fails before its first sample must not have zeros to pass on.
        let blank = |schema: &Schema| {
            let is_float =
                |at: usize| schema.fields().get(at).is_some_and(|it| it.1 == FieldKind::Float);
            std::array::from_fn(|at| if is_float(at) { f64::NAN.to_bits() } else { 0 })
        };
        self.schemas.iter().map(|schema| (*schema, blank(schema))).collect()
    }

    fn sample(&mut self, now: Time, outlet: &mut Outlet) -> Result<(), Halt> {
        outlet.host.advance(now);
        (self.sample)(now, &mut self.values).map_err(|why| Halt::Failed("model failed", why))?;
        (0..).zip(&self.values).for_each(|(payload, words)| outlet.send(payload, words, true));
        Ok(())
    }
}

/// The way from a [`Sampler`] to the monitors. Payloads go by their position.
pub(crate) struct Outlet {
    pub(crate) host: Host,
    channels: Vec<(Channel, &'static Schema)>,
    fingerprint: u64,
}

impl Outlet {
    pub(crate) fn is_heard(&self, payload: usize) -> bool {
        self.host.is_heard(self.channels[payload].0)
    }

    /// What is sent only when it is heard must stay out of the fingerprint.
    #[inline]
    pub(crate) fn send(&mut self, payload: usize, words: &Words, is_in_fingerprint: bool) {
        let (channel, schema) = self.channels[payload];
        if !self.host.would_change(channel, words) {
            return self.host.repeat(channel);
        }
        self.host.change(channel, words);
        if is_in_fingerprint {
            let (now, fields) = (self.host.now(), &words[..schema.fields().len()]);
            self.fingerprint =
                simwatch_kernel::fingerprint(self.fingerprint, schema.id(), now, fields);
        }
    }
}

/// One run of a [`Function`].
pub(crate) struct Sampling {
    pub(crate) function: Function,
    pub(crate) outlet: Outlet,
    seed: u64,
    stop_on_warning: bool,
}

impl Sampling {
    pub(crate) fn new(
        function: Function,
        monitors: Vec<AnyMonitor>,
        options: &RunOptions,
    ) -> Result<Self, Diagnostic> {
        if function.period <= Time::ZERO {
            return Err(Diagnostic::new("the model has a period of zero")
                .hint("time could never pass; give it a period such as 10 ms"));
        }
        let (mut catalog, payloads) = (Catalog::default(), function.sampler.payloads());
        let channels: Vec<_> =
            payloads.iter().map(|(schema, _)| (catalog.add(schema, 0), *schema)).collect();
        let mut host = Host::new(catalog, monitors, &options.monitors)?;
        for ((channel, _), (_, initial)) in channels.iter().zip(&payloads) {
            host.preset(*channel, initial);
        }
        if options.stop_on_warning {
            host.judge_promptly();
        }
        let fingerprint = channels.first().map_or(0, |first| first.1.id());
        let RunOptions { seed, stop_on_warning, .. } = *options;
        Ok(Self { function, outlet: Outlet { host, channels, fingerprint }, seed, stop_on_warning })
    }

    pub(crate) fn run(mut self, mut progress: impl FnMut(Time) -> ControlFlow<()>) -> Report {
        let ran = catch_unwind(AssertUnwindSafe(|| self.deliver(&mut progress)));
        let ran = ran.unwrap_or_else(|panic| {
            Err(Halt::Failed("panic", format!("the model panicked: {}", panic_text(&*panic))))
        });
        let Outlet { host, fingerprint, .. } = self.outlet;
        let simulated = host.now();
        let mut report = host.into_report();
        report.run = Some(RunFacts { seed: self.seed, simulated, fingerprint });
        report.notes.extend(self.function.sampler.notes());
        match ran {
            Ok(why) => report.cut_short = why.map(str::to_owned),
            Err(Halt::Finished) => {}
            Err(Halt::Failed(kind, message)) => report
                .failures
                .push(Failure { kind: kind.to_owned(), finding: Finding::new(simulated, message) }),
        }
        report
    }

    /// Says why it was cut short, if it was.
    fn deliver(
        &mut self,
        progress: &mut dyn FnMut(Time) -> ControlFlow<()>,
    ) -> Result<Option<&'static str>, Halt> {
        let Self { function: Function { period, duration, sampler }, outlet, .. } = self;
        let interval = sampler.progress_interval();
        let mut asks_at = interval - 1;
        for index in 0..=duration.as_nanos() / period.as_nanos() {
            let now = *period * index;
            sampler.sample(now, outlet)?;
            if self.stop_on_warning {
                outlet.host.settle();
                if outlet.host.has_warned() {
                    return Ok(Some("stopped at the first warning"));
                }
            }
            if index == asks_at {
                asks_at += interval;
                if progress(now).is_break() {
                    return Ok(Some("interrupted"));
                }
            }
        }
        outlet.host.advance(*duration);
        Ok(None)
    }
}
