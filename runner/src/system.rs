//! The two kinds of thing that a scenario can run: parts on the kernel, and a plain function.

use std::{
    ops::ControlFlow,
    panic::{AssertUnwindSafe, catch_unwind},
};

use simwatch_diagnostics::Diagnostic;
use simwatch_kernel::{Fault, RunOptions, Simulation, Swap, Wiring};
use simwatch_monitors::{AnyMonitor, Failure, Finding, Host, Report, RunFacts, panic_text};
use simwatch_payloads::{Catalog, Channel, Payload, Schema, Time, Words};

/// How many samples pass between two calls of the progress callback.
const PROGRESS_INTERVAL: i64 = 1 << 14;

/// What one run of a model is made of.
pub enum System {
    /// Parts that are joined by wires and a bus.
    Wired(Wiring),
    /// A function of time, which needs no kernel.
    Function(Function),
}

impl From<Wiring> for System {
    fn from(wiring: Wiring) -> Self {
        Self::Wired(wiring)
    }
}

impl From<Function> for System {
    fn from(function: Function) -> Self {
        Self::Function(function)
    }
}

/// A model that is one function with one payload for its output. Monitors, specifications and
/// recordings treat it like any other; it has no controllers to swap, and takes no faults.
pub struct Function {
    schema: &'static Schema,
    period: Time,
    duration: Time,
    sample: Box<dyn FnMut(Time) -> Words>,
}

impl Function {
    /// `sample` is called at time zero and then once a `period`, up to and at `duration`.
    pub fn new<P: Payload<Key = ()>>(
        period: Time,
        duration: Time,
        mut sample: impl FnMut(Time) -> P + 'static,
    ) -> Self {
        let sample = Box::new(move |time| sample(time).to_words());
        Self { schema: P::SCHEMA, period, duration, sample }
    }
}

/// A system that is joined to its monitors.
#[expect(clippy::large_enum_variant, reason = "there is one for each run")]
pub(crate) enum Run {
    Wired(Simulation),
    Function(Sampling),
}

impl Run {
    pub(crate) fn new<'a>(
        system: System,
        mut swaps: impl Iterator<Item = &'a Swap>,
        monitors: Vec<AnyMonitor>,
        options: &RunOptions,
    ) -> Result<Self, Diagnostic> {
        match system {
            System::Wired(mut wiring) => {
                swaps.try_for_each(|swap| wiring.swap(swap))?;
                Simulation::new(wiring, monitors, options).map(Self::Wired)
            }
            System::Function(_) if swaps.next().is_some() => Err(no_parts("controllers")),
            System::Function(function) => {
                Sampling::new(function, monitors, options).map(Self::Function)
            }
        }
    }

    pub(crate) fn host(&mut self) -> &mut Host {
        match self {
            Self::Wired(simulation) => simulation.host(),
            Self::Function(sampling) => &mut sampling.host,
        }
    }

    pub(crate) fn inject(&mut self, fault: &Fault) -> Result<(), Diagnostic> {
        match self {
            Self::Wired(simulation) => simulation.inject(fault),
            Self::Function(_) => Err(no_parts("faults")),
        }
    }

    pub(crate) fn time_limit(&self) -> Time {
        match self {
            Self::Wired(simulation) => simulation.time_limit(),
            Self::Function(sampling) => sampling.function.duration,
        }
    }

    pub(crate) fn blank_report(self) -> Report {
        match self {
            Self::Wired(simulation) => simulation.blank_report(),
            Self::Function(sampling) => sampling.host.into_report(),
        }
    }

    pub(crate) fn run_with_progress(self, progress: impl FnMut(Time) -> ControlFlow<()>) -> Report {
        match self {
            Self::Wired(simulation) => simulation.run_with_progress(progress),
            Self::Function(sampling) => sampling.run(progress),
        }
    }
}

fn no_parts(what: &str) -> Diagnostic {
    Diagnostic::new(format!("this model takes no {what}"))
        .hint("it is a plain function, with no parts, wires or bus")
}

pub(crate) struct Sampling {
    function: Function,
    host: Host,
    channel: Channel,
    seed: u64,
    stop_on_warning: bool,
    fingerprint: u64,
}

impl Sampling {
    fn new(
        function: Function,
        monitors: Vec<AnyMonitor>,
        options: &RunOptions,
    ) -> Result<Self, Diagnostic> {
        if function.period <= Time::ZERO {
            return Err(Diagnostic::new("the model has a period of zero")
                .hint("time could never pass; give it a period such as 10 ms"));
        }
        let mut catalog = Catalog::default();
        let channel = catalog.add(function.schema, 0);
        let mut host = Host::new(catalog, monitors, &options.monitors)?;
        host.preset(channel, &Words::default());
        if options.stop_on_warning {
            host.judge_promptly();
        }
        let RunOptions { seed, stop_on_warning, .. } = *options;
        Ok(Self {
            fingerprint: function.schema.id(),
            function,
            host,
            channel,
            seed,
            stop_on_warning,
        })
    }

    fn run(mut self, mut progress: impl FnMut(Time) -> ControlFlow<()>) -> Report {
        let ran = catch_unwind(AssertUnwindSafe(|| self.deliver(&mut progress)));
        let simulated = self.host.now();
        let failures = ran.as_ref().err().map(|panic| {
            let message = format!("the model panicked: {}", panic_text(&**panic));
            Failure { kind: "panic".to_owned(), finding: Finding::new(simulated, message) }
        });
        Report {
            failures: failures.into_iter().collect(),
            run: Some(RunFacts { seed: self.seed, simulated, fingerprint: self.fingerprint }),
            cut_short: ran.unwrap_or_default().map(str::to_owned),
            ..self.host.into_report()
        }
    }

    /// Says why it ended early, if it did.
    fn deliver(
        &mut self,
        progress: &mut dyn FnMut(Time) -> ControlFlow<()>,
    ) -> Option<&'static str> {
        let Self { function: Function { schema, period, duration, sample }, host, channel, .. } =
            self;
        for index in 0..=duration.as_nanos() / period.as_nanos() {
            let now = *period * index;
            host.advance(now);
            let words = sample(now);
            if host.would_change(*channel, &words) {
                host.change(*channel, &words);
                let fields = &words[..schema.fields().len()];
                self.fingerprint =
                    simwatch_kernel::fingerprint(self.fingerprint, schema.id(), now, fields);
            } else {
                host.repeat(*channel);
            }
            if self.stop_on_warning {
                host.settle();
                if host.has_warned() {
                    return Some("stopped at the first warning");
                }
            }
            if (index + 1) % PROGRESS_INTERVAL == 0 && progress(now).is_break() {
                return Some("interrupted");
            }
        }
        host.advance(*duration);
        None
    }
}
