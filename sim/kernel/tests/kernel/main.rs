//! The kernel on toy models that know nothing of elevators.

mod bus;
mod failures;
mod scheduling;

use std::{cell::RefCell, rc::Rc};

use simwatch_kernel::{Controller, Delivery, Fault, Io, Part, RunOptions, Simulation, Wiring};
use simwatch_monitors::{AnyMonitor, Handlers, Monitor, Report};
use simwatch_payloads::{Can, CanMessage, Payload, Time, payload};

payload! {
    struct Count as "count" [number: u8] { value: u16 }
}

impl CanMessage for Count {
    const BYTES: u8 = 2;

    fn can_id(number: u8) -> u32 {
        0x100 + u32::from(number)
    }
    fn encode(&self) -> u64 {
        self.value.into()
    }
    fn decode(number: u8, data: u64) -> Self {
        Self { number, value: data as u16 }
    }
}

/// A controller that does the same whatever it is called for.
struct Act<F>(F);

impl<F: FnMut(&mut Io<'_>) + 'static> Controller for Act<F> {
    fn step(&mut self, io: &mut Io<'_>) {
        self.0(io);
    }
    fn timer(&mut self, _: u64, io: &mut Io<'_>) {
        self.0(io);
    }
    fn changed(&mut self, _: &Delivery<'_>, io: &mut Io<'_>) {
        self.0(io);
    }
}

fn add(
    wiring: &mut Wiring,
    name: &str,
    connect: impl FnOnce(&mut Part) -> &mut Part,
    act: impl FnMut(&mut Io<'_>) + 'static,
) {
    let mut part = Part::new(name);
    connect(&mut part);
    wiring.add(part, Act(act));
}

/// Keeps each change, or each send, of a payload.
#[derive(Debug)]
struct Log<P> {
    every_send: bool,
    entries: Rc<RefCell<Vec<(Time, P)>>>,
}

impl<P: Payload> Monitor for Log<P> {
    fn register(&self, on: &mut Handlers<Self>) {
        if self.every_send {
            on.every_send(|me, sent: &P, cx| me.entries.borrow_mut().push((cx.now(), *sent)));
        } else {
            on.change(|me, sent: &P, cx| me.entries.borrow_mut().push((cx.now(), *sent)));
        }
    }
}

fn run<P: Payload>(
    wiring: Wiring,
    options: RunOptions,
    every_send: bool,
    faults: &[Fault],
) -> (Report, Vec<(Time, P)>) {
    let entries = Rc::new(RefCell::new(Vec::new()));
    let monitor = AnyMonitor::new(Log { every_send, entries: entries.clone() });
    let mut simulation = Simulation::new(wiring, vec![monitor], &options).unwrap();
    faults.iter().for_each(|fault| simulation.inject(fault).unwrap());
    (simulation.run(), entries.take())
}

fn seeded(seed: u64) -> RunOptions {
    RunOptions { seed, ..RunOptions::default() }
}

fn config() -> proptest::prelude::ProptestConfig {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::prelude::ProptestConfig { rng_seed, cases: 200, ..Default::default() }
}

type Frame = Can<Count>;
