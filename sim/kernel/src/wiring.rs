use std::{any::Any, cell::OnceCell};

use simwatch_diagnostics::{Diagnostic, suggest};
use simwatch_monitors::AnyMonitor;
use simwatch_payloads::{CanMessage, Key, Payload, Schema, Time, Words};

use crate::{Controller, Injection, Place, Role, StateProbe, Swap, schedule::MAX_PARTS};

/// From a packed key and a value, to the frame's data and the value that receivers get.
pub(crate) type Codec = fn(u64, &Words) -> (u64, Words);

#[derive(Clone, Copy)]
pub(crate) enum Medium {
    Wire { repeat: Option<Time> },
    Events,
    Bus { period: Time, id: u32, bytes: u8, codec: Codec },
}

pub(crate) struct Output {
    pub(crate) schema: &'static Schema,
    pub(crate) instance: u64,
    pub(crate) initial: Words,
    pub(crate) medium: Medium,
}

/// How one part is connected: its period, what it sends and which wires it may read.
///
/// Every part may read every CAN message. Each payload instance has exactly one sender.
pub struct Part {
    pub(crate) name: String,
    pub(crate) period: Option<Time>,
    pub(crate) outputs: Vec<Output>,
    pub(crate) wires_read: Vec<(&'static Schema, u64)>,
    pub(crate) reads_all_wires: bool,
    /// A payload, and one instance of it or all.
    pub(crate) listens: Vec<(&'static Schema, Option<u64>)>,
}

impl Part {
    /// A part with no connections yet. Its name is unique, and seeds its jitter and random stream.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            period: None,
            outputs: Vec::new(),
            wires_read: Vec::new(),
            reads_all_wires: false,

            listens: Vec::new(),
        }
    }

    /// Steps once every `period`.
    pub fn every(&mut self, period: Time) -> &mut Self {
        self.period = Some(period);
        self
    }

    /// Drives a wire, which holds its value. It is sent on change, and every `repeat` if given.
    pub fn wire<P: Payload>(&mut self, initial: P, repeat: impl Into<Option<Time>>) -> &mut Self {
        self.output(initial, Medium::Wire { repeat: repeat.into() })
    }

    /// Drives a wire of happenings: it has no first value, and every send counts as a change.
    pub fn events<P: Payload>(&mut self, key: P::Key) -> &mut Self {
        self.output(P::blank(key), Medium::Events)
    }

    /// Owns a CAN mailbox, whose frame is queued at the start and then every `period`.
    pub fn mailbox<M: CanMessage>(&mut self, initial: M, period: Time) -> &mut Self {
        let codec: Codec = |instance, words| {
            let data = M::from_words(Key::unpack(instance), words).encode();
            (data, M::decode(Key::unpack(instance), data).to_words())
        };
        let id = M::can_id(initial.key());
        self.output(initial, Medium::Bus { period, id, bytes: M::BYTES, codec })
    }

    /// May read one wire.
    pub fn reads<P: Payload>(&mut self, key: P::Key) -> &mut Self {
        self.wires_read.push((P::SCHEMA, key.pack()));
        self
    }

    /// May read every wire, as the physical world can.
    pub fn reads_all_wires(&mut self) -> &mut Self {
        self.reads_all_wires = true;
        self
    }

    /// Has [`Controller::changed`] called for every change of any instance of `P`.
    pub fn listens<P: Payload>(&mut self) -> &mut Self {
        self.listens.push((P::SCHEMA, None));
        self
    }

    /// Like [`listens`](Self::listens), for one instance.
    pub fn listens_to<P: Payload>(&mut self, key: P::Key) -> &mut Self {
        self.listens.push((P::SCHEMA, Some(key.pack())));
        self
    }

    /// Whether it may read what another part sends.
    pub(crate) fn may_read(&self, output: &Output) -> bool {
        let wanted = (output.schema.id(), output.instance);
        matches!(output.medium, Medium::Bus { .. })
            || self.reads_all_wires
            || self.wires_read.iter().any(|wire| (wire.0.id(), wire.1) == wanted)
    }

    fn output<P: Payload>(&mut self, initial: P, medium: Medium) -> &mut Self {
        let (instance, initial) = (initial.key().pack(), initial.to_words());
        self.outputs.push(Output { schema: P::SCHEMA, instance, initial, medium });
        self
    }
}

