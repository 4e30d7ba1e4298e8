use std::fmt::Display;

use simwatch_payloads::{Channel, Key, Payload, Schema, Time, Words};

use crate::{
    EndReason, Port, Random,
    network::{Access, Network},
    schedule::{PartId, Schedule},
};

/// A part's request to end the run.
pub(crate) struct Halt {
    pub(crate) reason: EndReason,
    /// The kind, the message and the payloads that explain it.
    pub(crate) failure: Option<(String, String, Vec<&'static Schema>)>,
}

impl Halt {
    pub(crate) fn failure(kind: &str, message: impl Display, evidence: &[&'static Schema]) -> Self {
        let failure = Some((kind.to_owned(), message.to_string(), evidence.to_vec()));
        Self { reason: EndReason::Failed, failure }
    }
}

/// All of a simulation that its parts can affect.
pub(crate) struct Surroundings {
    pub(crate) network: Network,
    pub(crate) schedule: Schedule,
    pub(crate) names: Vec<String>,
    pub(crate) streams: Vec<Random>,
    pub(crate) outbox: Vec<(Channel, Words)>,
    pub(crate) misreadings: Vec<(Channel, Words)>,
    pub(crate) sleep_until: Time,
    pub(crate) halt: Option<Halt>,
    pub(crate) plain: bool,
}

/// A controller's connection to its wires, the bus and its timers.
///
/// What it sends goes out when the call returns. Reading or driving a wire that is not its own
/// fails the run, with the controller's name.
pub struct Io<'a> {
    pub(crate) around: &'a mut Surroundings,
    pub(crate) part: PartId,
}

impl Io<'_> {
    /// The current time.
    #[inline]
    pub fn now(&self) -> Time {
        self.around.schedule.now
    }

    /// The value of a wire, or the last that the bus delivered of a message.
    ///
    /// An instance that the model lacks, such as a button at no landing, reads as
    /// [blank](Payload::blank).
    #[inline]
    pub fn read<P: Payload>(&mut self, key: P::Key) -> P {
        let Some(channel) = self.around.network.catalog.find(P::SCHEMA, key.pack()) else {
            self.require_sender(P::SCHEMA);
            return P::blank(key);
        };
        P::from_words(key, self.read_channel(channel))
    }

    /// The bits of one field, as [`read`](Self::read) would give it.
    #[inline]
    pub fn read_port(&mut self, port: Port) -> u64 {
        self.read_channel(port.channel)[port.field]
    }

    /// Sets the bits of one field, and leaves the payload's others as they were last sent. Fields
    /// that are set in one call go out together.
    #[inline]
    pub fn send_port(&mut self, Port { channel, field, .. }: Port, bits: u64) {
        let Surroundings { outbox, network: Network { lines, catalog, .. }, .. } = self.around;
        if let Some((_, words)) = outbox.iter_mut().rfind(|entry| entry.0 == channel) {
            words[field] = bits;
        } else if lines[channel.index()].sender == self.part {
            let mut words = lines[channel.index()].sent;
            words[field] = bits;
            outbox.push((channel, words));
        } else {
            let (schema, instance) = (catalog.schema(channel), catalog.instance(channel));
            self.refuse("sends", schema, instance);
        }
    }

    /// Drives a wire or fills a mailbox. Either holds its value until the next send.
    #[inline]
    pub fn send<P: Payload>(&mut self, payload: P) {
        let (schema, instance) = (P::SCHEMA, payload.key().pack());
        let network = &self.around.network;
        match network.catalog.find(schema, instance) {
            Some(channel) if network.lines[channel.index()].sender == self.part => {
                self.around.outbox.push((channel, payload.to_words()));
            }
            _ => self.refuse("sends", schema, instance),
        }
    }

    /// Promises that further steps would change nothing until something that this step has read
    /// changes. The kernel then skips them, and wakes the part on its usual period grid.
    ///
    /// Sleeping only saves time: a controller that never does is just as correct.
    #[inline]
    pub fn sleep(&mut self) {
        self.sleep_until(Time::FOREVER);
    }

    /// Like [`sleep`](Self::sleep), but also wakes for the first step at or after `deadline`.
    #[inline]
    pub fn sleep_until(&mut self, deadline: Time) {
        if self.may_skip() {
            self.around.sleep_until = deadline;
        }
    }

