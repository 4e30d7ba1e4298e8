mod losses;
mod senders;

use serde::{Deserialize, Serialize};
use simwatch_diagnostics::{Diagnostic, suggest};
use simwatch_payloads::{Channel, Time, Words};

pub(crate) use self::{losses::Losses, senders::SenderFaults};
use crate::{
    Random,
    network::{Access, Network},
    wiring::{Medium, Part},
};

/// Something that goes wrong in a run.
///
/// A payload is named like a signal, and a shorter name takes in all instances below it:
/// `door_closed.front` is both front leaves. A window opens at `from` (by default the start) and
/// lasts for `duration` (by default for ever).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[allow(missing_docs, reason = "each variant's text describes its fields")]
pub enum Fault {
    /// Each frame is lost with this probability, but never an id's first, nor two in a row.
    DropFrames { percent: f64 },
    /// Errors strike at random, on average this many bit times apart, and destroy the frame.
    BitErrors { mean_bits: f64 },
    /// Every frame that starts in the window is lost.
    Blackout {
        #[serde(default)]
        from: Time,
        duration: Time,
    },
    /// A blackout starts whenever a wire leaves its blank value, as when a motor starts.
    BlackoutAfter { wire: String, duration: Time },
    /// A CAN message's frames are lost in the window.
    BlockMessage {
        message: String,
        #[serde(default)]
        from: Time,
        #[serde(default = "forever")]
        duration: Time,
    },
    /// A button and its light read false in the window, and its controller's frames are lost.
    FailedButton {
        button: String,
        #[serde(default)]
        from: Time,
        #[serde(default = "forever")]
        duration: Time,
    },
    /// A sensor reports `value` (its fields in order, such as `"true"`) in the window, or with no
    /// value what it last reported.
    StuckSensor {
        sensor: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        value: Option<String>,
        #[serde(default)]
        from: Time,
        #[serde(default = "forever")]
        duration: Time,
    },
    /// A sensor reports each change `delay` late.
    LateSensor { sensor: String, delay: Time },
}

impl Fault {
    /// When it begins.
    pub fn start(&self) -> Time {
        match self {
            Self::Blackout { from, .. }
            | Self::BlockMessage { from, .. }
            | Self::FailedButton { from, .. }
            | Self::StuckSensor { from, .. } => *from,
            _ => Time::ZERO,
        }
    }

    /// The same fault from another time on, if it has a window.
    #[must_use]
    pub fn starting_at(mut self, time: Time) -> Self {
        if let Self::Blackout { from, .. }
        | Self::BlockMessage { from, .. }
        | Self::FailedButton { from, .. }
        | Self::StuckSensor { from, .. } = &mut self
        {
            *from = time;
        }
        self
    }
}

fn forever() -> Time {
    Time::FOREVER
}

/// Where faults are installed.
pub(crate) struct Injector<'a> {
    pub(crate) network: &'a mut Network,
    pub(crate) parts: &'a [Part],
    pub(crate) losses: &'a mut Losses,
    pub(crate) senders: &'a mut SenderFaults,
    pub(crate) seed: u64,
}