/// A model's parts and how they are joined, ready to be [simulated](crate::Simulation).
pub struct Wiring {
    pub(crate) parts: Vec<Part>,
    pub(crate) controllers: Vec<Box<dyn Controller>>,
    pub(crate) bit_rate: u32,
    pub(crate) time_limit: Time,
    pub(crate) monitors: Vec<AnyMonitor>,
    pub(crate) injections: Vec<Injection>,
    pub(crate) probes: Vec<(usize, StateProbe)>,
    pub(crate) places: Vec<(usize, &'static str, Box<dyn Any>)>,
}

impl Wiring {
    /// A model that runs until a part ends it, or until `time_limit`. The bus runs at 200 kbit/s.
    pub fn new(time_limit: Time) -> Self {
        let (parts, controllers, monitors, injections, probes, places) = Default::default();
        Self {
            parts,
            controllers,
            monitors,
            injections,
            probes,
            places,
            bit_rate: 200_000,
            time_limit,
        }
    }

    /// Sets the bus's speed in bit/s.
    pub fn set_bit_rate(&mut self, bits_per_second: u32) {
        self.bit_rate = bits_per_second;
    }

    /// Adds a part that users cannot replace.
    pub fn add(&mut self, part: Part, controller: impl Controller) {
        self.parts.push(part);
        self.controllers.push(Box::new(controller));
    }

    /// Adds a part that a [`Swap`] for its role replaces or wraps.
    pub fn add_in_role<R: Role, C: Controller>(&mut self, part: Part, place: R, make: fn(&R) -> C) {
        self.add(part, make(&place));
        self.places.push((self.parts.len() - 1, R::NAME, Box::new(place)));
    }

    /// Applies a swap to every part of its role. It is an error if the model has none.
    pub fn swap(&mut self, swap: &Swap) -> Result<(), Diagnostic> {
        let signals = OnceCell::new();
        for crate::role::Change { role, rebuild, .. } in &swap.0 {
            let role = &&**role;
            let mut roles: Vec<&str> = self.places.iter().map(|place| place.1).collect();
            if !roles.contains(role) {
                roles.sort_unstable();
                roles.dedup();
                return Err(Diagnostic::new(format!("this model has no `{role}`"))
                    .hint(suggest(role, roles)));
            }
            for (index, _, place) in self.places.iter().filter(|place| place.1 == *role) {
                // A part that was cut out for a script test stays out.
                if !self.probes.is_empty() && self.probes.iter().all(|probe| probe.0 != *index) {
                    continue;
                }
                let inner = std::mem::replace(&mut self.controllers[*index], Box::new(Vacant));
                let untyped = Place { parts: &self.parts, index: *index, signals: &signals };
                self.controllers[*index] = rebuild(&**place, &untyped, inner)?;
            }
        }
        Ok(())
    }

    /// Adds a monitor that belongs to the model, and runs whatever others are chosen.
    pub fn add_monitor(&mut self, monitor: AnyMonitor) {
        self.monitors.push(monitor);
    }

    pub(crate) fn check(&self) -> Result<(), Diagnostic> {
        let Self { parts, bit_rate, .. } = self;
        if parts.len() > MAX_PARTS {
            return Err(Diagnostic::new(format!("a model has at most {MAX_PARTS} parts")));
        }
        if !(1..=100_000_000).contains(bit_rate) {
            return Err(Diagnostic::new(format!("a bus cannot run at {bit_rate} bit/s"))
                .hint("rates go from 1 bit/s to 100 Mbit/s"));
        }
        for part in parts {
            let sends = part.outputs.iter().filter_map(|output| match output.medium {
                Medium::Wire { repeat } => repeat,
                Medium::Bus { period, .. } => Some(period),
                Medium::Events => None,
            });
            if sends.chain(part.period).any(|period| period <= Time::ZERO) {
                return Err(Diagnostic::new(format!("`{}` has a period of zero", part.name))
                    .hint("time could never pass; give it a period such as 10 ms"));
            }
        }
        Ok(())
    }

    /// Each payload type that the parts send, once.
    pub fn schemas(&self) -> Vec<&'static Schema> {
        let mut catalog = simwatch_payloads::Catalog::default();
        for output in self.parts.iter().flat_map(|part| &part.outputs) {
            catalog.add(output.schema, output.instance);
        }
        catalog.schemas()
    }
}

/// What stands in a controller's place while it is being moved, or once it is cut out.
pub(crate) struct Vacant;

impl Controller for Vacant {}
