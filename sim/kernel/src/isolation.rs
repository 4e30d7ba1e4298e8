//! Cuts a few controllers out of a model, to test them with no plant.

use std::{cell::Cell, rc::Rc};

use simwatch_payloads::{Schema, Time, Words};

use crate::{
    Controller, Part, State, Wiring,
    wiring::{Medium, Vacant},
};

/// Fast enough for an injected message to arrive well before any controller's next step.
const STAND_IN_PERIOD: Time = Time::millis(1);
const STAND_IN_BIT_RATE: u32 = 100_000_000;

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
    /// `stand_in` takes over all that the others sent, blank at first. It acts before the rest in
    /// each instant, and the bus takes next to no time.
    pub fn isolate(
        &mut self,
        kept: &[(String, Time)],
        stand_in: impl Controller,
        time_limit: Time,
    ) -> Vec<StateProbe> {
        let probes: Vec<StateProbe> = kept.iter().map(|_| StateProbe::default()).collect();
        let mut adopter = Part::new("script");
        adopter.goes_first = true;
        for (index, part) in self.parts.iter_mut().enumerate() {
            let position = kept.iter().position(|(name, _)| *name == part.name);
            let new_period = position.map_or(STAND_IN_PERIOD, |position| kept[position].1);
            for output in &mut part.outputs {
                if let Medium::Bus { period, .. } = &mut output.medium {
                    *period = new_period;
                }
            }
            if let Some(position) = position {
                part.period = Some(new_period);
                self.probes.push((index, probes[position].clone()));
            } else {
                part.outputs.iter_mut().for_each(|output| output.initial = Words::default());
                adopter.outputs.append(&mut part.outputs);
                (*part, self.controllers[index]) = (Part::new(&part.name), Box::new(Vacant));
            }
        }
        self.add(adopter, stand_in);
        (self.bit_rate, self.time_limit) = (STAND_IN_BIT_RATE, time_limit);
        probes
    }
}
