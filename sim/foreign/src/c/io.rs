//! What a library may call during a step.
//!
//! SAFETY, for each function here: the header hands back the pointer that `step` was given, during
//! that call, with C strings.

use std::{ffi::c_char, fmt::Display};

use simwatch_kernel::Io;
use simwatch_payloads::{FieldKind, Time};

use super::{Instance, signal, text};
use crate::number::Number;

/// An `sw_io`, and then what its functions need.
#[repr(C)]
pub(super) struct Stepping<'a, 'io> {
    now: i64,
    read: extern "C" fn(&mut Self, u32) -> f64,
    read_int: extern "C" fn(&mut Self, u32) -> i64,
    write: extern "C" fn(&mut Self, u32, f64),
    sleep_until: extern "C" fn(&mut Self, i64),
    fail: unsafe extern "C" fn(&mut Self, *const c_char),

    io: &'a mut Io<'io>,
    instance: &'a Instance,
}

impl<'a, 'io> Stepping<'a, 'io> {
    pub(super) fn new(io: &'a mut Io<'io>, instance: &'a Instance) -> Self {
        Self {
            now: io.now().as_nanos(),
            read: Self::read,
            read_int: Self::read_int,
            write: Self::write,
            sleep_until: Self::sleep_until,
            fail: Self::fail,
            io,
            instance,
        }
    }

    extern "C" fn read(&mut self, id: u32) -> f64 {
        let (kind, bits) = self.bits(id);
        Number::from_bits(kind, bits).float()
    }

    extern "C" fn read_int(&mut self, id: u32) -> i64 {
        match self.bits(id) {
            (FieldKind::Time, nanos) => nanos.cast_signed(),
            (kind, bits) => Number::from_bits(kind, bits).int(),
        }
    }

    extern "C" fn write(&mut self, id: u32, value: f64) {
        let Some(signal) = signal(&self.instance.signals, id) else {
            return self.stop("miswired", "writes a signal that sw_output did not give it");
        };
        match Number::Float(value).to_bits(signal.port.kind) {
            Some(bits) => self.io.send_port(signal.port, bits),
            None => self.stop("bad command", format!("cannot set `{}` to {value}", signal.name)),
        }
    }

    extern "C" fn sleep_until(&mut self, deadline: i64) {
        self.io.sleep_until(Time::nanos(deadline));
    }

    unsafe extern "C" fn fail(&mut self, message: *const c_char) {
        self.stop("controller", format!("failed: {}", unsafe { text(message) }));
    }

    #[inline]
    fn bits(&mut self, id: u32) -> (FieldKind, u64) {
        match signal(&self.instance.signals, id) {
            Some(signal) => return (signal.port.kind, self.io.read_port(signal.port)),
            None if id == 0 => {}
            None => self.stop("miswired", "reads a signal that sw_input did not give it"),
        }
        (FieldKind::Int, 0)
    }

    #[cold]
    fn stop(&mut self, kind: &str, what: impl Display) {
        self.io.fail(kind, format!("{} {what}", self.instance.name), &[]);
    }
}
