//! What FMI 2 and FMI 3 have in common.

use std::{
    cell::RefCell,
    ffi::{CStr, c_char, c_void},
    path::Path,
};

use super::transfer::Group;
use crate::c::text;

/// What the FMU gave for an instance.
pub(super) type Handle = *mut c_void;

/// The standards number their statuses alike.
const STATUSES: [&str; 6] = ["OK", "Warning", "Discard", "Error", "Fatal", "Pending"];
pub(super) const WARNING: u32 = 1;
pub(super) const DISCARD: u32 = 2;
pub(super) const FATAL: u32 = 4;
/// How many of one call's messages are kept.
const MAX_MESSAGES: usize = 4;

/// A call that did not succeed.
#[derive(Clone, Copy)]
pub(super) struct Refusal {
    pub(super) function: &'static str,
    /// `None` if the binary lacks the function.
    pub(super) status: Option<u32>,
}

impl std::fmt::Display for Refusal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let function = self.function;
        match self.status.map(|status| STATUSES.get(status as usize)) {
            Some(Some(status)) => write!(f, "{function} returned {status}"),
            Some(None) => write!(f, "{function} returned no known status"),
            None => write!(f, "its binary lacks {function}"),
        }
    }
}

pub(super) type Answer<T = ()> = Result<T, Refusal>;

/// One loaded binary.
///
/// # Safety
/// Every function needs a handle from this binary's `instantiate`, in a state in which the standard
/// allows the call.
pub(super) trait Api: Send + Sync {
    /// Gives null if the FMU refuses.
    fn instantiate(&self, name: &CStr, token: &CStr, resources: &Path) -> Handle;
    unsafe fn log_only(&self, handle: Handle, categories: &[*const c_char]) -> Answer;
    unsafe fn begin_initializing(
        &self,
        handle: Handle,
        start: f64,
        tolerance: Option<f64>,
    ) -> Answer;
    unsafe fn end_initializing(&self, handle: Handle) -> Answer;
    unsafe fn get(&self, handle: Handle, group: &mut Group) -> Answer;
    unsafe fn set(&self, handle: Handle, group: &mut Group) -> Answer;
    /// Gives whether the FMU asks for the run to end.
    unsafe fn step(&self, handle: Handle, from: f64, length: f64) -> Answer<bool>;
    unsafe fn terminate(&self, handle: Handle) -> Answer;
    unsafe fn free(&self, handle: Handle);
}

/// Calls a function of a binding by its name, for an [`Answer`].
#[cfg(feature = "fmu")]
macro_rules! call {
    ($binding:ident.$function:ident($($argument:expr),*)) => {{
        // SAFETY: the binding has the standard's signatures, and the caller keeps to its states.
        let status = $binding.$function.as_ref().ok().map(|f| unsafe { f($($argument),*) } as u32);
        match status {
            Some(..=$crate::fmu::api::WARNING) => Ok(()),
            _ => Err($crate::fmu::api::Refusal { function: stringify!($function), status }),
        }
    }};
}
#[cfg(feature = "fmu")]
pub(super) use call;

thread_local! {
    /// Not kept by instance, since some FMUs hand their logger the wrong pointer for one.
    static MESSAGES: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

/// # Safety
/// `message` is null, or a C string.
#[unsafe(no_mangle)]
pub(super) unsafe extern "C" fn simwatch_fmu_log(status: u32, message: *const c_char) {
    if status < WARNING {
        return;
    }
    let line = one_line(&unsafe { text(message) });
    _ = MESSAGES.try_with(|messages| {
        let mut messages = messages.borrow_mut();
        if !messages.contains(&line) {
            // The first tell the cause, and the last what came of it.
            messages.truncate(MAX_MESSAGES - 1);
            messages.push(line);
        }
    });
}

/// The warnings and errors that were logged on this thread since the last call.
#[inline]
pub(super) fn take_messages() -> Vec<String> {
    MESSAGES.take()
}

/// Leaves out the bars that OpenModelica draws between its columns.
pub(super) fn one_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    words.filter(|word| !["", "|"].contains(word)).collect::<Vec<_>>().join(" ")
}
