//! The two kinds of thing that a scenario can run: parts on the kernel, and a plain function.

pub(crate) mod fmu;
mod sampling;

use std::ops::ControlFlow;

use simwatch_diagnostics::Diagnostic;
use simwatch_kernel::{Fault, RunOptions, Simulation, Swap, Wiring};
use simwatch_monitors::{AnyMonitor, Host, Report};
use simwatch_payloads::Time;

pub use self::sampling::Function;
use self::sampling::Sampling;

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

/// A system that is joined to its monitors.
#[expect(clippy::large_enum_variant, reason = "there is one for each run")]
pub(crate) enum Run {
    Wired(Simulation),
    Function(Sampling),
}

impl Run {
    pub(crate) fn new(
        system: System,
        mut swaps: impl Iterator<Item = Swap>,
        monitors: Vec<AnyMonitor>,
        options: &RunOptions,
    ) -> Result<Self, Diagnostic> {
        match system {
            System::Wired(mut wiring) => {
                swaps.try_for_each(|swap| wiring.swap(&swap))?;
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
            Self::Function(sampling) => &mut sampling.outlet.host,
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
            Self::Function(sampling) => sampling.outlet.host.into_report(),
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
        .hint("it is a plain function of time, with no parts, wires or bus")
}