    /// Withdraws a promise to sleep, for a controller that wraps another and has work of its own.
    pub fn stay_awake(&mut self) {
        self.around.sleep_until = Time::ZERO;
    }

    /// False in plain mode, where a part should do even the work that it knows to be idle.
    #[inline]
    pub fn may_skip(&self) -> bool {
        !self.around.plain
    }

    /// Has [`Controller::timer`](crate::Controller::timer) called with `token` after `delay`.
    /// Starting a running timer cancels its earlier expiry.
    pub fn start_timer(&mut self, token: u64, delay: Time) {
        let at = self.now() + delay.max(Time::ZERO);
        self.around.schedule.start_timer(self.part, token, at);
    }

    /// Resumes a poll that was paused: the timer expires exactly when one would next have that
    /// had been repeating every `period` from `origin`.
    pub fn start_timer_on_grid(&mut self, token: u64, origin: Time, period: Time) {
        let period = period.max(Time::nanos(1));
        self.around.schedule.start_timer_on_grid(self.part, token, origin, period);
    }

    /// Stops a timer if it is running.
    pub fn cancel_timer(&mut self, token: u64) {
        self.around.schedule.cancel_timer(self.part, token);
    }

    /// This part's own random stream.
    pub fn random(&mut self) -> &mut Random {
        &mut self.around.streams[self.part]
    }

    /// Ends the run, as its work is done.
    pub fn finish(&mut self) {
        self.around.halt.get_or_insert(Halt { reason: EndReason::Finished, failure: None });
    }

    /// Ends the run as failed. `kind` is a short name that all such failures share, and the report
    /// shows the last changes of the payloads in `evidence`.
    pub fn fail(&mut self, kind: &str, message: impl Display, evidence: &[&'static Schema]) {
        if self.around.halt.as_ref().is_none_or(|halt| halt.failure.is_none()) {
            self.around.halt = Some(Halt::failure(kind, message, evidence));
        }
    }

    /// Makes reads of this instance give `payload` for the rest of the call. With
    /// [`rewrite_sent`](Self::rewrite_sent), it lets a wrapper seed a defect in a sound controller.
    pub fn misread<P: Payload>(&mut self, payload: P) {
        let channel = self.around.network.catalog.find(P::SCHEMA, payload.key().pack());
        self.around.misreadings.extend(channel.map(|channel| (channel, payload.to_words())));
    }

    /// Changes each `P` that has been sent in this call, before it goes out.
    pub fn rewrite_sent<P: Payload>(&mut self, mut rewrite: impl FnMut(&mut P)) {
        let Surroundings { outbox, network: Network { catalog, .. }, .. } = self.around;
        for (channel, words) in outbox {
            if catalog.schema(*channel).id() == P::SCHEMA.id() {
                let mut payload = P::from_words(Key::unpack(catalog.instance(*channel)), words);
                rewrite(&mut payload);
                *words = payload.to_words();
            }
        }
    }

    #[inline]
    fn read_channel(&mut self, channel: Channel) -> &Words {
        if *self.around.network.access(channel, self.part) != Access::Waiting {
            self.wait_on(channel);
        }
        let misread = self.around.misreadings.iter().rfind(|entry| entry.0 == channel);
        misread.map_or(&self.around.network.lines[channel.index()].value, |m| &m.1)
    }

    fn wait_on(&mut self, channel: Channel) {
        let network = &mut self.around.network;
        let access = network.access(channel, self.part);
        if *access == Access::Forbidden {
            let (schema, instance) =
                (network.catalog.schema(channel), network.catalog.instance(channel));
            return self.refuse("reads", schema, instance);
        }
        *access = Access::Waiting;
        network.lines[channel.index()].waiters.push(self.part);
    }

    fn require_sender(&mut self, schema: &Schema) {
        if !self.around.network.catalog.has(schema) {
            let name = &self.around.names[self.part];
            self.fail(
                "miswired",
                format!("{name} reads `{}`, which nothing sends", schema.name()),
                &[],
            );
        }
    }

    #[cold]
    fn refuse(&mut self, verb: &str, schema: &Schema, instance: u64) {
        let (name, wire) = (&self.around.names[self.part], schema.instance_name(instance));
        let message = format!(
            "{name} {verb} `{wire}`, which is not one of its own; \
             what other parts know comes over the bus, as `Can<...>`"
        );
        self.fail("miswired", message, &[]);
    }
}
