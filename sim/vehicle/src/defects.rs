//! What the models' seeded defects share.

use simwatch_kernel::{Io, Role, Swap};
use simwatch_payloads::Payload;

/// A typical controller bug, to show that monitors can fire: its name, description and swap.
pub type Defect = (&'static str, &'static str, Swap);

/// A controller whose view of `P` is changed before each step.
pub(crate) fn misled<R: Role + Clone, P: Payload<Key = ()>>(
    change: impl Fn(&mut P, &mut Io<'_>) + Copy + Send + Sync + 'static,
) -> Swap {
    Swap::tamper(move |_: &R, sound, io| {
        let mut payload = io.read(());
        change(&mut payload, io);
        io.misread(payload);
        sound.step(io);
        io.stay_awake();
    })
}

/// A controller whose `P` is changed after each step.
pub(crate) fn garbled<R: Role + Clone, P: Payload>(change: fn(&mut P)) -> Swap {
    Swap::tamper(move |_: &R, sound, io| {
        sound.step(io);
        io.rewrite_sent(change);
    })
}
