//! Cuts a few controllers out of a model, to test them with no plant.

use std::{cell::Cell, rc::Rc};

use simwatch_payloads::{Schema, Time, Words};

use crate::{
    State, Wiring,
    wiring::{Medium, Vacant},
};

/// Fast enough for an injected message to arrive well before any controller's next step.
const INJECTED_PERIOD: Time = Time::millis(1);
const BIT_RATE: u32 = 100_000_000;

/// Who sends one payload instance.
#[derive(Clone, Debug)]
pub struct Sender {
    /// The part's name.
    pub part: String,
    /// The payload.
    pub schema: &'static Schema,
    /// The packed key.
    pub instance: u64,
    /// The identifier, if it is a CAN message.
    pub can_id: Option<u32>,
}

/// Forces a value on a wire or message from a time on, ahead of that instant's steps.
#[derive(Clone, Copy, Debug)]
pub struct Injection {
    /// From when.
    pub time: Time,
    /// The payload.
    pub schema: &'static Schema,
    /// The packed key.
    pub instance: u64,
    /// The value.
    pub words: Words,
}

/// A view of one controller's [`State`] that the kernel keeps up to date.
pub type StateProbe = Rc<Cell<Option<State>>>;

impl Wiring {
    /// Every payload instance, with its sender.
    pub fn senders(&self) -> Vec<Sender> {
        let outputs = self
            .parts
            .iter()
            .flat_map(|part| part.outputs.iter().map(move |output| (part, output)));
        let senders = outputs.map(|(part, output)| Sender {
            part: part.name.clone(),
            schema: output.schema,
            instance: output.instance,
            can_id: if let Medium::Bus { id, .. } = output.medium { Some(id) } else { None },
        });
        senders.collect()
    }

    /// The names of the parts that have a [`Role`](crate::Role).
    pub fn controller_names(&self) -> Vec<&str> {
        self.places.iter().map(|place| self.parts[place.0].name.as_str()).collect()
    }

    /// Runs only the named parts, at the given periods, until `time_limit`, and gives a probe for each.
    ///
    /// All that the others sent is blank until it is injected, and the bus takes next to no time.
    pub fn isolate(
        &mut self,
        kept: &[(String, Time)],
        injections: &[Injection],
        time_limit: Time,
    ) -> Vec<StateProbe> {
        let probes: Vec<StateProbe> = kept.iter().map(|_| StateProbe::default()).collect();
        for (index, part) in self.parts.iter_mut().enumerate() {
            let position = kept.iter().position(|(name, _)| *name == part.name);
            part.period = position.map(|position| kept[position].1);
            for output in &mut part.outputs {
                if let Medium::Bus { period, .. } = &mut output.medium {
                    *period = part.period.unwrap_or(INJECTED_PERIOD);
                }
            }
            if let Some(position) = position {
                self.probes.push((index, probes[position].clone()));
            } else {
                part.outputs.iter_mut().for_each(|output| output.initial = Words::default());
                self.controllers[index] = Box::new(Vacant);
            }
        }
        (self.injections, self.bit_rate, self.time_limit) =
            (injections.to_vec(), BIT_RATE, time_limit);
        probes
    }
}
