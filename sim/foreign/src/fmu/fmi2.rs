use std::{
    ffi::{CStr, CString, c_char, c_void},
    path::Path,
    ptr,
};

use fmi_sys::fmi2::*;
use libloading::Library;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};

use super::{
    api::{Answer, Api, DISCARD, Handle, call},
    transfer::Group,
    variable::Native,
};

const ESCAPED_IN_URI: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b':').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

unsafe extern "C" {
    fn calloc(count: usize, size: usize) -> *mut c_void;
    fn free(pointer: *mut c_void);
    fn simwatch_fmi2_logger(
        environment: fmi2ComponentEnvironment,
        instance: fmi2String,
        status: fmi2Status,
        category: fmi2String,
        format: fmi2String,
        ...
    );
}

/// An FMU may keep the pointer to these for as long as it lives.
struct Callbacks(fmi2CallbackFunctions);

// SAFETY: its one pointer is null.
unsafe impl Sync for Callbacks {}

static CALLBACKS: Callbacks = Callbacks(fmi2CallbackFunctions {
    logger: Some(simwatch_fmi2_logger),
    allocateMemory: Some(calloc),
    freeMemory: Some(free),
    stepFinished: None,
    componentEnvironment: ptr::null_mut(),
});

pub(super) fn load(library: Library) -> Result<Box<dyn Api>, String> {
    // SAFETY: this only looks up names, which the standard gives these types.
    match unsafe { Fmi2Binding::from_library(library) } {
        Ok(binding) if binding.fmi2Instantiate.is_ok() && binding.fmi2FreeInstance.is_ok() => {
            Ok(Box::new(binding))
        }
        _ => Err("it lacks fmi2Instantiate or fmi2FreeInstance".to_owned()),
    }
}

impl Api for Fmi2Binding {
    fn instantiate(&self, name: &CStr, token: &CStr, resources: &Path) -> Handle {
        let path = resources.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
        let path = percent_encode(path.trim_start_matches('/').as_bytes(), ESCAPED_IN_URI);
        let uri = CString::new(format!("file:///{path}")).unwrap_or_default();
        let (name, kind, is_visible, logs) = (name.as_ptr(), fmi2Type_fmi2CoSimulation, 0, 1);
        // SAFETY: `load` saw the function, which has to copy the texts that it keeps.
        unsafe {
            let (token, uri) = (token.as_ptr(), uri.as_ptr());
            self.fmi2Instantiate(name, kind, token, uri, &CALLBACKS.0, is_visible, logs)
        }
    }

    unsafe fn log_only(&self, handle: Handle, categories: &[*const c_char]) -> Answer {
        call!(self.fmi2SetDebugLogging(handle, 1, categories.len(), categories.as_ptr()))
    }

    unsafe fn begin_initializing(
        &self,
        handle: Handle,
        start: f64,
        tolerance: Option<f64>,
    ) -> Answer {
        let (has_tolerance, tolerance) = (tolerance.is_some().into(), tolerance.unwrap_or(0.0));
        call!(self.fmi2SetupExperiment(handle, has_tolerance, tolerance, start, 0, 0.0))?;
        call!(self.fmi2EnterInitializationMode(handle))
    }

    unsafe fn end_initializing(&self, handle: Handle) -> Answer {
        call!(self.fmi2ExitInitializationMode(handle))
    }

    unsafe fn get(&self, handle: Handle, group: &mut Group) -> Answer {
        let (references, count, values, _) = group.arguments();
        match group.native {
            Native::Float64 => call!(self.fmi2GetReal(handle, references, count, values.cast())),
            Native::Int32 => call!(self.fmi2GetInteger(handle, references, count, values.cast())),
            Native::WideBoolean => {
                call!(self.fmi2GetBoolean(handle, references, count, values.cast()))
            }
            other => unreachable!("FMI 2 has no {other:?}"),
        }
    }

    unsafe fn set(&self, handle: Handle, group: &mut Group) -> Answer {
        let (references, count, values, _) = group.arguments();
        match group.native {
            Native::Float64 => call!(self.fmi2SetReal(handle, references, count, values.cast())),
            Native::Int32 => call!(self.fmi2SetInteger(handle, references, count, values.cast())),
            Native::WideBoolean => {
                call!(self.fmi2SetBoolean(handle, references, count, values.cast()))
            }
            other => unreachable!("FMI 2 has no {other:?}"),
        }
    }

    unsafe fn step(&self, handle: Handle, from: f64, length: f64) -> Answer<bool> {
        let (never_goes_back, mut has_ended) = (1, 0);
        match call!(self.fmi2DoStep(handle, from, length, never_goes_back)) {
            Err(refusal) if refusal.status == Some(DISCARD) => {
                let question = fmi2StatusKind_fmi2Terminated;
                let asked = call!(self.fmi2GetBooleanStatus(handle, question, &mut has_ended));
                if asked.is_ok() && has_ended != 0 { Ok(true) } else { Err(refusal) }
            }
            answer => answer.map(|()| false),
        }
    }

    unsafe fn terminate(&self, handle: Handle) -> Answer {
        call!(self.fmi2Terminate(handle))
    }

    unsafe fn free(&self, handle: Handle) {
        unsafe { self.fmi2FreeInstance(handle) }
    }
}