impl Injector<'_> {
    pub(crate) fn install(&mut self, fault: &Fault) -> Result<(), Diagnostic> {
        match fault {
            Fault::DropFrames { percent } => {
                if !(0.0..=100.0).contains(percent) {
                    return Err(Diagnostic::new(format!("{percent} is not a percentage"))
                        .hint("give a number from 0 to 100"));
                }
                let stream = Random::new(self.seed, &format!("drop frames {percent}"));
                self.losses.drops.push((percent / 100.0, stream));
            }
            Fault::BitErrors { mean_bits } => {
                if mean_bits.is_nan() || *mean_bits < 1.0 {
                    return Err(Diagnostic::new(format!(
                        "errors cannot be {mean_bits} bits apart"
                    ))
                    .hint("give the mean number of bits between errors, such as 10000"));
                }
                let stream = Random::new(self.seed, &format!("bit errors {mean_bits}"));
                self.losses.bit_errors.push((*mean_bits, stream));
            }
            Fault::Blackout { from, duration } => self.losses.block(None, *from, *duration),
            Fault::BlackoutAfter { wire, duration } => {
                let wires = self.find(wire, "wire", |medium| !is_bus(medium))?;
                self.losses.triggers.extend(wires.into_iter().map(|wire| (wire, *duration)));
            }
            Fault::BlockMessage { message, from, duration } => {
                for channel in self.find(message, "CAN message", is_bus)? {
                    self.losses.block(Some(channel), *from, *duration);
                }
            }
            Fault::FailedButton { button, from, duration } => {
                for button in self.find(button, "wire", |medium| !is_bus(medium))? {
                    for channel in self.with_its_controllers_outputs(button) {
                        if is_bus(self.network.lines[channel.index()].medium) {
                            self.losses.block(Some(channel), *from, *duration);
                        } else {
                            let blank = Some(Words::default());
                            self.senders.stick(self.network, channel, blank, *from, *duration);
                        }
                    }
                }
            }
            Fault::StuckSensor { sensor, value, from, duration } => {
                for channel in self.sensor(sensor)? {
                    let value = value.as_ref().map(|text| self.parse_value(channel, text));
                    self.senders.stick(self.network, channel, value.transpose()?, *from, *duration);
                }
            }
            Fault::LateSensor { sensor, delay } => {
                for channel in self.sensor(sensor)? {
                    self.senders.delay(self.network, channel, *delay);
                }
            }
        }
        Ok(())
    }

    /// What controllers get from a sensor: its own CAN message if it has one, so that the wire
    /// stays the truth that people and monitors see, and otherwise the wire.
    fn sensor(&self, name: &str) -> Result<Vec<Channel>, Diagnostic> {
        let found = self.find(name, "sensor", |_| true)?;
        let (catalog, lines) = (&self.network.catalog, &self.network.lines);
        let wires = found.iter().filter(|channel| !is_bus(lines[channel.index()].medium));
        let Some(sender) = wires.clone().next().map(|wire| lines[wire.index()].sender) else {
            return Ok(found);
        };
        let copies = found.iter().copied().filter(|channel| {
            catalog.name(*channel).starts_with("can.") && lines[channel.index()].sender == sender
        });
        let copies: Vec<Channel> = copies.collect();
        Ok(if copies.is_empty() { wires.copied().collect() } else { copies })
    }

    fn with_its_controllers_outputs(&mut self, wire: Channel) -> Vec<Channel> {
        let sender = self.network.lines[wire.index()].sender;
        let readers: Vec<usize> = (0..self.parts.len())
            .filter(|&part| part != sender && !self.parts[part].reads_all_wires)
            .filter(|&part| *self.network.access(wire, part) != Access::Forbidden)
            .collect();
        let is_output = |c: &Channel| readers.contains(&self.network.lines[c.index()].sender);
        self.network.catalog.channels().filter(is_output).chain([wire]).collect()
    }

    /// The channels at or below `name`, which may leave out the `can.` of a bus copy.
    fn find(
        &self,
        name: &str,
        what: &str,
        accept: fn(Medium) -> bool,
    ) -> Result<Vec<Channel>, Diagnostic> {
        let (catalog, wanted) = (&self.network.catalog, format!("{}.", name.trim().to_lowercase()));
        let candidates =
            catalog.channels().filter(|c| accept(self.network.lines[c.index()].medium));
        let (found, others): (Vec<_>, Vec<_>) = candidates.partition(|channel| {
            let full = format!("{}.", catalog.name(*channel));
            full.starts_with(&wanted) || full.trim_start_matches("can.").starts_with(&wanted)
        });
        if found.is_empty() {
            let mut names: Vec<String> = others.iter().map(|c| catalog.schema(*c).name()).collect();
            names.sort();
            names.dedup();
            names.extend(others.iter().map(|c| catalog.name(*c)).filter(|_| name.contains('.')));
            return Err(Diagnostic::new(format!("this model has no {what} `{name}`"))
                .hint(suggest(name, names)));
        }
        Ok(found)
    }

    fn parse_value(&self, channel: Channel, text: &str) -> Result<Words, Diagnostic> {
        let (schema, mut words) = (self.network.catalog.schema(channel), Words::default());
        let mut values = text.split([' ', ',']).filter(|value| !value.is_empty());
        let parsed = schema.fields().iter().zip(&mut words).all(|((_, kind), word)| {
            values.next().and_then(|value| kind.parse(value)).map(|bits| *word = bits).is_some()
        });
        if parsed && values.next().is_none() {
            return Ok(words);
        }
        let example = schema.fields().iter().map(|(_, kind)| kind.display(0).to_string());
        Err(Diagnostic::new(format!("`{text}` is not a value of `{}`", schema.name())).hint(
            format!(
                "give its fields in order, as in \"{}\"",
                example.collect::<Vec<_>>().join(" ")
            ),
        ))
    }
}

fn is_bus(medium: Medium) -> bool {
    matches!(medium, Medium::Bus { .. })
}
