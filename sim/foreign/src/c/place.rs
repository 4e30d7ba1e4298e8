//! What a library may call while it creates an instance.
//!
//! SAFETY, for each function here: the header hands back the pointer that `create` was given, during
//! that call, with C strings.

use std::{
    ffi::{CString, c_char},
    ptr,
};

use simwatch_diagnostics::{Diagnostic, suggest};
use simwatch_kernel::{Place, Quantity, Settings};
use simwatch_payloads::FieldKind;

use super::{CController, Signal, signal, text};
use crate::copies::lock;

/// What `find` is asked for, if not an input.
const OUTPUT: u32 = 1;
const INPUT_IF_ANY: u32 = 2;

/// An `sw_place`, and then what its functions need.
#[repr(C)]
pub(super) struct Creation<'a> {
    period: i64,
    name: *const c_char,
    key: unsafe extern "C" fn(&mut Self, u32) -> *const c_char,
    find: unsafe extern "C" fn(&mut Self, *const c_char, u32) -> u32,
    variant: unsafe extern "C" fn(&mut Self, u32, *const c_char) -> i64,
    parameter: unsafe extern "C" fn(&mut Self, *const c_char, f64) -> f64,
    refuse: unsafe extern "C" fn(&mut Self, *const c_char),

    place: &'a Place<'a>,
    controller: &'a CController,
    settings: &'a Settings,
    /// The name, and then the parts of the key.
    texts: Vec<CString>,
    signals: Vec<Signal>,
    error: Option<Diagnostic>,
}

impl<'a> Creation<'a> {
    pub(super) fn new(
        place: &'a Place<'a>,
        controller: &'a CController,
        settings: &'a Settings,
    ) -> Self {
        let texts = [place.name()].into_iter().chain(place.key());
        let texts: Vec<_> = texts.map(|text| CString::new(text).unwrap_or_default()).collect();
        Self {
            period: place.period().unwrap_or_default().as_nanos(),
            name: texts.first().map_or(ptr::null(), |name| name.as_ptr()),
            key: Self::key,
            find: Self::find,
            variant: Self::variant,
            parameter: Self::parameter,
            refuse: Self::refuse,
            place,
            controller,
            settings,
            texts,
            signals: Vec::new(),
            error: None,
        }
    }

    /// The signals that were found, the texts, and the first thing that went wrong.
    pub(super) fn finish(self) -> (Vec<Signal>, Vec<CString>, Option<Diagnostic>) {
        (self.signals, self.texts, self.error)
    }

    extern "C" fn key(&mut self, part: u32) -> *const c_char {
        self.texts.get(part as usize + 1).map_or(c"".as_ptr(), |text| text.as_ptr())
    }

    unsafe extern "C" fn find(&mut self, name: *const c_char, wanted: u32) -> u32 {
        let name = unsafe { text(name) };
        let found = match wanted {
            INPUT_IF_ANY => return self.place.has_input(&name).into(),
            OUTPUT => self.place.output(&name),
            _ => self.place.input(&name),
        };
        match found {
            Ok(port) => {
                self.signals.push(Signal { name, port });
                self.signals.len() as u32
            }
            Err(error) => self.note(error),
        }
    }

    unsafe extern "C" fn variant(&mut self, id: u32, wanted: *const c_char) -> i64 {
        let wanted = unsafe { text(wanted) };
        let error = match signal(&self.signals, id).map(|found| (&found.name, found.port.kind)) {
            Some((name, kind @ FieldKind::Enum(names))) => match kind.parse(&wanted) {
                Some(position) => return position.cast_signed(),
                None => Diagnostic::new(format!("`{name}` cannot be `{wanted}`"))
                    .hint(suggest(&wanted, names)),
            },
            Some((name, _)) => {
                Diagnostic::new(format!("`{name}` is no enum, so has no `{wanted}`"))
            }
            None => Diagnostic::new(format!("`{wanted}` is looked up in no signal"))
                .hint("find the signal first, with sw_input or sw_output"),
        };
        self.note(error)
    }

    unsafe extern "C" fn parameter(&mut self, name: *const c_char, default: f64) -> f64 {
        let name = format!("{}.{}", self.controller.shared.role, unsafe { text(name) });
        let mut declared = lock(&self.controller.declared);
        match declared.iter().find(|known| known.name == name) {
            Some(known) if known.default == default => {}
            None if !default.is_nan() => {
                declared.push(Quantity::new(&name, default, f64::NEG_INFINITY..=f64::INFINITY));
            }
            _ => self.note(
                Diagnostic::new(format!("the parameter `{name}` cannot default to {default}"))
                    .hint("it has one default, a number, in all places; put the key in its name"),
            ),
        }
        let given = self.settings.parameters().find(|known| known.0.name == name);
        given.map_or(default, |known| known.1)
    }

    unsafe extern "C" fn refuse(&mut self, message: *const c_char) {
        let (name, message) = (self.place.name(), unsafe { text(message) });
        self.note(Diagnostic::new(format!("{name} refuses to start: {message}")))
    }

    fn note<T: Default>(&mut self, error: Diagnostic) -> T {
        self.error.get_or_insert(error);
        T::default()
    }
}
