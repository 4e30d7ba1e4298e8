//! Signals by name, for controllers that do not know the payloads' Rust types.

use std::cell::OnceCell;

use simwatch_diagnostics::{Diagnostic, suggest};
use simwatch_payloads::{Catalog, Channel, FieldKind, Time};

use crate::Part;

/// One field of one wire or CAN message, for [`Io::read_port`](crate::Io::read_port) and
/// [`Io::send_port`](crate::Io::send_port). It is good for the run that it was found in.
#[derive(Clone, Copy, Debug)]
pub struct Port {
    pub(crate) channel: Channel,
    pub(crate) field: usize,
    /// How its bits are to be read.
    pub kind: FieldKind,
}

pub(crate) struct Signal {
    name: String,
    port: Port,
    sender: usize,
    /// Its position among the sender's outputs.
    output: usize,
}

/// One part of a model, as a [`Swap::by_name`](crate::Swap::by_name) sees it.
pub struct Place<'a> {
    pub(crate) parts: &'a [Part],
    pub(crate) index: usize,
    /// Listed on first use, which most swaps never make.
    pub(crate) signals: &'a OnceCell<Vec<Signal>>,
}

impl Place<'_> {
    /// The part's name, as in `door_control.front.left`.
    pub fn name(&self) -> &str {
        &self.parts[self.index].name
    }

    /// What follows the role in that name, as in `front` and `left`.
    pub fn key(&self) -> impl Iterator<Item = &str> {
        self.name().split('.').skip(1)
    }

    /// The time between its steps, if it has any.
    pub fn period(&self) -> Option<Time> {
        self.parts[self.index].period
    }

    /// A signal that the part may read.
    pub fn input(&self, name: &str) -> Result<Port, Diagnostic> {
        self.find(name, "read", |signal| self.may_read(signal))
    }

    /// Whether [`input`](Self::input) would find it.
    pub fn has_input(&self, name: &str) -> bool {
        self.signals().iter().any(|signal| signal.name == name && self.may_read(signal))
    }

    /// A signal that the part sends.
    pub fn output(&self, name: &str) -> Result<Port, Diagnostic> {
        self.find(name, "send", |signal| signal.sender == self.index)
    }

    fn may_read(&self, signal: &Signal) -> bool {
        let output = &self.parts[signal.sender].outputs[signal.output];
        signal.sender == self.index || self.parts[self.index].may_read(output)
    }

    fn signals(&self) -> &[Signal] {
        self.signals.get_or_init(|| signals_of(self.parts))
    }

    fn find(
        &self,
        name: &str,
        verb: &str,
        is_allowed: impl Fn(&Signal) -> bool,
    ) -> Result<Port, Diagnostic> {
        let signals = self.signals();
        let message = match signals.iter().find(|signal| signal.name == name) {
            Some(signal) if is_allowed(signal) => return Ok(signal.port),
            Some(Signal { sender, .. }) => {
                let (own, sender) = (self.name(), &self.parts[*sender].name);
                format!("{own} may not {verb} `{name}`, which belongs to {sender}")
            }
            None => format!("there is no signal `{name}` for {} to {verb}", self.name()),
        };
        let allowed = signals.iter().filter(|signal| is_allowed(signal));
        Err(Diagnostic::new(message).hint(suggest(name, allowed.map(|signal| &signal.name))))
    }
}

/// The channels are numbered as the network will number them.
fn signals_of(parts: &[Part]) -> Vec<Signal> {
    let (mut catalog, mut signals) = (Catalog::default(), Vec::new());
    for (sender, part) in parts.iter().enumerate() {
        for (output, sent) in part.outputs.iter().enumerate() {
            let channel = catalog.add(sent.schema, sent.instance);
            signals.extend(sent.schema.fields().iter().enumerate().map(|(field, (name, kind))| {
                let port = Port { channel, field, kind: *kind };
                Signal { name: catalog.signal_name(channel, name), port, sender, output }
            }));
        }
    }
    signals
}
